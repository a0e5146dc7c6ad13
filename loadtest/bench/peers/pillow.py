"""Pillow, and its fork Pillow-SIMD, on images already in their own memory layout."""

import functools
import importlib
import importlib.util
import io
import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image

from bench import paths
from bench.finish import finisher
from bench.inputs import decode_jpeg, encode_jpeg
from bench.peers.entry import Entry, pictures
from bench.workloads import Array, Workload

FILTERS = {"nearest": "NEAREST", "linear": "BILINEAR", "cubic": "BICUBIC", "lanczos3": "LANCZOS"}
# CMYK keeps four channels independent, where RGBA would premultiply.
MODES = {("u8", 1): "L", ("u8", 3): "RGB", ("u8", 4): "CMYK", ("u16", 1): "I;16", ("f32", 1): "F"}


def entries(w: Workload, data: Array) -> Iterator[Entry]:
    return _entries("Pillow", Image, w, data)


def simd_entries(w: Workload, data: Array) -> Iterator[Entry]:
    if paths.PILLOW_SIMD.exists():  # only on processors with AVX2
        yield from _entries("Pillow-SIMD", _simd_image_module(), w, data)


@functools.cache
def _simd_image_module() -> Any:
    """The fork's PIL.Image, imported under another package name."""
    spec = importlib.util.spec_from_file_location("pillow_simd", paths.PILLOW_SIMD / "__init__.py")
    assert spec and spec.loader
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])
    return importlib.import_module(f"{spec.name}.Image")


def resamples_as_pillow(w: Workload) -> bool:
    """Whether a library that always widens its filter, on Pillow's grid, can do the work."""
    plain = len(w.size_in) == 2 and w.coordinates != "align_corners"
    return plain and not w.shrinks_without_antialias


def convention(w: Workload) -> Workload:
    return replace(w, cubic_a=-0.5, coordinates="half_pixel")


def open_file(file: bytes, w: Workload, module: Any = Image) -> Any:
    """For a thumbnail, shrinks while decoding."""
    image = module.open(io.BytesIO(file))
    if w.finish == "jpeg":
        image.draft("RGB", w.size_out[::-1])
    return image


def file_entry(name: str, w: Workload, resized: Any) -> Entry:
    """Completes a function that returns the resized Pillow image of a JPEG workload."""
    if w.finish == "jpeg":
        return Entry(name, lambda: encode_jpeg(resized()), decode_jpeg)
    finish = finisher(w)
    return Entry(name, lambda: finish(np.asarray(resized())))


def _entries(name: str, module: Any, w: Workload, data: Array) -> Iterator[Entry]:
    mode = MODES.get((w.type, 1 if w.source == "tensor" else w.channels))
    if not resamples_as_pillow(w) or not mode:
        return
    size, flag = w.size_out[::-1], module.Resampling[FILTERS[w.kernel]]
    if w.source == "jpeg":
        file = data.tobytes()
        yield file_entry(name, w, lambda: open_file(file, w, module).resize(size, flag))
        return
    images = [module.frombytes(mode, w.size_in[::-1], p.tobytes()) for p in pictures(w, data)]
    yield Entry(name, lambda: [i.resize(size, flag) for i in images], np.stack, convention(w))
