"""Deadlines, and the retry rule of resizer.proto."""

import random
import time

from halfpixel._errors import DeadlineExceededError, Error, InvalidArgumentError, UnavailableError

_FIRST_PAUSE = 0.05
_LONGEST_PAUSE = 1.0
_LONGEST_TIMEOUT = 1e9  # gRPC's clock overflows not far beyond.

# Not the shared generator: its seed is the caller's, and is often the same in every worker.
_random = random.SystemRandom()


def checked_timeout(timeout: float | None) -> float | None:
    if timeout is not None and not timeout > 0:
        raise InvalidArgumentError(f"timeout: {timeout} is not above 0")
    return None if timeout is None else min(timeout, _LONGEST_TIMEOUT)


class Deadline:
    def __init__(self, timeout: float | None = None) -> None:
        seconds = checked_timeout(timeout)
        self._end = None if seconds is None else time.monotonic() + seconds

    def remaining(self) -> float | None:
        return None if self._end is None else max(self._end - time.monotonic(), 0)


class Retries:
    def __init__(self, retry_timeout: float, deadline: Deadline) -> None:
        self._retry_timeout = retry_timeout
        self._deadline = deadline
        self.note_progress()

    def note_progress(self) -> None:
        """An item was answered, so the server is there."""
        self._first_failure: float | None = None
        self._pause = _FIRST_PAUSE
        self._moved_on = False

    def pause_after(self, error: Error) -> float:
        """The seconds to wait before the next attempt. Raises if there is to be none."""
        if not isinstance(error, UnavailableError):
            raise error
        if error.reason == "MOVE_ON" and not self._moved_on:
            self._moved_on = True
            return 0
        if self._first_failure is None:
            self._first_failure = time.monotonic()
        patience = self._first_failure + self._retry_timeout - time.monotonic()
        if patience <= 0:
            raise error
        pause = min(self._pause * _random.uniform(0.5, 1), patience)
        self._pause = min(self._pause * 2, _LONGEST_PAUSE)
        remaining = self._deadline.remaining()
        if remaining is not None and pause >= remaining:
            raise DeadlineExceededError(f"no time is left to try again after: {error}") from error
        return pause
