"""Getting a backlog answered, with asyncio."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from typing import Any

import grpc

from halfpixel import _channel
from halfpixel._backlog import Attempt, Backlog
from halfpixel._errors import Error
from halfpixel._requests import Request
from halfpixel._retry import Deadline, Retries


@contextlib.contextmanager
def _running(*work: Any) -> Iterator[list["asyncio.Task[None]"]]:
    tasks = [asyncio.create_task(coroutine) for coroutine in work]
    try:
        yield tasks
    finally:
        for task in tasks:
            task.cancel()


def _writer_of(call: Any) -> Any:
    """Avoids `call.write` where it can.

    If the server has just ended the call, `write` replaces its status with INTERNAL and drops the
    answers that are still unread. The layer below only raises.
    """
    return getattr(getattr(call, "_cython_call", None), "send_serialized_message", call.write)


class AsyncStream:
    def __init__(
        self, channel: _channel.AsyncChannel, backlog: Backlog, deadline: Deadline
    ) -> None:
        self._channel = channel
        self._backlog = backlog
        self._deadline = deadline
        self._changed = asyncio.Event()
        self._failure: BaseException | None = None

    async def run(self) -> None:
        """Makes calls until the backlog has ended and is answered."""
        backlog = self._backlog
        retries = Retries(self._channel.options.retry_timeout, self._deadline)
        while True:
            await self._wait(lambda: backlog.unanswered or backlog.ended)
            if not backlog.unanswered:
                return
            attempt = Attempt(backlog)
            error = await self._channel.guard(self._make(attempt))
            if attempt.made_progress:
                retries.note_progress()
            if backlog.unanswered:
                await asyncio.sleep(retries.pause_after(error))

    async def pump(
        self, pull: Callable[[int], Awaitable[Request | None]]
    ) -> AsyncGenerator[Request, None]:
        """Gives answered requests in order, even while `pull` waits."""
        backlog = self._backlog
        work = self._note_failure(self.run), self._note_failure(lambda: self._fill(pull))
        with _running(*work) as (reader, _):
            while backlog or not backlog.ended:
                await self._wait(
                    lambda: (
                        backlog.first_is_answered
                        or self._failure
                        or (backlog.ended and not backlog)
                    )
                )
                if backlog.first_is_answered:
                    self._changed.set()
                    yield backlog.take_first()
                elif self._failure:
                    raise self._failure
            # The call ends well. Awaiting the task itself would let it swallow a cancellation.
            await asyncio.wait([reader])

    async def _fill(self, pull: Callable[[int], Awaitable[Request | None]]) -> None:
        backlog = self._backlog
        while not backlog.ended:
            await self._wait(lambda: backlog.has_room)
            if request := await pull(backlog.next_number):
                backlog.add(request)
            else:
                backlog.ended = True
            self._changed.set()

    async def _note_failure(self, work: Callable[[], Awaitable[None]]) -> None:
        try:
            await work()
        except (Exception, asyncio.CancelledError) as error:  # The source may raise that too.
            self._failure = error
            self._changed.set()

    async def _wait(self, condition: Callable[[], object]) -> None:
        while not condition():
            self._changed.clear()
            await self._changed.wait()

    async def _make(self, attempt: Attempt) -> Error:
        """Returns the error to go by, should items be left."""
        call = self._channel.stream(None, self._deadline.remaining())
        with _running(self._send(call, attempt)):
            try:
                while (message := await call.read()) is not grpc.aio.EOF:
                    attempt.receive(message)
                    self._changed.set()
                    await self._wait(lambda: self._backlog.wants_answers)
                return attempt.why_unfinished()
            except grpc.RpcError as failure:
                return self._channel.error_of(failure)
            finally:
                call.cancel()

    async def _send(self, call: Any, attempt: Attempt) -> None:
        # A write fails only if the call has ended, and the reader learns why.
        with contextlib.suppress(grpc.RpcError, grpc.aio.InternalError, asyncio.InvalidStateError):
            await call.wait_for_connection()
            write = _writer_of(call)
            while (message := attempt.next_message()) is not None or not attempt.sent_all:
                if message is None:
                    self._changed.clear()
                    await self._changed.wait()
                else:
                    await write(message)
            await call.done_writing()
