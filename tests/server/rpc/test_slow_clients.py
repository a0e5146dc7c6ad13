"""Messages that stop halfway, and crowds of streams: memory that no admitted item accounts for."""

import socket
import threading
from contextlib import ExitStack, closing, suppress

import pytest
from numpy.testing import assert_array_equal

from support.client import Client, ServiceError, item_messages, make_item, read_answers, refused
from support.proto import pb
from support.samples import noise, sized
from support.server import wait_until

MIB = 1 << 20
BUDGET = 64 * MIB
MESSAGE = 16 * MIB
OPTIONS = ("--memory-budget", BUDGET, "--max-message-bytes", MESSAGE, "--item-timeout", "1h")
SMALL = noise(4, 4)
LARGE = noise(3900, 4096)  # Nearly a whole message.
ITEM, DATA = make_item(LARGE, sized(8, 8, filter="nearest"))
REQUEST = pb.ResizeRequest(item=ITEM, data=DATA).SerializeToString()


class ChokedClient(Client):
    """A client whose connection passes on `limit` bytes, and the rest once `flowing` is set."""

    def __init__(self, server, limit):
        self.flowing = threading.Event()
        listener = socket.create_server(("127.0.0.1", 0))
        super().__init__(f"127.0.0.1:{listener.getsockname()[1]}")
        threading.Thread(target=self._relay, args=(listener, server, limit), daemon=True).start()

    def _relay(self, listener, server, limit):
        host, port = server.address.split(":")
        with listener:
            near, _ = listener.accept()
        with near, socket.create_connection((host, int(port))) as far:
            threading.Thread(target=self._copy, args=(far, near, 1 << 60), daemon=True).start()
            self._copy(near, far, limit)

    def _copy(self, source, target, limit):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                target.sendall(data)
                if (limit := limit - len(data)) < 0:
                    self.flowing.wait()
            target.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.channel.close()
        self.flowing.set()


@pytest.fixture
def choked(start_server):
    """Makes clients that stop just short of a large message's end. They close before servers do."""
    with ExitStack() as stack:

        def connect(server):
            client = ChokedClient(server, len(DATA) - MIB)
            stack.callback(client.close)
            return client

        yield connect


def reason_of(call):
    return ServiceError.from_rpc(call.exception(30)).reason


def test_a_slow_upload_stays_in_the_budget_and_is_served(start_server, choked):
    server = start_server(*OPTIONS, "--stall-timeout", "1ms")
    client = choked(server)
    call = client.method("Resize").future(REQUEST)
    wait_until(lambda: server.metrics()["memory_held_bytes"] >= MESSAGE)
    assert_array_equal(server.unary(SMALL).outputs, [SMALL])
    client.flowing.set()
    assert len(call.result(30).data[0]) == 8 * 8
    server.wait_for("memory_held_bytes", 0)


def test_slow_uploads_are_all_served_while_memory_is_plentiful(start_server):
    server = start_server("--memory-budget", "256MiB", "--stall-timeout", "1ms")
    item, data = make_item(noise(2048, 1024), sized(8, 8))
    request = pb.ResizeRequest(item=item, data=data).SerializeToString()
    with ExitStack() as stack:
        clients = [stack.enter_context(closing(ChokedClient(server, MIB))) for _ in range(3)]
        calls = [client.method("Resize").future(request) for client in clients]
        server.wait_for("open_calls", len(calls))
        assert_array_equal(server.unary(SMALL).outputs, [SMALL])
        for client in clients:
            client.flowing.set()
        assert [len(call.result(30).data[0]) for call in calls] == [8 * 8] * len(calls)


def test_many_slow_uploads_keep_the_memory_bound_and_let_others_by(start_server, choked):
    server = start_server(*OPTIONS)
    idle = server.peak_resident_bytes()
    calls = [choked(server).method("Resize").future(REQUEST) for _ in range(7)]
    wait_until(lambda: server.metrics()["open_calls"] + sum(c.done() for c in calls) >= len(calls))
    assert_array_equal(server.unary(SMALL).outputs, [SMALL])
    wait_until(lambda: any(call.done() for call in calls))
    assert {reason_of(call) for call in calls if call.done()} == {"STALLED"}
    assert server.peak_resident_bytes() - idle < 1.25 * BUDGET


def test_server_info_is_answered_without_waiting_for_its_request(start_server, choked):
    server = start_server(*OPTIONS)
    idle = server.peak_resident_bytes()
    # Streams, since a unary client waits until it has sent everything.
    path = "/halfpixel.v1.Resizer/GetServerInfo"
    calls = [choked(server).channel.stream_stream(path)(iter([REQUEST])) for _ in range(12)]
    for call in calls:
        assert pb.GetServerInfoResponse.FromString(next(call)).limits.max_message_bytes == MESSAGE
    assert server.peak_resident_bytes() - idle < 1.25 * BUDGET


def test_streams_with_unexpectedly_large_messages_are_shed_at_the_bound(start_server, choked):
    server = start_server("--memory-budget", 4 * BUDGET, "--stall-timeout", "1h")
    idle = server.peak_resident_bytes()
    messages = item_messages("half", LARGE, chunk_bytes=len(DATA))
    streams = [choked(server).method("ResizeStream")(iter(messages)) for _ in range(28)]
    wait_until(lambda: any(stream.done() for stream in streams))
    with refused("UNAVAILABLE", "OVERLOADED", "--memory-budget"):
        next(read_answers(next(stream for stream in streams if stream.done())))
    assert_array_equal(server.resize(SMALL), SMALL)
    assert not all(stream.done() for stream in streams)
    assert server.peak_resident_bytes() - idle < 1.25 * 4 * BUDGET


def test_open_streams_are_capped_and_one_client_cannot_take_them_all(start_server):
    server = start_server("--max-streams", 8)
    streams = [server.open_stream() for _ in range(7)]
    for stream in streams:
        stream.send(item_messages("", SMALL))
        next(stream.answers)
    with refused("UNAVAILABLE", "OVERLOADED", "--max-streams"):
        server.run(SMALL)
    assert_array_equal(Client(server.address).resize(SMALL), SMALL)
    streams[0].close()
    assert not list(streams[0].answers)
    assert_array_equal(server.resize(SMALL), SMALL)


def open_quiet_streams(server, count):
    streams = [server.open_stream() for _ in range(count)]
    for stream in streams:
        stream.send(item_messages("", SMALL))
        next(stream.answers)
    return streams


def test_quiet_streams_keep_nobody_waiting(start_server):
    server = start_server(*OPTIONS, "--stall-timeout", "1h")
    streams = open_quiet_streams(server, 28)
    assert_array_equal(server.resize(SMALL), SMALL)
    assert not any(stream.call.done() for stream in streams)


def test_a_crowd_of_streams_waits_unread_within_the_memory_bound(start_server):
    server = start_server("--memory-budget", 2 * BUDGET, "--stall-timeout", "1h")
    idle = server.peak_resident_bytes()
    pixels = noise(1024, 2048)
    messages = item_messages("", pixels, sized(8, 8, filter="nearest"))
    streams = [server.stream(messages) for _ in range(250)]
    assert [answer.error for stream in streams for answer in stream] == [None] * len(streams)
    assert server.peak_resident_bytes() - idle < 1.25 * 2 * BUDGET
