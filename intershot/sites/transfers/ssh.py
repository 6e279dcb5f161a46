"""Moves a job's files as one tar stream each way."""

from typing import ClassVar, Literal

from connectors.config import Config


class SshConfig(Config):
    """Move files over the site's SSH login."""

    needs_ssh: ClassVar[bool] = True

    kind: Literal["ssh"] = "ssh"
    """The transfer method's name."""
