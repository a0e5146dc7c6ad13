"""More work than the memory budget holds."""

import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from support.client import Client, OpenStream, ServiceError, item_messages, make_item, refused
from support.paths import BIN
from support.proto import pb
from support.samples import SLOW, encode, noise, sized
from support.server import wait_until

# With its output, over half of the budget: two never fit together.
BUDGET = ("--memory-budget", "8MiB", "--threads", 1)
PATIENT = (*BUDGET, "--stall-timeout", "1h")
SMALL = noise(4, 4)
LARGE = noise(1500, 1500)
IN_FLIGHT = 6  # Unary calls that one thread may have open besides --max-queued-calls.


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
    server = start_server(*PATIENT)
    release = hold_the_budget(server)
    answers = server.stream([m for name in "abc" for m in item_messages(name, LARGE)])
    server.wait_for("items_awaiting_memory", 1)

    assert_array_equal(server.resize(noise(4, 4)), noise(4, 4))
    server.wait_for("items_in_flight", 2)  # The holder and "a": nothing of "b" was read.
    release()
    assert [np.array_equal(answer.outputs, [LARGE]) for answer in answers] == [True] * 3


def start_unary(client, *item, **fields):
    item, data = make_item(*item, **fields)
    return client.method("Resize").future(pb.ResizeRequest(item=item, data=data))


def error_of(call):
    return ServiceError.from_rpc(call.exception(30))


# A small request that needs over half of the budget.
ENLARGED = (SMALL, sized(2000, 2000, filter="nearest"))


def test_a_full_queue_refuses_calls_but_not_probes(start_server):
    server = start_server(*PATIENT, "--max-queued-calls", 2)
    release = hold_the_budget(server)
    calls = [start_unary(server, *ENLARGED) for _ in range(IN_FLIGHT + 2)]
    server.wait_for("items_awaiting_memory", IN_FLIGHT + 2)

    with refused("UNAVAILABLE", "OVERLOADED", "--max-queued-calls"):
        server.unary(SMALL)
    assert server.info().threads == 1
    assert server.get("/livez")[0] == server.get("/readyz")[0] == 200
    assert server.metrics()['refusals_total{reason="OVERLOADED"}'] == 1
    release()
    assert all(len(call.result(30).data[0]) == 2000 * 2000 for call in calls)


@pytest.mark.parametrize("source", [SMALL, encode(SMALL)], ids=["tensor", "image"])
def test_a_call_that_gets_no_memory_in_time_is_told_to_retry(start_server, source):
    server = start_server(*PATIENT, "--item-timeout", "500ms")
    # Probing would widen the client's window until it had taken the answer unasked.
    channel = grpc.insecure_channel(server.address, [("grpc.http2.bdp_probe", 0)])
    holder = OpenStream(channel.stream_stream("/halfpixel.v1.Resizer/ResizeStream"))
    [message] = item_messages("unread", SMALL, sized(2600, 2600, filter="nearest"))
    holder.send([message.SerializeToString()])
    wait_until(lambda: server.metrics()['items_total{code="OK"}'] > 0)
    with refused("UNAVAILABLE", "OVERLOADED", "no memory came free"):
        server.unary(source, ENLARGED[1])
    holder.call.cancel()


def test_a_call_that_stays_queued_is_told_to_retry(start_server):
    server = start_server(*BUDGET, "--item-timeout", "1s")
    silent = [open_silent_call(server) for _ in range(30)]
    wait_until(lambda: server.metrics()["queued_calls"] >= 20)
    with refused("UNAVAILABLE", "OVERLOADED", "waited longer"):
        server.unary(SMALL)
    for call in silent:
        call.close()


def test_small_calls_get_past_large_ones_that_wait_for_memory(start_server):
    server = start_server(*PATIENT)
    release = hold_the_budget(server)
    calls = [start_unary(server, LARGE) for _ in range(40)]
    wait_until(lambda: server.metrics()["items_awaiting_memory"] > 0)
    assert server.metrics()["memory_held_bytes"] < len(calls) * LARGE.nbytes / 2

    assert_array_equal(server.unary(SMALL).outputs, [SMALL])
    assert server.explain(SMALL).result.outputs
    release()
    outcomes = [error_of(c).reason if c.exception(30) else c.result().data[0] for c in calls]
    # Any that were ahead of a small call are refused, which may be all of them.
    assert set(outcomes) - {LARGE.tobytes()} == {"OVERLOADED"}
    assert_array_equal(server.unary(LARGE).outputs, [LARGE])


@pytest.mark.parametrize("threads", [1, 2])
def test_a_thumbnail_does_not_wait_for_the_volumes_on_every_thread(start_server, threads):
    server = start_server("--threads", threads)
    volumes = [start_unary(server, **SLOW) for _ in range(2 * IN_FLIGHT)]
    server.wait_for("items_in_flight", len(volumes))
    photo = encode(noise(600, 800, 3), "JPEG")
    for method in (server.unary, server.run) * 40:
        assert method(photo, sized(64, 48)).outputs[0].shape == (48, 64, 3)
    assert not any(volume.done() for volume in volumes)
    for volume in volumes:
        volume.cancel()


@pytest.mark.parametrize("unix", [False, True], ids=["tcp", "unix"])
def test_a_client_does_not_wait_for_anothers_backlog(start_server, tmp_path, unix):
    server = start_server("--threads", 1, *(["--listen", f"unix:{tmp_path}/s"] * unix))
    item = {**SLOW, "source": noise(200, 200), "boxes": [(0, 0, 200, 200)] * 1000}
    backlog = [start_unary(server, **item) for _ in range(100)]
    wait_until(lambda: server.metrics()["open_calls"] > 80)
    other = Client(server.address)
    assert other.unary(**item).outputs
    assert sum(call.done() for call in backlog) < 50
    other.channel.close()
    for call in backlog:
        call.cancel()


def test_a_half_sent_item_gives_way_only_when_its_memory_is_needed(start_server):
    server = start_server(*BUDGET, "--stall-timeout", "1ms", "--item-timeout", "1h")
    stalled = server.open_stream()
    stalled.send(item_messages("half", LARGE)[:1])
    server.wait_for("items_in_flight", 1)
    time.sleep(0.6)  # Two of the server's ticks.
    assert server.metrics()["items_in_flight"] == 1
    assert_array_equal(server.resize(LARGE), LARGE)
    with refused("UNAVAILABLE", "STALLED", "too slow to send", "--stall-timeout"):
        next(stalled.answers)


def test_a_trickle_does_not_keep_its_memory(start_server):
    server = start_server(*BUDGET, "--stall-timeout", "500ms", "--item-timeout", "1h")

    def trickle():
        for message in item_messages("slow", LARGE, chunk_bytes=1000):
            yield message
            time.sleep(0.1)

    answers = server.stream(trickle())
    server.wait_for("items_in_flight", 1)
    assert_array_equal(server.resize(LARGE), LARGE)
    with refused("UNAVAILABLE", "STALLED"):
        next(answers)


def test_silent_readers_hold_a_share_and_then_give_way(start_server):
    server = start_server("--memory-budget", "64MiB", "--stall-timeout", "200ms")
    item = (SMALL, sized(3000, 3000, filter="nearest"))
    silent = server.open_stream()
    silent.send(item_messages("unread", *item) * 100)
    wait_until(lambda: server.metrics()['items_total{code="OK"}'] >= 2)
    time.sleep(0.6)
    assert 0 < server.metrics()["memory_held_bytes"] < (16 << 20) + 3000 * 3000 + (1 << 20)

    assert server.resize(SMALL, sized(7500, 7500, filter="nearest")).shape == (7500, 7500)
    with refused("UNAVAILABLE", "", "too slow to read"):
        list(silent.answers)


def test_clients_killed_in_mid_stream_leave_nothing_held(start_server, tmp_path):
    server = start_server("--memory-budget", "32MiB")
    np.save(tmp_path / "0.npy", LARGE)
    for i in range(1, 500):
        (tmp_path / f"{i}.npy").hardlink_to(tmp_path / "0.npy")
    resize = [BIN / "halfpixel", "resize", tmp_path, "--server", server.address, "--size", "9x9"]
    for i in range(3):
        with subprocess.Popen([*resize, "-o", f"{tmp_path}-{i}"]) as client:
            wait_until(lambda: server.metrics()["items_in_flight"] > 0)
            client.kill()
        for series in ("open_calls", "items_in_flight", "memory_held_bytes"):
            server.wait_for(series, 0)
    assert_array_equal(server.resize(LARGE), LARGE)


def test_images_that_each_need_most_of_the_budget_do_not_deadlock(start_server):
    server = start_server(*BUDGET)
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
    silent = [open_silent_call(server) for _ in range(IN_FLIGHT + 1)]
    wait_until(lambda: server.metrics()["open_calls"] > IN_FLIGHT)
    assert_array_equal(server.unary(noise(4, 4)).outputs, [noise(4, 4)])
    for call in silent:
        call.close()
        with refused("INVALID_ARGUMENT", "MALFORMED_REQUEST", "no message"):
            next(call.answers)


def test_a_silent_unary_call_times_out(start_server):
    call = open_silent_call(start_server("--item-timeout", "100ms"))
    with refused("DEADLINE_EXCEEDED", "TIMEOUT", "did not arrive"):
        next(call.answers)
