"""TLS, mutual TLS and rotation, with Python's gRPC and with our own client."""

import shutil
import time
from contextlib import closing

import pytest
from numpy.testing import assert_array_equal

from support.certificates import Authority, openssl
from support.client import Client, ServiceError, item_messages
from support.samples import noise
from support.server import failed_start, wait_until

FAILED = 'credentials_reload_failed{kind="tls"}'
EXPIRY = "tls_certificate_expiry_timestamp_seconds"
PIXELS = noise(700, 700, 3)


@pytest.fixture
def stranger(tmp_path):
    return Authority(tmp_path / "stranger")


def admits(address, tls):
    client = Client(address, tls)
    with closing(client.channel):
        try:
            assert_array_equal(client.resize(PIXELS), PIXELS)
        except ServiceError as error:
            assert error.code == "UNAVAILABLE"
            return False
    return True


def test_tls(start_server, cli, authority, stranger):
    server = start_server(*authority.issue("server").flags)
    assert admits(server.address, authority.trusted())
    assert not admits(server.address, stranger.trusted())
    assert not admits(server.address, None)
    wait_until(lambda: server.log_lines(library="grpc"))

    info = ("info", "--server", server.address)
    assert cli(*info, "--tls-ca", authority.cert).returncode == 0
    for flags in [], ["--tls"], ["--tls-ca", stranger.cert]:
        result = cli(*info, *flags)
        assert result.returncode == 1 and "TLS" in result.stderr.splitlines()[-1]


def test_the_client_checks_the_servers_name(start_server, cli, authority):
    server = start_server(*authority.issue("server", "DNS:resizer.test").flags)
    info = ("info", "--server", server.address, "--tls-ca", authority.cert)
    assert cli(*info).returncode == 1
    assert cli(*info, "--tls-server-name", "other.test").returncode == 1
    assert cli(*info, "--tls-server-name", "resizer.test").returncode == 0


def test_mutual_tls(start_server, cli, authority, stranger):
    server = start_server(*authority.issue("server").flags, "--tls-client-ca", authority.cert)
    known, unknown = authority.issue("client"), stranger.issue("client")
    assert admits(server.address, authority.trusted(known))
    for identity in None, unknown, authority.issue("expired", days=-1):
        assert not admits(server.address, authority.trusted(identity))
    assert server.get("/readyz")[0] == 200

    info = ("info", "--server", server.address, "--tls-ca", authority.cert)
    assert cli(*info, *known.flags).returncode == 0
    assert cli(*info).returncode == cli(*info, *unknown.flags).returncode == 1
    mismatched = cli(*info, "--tls-cert", known.cert, "--tls-key", unknown.key)
    assert mismatched.returncode == 2 and "is not the key" in mismatched.stderr
    assert cli(*info, "--tls-cert", known.cert).returncode == 2
    assert cli("info", "--tls").returncode == 2


def test_rotation_takes_only_a_good_pair(start_server, authority, stranger, tmp_path):
    served = authority.issue("server")
    clients = shutil.copy(authority.cert, tmp_path / "clients.pem")
    two_ports = ("--listen", "127.0.0.1:0,127.0.0.1:0")
    server = start_server(*served.flags, "--tls-client-ca", clients, *two_ports)
    old, new = (ca.trusted(ca.issue("client")) for ca in (authority, stranger))
    assert server.metrics()[EXPIRY] == pytest.approx(time.time() + 2 * 86400, abs=600)
    connected = Client(server.address, old)
    stream = connected.open_stream()
    stream.send(item_messages("before", PIXELS))
    assert next(stream.answers).id == "before"

    renewed = stranger.issue("server", days=9)
    shutil.copy(renewed.cert, served.cert)
    server.wait_for(FAILED, 1)
    assert all(admits(address, old) for address in server.addresses)
    wait_until(lambda: any("--tls-" in line["message"] for line in server.log_lines(level="error")))

    shutil.copy(stranger.cert, clients)
    shutil.copy(renewed.key, served.key)
    server.wait_for(FAILED, 0)
    assert all(admits(address, new) for address in server.addresses)
    assert not admits(server.address, old)
    assert not admits(server.address, stranger.trusted(authority.issue("client")))
    assert server.metrics()[EXPIRY] == pytest.approx(time.time() + 9 * 86400, abs=600)

    stream.send(item_messages("after", PIXELS))
    assert_array_equal(next(stream.answers).outputs, [PIXELS])
    connected.channel.close()


def test_bad_files_stop_start_up(authority, tmp_path):
    good, other = authority.issue("good"), authority.issue("other")
    cut, locked, rsa = (tmp_path / name for name in ("cut", "locked", "rsa"))
    cut.write_text(good.cert.read_text() + other.cert.read_text()[:200])
    openssl("pkey", "-in", good.key, "-aes128", "-passout", "pass:word", "-out", locked)
    openssl("genrsa", "-out", rsa, 2048)
    for flags, words in [
        (["--tls-cert", good.cert], "both"),
        (["--tls-client-ca", authority.cert], "needs --tls-cert"),
        (["--tls-cert", "", "--tls-key", ""], "empty"),
        (["--tls-cert", good.cert, "--tls-key", other.key], "--tls-key: is not the key"),
        (["--tls-cert", good.cert, "--tls-key", rsa], "--tls-key: is not the key"),
        (["--tls-cert", good.cert, "--tls-key", locked], "unencrypted"),
        (["--tls-cert", good.key, "--tls-key", good.key], "no PEM certificate"),
        (["--tls-cert", cut, "--tls-key", good.key], "damaged"),
        (["--tls-cert", tmp_path, "--tls-key", good.key], "Is a directory"),
        ([*good.flags, "--tls-client-ca", good.key], "--tls-client-ca"),
        (authority.issue("expired", days=-1).flags, "expired"),
    ]:
        assert words in failed_start(*flags)
