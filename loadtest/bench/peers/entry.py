"""What a peer offers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.workloads import Array, Workload


@dataclass(frozen=True)
class Entry:
    """One way to run a workload. Only `run` is timed; `read` turns its value into an array."""

    name: str
    run: Callable[[], Any]
    read: Callable[[Any], Array] = np.asarray
    convention: Workload | None = None  # the same work under the peer's own kernel or grid


# Yields nothing for a workload that it cannot express.
Peer = Callable[[Workload, Array], Iterator[Entry]]


def pictures(w: Workload, data: Array) -> list[Array]:
    """A two-dimensional input as HWC images: itself, or each of a tensor's planes."""
    return list(data[0, ..., None]) if w.source == "tensor" else [data]
