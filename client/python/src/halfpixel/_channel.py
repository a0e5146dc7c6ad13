"""An open gRPC channel."""

import asyncio
import weakref
from collections.abc import Awaitable
from typing import Any, TypeVar

import grpc

from halfpixel import _errors, _fork
from halfpixel._errors import Error
from halfpixel._options import Options

T = TypeVar("T")

_SERVICE = "/halfpixel.v1.Resizer/"


class Channel:
    """Calls take and give bytes. It also closes when it is no longer referred to."""

    def __init__(self, options: Options, flavor: Any = grpc) -> None:
        _fork.note_opening()
        self.options = options
        self.closed = False
        self._metadata = options.metadata()
        arguments = options.channel_arguments()
        if credentials := options.credentials():
            self._grpc = flavor.secure_channel(options.address, credentials, arguments)
        else:
            self._grpc = flavor.insecure_channel(options.address, arguments)
        _fork.note_open(self._grpc)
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
    if _fork.inherited():
        return
    if (closing := channel.close()) is not None:
        # grpc.aio's coroutine waits for nothing, and its event loop may be gone by now.
        try:
            closing.send(None)
        except StopIteration:
            pass
        except RuntimeError:  # Older releases do need a loop, so the channel stays open.
            return
    _fork.note_closed(channel)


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
