"""The rows about a long life: many items, lost clients and a restart."""

from __future__ import annotations

import time

from serving.findings import Finding, Findings
from serving.inputs import Inputs
from serving.overload import BUDGET, clients
from serving.processes import (
    Server,
    Usage,
    clean_load,
    halfpixel,
    report_of,
    start_load,
    wait_until,
)

# A leak of 8 bytes an item, or of one item a burst, would pass these.
SMALL_ITEMS_SLACK_MIB = 4
BURST_SLACK_MIB = 16


def at_rest(server: Server) -> Usage:
    """Fails unless every call, item and admitted byte has been let go."""
    gauges = ["open_calls", "items_in_flight", "memory_held_bytes"]
    wait_until(lambda: not any(map(server.metric, gauges)), f"{gauges} to be 0", seconds=10)
    time.sleep(0.5)  # For sockets to close.
    return server.usage()


def _level(what: str, marks: list[Usage], slack_mib: float) -> Findings:
    first, last = marks[0], marks[-1]
    yield Finding(
        f"{what}: resident memory",
        ", ".join(f"{mark.resident_mib:.0f}" for mark in marks) + " MiB",
        f"grows under {slack_mib} MiB",
        last.resident_mib < first.resident_mib + slack_mib,
    )
    yield Finding(
        f"{what}: threads; descriptors",
        f"{first.threads} to {last.threads}; {first.descriptors} to {last.descriptors}",
        "no growth",
        last.threads <= first.threads and last.descriptors <= first.descriptors,
    )


def soak(inputs: Inputs) -> Findings:
    with halfpixel(*BUDGET) as server:

        def after(*flags: object) -> Usage:
            clean_load(server.address, *flags)
            return at_rest(server)

        marks = []
        for _ in range(5):
            clean_load(server.address, *inputs.small, *clients(32, False), "--count", 10_000)
            marks.append(
                after(*inputs.small, "--concurrency", 64, "--streams", 2, "--count", 190_000)
            )
        yield from _level("A million small items, by fifths", marks, SMALL_ITEMS_SLACK_MIB)
        marks = [after(*inputs.mixed, *clients(80, i % 2 == 1), "--count", 100) for i in range(5)]
        yield from _level("Then five bursts of mixed sizes", marks, BURST_SLACK_MIB)


def _kill_a_client(server: Server, inputs: Inputs, delay: float) -> None:
    flags = [*inputs.mixed, *clients(16, True), "--no-check", "--seconds", 60]
    with start_load(server.address, *flags):
        wait_until(lambda: server.metric("items_in_flight") > 0, "the first item")
        time.sleep(delay)
    wait_until(lambda: server.metric("items_in_flight") == 0, "a dead client's items to go")


def killed(inputs: Inputs) -> Findings:
    with halfpixel(*BUDGET) as server:
        marks = []
        for _ in range(5):
            for i in range(6):
                _kill_a_client(server, inputs, delay=0.03 * i)
            clean_load(server.address, *inputs.mixed, *clients(16, True), "--count", 30)
            marks.append(at_rest(server))
        cut = server.metric('items_total{code="CANCELLED"}')
        what = f"30 clients killed with {cut:.0f} items begun, by fifths"
        yield from _level(what, marks, BURST_SLACK_MIB)


def sigterm(inputs: Inputs) -> Findings:
    for name in ("unary", "streamed"):
        flags = [*inputs.mixed, *clients(32, name == "streamed"), "--count", 200, "--retry"]
        with halfpixel(*BUDGET) as old, start_load(old.address, *flags) as generator:
            wait_until(lambda server=old: server.items_done() > 60, "the load")  # type: ignore[misc]
            began = time.monotonic()
            old.process.terminate()
            status, drain = old.process.wait(60), time.monotonic() - began
            with halfpixel(*BUDGET, address=old.address):
                report = report_of(generator)
        yield Finding(
            f"SIGTERM under load, {name}",
            f"exit {status} in {drain:.2f} s; {report.ok} of {report.items} right",
            "none lost",
            status == 0 and report.ok == report.items and not report.errors,
        )
