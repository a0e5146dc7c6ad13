import subprocess

import numpy as np
import pytest

from support.paths import BIN, clean_environment
from support.samples import encode, noise


@pytest.fixture(scope="session")
def generator():
    """Runs `halfpixel-load` and captures its output as text."""

    def run(*args):
        command = [BIN / "halfpixel-load", *map(str, args)]
        return subprocess.run(
            command, capture_output=True, text=True, timeout=120, env=clean_environment()
        )

    return run


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    """A folder of three inputs. The tensor takes three chunks."""
    folder = tmp_path_factory.mktemp("inputs")
    np.save(folder / "large.npy", noise(900, 800, 3))
    (folder / "photo.jpg").write_bytes(encode(noise(120, 160, 3), "JPEG"))
    (folder / "small.png").write_bytes(encode(noise(20, 30, 3)))
    (folder / "notes.txt").write_text("not an input")
    return folder
