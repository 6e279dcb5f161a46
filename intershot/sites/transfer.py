"""What a transfer method is: a way to put a file in a run folder and to get one back."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from io import BufferedIOBase

from intershot.sites.part import Part
from intershot.sites.place import RunFolder


class Transfer(Part, ABC):
    """Its config has `kind`, `needs_ssh` and `open(site) -> Transfer`, which touches no network."""

    @abstractmethod
    def put(self, folder: RunFolder, bundle: bytes) -> None:
        """Make the folder and put `bundle` there as BUNDLE, whole or not at all.

        A repeat replaces it, but must not disturb a job that has been launched.
        """

    @abstractmethod
    def get(self, folder: RunFolder, filename: str) -> AbstractContextManager[BufferedIOBase | None]:
        """Open a file of the run folder, OUTPUT or LOG. None means that it surely is not there."""

    @abstractmethod
    def remove(self, folder: RunFolder) -> None:
        """Delete the folder, if it is there."""

    @abstractmethod
    def folders(self) -> list[str]:
        """The names in the site's folder; none if it does not exist yet."""


class StreamingTransfer(Transfer):
    """A method that can run the follower on the site, so that output comes back while the job runs.

    With any other, the job packs OUTPUT as it ends, and that is fetched once the launcher says that it has.
    """

    large_bytes: int
    """An output file of this size is left out of the stream, and taken with `get_large`."""

    @abstractmethod
    def get_large(self, folder: RunFolder, path: str, size: int) -> bytes:
        """A file below the run folder."""

    @abstractmethod
    def stream(self, script: str) -> AbstractContextManager[BufferedIOBase]:
        """What the sh script prints, as it comes."""
