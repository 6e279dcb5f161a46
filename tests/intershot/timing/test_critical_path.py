from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from intershot.timing.critical_path import STAGES, covered_s, critical_path


def at(seconds):
    return datetime(2027, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)


def spans(*triples):
    return [(stage, at(start), at(end)) for stage, start, end in triples]


moments = st.integers(-20, 120)
any_spans = st.lists(
    st.tuples(st.sampled_from(STAGES), moments, moments).map(lambda s: (s[0], *sorted(s[1:])))
)


def test_a_moment_goes_to_the_stage_that_the_result_waited_for():
    own = spans(
        ("wait", -50, 1), ("fetch", 1, 3), ("compute", 4, 14), ("collect", 6, 15), ("write_back", 15, 17)
    )
    expected = {"wait": 1, "fetch": 2, "compute": 10, "collect": 1, "write_back": 2, "orchestration": 1}
    assert critical_path(at(0), at(17), own) == expected


def test_computing_that_was_lost_is_overhead():
    lost = spans(("ship", 0, 1), ("compute", 1, 8))
    shares = critical_path(at(0), at(20), spans(("ship", 9, 10), ("compute", 10, 20)), lost)
    assert shares == {"ship": 2, "compute": 10, "orchestration": 8}


@given(any_spans, any_spans)
def test_shares_add_up_to_the_turnaround(own, abandoned):
    shares = critical_path(at(0), at(100), spans(*own), spans(*abandoned))
    assert sum(shares.values()) == pytest.approx(100)


@given(any_spans)
def test_covered_time_counts_each_second_once(triples):
    seconds = {second for _, start, end in triples for second in range(start, end)}
    assert covered_s(span[1:] for span in spans(*triples)) == len(seconds)
