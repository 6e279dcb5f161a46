import base64
import hmac
import socket
import threading
import time
from contextlib import closing
from datetime import UTC, datetime

import paramiko
import pytest
from cryptography.hazmat.primitives import serialization as ssh
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from connectors.errors import NeedsPersonError, TransientError
from connectors.ssh.connection import Connection
from connectors.ssh.keys import certificate_expires
from connectors.ssh.login import Login
from connectors.ssh.shell import SshShell
from intershot.local.ports import free_port
from intershot.local.sshd import LocalSshd, key_pair


def certify(authority, key, kind, principal, until):
    certificate = (
        ssh.SSHCertificateBuilder()
        .public_key(ssh.load_ssh_public_key(key_pair(key).encode()))
        .type(kind)
        .valid_principals([principal.encode()])
        .valid_after(0)
        .valid_before(until)
        .sign(ssh.load_ssh_private_key(authority.read_bytes(), None))
    )
    path = key.with_name(f"{key.name}-cert.pub")
    path.write_bytes(certificate.public_bytes() + b" comment\n")
    return path


def save(path, key, form=ssh.PrivateFormat.OpenSSH, encryption=None):
    path.touch(mode=0o600)
    path.write_bytes(key.private_bytes(ssh.Encoding.PEM, form, encryption or ssh.NoEncryption()))
    return key.public_key().public_bytes(ssh.Encoding.OpenSSH, ssh.PublicFormat.OpenSSH).decode()


@pytest.fixture(scope="module")
def sshd(tmp_path_factory):
    """It has three host keys, one with a certificate, and trusts an authority for users."""
    home = tmp_path_factory.mktemp("sshd")
    authority, certified = key_pair(home / "authority"), key_pair(home / "certified")
    certificate = certify(
        home / "authority", home / "certified", ssh.SSHCertificateType.HOST, "127.0.0.1", 2**40
    )
    keys = {"authority": authority, "certified": certified, "stranger": key_pair(home / "stranger")}
    keys["rsa"] = save(home / "rsa", rsa.generate_private_key(65537, 2048))
    settings = f"""
        HostKey {home}/sshd/host_key
        HostKey {home}/rsa
        HostKey {home}/certified
        HostCertificate {certificate}
        TrustedUserCAKeys {home}/authority.pub
    """
    with LocalSshd(home, free_port(), settings=settings) as sshd:
        sshd.authority = home / "authority"
        name = f"[127.0.0.1]:{sshd.login['port']}"
        hashed = "|".join(
            base64.b64encode(part).decode()
            for part in (b"s" * 20, hmac.digest(b"s" * 20, name.encode(), "sha1"))
        )
        sshd.words = keys | {
            "own": key_pair(sshd.folder / "host_key"),
            "name": name,
            "hashed": f"|1|{hashed}",
        }
        yield sshd


def log_in(sshd, **changes):
    with closing(SshShell(Login(**sshd.login | changes))) as shell:
        return shell.run("echo in").text == "in"


@pytest.mark.parametrize(
    "lines",
    [
        "{hashed} {own}",
        "{name} {rsa}",
        "\ufeff# ours\r\n\r\nbroken line\r\n  other,{name}\t{own} a comment\r\n",
        "{name} {stranger}\n{name} {own}",
        "@cert-authority [127.0.0.?]:* {authority}",
        "@cert-authority *.example.org {authority}\n{name} {own}",
    ],
)
def test_a_host_is_known_in_each_way_that_openssh_writes(sshd, tmp_path, lines):
    (tmp_path / "known").write_text(lines.format(**sshd.words))
    assert log_in(sshd, known_hosts=tmp_path / "known")


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("", "is unknown"),
        ("127.0.0.1 {own}", "is unknown"),
        ("#{name},* {own}", "is unknown"),
        ("*,!{name} {own}", "is unknown"),
        ("{name} {stranger}", "has changed"),
        ("{name} {own}\n@revoked * {own}", "is revoked"),
        ("@cert-authority * {stranger}", "is unknown"),
        ("@cert-authority * {authority}\n@revoked * {authority}", "is revoked"),
    ],
)
def test_any_other_host_is_refused_with_the_remedy(sshd, tmp_path, lines, cause):
    (tmp_path / "known").write_text(lines.format(**sshd.words))
    with pytest.raises(NeedsPersonError, match=f"{cause}.*ssh-keyscan"):
        log_in(sshd, known_hosts=tmp_path / "known")


def test_a_host_certificate_for_another_name_is_refused(sshd, tmp_path):
    (tmp_path / "known").write_text("@cert-authority * {authority}".format(**sshd.words))
    with pytest.raises(NeedsPersonError, match="is unknown"):
        log_in(sshd, host="localhost", known_hosts=tmp_path / "known")


def test_an_expired_certificate_is_named_and_a_renewed_one_needs_no_restart(sshd, tmp_path):
    key, user = tmp_path / "key", sshd.login["user"]
    login = Login(**sshd.login | {"key": key})
    with closing(SshShell(login)) as shell:
        certify(sshd.authority, key, ssh.SSHCertificateType.USER, user, 86400)
        with pytest.raises(NeedsPersonError, match=r"expired at 1970-01-02.*Renew"):
            shell.connect()
        until = int(time.time()) + 3600
        path = certify(sshd.authority, key, ssh.SSHCertificateType.USER, user, until)
        assert shell.run("echo in").text == "in"
    assert certificate_expires(login) == datetime.fromtimestamp(until, UTC)
    assert log_in(sshd, key=key, certificate=path.rename(tmp_path / "elsewhere"))


@pytest.mark.parametrize("form", [ssh.PrivateFormat.OpenSSH, ssh.PrivateFormat.TraditionalOpenSSL])
@pytest.mark.parametrize(
    "key", [ec.generate_private_key(ec.SECP256R1()), rsa.generate_private_key(65537, 2048)]
)
def test_a_locked_key_opens_only_with_its_passphrase(sshd, tmp_path, form, key):
    public = save(tmp_path / "key", key, form, ssh.BestAvailableEncryption(b"open sesame"))
    with (sshd.folder / "key.pub").open("a") as authorised:
        authorised.write(f"{public}\n")
    (tmp_path / "right").write_text("open sesame\n")
    (tmp_path / "wrong").write_text("open barley\n")
    assert log_in(sshd, key=tmp_path / "key", passphrase={"file": tmp_path / "right"})
    for passphrase in (None, {"file": tmp_path / "wrong"}):
        with pytest.raises(NeedsPersonError, match="cannot be used"):
            log_in(sshd, key=tmp_path / "key", passphrase=passphrase)


def test_a_key_that_is_missing_or_not_authorised_needs_a_person(sshd, tmp_path):
    with pytest.raises(NeedsPersonError, match="No such file"):
        log_in(sshd, key=tmp_path / "key")
    key_pair(tmp_path / "key")
    with pytest.raises(NeedsPersonError, match="refused the key"):
        log_in(sshd, key=tmp_path / "key")


def test_a_host_that_is_down_is_a_transient_error(sshd):
    with pytest.raises(TransientError, match="cannot be reached"):
        log_in(sshd, port=free_port())


def test_a_gateway_that_goes_crashes_no_thread(sshd, monkeypatch):
    def fail(_):
        raise EOFError

    crashes, before = [], set(threading.enumerate())
    jump = {key: value for key, value in sshd.login.items() if key != "known_hosts"}
    with closing(Connection(Login(**sshd.login, jump=jump))) as connection, monkeypatch.context() as patch:
        patch.setattr(threading, "excepthook", crashes.append)
        patch.setattr(paramiko.Channel, "close", fail)
        connection.socket.shutdown(socket.SHUT_RDWR)
        for thread in set(threading.enumerate()) - before:
            thread.join(30)
        assert not connection.alive
    assert not crashes


def test_both_hosts_are_checked_on_the_way_through_a_jump_host(sshd, tmp_path):
    with LocalSshd(tmp_path, free_port()) as gateway:
        jump = {key: value for key, value in gateway.login.items() if key != "known_hosts"}
        for only_one in (gateway, sshd):
            with pytest.raises(NeedsPersonError, match="is unknown"):
                log_in(sshd, jump=jump, known_hosts=only_one.login["known_hosts"])
        both = tmp_path / "both"
        both.write_text("".join((host.folder / "known_hosts").read_text() for host in (gateway, sshd)))
        assert log_in(sshd, jump=jump, known_hosts=both)
        with pytest.raises(TransientError):
            log_in(sshd, jump=jump, known_hosts=both, port=free_port())
