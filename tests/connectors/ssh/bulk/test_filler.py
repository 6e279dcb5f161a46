from contextlib import closing

import pytest

from connectors.route import BEST_EFFORT
from connectors.ssh.bulk.filler import carried_mbps, goodput_mbps
from connectors.ssh.bulk.pool import Pool
from connectors.ssh.login import Login

MEGABIT = 125_000


def each_tenth_of_a_second(megabits):
    return [(tick / 10, count * MEGABIT) for tick, count in enumerate(megabits)]


def test_neither_the_start_nor_the_slowest_streams_end_counts():
    samples = each_tenth_of_a_second([0, 0, 5, 15, 25, 35, 45, 55, 65, 75, 85, 92, 94, 96, 100])
    assert carried_mbps(samples, 100 * MEGABIT, offered_mbps=200) == pytest.approx(100)


def test_a_backlog_that_arrives_late_is_not_taken_for_more_than_was_offered():
    samples = each_tenth_of_a_second([0, 5, 20, 46, 73, 93, 100])
    assert carried_mbps(samples, 100 * MEGABIT, offered_mbps=200) == 200


def test_what_is_confirmed_only_at_the_end_still_counts():
    samples = each_tenth_of_a_second([0, 0, 0, 0, 0, 100])
    assert carried_mbps(samples, 100 * MEGABIT, offered_mbps=250) == pytest.approx(200)


@pytest.mark.parametrize("outwards", [True, False])
def test_a_short_probe_finds_some_goodput_and_no_more_than_it_offered(site_sshd, outwards):
    with closing(Pool(Login(**site_sshd.login), BEST_EFFORT)) as pool:
        pool.ask("true")
        for rate_mbps in (1, 40):
            assert 0 < goodput_mbps(pool, rate_mbps, 0.5, outwards=outwards) <= rate_mbps
