"""The forms of Resize that tract, InfiniTensor and Burn test or generate."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal


@pytest.mark.parametrize(
    "fields", [{"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}, {}]
)
def test_tract_nearest_to_7x8(resize, fields):
    x = np.float32([[1, 2], [3, 4]])
    rows, columns = [0, 0, 0, 0, 1, 1, 1], [0, 0, 0, 0, 1, 1, 1, 1]
    got = resize(x[None, None], sizes=[1, 1, 7, 8], **fields)
    assert_array_equal(got[0, 0], x[rows][:, columns])


def test_tract_floor_with_align_corners(resize):
    x = np.arange(1, 17, dtype=np.float32).reshape(4, 4)
    fields = {"coordinate_transformation_mode": "align_corners", "nearest_mode": "floor"}
    picked = [0, 0, 0, 1, 1, 2, 2, 3]
    got = resize(x[None, None], sizes=[1, 1, 8, 8], **fields)
    assert_array_equal(got[0, 0], x[picked][:, picked])


@pytest.mark.parametrize(
    ("shape", "fields", "resized"),
    [
        ((1, 1, 2, 4), {"sizes": [1, 1, 1, 3]}, (1, 1, 1, 3)),
        ((1, 1, 2, 4), {"sizes": [1, 3], "axes": [2, 3]}, (1, 1, 1, 3)),
        (
            (1, 3, 2, 4),
            {"sizes": [7, 8], "axes": [2, 3], "keep_aspect_ratio_policy": "not_larger"},
            (1, 3, 4, 8),
        ),
        (
            (1, 3, 2, 4),
            {"sizes": [2, 6, 8], "axes": [1, 2, 3], "keep_aspect_ratio_policy": "not_smaller"},
            (1, 9, 6, 12),
        ),
        ((1, 1, 4, 4), {"scales": [1, 0.8, 0.8], "axes": [1, 2, 3]}, (1, 1, 3, 3)),
        ((1, 1, 2, 2), {"scales": [1, 1, 2, 2]}, (1, 1, 4, 4)),
    ],
)
def test_infinitensor_shape(explain, resize, shape, fields, resized):
    x = np.zeros(shape, np.uint32)
    assert explain(x, **fields) == resized
    assert resize(x, **fields).shape == resized


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize(
    ("shape", "target"),
    [
        ((2, 3, 8), {"sizes": [2, 3, 13]}),
        ((2, 3, 8), {"sizes": [2, 3, 5]}),
        ((2, 3, 8), {"scales": [1, 1, 1.5]}),
        ((2, 3, 8), {"scales": [1, 1, 0.5]}),
        ((2, 3, 8, 4), {"sizes": [2, 3, 5, 9]}),
        ((2, 3, 8, 4), {"scales": [1, 1, 0.75, 2.5]}),
    ],
)
def test_burn_form(resize, reference, mode, shape, target):
    x = np.random.default_rng(3).uniform(-1, 1, shape).astype(np.float32)
    expected = reference(x, mode=mode, **target)
    atol = 0 if mode == "nearest" else 1e-5
    got = resize(x, mode=mode, **target)
    np.testing.assert_allclose(got, expected, rtol=0, atol=atol, strict=True)
