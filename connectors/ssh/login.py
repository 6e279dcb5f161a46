"""How to log in to a host. This module does not import paramiko."""

from pydantic import Field

from connectors.config import Config, LocalPath, Seconds, Secret


class Host(Config):
    """An account on an SSH server."""

    host: str = Field(min_length=1)
    """Its name or address."""
    port: int = Field(default=22, ge=1, le=65535)
    """Its SSH port."""
    user: str = Field(min_length=1)
    """The account's name."""
    key: LocalPath
    """The private key's file. It is read at each login, so it can be replaced without a restart."""
    certificate: LocalPath | None = None
    """The key's certificate; by default the key's file name with `-cert.pub`, if there is one."""
    passphrase: Secret | None = None
    """What unlocks the key."""


class Login(Host):
    """How to log in to a site."""

    known_hosts: LocalPath = Field(default="~/.ssh/known_hosts", validate_default=True)
    """The file of trusted host keys, in OpenSSH's format. A host that it does not list is refused."""
    jump: Host | None = None
    """A gateway to go through."""
    timeout_s: Seconds = 20
    """How long the host may be silent before the connection counts as dead."""
    max_streams: int = Field(default=32, ge=1, le=256)
    """The most connections that one large transfer may open."""
