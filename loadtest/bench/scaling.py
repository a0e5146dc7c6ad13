"""How halfpixel's time grows: with new sizes, with threads and with pixels."""

import functools
import math
import os
import random
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from bench import report
from bench.contest import Contest
from bench.engine import Item, Runner
from bench.inputs import make_input, make_photo, photo_file
from bench.report import Target, at_least, milliseconds, times
from bench.timing import best_times, one_core
from bench.workloads import WORKLOADS, Workload

PHOTOS = 1000
PHOTO_SIDES = range(300, 641)
STREAM_LENGTH = 64
NOISE = 1.05  # Within this, two times count as the same.
SMALL = (
    replace(WORKLOADS["K2"], name="64x64 to 32x32", size_in=(64, 64), size_out=(32, 32)),
    *(WORKLOADS[name] for name in ("K2", "K3", "K7", "K8")),
)
GROWN = ("K1", "K2", "K3b", "K6", "K10")


def measure(backend: str, seconds: float) -> str:
    targets = list(_thread_targets(backend, seconds))
    with one_core():
        targets.append(_planning_target(Runner(backend)))
        for name in GROWN:
            targets += _growth_targets(WORKLOADS[name], Runner(backend), seconds)
    return report.target_table(targets)


def _planning_target(runner: Runner) -> Target:
    """The photos follow one another, each on its first run, so no plan is in the cache."""
    sizes = [(height, width) for height in PHOTO_SIDES for width in PHOTO_SIDES]
    scene = make_photo(PHOTO_SIDES[-1], PHOTO_SIDES[-1])
    photos = []
    for size in random.Random(0).sample(sizes, PHOTOS):
        resized = tuple(256 * side // min(size) for side in size)
        w = replace(WORKLOADS["E1"], size_in=size, size_out=resized)
        file = photo_file(scene[: size[0], : size[1]])
        photos.append((Contest(w, file), Item(runner, w, file)))
    start = time.perf_counter_ns()
    planning = sum(item.run_and_discard().planning_ns for _, item in photos)
    total = time.perf_counter_ns() - start
    while photos:
        contest, item = photos.pop()
        contest.check(item)
    share, what = planning / total, f"{PHOTOS:,} photos, all of different sizes"
    measured = f"{share:.1%} of {milliseconds(total / PHOTOS / 1e6)} ms a photo"
    return Target(what, "Planning under 10% of the time", measured, share < 0.1)


def _thread_targets(backend: str, seconds: float) -> Iterator[Target]:
    if len(os.sched_getaffinity(0)) < 2:
        yield Target("Two threads", "1.8x one thread", "Not measured: one processor", False)
        return
    runners = [Runner(backend, threads) for threads in (1, 2)]

    def items(w: Workload) -> list[Item]:
        contest = Contest(w, make_input(w))
        return [contest.halfpixel(runner) for runner in runners]

    one, two = best_times([item.run for item in items(WORKLOADS["K5"])], seconds)
    yield at_least("K5 on two threads", 1.8, one / two, "one thread")
    streams = [functools.partial(i.run_stream, STREAM_LENGTH) for i in items(WORKLOADS["E1"])]
    one, two = best_times(streams, seconds)
    yield at_least("A stream of E1 on two threads", 1.8, one / two, "one thread")
    for w in SMALL:
        one, two = best_times([item.run for item in items(w)], seconds / 3)
        goal = f"No slower than one thread, within {NOISE - 1:.0%}"
        yield Target(f"{w.name} on two threads", goal, times(one / two), two <= NOISE * one)


def _growth_targets(w: Workload, runner: Runner, seconds: float) -> Iterator[Target]:
    def grow(size: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(round(side * math.sqrt(10)) for side in size)

    large = replace(w, size_in=grow(w.size_in), size_out=grow(w.size_out))
    items, extra_kib = [], []
    for workload in (w, large):
        data = make_input(workload)
        items.append(Contest(workload, data).halfpixel(runner))
        reply = items[-1].run()
        extra_kib.append((reply.memory_bytes - data.nbytes - reply.size_bytes) / 1024)
    # Ten inputs and outputs take as much memory as the large one.
    small = Contest(w, make_input(w))
    copies = [small.halfpixel(runner) for _ in range(10)]
    runs: list[Callable[[], object]] = [
        items[0].run,
        items[1].run,
        lambda: [copy.run() for copy in copies],
    ]
    before, after, ten = best_times(runs, seconds)
    what = f"{w.name} with ten times the pixels"
    measured = f"{times(after / before)} ({milliseconds(before)} to {milliseconds(after)} ms)"
    yield Target(what, "At most 11x the time", measured, after <= 11 * before)
    measured = f"{times(10 * after / ten)} ({milliseconds(ten / 10)} to {milliseconds(after)} ms)"
    yield Target(what, "The same, with neither in cache", measured, after <= 1.1 * ten)
    growth = extra_kib[1] / extra_kib[0]
    measured = f"{times(growth)} ({extra_kib[0]:,.0f} to {extra_kib[1]:,.0f} KiB)"
    yield Target(
        what, "Working memory grows as a row: 3.2x", measured, growth <= NOISE * math.sqrt(10)
    )
