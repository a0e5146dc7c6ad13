"""Cancellation, timeouts, MOVE_ON and SIGTERM."""

import itertools
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from numpy.testing import assert_array_equal

from support.client import ServiceError, item_messages, make_item, refused
from support.proto import pb
from support.samples import DOUBLE, SLOW, SLOW_BOXES, encode, noise, sized
from support.server import wait_until

PIXELS = noise(20, 30, 3)


def boxes_begun(server):
    metrics = server.metrics()
    return metrics["plan_cache_hits_total"] + metrics["plan_cache_misses_total"]


def assert_stopped_early(server, code):
    server.wait_for("items_in_flight", 0)
    server.wait_for("memory_held_bytes", 0)
    assert server.metrics()[f'items_total{{code="{code}"}}'] == 1
    assert boxes_begun(server) < SLOW_BOXES
    assert_array_equal(server.resize(PIXELS), PIXELS)


def half_send(server, item_id="half"):
    """Opens a stream and sends part of an item. Returns the stream and the rest."""
    first, *rest = item_messages(item_id, PIXELS, chunk_bytes=1000)
    stream = server.open_stream()
    stream.send([first])
    wait_until(lambda: server.metrics()["memory_held_bytes"] > 0)
    return stream, rest


@pytest.mark.parametrize("method", ["Resize", "ResizeStream"])
def test_cancelling_stops_running_work(start_server, method):
    server = start_server()
    if method == "Resize":
        item, data = make_item(**SLOW)
        call = server.method(method).future(pb.ResizeRequest(item=item, data=data))
    else:
        call = server.method(method)(iter(item_messages("slow", **SLOW)))
    wait_until(lambda: boxes_begun(server) > 0)
    call.cancel()
    assert_stopped_early(server, "CANCELLED")


@pytest.mark.parametrize("code", ["CANCELLED", "DEADLINE_EXCEEDED"])
def test_work_that_waits_for_a_thread_is_stopped_there(start_server, code):
    server = start_server("--threads", 1, "--item-timeout", "1h")
    running = server.method("ResizeStream")(iter(item_messages("slow", **SLOW)))
    wait_until(lambda: boxes_begun(server) > 0)
    # Not small enough to overtake.
    messages = item_messages("queued", **{**SLOW, "boxes": SLOW["boxes"][:500]})
    if code == "DEADLINE_EXCEEDED":
        messages[0].start.timeout.FromMilliseconds(700)
    queued = server.method("ResizeStream")(iter(messages))
    server.wait_for("items_awaiting_thread", 1)
    if code == "CANCELLED":
        queued.cancel()
    server.wait_for(f'items_total{{code="{code}"}}', 1)
    metrics = server.metrics()
    assert (metrics["items_awaiting_thread"], metrics['items_total{code="OK"}']) == (0, 0)
    running.cancel()


def test_cancelling_frees_a_half_sent_item(start_server):
    server = start_server()
    stream, _ = half_send(server)
    stream.call.cancel()
    assert_stopped_early(server, "CANCELLED")


def test_item_timeout_stops_running_work(start_server):
    server = start_server("--item-timeout", "1s", "--threads", 1)
    with refused("DEADLINE_EXCEEDED", "TIMEOUT", "over 1 s"):
        server.unary(**SLOW)
    assert_stopped_early(server, "DEADLINE_EXCEEDED")


def test_a_stalled_item_times_out_and_its_stream_goes_on(server):
    first, *rest = item_messages("stalled", PIXELS, chunk_bytes=1000)
    first.start.timeout.FromMilliseconds(50)
    stream = server.open_stream()
    stream.send([first])
    assert next(stream.answers).error.code == "DEADLINE_EXCEEDED"
    stream.send(rest + item_messages("next", PIXELS))
    stream.close()
    [answer] = stream.answers
    assert_array_equal(answer.outputs, [PIXELS])


def test_an_old_stream_finishes_what_it_began_and_moves_on(start_server):
    server = start_server("--stream-age", "1ms")
    stream, rest = half_send(server)
    stream.send(rest + item_messages("late", PIXELS))
    answer = next(stream.answers)
    assert answer.id == "half"
    assert_array_equal(answer.outputs, [PIXELS])
    with refused("UNAVAILABLE", "MOVE_ON", "old"):
        next(stream.answers)
    assert server.metrics()['items_total{code="OK"}'] == 1


def test_an_idle_stream_moves_on(start_server):
    stream = start_server("--stream-idle-timeout", "100ms").open_stream()
    with refused("UNAVAILABLE", "MOVE_ON", "idle"):
        next(stream.answers)


def test_a_client_that_stops_reading_loses_its_memory(start_server):
    server = start_server("--stream-idle-timeout", "500ms")
    stream = server.open_stream()
    stream.send(item_messages("large", PIXELS, sized(8000, 4000, filter="nearest")))
    server.wait_for('items_total{code="OK"}', 1)
    server.wait_for("memory_held_bytes", 0)
    with refused("UNAVAILABLE", "", "too slow to read"):
        next(stream.answers)


def test_sigterm_finishes_begun_items(start_server):
    server = start_server("--drain-timeout", "10m")
    idle = server.open_stream()
    idle.send(item_messages("first", PIXELS))
    next(idle.answers)
    stream, rest = half_send(server)
    health = health_pb2_grpc.HealthStub(server.channel).Watch(health_pb2.HealthCheckRequest())
    assert next(health).status == health_pb2.HealthCheckResponse.SERVING

    server.process.terminate()
    assert next(health).status == health_pb2.HealthCheckResponse.NOT_SERVING
    assert (server.get("/readyz")[0], server.get("/livez")[0]) == (503, 200)
    with refused("UNAVAILABLE", "MOVE_ON", "stopping"):
        next(idle.answers)
    stream.send(rest + item_messages("late", PIXELS))
    assert_array_equal(next(stream.answers).outputs, [PIXELS])
    with refused("UNAVAILABLE", "MOVE_ON", "stopping"):
        next(stream.answers)
    # The health watcher is still connected, and must not hold the server for ten minutes.
    assert server.process.wait(30) == 0


def test_sigterm_under_load_answers_every_item_that_was_begun(start_server):
    server = start_server("--log-level", "debug", "--memory-budget", "32MiB")
    pixels = noise(700, 700, 3)

    def streamed(name):
        endless = (m for i in itertools.count() for m in item_messages(f"{name}-{i}", pixels))
        ids = []
        with refused("UNAVAILABLE", "MOVE_ON", "stopping"):
            for answer in server.stream(endless):
                assert_array_equal(answer.outputs, [pixels])
                ids.append(answer.id)
        return ids

    def unary():
        for count in itertools.count():
            try:
                assert_array_equal(server.unary(pixels).outputs, [pixels])
            except ServiceError as error:
                assert error.code in ("UNAVAILABLE", "CANCELLED")
                return [""] * count

    with ThreadPoolExecutor(8) as pool:
        callers = [pool.submit(streamed, name) for name in "abcd"]
        callers += [pool.submit(unary) for _ in range(4)]
        wait_until(lambda: all(f'"id":"{name}-3"' in server.log for name in "abcd"))
        server.process.terminate()
        answered = [item for caller in callers for item in caller.result()]
    assert server.process.wait(30) == 0
    done = [line.get("id", "") for line in server.log_lines(message="item done")]
    assert sorted(answered) == sorted(done)
    # Only unary calls that were still unread are turned away.
    failed = server.log_lines(message="item failed")
    assert all("id" not in line and line["reason"] == "MOVE_ON" for line in failed)
    assert server.log_lines()[-1]["message"] == "stopped"


def test_work_that_outlasts_the_drain_is_unavailable(start_server):
    server = start_server("--drain-timeout", "100ms")
    answers = server.stream(item_messages("slow", **SLOW))
    wait_until(lambda: boxes_begun(server) > 0)
    server.process.terminate()
    with refused("UNAVAILABLE", ""):
        next(answers)
    assert server.process.wait(30) == 0


def test_random_cancellations_leave_nothing_held(start_server):
    # With this, glibc scribbles over freed memory, so that a use after free shows.
    server = start_server("--memory-budget", "16MiB", env={"MALLOC_PERTURB_": "165"})
    pixels = noise(500, 500, 3)
    sources = [pixels, encode(pixels, "BMP"), b"not an image"]
    items = [make_item(source, DOUBLE) for source in sources]
    requests = [pb.ResizeRequest(item=item, data=data) for item, data in items]
    messages = [m for source in sources for m in item_messages("", source, chunk_bytes=200_000)]

    def start_and_cancel(seed):
        rng = random.Random(seed)
        for _ in range(50):
            calls = [
                server.method("Resize").future(rng.choice(requests)),
                server.method("ResizeStream")(iter(messages * 3)),
            ]
            time.sleep(rng.uniform(0, 0.02))
            for call in calls:
                call.cancel()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(start_and_cancel, range(4)))
    for series in ("open_calls", "queued_calls", "items_in_flight", "memory_held_bytes"):
        server.wait_for(series, 0)
    assert_array_equal(server.unary(pixels).outputs, [pixels])
