"""OpenCV: into a reused output, with and without Intel's IPP kernels."""

import functools
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np

from bench.finish import finisher
from bench.inputs import THUMBNAIL_QUALITY, decode_jpeg
from bench.peers.entry import Entry
from bench.workloads import Array, Workload

FLAGS = {
    "nearest": cv2.INTER_NEAREST,
    "linear": cv2.INTER_LINEAR,
    "cubic": cv2.INTER_CUBIC,
    "lanczos3": cv2.INTER_AREA,  # its own Lanczos does not antialias
}


def entries(w: Workload, data: Array) -> Iterator[Entry]:
    cv2.setNumThreads(1)
    out = np.empty(w.shape_out, w.dtype)
    if w.source == "jpeg":
        yield _from_file(w, data, out)
        return
    takes_type = w.type in ("u8", "u16", "i16", "f32") or (w.kernel, w.type) == ("nearest", "i8")
    if w.antialias or w.coordinates == "align_corners" or not takes_type:
        return
    steps, finish, flag = _steps(w, data, out), finisher(w), FLAGS[w.kernel]

    def run(ipp: bool) -> Array:
        _use_ipp(ipp)
        for source, target in steps:
            _resize(source, target, flag)
        return finish(out)

    yield Entry("OpenCV", functools.partial(run, False))
    yield Entry("OpenCV IPP", functools.partial(run, True))


def decode(file: Array, flags: int = cv2.IMREAD_COLOR_RGB) -> Array:
    return np.asarray(cv2.imdecode(file, flags))


def _from_file(w: Workload, file: Array, out: Array) -> Entry:
    finish, flag = finisher(w), FLAGS[w.kernel]

    def load(flags: int) -> Array:
        _use_ipp(False)
        return _resize(decode(file, flags), out, flag)

    def thumbnail() -> Any:
        small = load(cv2.IMREAD_REDUCED_COLOR_4)
        return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, THUMBNAIL_QUALITY])[1]

    if w.finish == "jpeg":
        return Entry("OpenCV", thumbnail, decode_jpeg)
    return Entry("OpenCV", lambda: finish(load(cv2.IMREAD_COLOR_RGB)))


def _steps(w: Workload, data: Array, out: Array) -> list[tuple[Array, Array]]:
    """The two-dimensional resizes that make up the workload."""
    if w.source == "image":
        return [(data, out)]
    if len(w.size_in) == 1:
        return [(data[0], out[0])]
    if len(w.size_in) == 2:
        return list(zip(data[0], out[0], strict=True))
    steps = []
    slices = np.empty((w.size_out[0], *w.size_in[1:]), w.dtype)
    for volume, target in zip(data[0], out[0], strict=True):
        # Depth first, as the rows of one wide image, then slice by slice.
        steps.append((volume.reshape(len(volume), -1), slices.reshape(len(slices), -1)))
        steps += zip(slices, target, strict=True)
    return steps


def _resize(source: Array, target: Array, flag: int) -> Array:
    cv2.resize(source, target.shape[1::-1], target, interpolation=flag)
    return target


def _use_ipp(enabled: bool) -> None:
    cv2.ipp.setUseIPP(enabled)
    cv2.ipp.setUseIPP_NotExact(enabled)
