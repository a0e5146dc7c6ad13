"""An open gRPC channel, and the guard against using gRPC after a fork."""

import asyncio
import os
import threading
import weakref
from collections.abc import Awaitable
from typing import Any, TypeVar

import grpc

from halfpixel import _errors
from halfpixel._errors import Error, ForkError
from halfpixel._options import Options

T = TypeVar("T")

_SERVICE = "/halfpixel.v1.Resizer/"

# Held while a client opens its channel, and across a fork, so that no child sees that half done.
opening = threading.RLock()
# gRPC's open channels. A child must not even destroy those of its parent, so they stay here.
_open: set[Any] = set()
_inherited = False


def _after_fork_in_child() -> None:
    global _inherited
    _inherited = bool(_open)
    opening.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=opening.acquire, after_in_parent=opening.release, after_in_child=_after_fork_in_child
    )


def inherited() -> bool:
    """Whether gRPC's state is a copy of a parent's, without the threads that serve it."""
    return _inherited


def refuse_if_inherited() -> None:
    if _inherited:
        raise ForkError(
            "this process was forked while its parent had a halfpixel connection open, and gRPC "
            "could hang here. Call close() on the parent's clients before forking (they reconnect "
            "when used again), or start processes with spawn: "
            'DataLoader(..., multiprocessing_context="spawn")'
        )


class Channel:
    """Calls take and give bytes. It also closes when it is no longer referred to."""

    def __init__(self, options: Options, flavor: Any = grpc) -> None:
        self.options = options
        self.closed = False
        self._metadata = options.metadata()
        arguments = options.channel_arguments()
        if credentials := options.credentials():
            self._grpc = flavor.secure_channel(options.address, credentials, arguments)
        else:
            self._grpc = flavor.insecure_channel(options.address, arguments)
        _open.add(self._grpc)
        self._finalizer = weakref.finalize(self, _close, self._grpc)

    def close(self) -> None:
        self.closed = True
        self._finalizer()

    def unary(self, method: str, request: bytes, timeout: float | None) -> Any:
        return self._start(self._grpc.unary_unary, method, request, timeout)

    def stream(self, messages: Any, timeout: float | None) -> Any:
        return self._start(self._grpc.stream_stream, "ResizeStream", messages, timeout)

    def error_of(self, failure: Any) -> Error:
        if self.closed:
            return _closed()
        return _errors.from_call(failure, self.options.unreachable())

    def _start(self, kind: Any, method: str, request: Any, timeout: float | None) -> Any:
        try:
            if not self.closed:
                return kind(_SERVICE + method)(request, timeout=timeout, metadata=self._metadata)
        except ValueError:
            if not self.closed:  # By another thread, just now.
                raise
        raise _closed()


def _closed() -> Error:
    return Error("the client was closed during the call", code="CANCELLED", reason="CLOSED")


def _close(channel: Any) -> None:
    if _inherited:
        return
    if (closing := channel.close()) is not None:
        # grpc.aio's coroutine waits for nothing, and its event loop may be gone by now.
        try:
            closing.send(None)
        except StopIteration:
            pass
        except RuntimeError:  # Older releases do need a loop, so the channel stays open.
            return
    _open.discard(channel)


class AsyncChannel(Channel):
    """It serves only the event loop that opened it."""

    def __init__(self, options: Options) -> None:
        self.loop = asyncio.get_running_loop()
        self._guarded: set[asyncio.Future[Any]] = set()
        super().__init__(options, grpc.aio)

    def close(self) -> None:
        for work in self._guarded:  # Older releases of grpc.aio let their calls go on.
            work.cancel()
        super().close()

    async def guard(self, work: Awaitable[T]) -> T:
        """Awaits a call, and tells a closed channel from a cancelled caller."""
        inner = asyncio.ensure_future(work)
        self._guarded.add(inner)
        try:
            await asyncio.wait([inner])
        finally:
            self._guarded.remove(inner)
            inner.cancel()
        if inner.cancelled():
            raise _closed()
        return inner.result()
