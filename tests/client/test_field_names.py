"""An error names the flag, keyword or parameter that its reader can type."""

import re

import numpy as np
import pytest

import halfpixel
from support.samples import encode, noise

PATH = re.compile(r"\b(decode|onnx|spatial|crop|pad|output)\.[a-z]|\bboxes[:\[]")
PICTURE = noise(30, 40, 3)
JPEG = encode(PICTURE, "JPEG")

# The input, the keywords, and the one that the error names.
MISTAKES = [
    (PICTURE, {"size": 8, "crop": 9}, "crop"),
    (PICTURE, {"size": 8, "pad": 7}, "pad"),
    (PICTURE, {"pad": 64, "pad_value": "1,2"}, "pad_value"),
    (PICTURE, {"size": 8, "like": "opencv", "filter": "box"}, "filter"),
    (PICTURE, {"filter": "box"}, "short_side"),
    (PICTURE, {"preset": "imagenet", "short_side": 0}, "short_side"),
    (PICTURE, {"preset": "yolo", "fit": 0}, "fit"),
    (PICTURE, {"sizes": "1,2"}, "sizes"),
    (PICTURE, {"std": "0"}, "std"),
    (PICTURE, {"background": "wihte"}, "background"),
    (PICTURE, {"box": "50,50,60,60"}, "box"),
    (noise(5, 6, 7), {"size": 8}, "input_layout"),
    (np.float32(PICTURE), {"preset": "imagenet"}, "range"),
    (JPEG[:-200], {"size": 8}, "allow_truncated"),
]
every_mistake = pytest.mark.parametrize(
    ("source", "keywords", "name"), MISTAKES, ids=[name for *_, name in MISTAKES]
)


def flag(keyword):
    return "--" + keyword.replace("_", "-")


@every_mistake
def test_flags(cli, tmp_path, source, keywords, name):
    path = tmp_path / "in.npy"
    path.write_bytes(source) if isinstance(source, bytes) else np.save(path, source)
    flags = [f"{flag(keyword)}={value}" for keyword, value in keywords.items()]
    message = cli("resize", path, "-o", tmp_path / "out.npy", *flags).stderr
    assert re.search(rf"{flag(name)}\b", message), message
    assert not PATH.search(message), message


@every_mistake
def test_keywords(server, source, keywords, name):
    with halfpixel.Client(server.address) as client, pytest.raises(halfpixel.Error) as caught:
        client.resize(source, **keywords)
    assert re.search(rf"(?<![-.])\b{name}\b", str(caught.value))
    assert not PATH.search(str(caught.value))


def test_the_users_own_text_is_left_alone(cli, tmp_path):
    path = tmp_path / "crop.size"
    path.write_bytes(JPEG)
    message = cli("resize", path, "-o", tmp_path / "out.npy", "--crop", 99).stderr
    assert f"{path}: --crop: 99x99" in message
    assert '--background: "pad.size"' in cli("explain", "--background", "pad.size").stderr
