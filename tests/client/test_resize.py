"""`halfpixel resize` gives the right pixels, in process and through a server."""

import json
import shutil
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnx import TensorProto, helper, numpy_helper
from PIL import Image, ImageCms, ImageOps


def float_bicubic(pixels, size):
    """Pillow's bicubic on floats: the default spatial resize, without rounding."""
    planes = [Image.fromarray(plane.astype(np.float32)) for plane in np.moveaxis(pixels, -1, 0)]
    return np.stack([plane.resize(size, Image.Resampling.BICUBIC) for plane in planes], -1)


def fitted(width, height, side):
    scale = Fraction(side, max(width, height))
    return tuple(int(length * scale + Fraction(1, 2)) for length in (width, height))


def assert_fitted(source, got, side):
    size = fitted(source.shape[1], source.shape[0], side)
    expected = float_bicubic(source, size)
    assert (got.dtype, got.shape) == (source.dtype, expected.shape)
    if got.dtype == np.uint8:
        assert_allclose(got, np.rint(expected).clip(0, 255), rtol=0, atol=1)
    else:
        assert_allclose(got, expected, rtol=0, atol=1e-5)


def test_a_folder_of_real_photos_and_tensors(succeed, where, test_data, inputs, outputs):
    shutil.copytree(test_data / "images/photos", inputs / "photos")
    tensor = np.random.default_rng(0).random((301, 407, 4), np.float32)
    np.save(inputs / "tensor.npy", tensor)
    succeed("resize", inputs, "-o", outputs, "--fit", "256x256", "--format", "npy", *where)

    assert_fitted(tensor, np.load(outputs / "tensor.npy"), 256)
    photos = list((inputs / "photos").iterdir())
    assert len(photos) == len(list((outputs / "photos").iterdir())) > 10
    for photo in photos:
        source = np.asarray(ImageOps.exif_transpose(Image.open(photo)))
        assert_fitted(source, np.load(outputs / "photos" / f"{photo.stem}.npy"), 256)


def test_each_format_is_kept_or_becomes_png(succeed, where, picture, inputs, outputs):
    expected = {
        "a.JPG": ("a.JPG", "JPEG"),
        "b.jpeg": ("b.jpeg", "JPEG"),
        "c.png": ("c.png", "PNG"),
        "d.webp": ("d.webp", "WEBP"),
        "e.tif": ("e.tif", "TIFF"),
        "f.bmp": ("f.png", "PNG"),
        "g.gif": ("g.png", "PNG"),
    }
    for name in expected:
        picture(inputs / name)
    picture(inputs / "really_png.jpg", format="PNG")
    picture(inputs / "scan.001", format="JPEG")
    expected |= {"png": ("really_png.png", "PNG"), "scan": ("scan.001.jpg", "JPEG")}

    succeed("resize", inputs, "-o", outputs, "--short-side", "12", *where)
    written = {path.name: Image.open(path) for path in outputs.iterdir()}
    assert {name: image.format for name, image in written.items()} == dict(expected.values())
    assert {image.size for image in written.values()} == {(16, 12)}
    assert_fitted(np.asarray(Image.open(inputs / "c.png")), np.asarray(written["c.png"]), 16)


def test_a_tensor_over_grpcs_message_limit(succeed, where, tmp_path):
    x = np.random.default_rng(0).integers(0, 256, (2500, 2000), np.uint8)
    np.save(tmp_path / "x.npy", x)
    succeed("resize", tmp_path / "x.npy", "-o", tmp_path / "y.npy", "--scales", "1,2", *where)
    assert np.array_equal(np.load(tmp_path / "y.npy"), x.repeat(2, 1))


@pytest.mark.parametrize("shape", [(6, 8), (6, 8, 1), (6, 8, 3), (6, 8, 4)])
def test_a_tensor_becomes_an_image_and_back(succeed, tmp_path, shape):
    x = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    np.save(tmp_path / "x.npy", x)
    succeed("resize", tmp_path / "x.npy", "-o", tmp_path / "x.png")
    assert_array_equal(Image.open(tmp_path / "x.png"), x.squeeze())
    succeed("resize", tmp_path / "x.png", "-o", tmp_path / "back.npy")
    assert_array_equal(np.load(tmp_path / "back.npy"), x.reshape(6, 8, -1), strict=True)


@pytest.mark.parametrize(
    ("flags", "name", "kind"),
    [
        (["--format", "jpeg"], "a.jpeg", "JPEG"),
        (["--format", "jpg"], "a.jpg", "JPEG"),
        (["--format", "webp"], "a.webp", "WEBP"),
        (["--preset", "thumbnail"], "a.png", "PNG"),
        (["--preset", "imagenet"], "a.npy", None),
        (["--layout", "chw"], "a.npy", None),
        (["--rescale", "1/255"], "a.npy", None),
    ],
)
def test_the_extension_in_a_folder(succeed, picture, inputs, outputs, flags, name, kind):
    picture(inputs / "a.png")
    succeed("resize", inputs, "-o", outputs, *flags)
    assert [path.name for path in outputs.iterdir()] == [name]
    if kind:
        assert Image.open(outputs / name).format == kind
    else:
        assert np.load(outputs / name).ndim == 3


def test_quality_reaches_the_encoder(succeed, picture, tmp_path):
    picture(tmp_path / "pillow.jpg", quality=30)
    succeed("resize", tmp_path / "pillow.jpg", "-o", tmp_path / "ours.jpg", "--quality", "30")
    ours, pillows = (Image.open(tmp_path / name) for name in ("ours.jpg", "pillow.jpg"))
    assert ours.quantization == pillows.quantization


def test_boxes_give_numbered_outputs(succeed, where, picture, inputs, outputs):
    x = picture(inputs / "a.png")
    boxes = ["--box", "-5,2,10,12", "--box", "20,10,60,20"]
    succeed("resize", *boxes, inputs, "-o", outputs, *where)
    succeed("resize", inputs / "a.png", "-o", outputs / "b.png", *boxes, *where)
    succeed("resize", inputs / "a.png", "-o", outputs / "one.png", *boxes[2:], *where)
    expected = {"a_0": x[2:12, :10], "b_0": x[2:12, :10]}
    expected |= dict.fromkeys(("a_1", "b_1", "one"), x[10:20, 20:60])
    assert {path.stem for path in outputs.iterdir()} == set(expected)
    for stem, pixels in expected.items():
        assert_array_equal(Image.open(outputs / f"{stem}.png"), pixels)


def test_flags_make_a_whole_model_recipe(succeed, where, picture, tmp_path):
    x = picture(tmp_path / "a.png")
    flags = "--color bgr --size 32x24 --like pillow --filter linear --crop 20x10 --pad 24x14"
    flags += " --pad-value 9 --rescale 1/255 --mean -0.5,0,0.5 --std 2,4,8 --layout nchw"
    succeed("resize", tmp_path / "a.png", "-o", tmp_path / "a.npy", *flags.split(), *where)

    resized = np.asarray(Image.fromarray(x).resize((32, 24), Image.Resampling.BILINEAR))
    padded = np.pad(resized[7:17, 6:26, ::-1], [(2, 2), (2, 2), (0, 0)], constant_values=9)
    expected = ((padded / 255 - [-0.5, 0, 0.5]) / [2, 4, 8]).transpose(2, 0, 1)[None]
    assert_allclose(np.load(tmp_path / "a.npy"), np.float32(expected), atol=1e-6, strict=True)


def test_flags_override_a_servers_own_preset(succeed, start_server, picture, inputs, tmp_path):
    recipe = {"version": 1, "spatial": {"short_side": 24, "like": "pillow", "filter": "box"}}
    (inputs / "ours.json").write_text(json.dumps(recipe))
    server = start_server("--recipes", str(inputs))
    x = picture(tmp_path / "a.png")
    flags = ["--server", server.address, "--preset", "ours", "--size", "9x7", "--antialias"]
    succeed("resize", tmp_path / "a.png", "-o", tmp_path / "b.png", *flags)
    expected = Image.fromarray(x).resize((9, 7), Image.Resampling.BOX)
    assert_array_equal(Image.open(tmp_path / "b.png"), expected)


def test_a_node_of_an_onnx_model_sees_an_image_as_nchw(succeed, picture, inputs, outputs, tmp_path):
    factors = {"twice": 2, "thrice": 3}
    graph = helper.make_graph(
        [helper.make_node("Resize", ["x", "", f"s{n}"], [f"y{n}"], name=n) for n in factors],
        "two",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, 3, "h", "w"])],
        [],
        [numpy_helper.from_array(np.float32([1, 1, 1, s]), f"s{n}") for n, s in factors.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)])
    (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    x = picture(inputs / "a.png")
    succeed("resize", inputs, "-o", outputs, "--recipe", tmp_path / "m.onnx", "--node", "thrice")
    assert_array_equal(np.load(outputs / "a.npy"), x.repeat(3, 1).transpose(2, 0, 1)[None])


def test_the_servers_warnings_are_shown(cli, picture, tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    picture(tmp_path / "a.jpg", icc_profile=profile)
    run = cli("resize", tmp_path / "a.jpg", "-o", tmp_path / "b.jpg", "--color", "gray")
    assert run.returncode == 0
    (line,) = run.stderr.splitlines()
    assert line.startswith(f"halfpixel: warning: {tmp_path / 'a.jpg'}: ") and "profile" in line


def test_a_servers_limit_fails_one_file(cli, start_server, inputs, outputs):
    np.save(inputs / "fits.npy", np.zeros(1000, np.uint8))
    np.save(inputs / "large.npy", np.zeros(100_000, np.uint8))
    server = start_server("--max-input-bytes", "1000")
    run = cli("resize", inputs, "-o", outputs, "--server", server.address)
    assert run.returncode == 1
    (line,) = run.stderr.splitlines()
    assert "large.npy" in line and "limit of 1000" in line
    assert [path.name for path in outputs.iterdir()] == ["fits.npy"]


def test_an_unreachable_server_is_one_error(cli, picture, inputs, outputs, tmp_path):
    picture(inputs / "a.png")
    picture(inputs / "b.png")
    run = cli("resize", inputs, "-o", outputs, "--server", f"unix:{tmp_path}/none.sock")
    assert run.returncode == 1
    (line,) = run.stderr.splitlines()
    assert "none.sock" in line
