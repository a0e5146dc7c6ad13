"""Fixtures for every test. support/client.py has the methods of `server`."""

import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytest

from support.paths import BIN, TEST_DATA, clean_environment, missing
from support.server import Server


@pytest.fixture(scope="session")
def server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    """A server with default options, shared by all tests."""
    shared = Server(tmp_path_factory.mktemp("server") / "log")
    yield shared
    shared.stop()


@pytest.fixture
def start_server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Callable[..., Server]]:
    """Starts a server for one test: `start_server("--threads", 1, env={...})`."""
    with ExitStack() as stack:

        def start(*flags: object, env: dict[str, str] | None = None) -> Server:
            started = Server(tmp_path_factory.mktemp("server") / "log", *flags, env=env)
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
