"""The simulated facility, with a handle on all that can break, and `intershot up` running against it."""

import os
import shlex
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import psutil
import tomli_w
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from connectors.mdsplus.connection import Connection
from intershot.facility.load import load_facility, read_tables
from intershot.local.process import Service
from intershot.local.sshd import key_pair
from intershot.simulator.control import ControlSystem
from intershot.simulator.drill.disks import own_disk, take_private_mounts
from intershot.simulator.drill.relay import Relay
from intershot.simulator.tokamak.machine import Tokamak
from intershot.simulator.world import SITES, World

KINETICS_WAIT_S = 8

# Stands before each engine. It notes every start, and misbehaves once if asked to.
_ENGINE = """\
echo "$PWD" >> {home}/starts
if rmdir {home}/hang 2> /dev/null; then exec sleep 600; fi
if rmdir {home}/garbage 2> /dev/null; then
    for name in k*.*; do for kind in a g m; do head -c 9000 /dev/urandom > "$kind${{name#k}}"; done; done
    head -c 900 /dev/urandom
    exit 0
fi
exec "$@"
"""
_DATE = '#!/bin/sh\nread -r skew < {home}/skew\nexec /bin/date --date="$skew seconds" "$@"\n'


class Rig:
    def __init__(self, home: Path, seed: int) -> None:
        self.home, self.seed = home, seed
        self.props = home / "drill"
        self.first_site = SITES[0]
        self.spool = home / "spool"
        self.site_folder = home / self.first_site / "runs"
        self.has_own_disks = take_private_mounts()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._make_props()
            for folder in (self.spool, self.site_folder) if self.has_own_disks else ():
                stack.enter_context(own_disk(folder))
            path = shlex.quote(f"{self.props}/bin")
            shimmed = f'PATH={path}:$PATH; eval "$SSH_ORIGINAL_COMMAND"'
            settings = f'TrustedUserCAKeys "{self.props}/authority.pub"\nForceCommand {shimmed}'
            self.world = stack.enter_context(
                World(Tokamak(self.seed), self.home, 0, 20, sshd_settings=settings)
            )
            self.sshd = self.world.sshds[self.first_site]
            self.relay = stack.enter_context(Relay(self.sshd.login["port"]))
            self.certify(valid=True)
            self.world.facility_file.write_text(tomli_w.dumps(self._tables()), encoding="utf-8")
            self.facility = load_facility(self.world.facility_file)
            self.mdsplus = stack.enter_context(Connection(self.world.mdsplus.address))
            self.control = ControlSystem(self.facility, self.mdsplus)
            command: list[str | Path] = [
                sys.executable,
                "-m",
                "intershot",
                "up",
                "--facility",
                self.world.facility_file,
            ]
            self.intershot = stack.enter_context(
                Service("Intershot", command, self.home / "logs" / "up.log", grace_s=40)
            )
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def starts(self) -> int:
        return self.intershot.log.read_text(errors="replace").count("Intershot is running")

    def wait_until_up(self, starts: int) -> None:
        self.intershot.wait_until(lambda: self.starts >= starts, every_s=0.5)

    def service(self, name: str) -> psutil.Process | None:
        """One of the services that `intershot up` has started, known by the log that it writes."""
        log = str(self.home / "logs" / f"{name}.log")
        for child in psutil.Process(self.intershot.process.pid).children():
            with suppress(OSError):
                if (
                    os.getsid(child.pid) == child.pid
                    and str(Path(f"/proc/{child.pid}/fd/2").readlink()) == log
                ):
                    return child
        return None

    def certify(self, *, valid: bool) -> None:
        """Replace the certificate with which Intershot logs in to the first site."""
        authority = serialization.load_ssh_private_key((self.props / "authority").read_bytes(), None)
        key = serialization.load_ssh_public_key(key_pair(self.props / "key").encode())
        assert isinstance(authority, Ed25519PrivateKey)
        assert isinstance(key, Ed25519PublicKey)
        now = int(time.time())
        certificate = (
            serialization.SSHCertificateBuilder()
            .public_key(key)
            .type(serialization.SSHCertificateType.USER)
            .valid_principals([self.sshd.login["user"].encode()])
            .valid_after(now - 86400)
            .valid_before(now + (86400 if valid else -60))
            .sign(authority)
        )
        (self.props / "next-cert").write_bytes(certificate.public_bytes())
        (self.props / "next-cert").replace(self.props / "key-cert.pub")

    @contextmanager
    def clock_skewed(self, seconds: int) -> Iterator[None]:
        """The sites' `date`, which is all that their scripts know of the time, is off by that much."""
        self._set_skew(seconds)
        try:
            yield
        finally:
            self._set_skew(0)

    def _set_skew(self, seconds: int) -> None:
        (self.props / "next-skew").write_text(f"{seconds}\n")
        (self.props / "next-skew").replace(self.props / "skew")

    def _make_props(self) -> None:
        (self.props / "bin").mkdir(parents=True)
        home = shlex.quote(str(self.props))
        (self.props / "engine.sh").write_text(_ENGINE.format(home=home))
        (self.props / "bin" / "date").write_text(_DATE.format(home=home))
        (self.props / "bin" / "date").chmod(0o755)
        (self.props / "starts").touch()
        self._set_skew(0)
        key_pair(self.props / "authority")

    def _tables(self) -> dict[str, Any]:
        """The demo's facility, with fewer slices and less patience, so that a shot takes seconds."""
        tables = read_tables(self.world.facility_file)
        known_hosts = Path(self.sshd.login["known_hosts"]).read_text()
        (self.props / "known_hosts").write_text(
            known_hosts.replace(str(self.sshd.login["port"]), str(self.relay.port), 1)
        )
        through_relay = {
            "port": self.relay.port,
            "known_hosts": "drill/known_hosts",
            "key": "drill/key",
            "timeout_s": 8,
        }
        tables["sites"][self.first_site]["ssh"] |= through_relay
        for site in tables["sites"].values():
            for engine in site["engines"].values():
                engine["command"] = ["sh", str(self.props / "engine.sh"), *engine["command"]]
        for analysis in tables["analyses"].values():
            analysis["time_limit_s"] = 40
        tables["analyses"]["efit01"]["settings"]["step_ms"] = 50
        tables["analyses"]["transp"]["needs"]["wait_s"] = KINETICS_WAIT_S
        return tables
