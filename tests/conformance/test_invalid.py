"""Each invalid request gets INVALID_ARGUMENT naming the field, and the server goes on."""

import math
import re

import ml_dtypes
import numpy as np
import pytest

from support.client import ServiceError

X = np.arange(6, dtype=np.float32).reshape(2, 3)
EMPTY = np.zeros((0, 3), np.float32)
DOUBLE = {"scales": [2, 2]}
COORDINATES = "coordinate_transformation_mode"
POLICY = "keep_aspect_ratio_policy"
CROP = {COORDINATES: "tf_crop_and_resize", "sizes": [4, 4]}

# A name, then the input, the recipe's fields and what the message must hold.
INVALID = {
    "rank_0": (np.float32(1), {"scales": [2]}, "shape"),
    "rank_9": (np.zeros((1,) * 9, np.float32), {"scales": [2], "axes": [0]}, "shape"),
    "repeated_axis": (X, {**DOUBLE, "axes": [1, 1]}, "axes"),
    "axis_repeated_as_negative": (X, {**DOUBLE, "axes": [1, -1]}, "axes"),
    "axis_too_large": (X, {"scales": [2], "axes": [2]}, "axes"),
    "axis_too_small": (X, {"scales": [2], "axes": [-3]}, "axes"),
    "scales_and_sizes": (X, {**DOUBLE, "sizes": [4, 6]}, "scales.*sizes|sizes.*scales"),
    "neither_scales_nor_sizes": (X, {"mode": "linear"}, "scales.*sizes|sizes.*scales"),
    "too_few_scales": (X, {"scales": [2]}, "scales"),
    "too_many_sizes": (X, {"sizes": [1, 2, 3]}, "sizes"),
    "more_sizes_than_axes": (X, {"sizes": [1, 2], "axes": [0]}, "sizes"),
    "too_short_a_roi": (X, {**CROP, "roi": [0, 1]}, "roi"),
    "crop_without_roi": (X, CROP, "roi"),
    "scale_0": (X, {"scales": [1, 0]}, "scales"),
    "negative_scale": (X, {"scales": [1, -2]}, "scales"),
    "infinite_scale": (X, {"scales": [1, math.inf]}, "scales"),
    "nan_scale": (X, {"scales": [math.nan, 1]}, "scales"),
    "negative_size": (X, {"sizes": [2, -1]}, "sizes"),
    "infinite_roi": (X, {**CROP, "roi": [0, 0, 1, math.inf]}, "roi"),
    "nan_roi": (X, {**CROP, "roi": [math.nan, 0, 1, 1]}, "roi"),
    "infinite_a": (X, {**DOUBLE, "mode": "cubic", "cubic_coeff_a": math.inf}, "cubic_coeff_a"),
    "nan_a": (X, {**DOUBLE, "mode": "cubic", "cubic_coeff_a": math.nan}, "cubic_coeff_a"),
    "something_from_nothing": (EMPTY, {"sizes": [2, 3]}, "sizes"),
    "policy_on_an_empty_axis": (EMPTY, {"sizes": [0, 3], POLICY: "not_larger"}, POLICY),
    "nan_fill_of_integers": (
        X.astype(np.uint8),
        {**CROP, "roi": [0, 0, 2, 2], "extrapolation_value": math.nan},
        "extrapolation_value",
    ),
    "linear_bool": (X > 2, {**DOUBLE, "mode": "linear"}, "mode.*bool|bool.*mode"),
    "cubic_bool": (X > 2, {**DOUBLE, "mode": "cubic"}, "mode.*bool|bool.*mode"),
    "string": (np.array([b"a", b"b"]), {"scales": [2]}, "dtype.*string"),
    "opset_6": (X, {**DOUBLE, "opset": 6}, "opset"),
    "upsample_7_shrinking": (X, {"scales": [1, 0.5], "opset": 7}, "scales"),
    "upsample_9_shrinking": (X, {"scales": [1, 0.5], "opset": 9}, "scales"),
}

# A feature, the opsets just outside its range, and those at the ends of it.
VERSIONED = {
    "sizes": ({"sizes": [4, 4], "scales": []}, [9, 10], [11]),
    "roi": ({"roi": [0, 0, 1, 1]}, [10], [11]),
    "cubic": ({"mode": "cubic"}, [7, 9, 10], [11]),
    COORDINATES: ({COORDINATES: "align_corners"}, [9, 10], [11]),
    "nearest_mode": ({"nearest_mode": "ceil"}, [10], [11]),
    "cubic_coeff_a": ({"cubic_coeff_a": -0.5}, [10], [11]),
    "exclude_outside": ({"exclude_outside": 1}, [10], [11]),
    "extrapolation_value": ({"extrapolation_value": 1}, [10], [11]),
    "tf_half_pixel_for_nn": ({COORDINATES: "tf_half_pixel_for_nn"}, [10, 13, 19], [11, 12]),
    "antialias": ({"antialias": 1}, [11, 17], [18]),
    "axes": ({"axes": [1, 0]}, [11, 17], [18]),
    POLICY: ({POLICY: "not_larger"}, [11, 17], [18]),
    "half_pixel_symmetric": ({COORDINATES: "half_pixel_symmetric"}, [11, 18], [19, 26]),
}


@pytest.fixture
def assert_refused(resize, explain):
    def check(x, fields, pattern):
        for call in (resize, explain):
            with pytest.raises(ServiceError) as refusal:
                call(x, **fields)
            assert refusal.value.code == "INVALID_ARGUMENT"
            assert re.search(pattern, refusal.value.message)
        assert resize(X, scales=[1, 2]).tolist() == X.repeat(2, 1).tolist()

    return check


@pytest.mark.parametrize("name", INVALID)
def test_invalid_request(assert_refused, name):
    assert_refused(*INVALID[name])


@pytest.mark.parametrize("name", VERSIONED)
def test_what_the_opset_lacks_is_an_error(assert_refused, resize, name):
    fields, lacking, having = VERSIONED[name]
    for opset in lacking:
        assert_refused(X, {**DOUBLE, **fields, "opset": opset}, next(iter(fields)))
    for opset in having:
        assert resize(X, **{**DOUBLE, **fields, "opset": opset}).shape[0] == 4


def test_bfloat16_needs_opset_13(assert_refused, resize):
    x = X.astype(ml_dtypes.bfloat16)
    assert_refused(x, {**DOUBLE, "opset": 12}, "bfloat16")
    assert resize(x, opset=13, **DOUBLE).shape == (4, 6)
