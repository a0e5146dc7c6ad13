"""Interleaved timing."""

import contextlib
import ctypes
import math
import os
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

MIN_ROUNDS = 3
TURNS = 150  # In the time allowed: 10 ms each in 1.5 s.
WARMING_CALLS = 3


def keep_freed_memory() -> None:
    """Stops glibc from returning memory, which would add page faults to peers that allocate."""
    trim_threshold, mmap_max = -1, -4
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(trim_threshold, 1 << 30)
    mallopt(mmap_max, 0)


@contextlib.contextmanager
def one_core() -> Iterator[None]:
    """Pins this thread, and the threads that it starts."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(allowed)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def time_ms(run: Callable[[], Any]) -> float:
    start = time.perf_counter()
    run()
    return (time.perf_counter() - start) * 1e3


def best_times(runs: Sequence[Callable[[], Any]], seconds: float) -> list[float]:
    """The least milliseconds of each run. They take turns, in bursts, so that caches get warm."""
    best = [math.inf] * len(runs)
    turn_ms = 1e3 * seconds / TURNS
    deadline, rounds = time.perf_counter() + seconds, 0
    while rounds < MIN_ROUNDS or time.perf_counter() < deadline:
        for i, run in enumerate(runs):
            spent, calls = 0.0, 0
            while not calls or spent < turn_ms or (calls < WARMING_CALLS and best[i] < 20):
                ms = time_ms(run)
                best[i], spent, calls = min(best[i], ms), spent + ms, calls + 1
        rounds += 1
    return best
