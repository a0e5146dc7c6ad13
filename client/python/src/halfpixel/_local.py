"""Running a server of one's own."""

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from halfpixel import _workers
from halfpixel._client import Client
from halfpixel._errors import InvalidArgumentError, UnavailableError

_START_SECONDS = 60
_STOP_SECONDS = 5
_LONGEST_SOCKET_FOLDER = 70  # A socket's whole path may take about 100 bytes.
# Reading ends when this process and its forks are gone, however they went.
_WATCHDOG = 'read -r _; kill "$1"; rm -rf "$2"'


@contextlib.contextmanager
def local(
    *, program: str | os.PathLike[str] = "halfpixel-server", **flags: object
) -> Iterator[Client]:
    """Runs an installed server for a `with` block, and gives an unconnected Client of it.

    `program` is a name on PATH, or a path. Other keywords are the server's flags, as in
    `threads=2, memory_budget="1GiB"`. It listens on a socket that only this user can reach.
    """
    executable = shutil.which(program)
    if executable is None:
        raise UnavailableError(
            f"{os.fspath(program)} is not installed. Install halfpixel's package, add the folder "
            "of its programs to PATH, or give local(program=PATH)"
        )
    owner, stack, give_up = os.getpid(), contextlib.ExitStack(), threading.Event()
    try:
        yield _workers.call(lambda: _set_up(executable, flags, stack, give_up), give_up.set)
    finally:
        if os.getpid() == owner:  # A forked child leaves the block, but the server is not its.
            _workers.clean_up(stack.close)


def _set_up(
    executable: str, flags: dict[str, object], stack: contextlib.ExitStack, give_up: threading.Event
) -> Client:
    short = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_SOCKET_FOLDER
    folder = Path(tempfile.mkdtemp(prefix="halfpixel-", dir=None if short else "/tmp"))
    stack.callback(shutil.rmtree, folder, ignore_errors=True)
    server = _start(executable, folder, flags)
    stack.callback(_stop, server)
    stack.callback(_dismiss, _watch(server, folder))
    _wait_until_listening(server, folder, give_up)
    return stack.enter_context(Client(f"unix:{folder / 'socket'}"))


def _start(executable: str, folder: Path, flags: dict[str, object]) -> subprocess.Popen[bytes]:
    for name in flags:
        if name == "listen" or name.startswith(("tls_", "token_")):
            raise InvalidArgumentError(f"{name}: local() serves only its own private socket")
    flags = {"listen": f"unix:{folder / 'socket'}", "metrics_listen": "off", **flags}
    arguments = [
        "--" + name.replace("_", "-") + ("" if value is True else f"={value}")
        for name, value in flags.items()
        if value is not None and value is not False
    ]
    secured = ("HALFPIXEL_TLS_", "HALFPIXEL_TOKEN_")
    environment = {name: text for name, text in os.environ.items() if not name.startswith(secured)}
    with (folder / "log").open("wb") as log:
        # A session of its own, or interrupting one cell of a notebook would stop the server.
        return subprocess.Popen(
            [executable, *arguments],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )


def _watch(server: subprocess.Popen[bytes], folder: Path) -> subprocess.Popen[bytes]:
    """Starts a process that stops the server if this one is killed."""
    return subprocess.Popen(
        ["/bin/sh", "-c", _WATCHDOG, "halfpixel-watchdog", str(server.pid), folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def _dismiss(watchdog: subprocess.Popen[bytes]) -> None:
    watchdog.kill()
    watchdog.communicate()


def _wait_until_listening(
    server: subprocess.Popen[bytes], folder: Path, give_up: threading.Event
) -> None:
    """Uses no gRPC, so that the caller can still fork."""
    deadline = time.monotonic() + _START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with socket.socket(socket.AF_UNIX) as probe:
            if probe.connect_ex(str(folder / "socket")) == 0:
                return
        if give_up.wait(0.01):
            break
    log = (folder / "log").read_text(errors="replace").strip()
    kind = InvalidArgumentError if server.returncode == 2 else UnavailableError
    raise kind(f"the server did not start: {log}")


def _stop(server: subprocess.Popen[bytes]) -> None:
    server.terminate()
    try:
        server.wait(_STOP_SECONDS)
    except subprocess.TimeoutExpired:
        server.kill()
        server.wait()
