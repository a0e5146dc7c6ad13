"""The C++ client, the Python client and the load generator follow resizer.proto's retry rule."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import grpc
import numpy as np
import pytest

import halfpixel
from halfpixel.v1 import resizer_pb2_grpc
from serving.processes import load
from support.proto import pb

Code = grpc.StatusCode


class Failure(NamedTuple):
    code: Code
    reason: str = ""
    message: str = "no"
    of_item: bool = False  # Otherwise it ends the call.


BUSY = Failure(Code.UNAVAILABLE, "OVERLOADED")
MOVE_ON = Failure(Code.UNAVAILABLE, "MOVE_ON")


class Failing(resizer_pb2_grpc.ResizerServicer):
    """Fails one attempt for each failure, and then echoes. Notes when each attempt came."""

    def __init__(self, failures, info):
        self._failures, self._info, self.times = iter(failures), info, []

    def GetServerInfo(self, request, context):
        return self._info

    def ResizeStream(self, requests, context):
        for request in requests:
            self.times.append(time.monotonic())
            item, failure = request.start, next(self._failures, None)
            if failure is None:
                output = {"format": "FORMAT_TENSOR", "tensor": item.item.tensor, "size_bytes": 1}
                answer = {"result": {"outputs": [output]}, "data": request.data}
            elif failure.of_item:
                answer = {"error": {"code": failure.code.value[0], "reason": failure.reason}}
            else:
                if failure.reason:
                    context.set_trailing_metadata([("halfpixel-reason", failure.reason)])
                context.abort(failure.code, failure.message)
            yield pb.ResizeStreamResponse(id=item.id, last=True, **answer)


@pytest.fixture(params=["c++", "python", "load"])
def attempt(request, server, cli, tmp_path):
    """Sends one item to a Failing server. Gives whether it succeeded, and the pauses."""
    path = tmp_path / "in.npy"
    np.save(path, np.uint8([7]))
    with halfpixel.Client(server.address) as client:
        info = client.info()

    def send(address):
        if request.param == "c++":
            run = cli("resize", path, "-o", tmp_path / "out.npy", "--server", address)
            return run.returncode == 0
        if request.param == "load":
            flags = ("--count", 1, "--streams", 1, "--no-check", "--retry")
            return load(address, path, *flags).ok == 1
        with halfpixel.Client(address) as client:
            (outcome,) = client.map([np.uint8([7])], errors="yield")
        return not isinstance(outcome, halfpixel.Error)

    def run(*failures):
        failing, mock = Failing(failures, info), grpc.server(ThreadPoolExecutor(2))
        resizer_pb2_grpc.add_ResizerServicer_to_server(failing, mock)
        address = f"127.0.0.1:{mock.add_insecure_port('127.0.0.1:0')}"
        mock.start()
        try:
            succeeded = send(address)
        except halfpixel.Error:
            succeeded = False
        finally:
            mock.stop(0).wait()
        return succeeded, [later - sooner for sooner, later in itertools.pairwise(failing.times)]

    return run


def test_what_is_unavailable_is_retried(attempt):
    failures = [
        BUSY._replace(of_item=True),
        Failure(Code.CANCELLED),
        Failure(Code.UNKNOWN),
        Failure(Code.INTERNAL, message="Stream removed (RST_STREAM with error code 2)"),
    ]
    succeeded, pauses = attempt(*failures)
    assert (succeeded, len(pauses)) == (True, len(failures))


@pytest.mark.parametrize(
    "failure",
    [
        Failure(Code.INTERNAL),
        Failure(Code.PERMISSION_DENIED),
        Failure(Code.CANCELLED, "CANCELLED"),
        Failure(Code.RESOURCE_EXHAUSTED, "LIMIT_EXCEEDED"),
        Failure(Code.RESOURCE_EXHAUSTED, "LIMIT_EXCEEDED", of_item=True),
    ],
    ids=["internal", "denied", "cancelled-with-reason", "limit", "item-limit"],
)
def test_nothing_else_is(attempt, failure):
    assert attempt(failure) == (False, [])


def test_pauses_double_and_only_the_first_move_on_has_none(attempt):
    # Only the lower bounds hold on a busy machine. Each client's own tests have the upper ones.
    succeeded, pauses = attempt(BUSY, MOVE_ON, MOVE_ON, BUSY, BUSY)
    assert succeeded
    for pause, longest in zip(pauses, [0.05, 0, 0.1, 0.2, 0.4], strict=True):
        assert pause >= longest / 2
