"""More work than the memory budget holds."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.testing import assert_array_equal

from support.client import OpenStream, item_messages, make_item, refused
from support.proto import pb
from support.samples import encode, noise
from support.server import wait_until

# With its output, over half of the budget: two never fit together.
BUDGET = ("--memory-budget", "8MiB", "--threads", 1)
LARGE = noise(1500, 1500)
TURNS = 6  # Unary calls served at a time by one thread.


def hold_the_budget(server):
    """Returns a function that lets the budget go."""
    first, *rest = item_messages("holder", LARGE)
    stream = server.open_stream()
    stream.send([first])
    server.wait_for("memory_held_bytes", server.explain(LARGE).cost.memory_bytes)

    def release():
        stream.send(rest)
        stream.close()
        [answer] = stream.answers
        assert_array_equal(answer.outputs, [LARGE])

    return release


def test_a_stream_waits_unread_while_small_items_pass(start_server):
    server = start_server(*BUDGET)
    release = hold_the_budget(server)
    answers = server.stream([m for name in "abc" for m in item_messages(name, LARGE)])
    server.wait_for("items_awaiting_memory", 1)

    assert_array_equal(server.resize(noise(4, 4)), noise(4, 4))
    server.wait_for("items_in_flight", 2)  # The holder and "a": nothing of "b" was read.
    release()
    assert [np.array_equal(answer.outputs, [LARGE]) for answer in answers] == [True] * 3


def test_unary_calls_queue_and_then_are_refused(start_server):
    server = start_server(*BUDGET, "--max-queued-calls", 2)
    release = hold_the_budget(server)
    item, data = make_item(LARGE)
    request = pb.ResizeRequest(item=item, data=data)
    calls = [server.method("Resize").future(request) for _ in range(TURNS)]
    server.wait_for("items_awaiting_memory", TURNS)
    calls += [server.method("Resize").future(request) for _ in range(2)]
    server.wait_for("queued_calls", 2)

    with refused("UNAVAILABLE", "OVERLOADED", "--max-queued-calls"):
        server.unary(noise(4, 4))
    assert server.info().threads == 1
    assert server.metrics()['items_total{code="UNAVAILABLE"}'] == 1
    release()
    assert all(call.result(30).data == [data] for call in calls)


def test_images_that_each_need_most_of_the_budget_do_not_deadlock(start_server):
    server = start_server(*BUDGET)
    # Some files are over the eighth of the budget that files may share, and some are under it.
    pictures = [noise(side, side, 3, seed=side) for side in (640, 400, 550)]
    files = [encode(picture, "BMP") for picture in pictures]
    assert server.explain(files[0]).cost.memory_bytes > 4 << 20

    def one_stream(_):
        messages = [m for i in range(9) for m in item_messages(str(i), files[i % 3])]
        answers = list(server.stream(messages))
        assert sorted(int(answer.id) for answer in answers) == list(range(9))
        for answer in answers:
            assert np.array_equal(answer.outputs, [pictures[int(answer.id) % 3]])

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(one_stream, range(6)))
    server.wait_for("memory_held_bytes", 0)


def open_silent_call(server):
    return OpenStream(server.channel.stream_stream("/halfpixel.v1.Resizer/Resize"))


def test_silent_unary_calls_do_not_block_others(start_server):
    server = start_server("--threads", 1, "--item-timeout", "1h")
    silent = [open_silent_call(server) for _ in range(TURNS + 1)]
    wait_until(lambda: server.metrics()["open_calls"] > TURNS)
    assert_array_equal(server.unary(noise(4, 4)).outputs, [noise(4, 4)])
    for call in silent:
        call.close()
        with refused("INVALID_ARGUMENT", "MALFORMED_REQUEST", "no message"):
            next(call.answers)


def test_a_silent_unary_call_times_out(start_server):
    call = open_silent_call(start_server("--item-timeout", "100ms"))
    with refused("DEADLINE_EXCEEDED", "TIMEOUT", "did not arrive"):
        next(call.answers)
