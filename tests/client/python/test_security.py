"""TLS, mutual TLS and tokens."""

import pickle

import numpy as np
import pytest

import halfpixel
from support.certificates import Authority
from support.samples import noise


def works(client):
    return client.resize(noise(4, 4), size=2).shape == (2, 2) and client.info().version


def test_mutual_tls(connect, start_server, authority, tmp_path):
    own, mine = authority.issue("server", "DNS:resizer.test"), authority.issue("client")
    server = start_server(*own.flags, "--tls-client-ca", authority.cert)
    right = {"tls_ca": authority.cert, "tls_server_name": "resizer.test"}
    right |= {"tls_cert": mine.cert, "tls_key": mine.key}
    assert works(connect(server.address, **right))
    for wrong in (
        {"tls_ca": Authority(tmp_path / "other").cert},
        {"tls_ca": None},
        {"tls_server_name": None},
        {"tls_cert": None, "tls_key": None},
        dict.fromkeys(right),
    ):
        with pytest.raises(halfpixel.UnavailableError, match="TLS"):
            works(connect(server.address, retry_timeout=0, **right | wrong))


def test_tls_is_never_dropped_for_a_plain_server(connect, server):
    with pytest.raises(halfpixel.UnavailableError, match="with TLS"):
        works(connect(server.address, tls=True, retry_timeout=0))


def test_tokens(connect, start_server, tmp_path):
    tokens = tmp_path / "tokens"
    tokens.write_text("# Current\n\n first \r\nsecond\n")
    address = start_server("--token-file", tokens).address
    assert works(connect(address, token_file=tokens))
    assert works(connect(address, token="second"))
    large = np.zeros((3000, 3000), np.uint8)  # It is refused while it is being written.
    for client in (connect(address), connect(address, token="third", retry_timeout=0)):
        for _ in range(10):
            with pytest.raises(halfpixel.UnauthenticatedError):
                client.resize(large)
        with pytest.raises(halfpixel.UnauthenticatedError):
            client.info()


def test_a_copy_keeps_its_credentials_in_another_folder(start_server, authority, monkeypatch):
    folder = authority.cert.parent
    (folder / "tokens").write_text("secret")
    server = start_server(*authority.issue("server").flags, "--token-file", folder / "tokens")
    monkeypatch.chdir(folder)
    with halfpixel.Client(server.address, tls_ca="ca.pem", token="secret") as client:
        monkeypatch.undo()
        assert works(client) and "secret" not in repr(client) + repr(vars(client))
        with pickle.loads(pickle.dumps(client)) as copy:
            assert works(copy)


def test_wrong_options_are_named(server, authority, tmp_path):
    one, two = authority.issue("one"), authority.issue("two")
    for options, words in (
        ({"tls_ca": tmp_path / "absent"}, "tls_ca: .*No such file"),
        ({"tls_ca": one.key}, "tls_ca: .*no PEM certificate"),
        ({"tls_cert": one.cert}, "both tls_cert and tls_key"),
        ({"tls_cert": one.cert, "tls_key": two.key}, "its unencrypted key"),
        ({"token": "two words"}, "token: holds no token"),
        ({"token": "a", "token_file": one.key}, "cannot be used together"),
        ({"silence_timeout": 1}, "under 2 s"),
        ({"retry_timeout": -1}, "under 0"),
        ({"address": "127.0.0.1:70000"}, "over 65535"),
        ({"address": "http://127.0.0.1:1"}, "not HOST:PORT"),
    ):
        with pytest.raises(halfpixel.InvalidArgumentError, match=words):
            halfpixel.Client(**{"address": server.address} | options).info()
