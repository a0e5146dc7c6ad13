"""Markdown, for the terminal and for docs/performance.md."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Target:
    what: str
    goal: str
    measured: str
    met: bool


def at_least(what: str, goal: float, ratio: float, rival: str) -> Target:
    return Target(what, f"{goal:g}x {rival}", times(ratio), ratio >= goal)


def times(ratio: float) -> str:
    return f"{ratio:.2f}x" if ratio < 10 else f"{ratio:.1f}x"


def milliseconds(ms: float) -> str:
    """To three figures."""
    return f"{ms:.{max(0, 2 - math.floor(math.log10(ms)))}f}"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Padded, so that it also reads well unrendered."""
    cells = [header, *rows]
    widths = [max(3, *(len(row[i]) for row in cells)) for i in range(len(header))]
    cells.insert(1, ["-" * width for width in widths])
    lines = (" | ".join(map(str.ljust, row, widths)) for row in cells)
    return "\n".join(f"| {line} |" for line in lines)


def target_table(targets: Iterable[Target]) -> str:
    rows = [(t.what, t.goal, t.measured, "yes" if t.met else "**no**") for t in targets]
    return table(("What", "Target", "Measured", "Met"), rows)


def write_section(page: Path, name: str, text: str) -> None:
    """Replaces what lies between the section's two markers."""
    begin, end = f"<!-- begin generated {name} -->", f"<!-- end generated {name} -->"
    pattern = re.compile(f"{begin}.*{end}", re.DOTALL)
    content, count = pattern.subn(lambda _: f"{begin}\n\n{text}\n\n{end}", page.read_text())
    if count != 1:
        raise ValueError(f"{page} lacks the markers {begin} and {end}")
    page.write_text(content)
