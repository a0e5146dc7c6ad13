"""A real halfpixel-server process on free loopback ports."""

import http.client
import json
import re
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from support.client import Client
from support.paths import BIN, clean_environment


def wait_until(condition: Callable[[], object], seconds: float = 30) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)


class Server(Client):
    """The process, and a client of its first address."""

    def __init__(
        self,
        log_path: Path,
        *flags: object,
        env: dict[str, str] | None = None,
        programs: Path = BIN,
    ) -> None:
        # As variables, so that a test's flags win.
        ports = {"HALFPIXEL_LISTEN": "127.0.0.1:0", "HALFPIXEL_METRICS_LISTEN": "127.0.0.1:0"}
        self._log_path = log_path
        with log_path.open("w") as log:
            self.process = subprocess.Popen(
                [programs / "halfpixel-server", *map(str, flags)],
                env=clean_environment() | ports | (env or {}),
                stdout=log,
                stderr=log,
            )
        try:
            wait_until(lambda: '"message":"ready"' in self.log or self.process.poll() is not None)
            assert self.process.poll() is None, self.log
        except BaseException:
            self.process.kill()
            self.process.wait()
            raise
        self.addresses: list[str] = re.findall(r"listening on ([^\"]+)", self.log)
        self.address = self.addresses[0]
        self.metrics_address = "".join(re.findall(r"metrics on http://(.+)/metrics", self.log))
        super().__init__(self.address)

    @property
    def log(self) -> str:
        """Everything that the process has printed."""
        return self._log_path.read_text(errors="replace")

    def log_lines(self, **fields: object) -> list[dict[str, Any]]:
        """The whole lines of the log that have these fields."""
        lines = map(json.loads, self.log.split("\n")[:-1])
        return [line for line in lines if fields.items() <= line.items()]

    def get(self, path: str, method: str = "GET") -> tuple[int, str]:
        """The status and the body of a page on the metrics port."""
        connection = http.client.HTTPConnection(self.metrics_address, timeout=30)
        try:
            connection.request(method, path)
            response = connection.getresponse()
            return response.status, response.read().decode()
        finally:
            connection.close()

    def metrics_text(self) -> str:
        return self.get("/metrics")[1]

    def peak_resident_bytes(self) -> int:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) << 10

    def metrics(self) -> dict[str, float]:
        """By series, without the prefix: `items_total{code="OK"}`."""
        samples = re.findall(r"^halfpixel_(.+) (\S+)$", self.metrics_text(), re.MULTILINE)
        return {series: float(value) for series, value in samples}

    def wait_for(self, series: str, value: float) -> None:
        wait_until(lambda: self.metrics()[series] == value)

    def stop(self) -> None:
        """Sends SIGTERM, and fails unless the server has stayed up and now exits with 0."""
        self.channel.close()
        self.process.terminate()
        try:
            assert self.process.wait(30) == 0, self.log
        finally:
            self.process.kill()


def failed_start(*flags: object, **variables: str) -> str:
    """What a server prints when it refuses to start."""
    ports = {"HALFPIXEL_LISTEN": "127.0.0.1:0", "HALFPIXEL_METRICS_LISTEN": "off"}
    result = subprocess.run(
        [BIN / "halfpixel-server", *map(str, flags)],
        env=clean_environment() | ports | variables,
        capture_output=True,
        text=True,
        timeout=30,
    )
    assert result.returncode == 2, result.stderr
    return result.stderr
