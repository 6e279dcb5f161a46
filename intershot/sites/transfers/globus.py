"""Moves a job's files by Globus, as one task each way."""

import hashlib
import time
from contextlib import AbstractContextManager, nullcontext, suppress
from io import BufferedIOBase
from typing import ClassVar, Literal
from uuid import uuid4

from connectors.config import LocalPath
from connectors.errors import PermanentError
from connectors.findings import Finding
from connectors.globus.account import Account, Collection
from connectors.globus.errors import PathMissingError, PathTakenError
from intershot.sites.part import SiteContext
from intershot.sites.place import BUNDLE, RunFolder
from intershot.sites.transfer import Transfer

_SHIPPED = "shipped."
"""In a run folder, with a bundle's digest: where it arrives. The names tell which bundles have been sent."""


class GlobusConfig(Account):
    """Move files between a collection that shows a folder of this machine and one that shows the site's."""

    needs_ssh: ClassVar[bool] = False

    kind: Literal["globus"] = "globus"
    """The transfer method's name."""
    remote: Collection
    """The collection that shows the site's folder."""
    local: Collection
    """The collection that shows `staging`."""
    staging: LocalPath
    """A folder on this machine for files on their way. Workers on several hosts must share it."""

    def open(self, site: SiteContext) -> "GlobusTransfer":
        return GlobusTransfer(self, site)


class GlobusTransfer(Transfer):
    def __init__(self, config: GlobusConfig, site: SiteContext) -> None:
        from connectors.globus.files import RemoteFiles  # Only a site that uses the SDK waits for its import.

        self._root = site.folder
        self._max_output_mb = site.max_output_mb
        self._files = RemoteFiles(config, config.remote, config.local, config.staging)

    def connect(self) -> None:
        self._files.connect(self._root)

    def close(self) -> None:
        self._files.close()

    def put(self, folder: RunFolder, bundle: bytes) -> None:
        # Globus writes in place, so the bundle gets its name only once it is whole.
        arrivals = _SHIPPED + hashlib.sha256(bundle).hexdigest()[:16]
        arrived = self._files.upload(folder.name, bundle, f"{folder.path}/{arrivals}")
        target = f"{folder.path}/{BUNDLE}"
        with suppress(PathTakenError, PathMissingError):  # Either may answer the SDK's own second try.
            self._files.rename(arrived, target)
            return
        names = self._files.listing(folder.path).keys()
        others = {name for name in names if name.startswith(_SHIPPED)} - {arrivals}
        if BUNDLE in names:
            if not others or names & {"job.id", "claimed"}:
                return
            self._files.rename(target, f"{folder.path}/replaced.{uuid4().hex}")
        self._files.rename(arrived, target)

    def get(self, folder: RunFolder, filename: str) -> AbstractContextManager[BufferedIOBase | None]:
        path = f"{folder.path}/{filename}"
        if (size := self._files.size(path)) is None:
            return nullcontext()
        # The stream's reader keeps the exact limit. This one leaves room for headers, and spares our disk.
        if size > (2 * self._max_output_mb + 100) * 10**6:
            raise PermanentError(
                f"The job's {filename} has {size // 10**6} MB, and the site's max_output_mb is "
                f"{self._max_output_mb}"
            )
        return self._files.download(folder.name, path)

    def remove(self, folder: RunFolder) -> None:
        self._files.delete(folder.name, folder.path)

    def folders(self) -> list[str]:
        return [name for name, kind in self._files.listing(self._root).items() if kind == "dir"]

    def check(self) -> list[Finding]:
        # The check of the disk has just made the folder, through the site's shell.
        if self._files.size(self._root) is None:
            remedy = "Correct the remote collection's id or root."
            return [Finding("transfer", False, f"The remote collection does not show {self._root}", remedy)]
        folder, began = RunFolder(self._root, f"check-{uuid4().hex[:12]}"), time.monotonic()
        try:
            arrived = self._files.upload(folder.name, folder.name.encode(), folder.path)
            with self._files.download(folder.name, arrived):
                took_s = time.monotonic() - began
        finally:
            self.remove(folder)
        return [Finding("transfer", True, f"Globus took a file there and back in {took_s:.1f} s")]
