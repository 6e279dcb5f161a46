import statistics

import pytest

from connectors.ssh.bulk.pacing import CATCH_UP, Pacer
from connectors.ssh.bulk.tuning import Tuner


def usual_streams(tuner, each, path, target=None):
    """On a path where a stream carries `each`, and all together no more than `path`."""
    counts = []
    for _ in range(60):
        tuner.measured(min(tuner.streams * each, path, target or path), target)
        counts.append(tuner.streams)
    return statistics.mode(counts[30:])


def test_a_longer_path_starts_with_more_streams():
    assert [Tuner(rtt_s, None, 32).streams for rtt_s in (0.001, 0.06, 0.28)] == [2, 8, 32]


def test_streams_are_added_until_the_path_is_full():
    assert usual_streams(Tuner(0.01, None, 64), each=1, path=15) == 16


def test_streams_that_bring_nothing_are_given_up():
    assert usual_streams(Tuner(0.28, None, 32), each=5, path=18) == 4


def test_a_target_gets_the_streams_that_it_needs_and_no_more():
    assert usual_streams(Tuner(0.01, 7, 64), each=1, path=100, target=7) == 8


@pytest.mark.parametrize(("undelivered", "rate"), [(400, 100), (550, 110), (900, CATCH_UP * 100)])
def test_a_late_transfer_catches_up_within_bounds(undelivered, rate):
    pacer = Pacer(100, ends_at=10)
    pacer.steer(undelivered, now=5)
    assert pacer.rate == rate
