"""How one recipe applies to images and to tensors."""

import io

import cv2
import numpy as np
import pytest
from PIL import Image

from support.client import tensor_info


def spatial(width, height, **fields):
    return {"spatial": {"size": {"width": width, "height": height}, **fields}}


@pytest.mark.parametrize("shape", [(9, 7), (9, 7, 1), (9, 7, 2), (9, 7, 3), (9, 7, 4)])
@pytest.mark.parametrize(("color", "mode"), [("rgb", "RGB"), ("bgr", "RGB"), ("gray", "L")])
def test_color_converts_arrays_as_it_does_files(server, noise, png, shape, color, mode):
    array = noise(*shape)
    image = Image.fromarray(array.squeeze())
    expected = np.atleast_3d(image.convert(mode))[..., :: -1 if color == "bgr" else 1]
    recipe = {"decode": {"color": color, "background": "none"}}
    assert np.array_equal(server.resize(png(image), recipe), expected)
    assert np.array_equal(np.atleast_3d(server.resize(array, recipe)), expected)


def test_grey_array_with_a_named_layout_is_converted(server, noise):
    grey = noise(4, 6)
    recipe = {"decode": {"color": "rgb"}, **spatial(6, 4, input_layout="hw")}
    assert np.array_equal(server.resize(grey, recipe), np.dstack([grey] * 3))


@pytest.mark.parametrize(("layout", "shape"), [("chw", (3, 4, 6)), ("nhwc", (2, 4, 6, 3))])
def test_three_channels_pass_in_any_type_and_layout(server, noise, layout, shape):
    array = noise(*shape).astype(np.float32)
    decode = {"color": "bgr", "fast_jpeg": True, "ignore_orientation": True}
    result = server.resize(array, {"decode": decode, **spatial(6, 4, input_layout=layout)})
    assert np.array_equal(result, np.flip(array, layout.index("c")))


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [([1, 40, 60], "uint8"), ([40, 60, 4], "float32"), ([1, 4, 8, 8], "uint8"), ([9], "uint8")],
)
def test_other_channels_are_refused(server, refusal, shape, dtype):
    message = refusal(server.explain, tensor_info(shape, dtype), {"decode": {"color": "rgb"}})
    assert message.startswith("decode.color: rgb needs 3 channels")
    assert str(shape) in message


def test_image_is_always_hwc(server, refusal, noise, png):
    message = refusal(server.explain, png(noise(3, 4, 3)), spatial(2, 2, input_layout="chw"))
    assert message.startswith("spatial.input_layout: chw")


@pytest.mark.parametrize("mode", ["P", "1"])
@pytest.mark.parametrize("color", ["keep", "rgb"])
def test_like_pillow_takes_nearest_until_converted(server, noise, png, mode, color):
    image = Image.fromarray(noise(31, 23, 3)).convert(mode)
    source = image.convert("RGB") if color == "rgb" else image
    expected = source.resize((10, 12), Image.Resampling.BICUBIC).convert("RGB")
    recipe = {"decode": {"color": color}, **spatial(10, 12, like="pillow")}
    result = server.resize(png(image), recipe)
    assert np.array_equal(np.broadcast_to(result, (12, 10, 3)), expected)


def test_palette_is_filtered_without_like(server, noise, png):
    image = Image.fromarray(noise(31, 23, 3)).convert("P")
    expected = server.resize(np.asarray(image.convert("RGB")), spatial(10, 12))
    assert np.array_equal(server.resize(png(image), spatial(10, 12)), expected)


@pytest.mark.parametrize("kind", ["palette", "grey", "16-bit grey", "array"])
def test_indices_are_never_blended(server, refusal, noise, png, kind):
    labels = noise(30, 30) // 128 * np.uint8(10)
    source = {
        "palette": png(Image.fromarray(labels).convert("P")),
        "grey": png(labels),
        "16-bit grey": png(np.uint16(labels)),
        "array": labels,
    }[kind]
    recipe = {"decode": {"color": "indices"}, **spatial(10, 10)}
    for overrides in {}, {"spatial": {"like": "pillow", "filter": "cubic"}}:
        result = server.resize(source, recipe, overrides=overrides)
        assert np.array_equal(result.squeeze(), labels[1::3, 1::3])
    for linear in (
        {"spatial": {"filter": "linear"}},
        {"onnx": {"sizes": [10, 10], "axes": [0, 1], "mode": "linear"}},
    ):
        assert "would blend" in refusal(server.resize, source, recipe, overrides=linear)


def test_a_mask_in_colours_is_not_blended_by_default(server, noise, png):
    colours = noise(30, 30, 3)
    result = server.resize(png(colours), {"decode": {"color": "indices"}, **spatial(10, 10)})
    assert np.array_equal(result, colours[1::3, 1::3])


def test_thumbnail_of_16_bits_with_alpha(server, noise):
    pixels = noise(30, 600, 4).astype(np.uint16) * 200 + 5000
    file = cv2.imencode(".png", pixels[..., [2, 1, 0, 3]])[1].tobytes()
    result = server.resize(file, preset="thumbnail")

    def shrink(plane):
        return np.asarray(Image.fromarray(np.float32(plane)).resize((256, 13)))

    alpha = pixels[..., 3] / 65535
    planes = [*(pixels[..., channel] * alpha for channel in range(3)), pixels[..., 3]]
    premultiplied = np.dstack([result[..., :3] * (result[..., 3:] / 65535), result[..., 3]])
    assert result.dtype == np.uint16
    assert np.abs(premultiplied - np.dstack([shrink(plane) for plane in planes])).max() <= 1


CROP = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 9}


@pytest.mark.parametrize(
    "onnx",
    [
        {"opset": 10, "scales": [1, 1, 2, 0.5]},
        {"opset": 11, "sizes": [2, 3, 5, 8], "mode": "linear"},
        {"opset": 13, "sizes": [1, 3, 5, 8], "roi": [0, 0, 0.1, -0.2, 1, 1, 0.7, 0.9], **CROP},
        {"sizes": [5, 8], "axes": [-1, 2], "roi": [0.1, -0.2, 0.7, 0.9], **CROP},
        {"scales": [2], "axes": [1]},
        {"sizes": [9, 9], "axes": [2, 3], "keep_aspect_ratio_policy": "not_larger"},
    ],
)
def test_image_as_nchw_equals_the_tensor(server, noise, png, onnx):
    pixels = noise(11, 14, 3)
    recipe = {"onnx": {**onnx, "image_as_nchw": True}, "precise": True}
    expected = server.run(pixels.transpose(2, 0, 1)[None], recipe)
    answer = server.run(png(pixels), recipe)
    assert np.array_equal(answer.outputs[0], expected.outputs[0])
    _, channels, height, width = expected.result.outputs[0].geometry.axes
    geometry = answer.result.outputs[0].geometry
    assert list(geometry.axes) == [height, width, channels]
    assert (geometry.height_axis, geometry.width_axis) == (0, 1)


def test_image_as_nchw_errors_use_the_callers_axes(server, refusal, noise, png):
    def explain(channels, **onnx):
        return server.explain(png(noise(4, 4, channels)), {"onnx": {**onnx, "image_as_nchw": True}})

    assert refusal(explain, 3, scales=[1, 1, 0, 1]).startswith("onnx.scales[2]")
    assert refusal(explain, 3, scales=[1], axes=[4]).startswith("onnx.axes")
    assert "4 channels into 3" in refusal(explain, 4, sizes=[1, 3, 2, 2])


def test_image_file_from_any_layout(server, refusal, noise, png):
    pixels = noise(4, 6, 3)
    planes = pixels.transpose(2, 0, 1)
    as_png = {"output": {"format": "png"}}
    for source, recipe in [
        (planes, spatial(6, 4, input_layout="chw")),
        (planes[None], {}),
        (png(pixels), {"onnx": {"scales": [1, 1, 1, 1], "image_as_nchw": True}}),
    ]:
        assert np.array_equal(
            Image.open(io.BytesIO(server.resize(source, recipe | as_png))), pixels
        )
    assert np.array_equal(Image.open(io.BytesIO(server.resize(planes[0], as_png))), planes[0])
    assert refusal(server.resize, noise(9), as_png).startswith("output.format: png")
    assert np.array_equal(server.resize(pixels, {"output": {"format": "same"}}), pixels)
