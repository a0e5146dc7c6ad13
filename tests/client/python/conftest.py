import asyncio
import contextlib
import subprocess
import sys
import textwrap
import threading

import pytest

import halfpixel
from support.paths import BIN, ROOT, clean_environment


class Blocking:
    """An AsyncClient on a loop of its own, with Client's methods, so that both get each test."""

    def __init__(self, loop, *args, **options):
        self._loop = loop
        self._client = halfpixel.AsyncClient(*args, **options)

    def _wait(self, awaitable):
        async def run():
            return await awaitable

        return asyncio.run_coroutine_threadsafe(run(), self._loop).result(120)

    def __getattr__(self, name):
        return lambda *args, **fields: self._wait(getattr(self._client, name)(*args, **fields))

    def map(self, *args, **fields):
        return self._iterate(self._client.map(*args, **fields))

    def _iterate(self, results):
        try:
            while (result := self._wait(anext(results, None))) is not None:
                yield result
        finally:
            if self._loop.is_running():
                self._wait(results.aclose())


@pytest.fixture(scope="session")
def loop():
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    yield loop
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


@pytest.fixture(params=["blocking", "asyncio"])
def connect(request, loop):
    """Makes clients. A test that takes it runs with Client and with AsyncClient."""
    with contextlib.ExitStack() as stack:

        def connect(*args, **options):
            if request.param == "blocking":
                return stack.enter_context(halfpixel.Client(*args, **options))
            return stack.enter_context(contextlib.closing(Blocking(loop, *args, **options)))

        yield connect


@pytest.fixture
def either(connect, server):
    return connect(server.address)


@pytest.fixture
def client(server):
    with halfpixel.Client(server.address) as client:
        yield client


@pytest.fixture
def python(tmp_path):
    """Starts a script in a new interpreter that finds the package and the server."""
    with contextlib.ExitStack() as stack:

        def start(script, *args):
            (tmp_path / "script.py").write_text(textwrap.dedent(script))
            environment = clean_environment() | {"PYTHONPATH": str(ROOT / "client/python/src")}
            environment["PATH"] = f"{BIN}:{environment['PATH']}"
            process = subprocess.Popen(
                [sys.executable, tmp_path / "script.py", *args],
                env=environment,
                text=True,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            )
            stack.callback(process.kill)
            return process

        yield start


@pytest.fixture
def run_python(python):
    """Runs a script, which must succeed, and gives the lines that it printed."""

    def run(*args):
        process = python(*args)
        output, errors = process.communicate(timeout=120)
        assert process.returncode == 0 and "Traceback" not in errors, errors
        return output.splitlines()

    return run
