import csv
import statistics
from collections import defaultdict
from datetime import date, datetime
from io import BytesIO, StringIO

import pytest
from scipy import stats

from connectors.errors import PermanentError
from intershot.timing.files.writing import write_rows
from intershot.timing.selection import Changes, Selection
from intershot.timing.summary import summarise
from intershot.timing.what_if import what_if
from tests.timings import HEADER, PAPER, campaign, read


@pytest.fixture(scope="module")
def records():
    return campaign()


def test_the_papers_run_is_two_pulses_behind(tmp_path):
    timing = summarise(read(tmp_path, PAPER)).analyses["transp"]
    assert (timing.turnaround_p50_s, timing.overhead_p50_s, timing.pulses_behind_p50) == (3000, 600, 2)
    assert (timing.runs, timing.on_time_share, timing.miss_causes) == (1, 0, {"compute": 1})


@pytest.mark.parametrize(
    ("changes", "turnaround_s", "on_time"),
    [
        ({"scale": {"compute": "1/3"}}, 1400, 0),
        ({"scale": {"compute": "1/3"}, "seconds": {"overhead": 1}}, 801, 1),
        ({"scale": {"collect": 0, "compute": 0.4}}, 1110, 1),
        ({"seconds": {"overhead": 1, "ship": 99}}, 2401, 0),
        ({"cycle_s": 3000}, 3000, 1),
    ],
)
def test_what_the_papers_run_would_have_been(tmp_path, changes, turnaround_s, on_time):
    answer = what_if(read(tmp_path, PAPER), Changes.asked(**changes))
    outcome = answer.analyses["transp"]
    assert (outcome.turnaround_p50_s, outcome.on_time_share) == (turnaround_s, on_time)
    assert answer.as_recorded["transp"].turnaround_p50_s == 3000


@pytest.mark.parametrize(
    "scale", [{"coffee": 1}, {"ship": "-1"}, {"ship": "1/0"}, {"ship": "nan"}, {"ship": ""}]
)
def test_an_impossible_change_is_refused(scale):
    with pytest.raises(PermanentError, match="scale"):
        Changes.asked(scale=scale)


@pytest.mark.parametrize(("seconds", "behind"), [(0, 0), (1200, 0), (1200.01, 1), (2400, 1), (2401, 2)])
def test_a_pulse_counts_only_if_it_fires_before_the_result(tmp_path, seconds, behind):
    timing = summarise(read(tmp_path, f"{HEADER}\n1,a,compute,{seconds}")).analyses["a"]
    assert (timing.pulses_behind_p50, timing.on_time_share) == (behind, behind == 0)


def test_the_statistics_agree_with_plain_python_on_the_export(records):
    write_rows(records.select(every_kind=True).rows(), file := BytesIO(), "csv")
    rows = [row for row in csv.DictReader(StringIO(file.getvalue().decode())) if row["analysis"] == "transp"]
    pulses = {datetime.fromisoformat(row["pulse_at"]).timestamp() for row in rows}
    live = {row["shot"]: row for row in rows if row["kind"] == "live"}
    seconds = defaultdict(lambda: defaultdict(float))
    for row in rows:
        if row["state"] == "succeeded":
            for name in (row["stage"], "turnaround", *(["overhead"] if row["stage"] != "compute" else [])):
                seconds[name][row["shot"]] += float(row["seconds"])
    on_time = before_next = 0
    for shot, turnaround_s in seconds["turnaround"].items():
        pulse, ready = (
            datetime.fromisoformat(live[shot][name]).timestamp() for name in ("pulse_at", "ready_at")
        )
        on_time += ready + turnaround_s - pulse <= 1200
        before_next += not any(pulse < other < ready + turnaround_s for other in pulses)

    timing = summarise(records.select()).analyses["transp"]
    assert timing.runs == len(live) > len(seconds["turnaround"])
    assert timing.on_time_share == pytest.approx(on_time / len(live))
    assert timing.before_next_shot_share == pytest.approx(before_next / len(live))
    assert sum(timing.miss_causes.values()) == len(live) - on_time
    wilson = stats.binomtest(on_time, len(live)).proportion_ci(method="wilson")
    assert (timing.on_time.low, timing.on_time.high) == pytest.approx(tuple(wilson))
    for name, by_shot in seconds.items():
        values, spread = list(by_shot.values()), timing.stages[name]
        p95 = statistics.quantiles(values, n=20, method="inclusive")[-1]
        expected = (statistics.median(values), p95, max(values))
        assert (spread.p50_s, spread.p95_s, spread.worst_s) == pytest.approx(expected, abs=1e-5)


def test_a_miss_blames_the_stage_that_was_unusual_not_the_longest(tmp_path):
    rows = [
        f"{shot},a,compute,1000\n{shot},a,queue,{queue_s}" for shot, queue_s in ((1, 5), (2, 15), (3, 410))
    ]
    [miss] = summarise(read(tmp_path, "\n".join([HEADER, *rows]))).analyses["a"].misses
    assert (miss.shot, miss.cause, miss.excess_s) == (3, "queue", 400)


def test_drift_is_found_in_the_stage_that_has_it(records):
    slopes = summarise(records.select()).analyses["transp"].drift_s_a_day
    assert 0 < slopes["fetch"].low < 0.6 < slopes["fetch"].high
    assert slopes["prepare"].low < 0 < slopes["prepare"].high


@pytest.mark.parametrize(
    ("chosen", "holds"),
    [
        ({"shots": "7, 100-90000"}, lambda run: run.shot == 7 or run.shot >= 100),
        ({"since": "2026-06-20", "until": "2026-06-21"}, lambda run: run.pulse_at.day in (20, 21)),
        ({"until": date(2026, 6, 11)}, lambda run: run.shot <= 25),
        ({"site": "PPPL", "analysis": "transp"}, lambda run: (run.site, run.analysis) == ("pppl", "transp")),
        ({"version": 2}, lambda run: run.settings_version == 2),
        ({"circuit": "best_effort"}, lambda run: run.circuit in ("late", "refused")),
        ({"circuit": "late", "campaign": "simulated-campaign"}, lambda run: run.circuit == "late"),
    ],
)
def test_a_selection_keeps_exactly_its_runs(records, chosen, holds):
    expected = [run.Index for run in records.select().runs.itertuples() if holds(run)]
    assert list(records.select(Selection.asked(**chosen)).runs.index) == expected != []


def test_a_selection_of_nothing_is_an_empty_report(records):
    assert summarise(records.select(Selection(site="moon"))).analyses == {}
    with pytest.raises(PermanentError, match=r"no campaign 'spring'. There are: simulated-campaign"):
        records.select(Selection(campaign="spring"))
