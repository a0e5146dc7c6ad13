"""Looking at what `halfpixel resize` leaves behind, and holding it in mid-run."""

import json
import os
import subprocess
from contextlib import contextmanager

from support.paths import BIN


def tree(folder):
    """The files below `folder`, without the journals that some file systems need for --resume."""
    files = (path for path in folder.rglob("*") if not path.is_dir())
    return {str(f.relative_to(folder)) for f in files if not f.match(".halfpixel-resume-*")}


def contents(folder):
    return {name: (folder / name).read_bytes() for name in tree(folder)}


def read_report(path):
    return [json.loads(line) for line in path.read_text("ascii").splitlines()]


def run_with_file_limit(size, *args):
    """Runs `halfpixel`, which can write no file of more than `size` bytes."""
    call = ["prlimit", f"--fsize={size}", BIN / "halfpixel", *args]
    return subprocess.run(call, capture_output=True, text=True, timeout=120)


@contextmanager
def endless_run(inputs, outputs, *flags, **options):
    """A run that cannot finish by itself: its last input is a pipe, which is given too."""
    pipe = inputs.with_name(f"wait-{inputs.name}")
    os.mkfifo(pipe)
    sources = [inputs, pipe] if any(inputs.iterdir()) else [pipe]  # An empty folder is an error.
    # With preexec_fn, the child would run gRPC's fork handlers, which can abort it.
    with subprocess.Popen(
        [
            "env",
            "--default-signal=INT",
            BIN / "halfpixel",
            "resize",
            *sources,
            "-o",
            outputs,
            *flags,
        ],
        **({"stderr": subprocess.PIPE} | options),
    ) as process:
        try:
            yield process, pipe
        finally:
            process.kill()
