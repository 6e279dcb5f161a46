"""The local folder that files pass through. What is in it is also all that a restart needs to know.

Each transfer has a folder `KEY.SUBMISSION_ID`, locked by its process. One that nobody has locked is left from
a process that died or got no answer, and the next transfer with that key takes it over, task and all.
"""

import fcntl
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from connectors.errors import NeedsPersonError
from connectors.globus.errors import UnansweredError
from connectors.globus.tasks import Place, Tasks


class Stage:
    """One transfer's folder. Making one raises BlockingIOError or FileNotFoundError if it is another's."""

    def __init__(self, folder: Path, tasks: Tasks) -> None:
        self.submission_id = folder.suffix[1:]
        self.file = folder / "file"
        self._folder = folder
        self._tasks = tasks
        self._record = (folder / "task").open("a+")
        try:
            fcntl.flock(self._record, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self.task_id = (folder / "task").read_text()
        except OSError:
            self._record.close()
            raise

    def copy(self, label: str, source: Place, target: Place, md5: str = "") -> None:
        if not self.task_id:
            self.task_id = self._tasks.copy(self.submission_id, label, source, target, md5)
            print(self.task_id, end="", file=self._record, flush=True)
        self._tasks.wait(self.task_id)

    def release(self, *, keep: bool) -> None:
        # Renamed while locked, so that nobody takes over a part of it; deleted after, as NFS needs.
        with self._record:
            spent = None if keep else self._folder.rename(self._folder.with_name(f".{self._folder.name}"))
        if spent:
            shutil.rmtree(spent, ignore_errors=True)


class Staging:
    def __init__(self, folder: Path, tasks: Tasks) -> None:
        self._folder = folder
        self._tasks = tasks

    @contextmanager
    def stage(self, key: str) -> Iterator[Stage]:
        """The stage is deleted afterwards, unless its task may still be running."""
        try:
            while not (stage := next(self._unheld(f"{key}.*"), None)):
                (self._folder / f"{key}.{self._tasks.submission_id()}").mkdir(parents=True)
            keep = False
            try:
                yield stage
            except UnansweredError:
                keep = True
                raise
            finally:
                stage.release(keep=keep)
        except OSError as error:
            raise NeedsPersonError(
                f"The staging folder {self._folder} cannot be used: {error.strerror}",
                "Give it space, and let both Intershot and the local collection read and write it.",
            ) from error

    def sweep(self, prefix: str) -> None:
        """Give up the transfers left behind under keys that start so."""
        with suppress(OSError):
            for stage in self._unheld(f"{prefix}*"):
                if stage.task_id:
                    self._tasks.cancel(stage.task_id)
                stage.release(keep=False)
            for spent in self._folder.glob(f".{prefix}*"):
                shutil.rmtree(spent, ignore_errors=True)

    def _unheld(self, pattern: str) -> Iterator[Stage]:
        for folder in sorted(self._folder.glob(pattern)):
            with suppress(BlockingIOError, FileNotFoundError):
                yield Stage(folder, self._tasks)
