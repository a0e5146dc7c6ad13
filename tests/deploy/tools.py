"""Running other programs, on loopback."""

import itertools
import os
import subprocess
from contextlib import contextmanager

from serving.processes import child
from support.paths import clean_environment, find_tool

_hosts = itertools.count(1)


def new_ip():
    """A loopback address that nothing else uses, so that a pod's own ports can be kept."""
    return f"127.{100 + os.getpid() % 150}.{os.getpid() // 150 % 250}.{next(_hosts)}"


class Failure(Exception):
    """What a program printed when it failed."""


def run(tool, *args, stdin=None, **variables):
    # Never the cluster of whoever runs the tests.
    env = clean_environment() | {"KUBECONFIG": os.devnull} | variables
    command = [find_tool(tool), *map(str, args)]
    done = subprocess.run(
        command, input=stdin, env=env, capture_output=True, text=True, timeout=120
    )
    if done.returncode != 0:
        raise Failure(done.stdout + done.stderr)
    return done.stdout


@contextmanager
def daemon(log, tool, *args, **variables):
    """A server that runs until the end of the block. A test that fails shows the end of its log."""
    settings = [f"{name}={value}" for name, value in variables.items()]
    command = ["env", *settings, find_tool(tool), *args]
    with log.open("w") as file, child(command, stdout=file, stderr=file) as process:
        try:
            yield process
        finally:
            print(f"{tool}:", log.read_text()[-3000:])
