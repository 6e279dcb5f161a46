"""Our own key and its certificate."""

from datetime import UTC, datetime
from pathlib import Path

import paramiko
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import SSHCertificate, load_ssh_public_identity
from paramiko.pkey import UnknownKeyType

from connectors.errors import NeedsPersonError
from connectors.ssh.login import Host

_FOREVER = 2**37  # OpenSSH's own "forever", 2**64 - 1, is beyond datetime.


def load_key(host: Host) -> paramiko.PKey:
    password = host.passphrase.read().encode() if host.passphrase else None
    try:
        key = paramiko.PKey.from_path(host.key, password)  # type: ignore[arg-type]  # It needs bytes.
        if host.certificate:
            key.load_certificate(host.certificate.read_text())
    except (
        OSError,
        ValueError,
        TypeError,
        UnsupportedAlgorithm,
        paramiko.SSHException,
        UnknownKeyType,
    ) as error:
        raise NeedsPersonError(
            f"The SSH key {host.key} cannot be used: {error}",
            "Check the key, certificate and passphrase in the site's ssh table.",
        ) from error
    return key


def certificate_expires(host: Host) -> datetime | None:
    path = host.certificate or Path(f"{host.key}-cert.pub")
    if host.certificate is None and not path.exists():
        return None
    try:
        certificate = load_ssh_public_identity(path.read_bytes().strip())
    except (OSError, ValueError, UnsupportedAlgorithm) as error:
        raise NeedsPersonError(
            f"The SSH certificate {path} cannot be read: {error}", "Get a new one."
        ) from error
    if isinstance(certificate, SSHCertificate) and certificate.valid_before < _FOREVER:
        return datetime.fromtimestamp(certificate.valid_before, UTC)
    return None


def refusal(host: Host) -> NeedsPersonError:
    """Why a login was refused. The server says the same of an expired certificate as of a wrong key."""
    expires = certificate_expires(host)
    if expires and expires <= datetime.now(UTC):
        return NeedsPersonError(
            f"The SSH certificate for {host.user}@{host.host} expired at {expires:%Y-%m-%d %H:%M} UTC",
            "Renew it in place; no restart is needed.",
        )
    return NeedsPersonError(
        f"{host.host} refused the key {host.key} for {host.user}",
        "Check the user's name, and that the site has authorised this key.",
    )
