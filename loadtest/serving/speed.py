"""The rows about speed: against the two yardsticks, and latency below capacity."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from serving.findings import Finding, Findings
from serving.inputs import Flags, Inputs
from serving.processes import BIN, ROOT, Report, Server, clean_load, free_address, halfpixel, serve

# Rivals take turns, so that a change in the machine's speed reaches both.
ROUNDS = 5
SATURATING: Flags = ["--concurrency", 8, "--connections", 2]


def tensors(inputs: Inputs) -> Findings:
    address = free_address()
    with halfpixel() as server, serve([BIN / "discard-server", address], address):
        modes: dict[str, Flags] = {"unary": [], "streamed": ["--streams", 2]}
        for name, mode in modes.items():
            flags = [*inputs.k1, *SATURATING, *mode, "--seconds", 1]
            rounds = [
                (clean_load(server.address, *flags), clean_load(address, *flags, "--no-check"))
                for _ in range(ROUNDS)
            ]
            ours, theirs = (
                median(run.goodput for run in runs) for runs in zip(*rounds, strict=True)
            )
            yield Finding(
                f"6 MB tensors, {name}, against discarding them",
                f"{ours / theirs:.0%}: {ours:.0f} and {theirs:.0f} items/s",
                "at least 80%",
                ours >= 0.8 * theirs,
            )


def _per_cpu_second(server: Server, *flags: object) -> float:
    before = server.usage().cpu_seconds
    report = clean_load(server.address, *flags)
    return report.ok / (server.usage().cpu_seconds - before)


def images(inputs: Inputs) -> Findings:
    address = free_address()
    with tempfile.TemporaryDirectory() as generated, halfpixel() as server:
        protos = ROOT.glob("proto/halfpixel/v1/*.proto")
        subprocess.run(
            ["protoc", f"-I{ROOT / 'proto'}", f"--python_out={generated}", *protos], check=True
        )
        script = Path(__file__).with_name("pillow_server.py")
        with serve([sys.executable, script, address, generated], address) as python:
            flags = [*inputs.imagenet, *SATURATING, "--seconds", 1]
            # PyTorch normalises in other steps, so its floats differ in their last bits.
            unchecked = ["--reference-server", server.address, "--no-check"]
            rounds = [
                (_per_cpu_second(server, *flags), _per_cpu_second(python, *flags, *unchecked))
                for _ in range(ROUNDS)
            ]
    ours, theirs = map(median, zip(*rounds, strict=True))
    yield Finding(
        "JPEG to `imagenet`, against Pillow and torchvision",
        f"{ours / theirs:.2f}x: {ours:.0f} and {theirs:.0f} images a server CPU-second",
        "at least 3x",
        ours >= 3 * theirs,
    )


def half(inputs: Inputs) -> Findings:
    with halfpixel() as server:

        def run(*flags: object) -> Report:
            return clean_load(server.address, *inputs.imagenet, *flags)

        capacity = run(*SATURATING, "--seconds", 2).goodput
        unloaded = run("--rate", 50, "--seconds", 2).latency_ms["p50"]
        p99 = run("--rate", capacity / 2, "--seconds", 6).latency_ms["p99"]
        yield Finding(
            f"Half of capacity ({capacity / 2:.0f} images/s): p99 against the unloaded median",
            f"{p99 / unloaded:.2f}x: {p99:.2f} and {unloaded:.2f} ms",
            "under 3x",
            p99 < 3 * unloaded,
        )
        # The stall lasts anything up to 100 ms, so the limit must be well below that to catch it.
        slowest = run("--rate", 2 / 3, "--count", 6).latency_ms["max"]
        yield Finding(
            "Slowest call after 1.5 s of idling, of 5",
            f"{slowest:.1f} ms",
            "under 25 ms",
            slowest < 25,
        )
