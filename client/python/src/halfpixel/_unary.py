"""Getting one message answered, with threads."""

import threading
from collections.abc import Callable
from typing import Any

import grpc

from halfpixel._channel import Channel
from halfpixel._errors import Error
from halfpixel._retry import Deadline, Retries


class UnaryCall:
    def __init__(
        self, connect: Callable[[], Channel], method: str, request: bytes, deadline: Deadline
    ) -> None:
        self._connect = connect
        self._method = method
        self._request = request
        self._deadline = deadline
        self._stopped = threading.Event()
        self._future: Any = None

    def run(self) -> bytes:
        """Tries until there is a response, or `stop` is called."""
        channel = self._connect()
        retries = Retries(channel.options.retry_timeout, self._deadline)
        while isinstance(outcome := self._attempt(channel), Error):
            if self._stopped.wait(retries.pause_after(outcome)):
                raise outcome
        return outcome

    def stop(self) -> None:
        self._stopped.set()
        if (future := self._future) is not None:
            future.cancel()

    def _attempt(self, channel: Channel) -> bytes | Error:
        self._future = channel.future(self._method, self._request, self._deadline.remaining())
        try:
            if self._stopped.is_set():
                self._future.cancel()
            return bytes(self._future.result())
        except grpc.RpcError as failure:
            return channel.error_of(failure)
        finally:
            self._future = None
