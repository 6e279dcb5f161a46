"""The timings of many runs as DataFrames, from the ledger or from a file. Every answer starts here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Final, Self
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from connectors.errors import PermanentError
from intershot.facility.campaign import Campaign
from intershot.shot_lists import parse_ranges
from intershot.timing.cycle import DEFAULT_CYCLE_S, cycles_behind
from intershot.timing.selection import KINDS, SHARES, Kind, Selection

TIME: Final = "datetime64[us, UTC]"
UTC = ZoneInfo("UTC")
_KEY = {"shot": "int64", "analysis": "str", "run": "int64", "kind": "str", "simulated": "bool"}
KEY = list(_KEY)
"""What tells one run from another."""
RUN_COLUMNS = _KEY | {
    "state": "str",
    "stopped_in": "str",
    "settings_version": "Int64",
    "campaign": "str",
    "site": "str",
    "circuit": "str",
    "moved": "bool",
    "pulse_at": TIME,
    "ready_at": TIME,
    "pulses_behind": "Int64",
}
STAGE_COLUMNS = {
    "attempt": "int64",
    "stage": "str",
    "seconds": "float64",
    "span_s": "float64",
    "start": TIME,
    "site": "str",
    "circuit": "str",
    "outcome": "str",
}
LEASE_COLUMNS = {"site": "str", "start": TIME, "end": TIME, "held_h": "float64", "used_h": "float64"}
SHARE_COLUMNS = [f"{stage}_s" for stage in SHARES]
WITH_RESULT = ("succeeded", "degraded")

Mask = pd.Series


def empty(columns: Mapping[str, str]) -> pd.DataFrame:
    return pd.DataFrame({name: pd.Series(dtype=dtype) for name, dtype in columns.items()})


def with_nones(table: pd.DataFrame) -> pd.DataFrame:
    """With None for each of pandas's missing values, which pydantic and Django do not know."""
    return table.astype(object).where(table.notna(), None)


def judged(runs: pd.DataFrame, cycle_s: float) -> pd.DataFrame:
    """The runs with the columns that follow from their shares. Without a result there is no turnaround."""
    has_result = runs["state"].isin(WITH_RESULT)
    turnaround_s = runs[SHARE_COLUMNS].sum(axis=1).where(has_result)
    latency_s = runs["inputs_s"] + turnaround_s
    behind = cycles_behind(latency_s, cycle_s)
    return runs.assign(
        has_result=has_result,
        turnaround_s=turnaround_s,
        overhead_s=turnaround_s - runs["compute_s"],
        transfer_s=(runs["ship_s"] + runs["collect_s"]).where(has_result),
        latency_s=latency_s,
        cycles_behind=behind,
        on_time=behind == 0,
    )


def dated(runs: pd.DataFrame, zone: ZoneInfo) -> pd.DataFrame:
    """The runs in the order of their shots, each with its day and its wait for inputs."""
    at = runs["pulse_at"].fillna(runs["ready_at"])
    return runs.assign(
        day=at.dt.tz_convert(zone).dt.tz_localize(None).dt.normalize(),
        inputs_s=(runs["ready_at"] - runs["pulse_at"]).dt.total_seconds().fillna(0).clip(lower=0),
    ).sort_values(KEY, ignore_index=True)


@dataclass(frozen=True)
class Records:
    runs: pd.DataFrame
    """A row for each run that has ended."""
    stages: Callable[[], pd.DataFrame]
    """Gives `KEY` and `STAGE_COLUMNS` of at least those runs. It is dear, and only an export needs it."""
    leases: pd.DataFrame = field(default_factory=lambda: empty(LEASE_COLUMNS))
    cycle_s: float = DEFAULT_CYCLE_S
    zone: ZoneInfo = UTC
    campaigns: Mapping[str, Campaign] = field(default_factory=dict)
    kind: Kind = "live"
    """The kind of run that counts."""
    counts_simulated: bool = False
    apart: Mapping[str, int] = field(default_factory=dict)
    """By kind, how many runs `select` has kept apart."""

    def select(self, selection: Selection | None = None, *, every_kind: bool = False) -> Self:
        """The runs that count. With `every_kind`, none is kept apart unless the selection says so."""
        chosen = selection or Selection()
        runs = self.runs[self.matching(chosen)]
        kind = chosen.kind or self.kind
        right_kind = (runs["kind"] == kind) | (every_kind and not chosen.kind)
        if chosen.simulated is None:
            right_world = ~runs["simulated"] | self.counts_simulated | every_kind
        else:
            right_world = runs["simulated"] == chosen.simulated
        apart: dict[str, int] = {
            other: int((right_world & ~right_kind & (runs["kind"] == other)).sum()) for other in KINDS
        }
        counts = {**apart, "real" if chosen.simulated else "simulated": int((~right_world).sum())}
        cycle_s = chosen.cycle_s or self.cycle_s
        return replace(
            self,
            runs=judged(runs[right_kind & right_world], cycle_s),
            leases=self._leases_of(runs[right_world], chosen),
            cycle_s=cycle_s,
            kind=kind,
            apart={name: count for name, count in counts.items() if count},
        )

    def matching(self, chosen: Selection) -> Mask:
        """Which runs match, whatever their kind."""
        runs = self.runs
        keep = self._within(None, None, chosen.since, chosen.until)
        if chosen.shots:
            ranges = parse_ranges(chosen.shots)
            keep &= np.logical_or.reduce([runs["shot"].between(*each).to_numpy() for each in ranges])
        if chosen.campaign:
            keep &= self._in_campaign(chosen.campaign)
        for column, name in (("analysis", chosen.analysis), ("site", chosen.site)):
            if name:
                keep &= runs[column].str.lower() == name.lower()
        if chosen.version is not None:
            keep &= (runs["settings_version"] == chosen.version).fillna(False).astype(bool)
        if chosen.circuit == "best_effort":
            keep &= runs["circuit"] != "up"
        elif chosen.circuit:
            keep &= runs["circuit"] == chosen.circuit.replace("none", "")
        return keep

    def names(self, column: str) -> list[str]:
        """The analyses, sites or campaigns that there are to choose from."""
        configured = self.campaigns if column == "campaign" else ()
        return sorted({*self.runs[column].unique(), *configured} - {""})

    def rows(self) -> pd.DataFrame:
        """A row for each run, attempt and stage, as it is exported."""
        campaign = self.runs["campaign"]
        for name in self.campaigns:
            campaign = campaign.mask((campaign == "") & self._in_campaign(name), name)
        of_run = [name for name in RUN_COLUMNS if name not in (*STAGE_COLUMNS, "moved")]
        rows = self.runs.assign(campaign=campaign)[of_run].merge(self.stages(), on=KEY)
        first = ["shot", "analysis", "run", *STAGE_COLUMNS]
        return rows[[*first, *(name for name in of_run if name not in first)]]

    def _in_campaign(self, name: str) -> Mask:
        labelled = self.runs["campaign"] == name
        if bounds := self.campaigns.get(name):
            return labelled | self._within(
                bounds.first_shot, bounds.last_shot, bounds.first_day, bounds.last_day
            )
        if not labelled.any():
            known = (
                ", ".join(self.names("campaign")) or "none; name them under [campaigns] in the facility file"
            )
            raise PermanentError(f"There is no campaign {name!r}. There are: {known}.")
        return labelled

    def _within(self, first: int | None, last: int | None, since: date | None, until: date | None) -> Mask:
        keep = self.runs["shot"].between(first or 0, last or np.inf)
        if since or until:
            keep &= self.runs["day"].between(pd.Timestamp(since or date.min), pd.Timestamp(until or date.max))
        return keep

    def _leases_of(self, runs: pd.DataFrame, chosen: Selection) -> pd.DataFrame:
        """Runs share pilots, so a pilot counts whole if it was held at any time between theirs."""
        leases = self.leases
        if chosen.site:
            leases = leases[leases["site"].str.lower() == chosen.site.lower()]
        if len(runs) == len(self.runs) and not chosen.since:
            return leases
        ready_at = runs["ready_at"].dropna()
        if ready_at.empty:
            return leases.iloc[:0]
        held: Mask = (leases["end"] >= ready_at.min()) & (leases["start"] <= ready_at.max())
        return leases[held]
