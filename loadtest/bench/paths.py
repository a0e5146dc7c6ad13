"""Where the benchmark reads and writes."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SHIM = ROOT / "build/release/lib/libhalfpixel_bench.so"
PILLOW_SIMD = ROOT / "build/pillow-simd/PIL"
REPLAYS = ROOT / "build/bench"
PAGE = ROOT / "docs/performance.md"
CHART = ROOT / "docs/performance.svg"
LIBRARIES_PICTURE = ROOT / "docs/libraries.png"
