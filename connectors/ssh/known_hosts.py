"""Host keys, checked as sshd(8) describes. paramiko's reader fails on `@cert-authority`."""

import base64
import hmac
import re
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import paramiko
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization as ssh

from connectors.errors import NeedsPersonError
from connectors.ssh.login import Host


class KnownHost:
    """What a known_hosts file says of one host."""

    def __init__(self, path: Path, host: Host) -> None:
        self._path = path
        self._host = host
        self._name = host.host.lower() if host.port == 22 else f"[{host.host.lower()}]:{host.port}"
        self._keys: dict[str, dict[str, str]] = defaultdict(dict)  # marker -> key in base64 -> its type
        try:
            lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
        except OSError as error:
            raise self._distrust(f"{path} cannot be read: {error.strerror}") from error
        for fields in map(str.split, lines):
            marker = fields.pop(0) if fields and fields[0].startswith("@") else ""
            if len(fields) >= 3 and not fields[0].startswith("#") and _lists(fields[0], self._name):
                self._keys[marker][fields[2]] = fields[1]

    def preferring_known(self, key_types: tuple[str, ...]) -> list[str]:
        """A server has several keys and shows one, so ask first for those that can be checked."""
        listed = set(self._keys[""].values())
        first = [kind for kind in key_types if re.sub("rsa-sha2-.*", "ssh-rsa", kind) in listed]
        if self._keys["@cert-authority"]:
            first += [f"{kind}-cert-v01@openssh.com" for kind in key_types]
        return list(dict.fromkeys([*first, *key_types]))

    def check(self, key: paramiko.PKey) -> None:
        proofs = {key.get_base64(), self._authority(key)}
        if proofs & self._keys["@revoked"].keys():
            raise self._distrust(f"The host key of {self._name}, {key.fingerprint}, is revoked")
        if key.get_base64() in self._keys[""] or self._authority(key) in self._keys["@cert-authority"]:
            return
        state = "has changed" if self._keys[""] else "is unknown"
        raise self._distrust(f"The host key of {self._name} {state}: it shows {key.fingerprint}")

    def _authority(self, key: paramiko.PKey) -> str | None:
        """The key that signed this one, if it came with a certificate that holds for this host today."""
        if key.public_blob is None:
            return None
        line = key.public_blob.key_type.encode() + b" " + base64.b64encode(key.public_blob.key_blob)
        with suppress(ValueError, InvalidSignature, UnsupportedAlgorithm):
            certificate = ssh.load_ssh_public_identity(line)
            if (
                isinstance(certificate, ssh.SSHCertificate)
                and certificate.type is ssh.SSHCertificateType.HOST
                and certificate.valid_after <= time.time() < certificate.valid_before
                and not certificate.critical_options
                and any(
                    _lists(name.decode(), self._host.host.lower())
                    for name in certificate.valid_principals or [b"*"]
                )
            ):
                certificate.verify_cert_signature()
                signer = certificate.signature_key().public_bytes(
                    ssh.Encoding.OpenSSH, ssh.PublicFormat.OpenSSH
                )
                return signer.split()[1].decode()
        return None

    def _distrust(self, cause: str) -> NeedsPersonError:
        return NeedsPersonError(
            cause,
            f"Compare what `ssh-keyscan -p {self._host.port} {self._host.host}` prints with the fingerprints "
            f"that the site publishes, then put it in {self._path}.",
        )


def _lists(patterns: str, name: str) -> bool:
    if patterns.startswith("|1|"):
        with suppress(ValueError):
            salt, digest = map(base64.b64decode, patterns[3:].split("|"))
            return hmac.digest(salt, name.encode(), "sha1") == digest
        return False
    matching = [
        pattern
        for pattern in patterns.lower().split(",")
        if re.fullmatch(re.escape(pattern.removeprefix("!")).replace(r"\*", ".*").replace(r"\?", "."), name)
    ]
    return bool(matching) and not any(pattern.startswith("!") for pattern in matching)
