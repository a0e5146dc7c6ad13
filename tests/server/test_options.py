"""Flags, variables, sockets and start-up."""

import json
import os
import re
import socket
import subprocess

import pytest
from numpy.testing import assert_array_equal

from support.client import Client
from support.paths import BIN
from support.samples import DOUBLE, doubled, noise
from support.server import failed_start


def test_tcp_and_unix_sockets_together(start_server, tmp_path):
    path = tmp_path / "s"
    server = start_server("--listen", f"127.0.0.1:0,unix:{path}", "--metrics-listen", "off")
    assert len(server.addresses) == 2 and not server.metrics_address
    for address in server.addresses:
        client = Client(address)
        assert_array_equal(client.resize(noise(900, 700), DOUBLE), doubled(noise(900, 700)))
        assert_array_equal(client.unary(noise(9, 7)).outputs, [noise(9, 7)])
        client.channel.close()

    assert "already in use" in failed_start("--listen", f"unix:{path}")
    server.stop()
    assert not path.exists()


def test_a_dead_servers_socket_is_replaced(start_server, tmp_path):
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(tmp_path / "s"))
    assert start_server("--listen", f"unix:{tmp_path / 's'}").info().version


def test_both_ports_are_on_loopback_by_default():
    usage = subprocess.run([BIN / "halfpixel-server", "--help"], capture_output=True, text=True)
    assert re.search(r"--listen .*127\.0\.0\.1:50051", usage.stdout)
    assert re.search(r"--metrics-listen .*127\.0\.0\.1:9464", usage.stdout)


def test_a_taken_port_stops_start_up(server):
    for flag, address in [
        ("--listen", server.address),
        ("--metrics-listen", server.metrics_address),
    ]:
        message = failed_start(flag, address)
        assert flag in message and address in message and "already in use" in message


@pytest.mark.parametrize(
    ("flag", "value", "word"),
    [
        ("--listen", "127.0.0.1", "HOST:PORT"),
        ("--listen", "127.0.0.1:70000", "65535"),
        ("--listen", "unix:", "path"),
        ("--metrics-listen", "9464", "HOST:PORT"),
        ("--threads", "-1", "--threads"),
        ("--threads", "1.5", "--threads"),
        ("--backend", "abacus", "abacus"),
        ("--memory-budget", "lots", "512MiB"),
        ("--memory-budget", "2", "1MiB"),
        ("--memory-budget", "nanGiB", "--memory-budget"),
        ("--max-message-bytes", "4GiB", "--max-message-bytes"),
        ("--item-timeout", "0s", "--item-timeout"),
        ("--log-level", "loud", "debug, info"),
        ("--token-file", "no-such-file", "no-such-file"),
        ("--recipes", "no-such-folder", "no-such-folder"),
    ],
)
def test_a_wrong_option_stops_start_up(flag, value, word):
    assert word in failed_start(flag, value)
    assert word in failed_start(**{"HALFPIXEL_" + flag[2:].upper().replace("-", "_"): value})


def test_flags_win_over_variables(start_server, tmp_path):
    (tmp_path / "double.json").write_text(json.dumps({"version": 1, **DOUBLE}))
    variables = {
        "HALFPIXEL_THREADS": "5",
        "HALFPIXEL_BACKEND": "scalar",
        "HALFPIXEL_MEMORY_BUDGET": "1.5GiB",
        "HALFPIXEL_MAX_INPUT_BYTES": "20MB",
        "HALFPIXEL_ITEM_TIMEOUT": "2m",
        "HALFPIXEL_RECIPES": str(tmp_path),
    }
    server = start_server("--threads", 3, "--bdp-probe", env=variables)
    info = server.info()
    assert (info.threads, info.backend) == (3, "scalar")
    assert (info.limits.memory_budget_bytes, info.limits.max_input_bytes) == (3 << 29, 20_000_000)
    assert info.limits.item_timeout.seconds == 120
    assert_array_equal(server.resize(noise(3, 3), preset="double"), doubled(noise(3, 3)))


def test_threads_follow_the_processors_allowed(start_server):
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        server = start_server()
    finally:
        os.sched_setaffinity(0, allowed)
    assert server.info().threads == 1
