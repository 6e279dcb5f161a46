"""Starts a job as detached processes on the host that we log in to."""

from typing import ClassVar, Literal

from connectors.config import Config


class DirectConfig(Config):
    """Run on the host that we log in to."""

    needs_ssh: ClassVar[bool] = True

    kind: Literal["direct"] = "direct"
    """The launcher's name."""
