"""Run clang-tidy on every C++ file of a finished build, except those that passed as they are.

Usage: tidy.py BUILD [FOLDER], where FOLDER limits it to the sources there.
"""

from __future__ import annotations

import functools
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "halfpixel" / "tidy"
TIDY = shutil.which("clang-tidy-22") or "clang-tidy"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@functools.cache
def digest_of(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def files_read(build: Path) -> dict[Path, list[Path]]:
    """For each source, itself and the headers that compiling it read."""
    result = {}
    for record in output_of("ninja", "-C", build, "-t", "deps").split("\n\n"):
        names = record.splitlines()[1:]
        paths = [Path(os.path.normpath(build / name.strip())) for name in names]
        if paths:
            result[paths[0]] = paths
    return result


def write_database(build: Path, folder: Path) -> None:
    """Copy the build's commands without GCC's precompiled headers, which Clang cannot read."""
    commands = (build / "compile_commands.json").read_text()
    folder.mkdir(exist_ok=True)
    (folder / "compile_commands.json").write_text(
        re.sub(r"-include \S+/cmake_pch\.hxx", "", commands)
    )


def check(source: Path, database: Path, key: str) -> bool:
    if (PASSED / key).exists():
        return True
    command = [TIDY, "--quiet", "-p", str(database), str(source)]
    run = subprocess.run(command, check=False, capture_output=True, text=True)
    if run.returncode == 0:
        (PASSED / key).touch()
    else:
        print(run.stdout, run.stderr, flush=True)
    return run.returncode == 0


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    folder = Path(sys.argv[2]).resolve() if len(sys.argv) > 2 else ROOT
    PASSED.mkdir(parents=True, exist_ok=True)
    version = output_of(TIDY, "--version").splitlines()[0]
    inputs = files_read(build)
    database = build / "tidy"
    write_database(build, database)
    keys = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"])
        if (
            source.suffix != ".cc"
            or source.is_relative_to(build)
            or not source.is_relative_to(folder)
        ):
            continue
        key = hashlib.sha256((version + entry["command"].replace(str(ROOT), "")).encode())
        for path in [ROOT / ".clang-tidy", *inputs[source]]:
            key.update(digest_of(path))
        keys[source] = key.hexdigest()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda source: check(source, database, keys[source]), keys))
    print(f"clang-tidy: {results.count(False)} of {len(results)} files have findings")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
