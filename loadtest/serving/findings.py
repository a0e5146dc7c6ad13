"""A figure beside its target."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    what: str
    figure: str
    target: str = ""
    met: bool = True

    def __str__(self) -> str:
        verdict = "" if not self.target else "met" if self.met else "MISSED"
        return f"| {self.what} | {self.figure} | {self.target} | {verdict} |"


Findings = Iterator[Finding]
