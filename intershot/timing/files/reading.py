"""Reads an export, or a facility's older records: `shot, analysis, stage, seconds`."""

from dataclasses import replace
from pathlib import Path
from zoneinfo import ZoneInfo

import pandas as pd

from connectors.errors import PermanentError
from intershot.timing.files import values
from intershot.timing.files.cells import Cells, read_cells
from intershot.timing.files.values import Conventions
from intershot.timing.records import KEY, RUN_COLUMNS, SHARE_COLUMNS, STAGE_COLUMNS, Records, dated
from intershot.timing.selection import KINDS, PARTS, SHARES

_STATES = ("succeeded", "degraded", "skipped", "failed", "cancelled")
_OUTCOMES = ("published", "failed", "lost", "cancelled")
_CIRCUITS = ("up", "late", "refused", "failed")
_OF_THE_RUN = [name for name in RUN_COLUMNS if name not in (*KEY, *STAGE_COLUMNS, "moved")]


def read_file(path: Path | str, conventions: Conventions | None = None) -> Records:
    """All of a CSV or Parquet file, or an error that names a bad row's line."""
    conventions = conventions or Conventions()
    cells = read_cells(Path(path))
    if cells.table.empty:
        raise PermanentError(f"{path} has no rows below its header.")
    rows = _rows(cells, conventions)
    _check(cells, rows)
    return records_of(rows, conventions.zone)


def records_of(rows: pd.DataFrame, zone: ZoneInfo) -> Records:
    """From an export's rows. `seconds` are shares of the turnaround, so they are added up."""
    rows = rows.assign(id=rows.groupby(KEY).ngroup())
    by_run = rows.groupby("id")
    shares = rows.groupby(["id", "stage"])["seconds"].sum().unstack(fill_value=0)
    # Older records may name a site for each end of the path; the run's is the one that computed.
    telling = rows.assign(
        published=rows["outcome"] == "published",
        named=rows["site"] != "",
        computed=rows["stage"] == "compute",
    ).sort_values(["published", "attempt", "named", "computed"], kind="stable")
    leading = telling.groupby("id")[["site", "circuit"]].last()
    attempt_sites = telling[telling["named"]].groupby(["id", "attempt"])["site"].last()
    runs = by_run[[*KEY, *_OF_THE_RUN]].first().join(leading)
    runs["moved"] = attempt_sites.groupby("id").nunique().reindex(runs.index, fill_value=1) > 1
    if runs["ready_at"].isna().all():
        runs["ready_at"] = by_run["start"].min()
    runs[SHARE_COLUMNS] = shares.reindex(columns=list(SHARES), fill_value=0.0).to_numpy()
    return Records(
        dated(runs, zone),
        lambda: rows[[*KEY, *STAGE_COLUMNS]],
        zone=zone,
        kind="shadow" if set(runs["kind"]) & {"live", "shadow"} == {"shadow"} else "live",
        counts_simulated=bool(runs["simulated"].all()),
    )


def _rows(given: Cells, conventions: Conventions) -> pd.DataFrame:
    absent = [name for name in (*RUN_COLUMNS, *STAGE_COLUMNS) if name not in given.table]
    cells = replace(given, table=given.table.assign(**dict.fromkeys(absent, "")))
    for name in ("shot", "seconds"):
        cells.refuse_any(cells.table[name] == "", name, "")
    analysis = values.names(cells, "analysis").str.lower()
    cells.refuse_any(analysis == "", "analysis", "is not a name.")
    state = values.choices(cells, "state", _STATES, "succeeded")
    return pd.DataFrame(
        {
            "shot": values.whole_numbers(cells, "shot", 1).astype(int),
            "analysis": analysis,
            "stage": values.choices(cells, "stage", SHARES),
            **{name: values.seconds(cells, name, conventions) for name in ("seconds", "span_s")},
            **{name: values.whole_numbers(cells, name).fillna(1).astype(int) for name in ("run", "attempt")},
            **{name: values.whole_numbers(cells, name) for name in ("settings_version", "pulses_behind")},
            **{name: values.times(cells, name, conventions) for name in ("start", "pulse_at", "ready_at")},
            **{name: _spelt_one_way(values.names(cells, name)) for name in ("site", "campaign")},
            "state": state,
            "kind": values.choices(cells, "kind", KINDS, ""),
            "simulated": values.choices(cells, "simulated", ("true", "false"), "false") == "true",
            "stopped_in": values.choices(cells, "stopped_in", PARTS, ""),
            "circuit": values.choices(cells, "circuit", _CIRCUITS, ""),
            "outcome": values.choices(cells, "outcome", _OUTCOMES, ""),
        }
    ).pipe(_with_kinds)


def _with_kinds(rows: pd.DataFrame) -> pd.DataFrame:
    implied = (
        pd.Series("live", rows.index)
        .mask(rows["run"] > 1, "rerun")
        .mask(rows["state"] == "skipped", "skipped")
    )
    return rows.assign(kind=rows["kind"].mask(rows["kind"] == "", implied))


def _spelt_one_way(names: pd.Series) -> pd.Series:
    """Names that differ only in case take the commonest spelling."""
    commonest = {str(name).lower(): name for name in reversed(names.value_counts().index)}
    return names.str.lower().map(commonest).astype("str")


def _check(cells: Cells, rows: pd.DataFrame) -> None:
    lines = rows.index.to_series()
    first_of_stage = lines.groupby([rows[name] for name in (*KEY, "attempt", "stage")]).transform("first")
    if (repeated := first_of_stage != lines).any():
        row = rows.loc[line := lines[repeated].min()]
        cells.refuse(
            line,
            f"shot {row['shot']} has {row['analysis']}'s {row['stage']} on {cells.place} "
            f"{first_of_stage[line]} already. "
            "Remove one, or number them in a column `attempt` (a retry) or `run` (a re-run).",
        )
    by_run = rows.groupby(KEY)
    for name in (name for name in _OF_THE_RUN if name in cells.table):
        differs = (rows[name] != by_run[name].transform("first")).fillna(False) & rows[name].notna()
        cells.refuse_any(differs, name, "differs from that of the same run's earlier rows.")
