import subprocess
from datetime import datetime

from support.client import Client, item_messages
from support.paths import BIN, clean_environment
from support.samples import noise
from support.server import wait_until

PIXELS = noise(3, 3)
TRACE = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-0"  # Then 1 if sampled, or 0.


def send(client, *ids, **fields):
    messages = [m for item_id in ids for m in item_messages(item_id, PIXELS, **fields)]
    assert len(list(client.stream(messages))) == len(ids)


def test_failures_and_sampled_traces_are_logged(start_server):
    server = start_server()
    send(Client(server.address, traceparent=TRACE + "1"), "sampled")
    unsampled = Client(server.address, traceparent=TRACE + "0")
    send(unsampled, "quiet")
    send(unsampled, "bad", preset="nonesuch")
    server.stop()

    sampled, bad = (line for line in server.log_lines() if "id" in line)
    assert (sampled["id"], sampled["level"], sampled["code"]) == ("sampled", "info", "OK")
    assert (sampled["traceparent"], sampled["input_bytes"]) == (TRACE + "1", 9)
    assert (bad["id"], bad["level"], bad["reason"]) == ("bad", "warning", "UNKNOWN_PRESET")
    assert bad["traceparent"] == TRACE + "0" and "nonesuch" in bad["error"]
    assert "127.0.0.1" in bad["peer"]
    assert all(datetime.fromisoformat(line["time"]).tzinfo for line in server.log_lines())


def test_only_a_well_formed_traceparent_is_kept(start_server):
    server = start_server("--log-level", "debug")
    good = TRACE + "1"
    later = "01" + good[2:]
    cases = {good: good, later + "-more": later}
    no_trace, no_parent = good[:3] + "0" * 32 + good[35:], good[:36] + "0" * 16 + good[52:]
    for header in TRACE, good + "-more", good.upper(), "ff" + good[2:], no_trace, no_parent:
        cases[header] = None
    for header in cases:
        send(Client(server.address, traceparent=header), header)
    server.stop()
    assert {line["id"]: line.get("traceparent") for line in server.log_lines(code="OK")} == cases


def test_a_clients_text_stays_text(start_server):
    server = start_server()
    text = 'a"}\n{"message":"forged"}\r\x1b[2J\x7f\x9b\u202e{}%v\x00z'
    send(server, text, preset=text)
    # Protobuf has words of its own for a string that is not UTF-8.
    damaged = item_messages("????", PIXELS)[0].SerializeToString().replace(b"????", b"\xff" * 4)
    assert [answer.error.reason for answer in server.stream([damaged])] == ["MALFORMED_REQUEST"]
    server.stop()
    assert server.log.isascii() and server.log.replace("\n", "").isprintable()
    assert len(server.log_lines(id=text)) == 1 and not server.log_lines(message="forged")


def test_a_flood_of_failures_is_thinned_and_counted(start_server):
    server = start_server()
    send(server, *["flood"] * 3000, preset="nonesuch")
    sent = 3000

    def last_is_logged():
        nonlocal sent
        sent += 1
        send(server, f"last-{sent}", preset="nonesuch")
        return server.log_lines(id=f"last-{sent}")

    wait_until(last_is_logged)
    lines = server.log_lines(message="item failed")
    assert len(lines) < 3000
    assert len(lines) + sum(line.get("skipped", 0) for line in lines) == sent


def test_a_blocked_log_stops_neither_items_nor_the_exit(tmp_path):
    address = f"unix:{tmp_path / 's'}"
    flags = ["--listen", address, "--metrics-listen", "off", "--drain-timeout", "500ms"]
    command = [BIN / "halfpixel-server", *flags, "--log-level", "debug"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, env=clean_environment()) as process:
        try:
            assert any(b'"ready"' in line for line in process.stderr)
            send(Client(address), *["x" * 1000] * 5000)  # Far more than a pipe holds.
            process.terminate()
            assert process.wait(30) == 0
        finally:
            process.kill()
