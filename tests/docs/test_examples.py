"""Runs the code in docs/examples.md and the Python pages, with tiny models of known answers."""

import ast
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from support.paths import BIN, ROOT, clean_environment, find_tool

PHOTO = ROOT / "examples/hills.jpg"
HEADER = '<ir_version: 9, opset_import: ["" : 19]>'
# The class is the strongest colour.
CLASSIFIER = """
classifier (float[N, 3, 224, 224] input) => (float[N, 3] scores) {
    axes = Constant <value_ints = [2, 3]> ()
    scores = ReduceMean <keepdims = 0> (input, axes)
}
"""
# Finds the bounds of what is nearly white, and adds a row with a low score.
DETECTOR = """
detector (float[1, 3, 640, 640] images) => (float[1, 2, 6] rows) {
    threshold = Constant <value_float = 0.8> ()
    white = Greater (images, threshold)
    places = NonZero (white)
    x_and_y = Constant <value_ints = [3, 2]> ()
    points = Gather (places, x_and_y)
    along = Constant <value_ints = [1]> ()
    begin = ReduceMin <keepdims = 0> (points, along)
    last = ReduceMax <keepdims = 0> (points, along)
    end = Add (last, along)
    rest = Constant <value_ints = [1, 0, 5, 5, 9, 9, 0, 0]> ()
    flat = Concat <axis = 0> (begin, end, rest)
    shape = Constant <value_ints = [1, 2, 6]> ()
    shaped = Reshape (flat, shape)
    rows = Cast <to = 1> (shaped)
}
"""


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)


CLASSIFY, DETECT = blocks("examples.md", "python")
[GRPCURL] = blocks("examples.md", "sh")


@pytest.fixture
def run(server, tmp_path):
    """Runs code in tmp_path, with the test's server as its only change, and gives its lines."""

    def run(code, *interpreter, tools=()):
        folders = [BIN, *(os.path.dirname(find_tool(tool)) for tool in tools), os.environ["PATH"]]
        paths = {"PATH": ":".join(map(str, folders)), "PYTHONPATH": str(ROOT / "client/python/src")}
        done = subprocess.run(
            [
                *(interpreter or [sys.executable]),
                "-c",
                code.replace("127.0.0.1:50051", server.address),
            ],
            cwd=tmp_path,
            env=clean_environment() | paths,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()

    return run


def test_classifier(run, tmp_path):
    onnx.save(onnx.parser.parse_model(HEADER + CLASSIFIER), tmp_path / "classifier.onnx")
    (tmp_path / "photos").mkdir()
    for color in ("red", "green", "blue"):
        Image.new("RGB", (400, 300), color).save(tmp_path / f"photos/{color}.jpg")
    (tmp_path / "photos/cut.jpg").write_bytes(PHOTO.read_bytes()[:9000])
    expected = ["blue.jpg 2", "cut.jpg skipped: DAMAGED_IMAGE", "green.jpg 1", "red.jpg 0"]
    assert run(CLASSIFY) == expected


def test_detector(run, tmp_path):
    onnx.save(onnx.parser.parse_model(HEADER + DETECTOR), tmp_path / "detector.onnx")
    street, drawn = Image.new("RGB", (1280, 720)), (700, 100, 1000, 460)
    street.paste("white", drawn)
    street.save(tmp_path / "street.jpg", quality=95)
    [line] = run(DETECT)
    box, shape = ast.literal_eval(line.replace("] ", "], "))
    assert_allclose(box, drawn, atol=1280 / 640)
    assert shape == (3, 224, 224)


def test_grpcurl(run, server, tmp_path):
    shutil.copy(PHOTO, tmp_path / "photo.jpg")
    names = run(GRPCURL, "bash", "-eo", "pipefail", tools=("grpcurl", "jq"))
    assert names == [preset.name for preset in server.info().presets]
    expected = Image.fromarray(np.asarray(Image.open(PHOTO)))
    expected.thumbnail((256, 256), reducing_gap=None)
    assert_array_equal(Image.open(tmp_path / "thumbnail.png"), expected)


def test_the_python_manual(run, tmp_path):
    shutil.copy(PHOTO, tmp_path / "photo.jpg")
    failure, *shapes = run(
        "\n".join(blocks("python.md", "python") + blocks("python-client.md", "python"))
    )
    assert failure.startswith("item 1 failed: ") and shapes == ["(3, 32, 32)"] * 3
