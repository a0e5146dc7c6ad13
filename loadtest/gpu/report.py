"""Times the CUDA back end beside PyTorch and the card's own limits. Fails if a target is missed."""

import json
import statistics
import subprocess
import sys
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torchvision.transforms.v2 import functional as TF

# The most that each workload may take, in multiples of moving its input and output once.
FLOORS_ALLOWED = {"G1": 3, "G2": 2, "G3": 2, "G4": 2, "G5": 2}
LEAST_SPEEDUP = 4
LEAST_SHARE_OF_UPLOAD = 0.8

Row = dict[str, Any]


def device_ms(work: Callable[[], object]) -> float:
    times = []
    for _ in range(35):
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        start.record()
        work()
        end.record()
        end.synchronize()
        times.append(float(start.elapsed_time(end)))
    return statistics.median(times[4:])


def noise(*shape: int) -> Any:
    return torch.randint(0, 256, shape, dtype=torch.uint8, device="cuda")


def card_rates() -> tuple[float, float]:
    """Bytes a millisecond: read and written by a copy on the card, and uploaded when pinned."""
    source, target = noise(1 << 30), noise(1 << 30)
    pinned = source[: 1 << 28].cpu().pin_memory()
    copy_ms = device_ms(lambda: target.copy_(source))
    upload_ms = device_ms(lambda: target[: len(pinned)].copy_(pinned, non_blocking=True))
    return 2 * len(source) / copy_ms, len(pinned) / upload_ms


def torch_ms() -> dict[str, float]:
    def interpolate(x: Any, size: tuple[int, ...], mode: str, **options: bool) -> float:
        return device_ms(lambda: F.interpolate(x, size, mode=mode, **options))

    frames = noise(64, 1080, 1920, 3).permute(0, 3, 1, 2)
    return {
        "G1": device_ms(lambda: TF.resize(frames, [224, 224], antialias=True)),
        "G2": interpolate(noise(32, 3, 1080, 1920).float(), (224, 224), "bicubic", antialias=True),
        "G3": interpolate(
            noise(32, 21, 65, 65).float(), (513, 513), "bilinear", align_corners=True
        ),
        "G4": interpolate(noise(64, 256, 40, 40).half(), (80, 80), "nearest"),
        "G5": interpolate(noise(16, 1, 128, 128, 128).float(), (96, 160, 160), "trilinear"),
    }


def measure(bench: str, mode: str) -> list[Row]:
    output = subprocess.run([bench, mode], check=True, stdout=subprocess.PIPE, text=True).stdout
    return [json.loads(line) for line in output.splitlines()]


def print_table(header: list[str], rows: list[list[str]]) -> None:
    print()
    for cells in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(cells), "|")
    print()


def report_on_device(rows: list[Row], copy_rate: float) -> list[str]:
    """Returns the targets that were missed, as does report_from_host."""
    peers = torch_ms()
    table, missed = [], []
    for row in rows:
        name, ms = row["name"], row["ms"]
        floor = (row["input_bytes"] + row["output_bytes"]) / copy_rate
        peer = [f"{peers[name]:.3f}", f"{peers[name] / ms:.1f}"] if name in peers else ["", ""]
        table.append([name, f"{ms:.3f}", f"{floor:.3f}", f"{ms / floor:.2f}", *peer])
        if name in FLOORS_ALLOWED and ms > FLOORS_ALLOWED[name] * floor:
            missed.append(f"{name} within {FLOORS_ALLOWED[name]} times its floor")
    print_table(["On the card", "ms", "Floor", "Times floor", "PyTorch", "Speed-up"], table)
    speedup = statistics.geometric_mean(
        peers[r["name"]] / r["ms"] for r in rows if r["name"] in peers
    )
    print(f"Geometric mean of the speed-ups: {speedup:.2f}")
    return missed + [f"{LEAST_SPEEDUP} times PyTorch"] * (speedup < LEAST_SPEEDUP)


def report_from_host(rows: list[Row], upload_rate: float) -> list[str]:
    def cell(row: Row) -> str:
        cpu, gpu = f"{row['cpu_ms']:.2f}", f"{row['gpu_ms']:.2f}"
        return f"{cpu} / **{gpu}**" if row["expected_gain_ms"] > 0 else f"**{cpu}** / {gpu}"

    table: dict[str, list[str]] = {}
    for row in rows:
        table.setdefault(row["name"], [row["name"]]).append(cell(row))
    first = [row for row in rows if row["name"] == "G1"]
    columns = [f"Threads: {row['threads']}" for row in first]
    print_table(["CPU / GPU ms, auto's choice in bold", *columns], list(table.values()))
    rate = first[-1]["input_bytes"] / first[-1]["gpu_ms"]
    print(
        f"G1 from host memory: {rate / 1e6:.1f} GB/s, {rate / upload_rate:.0%} of a pinned upload"
    )
    slow = rate < LEAST_SHARE_OF_UPLOAD * upload_rate
    return [f"G1 at {LEAST_SHARE_OF_UPLOAD:.0%} of the upload rate"] * slow


def main(bench: str) -> int:
    copy_rate, upload_rate = card_rates()
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    print(
        f"Copy on the card {copy_rate / 1e9:.2f} TB/s, pinned upload {upload_rate / 1e6:.1f} GB/s"
    )
    missed = report_on_device(measure(bench, "device"), copy_rate)
    missed += report_from_host(measure(bench, "host"), upload_rate)
    for target in missed:
        print("Missed:", target)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
