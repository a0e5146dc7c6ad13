"""An array is read in the one way that makes sense, or refused with the field that settles it."""

import io

import ml_dtypes
import numpy as np
import pytest
from PIL import Image

from support.client import tensor_info
from support.samples import encode, sized

RGB = {"decode": {"color": "rgb"}}


def output_shape(server, shape, recipe, **fields):
    explained = server.explain(tensor_info(shape, "uint8"), recipe, **fields)
    return list(explained.result.outputs[0].tensor.shape)


@pytest.mark.parametrize(
    ("shape", "recipe", "expected"),
    [
        ([300, 400, 3], {}, [8, 9, 3]),
        ([3, 300, 400], {}, [3, 8, 9]),
        ([4, 5, 5], {}, [4, 8, 9]),
        ([1, 300, 400], {}, [1, 8, 9]),
        ([3, 300, 4], {}, [8, 9, 4]),
        ([8, 3, 300, 400], {}, [8, 3, 8, 9]),
        ([8, 64, 30, 40], {}, [8, 64, 8, 9]),
        ([8, 4, 300, 4], {}, [8, 4, 8, 9]),
        ([8, 300, 400, 3], RGB, [8, 8, 9, 3]),
    ],
)
def test_layout_by_shape(server, shape, recipe, expected):
    assert output_shape(server, shape, sized(9, 8) | recipe) == expected


@pytest.mark.parametrize("shape", [[5, 300, 400], [300, 400, 5], [8, 300, 400, 3], [8, 5, 40, 4]])
@pytest.mark.parametrize(
    "item",
    [
        {"recipe": sized(2, 2)},
        {"recipe": {"crop": {"size": {"width": 2, "height": 2}}}},
        {"recipe": {"onnx": {"scales": [1], "axes": [0]}, "pad": {"multiple": 8}}},
        {"recipe": {"output": {"layout": "chw"}}},
        {"boxes": [(0, 0, 2, 2)]},
    ],
    ids=["resize", "crop", "pad", "layout", "box"],
)
def test_two_readings_are_refused(server, refusal, shape, item):
    message = refusal(server.explain, tensor_info(shape), **item)
    assert message.startswith("spatial.input_layout: is needed")
    assert str(shape) in message


def test_only_three_channels_settle_it_for_rgb(server, refusal):
    assert "input_layout" in refusal(output_shape, server, [8, 300, 400, 4], sized(9, 8) | RGB)


def test_layout_can_be_named_with_any_resize_or_none(server):
    crop = {"crop": {"size": {"width": 2, "height": 3}}}
    shape = [10, 20, 30]
    assert output_shape(server, shape, crop | sized(9, 8, input_layout="chw")) == [10, 3, 2]
    assert output_shape(server, shape, crop | {"spatial": {"input_layout": "hwc"}}) == [3, 2, 30]
    onnx = {"scales": [2, 1, 1], "input_layout": "chw"}
    assert output_shape(server, shape, crop | {"onnx": onnx}) == [20, 3, 2]


def test_steps_that_take_any_axes_need_no_layout(server):
    recipe = {"onnx": {"scales": [2, 1, 1]}, "output": {"rescale": 2, "mean": [1]}}
    assert output_shape(server, [10, 20, 30], recipe) == [20, 20, 30]


def test_a_preset_takes_planes_and_frames(server, noise):
    frames = noise(2, 30, 40, 3)
    expected = np.stack([server.resize(frame, preset="imagenet") for frame in frames])
    assert np.array_equal(
        server.resize(frames[0].transpose(2, 0, 1), preset="imagenet"), expected[0]
    )
    as_batch = {"output": {"layout": "nchw"}}
    assert np.array_equal(server.resize(frames, preset="imagenet", overrides=as_batch), expected)


@pytest.mark.parametrize("dtype", ["float32", "float16", "float64", "uint16", "int64", "bool"])
def test_a_recipe_for_pictures_refuses_other_values(server, refusal, load, dtype):
    saved = load({"image_processor_type": "ViTImageProcessor"}).recipe
    for base in {"preset": "imagenet"}, {"recipe": saved}:
        message = refusal(server.explain, tensor_info([30, 40, 3], dtype), **base)
        assert all(word in message for word in (dtype, "decode.range", "output.rescale"))


@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [
        (np.float32, 0, 1),
        (np.float16, -1, 1),
        (ml_dtypes.bfloat16, 0, 255),
        (np.float64, 9, -500),
        (np.uint16, 0, 65535),
        (np.int16, -1000, 3000),
        (np.int64, 0, 255),
    ],
)
@pytest.mark.parametrize("shape", [(30, 40, 3), (3, 30, 40), (30, 40), (30, 40, 4)])
def test_range_gives_the_tensor_of_the_8_bit_picture(server, noise, dtype, low, high, shape):
    pixels = noise(*shape)
    values = (low + pixels * ((high - low) / 255)).astype(dtype)
    result = server.resize(values, preset="vit", overrides={"decode": {"range": [low, high]}})
    assert np.array_equal(result, server.resize(pixels, preset="vit"))


def test_range_rounds_and_clips_and_leaves_bytes_alone(server):
    recipe = {"decode": {"range": [10, 20]}}
    values = np.float32([9, 10, 10.1, 13.3, 20, 21, np.inf, -np.inf, np.nan])
    assert server.resize(values, recipe).tolist() == [0, 0, 3, 84, 255, 255, 255, 0, 0]
    assert server.resize(np.uint8([0, 15, 200]), recipe).tolist() == [0, 15, 200]


def test_a_given_rescale_applies_to_the_array_and_is_saved(server, noise):
    values = np.float32(noise(224, 224, 3) / 255)
    fields = {"preset": "vit", "overrides": {"output": {"rescale": 1}}}
    expected = values.transpose(2, 0, 1) * 2 - 1
    assert np.abs(server.resize(values, **fields) - expected).max() <= 1e-6
    saved = server.explain(values, **fields).recipe
    assert np.abs(server.resize(values, saved) - expected).max() <= 1e-6


@pytest.mark.parametrize("scale", [255, 65535, -1])
def test_a_float_file_that_would_be_clipped_is_refused(server, refusal, noise, scale):
    pixels = noise(40, 50)
    pixels[2:] = 0  # A dark picture is no exception.
    file = encode(np.float32(pixels / 255 * scale), "TIFF")
    assert refusal(server.resize, file, RGB).startswith("decode.range")
    result = server.resize(file, RGB, overrides={"decode": {"range": [0, scale]}})
    assert np.array_equal(result, np.dstack([pixels] * 3))


def test_a_float_file_may_overshoot(server, noise):
    values = np.float32(noise(40, 50) / 255 * 1.1 - 0.05)
    values[0] = 7
    expected = np.rint(np.clip(values.astype(np.float64), 0, 1) * 255)
    assert np.array_equal(server.resize(encode(values, "TIFF"), RGB)[..., 0], expected)


def test_range_makes_a_deep_file_fit_a_jpeg(server, refusal):
    file = encode(np.full((8, 8), 2048, np.int32), "TIFF")
    assert refusal(server.resize, file, RGB).startswith("decode.range")
    recipe = {"decode": {"range": [0, 4095]}, "output": {"format": "jpeg"}}
    assert Image.open(io.BytesIO(server.resize(file, recipe))).getextrema() == (128, 128)


@pytest.mark.parametrize(
    "decode",
    [
        {"range": [1]},
        {"range": [1, 1]},
        {"range": [0, 1, 2]},
        {"range": [0, np.inf]},
        {"range": [np.nan, 1]},
        {"range": [0, 1], "color": "indices"},
    ],
)
def test_bad_range(server, refusal, decode):
    message = refusal(server.explain, tensor_info([2, 2]), {"decode": decode})
    assert message.startswith("decode.range")
