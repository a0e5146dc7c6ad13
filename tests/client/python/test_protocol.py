"""Answers that a real server gives rarely or never, from a scripted one."""

import contextlib
import itertools
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest

import halfpixel
from halfpixel._retry import Deadline, Retries
from halfpixel.v1 import resizer_pb2_grpc
from support.proto import pb

SOURCES = [np.uint8([value]) for value in (10, 11, 12)]


@pytest.fixture
def scripted():
    """Starts a server whose streams are handled by these functions, one after another."""
    with contextlib.ExitStack() as stack:

        def start(*handlers):
            turns = iter(handlers)
            servicer = resizer_pb2_grpc.ResizerServicer()
            servicer.ResizeStream = lambda *call: next(turns)(*call)
            server = grpc.server(ThreadPoolExecutor(2))
            resizer_pb2_grpc.add_ResizerServicer_to_server(servicer, server)
            port = server.add_insecure_port("127.0.0.1:0")
            server.start()
            stack.callback(lambda: server.stop(0).wait())
            return f"127.0.0.1:{port}"

        yield start


def echo(request, **changes):
    output = {"format": "FORMAT_TENSOR", "tensor": request.start.item.tensor, "size_bytes": 1}
    fields = {"id": request.start.id, "result": {"outputs": [output]}, "data": request.data}
    return pb.ResizeStreamResponse(**fields | {"last": True} | changes)


def echo_all(seen):
    def handle(requests, context):
        for request in requests:
            seen.append(request.data[0])
            yield echo(request)

    return handle


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (grpc.StatusCode.UNAVAILABLE, "Socket closed"),
        (grpc.StatusCode.CANCELLED, "Cancelled"),
        (grpc.StatusCode.UNKNOWN, "No status received"),
        (grpc.StatusCode.INTERNAL, "Received RST_STREAM with error code 2"),
    ],
)
def test_a_cut_stream_resends_all_but_the_wholly_answered(connect, scripted, code, message):
    def cut(requests, context):
        _, second, third = requests
        yield echo(second)
        yield echo(third, data=b"", last=False)
        context.abort(code, message)

    resent = []
    results = connect(scripted(cut, echo_all(resent))).map(SOURCES)
    assert [output[0] for output in results] == [10, 11, 12]
    assert resent == [10, 12]


def test_an_item_that_is_unavailable_is_resent(connect, scripted):
    def refuse_second(requests, context):
        first, second, third = requests
        error = {"code": grpc.StatusCode.UNAVAILABLE.value[0], "reason": "OVERLOADED"}
        yield from (echo(first), echo(second, result=None, data=b"", error=error), echo(third))

    resent = []
    results = connect(scripted(refuse_second, echo_all(resent))).map(SOURCES, errors="yield")
    assert [output[0] for output in results] == [10, 11, 12]
    assert resent == [11]


def test_other_failures_are_not_retried_and_come_after_what_was_answered(connect, scripted):
    def fail(requests, context):
        yield echo(next(requests))
        context.abort(grpc.StatusCode.PERMISSION_DENIED, "not you")

    results = connect(scripted(fail, echo_all([]))).map(SOURCES)
    assert next(results)[0] == 10
    with pytest.raises(halfpixel.Error, match="not you") as caught:
        next(results)
    assert (caught.value.code, caught.value.reason) == ("PERMISSION_DENIED", "TRANSPORT")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"data": b""}, "too short"),
        ({"data": b"ab"}, "too long"),
        ({"id": "7"}, "unknown id"),
        ({"result": None}, "no result"),
        ({"last": False}, "never came"),
    ],
    ids=str,
)
def test_a_broken_answer_is_never_passed_off_as_pixels(connect, scripted, changes, words):
    client = connect(scripted(lambda requests, _: (echo(r, **changes) for r in requests)))
    with pytest.raises(halfpixel.Error, match=words):
        client.resize(SOURCES[0])


def pauses(reason):
    retries = Retries(3600, Deadline())
    error = halfpixel.UnavailableError("", reason=reason)
    return [retries.pause_after(error) for _ in range(12)]


def test_pauses_grow_to_a_second_with_jitter():
    ceilings = [min(0.05 * 2**failure, 1) for failure in range(12)]
    for pause, ceiling in zip(pauses("OVERLOADED"), ceilings, strict=True):
        assert ceiling / 2 <= pause <= ceiling
    assert len({*itertools.chain(pauses("OVERLOADED"), pauses("OVERLOADED"))}) == 24


def test_move_on_is_followed_at_once_but_cannot_spin():
    first, *later = pauses("MOVE_ON")
    assert first == 0 and all(later)


def test_move_on_is_followed_at_once_after_other_failures_too():
    retries = Retries(3600, Deadline())
    assert retries.pause_after(halfpixel.UnavailableError("", reason="OVERLOADED")) > 0
    assert retries.pause_after(halfpixel.UnavailableError("", reason="MOVE_ON")) == 0
