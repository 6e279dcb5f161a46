"""Reads the ledger's own runs, and those imported into it, as records."""

import json
from collections import defaultdict
from datetime import date, datetime, time
from functools import partial

import pandas as pd
from django.db.models import Case, F, Q, QuerySet, Value, When
from django.db.models.functions import Coalesce, Now

from intershot.facility.model import Facility
from intershot.ledger.models import Attempt, ImportedRun, Lease, Run, Shot, Span
from intershot.timing.critical_path import ORCHESTRATION, claims
from intershot.timing.frames import frame_of
from intershot.timing.lateness import later_pulses
from intershot.timing.packing import unpacked
from intershot.timing.records import (
    KEY,
    LEASE_COLUMNS,
    RUN_COLUMNS,
    SHARE_COLUMNS,
    STAGE_COLUMNS,
    TIME,
    WITH_RESULT,
    Records,
    dated,
)
from intershot.timing.selection import INPUTS, SHARES

_SHARE = {"run_id": "int64", "attempt_id": "int64", "stage": "str", "seconds": "float64"}
# A run of an arming that was aborted raced no pulse.
_ABORTED = Q(state=Run.State.CANCELLED) & (Q(shot__aborted_at__isnull=False) | ~Q(arming=F("shot__arming")))
KIND = Case(
    When(Q(state=Run.State.SKIPPED) | _ABORTED, then=Value("skipped")),
    When(~Q(origin=Run.Origin.SHOT), then=Value("rerun")),
    When(shadow=True, then=Value("shadow")),
    default=Value("live"),
)


def read_ledger(facility: Facility, since: date | None = None) -> Records:
    """A question about the days from `since` need not pay for reading the runs that ended before."""
    # A result that a restore found in MDSplus has no times.
    ended = Run.objects.exclude(state__in=Run.OPEN).exclude(state__in=Run.WITH_RESULT, ready_at=None)
    if since:
        ended = ended.filter(ended_at__gte=datetime.combine(since, time.min, facility.web.time_zone))
    own, attempts = _own_runs(ended)
    imported = frame_of(ImportedRun.objects.all(), RUN_COLUMNS | {"shares": "str"})
    runs = pd.concat([own[list(imported)], imported], ignore_index=True).drop_duplicates(KEY)
    runs[SHARE_COLUMNS] = _by_stage(runs.pop("shares")).fillna(0).to_numpy()
    return Records(
        dated(runs, facility.web.time_zone),
        partial(_stages, own, attempts),
        _leases(),
        cycle_s=facility.cycle_s,
        zone=facility.web.time_zone,
        campaigns=facility.campaigns,
        kind="shadow" if facility.shadow else "live",
        counts_simulated=facility.simulated,
    )


def recent_since(facility: Facility, shots: int) -> date | None:
    """The day on which the latest so many shots began; None if there are no more than that."""
    pulses = Shot.objects.exclude(pulse_at=None).order_by("-pulse_at").values_list("pulse_at", flat=True)
    match list(pulses[shots - 1 : shots + 1]):
        case [datetime() as first, _]:
            return first.astimezone(facility.web.time_zone).date()
    return None


def _own_runs(ended: QuerySet[Run]) -> tuple[pd.DataFrame, pd.DataFrame]:
    of_attempts = ("stopped_in", "campaign", "site", "circuit", "moved")
    runs = frame_of(
        ended,
        {name: dtype for name, dtype in RUN_COLUMNS.items() if name not in of_attempts}
        | {"id": "int64", "publisher": "Int64", "shares": "str", "lacked": "bool"}
        | {"created_at": TIME, "ended_at": TIME},
        run="number",
        kind=KIND,
        simulated="shot__simulated",
        settings_version="settings__number",
        pulse_at="shot__pulse_at",
        pulses_behind=Case(When(origin=Run.Origin.SHOT, state__in=Run.WITH_RESULT, then=later_pulses())),
        lacked=~Q(went_without=[]),
    ).set_index("id")
    attempts = frame_of(
        Attempt.objects.filter(run__in=ended),
        {"id": "int64", "run_id": "int64", "attempt": "int64"}
        | dict.fromkeys(("site", "circuit", "outcome", "stopped_in"), "str"),
        attempt="number",
        outcome="state",
        stopped_in="stage",
    ).set_index("id")

    by_run = attempts.reset_index().groupby("run_id")
    runs["leader"] = runs["publisher"].fillna(by_run["id"].max()).fillna(0).astype(int)
    runs = runs.join(attempts[["site", "circuit", "stopped_in"]], on="leader").fillna(
        {"site": "", "circuit": "", "stopped_in": "wait"}
    )
    # A re-run comes whenever someone asks, so its pulse says nothing of its speed.
    pulse_at = runs["pulse_at"].where(runs["kind"].isin(("live", "shadow")))
    return runs.assign(
        campaign="",
        moved=by_run["site"].nunique().reindex(runs.index, fill_value=1) > 1,
        stopped_in=runs["stopped_in"]
        .mask(runs["ready_at"].isna() & runs["lacked"], INPUTS)
        .mask(runs["state"].isin(WITH_RESULT), ""),
        pulse_at=pulse_at,
        ready_at=runs["ready_at"].fillna(runs["created_at"].where(pulse_at.isna())),
    ), attempts


def _stages(runs: pd.DataFrame, attempts: pd.DataFrame) -> pd.DataFrame:
    columns = {"attempt_id": "int64", "stage": "str", "start": TIME, "end": TIME}
    ended = attempts.loc[attempts["run_id"].isin(runs.index), "run_id"]
    spans = frame_of(Span.objects.all(), columns).join(ended, on="attempt_id", how="inner")
    place = ["run_id", "attempt_id", "stage"]
    lasted = spans.assign(span_s=(spans["end"] - spans["start"]).dt.total_seconds())
    both = pd.concat([lasted, _shares(runs, spans)]).astype({"stage": pd.CategoricalDtype(list(SHARES))})
    by_place = both.groupby(place)
    own = (
        by_place[["seconds", "span_s"]]
        .sum(min_count=1)
        .assign(start=by_place["start"].min())
        .reset_index()
        .join(attempts.drop(columns="run_id"), on="attempt_id")
        .join(runs[KEY], on="run_id")
        .fillna({"seconds": 0, "attempt": 0, "site": "", "circuit": "", "outcome": ""})
        .round({"seconds": 6, "span_s": 6})
    )
    imported = frame_of(
        ImportedRun.objects.all(), {name: RUN_COLUMNS[name] for name in KEY} | {"stages": "str"}
    )
    imported = imported[~pd.MultiIndex.from_frame(imported[KEY]).isin(pd.MultiIndex.from_frame(runs[KEY]))]
    return pd.concat([own[[*KEY, *STAGE_COLUMNS]].astype(STAGE_COLUMNS), unpacked(imported)])


def _shares(runs: pd.DataFrame, spans: pd.DataFrame) -> pd.DataFrame:
    """Each run's shares, divided among its attempts. The leading one has whatever no other claims."""
    whole = _by_stage(runs["shares"]).rename_axis("run_id")
    whole.loc[whole.isna().all(axis=1), ORCHESTRATION] = 0.0  # Every run has a row.
    total = whole.melt(var_name="stage", value_name="total", ignore_index=False).dropna().reset_index()
    others = _claimed_by_others(runs, spans).merge(total)
    # A rival may have recorded a span after the run had ended and its shares were settled.
    claimed = others.groupby(["run_id", "stage"])["seconds"].transform("sum")
    others["seconds"] *= (others["total"] / claimed).clip(upper=1)
    taken = others.groupby(["run_id", "stage"], as_index=False)["seconds"].sum()
    leaders = total.merge(taken, how="left").join(runs["leader"].rename("attempt_id"), on="run_id")
    leaders["seconds"] = (leaders["total"] - leaders["seconds"].fillna(0)).clip(lower=0)
    return pd.concat([leaders, others])[list(_SHARE)]


def _claimed_by_others(runs: pd.DataFrame, spans: pd.DataFrame) -> pd.DataFrame:
    contested = runs.loc[spans["run_id"][~spans["attempt_id"].isin(runs["leader"])].unique()]
    spans_of = defaultdict(list)
    theirs = spans.loc[
        spans["run_id"].isin(contested.index), ["stage", "start", "end", "attempt_id", "run_id"]
    ]
    for span in theirs.itertuples(index=False, name=None):
        spans_of[span[4]].append(span)
    rows = []
    for run_id, leader, ready_at, ended_at in (
        contested[["leader", "ready_at", "ended_at"]].dropna().itertuples()
    ):
        own, others = ([s for s in spans_of[run_id] if (s[3] == leader) is led] for led in (True, False))
        found = claims(ready_at, ended_at, own, others)
        rows += [(run_id, span[3], span[0], seconds) for span, seconds in found if span and span[3] != leader]
    frame = pd.DataFrame(rows, columns=list(_SHARE)).astype(_SHARE)
    return frame.groupby(["run_id", "attempt_id", "stage"], as_index=False).sum()


def _by_stage(shares: pd.Series) -> pd.DataFrame:
    return pd.DataFrame(
        [json.loads(text) for text in shares.tolist()], shares.index, list(SHARES), dtype=float
    )


def _leases() -> pd.DataFrame:
    """Only those given back, since a pilot's use is added up then."""
    return frame_of(
        Lease.objects.filter(state=Lease.State.ENDED, held_s__gt=0),
        LEASE_COLUMNS,
        start="requested_at",
        end=Coalesce("ended_at", Now()),
        held_h=F("held_s") * F("nodes") / 3600,
        used_h=F("used_s") * F("nodes") / 3600,
    )
