"""Tests of dist/, outside the checkout. `./run test-package` makes it and runs them."""

import os
import subprocess

import pytest

from support.paths import ROOT, clean_environment

if os.environ.get("HALFPIXEL_PACKAGE_TESTS") != "1":
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture(scope="session")
def deb():
    (path,) = ROOT.glob("dist/halfpixel_*.deb")
    return path


@pytest.fixture(scope="session")
def prefix(deb, tmp_path_factory):
    """The package's /usr, unpacked somewhere else."""
    folder = tmp_path_factory.mktemp("unpacked") / "any place"
    subprocess.run(["dpkg-deb", "--extract", deb, folder], check=True)
    return folder / "usr"


@pytest.fixture
def run(prefix, tmp_path):
    """Runs a command that must succeed, in an empty folder, with the package's programs on PATH."""
    environment = clean_environment() | {"PATH": f"{prefix / 'bin'}:{os.environ['PATH']}"}
    environment.pop("PYTHONPATH", None)

    def run_command(*words, **options):
        settings = {"cwd": tmp_path, "env": environment, "text": True, "timeout": 600} | options
        done = subprocess.run(words, capture_output=True, **settings)
        assert done.returncode == 0, (done.stdout, done.stderr)
        return done.stdout

    return run_command
