"""Tests against torch, torchvision and transformers. `./run test-models` installs and runs them."""

import os

import numpy as np
import pytest
from PIL import Image

if os.environ.get("HALFPIXEL_MODEL_TESTS") != "1":
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture(scope="session")
def photos(test_data):
    """Each photo's file, and its pixels as Pillow decodes them."""
    paths = sorted((test_data / "images/photos").iterdir())
    assert paths
    return [(path.read_bytes(), Image.open(path).convert("RGB")) for path in paths]


@pytest.fixture
def assert_matches(server):
    """Holds the server's tensor for each photo within 1e-6 of `reference(image)`."""

    def assert_matches(photos, reference, **item):
        for file, image in photos:
            result, expected = server.resize(file, **item), np.asarray(reference(image))
            assert result.dtype == np.float32
            assert result.shape == expected.shape, image.size
            assert np.abs(result - expected).max() <= 1e-6, image.size

    return assert_matches
