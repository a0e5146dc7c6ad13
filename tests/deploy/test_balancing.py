"""Three servers under halfpixel-load, which checks the bytes of each answer and counts it once."""

import json
import os
import subprocess
from contextlib import contextmanager

import numpy as np
import pytest

from deploy.fleet import BalancedFleet, Fleet, faultless_load, items_done
from serving.processes import child, clean_load, start_load, wait_until
from support.paths import BIN, ROOT
from support.samples import noise

PHOTOS = [ROOT / "examples", "--preset", "imagenet"]
SMALL = [ROOT / "examples/hills.jpg", "--fit", "16x16", "--fast-jpeg"]
UNARY = ["--concurrency", 12]
STREAMS = ["--concurrency", 24, "--streams", 12]

both_ways = pytest.mark.parametrize("kind", [BalancedFleet, Fleet], ids=["haproxy", "headless"])


def await_items(replicas, count=20):
    """Until each has done this many more."""
    for replica, before in [(replica, items_done(replica)) for replica in replicas]:
        wait_until(lambda r=replica, b=before: items_done(r) >= b + count, "a replica's items")


@contextmanager
def mixed_load(fleet, *unary_flags):
    """Long streams and unary calls. Gives the streams' reports, and the replica that has most."""
    with faultless_load(fleet.address, *PHOTOS, *STREAMS, "--retry") as reports:
        wait_until(lambda: sum(fleet.open_calls()) == 12, "the streams")
        busiest = fleet.replicas[np.argmax(fleet.open_calls())]
        with faultless_load(fleet.address, *PHOTOS, *UNARY, *unary_flags):
            wait_until(lambda: sum(fleet.open_calls()) > 15, "the unary calls")
            await_items(fleet.replicas)
            yield reports, busiest


@both_ways
def test_one_channels_calls_spread_evenly(stack, tmp_path, kind):
    fleet = kind(stack, tmp_path)
    # One at a time, since HAProxy rightly gives less to a replica that this machine holds up.
    clean_load(fleet.address, *SMALL, "--count", 300, "--concurrency", 1)
    assert fleet.items_done() == pytest.approx([100] * 3, rel=0.1)


def test_one_channels_streams_spread_evenly(stack, tmp_path):
    fleet = BalancedFleet(stack, tmp_path)
    with faultless_load(fleet.address, *SMALL, *STREAMS):
        wait_until(lambda: fleet.open_calls() == [4, 4, 4], "four streams each")


@pytest.mark.parametrize(
    ("input_bytes", "scale"), [(30_000, 20), (1 << 20, 2)], ids=["photos", "tensors"]
)
def test_a_stream_that_is_full_both_ways_goes_on(stack, tmp_path, input_bytes, scale):
    """With as much unanswered as the clients allow. It hangs without tune.bufsize."""
    fleet = BalancedFleet(stack, tmp_path)
    np.save(tmp_path / "x.npy", noise(1, input_bytes))
    flags = ["--scales", f"{scale},1", "--streams", 1, "--concurrency", 64, "--count", 150]
    with start_load(fleet.address, tmp_path / "x.npy", *flags) as generator:
        assert generator.wait(60) == 0, generator.stdout.read()


def test_a_rolling_restart_shows_callers_no_error(stack, tmp_path):
    """Unary calls get no retry. Streams do: HAProxy can lose a MOVE_ON as its connection closes."""
    fleet = BalancedFleet(stack, tmp_path)
    with mixed_load(fleet) as (streamed, _):
        for old in list(fleet.replicas):
            new = fleet.add()
            fleet.withdraw(old)
            await_items([new], 50)  # The rest of the pre-stop pause.
            old.stop()
        await_items(fleet.replicas)
    assert streamed[0].resent["MOVE_ON"] > 0


def test_clients_that_balance_follow_a_rolling_restart(stack, tmp_path):
    fleet = Fleet(stack, tmp_path)
    with mixed_load(fleet, "--retry"):
        for old in list(fleet.replicas):
            new = fleet.add()
            fleet.withdraw(old)
            old.stop()
            await_items([new])


@both_ways
def test_retries_deliver_each_item_once_after_sigkill(stack, tmp_path, kind):
    fleet = kind(stack, tmp_path)
    with mixed_load(fleet, "--retry") as (streamed, victim):
        victim.process.kill()
        await_items([replica for replica in fleet.replicas if replica is not victim], 100)
    assert streamed[0].resent["UNREACHABLE"] > 0


@both_ways
def test_the_cpp_client_resends_only_what_a_killed_server_left(stack, tmp_path, kind):
    fleet = kind(stack, tmp_path)
    inputs, outputs, report = tmp_path / "in", tmp_path / "out", tmp_path / "report.jsonl"
    inputs.mkdir()
    count, in_flight = 600, 64
    for number in range(count):
        np.save(inputs / f"{number}.npy", noise(64, seed=number))
    # The run cannot end before this input is written, which is after the kill.
    last = tmp_path / "last.npy"
    os.mkfifo(last)
    flags = ["-o", outputs, "--scales", 2, "--report", report, "--server", fleet.address]
    command = [BIN / "halfpixel", "resize", inputs, last, *flags]
    with child(command, stdout=subprocess.DEVNULL) as process:
        wait_until(lambda: max(fleet.items_done()) > 2 * in_flight, "the first items")
        victim = max(fleet.replicas, key=items_done)
        victim.process.kill()
        victim.process.wait()
        fleet.replicas.remove(victim)
        with child(["cp", inputs / "0.npy", last]):
            assert process.wait(60) == 0

    lines = [json.loads(line) for line in report.read_text().splitlines()]
    assert sorted(line["input"] for line in lines) == sorted(map(str, [*inputs.iterdir(), last]))
    assert 0 < sum(fleet.items_done()) <= count + 1 - in_flight
    for path in inputs.iterdir():
        assert np.array_equal(np.load(outputs / path.name), np.load(path).repeat(2))


def test_a_new_replica_gets_its_share_of_streams_as_they_age(stack, tmp_path):
    fleet = BalancedFleet(stack, tmp_path, "--stream-age=2s")
    with faultless_load(fleet.address, *SMALL, *STREAMS, "--rate", 200):
        wait_until(lambda: sum(fleet.open_calls()) == 12, "the streams")
        fleet.add()
        wait_until(lambda: fleet.open_calls() == [3] * 4, "three streams each", seconds=10)


def test_clients_that_balance_find_a_new_replica_as_connections_age(stack, tmp_path):
    age = 10  # The shortest that a connection gets.
    fleet = Fleet(stack, tmp_path, f"--stream-age={age}s")
    with faultless_load(fleet.address, *SMALL, "--rate", 100, "--retry"):
        await_items(fleet.replicas, 5)
        new = fleet.add()
        wait_until(lambda: items_done(new) > 0, "its first call", seconds=1.5 * age)
        before = np.array(fleet.items_done())
        await_items([new], 50)
        done = fleet.items_done() - before
    assert done[-1] / done.sum() == pytest.approx(1 / 4, abs=0.05)
