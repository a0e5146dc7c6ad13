"""Servers that are busy, move on, die and come back."""

import itertools
import signal
import socket
import struct
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import halfpixel
from support.client import item_messages, make_item
from support.proto import pb
from support.samples import noise, sized
from support.server import wait_until

DONE = 'items_total{code="OK"}'


def numbered(count, side=2):
    return (np.full((side, side), index, np.int32) for index in range(count))


def values(results):
    return [output[0, 0] for output in results]


def test_old_streams_move_on_and_nothing_is_done_twice(connect, start_server):
    server = start_server("--stream-age", "1ms")
    client = connect(server.address, retry_timeout=0)
    assert values(client.map(numbered(60, side=600), size=1)) == list(range(60))
    assert server.metrics()[DONE] == 60


def test_an_idle_stream_is_opened_again(connect, start_server):
    server = start_server("--stream-idle-timeout", "100ms")
    results = connect(server.address, retry_timeout=0).map(numbered(6), max_in_flight=1)
    assert next(results)[0, 0] == 0
    server.wait_for("open_calls", 0)
    assert values(results) == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM], ids=lambda stop: stop.name)
def test_a_restart_loses_nothing_and_only_the_unanswered_are_resent(connect, start_server, stop):
    first = start_server()
    client = connect(first.address, retry_timeout=60)
    results = client.map(numbered(60, side=600), size=1, max_in_flight=8)
    assert values(itertools.islice(results, 20)) == list(range(20))
    first.process.send_signal(stop)
    first.process.wait(30)
    first.process.returncode = 0  # The fixture would take it for a crash.
    with ThreadPoolExecutor() as pool:
        rest, unary = pool.submit(values, results), pool.submit(client.info)
        second = start_server("--listen", first.address)
        assert rest.result(60) == list(range(20, 60))
        assert unary.result(60).version
    assert 40 - 8 <= second.metrics()[DONE] <= 40


def test_giving_up_names_the_address(connect, tmp_path):
    address = f"unix:{tmp_path}/nobody"
    client = connect(address, retry_timeout=0.1)
    for call in (client.info, lambda: list(client.map(numbered(99), errors="yield"))):
        with pytest.raises(halfpixel.UnavailableError, match=address) as caught:
            call()
        assert caught.value.reason == "UNREACHABLE"
    with pytest.raises(halfpixel.DeadlineExceededError):
        connect(address, retry_timeout=3600).resize(noise(2, 2), timeout=0.1)


def test_a_frozen_server_is_noticed(start_server):
    server = start_server()
    with halfpixel.Client(server.address, silence_timeout=2, retry_timeout=0) as client:
        client.info()
        server.process.send_signal(signal.SIGSTOP)
        try:
            with pytest.raises(halfpixel.UnavailableError):
                client.resize(noise(2, 2), timeout=15)
        finally:
            server.process.send_signal(signal.SIGCONT)


def test_an_overloaded_server_is_waited_for(connect, start_server):
    server = start_server(
        "--memory-budget=8MiB", "--threads=1", "--stall-timeout=1h", "--max-queued-calls=1"
    )
    large = noise(1500, 1500)  # Two never fit together.
    first, *rest = item_messages("holder", large)
    holder = server.open_stream()
    holder.send([first])
    server.wait_for("items_in_flight", 1)
    client = connect(server.address, retry_timeout=60)
    item, data = make_item(noise(4, 4), sized(2000, 2000, filter="nearest"))
    request, fillers = pb.ResizeRequest(item=item, data=data), []

    def refusals():
        return server.metrics()['refusals_total{reason="OVERLOADED"}']

    def queue_is_full():
        fillers.append(server.method("Resize").future(request))
        return refusals()

    with ThreadPoolExecutor(8) as pool:
        try:
            resized = [pool.submit(client.resize, large) for _ in range(2)]
            wait_until(queue_is_full)
            explained = [pool.submit(client.explain, large) for _ in range(4)]
            wait_until(lambda: refusals() > len(fillers) + len(explained))  # So some came again.
        finally:
            holder.send(rest)
            holder.close()
        assert len(list(holder.answers)) == 1
        assert all(call.result(60).output_shape == large.shape for call in explained)
        assert all(np.array_equal(call.result(60), large) for call in resized)
    for filler in fillers:
        filler.cancel()


@pytest.fixture
def name_server():
    """The address of a DNS server for which any name is 127.0.0.2 and 127.0.0.3."""

    def serve():
        while (received := listener.recvfrom(512))[0]:
            query, peer = received
            question = query[12 : query.index(0, 12) + 5]
            hosts = (2, 3) if question.endswith(b"\0\1\0\1") else ()  # Type A.
            records = [struct.pack(">3HIH4B", 0xC00C, 1, 1, 1, 4, 127, 0, 0, h) for h in hosts]
            header = query[:2] + struct.pack(">5H", 0x8180, 1, len(records), 0, 0)
            listener.sendto(header + question + b"".join(records), peer)

    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        yield f"127.0.0.1:{listener.getsockname()[1]}"
        listener.sendto(b"", listener.getsockname())
        thread.join()


def test_calls_are_spread_over_all_addresses_of_a_name(connect, start_server, name_server):
    one = start_server("--listen", "127.0.0.2:0")
    port = one.address.rpartition(":")[2]
    two = start_server("--listen", f"127.0.0.3:{port}")
    client = connect(f"dns://{name_server}/resizers.test:{port}")

    def resize(count):
        assert values(map(client.resize, numbered(count))) == list(range(count))
        return np.array([server.metrics()[DONE] for server in (one, two)])

    wait_until(lambda: resize(2).all())
    before = resize(0)
    assert (resize(20) - before).tolist() == [10, 10]

    one.process.kill()
    one.process.wait()
    one.process.returncode = 0
    assert values(map(client.resize, numbered(10))) == list(range(10))
