"""Getting a backlog answered, with threads."""

import atexit
import contextlib
import queue
import sys
import threading
from collections.abc import Callable, Generator, Iterator
from typing import Any

import grpc

from halfpixel import _fork, _workers
from halfpixel._backlog import Attempt, Backlog
from halfpixel._channel import Channel
from halfpixel._errors import Error
from halfpixel._requests import Request
from halfpixel._retry import Deadline, Retries


class Stream:
    """`pump` may run on the main thread, so it never enters or waits on the Condition, whose code
    an interrupt could leave half done."""

    def __init__(
        self, connect: Callable[[], Channel], backlog: Backlog, deadline: Deadline
    ) -> None:
        self._connect = connect
        self._backlog = backlog
        self._deadline = deadline
        self._lock = threading.RLock()  # Guards the backlog and all below.
        self._changed = threading.Condition(self._lock)
        self._news: queue.SimpleQueue[None] = queue.SimpleQueue()  # Wakes `pump`.
        self._call: Any = None
        self._stopped = False
        self._failure: BaseException | None = None

    def run(self) -> None:
        """Makes calls until the backlog has ended and is answered."""
        backlog, channel = self._backlog, self._connect()
        retries = Retries(channel.options.retry_timeout, self._deadline)
        while self._wait(lambda: backlog.unanswered or backlog.ended) and backlog.unanswered:
            attempt = Attempt(backlog)
            error = self._make(channel, attempt)
            if attempt.made_progress:
                retries.note_progress()
            if backlog.unanswered:
                self._wait(lambda: False, retries.pause_after(error))

    def pump(self, pull: Callable[[int], Request | None]) -> Generator[Request, None, None]:
        """Gives answered requests in order. `pull` is called on this thread, with each number."""
        backlog = self._backlog
        reader = _workers.Job(self._run_in_background, self.stop)

        def end_before_exit() -> None:
            """Python would freeze the reader wherever it is, even with a lock that others need."""
            if not _fork.inherited():
                self._failure = Error("the program is exiting", code="CANCELLED", reason="CLOSED")
                reader.abandon()

        def end() -> None:
            # After a fork or at exit the other threads are gone, and may have held the locks.
            if not _fork.inherited() and not sys.is_finalizing():
                reader.abandon()
            atexit.unregister(end_before_exit)

        try:
            atexit.register(end_before_exit)
            reader.start()
            while backlog or not backlog.ended:
                _fork.refuse_if_inherited()
                # One in and one out, so that neither a slow source nor a slow caller starves.
                if backlog.has_room and not self._failure:
                    self._add(pull(backlog.next_number))
                if request := self._take():
                    yield request
            reader.result()  # The call ends well, instead of being cancelled.
        finally:
            try:
                end()
            except BaseException:  # An interrupt must not leave the reader running.
                end()
                raise

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            self._notify()
            call = self._call
        if call is not None:
            call.cancel()

    def _add(self, request: Request | None) -> None:
        with self._lock:
            if request is None:
                self._backlog.ended = True
            else:
                self._backlog.add(request)
            self._changed.notify_all()

    def _take(self) -> Request | None:
        """The first request, once it is answered. None if there is room to pull instead."""
        backlog = self._backlog
        while True:
            with self._lock:
                if backlog.first_is_answered:
                    self._changed.notify_all()
                    return backlog.take_first()
                if self._failure:
                    raise self._failure
                if backlog.has_room or not backlog:
                    return None
            with contextlib.suppress(queue.Empty):
                self._news.get(timeout=_workers.SIGNAL_POLL_SECONDS)

    def _run_in_background(self) -> None:
        try:
            self.run()
        except BaseException as error:
            with self._lock:
                self._failure = error
                self._notify()

    def _notify(self) -> None:
        self._changed.notify_all()
        if self._news.empty():
            self._news.put(None)

    def _wait(self, condition: Callable[[], object], timeout: float | None = None) -> bool:
        """False if the caller has left."""
        with self._lock:
            self._changed.wait_for(lambda: self._stopped or condition(), timeout)
            return not self._stopped

    def _make(self, channel: Channel, attempt: Attempt) -> Error:
        """Returns the error to go by, should items be left."""
        call = self._call = channel.stream(self._send(attempt), self._deadline.remaining())
        try:
            while self._wait(lambda: self._backlog.wants_answers):
                if (message := next(call, None)) is None:
                    break
                with self._lock:
                    attempt.receive(message)
                    self._notify()
            return attempt.why_unfinished()
        except grpc.RpcError as failure:
            return channel.error_of(failure)
        finally:
            call.cancel()
            with self._lock:
                attempt.over, self._call = True, None
                self._changed.notify_all()

    def _send(self, attempt: Attempt) -> Iterator[bytes]:
        """Runs on a thread of gRPC's."""
        while True:
            with self._lock:
                while (message := attempt.next_message()) is None:
                    if attempt.sent_all:
                        return
                    self._changed.wait()
            yield message
