"""A run's folder of what it has fetched, prepared and collected, so that no stage is done twice."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar
from uuid import uuid4
from zipfile import ZipFile

from codes.protocol import Plan, Result, Signals
from intershot.facility.model import Facility
from intershot.files import created_once
from intershot.ledger.models import Attempt, Run

T = TypeVar("T")


@dataclass(frozen=True)
class Kept(Generic[T]):
    """A value that is written once. Only we write these files, never a site, so pickle is safe."""

    path: Path

    def load(self) -> T | None:
        if not self.path.exists():
            return None
        with self.path.open("rb") as file:
            value: T = pickle.load(file)
        return value

    def save(self, value: T) -> None:
        with created_once(self.path) as file:
            pickle.dump(value, file, protocol=5)


def run_folder(facility: Facility, run: Run) -> Path:
    return facility.home / "spool" / str(run.shot_id) / f"{run.analysis}-{run.number}-{run.uuid.hex[:8]}"


class Spool:
    """The spool as one attempt sees it. The inputs are the run's, and the rest its own."""

    def __init__(self, facility: Facility, attempt: Attempt) -> None:
        folder = run_folder(facility, attempt.run)
        own = folder / f"attempt-{attempt.number}"
        self.inputs = Kept[Signals](folder / "inputs.pickle")
        self.plan = Kept[Plan](own / "plan.pickle")
        self.result = Kept[Result](own / "result.pickle")
        self.outputs = own / "outputs.zip"
        """For people: each file that came back, as `PIECE/NAME`, and each piece's log, as `PIECE.log`."""

    @contextmanager
    def writing_outputs(self) -> Iterator[ZipFile]:
        """What has arrived is kept even if the run fails, which is when it is most wanted."""
        unfinished = self.outputs.with_name(f".{uuid4().hex}")
        try:
            with ZipFile(unfinished, "w") as archive:
                yield archive
        finally:
            if unfinished.exists():
                unfinished.replace(self.outputs)
