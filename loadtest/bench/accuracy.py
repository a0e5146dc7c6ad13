"""The checks: halfpixel's promises, and a looser one for its peers. Arrays are float64 samples."""

from dataclasses import dataclass

import numpy as np

from bench import finish
from bench.inputs import FLOAT_RANGE
from bench.workloads import Array, Workload

BORDER = 8  # Peers treat edges differently, so this many of their outer samples are not compared.
MAX_MEAN_STEPS = 0.75
MAX_MEAN_STEPS_OF_JPEG = 3.0  # Two JPEG encodes drift further apart.
MAX_BIAS = 0.05
MIN_SAMPLES_FOR_BIAS = 10_000
RELATIVE_TOLERANCE = {"f16": 2**-10, "bf16": 2**-7, "f32": 0}


class WrongResult(Exception):
    """Halfpixel broke a promise."""


@dataclass(frozen=True)
class Error:
    """In 8-bit steps, whatever the type."""

    worst: float
    mean: float
    acceptable: bool


def measure_error(w: Workload, got: Array, expected: Array, border: int = BORDER) -> Error:
    inside = [slice(None)] * got.ndim
    for axis in w.spatial_axes:
        margin = min(border, (got.shape[axis] - 1) // 2)
        inside[axis] = slice(margin, got.shape[axis] - margin)
    step = 257 if w.type in ("u16", "i16") else 1
    difference = np.abs(got[tuple(inside)] - expected[tuple(inside)]) / step
    mean = float(difference.mean())
    limit = MAX_MEAN_STEPS_OF_JPEG if w.finish == "jpeg" else MAX_MEAN_STEPS
    return Error(float(difference.max()), mean, mean <= limit)


def check_promise(w: Workload, got: Array, expected: Array) -> None:
    """Raises WrongResult. With `like`, `expected` is that library's result."""
    if w.finish == "jpeg":  # fast_jpeg changes pixels, and promises no bound
        error = measure_error(w, got, expected, border=0)
        if not error.acceptable:
            raise WrongResult(f"{w.name}: the thumbnail is {error.mean:.2f} steps off on average")
        return
    if finish.makes_model_input(w):
        _require_within(w, got, np.rint(got), 1e-3, "a normalised whole number")
        got = np.rint(got)
    if w.like:
        _require_within(w, got, np.rint(expected), 0, f"{w.like}'s byte")
    elif w.kernel == "nearest":
        _require_within(w, got, expected, 0, "the nearest sample")
    elif w.is_integer:
        _require_within(w, got, expected, 1.5 + 1e-6, "within 1 of the rounded result")
        _require_no_bias(w, got, expected)
    else:
        tolerance = 1e-5 * FLOAT_RANGE + RELATIVE_TOLERANCE[w.type] * np.abs(expected)
        _require_within(w, got, expected, tolerance, "within the type's tolerance")


def _require_within(w: Workload, got: Array, want: Array, limit: float | Array, what: str) -> None:
    wrong = ~(np.abs(got - want) <= limit)  # so that NaN is wrong
    if wrong.any():
        first = tuple(np.argwhere(wrong)[0].tolist())
        raise WrongResult(
            f"{w.name}: {wrong.sum()} samples are not {what}; "
            f"the first, at {first}, is {got[first]} for {want[first]}"
        )


def _require_no_bias(w: Workload, got: Array, expected: Array) -> None:
    errors = (got - expected)[np.abs(expected - np.floor(expected) - 0.5) > 1e-6]  # ties aside
    if errors.size >= MIN_SAMPLES_FOR_BIAS and abs(errors.mean()) >= MAX_BIAS:
        raise WrongResult(f"{w.name}: the mean signed error is {errors.mean():.3f}")
