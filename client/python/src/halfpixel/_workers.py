"""Keeping gRPC's code off the main thread.

A signal's handler can raise, as Ctrl-C's does, between any two steps of the main thread. gRPC,
threading and subprocess can then be left holding a lock. So other threads run that code, and the
main thread uses only what is one step in C: raw locks, `dict.setdefault` and `start_new_thread`.
"""

import _thread
import contextlib
import math
import os
import sys
import threading
import time
from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")

# A signal that comes just before a wait, or goes to another thread, does not end the wait.
SIGNAL_POLL_SECONDS = 0.1
_IDLE_SECONDS = 0.02  # A loop of calls reuses one worker; any other program soon has none.
_LONGEST_STOP = 5.0


def _on_main_thread() -> bool:
    return _thread.get_ident() == threading.main_thread().ident


def _held_lock() -> "_thread.LockType":
    lock = _thread.allocate_lock()
    lock.acquire()
    return lock


class Job(Generic[T]):
    """Work for another thread. `stop` makes it return soon; without one it must do so anyway."""

    def __init__(self, work: Callable[[], T], stop: Callable[[], object] | None = None) -> None:
        self._work: Callable[[], T] | None = work
        self._stop = stop
        self._claim: dict[str, str] = {}  # The worker's, unless the caller gives up first.
        self._values: list[T] = []
        self._errors: list[BaseException] = []
        self._is_done = False
        self._bell = _held_lock()

    def start(self) -> None:
        idle = _Idle.latest
        if idle is None or not idle.offer(self):
            _thread.start_new_thread(_start_worker, (self,))

    def result(self) -> T:
        self._wait(math.inf)
        if self._errors:
            raise self._errors.pop()
        return self._values.pop()

    def abandon(self) -> None:
        """Stops the work, started or not. It may be called again if it is interrupted."""
        if self._claim.setdefault("by", "caller") == "caller":
            return
        stop = self._stop
        if _on_main_thread():
            if stop:
                try:
                    _thread.start_new_thread(stop, ())
                except RuntimeError:
                    stop()
            self._wait(_LONGEST_STOP)  # Or the work could outlast a close(), or the program.
            self._errors.clear()
        elif stop:  # The garbage collector may call this on the worker itself, so it cannot wait.
            stop()

    def run(self) -> None:
        try:
            if self._work and self._claim.setdefault("by", "worker") == "worker":
                self._values.append(self._work())
        except BaseException as error:
            self._errors.append(error)
        self._work = self._stop = None  # A client must close as soon as its owner drops it.

    def announce_end(self) -> None:
        self._is_done = True
        self._bell.release()

    def _wait(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while not self._is_done and time.monotonic() < end:
            self._bell.acquire(timeout=SIGNAL_POLL_SECONDS)


def call(work: Callable[[], T], stop: Callable[[], object] | None = None) -> T:
    """Gives what `work` returns or raises. If the wait is interrupted, the work is stopped."""
    if not _on_main_thread() or sys.is_finalizing():
        return work()
    job = Job(work, stop)
    try:
        try:
            job.start()
        except RuntimeError:  # Python 3.12 starts no thread for an atexit function.
            return work()
        return job.result()
    except BaseException:
        job.abandon()
        raise


def clean_up(work: Callable[[], object]) -> None:
    """As `call`, but an interrupt cannot skip the work, which must be safe to repeat."""
    try:
        call(work)
    except BaseException:
        call(work)
        raise


def finalize(work: Callable[[], object]) -> None:
    """As `clean_up`, for a finalizer, where Python would print a KeyboardInterrupt and go on."""
    try:
        clean_up(work)
    except KeyboardInterrupt:
        with contextlib.suppress(RuntimeError):  # The program is exiting anyway.
            _thread.start_new_thread(_thread.interrupt_main, ())


class _Idle:
    """A worker's wait for its next job. The first to fill the slot decides: a job, or the end."""

    latest: "_Idle | None" = None

    def __init__(self) -> None:
        self._slot: dict[str, Job[Any] | None] = {}
        self._bell = _held_lock()

    def offer(self, job: Job[Any]) -> bool:
        is_taken = self._slot.setdefault("job", job) is job
        if is_taken:
            self._bell.release()
        return is_taken

    def wait(self) -> Job[Any] | None:
        self._bell.acquire(timeout=_IDLE_SECONDS)
        return self._slot.setdefault("job", None)


def _serve(job: Job[Any] | None) -> None:
    thread = threading.current_thread()
    while job:
        thread.name = "halfpixel"
        job.run()
        thread.name = "halfpixel-idle"
        idle = _Idle.latest = _Idle()
        job.announce_end()
        job = idle.wait()


def _start_worker(job: Job[Any]) -> None:
    try:
        threading.Thread(target=_serve, args=(job,), daemon=True).start()
    except RuntimeError:  # There is no room for another thread.
        job.run()
        job.announce_end()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: setattr(_Idle, "latest", None))
