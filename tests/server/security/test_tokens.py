import subprocess

import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from numpy.testing import assert_array_equal

from support.client import Client, refused
from support.paths import find_tool
from support.samples import noise
from support.server import failed_start, wait_until

PIXELS = noise(900, 900, 3)
FAILED = 'credentials_reload_failed{kind="tokens"}'


@pytest.fixture
def tokens(tmp_path):
    (tmp_path / "tokens").write_text("# Two teams\r\n first-secret \r\n\nsecond-secret")
    return tmp_path / "tokens"


def methods(client):
    return [
        lambda: client.unary(PIXELS),
        lambda: client.run(PIXELS),
        lambda: client.explain(PIXELS),
        lambda: client.import_recipe(b'{"version": 1}'),
        client.info,
    ]


@pytest.mark.parametrize("secure", [False, True], ids=["plain", "tls"])
def test_every_method_but_health_needs_a_token(start_server, cli, tokens, authority, secure):
    server_flags = authority.issue("server").flags if secure else []
    server = start_server("--token-file", tokens, "--log-level", "debug", *server_flags)
    tls = authority.trusted() if secure else None
    for value in "Bearer first-secret", "bearer  second-secret":
        assert all(method() for method in methods(Client(server.address, tls, authorization=value)))

    wrong = ["Bearer first-secre", "Bearer first-secret1", "first-secret", "Bearer", "Bearer #"]
    anonymous = Client(server.address, tls)
    for client in [anonymous, *(Client(server.address, tls, authorization=w) for w in wrong)]:
        for method in methods(client):
            with refused("UNAUTHENTICATED", "UNAUTHENTICATED", "bearer token"):
                method()
    assert server.metrics()['refusals_total{reason="UNAUTHENTICATED"}'] == 6 * 5

    health = health_pb2_grpc.HealthStub(anonymous.channel)
    request, serving = health_pb2.HealthCheckRequest(), health_pb2.HealthCheckResponse.SERVING
    assert health.Check(request).status == next(health.Watch(request)).status == serving

    info = ("info", "--server", server.address, *(["--tls-ca", authority.cert] * secure))
    assert cli(*info, "--token-file", tokens).returncode == 0
    result = cli(*info)
    assert result.returncode == 1 and "bearer token" in result.stderr
    server.stop()
    assert "first-secre" not in server.log


def test_reflection_needs_a_token_too(start_server, tokens):
    server = start_server("--token-file", tokens)

    def list_services(*flags):
        command = [find_tool("grpcurl"), "-plaintext", *flags, server.address, "list"]
        return subprocess.run(command, capture_output=True, text=True, timeout=30)

    assert "Resizer" in list_services("-H", "authorization: Bearer first-secret").stdout
    assert "Unauthenticated" in list_services().stderr


def test_rotation_never_leaves_the_server_open_or_shut(start_server, tokens):
    server = start_server("--token-file", tokens)
    old, new = (
        Client(server.address, authorization=f"Bearer {t}-secret") for t in ("first", "new")
    )
    tokens.write_text("")
    server.wait_for(FAILED, 1)
    assert_array_equal(old.resize(PIXELS), PIXELS)
    with refused("UNAUTHENTICATED", "UNAUTHENTICATED"):
        server.info()

    tokens.write_text("new-secret\n")
    server.wait_for(FAILED, 0)
    assert_array_equal(new.resize(PIXELS), PIXELS)
    with refused("UNAUTHENTICATED", "UNAUTHENTICATED"):
        old.info()
    wait_until(lambda: server.log_lines(message="reloaded tokens"))


def test_a_bad_file_stops_start_up_without_being_quoted(tokens):
    tokens.write_text("# Nobody yet\n")
    assert "no token" in failed_start("--token-file", tokens)
    tokens.write_text("fine\ntwo words\n")
    message = failed_start("--token-file", tokens)
    assert "line 2" in message and "words" not in message
