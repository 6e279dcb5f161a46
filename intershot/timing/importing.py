"""Keeps a file's runs in the ledger, all of them or none."""

from typing import Any

import pandas as pd
from django.db import transaction
from pydantic import BaseModel

from connectors.errors import PermanentError
from intershot.ledger.models import Audit, ImportedRun, Run
from intershot.ledger.sync import locked
from intershot.timing.ledger import KIND
from intershot.timing.packing import packed
from intershot.timing.records import KEY, RUN_COLUMNS, SHARE_COLUMNS, Records, with_nones
from intershot.timing.selection import SHARES

_FIELDS = [*RUN_COLUMNS, "stages", "shares"]


class Imported(BaseModel):
    """How many runs each thing happened to."""

    added: int
    replaced: int
    unchanged: int
    own: int
    """Left out, since this ledger saw the same run itself."""


def import_records(records: Records, by: str, source: str, replace: bool = False) -> Imported:
    """A run that was imported before with other values is an error, unless it is to be replaced."""
    given = _rows(records)
    shots = {"shot__gte": records.runs["shot"].min(), "shot__lte": records.runs["shot"].max()}
    with locked("timing import"), transaction.atomic():
        ours = Run.objects.filter(**shots).values_list("shot", "analysis", "number", KIND, "shot__simulated")
        own = given.keys() & set(ours)
        earlier = {
            row[: len(KEY)]: row for row in ImportedRun.objects.filter(**shots).values_list(*_FIELDS, "id")
        }
        known = (given.keys() - own) & earlier.keys()
        changed = sorted(key for key in known if earlier[key][:-1] != given[key])
        if changed and not replace:
            shot, analysis, *_ = changed[0]
            raise PermanentError(
                f"{analysis} of shot {shot} was imported before with other values; {len(changed):,} of "
                f"{len(given):,} runs differ. Nothing was imported. --replace takes this file's values."
            )
        added = [key for key in given if key not in own and key not in known]
        ImportedRun.objects.filter(id__in=[earlier[key][-1] for key in changed]).delete()
        ImportedRun.objects.bulk_create(
            (ImportedRun(**dict(zip(_FIELDS, given[key], strict=True))) for key in (*changed, *added)), 1000
        )
        if added or changed:
            Audit.objects.create(
                who=by, action="import", subject=f"{len(added) + len(changed)} timings from {source}"
            )
    return Imported(
        added=len(added), replaced=len(changed), unchanged=len(known) - len(changed), own=len(own)
    )


def _rows(records: Records) -> dict[tuple[Any, ...], tuple[Any, ...]]:
    """By key, the values of `_FIELDS`."""
    runs = records.runs.merge(packed(records.stages()), on=KEY)
    shares = [
        {stage: seconds for stage, seconds in zip(SHARES, row, strict=True) if seconds}
        for row in runs[SHARE_COLUMNS].round(6).to_numpy().tolist()
    ]
    table = runs.assign(shares=pd.Series(shares))[_FIELDS]
    rows = with_nones(table).itertuples(index=False, name=None)
    return {row[: len(KEY)]: row for row in rows}
