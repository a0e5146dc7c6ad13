import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from support.paths import clean_environment

HERE = Path(__file__).parent


@pytest.fixture(params=["in_process", "remote"])
def where(request):
    """The flags that choose a server. A test that takes them runs both ways."""
    if request.param == "in_process":
        return []
    return ["--server", request.getfixturevalue("server").address]


@pytest.fixture(scope="module")
def shim(tmp_path_factory):
    library = tmp_path_factory.mktemp("shim") / "file_system.so"
    subprocess.run(["cc", "-shared", "-fPIC", HERE / "file_system.c", "-o", library], check=True)
    return library


@pytest.fixture(params=["local", "nfs"])
def environment(request, shim):
    """Receipts are extended attributes on the one, and lines in a journal on the other."""
    like_nfs = {"LIKE_NFS": "1"} if request.param == "nfs" else {}
    return clean_environment() | {"LD_PRELOAD": str(shim)} | like_nfs


@pytest.fixture
def succeed(cli):
    """Runs `halfpixel`, which must neither fail nor warn, and gives its standard output."""

    def run(*args, **options):
        done = cli(*args, **options)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    return run


@pytest.fixture
def inputs(tmp_path):
    (tmp_path / "in").mkdir()
    return tmp_path / "in"


@pytest.fixture
def outputs(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def picture():
    """Saves 64x48 pixels of new RGB noise, with Pillow's options, and gives them."""
    random = np.random.default_rng(0)

    def save(path, **options):
        pixels = random.integers(0, 256, (48, 64, 3), np.uint8)
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(path, **options)
        return pixels

    return save
