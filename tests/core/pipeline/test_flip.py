"""A flip mirrors the picture, in any arrangement, and leaves padding where it is."""

import io

import numpy as np
import pytest
from PIL import Image

import halfpixel
from support.samples import encode, noise

PICTURE = noise(30, 41, 3)


@pytest.mark.parametrize(
    ("source", "fields", "axis"),
    [
        (PICTURE[..., 0], {}, 1),
        (PICTURE, {"size": "9x7"}, 1),
        (noise(5, 6, 2), {"dtype": "float32"}, 1),
        (np.float64(noise(3, 6, 7)), {"size": 9}, 2),
        (np.uint16(noise(2, 3, 6, 7)), {}, 3),
        (noise(2, 6, 7, 3), {"input_layout": "nhwc"}, 2),
        (encode(PICTURE, "JPEG"), {"preset": "imagenet", "box": (3, 4, 30, 20)}, 2),
        (encode(PICTURE, "JPEG"), {"size": 4, "fast_jpeg": True, "layout": "nchw"}, 3),
        (PICTURE, {"sizes": [5, 8], "axes": [0, 1], "mode": "cubic"}, 1),
    ],
    ids=range(9),
)
def test_the_output_is_mirrored(source, fields, axis):
    plain = halfpixel.resize(source, **fields)
    assert np.array_equal(halfpixel.resize(source, flip=True, **fields), np.flip(plain, axis))


def test_padding_stays():
    result = halfpixel.resize(PICTURE, pad="44x30", pad_value=7, flip=True)
    assert np.array_equal(
        result, np.pad(PICTURE[:, ::-1], [(0, 0), (1, 2), (0, 0)], constant_values=7)
    )


def test_patches_are_those_of_the_mirrored_picture():
    pixels = noise(56, 84, 3)  # A size that the preset keeps.
    expected = halfpixel.resize(pixels[:, ::-1], preset="qwen2-vl")
    assert np.array_equal(halfpixel.resize(pixels, preset="qwen2-vl", flip=True), expected)


def test_a_file_is_mirrored():
    file = halfpixel.resize(PICTURE, format="png", flip=True)
    assert np.array_equal(Image.open(io.BytesIO(file)), PICTURE[:, ::-1])


def test_the_geometry_leads_back_to_the_source():
    fields = {"box": (10, 0, 30, 20), "size": 40, "pad": "45x40", "details": True}
    geometry = halfpixel.resize(PICTURE, flip=True, **fields).geometry
    assert geometry.points_to_source([[2, 0], [42, 40]]).tolist() == [[30, 0], [10, 20]]


@pytest.mark.parametrize(
    ("source", "fields", "words"),
    [
        (noise(9), {}, "has no width"),
        (noise(5, 6, 7), {}, "input_layout"),
        (
            noise(4, 4),
            {
                "sizes": [2, 2],
                "roi": [0, 0, 1, 1],
                "coordinate_transformation_mode": "tf_crop_and_resize",
            },
            "swap",
        ),
    ],
)
def test_what_cannot_be_mirrored_is_refused(source, fields, words):
    with pytest.raises(halfpixel.InvalidRecipeError, match=words):
        halfpixel.resize(source, flip=True, **fields)


def test_each_item_of_a_remote_map_may_have_its_own(server):
    items = [PICTURE, halfpixel.Item(PICTURE, flip=False)]
    with halfpixel.Client(server.address) as client:
        mirrored, plain = client.map(items, flip=True)
    assert np.array_equal(mirrored, PICTURE[:, ::-1])
    assert np.array_equal(plain, PICTURE)


def test_resume_makes_an_output_again_with_the_flag(cli, tmp_path):
    np.save(tmp_path / "a.npy", PICTURE)
    for flags, expected in ((), PICTURE), (("--flip",), PICTURE[:, ::-1]):
        cli("resize", tmp_path / "a.npy", "-o", tmp_path / "out", "--resume", *flags, check=True)
        assert np.array_equal(np.load(tmp_path / "out/a.npy"), expected)
