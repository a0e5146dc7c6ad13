"""Random workloads, to find the cliffs that chosen ones miss."""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import geometric_mean

from bench import peers, report
from bench.contest import Contest
from bench.engine import Runner
from bench.inputs import make_input
from bench.report import Target, milliseconds, times
from bench.timing import best_times, time_ms
from bench.workloads import TYPES, Kernel, Workload

CASES = 200
ELEMENTS = (40_000, 3_000_000)  # Of the input or the output, whichever is larger.
MIN_SIDE = 12
HOPELESS = 3  # A peer this many times slower than the fastest is not timed further.
VECTORISED = 1.5  # A group this much faster than the scalar back end counts as vectorised.
CLIFFS_LISTED = 10


@dataclass(frozen=True)
class Case:
    workload: Workload
    ms: float
    scalar_ms: float
    work: int  # multiply-adds, or bytes in and out if those are more
    peer: str | None  # the fastest that passes the check
    peer_ms: float

    @property
    def speedup(self) -> float:
        return self.peer_ms / self.ms

    @property
    def ns_per_unit(self) -> float:
        return 1e6 * self.ms / self.work


def workloads(seed: int) -> list[Workload]:
    rng = random.Random(seed)
    types = list(TYPES)
    return [_draw(f"S{i + 1}", types[i % len(types)], rng) for i in range(CASES)]


def _draw(name: str, element: str, rng: random.Random) -> Workload:
    channels_last = rng.random() < 0.6
    rank = 2 if channels_last else rng.choice((1, 2, 2, 2, 2, 3))
    channels = rng.choice((1, 2, 3, 3, 4, round(_log_uniform(rng, 5, 128))))
    kernels: list[tuple[Kernel, bool]] = [("nearest", False), ("linear", False), ("linear", False)]
    if rank == 2:
        kernels += [("cubic", False), ("linear", True), ("cubic", True), ("lanczos3", True)]
    kernel, antialias = rng.choice(kernels)
    size_in, size_out = _draw_sizes(rank, channels, antialias, rng)
    corners = kernel == "linear" and not antialias and rng.random() < 0.2
    return Workload(
        name,
        "image" if channels_last else "tensor",
        element,
        channels,
        size_in,
        size_out,
        kernel,
        antialias,
        "asymmetric" if kernel == "nearest" else "align_corners" if corners else "half_pixel",
        cubic_a=-0.5 if antialias else -0.75,  # as the peers have it
    )


def _draw_sizes(
    rank: int, channels: int, antialias: bool, rng: random.Random
) -> tuple[tuple[int, ...], tuple[int, ...]]:
    if rng.random() < 0.25:  # whole ratios have kernels of their own
        ratios = [rng.choice((1 / 4, 1 / 3, 1 / 2, 2, 3, 4))] * rank
    else:
        common = _log_uniform(rng, 1 / 10, 1.5 if antialias else 6)
        ratios = [common * _log_uniform(rng, 2 / 3, 3 / 2) for _ in range(rank)]
    side = (_log_uniform(rng, *ELEMENTS) / channels) ** (1 / rank)
    size_in, size_out = [], []
    for ratio in ratios:
        factor = max(ratio, 1 / ratio)
        shorter = max(MIN_SIDE, round(side * _log_uniform(rng, 2 / 3, 3 / 2) / factor))
        longer = round(shorter * factor)
        size_in.append(shorter if ratio > 1 else longer)
        size_out.append(longer if ratio > 1 else shorter)
    return tuple(size_in), tuple(size_out)


def _log_uniform(rng: random.Random, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def measure(w: Workload, runner: Runner, scalar: Runner, seconds: float) -> Case:
    data = make_input(w)
    contest = Contest(w, data)
    item, scalar_item = contest.halfpixel(runner), contest.halfpixel(scalar)
    entries = [c.entry for c in contest.contenders(peers.COMMON) if c.error.acceptable]
    trials = [time_ms(entry.run) for entry in entries]
    entries = [e for e, ms in zip(entries, trials, strict=True) if ms < HOPELESS * min(trials)]
    runs = [item.run, scalar_item.run, *(entry.run for entry in entries)]
    ms, scalar_ms, *peer_times = best_times(runs, seconds)
    figures = zip(peer_times, (entry.name for entry in entries), strict=True)
    peer_ms, peer = min(figures, default=(math.inf, None))
    reply = item.run()
    work = max(reply.multiply_adds, data.nbytes + reply.size_bytes)
    return Case(w, ms, scalar_ms, work, peer, peer_ms)


def behind(cases: Sequence[Case]) -> list[Case]:
    return sorted((case for case in cases if case.speedup < 1), key=lambda case: case.speedup)


def cliffs(cases: Sequence[Case]) -> list[Case]:
    return sorted(cases, key=lambda case: -case.ns_per_unit)[:CLIFFS_LISTED]


def render(cases: Sequence[Case]) -> str:
    parts = [report.target_table(_targets(cases)), _group_table(cases)]
    if behind(cases):
        parts += ["Cases behind the fastest common library:", _case_table(behind(cases))]
    parts += ["The slowest cases for their work:", _case_table(cliffs(cases))]
    return "\n\n".join(parts)


def _groups(cases: Sequence[Case]) -> Iterator[tuple[str, list[Case]]]:
    keys: tuple[Callable[[Workload], str], ...] = (
        lambda w: w.type,
        lambda w: f"Channels: {w.channels if w.channels < 5 else '5 or more'}",
        lambda w: (
            f"{'Integers' if w.is_integer else 'Floats'}, "
            f"channels {'first' if w.source == 'tensor' else 'last'}"
        ),
    )
    for key in keys:
        for name in sorted({key(case.workload) for case in cases}):
            yield name, [case for case in cases if key(case.workload) == name]


def _gain_over_scalar(cases: Sequence[Case]) -> float:
    return geometric_mean(case.scalar_ms / case.ms for case in cases)


def _group_table(cases: Sequence[Case]) -> str:
    rows = []
    for name, group in [*_groups(cases), ("All", list(cases))]:
        ratios = [case.speedup for case in group if case.peer]
        against = [times(geometric_mean(ratios)), times(min(ratios))] if ratios else ["", ""]
        counts = (str(len(group)), str(len(ratios)))
        rows.append((name, *counts, *against, times(_gain_over_scalar(group))))
    return report.table(("Group", "Cases", "With a peer", "Speed-up", "Least", "Over scalar"), rows)


def _case_table(cases: Sequence[Case]) -> str:
    header = ("", "Workload", "ms", "ns a unit", "Over scalar", "Fastest peer, ms", "Speed-up")
    rows = [
        (
            case.workload.name,
            case.workload.describe(),
            milliseconds(case.ms),
            f"{case.ns_per_unit:.2f}",
            times(case.scalar_ms / case.ms),
            f"{milliseconds(case.peer_ms)} {case.peer}" if case.peer else "none",
            times(case.speedup) if case.peer else "",
        )
        for case in cases
    ]
    return report.table(header, rows)


def _targets(cases: Sequence[Case]) -> Iterator[Target]:
    losses, contested = len(behind(cases)), sum(case.peer is not None for case in cases)
    measured = f"{losses} of {contested} behind"
    yield Target("The sweep", "None behind the fastest common library", measured, not losses)
    gain, name = min((_gain_over_scalar(group), name) for name, group in _groups(cases))
    goal = f"Vectorised: {VECTORISED}x the scalar back end"
    yield Target("Each group below", goal, f"{times(gain)} at least ({name})", gain >= VECTORISED)
