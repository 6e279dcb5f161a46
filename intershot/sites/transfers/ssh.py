"""Moves a job's files over SSH, as one stream each way, and what is large over many."""

import hashlib
import os
import shlex
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from io import BufferedIOBase
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, ClassVar, Literal

from pydantic import Field

from connectors.config import Config
from connectors.errors import TransientError
from intershot.sites.part import SiteContext
from intershot.sites.place import BUNDLE, RunFolder
from intershot.sites.transfer import StreamingTransfer

if TYPE_CHECKING:
    from connectors.ssh.bulk.haul import Progress


class SshConfig(Config):
    """Move files over the site's SSH login."""

    needs_ssh: ClassVar[bool] = True

    kind: Literal["ssh"] = "ssh"
    """The transfer method's name."""
    large_mb: int = Field(default=64, ge=1)
    """From this size on, a bundle or an output file goes over many connections."""

    def open(self, site: SiteContext) -> "SshTransfer":
        return SshTransfer(site, self.large_mb * 10**6)


class SshTransfer(StreamingTransfer):
    def __init__(self, site: SiteContext, large_bytes: int) -> None:
        self.large_bytes = large_bytes
        assert site.streams
        self._streams = site.streams
        self._root = shlex.quote(site.folder)
        self._shell = site.shell

    def put(self, folder: RunFolder, bundle: bytes) -> None:
        if len(bundle) >= self.large_bytes:
            self._put_large(folder, bundle)
            return
        # A cut connection looks to cat like the end of the file, hence the count.
        script = f"""
            {folder.is_cancelled} && exit
            mkdir -p {folder.quoted} && cd {folder.quoted} || exit
            if cat > part.$$ && [ $(($(wc -c < part.$$))) = {len(bundle)} ]; then
                [ -s job.id ] || [ -e claimed ] || exec mv part.$$ {BUNDLE}
                exec rm part.$$
            fi
            rm -f part.$$
            exit 1
        """
        self._shell.run(script, bundle).checked("Shipping the job")

    def _put_large(self, folder: RunFolder, bundle: bytes) -> None:
        unwanted = (
            f"{{ {folder.is_cancelled} || [ -s {folder.quoted}/job.id ] || [ -e {folder.quoted}/claimed ]; }}"
        )
        if self._shell.run(f"{unwanted} || echo wanted").checked("Shipping the job"):
            # The same name and time at each try, so that it resumes.
            name = f"part.{hashlib.sha256(bundle).hexdigest()}"
            with TemporaryDirectory() as scratch:
                (path := Path(scratch, name)).write_bytes(bundle)
                os.utime(path, (0, 0))
                self._streams.send({name: path}, folder.path)
            script = f"""
                cd {folder.quoted} || exit
                if [ ! -e {name} ] || {unwanted}; then rm -f {name}; else mv {name} {BUNDLE}; fi
            """
            self._shell.run(script).checked("Shipping the job")

    def get_large(self, folder: RunFolder, path: str, size: int) -> bytes:
        def check(progress: "Progress") -> None:
            if progress.total_bytes > size:
                raise TransientError(f"{path} grew after the job had finished it")

        with TemporaryDirectory() as scratch:
            self._streams.fetch(folder.path, [path], Path(scratch), tell=check)
            return Path(scratch, path).read_bytes()

    @contextmanager
    def get(self, folder: RunFolder, filename: str) -> Iterator[BufferedIOBase | None]:
        path = shlex.quote(f"{folder.path}/{filename}")
        with self._shell.stream(f"if [ -f {path} ]; then echo found; cat {path}; fi") as output:
            yield output if output.readline() else None

    def stream(self, script: str) -> AbstractContextManager[BufferedIOBase]:
        return self._shell.stream(script)

    def remove(self, folder: RunFolder) -> None:
        script = f"rm -rf {folder.quoted} || {{ chmod -R u+rwX {folder.quoted}; rm -rf {folder.quoted}; }}"
        self._shell.run(script).checked("Removing the run folder")

    def folders(self) -> list[str]:
        script = f"""
            [ -e {self._root} ] || exit 0
            cd {self._root} || exit
            for name in *; do [ ! -d "$name" ] || printf '%s\\n' "$name"; done
        """
        return self._shell.run(script).checked("Listing the run folders").splitlines()
