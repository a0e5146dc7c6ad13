"""Keeping a forked child away from gRPC's state, unless that state is at rest."""

import os
import threading
import time
from typing import Any

from halfpixel._errors import ForkError

_LONGEST_SETTLING = 1.0

# Held while a client opens its channel, and across a fork, so that no child sees that half done.
opening = threading.RLock()
# gRPC's open channels. A child must not even destroy those of its parent, so they stay here.
_open: set[Any] = set()
_inherited = False
_threads_before_grpc: set[str] | None = None
_settled_by = 0.0


def _threads() -> set[str] | None:
    try:
        return set(os.listdir("/proc/self/task"))
    except OSError:
        return None


def before_use() -> None:
    """Call it before starting any thread that may open a channel."""
    global _threads_before_grpc
    refuse_if_inherited()
    _threads_before_grpc = _threads_before_grpc or _threads()


def note_open(channel: Any) -> None:
    _open.add(channel)


def note_closed(channel: Any) -> None:
    global _settled_by
    _settled_by = time.monotonic() + _LONGEST_SETTLING
    _open.discard(channel)


def inherited() -> bool:
    """Whether gRPC's state is a copy of a parent's, without the threads that serve it."""
    return _inherited


def refuse_if_inherited() -> None:
    if _inherited:
        raise ForkError(
            "this process was forked while its parent had a halfpixel connection open, and gRPC "
            "could hang here. Call close() on the parent's clients before forking (they reconnect "
            "when used again), or start processes with spawn: "
            'DataLoader(..., multiprocessing_context="spawn")'
        )


def _before_fork() -> None:
    """gRPC shuts down on other threads after its last close, holding locks that a child needs."""
    opening.acquire()
    while not _open and time.monotonic() < _settled_by:
        if _threads_before_grpc and (_threads() or set()) <= _threads_before_grpc:
            return
        time.sleep(0.002)


def _after_fork_in_child() -> None:
    global _inherited, _threads_before_grpc, _settled_by
    _inherited, _threads_before_grpc, _settled_by = bool(_open), None, 0.0
    opening.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=opening.release, after_in_child=_after_fork_in_child
    )
