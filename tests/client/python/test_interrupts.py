"""Ctrl-C never hangs or crashes a script, and leaves nothing running."""

import json
import os
import signal
from pathlib import Path

import pytest

from support.server import wait_until

SCRIPT = Path(__file__).with_name("interrupted.py").read_text()
TRIES = {
    "resize": 20,
    "map_whole": 6,
    "map_left_early": 6,
    "unary": 4,
    "close": 4,
    "drop": 4,
    "local": 4,
    "asynchronous": 2,
}


@pytest.mark.parametrize("scenario", TRIES)
def test_an_interrupt_at_any_moment(python, server, scenario):
    seed = os.environ.get("HALFPIXEL_SEED", "1")
    process = python(SCRIPT, server.address, str(TRIES[scenario]), seed, scenario)
    output, errors = process.communicate(timeout=600)
    assert json.loads(output) == {f"{scenario} ok": TRIES[scenario]}, errors


def test_the_main_thread_runs_none_of_grpcs_code(run_python, server):
    """That is the cause of a hang, which a few interrupts may well miss."""
    script = """
        import gc, sys, halfpixel, numpy as np
        from halfpixel import Client, local  # Their first use imports grpc.

        x, files = np.ones((4, 4)), set()
        sys.setprofile(lambda frame, *_: files.add(frame.f_code.co_filename))
        with halfpixel.Client(sys.argv[1]) as client:
            client.resize(x, size=2)
            list(client.map([x] * 9, size=2))
            next(client.map([x] * 99, size=2))
            client.explain(x)
            try:
                client.import_recipe({"wrong": 1})
            except halfpixel.InvalidRecipeError:
                gc.collect()
        halfpixel.Client(sys.argv[1]).info()
        with halfpixel.local() as client:
            client.info()
        sys.setprofile(None)
        print(any("/halfpixel/" in name for name in files))
        print([name for name in files if "/grpc/" in name or name.endswith("subprocess.py")])
    """
    assert run_python(script, server.address) == ["True", "[]"]


BLOCKED = """
    import signal, sys, threading, time, halfpixel, numpy as np

    signal.signal(signal.SIGINT, signal.default_int_handler)
    client = halfpixel.Client(sys.argv[1], retry_timeout=1000)
    slow = halfpixel.Item(np.zeros((2000, 2000), np.uint8), [(0, 0, 2000, 2000)] * 1000)
    fields = {"size": 8, "filter": "lanczos3", "precise": True}
    try:
        print("calling", flush=True)
        eval(sys.argv[2])
    except KeyboardInterrupt:
        while threading.active_count() > 1:
            time.sleep(0.01)
        print("ended", flush=True)
    time.sleep(1000)
"""
CALLS = ["client.resize(slow, **fields)", "next(client.map([slow], **fields))"]


@pytest.mark.parametrize("call", CALLS)
def test_an_interrupt_stops_the_work_on_the_server(python, start_server, call):
    server = start_server("--threads", 1)
    process = python(BLOCKED, server.address, call)
    server.wait_for("items_in_flight", 1)
    process.send_signal(signal.SIGINT)
    server.wait_for("items_in_flight", 0)
    assert server.metrics()['items_total{code="OK"}'] == 0
    assert [process.stdout.readline() for _ in range(2)] == ["calling\n", "ended\n"]


@pytest.mark.parametrize("call", [*CALLS, "client.info()"])
def test_an_interrupt_ends_the_retries(python, tmp_path, call):
    process = python(BLOCKED, f"unix:{tmp_path}/none", call)
    assert process.stdout.readline() == "calling\n"
    tasks = Path(f"/proc/{process.pid}/task")
    wait_until(lambda: len(os.listdir(tasks)) > 4)  # gRPC has started its threads.
    process.send_signal(signal.SIGINT)
    assert process.stdout.readline() == "ended\n"
