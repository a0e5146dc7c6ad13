"""The expected result: a plain separable resize in float64, with no rounding between passes."""

import math

import numpy as np
from PIL import Image

from bench import finish
from bench.inputs import decode_jpeg, encode_jpeg, to_u8
from bench.workloads import Array, Workload


def reference(w: Workload, data: Array) -> Array:
    """Comparable with finish.to_samples. Integers are saturated but not rounded."""
    x = decode_jpeg(data) if w.source == "jpeg" else data
    if not w.is_integer:
        x = x.astype(np.float32, copy=False)
    for axis, length in zip(w.spatial_axes, w.size_out, strict=True):
        x = _resize_axis(w, x, axis, length)
    if w.is_integer:
        x = x.clip(np.iinfo(w.dtype).min, np.iinfo(w.dtype).max)
    if w.finish == "jpeg":
        return decode_jpeg(encode_jpeg(Image.fromarray(to_u8(x)))).astype(np.float64)
    if w.finish == "letterbox":
        canvas = np.full((*finish.final_shape(w)[1:], 3), float(finish.LETTERBOX_FILL))
        canvas[finish.picture_rows(w)] = x
        return canvas
    return x[finish.crop_window(w)]


def _resize_axis(w: Workload, x: Array, axis: int, n_out: int) -> Array:
    index, weight = _taps(w, x.shape[axis], n_out)
    rows = np.ascontiguousarray(np.moveaxis(x, axis, 0))
    flat = rows.reshape(len(rows), -1)
    mixed = np.empty((n_out, flat.shape[1]))
    step = max(1, (1 << 16) // (index.shape[1] * flat.shape[1]))  # keeps the gathered rows cached
    for start in range(0, n_out, step):
        part = slice(start, start + step)
        mixed[part] = (weight[part, None] @ flat[index[part]].astype(np.float64))[:, 0]
    return np.moveaxis(mixed.reshape(n_out, *rows.shape[1:]), 0, axis)


def _taps(w: Workload, n_in: int, n_out: int) -> tuple[Array, Array]:
    """Source indices and weights along one axis, each of shape (n_out, taps)."""
    i = np.arange(n_out)[:, None]
    numerator, denominator = {
        "half_pixel": ((2 * i + 1) * n_in - n_out, 2 * n_out),
        "asymmetric": (i * n_in, n_out),
        "align_corners": (i * (n_in - 1), n_out - 1),
    }[w.coordinates]
    if w.kernel == "nearest":
        offset = n_out if w.coordinates == "half_pixel" else 0
        return (numerator + offset) // denominator, np.ones((n_out, 1))
    stretch = max(n_in / n_out, 1.0) if w.antialias else 1.0
    radius = math.ceil({"linear": 1, "cubic": 2, "lanczos3": 3}[w.kernel] * stretch)
    index = numerator // denominator + np.arange(1 - radius, radius + 1)
    weight = _filter(w, np.abs(index - numerator / denominator) / stretch)
    if w.antialias:
        weight *= (index >= 0) & (index < n_in)
    return index.clip(0, n_in - 1), weight / weight.sum(1, keepdims=True)


def _filter(w: Workload, d: Array) -> Array:
    weight: Array
    if w.kernel == "linear":
        weight = np.maximum(1 - d, 0)
    elif w.kernel == "cubic":
        a = w.cubic_a
        inner, outer = ((a + 2) * d - (a + 3)) * d * d + 1, a * (((d - 5) * d + 8) * d - 4)
        weight = np.where(d < 1, inner, outer) * (d < 2)
    else:
        weight = np.sinc(d) * np.sinc(d / 3) * (d < 3)
    return weight
