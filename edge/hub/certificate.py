"""The hub's own TLS certificate. Devices know it by its fingerprint, so it is made once and never expires."""

import hashlib
import os
import ssl
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID

from edge.errors import UsageError
from edge.settings import IDENTITY_FILE, Settings
from edge.util.storage import expanded, fingerprint, locked, replace_file


class Identity(NamedTuple):
    path: Path  # of the key, followed by the certificate
    fingerprint: str

    def server_context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.path)
        return context


def _new_pem(host_names: list[str]) -> bytes:
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "edgetag hub")])
    forever = datetime(1970, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, tzinfo=UTC)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), *forever)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(host) for host in host_names]), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return secret + certificate.public_bytes(pem)


def identity_in(folder: Path, host_names: list[str]) -> Identity:
    path = folder / IDENTITY_FILE
    with locked(folder):
        if not path.exists():
            replace_file(path, _new_pem(host_names), mode=0o600)
    certificate = x509.load_pem_x509_certificate(path.read_bytes()).public_bytes(serialization.Encoding.DER)
    return Identity(path, hashlib.sha256(certificate).hexdigest())


class PageCertificate:
    """The certificate of the page and of WebDAV. The user's own, if one is set, is read again when it is renewed."""

    def __init__(self, settings: Settings, identity: Identity) -> None:
        chain = settings.home / expanded(settings.certificate) if settings.certificate else identity.path
        key = (
            settings.home / expanded(settings.certificate_key)
            if settings.certificate and settings.certificate_key
            else chain
        )
        self.paths = chain, key
        self._read = self._state()
        try:
            self._load(ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER))
        except OSError as error:
            is_absent = not isinstance(error, ssl.SSLError)
            cause = error.strerror if is_absent else "they must be a PEM certificate, and its key without a passphrase"
            raise UsageError(f"`certificate` and `certificate_key` cannot be used: {cause}") from None

    def _state(self) -> list[str]:
        return [fingerprint(path.stat()) for path in self.paths if os.path.exists(path)]  # noqa: PTH110

    def _load(self, context: ssl.SSLContext) -> None:
        context.load_cert_chain(*self.paths, password="")

    def renew(self, context: ssl.SSLContext) -> None:
        if (state := self._state()) != self._read:
            self._read = state
            with suppress(OSError):  # one of the two may still be the old one
                self._load(ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER))
                self._load(context)
