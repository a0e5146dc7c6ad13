"""Third-party files, against the hashes of Pillow's pixels in their manifest."""

import csv
import hashlib

import cv2
import numpy as np
import pytest

from server.codec.pictures import assert_same, opened, pillow


@pytest.fixture(scope="module")
def corpus(test_data):
    """The manifest's rows, each with its file's path."""
    folder = test_data / "images"
    with (folder / "manifest.tsv").open() as manifest:
        rows = csv.DictReader(manifest, delimiter="\t")
        return [row | {"path": folder / row["file"]} for row in rows]


def test_rgb_matches_the_manifest(codec, corpus):
    hashed = [row for row in corpus if row["rgb_sha256"] != "-"]
    assert len(hashed) > 200
    for row in hashed:
        pixels = codec.decode(row["path"].read_bytes(), color="rgb")
        assert pixels.shape == (int(row["height"]), int(row["width"]), 3), row["file"]
        assert hashlib.sha256(pixels.tobytes()).hexdigest() == row["rgb_sha256"], row["file"]


def test_deep_samples_match_opencv(codec, corpus):
    deep = [row for row in corpus if row["rgb_sha256"] == "-"]
    assert len(deep) > 20
    for row in deep:
        file = row["path"].read_bytes()
        stored = np.atleast_3d(cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_UNCHANGED))
        rgb = stored[..., [2, 1, 0] if stored.shape[2] > 1 else [0, 0, 0]]
        kept = codec.decode(file)
        assert_same(kept[..., [0, 1, 2] if kept.shape[2] > 2 else [0, 0, 0]], rgb)
        if stored.shape[2] == 4:
            assert_same(kept[..., -1], stored[..., 3])
        scaled = rgb >> 8 if rgb.dtype == np.uint16 else np.rint(rgb.astype(float).clip(0, 1) * 255)
        assert_same(codec.decode(file, color="rgb"), scaled.astype(np.uint8))


def test_alpha_and_indices_match_pillow(codec, corpus):
    rows = [row for row in corpus if row["pillow_mode"] in ("P", "LA", "RGBA")]
    files = [row["path"].read_bytes() for row in rows if row["rgb_sha256"] != "-"]
    assert len(files) > 50
    for file in files:
        assert_same(codec.decode(file, color="indices"), pillow(file))
        if opened(file).mode == "P" and opened(file).has_transparency_data:
            assert_same(codec.decode(file), pillow(file, "RGBA"))
