"""halfpixel-load against a real server."""

import re
import signal

import pytest

from serving.processes import free_address, halfpixel, load, report_of, start_load
from support.certificates import Authority
from support.server import wait_until

RECIPE = ("--size", "8x4", "--format", "npy")
OUTPUT_BYTES = 8 * 4 * 3
DONE = 'items_total{code="OK"}'
modes = pytest.mark.parametrize("mode", [(), ("--streams", 3)], ids=["unary", "streamed"])


@modes
def test_files_are_sent_in_turn_and_each_item_once(start_server, files, mode):
    server = start_server()
    twice = files / "small.png"
    report = load(server.address, files, twice, *RECIPE, *mode, "--count", 40, "--connections", 2)

    assert (report.items, report.ok, report.errors, report.resent) == (40, 40, {}, {})
    one_turn = 900 * 800 * 3 + (files / "photo.jpg").stat().st_size + 2 * twice.stat().st_size
    assert report.input_bytes == 10 * one_turn
    assert report.output_bytes == 40 * OUTPUT_BYTES
    assert report.goodput == pytest.approx(40 / report.seconds)
    assert list(report.latency_ms) == ["p50", "p90", "p99", "p99.9", "max"]
    assert list(report.latency_ms.values()) == sorted(report.latency_ms.values())
    assert server.metrics()[DONE] == 40 + 3  # With each file's first answer.


@modes
def test_answers_of_many_outputs_and_chunks_are_checked(server, files, mode):
    boxes = [word for i in range(20) for word in ("--box", f"{i},0,{i + 9},9")]
    flags = [files / "photo.jpg", *boxes, "--size", "300x300", "--format", "npy"]
    report = load(server.address, *flags, *mode, "--count", 3)
    assert (report.ok, report.output_bytes) == (3, 3 * 20 * 300 * 300 * 3)


@modes
def test_a_fixed_rate_sends_its_planned_items(server, files, mode):
    report = load(server.address, files, *RECIPE, *mode, "--rate", 200, "--seconds", 0.25)
    assert (report.items, report.ok) == (50, 50)
    assert report.seconds >= 49 / 200


def test_a_closed_loop_ends_with_its_time_or_its_count(server, files):
    assert load(server.address, files, *RECIPE, "--seconds", 0.2).seconds >= 0.2
    assert load(server.address, files, *RECIPE, "--seconds", 500, "--count", 5).items == 5


@modes
def test_errors_are_counted_by_reason(start_server, generator, files, tmp_path, mode):
    server = start_server("--max-input-bytes", "1MiB")
    (tmp_path / "text.jpg").write_text("no picture")
    inputs = [files, tmp_path / "text.jpg"]
    flags = [*inputs, *RECIPE, *mode, "--count", 12, "--no-check", "--retry"]

    report = load(server.address, *flags)
    assert report.error_counts() == {"LIMIT_EXCEEDED": 3, "UNSUPPORTED_FORMAT": 3}
    assert report.errors["LIMIT_EXCEEDED"]["code"] == "RESOURCE_EXHAUSTED"
    assert (report.ok, report.resent) == (6, {})

    run = generator("--server", server.address, *flags)
    assert run.returncode == 1
    assert re.search(r"Items +12 in .* s: 6 ok, 6 failed", run.stdout)
    assert re.search(r"Latency +p50 [\d.]+, p90 .* p99\.9 [\d.]+, max [\d.]+ ms", run.stdout)
    assert re.search(r"Error +3 LIMIT_EXCEEDED .*--max-input-bytes", run.stdout)


@modes
def test_every_connection_has_the_credentials(generator, files, tmp_path, mode):
    authority = Authority(tmp_path / "authority")
    (tmp_path / "token").write_text("a-token-that-is-long-enough\n")
    token = ("--token-file", tmp_path / "token")
    tls = ("--tls-ca", authority.cert, *authority.issue("client").flags)
    flags = [files, *RECIPE, *mode, "--count", 9, "--connections", 3, *tls]
    secured = (*authority.issue("server").flags, "--tls-client-ca", authority.cert, *token)
    with halfpixel(*secured) as server:
        assert load(server.address, *flags, *token).ok == 9
        without = generator("--server", server.address, *flags)
    assert (without.returncode, "token" in without.stderr) == (1, True)


def test_streams_move_on_without_losing_items(start_server, files):
    server = start_server("--stream-age", "1ms")
    report = load(server.address, files, *RECIPE, "--streams", 2, "--count", 90)
    assert (report.ok, report.errors) == (90, {})
    assert report.resent["MOVE_ON"] > 0
    assert server.metrics()[DONE] == 90 + 3


@modes
@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL], ids=["SIGTERM", "SIGKILL"])
def test_retries_carry_every_item_over_a_restart(files, mode, stop):
    with halfpixel() as old:
        flags = [files, *RECIPE, *mode, "--seconds", 100, "--retry"]
        with start_load(old.address, *flags) as running:
            wait_until(lambda: old.items_done() > 20)
            old.process.send_signal(stop)
            old.process.wait(30)
            with halfpixel(address=old.address) as new:
                wait_until(lambda: new.items_done() > 20)
                running.send_signal(signal.SIGINT)
                report = report_of(running)
    assert (report.ok, report.errors) == (report.items, {})
    assert report.resent["UNREACHABLE"] > 0


@modes
def test_a_lost_server_gives_errors_and_a_report(files, mode):
    with halfpixel() as server:
        flags = [files, *RECIPE, *mode, "--seconds", 100]
        with start_load(server.address, *flags) as running:
            wait_until(lambda: server.items_done() > 20)
            server.process.kill()
            server.process.wait()
            running.send_signal(signal.SIGINT)
            report = report_of(running)
    assert report.error_counts() == {"UNREACHABLE": report.items - report.ok}


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--rate", "0"], "--rate: 0 is not a finite number above 0"),
        (["--seconds", "inf"], "--seconds: inf is not a finite"),
        (["--timeout", "nan"], "--timeout: nan is not a finite"),
        (["--count", "1.5"], '--count: "1.5" is not a whole number'),
        (["--streams", "9"], "--streams: 9 is more than the 8 items of --concurrency"),
        (["--streams", "1", "--connections", "2"], "--connections: 2 is more than"),
        (["--preset", "imagenett"], "unknown preset"),
        (["--size", "wide"], "--size"),
    ],
)
def test_a_wrong_call_names_its_flag(server, generator, files, flags, words):
    run = generator("--server", server.address, files, *flags)
    assert (run.returncode, run.stdout) == (2, "")
    assert words in run.stderr


def test_a_run_that_cannot_start_says_why(server, generator, files, tmp_path):
    def complaint(address, source):
        run = generator("--server", address, source, *RECIPE)
        assert run.stdout == ""
        return run.returncode, run.stderr

    status, text = complaint(server.address, tmp_path)
    assert (status, "no image or .npy file" in text) == (2, True)
    status, text = complaint(server.address, files / "notes.txt")
    assert (status, "notes.txt: " in text) == (1, True)
    status, text = complaint(free_address(), files)
    assert (status, "cannot reach a server" in text) == (1, True)
