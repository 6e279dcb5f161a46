from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest
from django.db import transaction
from hypothesis import given
from hypothesis import strategies as st

from connectors.errors import PermanentError
from intershot.ledger.models import Audit, ImportedRun, Lease, Run, Shot, Span
from intershot.ledger.runs import end_run
from intershot.simulator.history import add_campaign
from intershot.timing.critical_path import STAGES
from intershot.timing.files.reading import read_file
from intershot.timing.files.writing import write_rows
from intershot.timing.importing import import_records
from intershot.timing.ledger import read_ledger
from intershot.timing.selection import Selection
from intershot.timing.summary import summarise
from tests.ledgers import finish, hear, run_of, started
from tests.timings import PAPER, campaign, record_run, saved

pytestmark = pytest.mark.django_db


def at(seconds):
    return datetime(2026, 6, 1, 23, tzinfo=UTC) + timedelta(seconds=seconds)


def report(facility, **chosen):
    return summarise(read_ledger(facility).select(Selection(**chosen)))


def rows(facility):
    return read_ledger(facility).select(every_kind=True).rows()


def test_an_empty_ledger_has_an_empty_report_and_export(tmp_path):
    facility = started(tmp_path)
    assert report(facility).analyses == {}
    assert rows(facility).empty


def test_runs_are_judged_against_the_cycle_and_against_the_next_shot(tmp_path):
    facility = started(tmp_path)
    record_run(facility, 1, {"compute": 1000}, pulse_at=at(0), live=False)
    record_run(facility, 2, {"compute": 1000}, pulse_at=at(900), inputs_s=300)
    record_run(facility, 3, {"compute": 1500}, pulse_at=at(4000))
    record_run(facility, 4, {"ship": 5}, pulse_at=at(9000), state="failed")
    timing = report(facility).analyses["first"]
    assert (timing.on_time_share, timing.before_next_shot_share, timing.pulses_behind) == (
        0.25,
        0.5,
        {0: 2, 1: 1},
    )
    assert [(miss.shot, miss.cause) for miss in timing.misses] == [(2, "inputs"), (3, "compute"), (4, "ship")]


def test_what_did_not_race_a_real_pulse_is_kept_apart(tmp_path):
    facility = started(tmp_path)
    for shot, more in enumerate(({}, {"state": "skipped"}, {"shadow": True}, {}), 1):
        record_run(facility, shot, {"compute": 5}, pulse_at=at(0), **more)
    record_run(facility, 1, {"compute": 7}, origin="request")
    Shot.objects.filter(number=4).update(simulated=True)
    hear(facility, 5, "armed", "abort")
    hear(facility, 6, "armed")
    whole = report(facility, analysis="first")
    assert (whole.analyses["first"].runs, whole.kept_apart) == (
        1,
        {"rerun": 1, "shadow": 1, "skipped": 2, "simulated": 1},
    )
    assert report(facility, kind="rerun").analyses["first"].latency_p50_s == 7
    assert report(facility, simulated=True).simulated_runs == 1
    assert len(rows(facility).groupby(["shot", "analysis", "run"])) == 7


@pytest.mark.parametrize("mode", ["simulated", "shadow"])
def test_a_facility_that_is_itself_apart_counts_its_own_runs(tmp_path, mode):
    facility = started(tmp_path, {mode: True})
    record_run(facility, 1, {"compute": 5})
    assert report(facility).analyses["first"].runs == 1


def test_a_run_whose_inputs_never_came_is_a_miss(tmp_path):
    facility = started(tmp_path)
    hear(facility, 1, "armed", "pulse")
    finish(run_of(1), Run.State.FAILED, went_without=["magnetics"])
    assert report(facility).analyses["first"].miss_causes == {"inputs": 1}


def test_campaigns_are_ranges_of_shots_or_of_the_facilitys_days(tmp_path):
    campaigns = {"2026": {"first_shot": 1}, "opening": {"last_day": "2026-06-01"}}
    facility = started(tmp_path, {"campaigns": campaigns, "web": {"time_zone": "America/Los_Angeles"}})
    for shot, hours in ((1, 0), (2, 3), (3, 24)):
        record_run(facility, shot, {"compute": 5}, pulse_at=at(3600 * hours))
    assert [report(facility, campaign=name).analyses["first"].runs for name in campaigns] == [3, 2]


def test_node_hours_are_those_of_the_pilots_held_in_the_chosen_time(tmp_path):
    facility = started(tmp_path)
    for shot, start_s in ((1, 0), (2, 86400)):
        record_run(facility, shot, {"compute": 5}, pulse_at=at(start_s))
        times = {"requested_at": at(start_s), "ended_at": at(start_s + 1800)}
        Lease.objects.create(name=shot, site="near", state="ended", nodes=4, held_s=1800, used_s=450, **times)
    assert report(facility).node_hours["near"].model_dump() == {"pilots": 2, "held": 4, "used": 1}
    assert report(facility, shots="2").node_hours["near"].held == 2


moments = st.integers(-20, 120)
attempts = st.lists(st.lists(st.tuples(st.sampled_from(STAGES), moments, moments)), min_size=1, max_size=3)


@given(attempts, st.integers(0, 2))
def test_exported_shares_add_up_to_the_turnaround_with_overlaps_retries_and_failover(tmp_path, spans, winner):
    with transaction.atomic():
        facility = started(tmp_path)
        hear(facility, 1, "pulse")
        run = run_of(1)
        made = [run.attempts.create(number=n, site=f"site{n}", state="lost") for n in range(len(spans))]
        for attempt, triples in zip(made, spans, strict=True):
            for stage, *ends in triples:
                Span.objects.create(attempt=attempt, stage=stage, start=at(min(ends)), end=at(max(ends)))
        run.ready_at, run.publisher = at(0), made[winner % len(made)]
        end_run(run, Run.State.SUCCEEDED, at=at(100))
        Span.objects.create(attempt=made[0], stage="collect", start=at(0), end=at(100))  # Recorded late.
        found = rows(facility)
        transaction.set_rollback(True)
    assert found["seconds"].sum() == pytest.approx(100)
    assert (found["seconds"] >= 0).all()
    assert not found.duplicated(["attempt", "stage"]).any()
    assert {stage: s for stage, s in found.groupby("stage")["seconds"].sum().items() if s} == run.shares
    assert not found.query("stage == 'compute' and attempt != @run.publisher.number")["seconds"].any()


def test_time_lost_on_a_site_is_exported_as_that_attempts(tmp_path):
    facility = started(tmp_path)
    run = record_run(facility, 1, {"queue": 1, "compute": 9}, pulse_at=at(0), site="far", ready_at=at(0))
    lost = run.attempts.create(number=0, site="near", state="lost")
    Span.objects.create(attempt=lost, stage="queue", start=at(0), end=at(8))
    end_run(run, run.state, at=run.ended_at)
    assert rows(facility)[["site", "stage", "seconds"]].to_numpy().tolist() == [
        ["far", "queue", 1], ["far", "compute", 9], ["far", "orchestration", 2], ["near", "queue", 8],
    ]  # fmt: skip


@pytest.mark.parametrize("source", ["paper", "campaign"])
def test_an_import_comes_back_as_it_went_in_and_twice_changes_nothing(tmp_path, source):
    facility = started(tmp_path)
    records = campaign(60) if source == "campaign" else read_file(saved(tmp_path, PAPER))
    first, second = (import_records(records, "me", "old.csv") for _ in range(2))
    assert (first.added, second.added, second.unchanged) == (len(records.runs), 0, len(records.runs))
    assert Audit.objects.filter(action="import").count() == 1
    ours, given_rows = (
        each.sort_values(["shot", "analysis", "attempt", "stage"], ignore_index=True)
        for each in (rows(facility), records.select(every_kind=True).rows())
    )
    pd.testing.assert_frame_equal(ours, given_rows)


def test_other_values_for_an_imported_run_are_refused_unless_they_replace_it(tmp_path):
    facility = started(tmp_path)
    import_records(read_file(saved(tmp_path, PAPER)), "me", "old.csv")
    corrected = read_file(saved(tmp_path, PAPER.replace("2400", "400") + "2,transp,ship,1\n"))
    with pytest.raises(PermanentError, match="transp of shot 1 was imported before"):
        import_records(corrected, "me", "new.csv")
    assert ImportedRun.objects.count() == 1
    assert import_records(corrected, "me", "new.csv", replace=True).replaced == 1
    assert report(facility, shots="1").analyses["transp"].turnaround_p50_s == 1000


def test_the_ledgers_own_export_gives_the_same_report_and_adds_nothing(tmp_path):
    facility = started(tmp_path)
    record_run(facility, 1, {"ship": 0.25, "compute": 1300}, pulse_at=at(0), circuit="up")
    record_run(facility, 2, {"ship": 5}, pulse_at=at(900), state="failed")
    record_run(facility, 2, {"compute": 5}, origin="request")
    with (path := tmp_path / "export.csv").open("wb") as file:
        write_rows(rows(facility), file, "csv")
    assert summarise(read_file(path).select()) == report(facility)
    assert import_records(read_file(path), "me", "export.csv").own == 3
    assert not ImportedRun.objects.exists()


def test_the_demos_campaign_is_labelled_and_added_once(tmp_path):
    facility = started(tmp_path, {"simulated": True})
    for _ in range(2):
        add_campaign(facility, 10001)
    whole = report(facility, campaign="simulated-campaign")
    assert whole.simulated_runs + whole.kept_apart["skipped"] == ImportedRun.objects.count() == 1000
    assert 0 < whole.node_hours["near"].used < whole.node_hours["near"].held
    assert not Shot.objects.exists()
