"""libyuv, through ctypes, into a reused output."""

import ctypes
import functools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bench.finish import finisher
from bench.peers import opencv
from bench.peers.entry import Entry
from bench.workloads import Array, Workload

FILTERS = {"nearest": 0, "linear": 2}
FUNCTIONS = {1: "ScalePlane", 3: "RGBScale", 4: "ARGBScale"}


@functools.cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL("libyuv.so.0")


def entries(w: Workload, data: Array) -> Iterator[Entry]:
    if w.source == "tensor" or w.type != "u8" or w.antialias or w.kernel not in FILTERS:
        return
    scale = getattr(_library(), FUNCTIONS[w.channels])
    scale.argtypes = [ctypes.c_void_p, *[ctypes.c_int] * 3] * 2 + [ctypes.c_int]
    out, finish = np.empty(w.shape_out, np.uint8), finisher(w)
    target = _describe(out)

    def run(source: tuple[int, ...]) -> Array:
        scale(*source, *target, FILTERS[w.kernel])
        return finish(out)

    def run_file() -> Array:
        pixels = opencv.decode(data)
        return run(_describe(pixels))

    timed = run_file if w.source == "jpeg" else functools.partial(run, _describe(data))
    yield Entry("libyuv", timed, convention=replace(w, coordinates="half_pixel"))


def _describe(image: Array) -> tuple[int, ...]:
    return (image.ctypes.data, image.strides[0], image.shape[1], image.shape[0])
