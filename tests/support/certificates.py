"""Real certificates, made by openssl."""

import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import grpc

NEW_KEY = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"]


def openssl(*args: object) -> None:
    subprocess.run(["openssl", *map(str, args)], check=True, capture_output=True)


@dataclass
class Identity:
    cert: Path
    key: Path

    @property
    def flags(self) -> list[object]:
        """The same for the server and for the clients."""
        return ["--tls-cert", self.cert, "--tls-key", self.key]


class Authority:
    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        self._folder = folder
        self.cert, self._key = folder / "ca.pem", folder / "ca.key"
        files = ["-keyout", self._key, "-out", self.cert]
        openssl("req", "-x509", *NEW_KEY, "-subj", f"/CN={folder.name}", *files)

    def issue(self, name: str, hosts: str = "IP:127.0.0.1", days: int = 2) -> Identity:
        cert, key, request = (self._folder / f"{name}.{kind}" for kind in ("pem", "key", "csr"))
        subject = ["-subj", f"/CN={name}", "-addext", f"subjectAltName={hosts}"]
        openssl("req", *NEW_KEY, *subject, "-keyout", key, "-out", request)
        signer = ["-CA", self.cert, "-CAkey", self._key, "-days", days]
        openssl("x509", "-req", "-in", request, *signer, "-copy_extensions", "copy", "-out", cert)
        return Identity(cert, key)

    def trusted(self, identity: Identity | None = None) -> Any:
        """Channel credentials that trust this authority, and show `identity`."""
        pair = [identity.key.read_bytes(), identity.cert.read_bytes()] if identity else []
        return grpc.ssl_channel_credentials(self.cert.read_bytes(), *pair)
