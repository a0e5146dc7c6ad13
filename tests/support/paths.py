"""Where the programs, the tools and the third-party test data are."""

import os
import shutil
from pathlib import Path
from typing import NoReturn

import pytest

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("HALFPIXEL_BIN", ROOT / "build/release/bin")).resolve()
HOST_GPU_BIN = BIN.parent / "tests/host-gpu"  # The same programs, with the host as their GPU.
TEST_DATA = Path(os.environ.get("HALFPIXEL_TEST_DATA", ROOT.parent / "shared")).resolve()


def missing(what: str) -> NoReturn:
    """Skips the test, except in CI, which has everything and must skip nothing."""
    if os.environ.get("CI") == "true":
        pytest.fail(f"{what} is missing")
    pytest.skip(f"{what} is missing")


def find_tool(name: str) -> str:
    unpacked = f"{ROOT}/build/tools/bin:{ROOT}/build/debian/usr/bin:{ROOT}/build/debian/usr/sbin"
    found = shutil.which(name, path=unpacked) or shutil.which(name)
    return found or missing(name)


def clean_environment() -> dict[str, str]:
    """The environment without the HALFPIXEL_ settings of whoever runs the tests."""
    return {name: value for name, value in os.environ.items() if not name.startswith("HALFPIXEL_")}
