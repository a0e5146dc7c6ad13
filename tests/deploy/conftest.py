"""Checks of deploy/ with the real tools. `./run test-deploy` and `./run test-image` run them."""

import os
from contextlib import ExitStack

import pytest

if os.environ.get("HALFPIXEL_DEPLOY_TESTS") != "1":
    collect_ignore_glob = ["test_*.py"]
elif "HALFPIXEL_IMAGE" not in os.environ:
    collect_ignore = ["test_image.py"]


@pytest.fixture
def stack():
    """For what a test starts step by step."""
    with ExitStack() as exits:
        yield exits
