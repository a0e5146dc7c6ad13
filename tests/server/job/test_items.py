"""How decoding, boxes, the engine and encoding join up in one item."""

import io

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageCms

from support.client import make_item, refused
from support.proto import pb
from support.samples import DOUBLE, doubled, encode, noise, sized

PIXELS = noise(40, 60, 3)
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def opened(file):
    return Image.open(io.BytesIO(file))


@pytest.mark.parametrize("method", ["unary", "run"])
def test_each_box_gives_an_output_and_its_geometry(server, method):
    boxes = [(10, 5, 30, 25), (-4, 30.5, 7.5, 99)]
    answer = getattr(server, method)(encode(PIXELS), DOUBLE, boxes=boxes)
    corners = [(10, 5, 30, 25), (0, 30, 8, 40)]
    for output, info, (x0, y0, x1, y1) in zip(
        answer.outputs, answer.result.outputs, corners, strict=True
    ):
        assert_array_equal(output, doubled(PIXELS[y0:y1, x0:x1]))
        y, x, _ = info.geometry.axes
        assert (y.source_length, y.scale, y.offset) == (40, 0.5, y0)
        assert (x.source_length, x.scale, x.offset) == (60, 0.5, x0)


def test_an_empty_box_is_named(server):
    with refused("INVALID_ARGUMENT", "INVALID_RECIPE", "boxes[1]"):
        server.run(PIXELS, boxes=[(0, 0, 5, 5), (70, 0, 80, 5)])


@pytest.mark.parametrize("size", [0, 23, 25])
def test_tensor_bytes_must_match_the_shape(server, size):
    item, _ = make_item(np.zeros((2, 3), "float32"))
    with refused("INVALID_ARGUMENT", "INVALID_INPUT", f"{size} bytes", "[2, 3]", "24"):
        server.call("Resize", pb.ResizeRequest(item=item, data=bytes(size)))


@pytest.mark.parametrize(
    ("given", "expected"),
    [(name, name) for name in ("JPEG", "PNG", "WEBP", "TIFF")] + [("BMP", "PNG"), ("GIF", "PNG")],
)
def test_same_format(server, given, expected):
    answer = server.run(encode(PIXELS, given), {**sized(7, 5), "output": {"format": "same"}})
    image = opened(answer.outputs[0])
    assert (image.format, image.size) == (expected, (7, 5))
    assert pb.Format.Name(answer.result.outputs[0].format) == f"FORMAT_{expected}"


def test_same_format_of_a_tensor_is_a_tensor(server):
    assert_array_equal(server.resize(PIXELS, {"output": {"format": "same"}}), PIXELS)


def test_quality_reaches_the_encoder(server):
    for fields, quality in [({}, 85), ({"quality": 30}, 30)]:
        file = server.resize(PIXELS, {"output": {"format": "jpeg", **fields}})
        expected = encode(PIXELS, "JPEG", quality=quality)
        assert opened(file).quantization == opened(expected).quantization


def test_profile_is_kept_or_warned_of(server):
    file = encode(PIXELS, "JPEG", icc_profile=PROFILE)
    kept = server.run(file, {"output": {"format": "jpeg"}})
    assert opened(kept.outputs[0]).info["icc_profile"] == PROFILE and not kept.result.warnings
    grey = server.run(file, {"decode": {"color": "gray"}, "output": {"format": "jpeg"}})
    assert "icc_profile" not in opened(grey.outputs[0]).info
    assert "profile" in grey.result.warnings[0]


def test_a_mask_keeps_its_palette(server):
    mask = Image.fromarray(PIXELS).quantize(9)
    file = io.BytesIO()
    mask.save(file, "PNG")
    recipe = {**DOUBLE, "decode": {"color": "indices"}, "output": {"format": "png"}}
    image = opened(server.resize(file.getvalue(), recipe))
    assert_array_equal(np.asarray(image), doubled(np.asarray(mask)))
    assert image.getpalette()[:27] == mask.getpalette()[:27]


@pytest.mark.parametrize("shape", [(5, 7), (5, 7, 2), (5, 7, 3), (5, 7, 4)])
@pytest.mark.parametrize("color", ["rgb", "bgr", "gray"])
@pytest.mark.parametrize("as_file", [False, True])
def test_color_converts_tensors_and_files_as_pillow_does(server, shape, color, as_file):
    pixels = noise(*shape)
    expected = np.asarray(Image.fromarray(pixels).convert("L" if color == "gray" else "RGB"))
    recipe = {"decode": {"color": color, "background": "none"}}
    output = server.resize(encode(pixels) if as_file else pixels, recipe)
    assert_array_equal(output.squeeze(), expected[..., ::-1] if color == "bgr" else expected)


@pytest.mark.parametrize(("fit", "denominator"), [(50, 8), (51, 4), (100, 4), (201, 2), (202, 1)])
def test_fast_jpeg_decodes_at_the_smallest_sufficient_scale(server, fit, denominator):
    file = encode(noise(243, 403, 3), "JPEG")
    recipe = {"spatial": {"fit": {"width": fit, "height": fit}, "like": "pillow"}}
    full = server.run(file, recipe)
    fast = server.run(file, {**recipe, "decode": {"fast_jpeg": True}})
    assert fast.result == full.result

    height, width, _ = full.outputs[0].shape
    image = opened(file)
    image.draft(None, (width, height))
    assert_allclose(403 / image.width, denominator, rtol=0.02)
    assert_array_equal(fast.outputs[0], np.asarray(image.resize((width, height))))


def test_fast_jpeg_leaves_boxes_in_full_size_pixels(server):
    file = encode(noise(200, 200, 3), "JPEG")
    fields = {"recipe": sized(4, 4), "boxes": [(3, 5, 150, 170)]}
    fast = server.resize(file, **fields, overrides={"decode": {"fast_jpeg": True}})
    assert_array_equal(fast, server.resize(file, **fields))
