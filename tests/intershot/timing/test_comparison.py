import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from connectors.errors import PermanentError
from intershot.timing import intervals
from intershot.timing.comparison import compare
from intershot.timing.selection import Groups, Selection
from intershot.timing.summary import summarise
from tests.timings import campaign


@pytest.fixture(scope="module")
def records():
    return campaign(1500)


@given(st.lists(st.floats(0, 1e4), min_size=1, max_size=200))
def test_a_medians_interval_is_scipys(values):
    ours, theirs = intervals.median(values), stats.quantile_test(values).confidence_interval(0.95)
    assert (ours.low, ours.high) == ((None, None) if len(values) < 6 else tuple(theirs))


def test_like_groups_are_seldom_called_different_and_the_interval_is_not_wasteful():
    random = np.random.default_rng(1)
    gaps = [
        intervals.difference(*(intervals.median(random.lognormal(size=n)) for n in (30, 80)))
        for _ in range(1000)
    ]
    assert 0.94 <= np.mean([gap.low <= 0 <= gap.high for gap in gaps]) <= 0.99


def test_it_tells_the_path_where_a_circuit_helps_from_that_where_it_does_not(records):
    report = summarise(records.select(Selection(analysis="transp")))
    assert {each.site: each.verdict for each in report.circuits} == {"nersc": "lower", "pppl": "same"}


@pytest.mark.parametrize("shots", ["1-8", "1-60"])
def test_a_few_runs_are_too_little_data(records, shots):
    [comparison] = compare(
        records.select(Selection(shots=shots, analysis="transp", site="pppl")), Groups(by="circuit")
    )
    assert comparison.verdict == "too little data"
    assert "too little data" in comparison.finding


@pytest.mark.parametrize(
    ("groups", "verdict"),
    [
        ({"by": "version", "a": "1", "b": "2"}, "lower"),
        ({"by": "shot", "a": "751"}, "lower"),
        ({"by": "day", "a": "2026-06-01"}, "lower"),
        ({"by": "site", "a": "nersc", "b": "pppl"}, "higher"),
    ],
)
def test_a_difference_in_compute_is_found_by_each_split(records, groups, verdict):
    chosen = records.select(Selection(analysis="transp"))
    [comparison] = compare(chosen, Groups.asked(**groups))
    assert comparison.measures["compute"].verdict == verdict
    assert comparison.runs_a + comparison.runs_b + comparison.left_out == len(chosen.runs)
    assert comparison.left_out == (chosen.runs["moved"].sum() if groups["by"] == "site" else 0)


@pytest.mark.parametrize(
    "groups",
    [
        {"by": "site", "a": "x"},
        {"by": "site", "a": "nersc", "b": "NERSC"},
        {"by": "circuit", "a": "up"},
        {"by": "shot"},
        {"by": "shot", "a": "5-9"},
        {"by": "shot", "a": "9, 5"},
        {"by": "day", "a": "soon"},
        {"by": "shot", "a": "x"},
        {"by": "luck"},
    ],
)
def test_groups_that_make_no_sense_are_refused(records, groups):
    with pytest.raises(PermanentError):
        compare(records.select(), Groups.asked(**groups))
