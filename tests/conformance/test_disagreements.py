"""Each case on which the ONNX specification, its reference and ONNX Runtime disagree, with the
value that docs/semantics.md settles on. The rulings on errors and types have their own files."""

import math
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_array_equal

CROP = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 99}
ALIGN_CORNERS = {"coordinate_transformation_mode": "align_corners"}
PYTORCH = {"coordinate_transformation_mode": "pytorch_half_pixel"}
LOOSE = 1000


def ramp(*shape, dtype=np.float32):
    return np.arange(math.prod(shape)).reshape(shape).astype(dtype)


def noise(*shape):
    return np.random.default_rng(0).uniform(-1, 1, shape).astype(np.float32)


def as_float32(value):
    return Fraction(float(np.float32(value)))


def assert_close(got, expected):
    expected = np.array(expected, np.float32)
    atol = 1e-6 * max(1, np.abs(expected).max())
    np.testing.assert_allclose(got, expected, rtol=0, atol=atol, strict=True)


def test_length_from_a_scale_uses_the_unrounded_product(resize):
    assert resize(ramp(10), scales=[0.7]).shape == (6,)


def test_roi_plays_no_part_in_the_length(resize):
    got = resize(ramp(4), mode="linear", scales=[2], roi=[0, 0.5], **CROP)
    assert_close(got, [Fraction(3 * j, 14) for j in range(8)])


@pytest.mark.parametrize(("shape", "fitted"), [((14, 21), (17, 26)), ((10, 15), (21, 32))])
def test_a_fitted_width_rounds_an_exact_half_up(resize, shape, fitted):
    got = resize(ramp(*shape), sizes=[fitted[0], LOOSE], keep_aspect_ratio_policy="not_larger")
    assert got.shape == fitted


@pytest.mark.parametrize(("scale", "expected"), [(0.6, [0, 3]), (1.4, [0, 0.75, 1.5, 2.25, 3])])
def test_align_corners_with_scales_uses_the_output_length(resize, reference, scale, expected):
    fields = {"mode": "linear", "scales": [scale], **ALIGN_CORNERS}
    assert_close(resize(ramp(4), **fields), expected)
    assert_close(reference(ramp(4), **fields), expected)


def test_align_corners_with_a_policy_uses_the_output_length(resize):
    fitted = {"sizes": [1, LOOSE], "keep_aspect_ratio_policy": "not_larger"}
    assert_close(resize(ramp(2, 5), mode="linear", **fitted, **ALIGN_CORNERS), [[0, 2, 4]])


def test_crop_with_scales_spans_the_roi(resize):
    assert_close(resize(ramp(4), mode="linear", scales=[0.6], roi=[0, 1], **CROP), [0, 3])


def test_crop_that_ends_on_the_last_sample_does_not_extrapolate(resize):
    assert resize(ramp(2), mode="linear", sizes=[3], roi=[as_float32(0.2), 1], **CROP)[2] == 1


def test_flipped_crop_that_ends_on_the_first_sample_does_not_extrapolate(resize):
    assert resize(ramp(4), mode="linear", sizes=[6], roi=[as_float32(0.9), 0], **CROP)[5] == 0


def test_pytorch_half_pixel_to_length_one_from_a_scale(resize):
    assert_array_equal(resize(ramp(4), mode="linear", scales=[0.3], **PYTORCH), [0])


def test_pytorch_half_pixel_to_length_one_with_cubic(resize):
    assert_array_equal(resize(ramp(4) + 1, mode="cubic", sizes=[1], **PYTORCH), [1])


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_a_position_exactly_on_a_sample_takes_it(resize, mode):
    assert resize(ramp(7), mode=mode, sizes=[17])[8] == 3


def test_an_exact_tie_rounds_up_with_round_prefer_ceil(resize):
    assert resize(ramp(14), sizes=[9], nearest_mode="round_prefer_ceil")[4] == 7


def test_an_exact_tie_rounds_down_with_round_prefer_floor(resize):
    assert resize(ramp(14), sizes=[19], nearest_mode="round_prefer_floor")[9] == 6


def test_floor_keeps_an_exactly_whole_position(resize):
    asymmetric = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    assert resize(ramp(14), sizes=[2], **asymmetric)[1] == 7


def test_floor_sees_that_a_float32_scale_is_not_its_decimal(resize):
    assert_array_equal(resize(ramp(5), scales=[0.6], nearest_mode="floor"), [0, 1, 3])


def test_an_unchanged_length_from_a_scale_is_resampled(resize):
    assert_close(resize(ramp(3), mode="linear", scales=[1.25]), [0, Fraction(7, 10), 1.5])


def test_an_unchanged_length_in_a_crop_is_resampled(resize):
    assert_close(resize(ramp(3), mode="linear", sizes=[3], roi=[0, 0.5], **CROP), [0, 0.5, 1])


@pytest.mark.parametrize(
    ("shape", "fields"),
    [
        (
            (1, 1, 3, 4),
            {"mode": "linear", "sizes": [1, 1, 3, 6], "roi": [0, 0, 0, 0, 1, 1, 0.5, 1], **CROP},
        ),
        ((1, 1, 3, 8), {"mode": "linear", "scales": [1, 1, 1.25, 0.5], "antialias": 1}),
        ((1, 3, 4, 2), {"mode": "cubic", "scales": [1, 1.25, 2, 1]}),
    ],
    ids=["crop", "antialias", "nhwc_cubic"],
)
def test_an_unchanged_length_among_other_axes_is_resampled(resize, reference, shape, fields):
    assert_close(resize(noise(*shape), **fields), reference(noise(*shape), **fields))


def test_crop_applies_to_a_batch_axis(resize):
    x = ramp(3, 1, 1, 1)
    got = resize(x, mode="linear", sizes=x.shape, roi=[0.5, 0, 0, 0, 1, 1, 1, 1], **CROP)
    assert_close(got.ravel(), [1, 1.5, 2])


def test_antialiased_nhwc_crop_fills_exactly_where_the_position_is_outside(resize, reference):
    x = noise(1, 9, 9, 2)
    roi = [0, -0.25, 0.25, 0, 1, 0.75, 1.25, 1]  # Rows -2, 0.67, ...; columns ..., 7.33, 10.
    fields = {"mode": "linear", "antialias": 1, "sizes": [1, 4, 4, 2], "roi": roi, **CROP}
    outside = np.zeros((1, 4, 4, 2), bool)
    outside[:, 0] = outside[:, :, 3] = True
    got = resize(x, **fields)
    assert_array_equal(got == 99, outside)
    assert_close(got[~outside], reference(x, **fields)[~outside])


def test_tf_half_pixel_for_nn_copies_an_axis_of_scale_one(resize):
    fields = {"coordinate_transformation_mode": "tf_half_pixel_for_nn", "nearest_mode": "ceil"}
    assert_array_equal(resize(ramp(4), opset=11, scales=[1], **fields), ramp(4))


def test_resize_10_nearest_takes_ceil_when_shrinking_and_floor_when_enlarging(resize):
    x = ramp(6, 3)  # Rows at 0, 1.33, 2.67, 4; columns at 0, 0.67, 1.33, 2.
    assert_array_equal(resize(x, opset=10, scales=[0.75, 1.5]), x[[0, 2, 3, 4]][:, [0, 0, 1, 2]])


@pytest.mark.parametrize("opset", [7, 9, 10])
def test_upsample_and_resize_10_are_asymmetric(resize, opset):
    assert_array_equal(resize(ramp(3), opset=opset, scales=[1.5]), [0, 0, 1, 2])
    linear = resize(ramp(3), opset=opset, scales=[2], mode="linear")
    assert_close(linear, [0, 0.5, 1, 1.5, 2, 2])


def test_negative_axes_count_from_the_end(resize):
    x = ramp(2, 3, 4)
    assert_array_equal(resize(x, axes=[-1, -3], scales=[2, 3]), x.repeat(2, 2).repeat(3, 0))


def test_scales_with_empty_sizes_are_valid(resize):
    assert_array_equal(resize(ramp(2), scales=[2], sizes=[]), [0, 0, 1, 1])


@pytest.mark.parametrize("policy", ["not_larger", "not_smaller"])
def test_scales_ignore_the_policy(resize, policy):
    x = ramp(2, 2)
    got = resize(x, scales=[2, 3], keep_aspect_ratio_policy=policy)
    assert_array_equal(got, x.repeat(2, 0).repeat(3, 1))


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize(
    ("shape", "fields", "resized"),
    [
        ((4,), {"sizes": [0]}, (0,)),
        ((0, 2), {"sizes": [0, 4]}, (0, 4)),
        ((0, 2), {"scales": [3, 2]}, (0, 4)),
        ((0, 2), {"sizes": [4], "axes": [1]}, (0, 4)),
        ((4, 3), {"scales": [0.1, 2]}, (0, 6)),
    ],
)
def test_a_length_of_zero_gives_an_empty_tensor(resize, mode, shape, fields, resized):
    got = resize(ramp(*shape), mode=mode, **fields)
    assert (got.dtype, got.shape) == (np.float32, resized)


def test_nearest_ignores_antialias(resize):
    assert_array_equal(resize(ramp(9), sizes=[3], antialias=1), [1, 4, 7])


def test_linear_takes_exclude_outside_even_at_whole_positions(resize):
    got = resize(ramp(2), mode="linear", sizes=[6], exclude_outside=1)
    assert_close(got, [0, 0, Fraction(1, 3), Fraction(2, 3), 1, 1])


@pytest.mark.parametrize("mode", ["linear", "cubic"])
def test_filters_work_on_any_axes(resize, reference, mode):
    x, fields = noise(2, 4, 1, 1, 2), {"mode": mode, "scales": [1.5, 0.5, 1, 1, 1.5]}
    assert_close(resize(x, **fields), reference(x, **fields))


def test_integers_round_half_to_even(resize):
    x, fields = ramp(4, dtype=np.uint8), {"mode": "linear", "sizes": [7], **ALIGN_CORNERS}
    assert_array_equal(resize(x, precise=True, **fields), [0, 0, 1, 2, 2, 2, 3])


@pytest.mark.parametrize(("value", "filled"), [(300, 255), (-5, 0), (2.5, 2), (3.5, 4)])
def test_an_integer_fill_rounds_and_saturates(resize, value, filled):
    fields = CROP | {"extrapolation_value": value, "sizes": [2], "roi": [0, 2]}
    assert_array_equal(resize(np.uint8([7, 8]), mode="linear", **fields), [7, filled])


def test_nearest_copies_infinity(resize):
    assert_array_equal(resize(np.float32([1, np.inf]), scales=[2]), [1, 1, np.inf, np.inf])


def test_nan_spreads_only_through_weights_that_are_not_zero(resize):
    got = resize(np.float32([1, np.nan, 3]), mode="linear", sizes=[5], **ALIGN_CORNERS)
    assert_array_equal(got, [1, np.nan, np.nan, np.nan, 3])


def test_float16_overflows_to_infinity(resize):
    # Halfway between the two largest values, cubic overshoots by 3/16.
    got = resize(np.float16([0, 65504, 65504, 0]), mode="cubic", sizes=[7], **ALIGN_CORNERS)
    assert_array_equal(got[2:5], [65504, np.inf, 65504])


def exact_weight(mode, d):
    if mode == "linear":
        return max(1 - d, 0)
    a = Fraction(-3, 4)
    if d <= 1:
        return (d - 1) * ((a + 2) * d * d - d - 1)
    return a * (d - 1) * (d - 2) ** 2 if d < 2 else 0


def exact_resize(values, mode, m):
    n = len(values)
    positions = (Fraction((2 * j + 1) * n - m, 2 * m) for j in range(m))
    return [
        sum(
            exact_weight(mode, abs(i - x)) * values[min(max(i, 0), n - 1)] for i in range(-3, n + 3)
        )
        for x in positions
    ]


@pytest.mark.parametrize("length", [7, 10])
@pytest.mark.parametrize("mode", ["linear", "cubic"])
@pytest.mark.parametrize("dtype", [np.int32, np.uint32, np.int64, np.uint64])
def test_large_integers_are_exact(resize, dtype, mode, length):
    low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    values = [high, high - 2, high // 3, low + 1, low + 12]
    expected = [min(max(round(v), low), high) for v in exact_resize(values, mode, length)]
    assert resize(np.array(values, dtype), mode=mode, sizes=[length]).tolist() == expected
