"""The rows about more work than the server can take."""

from __future__ import annotations

from statistics import median

from serving.findings import Finding, Findings
from serving.inputs import Flags, Inputs
from serving.processes import Report, Server, clean_load, halfpixel, load, report_of, start_load

BUDGET_MIB = 256
BUDGET: Flags = ["--memory-budget", f"{BUDGET_MIB}MiB"]
ROUNDS = 3
# Items at once. Two cores are saturated by the second or the third.
NEAR_SATURATION = (4, 8, 16)


def clients(concurrency: int, streamed: bool) -> Flags:
    """Four items to a stream, and up to eight connections."""
    streams = -(-concurrency // 4)
    mode: Flags = ["--streams", streams] if streamed else []
    return ["--concurrency", concurrency, "--connections", min(streams, 8), *mode]


def _memory(what: str, server: Server, idle_mib: float) -> Finding:
    peak, bound = server.usage().peak_mib, 1.25 * BUDGET_MIB + idle_mib
    return Finding(
        f"{what}: peak resident memory",
        f"{peak:.0f} MiB",
        f"under 1.25 x {BUDGET_MIB} + {idle_mib:.0f} = {bound:.0f} MiB",
        peak < bound,
    )


def _ten_times(inputs: Inputs, streamed: bool) -> Findings:
    name = "streamed" if streamed else "unary"
    with halfpixel(*BUDGET) as server:
        idle_mib = server.usage().resident_mib
        reports: list[Report] = []

        def goodput(concurrency: int, count: int) -> float:
            flags = [*inputs.mixed, *clients(concurrency, streamed), "--count", count]
            reports.append(load(server.address, *flags))
            return reports[-1].goodput

        # A run is many times its concurrency, lest its start and its end be most of it.
        crowd = 10 * max(NEAR_SATURATION)
        counts = dict.fromkeys(NEAR_SATURATION, 300) | {crowd: 6 * crowd}
        rounds = [{level: goodput(level, counts[level]) for level in counts} for _ in range(ROUNDS)]
        medians = {level: median(rates[level] for rates in rounds) for level in counts}
        best = max(NEAR_SATURATION, key=lambda level: medians[level])
        peak, crowded = medians[best], medians[crowd]

        what = f"{crowd} at once, {name}"
        yield Finding(
            f"{what}: goodput against the peak, at {best}",
            f"{crowded / peak:.0%}: {crowded:.0f} and {peak:.0f} items/s",
            "at least 90%",
            crowded >= 0.9 * peak,
        )
        yield _memory(what, server, idle_mib)
        sent, right = sum(run.items for run in reports), sum(run.ok for run in reports)
        done = server.items_done() - len(reports) * len(inputs.mixed_files)  # Less first answers.
        errors = sum(sum(run.error_counts().values()) for run in reports)
        yield Finding(
            f"{what}: answers",
            f"{sent} sent, {done} done by the server, {right} right, {errors} errors",
            "each once",
            sent == done == right and errors == 0,
        )


def unary(inputs: Inputs) -> Findings:
    return _ten_times(inputs, streamed=False)


def streamed(inputs: Inputs) -> Findings:
    return _ten_times(inputs, streamed=True)


def mixed(inputs: Inputs) -> Findings:
    flags = [*inputs.with_large_files, "--seconds", 20, "--retry"]
    with halfpixel(*BUDGET) as server:
        idle_mib = server.usage().resident_mib
        with (
            start_load(server.address, *flags, *clients(160, streamed=False)) as calls,
            start_load(server.address, *flags, *clients(160, streamed=True)) as streams,
        ):
            reports = {"unary": report_of(calls), "streamed": report_of(streams)}
        what = "160 unary and 160 streamed at once, with 40 MB files"
        yield _memory(what, server, idle_mib)
    for name, report in reports.items():
        yield Finding(
            f"{what}: {name} answers",
            f"{report.ok} of {report.items} right, {sum(report.resent.values())} sent again",
            "all right",
            report.ok == report.items,
        )


def twice(inputs: Inputs) -> Findings:
    with halfpixel(*BUDGET) as server:
        idle_mib = server.usage().resident_mib
        capacity = clean_load(
            server.address, *inputs.mixed, *clients(8, False), "--count", 200
        ).goodput
        flags = [*inputs.mixed, "--rate", 2 * capacity, "--connections", 4]
        modes: dict[str, Flags] = {
            "unary": ["--seconds", 4],
            "streamed": ["--seconds", 4, "--streams", 4],
            "unary, 1 s deadlines": ["--seconds", 6, "--timeout", 1],
        }
        for name, mode in modes.items():
            report = load(server.address, *flags, *mode)
            errors = "".join(f", {n} {reason}" for reason, n in report.error_counts().items())
            yield Finding(
                f"Twice capacity ({2 * capacity:.0f} items/s), {name}: goodput",
                f"{report.goodput:.0f} items/s; of {report.items} items, {report.ok} ok{errors}",
            )
        yield _memory("Twice capacity", server, idle_mib)
