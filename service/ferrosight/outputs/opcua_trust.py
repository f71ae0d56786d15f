"""The OPC UA server's own certificate, and the clients' that it has been told to trust."""

import hashlib
import ipaddress
import os
import socket
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, load_pem_private_key
from cryptography.x509.oid import ExtendedKeyUsageOID

from ferrosight.errors import InputError

TRUSTED, REJECTED = "trusted", "rejected"
_MOST_REJECTED, _LEAST_DIGITS = 100, 8
_VALID_DAYS = 20 * 365  # each client must be told of a new one by hand


@dataclass(frozen=True)
class Client:
    state: str
    path: Path

    @property
    def thumbprint(self) -> str:
        return self.path.stem

    @property
    def description(self) -> str:
        """Anyone can put any name in a certificate: only the thumbprint tells clients apart."""
        try:
            subject = x509.load_der_x509_certificate(self.path.read_bytes()).subject.rfc4514_string()
        except ValueError:
            subject = "(not a certificate)"
        return f"{datetime.fromtimestamp(self.path.stat().st_mtime, UTC):%Y-%m-%d %H:%M} UTC  {subject}"


def thumbprint_of(certificate: bytes) -> str:
    """SHA-1, as OPC UA tools show it. It only names the file: trust compares the whole certificate."""
    return hashlib.sha1(certificate, usedforsecurity=False).hexdigest()


class TrustStore:
    """Plain files, so that the command line can change them beside a running service."""

    def __init__(self, data_dir: Path) -> None:
        self._folder = data_dir / "opcua"
        self.certificate_path, self.key_path = self._folder / "server.der", self._folder / "server.key.pem"

    def own_certificate(self, names: Iterable[str]) -> x509.Certificate:
        """Made once, and then kept as it is, also when the machine gets another name."""
        if not self.certificate_path.exists():
            self._make_certificate(names)
        try:
            certificate = x509.load_der_x509_certificate(self.certificate_path.read_bytes())
            if load_pem_private_key(self.key_path.read_bytes(), None).public_key() != certificate.public_key():
                raise ValueError("they do not belong together")
            application_uri(certificate)
        except (ValueError, TypeError, IndexError, x509.ExtensionNotFound) as error:
            cause = f"{self.certificate_path} and {self.key_path.name} cannot be used ({error})"
            raise InputError(f"{cause}; delete both to have new ones made") from error
        return certificate

    def admits(self, certificate: bytes) -> bool:
        """An unknown client is noted as rejected."""
        name = f"{thumbprint_of(certificate)}.der"
        if (trusted := self._folder / TRUSTED / name).exists() and trusted.read_bytes() == certificate:
            return True
        _write(self._folder / REJECTED / name, certificate)
        for client in self.clients(REJECTED)[:-_MOST_REJECTED]:
            client.path.unlink(missing_ok=True)
        return False

    def clients(self, state: str) -> list[Client]:
        """Oldest first."""
        paths = sorted((self._folder / state).glob("*.der"), key=lambda path: path.stat().st_mtime)
        return [Client(state, path) for path in paths]

    def move(self, thumbprint: str, to_state: str) -> None:
        from_state = REJECTED if to_state == TRUSTED else TRUSTED
        digits = "".join(filter(str.isalnum, thumbprint)).lower()
        found = [client for client in self.clients(from_state) if client.thumbprint.startswith(digits)]
        if len(digits) < _LEAST_DIGITS or len(found) != 1:
            raise InputError(f"give {_LEAST_DIGITS} or more digits of the thumbprint of one {from_state} client")
        (self._folder / to_state).mkdir(exist_ok=True)
        found[0].path.replace(self._folder / to_state / found[0].path.name)

    def _make_certificate(self, names: Iterable[str]) -> None:
        from asyncua.crypto import cert_gen  # slow to import, and the command line never needs it

        host, key = socket.gethostname(), cert_gen.generate_private_key()
        known_as = [_general_name(name) for name in dict.fromkeys([host, "localhost", *names])]
        certificate = cert_gen.generate_self_signed_app_certificate(
            key,
            "Ferrosight",
            {"organizationName": "Ferrosight"},
            [x509.UniformResourceIdentifier(f"urn:{host}:ferrosight"), *known_as],
            [ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH],
            _VALID_DAYS,
        )
        _write(self.key_path, cert_gen.dump_private_key_as_pem(key), 0o600)
        _write(self.certificate_path, certificate.public_bytes(Encoding.DER))


def application_uri(certificate: x509.Certificate) -> str:
    names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    return names.get_values_for_type(x509.UniformResourceIdentifier)[0]


def _general_name(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)


def _write(path: Path, content: bytes, mode: int = 0o644) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    with open(partial, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
