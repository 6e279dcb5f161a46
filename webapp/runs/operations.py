"""The ledger's actions, as the pages and the API ask for them."""

from collections.abc import Mapping, Sequence
from typing import Any

from connectors.errors import PermanentError
from intershot.facility.model import Facility
from intershot.ledger import actions
from intershot.ledger.models import Run
from intershot.mdsplus import shots_present
from intershot.shot_lists import parse_shots


def start_runs(
    facility: Facility,
    shots: str,
    analyses: Sequence[str],
    by: str,
    changes: Mapping[str, Any] | None = None,
    sites: Sequence[str] | None = None,
) -> tuple[list[Run], list[int]]:
    """The new runs, and the shots that were left out because MDSplus lacks them."""
    if not shots.strip():
        raise PermanentError("Name a shot, or a range such as 186610-186620.")
    numbers = parse_shots(shots)
    present = shots_present(facility.mdsplus, numbers)
    runs = actions.request_runs(facility, present, analyses, by, changes, sites)
    return runs, sorted(set(numbers) - set(present))


def started(runs: Sequence[Run], absent: Sequence[int]) -> str:
    news = f"Started {runs[0]}." if len(runs) == 1 else f"Started {len(runs)} runs."
    return news + (f" Left out {len(absent)} of those shots, which MDSplus does not have." if absent else "")


def cancel(run: Run, by: str) -> None:
    if not actions.cancel(run, by):
        raise PermanentError(f"{run} has ended or is writing its result, so it cannot be cancelled.")
