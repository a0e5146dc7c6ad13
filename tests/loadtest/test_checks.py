"""halfpixel-load against a server that is wrong on purpose: each check must be able to fail."""

import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest

from serving.processes import load
from support.client import tensor_info
from support.proto import pb
from support.samples import noise

PIXELS = noise(4, 6)
RIGHT = PIXELS.tobytes()  # With no recipe, the answer is the input.


def result(shape=PIXELS.shape):
    info = {"format": "FORMAT_TENSOR", "tensor": tensor_info(shape, "uint8"), "size_bytes": 24}
    return pb.Result(outputs=[info])


def answer(request, data=RIGHT, shape=PIXELS.shape):
    return pb.ResizeStreamResponse(id=request.start.id, result=result(shape), data=data, last=True)


@pytest.fixture
def against(server, tmp_path):
    """Sends ten items to these handlers, with first answers from a real server."""
    np.save(tmp_path / "x.npy", PIXELS)

    def run(*flags, unary=None, stream=None):
        methods = {
            "Resize": grpc.unary_unary_rpc_method_handler(
                unary, pb.ResizeRequest.FromString, pb.ResizeResponse.SerializeToString
            ),
            "ResizeStream": grpc.stream_stream_rpc_method_handler(
                stream, pb.ResizeStreamRequest.FromString, pb.ResizeStreamResponse.SerializeToString
            ),
        }
        handler = grpc.method_handlers_generic_handler("halfpixel.v1.Resizer", methods)
        mock = grpc.server(ThreadPoolExecutor(10), [handler])
        address = f"127.0.0.1:{mock.add_insecure_port('127.0.0.1:0')}"
        mock.start()
        try:
            flags += ("--streams", 1) if stream else ()
            reference = ("--reference-server", server.address)
            return load(address, tmp_path / "x.npy", *reference, "--count", 10, *flags)
        finally:
            mock.stop(0).wait()

    return run


@pytest.mark.parametrize(
    ("data", "shape", "errors"),
    [
        (RIGHT, (4, 6), {}),
        (RIGHT[:-1] + bytes([RIGHT[-1] ^ 1]), (4, 6), {"WRONG_BYTES": 10}),
        (RIGHT, (6, 4), {"WRONG_SHAPE": 10}),
        (RIGHT[:-1], (4, 6), {"WRONG_SIZE": 10}),
        (RIGHT + b"\0", (4, 6), {"WRONG_SIZE": 10}),
    ],
    ids=["right", "bit", "shape", "short", "long"],
)
def test_a_wrong_answer_is_an_error(against, data, shape, errors):
    def stream(requests, _):
        return (answer(request, data, shape) for request in requests)

    def unary(*_):
        return pb.ResizeResponse(result=result(shape), data=[data])

    for report in against(stream=stream), against(unary=unary):
        assert (report.ok, report.error_counts()) == (0 if errors else 10, errors)
    assert against("--no-check", unary=unary).ok == 10


def test_a_second_answer_is_an_error_even_after_the_last_item(against):
    report = against(stream=lambda requests, _: (answer(r) for r in requests for _ in range(2)))
    assert (report.ok, report.error_counts()) == (10, {"STRAY_ANSWER": 10})


def test_a_stream_that_ends_without_an_answer_is_an_error(against):
    def stream(requests, _):
        for request in requests:
            if request.start.id == "9":
                return
            yield answer(request)

    report = against("--retry", stream=stream)
    assert (report.ok, report.error_counts()) == (9, {"NO_ANSWER": 1})


def test_a_silent_server_cannot_keep_a_run_going(against):
    def stream(requests, _):
        yield from (answer(request) for request in requests if False)

    def unary(_, context):
        ended = threading.Event()
        if context.add_callback(ended.set):
            ended.wait(30)
        return pb.ResizeResponse()

    for handler in {"stream": stream}, {"unary": unary}:
        report = against("--timeout", 0.1, **handler)
        assert (report.error_counts(), report.latency_ms) == ({"TIMEOUT": 10}, None)


@pytest.fixture
def blocked_address():
    """A peer that grants the widest HTTP/2 windows, and then reads nothing from its socket."""
    # Frames are a length, a type, flags, a stream and a payload.
    settings = bytes.fromhex("000006 04 00 00000000 0004 7fffffff")
    window_update = bytes.fromhex("000004 08 00 00000000 7fff0000")

    def greet(listener):
        connection, _ = listener.accept()
        connection.sendall(settings + window_update)
        return connection

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as pool:
        listener.settimeout(60)
        greeted = pool.submit(greet, listener)
        yield f"127.0.0.1:{listener.getsockname()[1]}"
        greeted.result().close()


@pytest.mark.parametrize("mode", [(), ("--streams", 1)], ids=["unary", "streamed"])
def test_a_blocked_connection_cannot_keep_a_run_going(
    server, generator, files, blocked_address, mode
):
    addresses = ("--server", blocked_address, "--reference-server", server.address)
    flags = ("--size", "8x4", "--count", 8, "--timeout", 0.5, *mode)
    run = generator(*addresses, files / "large.npy", *flags)
    assert (run.returncode, "8 TIMEOUT" in run.stdout) == (1, True), run


def test_overload_is_retried_only_on_request(against):
    def refusing(calls):
        refusals = iter(range(calls))

        def unary(_, context):
            if next(refusals, None) is not None:
                context.set_trailing_metadata([("halfpixel-reason", "OVERLOADED")])
                context.abort(grpc.StatusCode.UNAVAILABLE, "busy")
            return pb.ResizeResponse(result=result(), data=[RIGHT])

        return unary

    report = against(unary=refusing(4))
    assert (report.ok, report.error_counts(), report.resent) == (6, {"OVERLOADED": 4}, {})
    report = against("--retry", unary=refusing(4))
    assert (report.ok, report.error_counts(), report.resent) == (10, {}, {"OVERLOADED": 4})


def test_latency_at_a_fixed_rate_counts_from_the_planned_time(against):
    def unary(*_):
        time.sleep(0.02)
        return pb.ResizeResponse(result=result(), data=[RIGHT])

    # Item i is planned for i ms, and cannot end before 20 (i + 1) ms.
    latency = against("--rate", 1000, "--concurrency", 1, unary=unary).latency_ms
    assert latency["p50"] >= 20 * 5 - 4
    assert latency["p90"] >= 20 * 9 - 8
    assert latency["p50"] < latency["p90"] < latency["p99"] == latency["max"]
