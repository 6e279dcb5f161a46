"""A real sshd on loopback, for a site on this machine. It adds no account and changes no system file."""

import os
import pwd
import re
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat

from intershot.local.ports import is_listening
from intershot.local.process import Service
from intershot.local.programs import cache_folder, from_conda_forge, installed

_OWN_USER = "intershot"
_NOBODY = 65534
_AS_NOBODY = (  # With root's access to files, as ours may lie under /root.
    f"setpriv --reuid={_NOBODY} --regid={_NOBODY} --clear-groups --pdeathsig=keep "
    "--inh-caps=+dac_override --ambient-caps=+dac_override --securebits=+no_setuid_fixup"
)
_IN_NAMESPACE = "unshare --mount --propagation=slave"

# Run in a mount namespace: covers the parent of the folder $1 with a copy made of mounts, which has $1 too.
_WITH_FOLDER = """
set -e
parent=$(dirname "$1") copy=$2
mount -n -t tmpfs -o mode=755 tmpfs "$copy"
mkdir -m 755 "$copy/${1##*/}"
for entry in "$parent"/*; do
    twin=$copy/${entry##*/}
    if [ -L "$entry" ]; then cp -P "$entry" "$twin"
    elif [ -d "$entry" ]; then mkdir "$twin"; mount -n --rbind "$entry" "$twin"
    elif [ -e "$entry" ]; then touch "$twin"; mount -n --bind "$entry" "$twin"
    fi
done
mount -n --rbind "$copy" "$parent"
shift 2
exec "$@"
"""


class LocalSshd:
    """It runs once made. `settings` are further lines of sshd_config."""

    def __init__(self, home: Path, port: int, *, settings: str = "", address: str = "127.0.0.1") -> None:
        self.folder = home.resolve() / "sshd"
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.folder / "home").mkdir(exist_ok=True)
        host_key = key_pair(self.folder / "host_key")
        key_pair(self.folder / "key")
        (self.folder / "known_hosts").write_text(f"[{address}]:{port} {host_key}\n")
        (self.folder / "config").write_text(f"{settings}\n{self._config(address, port)}")
        sshd = installed("sshd") or from_conda_forge("sshd", "openssh", cache_folder())
        command = [str(sshd), "-f", str(self.folder / "config")]
        # From 9.8 on, sshd shuts out an address after a few probes or failed logins.
        if "PerSourcePenalties" not in _complaint([*command, "-oPerSourcePenalties=no"]):
            command.append("-oPerSourcePenalties=no")
        user, wrapper = self._account(command)
        self.login: dict[str, Any] = {
            "host": address,
            "port": port,
            "user": user,
            "key": str(self.folder / "key"),
            "known_hosts": str(self.folder / "known_hosts"),
        }
        self.service = Service("sshd", [*wrapper, *command, "-D", "-e"], home / "logs" / "sshd.log")
        try:
            self.service.wait_until(lambda: is_listening(port, address))
        except BaseException:
            self.service.stop()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.service.stop()

    def _config(self, address: str, port: int) -> str:
        # With a HOME of their own, and bash told that it is no first shell, sessions read nobody's rc files.
        return f"""
            ListenAddress {address}:{port}
            HostKey "{self.folder}/host_key"
            AuthorizedKeysFile "{str(self.folder).replace("%", "%%")}/key.pub"
            SetEnv "HOME={self.folder}/home" SHLVL=2
            PermitUserRC no
            PasswordAuthentication no
            KbdInteractiveAuthentication no
            StrictModes no
            PidFile none
            MaxStartups 200
            LogLevel ERROR
        """

    def _account(self, command: list[str]) -> tuple[str, list[str]]:
        """The name to log in with, and what to run sshd under so that it finds what it insists on."""
        user, accounts, wrapper = _usable_account(), [], []
        if user is None or "Privilege separation user" in _complaint(command):
            user, accounts = _OWN_USER, self._own_accounts(os.geteuid(), os.getegid())
        complaint = _complaint([*accounts, *command])
        if missing := re.search(r"Missing privilege separation directory: (\S+)", complaint):
            if not _can_mount():  # As in a container. Only root's sshd needs that folder.
                return _OWN_USER, [*_AS_NOBODY.split(), *self._own_accounts(_NOBODY, _NOBODY)]
            (copy := self.folder / "mount").mkdir(exist_ok=True)
            wrapper = [*_IN_NAMESPACE.split(), "sh", "-c", _WITH_FOLDER, "sh", missing[1], str(copy)]
        return user, [*wrapper, *accounts]

    def _own_accounts(self, uid: int, gid: int) -> list[str]:
        """Have nss_wrapper show sshd, and no other process, a list of accounts of our own."""
        prefix = from_conda_forge("nss_wrapper", "nss_wrapper", cache_folder()).parents[1]
        (self.folder / "passwd").write_text(
            f"{_OWN_USER}:*:{uid}:{gid}::{self.folder}/home:/bin/sh\n"
            f"sshd:*:{_NOBODY - 1}:{_NOBODY - 1}::/:/bin/false\n"
        )
        (self.folder / "group").write_text(f"{_OWN_USER}:*:{gid}:\n")
        return [
            "env",
            f"LD_PRELOAD={prefix}/lib/libnss_wrapper.so",
            f"NSS_WRAPPER_PASSWD={self.folder}/passwd",
            f"NSS_WRAPPER_GROUP={self.folder}/group",
        ]


def key_pair(path: Path) -> str:
    """Make a key there unless there is one, and give its public half, which is also in PATH.pub."""
    public = Path(f"{path}.pub")
    if not public.exists():
        key = Ed25519PrivateKey.generate()
        path.touch(mode=0o600)
        path.write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption()))
        public.write_bytes(key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH) + b"\n")
    return public.read_text().strip()


def sessions_are_ours() -> bool:
    """Whether sessions have our own user id, as a Slurm that we start needs."""
    return os.geteuid() != 0 or Path("/run/sshd").exists() or _can_mount()


def _can_mount() -> bool:
    unshare = installed("unshare")
    return bool(unshare and subprocess.run([unshare, "--mount", "true"], capture_output=True).returncode == 0)


def _complaint(sshd: list[str]) -> str:
    return subprocess.run([*sshd, "-t"], capture_output=True, text=True).stderr


def _usable_account() -> str | None:
    """Our own account's name, if sshd would let it in. It refuses even a key where the password is locked."""
    try:
        account = pwd.getpwuid(os.geteuid())
    except KeyError:
        return None
    with suppress(OSError):
        if f"\n{account.pw_name}:!" in "\n" + Path("/etc/shadow").read_text():
            return None
    return None if account.pw_shell.endswith(("nologin", "false")) else account.pw_name
