"""The rows about a long life: many items, lost clients and a restart."""

from __future__ import annotations

import json
import time
from dataclasses import replace
from pathlib import Path

from serving.findings import Finding, Findings
from serving.inputs import Flags, Inputs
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

# A leak of 6 bytes a small item, or of one large item in five bursts, would exceed these.
SMALL_ITEMS_SLACK_MIB = 4
BURST_SLACK_MIB = 16


def at_rest(server: Server) -> Usage:
    """Fails unless every call, item and admitted byte has been let go."""
    gauges = ["open_calls", "items_in_flight", "memory_held_bytes"]
    wait_until(lambda: not any(map(server.metric, gauges)), f"{gauges} to be 0", seconds=10)
    time.sleep(1.5)  # For sockets to close, and for the server to give back what it kept.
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


def _item_lines(server: Server, message: str) -> list[dict[str, str]]:
    lines = map(json.loads, server.log.read_text().splitlines())
    return [line for line in lines if line["message"] == message]


def restart_under_load(files: list[Path], flags: Flags) -> Finding:
    """Stops a server a quarter of the way through 160 items, and starts another in its place."""
    options = [*BUDGET, "--log-level", "debug"]  # A line for every item.
    with (
        halfpixel(*options) as old,
        start_load(old.address, *flags, "--count", 160, "--retry") as generator,
    ):
        wait_until(lambda: old.items_done() > len(files) + 40, "the load")
        began = time.monotonic()
        old.process.terminate()
        status, drain = old.process.wait(60), time.monotonic() - began
        # Only calls that were never admitted may be told to move on.
        cut = sum(line["reason"] != "MOVE_ON" for line in _item_lines(old, "item failed"))
        with halfpixel(*options, address=old.address) as new:
            report = report_of(generator)
            # An answer that was made and then lost would be made twice.
            done = len(_item_lines(old, "item done")) - len(files) + new.items_done()
    return Finding(
        "SIGTERM under load",
        f"exit {status} in {drain:.2f} s; {cut} items cut short; "
        f"{report.items} sent, {done} done, {report.ok} right",
        "none lost",
        status == cut == 0 and report.items == done == report.ok and not report.errors,
    )


def sigterm(inputs: Inputs) -> Findings:
    for name in ("unary", "streamed"):
        flags = [*inputs.mixed, *clients(32, name == "streamed")]
        finding = restart_under_load(inputs.mixed_files, flags)
        yield replace(finding, what=f"{finding.what}, {name}")
