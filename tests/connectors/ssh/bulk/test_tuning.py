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


def test_streams_are_added_until_a_lossy_path_is_full():
    assert usual_streams(Tuner(0.06, None, 64), each=1e6, path=30e6) == 32


def test_streams_that_only_congest_a_narrow_channel_are_given_up_for_good():
    tuner = Tuner(0.06, None, 32)
    assert usual_streams(tuner, each=33e6, path=24e6) == 2
    assert Tuner(0.06, None, 32, tuner.proven).streams == 2


def test_a_target_gets_the_streams_that_it_needs_and_no_more():
    assert usual_streams(Tuner(0.01, 7e6, 64), each=1e6, path=100e6, target=7e6) == 8


@pytest.mark.parametrize(("undelivered", "rate"), [(400, 100), (550, 110), (900, CATCH_UP * 100)])
def test_a_late_transfer_catches_up_within_bounds(undelivered, rate):
    pacer = Pacer(100, ends_at=10)
    pacer.steer(undelivered, now=5)
    assert pacer.rate == rate
