"""Where alpha is removed, it is blended on the background as Pillow blends it."""

import io

import numpy as np
import pytest
from PIL import Image

from support.client import tensor_info


def on(background, image):
    canvas = Image.new("RGBA", image.size, background)
    return Image.alpha_composite(canvas, image.convert("RGBA")).convert("RGB")


def every_colour_and_alpha():
    level, alpha = np.indices((256, 256), np.uint8)
    return np.dstack([level, 255 - level, level // 2, alpha])


@pytest.mark.parametrize(
    ("text", "background"),
    [
        *((name, name) for name in ("white", "Black", "gray", "grey", "red", "green", "blue")),
        *((name, name) for name in ("cyan", "magenta", "yellow", "#1a2B3c", "#f80")),
        ("114", (114, 114, 114)),
        ("255, 128,0", (255, 128, 0)),
    ],
)
def test_every_blend(server, png, text, background):
    pixels = every_colour_and_alpha()
    expected = on(background, Image.fromarray(pixels))
    for source in pixels, png(pixels):
        result = server.resize(source, {"decode": {"color": "rgb", "background": text}})
        assert np.array_equal(result, expected)


def transparent_pictures(noise):
    rgba = Image.fromarray(noise(20, 30, 4))
    keyed = {mode: Image.fromarray(noise(20, 30, 3) & 128).convert(mode) for mode in ("RGB", "L")}
    keyed["RGB"].info["transparency"] = (0, 128, 0)
    keyed["L"].info["transparency"] = 0
    one_clear_entry = rgba.convert("RGB").quantize(4)
    one_clear_entry.info["transparency"] = 1
    yield from ((rgba, kind) for kind in ("PNG", "TIFF", "WEBP"))
    yield from ((image, "PNG") for image in (rgba.convert("LA"), rgba.quantize(9), *keyed.values()))
    yield rgba.convert("LA"), "TIFF"
    yield one_clear_entry, "GIF"


@pytest.mark.parametrize(("color", "mode"), [("rgb", "RGB"), ("bgr", "RGB"), ("gray", "L")])
@pytest.mark.parametrize("background", [None, "red", "none"])
def test_every_kind_of_transparency(server, noise, color, mode, background):
    decode = {"color": color} | ({"background": background} if background else {})
    for image, kind in transparent_pictures(noise):
        file = io.BytesIO()
        image.save(file, kind)
        stored = Image.open(file).convert("RGBA")
        assert stored.getextrema()[3][0] < 255
        opaque = (
            stored.convert("RGB") if background == "none" else on(background or "white", stored)
        )
        expected = np.atleast_3d(opaque.convert(mode))[..., :: -1 if color == "bgr" else 1]
        result = server.resize(file.getvalue(), {"decode": decode})
        assert np.array_equal(result, expected), (image.mode, kind)


@pytest.mark.parametrize(
    ("mode", "background", "written"),
    [("RGBA", None, "RGB"), ("RGBA", "blue", "RGB"), ("LA", None, "L"), ("LA", "blue", "RGB")],
)
def test_jpeg_gets_the_blended_picture(server, noise, png, mode, background, written):
    image = Image.fromarray(noise(20, 30, 4)).convert(mode)
    recipe = {"output": {"format": "jpeg"}, "decode": {"background": background}}
    expected = io.BytesIO()
    on(background or "white", image).convert(written).save(expected, "JPEG", quality=85)
    for source in png(image), np.asarray(image):
        result = Image.open(io.BytesIO(server.resize(source, recipe)))
        assert np.array_equal(result, Image.open(expected))


def test_alpha_stays_where_it_can(server, noise, png):
    pixels = noise(5, 6, 4)
    recipe = {"decode": {"background": "red"}, "output": {"format": "png"}}
    assert np.array_equal(Image.open(io.BytesIO(server.resize(png(pixels), recipe))), pixels)


@pytest.mark.parametrize(
    "text", ["", "wihte", "#12", "#12345g", "#+1+1+1", "256", "-1", "1,2", "1,2,3,4", "0.5"]
)
def test_what_is_no_colour_is_refused(server, refusal, text):
    message = refusal(server.explain, tensor_info([2, 2]), {"decode": {"background": text}})
    assert message.startswith(f'decode.background: "{text}"')


def test_black_text_is_on_white(server, test_data):
    path = test_data / "reported/black_text_transparent.png"
    result = server.resize(path.read_bytes(), {"decode": {"color": "rgb"}})
    assert np.array_equal(result, on("white", Image.open(path)))
    assert (result.min(), result.max()) == (0, 255)
