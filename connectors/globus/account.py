"""What the facility file says of Globus. The SDK is not imported here, so that reading the file is quick."""

from pathlib import PurePosixPath
from typing import Annotated
from uuid import UUID

from pydantic import Field

from connectors.config import Config, Seconds, Secret, ServiceUrl
from connectors.errors import NeedsPersonError


class Collection(Config):
    """A Globus collection, and the part of its host's file system that it shows."""

    id: UUID
    """The collection's UUID."""
    root: Annotated[str, Field(pattern="^/")] = "/"
    """The folder on its host that the collection calls `/`."""

    def path_of(self, host_path: str) -> str:
        if not PurePosixPath(host_path).is_relative_to(self.root):
            raise NeedsPersonError(
                f"{host_path} is outside the Globus collection {self.id}, whose root is {self.root}",
                "Correct the folder or the collection's root.",
            )
        return str("/" / PurePosixPath(host_path).relative_to(self.root))


class Account(Config):
    """A Globus service account, and how long its tasks may take."""

    client_id: UUID
    """The service account's client UUID."""
    client_secret: Secret
    """Its secret."""
    deadline_s: Seconds = 600
    """How long a task may take, with its time in Globus's queue, before it is cancelled."""
    stall_s: Seconds = 30
    """How long Globus may keep retrying after a fault before the task is cancelled."""
    auth_url: ServiceUrl = "https://auth.globus.org/"
    """The address of Globus Auth."""
    transfer_url: ServiceUrl = "https://transfer.api.globus.org/"
    """The address of the Transfer API."""
