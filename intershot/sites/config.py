"""A site's table in the facility file. A new transfer method or launcher is registered in a union here."""

import re
from pathlib import PurePosixPath
from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from codes.protocol import Engine
from connectors.config import Config, Seconds
from connectors.ssh.login import Login
from intershot.sites.launchers.direct import DirectConfig
from intershot.sites.launchers.service import ServiceConfig
from intershot.sites.launchers.sfapi import SfapiConfig
from intershot.sites.launchers.slurm import SlurmConfig
from intershot.sites.transfers.globus import GlobusConfig
from intershot.sites.transfers.ssh import SshConfig

AnyTransfer = Annotated[SshConfig | GlobusConfig, Field(discriminator="kind")]
AnyLauncher = Annotated[DirectConfig | SlurmConfig | SfapiConfig | ServiceConfig, Field(discriminator="kind")]


class SiteConfig(Config):
    """A place to compute: a transfer method plus a launcher."""

    transfer: AnyTransfer = SshConfig()
    """How files get there and back."""
    launcher: AnyLauncher = DirectConfig()
    """How a job is started."""
    ssh: Login | None = None
    """The login, where the transfer method or the launcher needs one."""
    folder: str
    """The absolute path on the site under which each run gets a folder. Use it for nothing else."""
    slots: int = Field(default=1, ge=1, le=4096)
    """How many of a run's pieces execute side by side."""
    engines: dict[str, Engine] = {}
    """The executable for each code, by the code's name."""
    max_runs: int = Field(default=4, ge=1)
    """How many runs may be here at once."""
    queue_limit_s: Seconds | None = None
    """How long a job may be queued before the run goes to its next site."""
    pilot_idle_s: Seconds | None = None
    """How long a pilot allocation is kept after its last use; by default one and a half cycles."""
    max_output_mb: int = Field(default=4096, ge=1)
    """The most that one run may send back."""

    @field_validator("folder")
    @classmethod
    def _is_a_plain_absolute_path(cls, folder: str) -> str:
        path = PurePosixPath(folder)
        if not path.is_absolute() or not path.name or ".." in path.parts:
            raise ValueError("give a folder's absolute path; ~ and $VARIABLES are not expanded")
        if re.search(r'[\x00-\x1f%"\\]', folder):
            raise ValueError('schedulers misread a path that holds %, ", \\ or a control character')
        return str(path)

    @model_validator(mode="after")
    def _has_the_login_it_needs(self) -> Self:
        for role, part in (("transfer method", self.transfer), ("launcher", self.launcher)):
            if part.needs_ssh and self.ssh is None:
                raise ValueError(f"the {part.kind} {role} needs an ssh table")
        return self
