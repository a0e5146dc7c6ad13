"""Every ONNX element type but string can be resized."""

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

NUMERIC_TYPES = [
    *(np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)),
    *map(np.dtype, ("float16", "float32", "float64", "complex64", "complex128")),
    np.dtype(ml_dtypes.bfloat16),
]
CROP = {"coordinate_transformation_mode": "tf_crop_and_resize", "sizes": [3], "roi": [0, 2]}


@pytest.mark.parametrize("dtype", NUMERIC_TYPES, ids=str)
def test_nearest_copies_any_bits(resize, dtype):
    x = np.random.default_rng(1).integers(0, 256, (64, 16 * dtype.itemsize), np.uint8).view(dtype)
    got = resize(x, scales=[2, 3])
    assert (got.dtype, got.tobytes()) == (dtype, x.repeat(2, 0).repeat(3, 1).tobytes())


@pytest.mark.parametrize(
    ("mode", "expected"), [("linear", [0, 32, 64, 64, 64]), ("cubic", [0, 32, 64, 70, 64])]
)
@pytest.mark.parametrize("dtype", NUMERIC_TYPES, ids=str)
def test_filters_keep_the_type(resize, dtype, mode, expected):
    # Halfway, cubic's weights are -3/32, 19/32, 19/32 and -3/32.
    fields = {"mode": mode, "sizes": [5], "coordinate_transformation_mode": "align_corners"}
    got = resize(np.array([0, 64, 64], dtype), precise=True, **fields)
    assert (got.dtype, got.tolist()) == (dtype, expected)


@pytest.mark.parametrize("mode", ["linear", "cubic"])
@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_complex_filters_each_part(resize, reference, dtype, mode):
    real, imaginary = np.random.default_rng(2).uniform(-1, 1, (2, 5, 6))
    fields = {"mode": mode, "scales": [2, 0.5], "antialias": 1}
    expected = reference(real, **fields) + 1j * reference(imaginary, **fields)
    got = resize((real + 1j * imaginary).astype(dtype), **fields)
    atol = 1e-5 if dtype == np.complex64 else 1e-12
    np.testing.assert_allclose(got, expected.astype(dtype), rtol=0, atol=atol, strict=True)


def test_a_complex_fill_is_real(resize):
    got = resize(np.complex64([1j, 2 + 3j]), mode="linear", extrapolation_value=5, **CROP)
    assert_array_equal(got, [1j, 2 + 3j, 5])


@pytest.mark.parametrize(("value", "filled"), [(0, False), (0.25, True), (-3, True)])
def test_bool_takes_nearest_and_fills_with_whether_the_value_is_not_zero(resize, value, filled):
    got = resize(np.array([True, False]), extrapolation_value=value, **CROP)
    assert (got.dtype, got.tobytes()) == (bool, bytes([1, 0, filled]))
