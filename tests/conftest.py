"""Fixtures for every test. support/client.py has the methods of `server`."""

import os
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytest

from support.certificates import Authority
from support.paths import BIN, TEST_DATA, clean_environment, missing
from support.server import Server


@pytest.fixture(scope="session")
def server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    """A server with default options, shared by all tests.

    HALFPIXEL_TEST_BACKEND sets --backend.
    """
    backend = os.environ.get("HALFPIXEL_TEST_BACKEND", "auto")
    shared = Server(tmp_path_factory.mktemp("server") / "log", "--backend", backend)
    yield shared
    metrics = shared.metrics()
    shared.stop()
    # A GPU that fails leaves its work to the CPU, and every test would still pass.
    assert metrics['gpu_fallbacks_total{reason="fault"}'] == 0
    assert backend != "cuda" or metrics["gpu_resizes_total"] > 0


@pytest.fixture
def start_server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Callable[..., Server]]:
    """Starts a server for one test: `start_server("--threads", 1, env={...})`."""
    with ExitStack() as stack:

        def start(*flags: object, **options: Any) -> Server:
            started = Server(tmp_path_factory.mktemp("server") / "log", *flags, **options)
            stack.callback(started.stop)
            return started

        yield start


@pytest.fixture(scope="session")
def cli() -> Callable[..., "subprocess.CompletedProcess[str]"]:
    """Runs `halfpixel` and captures its output as text. Keywords go to subprocess.run."""

    def run(*args: object, **options: Any) -> "subprocess.CompletedProcess[str]":
        defaults: dict[str, Any] = {
            "capture_output": True,
            "text": True,
            "timeout": 120,
            "env": clean_environment(),
        }
        return subprocess.run([str(BIN / "halfpixel"), *map(str, args)], **(defaults | options))

    return run


@pytest.fixture(scope="session")
def test_data() -> Path:
    """The folder of third-party test files."""
    if not (TEST_DATA / "conformance").is_dir():
        missing(f"the test data at {TEST_DATA} (HALFPIXEL_TEST_DATA)")
    return TEST_DATA


@pytest.fixture
def authority(tmp_path: Path) -> Authority:
    return Authority(tmp_path / "authority")
