"""Interrupts a client at seeded moments, each time in a new process, and counts the outcomes.

    interrupted.py ADDRESS TRIES SEED SCENARIO...

A try is a fork of this process, which has imported everything but opened no channel. In every
other try the script lets KeyboardInterrupt end it; in the rest it catches it and calls again.
"""

import asyncio
import collections
import faulthandler
import itertools
import json
import os
import random
import select
import signal
import sys
import threading
import time

import numpy as np

import halfpixel

PATIENCE = 20
ADDRESS = sys.argv[1]
SOURCE = np.full((16, 16), 7, np.uint8)
client = halfpixel.Client(ADDRESS)


def resize():
    assert client.resize(SOURCE, size=2)[0, 0] == 7


def map_whole():
    assert [x[0, 0] for x in client.map([SOURCE] * 8, size=2, max_in_flight=3)] == [7] * 8


def map_left_early():
    results = client.map(itertools.repeat(SOURCE), size=2, max_in_flight=3)
    next(results)
    results.close()


def unary():
    assert client.explain(SOURCE, size=2).output_shape == (2, 2)
    assert client.info().version


def close():
    with client:
        resize()


def drop():
    halfpixel.Client(ADDRESS).resize(SOURCE, size=2)


def local():
    with halfpixel.local(threads=1) as own:
        own.resize(SOURCE, size=2)


def asynchronous():
    async def work():
        async with halfpixel.AsyncClient(ADDRESS) as other:
            for _ in range(5):
                await other.resize(SOURCE, size=2)
                assert len([x async for x in other.map([SOURCE] * 3, size=2)]) == 3

    asyncio.run(work())


def has_children():
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return False
    return True


def be_interrupted(scenario, goes_on, ready):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    faulthandler.dump_traceback_later(PATIENCE - 1)
    sys.excepthook = lambda kind, *rest: (
        kind is KeyboardInterrupt or sys.__excepthook__(kind, *rest)
    )
    try:
        os.write(ready, b".")
        while True:
            scenario()
    except KeyboardInterrupt:
        if not goes_on:
            raise
    scenario()
    end = time.monotonic() + PATIENCE / 2
    while threading.active_count() > 1 and time.monotonic() < end:
        time.sleep(0.005)
    if scenario is not asynchronous:  # grpc.aio and asyncio keep threads of their own.
        assert threading.active_count() == 1, threading.enumerate()
    assert not has_children()
    sys.exit(0)


def outcome_of(child, goes_on):
    handle = os.pidfd_open(child)
    has_ended = select.select([handle], [], [], PATIENCE)[0]
    os.close(handle)
    if not has_ended:
        os.kill(child, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if not has_ended:
        return "hung"
    return "ok" if status == (0 if goes_on else -signal.SIGINT) else f"status {status}"


def main():
    moments = random.Random(int(sys.argv[3]))
    outcomes = collections.Counter()
    for name, index in itertools.product(sys.argv[4:], range(int(sys.argv[2]))):
        goes_on = index % 2 == 1
        readable, ready = os.pipe()
        if (child := os.fork()) == 0:
            be_interrupted(globals()[name], goes_on, ready)
        os.read(readable, 1)
        os.close(readable)
        os.close(ready)
        time.sleep(moments.uniform(0, 0.15 if name == "local" else 0.06))
        os.kill(child, signal.SIGINT)
        outcomes[f"{name} {outcome_of(child, goes_on)}"] += 1
    print(json.dumps(outcomes))


main()
