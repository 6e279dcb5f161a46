"""Files on a remote collection, by their paths on its host."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path

from connectors.globus.account import Account, Collection
from connectors.globus.errors import PathMissingError
from connectors.globus.session import Session
from connectors.globus.staging import Staging
from connectors.globus.tasks import Place, Tasks


class RemoteFiles:
    """Under its `owner`, a transfer is found again after a restart, and given up by `delete`."""

    def __init__(self, account: Account, remote: Collection, local: Collection, staging: Path) -> None:
        self._remote = remote
        self._local = local
        self._staging_folder = staging
        self._session = Session(account)
        self._tasks = Tasks(self._session, account)
        self._staging = Staging(staging, self._tasks)

    def connect(self, path: str) -> None:
        """Get a token that both collections accept."""
        self._size(self._here(self._staging_folder))
        self.size(path)

    def close(self) -> None:
        self._session.close()

    def upload(self, owner: str, content: bytes, folder: str) -> str:
        """Put `content` in a new file in `folder`, which is made if need be, and give the file's path."""
        md5 = hashlib.md5(content, usedforsecurity=False).hexdigest()
        with self._staging.stage(self._key(owner, folder, md5)) as stage:
            # A task may be reading a whole one.
            if not stage.file.exists() or stage.file.stat().st_size != len(content):
                stage.file.write_bytes(content)
            path = f"{folder}/{stage.submission_id}"
            stage.copy(_label(owner), self._here(stage.file), self._there(path), md5)
        return path

    @contextmanager
    def download(self, owner: str, path: str) -> Iterator[BufferedIOBase]:
        with self._staging.stage(self._key(owner, path)) as stage:
            stage.copy(_label(owner), self._there(path), self._here(stage.file))
            with stage.file.open("rb") as file:
                yield file

    def delete(self, owner: str, folder: str) -> None:
        self._staging.sweep(self._prefix(owner))
        self._tasks.wait(self._tasks.delete(_label(owner), self._there(folder)))

    def rename(self, path: str, new_path: str) -> None:
        """It raises `PathTakenError` if the new path exists."""
        old, new = self._remote.path_of(path), self._remote.path_of(new_path)
        self._session.call(lambda client: client.operation_rename(self._remote.id, old, new))

    def size(self, path: str) -> int | None:
        """In bytes, or None if the collection says that there is no such path."""
        return self._size(self._there(path))

    def listing(self, folder: str) -> dict[str, str]:
        """Whether each name is a `dir` or a `file`. A missing folder has none."""
        try:
            found = self._session.call(lambda client: client.operation_ls(*self._there(folder)))
        except PathMissingError:
            return {}
        return {entry["name"]: entry["type"] for entry in found["DATA"]}

    def _size(self, place: Place) -> int | None:
        try:
            return int(self._session.call(lambda client: client.operation_stat(*place))["size"])
        except PathMissingError:
            return None

    def _here(self, path: Path) -> Place:
        return self._local.id, self._local.path_of(str(path))

    def _there(self, path: str) -> Place:
        return self._remote.id, self._remote.path_of(path)

    def _prefix(self, owner: str) -> str:
        return _digest(str(self._remote.id), owner)

    def _key(self, owner: str, *what: str) -> str:
        return f"{self._prefix(owner)}-{_digest(*what)}"


def _digest(*words: str) -> str:
    return hashlib.sha256("\0".join(words).encode()).hexdigest()[:16]


def _label(owner: str) -> str:
    return re.sub(r"[^\w -]", "_", f"Intershot {owner}", flags=re.A)[:128]
