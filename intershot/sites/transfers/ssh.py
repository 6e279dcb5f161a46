"""Moves a job's files over SSH, as one stream each way."""

import shlex
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import IO, ClassVar, Literal

from connectors.config import Config
from intershot.sites.part import SiteContext
from intershot.sites.place import BUNDLE, RunFolder
from intershot.sites.transfer import StreamingTransfer


class SshConfig(Config):
    """Move files over the site's SSH login."""

    needs_ssh: ClassVar[bool] = True

    kind: Literal["ssh"] = "ssh"
    """The transfer method's name."""

    def open(self, site: SiteContext) -> "SshTransfer":
        return SshTransfer(site)


class SshTransfer(StreamingTransfer):
    def __init__(self, site: SiteContext) -> None:
        self._root = shlex.quote(site.folder)
        self._shell = site.shell

    def put(self, folder: RunFolder, bundle: bytes) -> None:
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

    @contextmanager
    def get(self, folder: RunFolder, filename: str) -> Iterator[IO[bytes] | None]:
        path = shlex.quote(f"{folder.path}/{filename}")
        with self._shell.stream(f"if [ -f {path} ]; then echo found; cat {path}; fi") as output:
            yield output if output.readline() else None

    def stream(self, script: str) -> AbstractContextManager[IO[bytes]]:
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
