import numpy as np
import pytest

from intershot.timing.forecast import Forecast, Past, Step
from tests.timings import campaign


def past(compute_s, queue_s=0, **more):
    return Past((10, 1, queue_s, compute_s, 1), **more)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("step", [Step.STAGE_IN, Step.COMPUTE])
def test_the_range_holds_four_in_five_runs_that_it_has_not_seen(seed, step):
    runs = campaign(500, seed).select().runs.query("has_result and not moved")
    held = []
    for _, like in runs.groupby(["analysis", "site"]):
        earlier = []
        for run in like.itertuples():
            stage_in_s = run.fetch_s + run.prepare_s + run.ship_s
            finish_s = run.collect_s + run.write_back_s + run.orchestration_s
            seconds = (run.inputs_s, stage_in_s, run.queue_s, run.compute_s, finish_s)
            history = [Past(each, version == run.settings_version) for each, version in reversed(earlier)]
            if left := Forecast(history).remaining(step):
                held.append(left.low <= sum(seconds[step:]) <= left.high)
            earlier.append((seconds, run.settings_version))
    assert len(held) > 800
    assert 0.7 <= np.mean(held) <= 0.9


@pytest.mark.parametrize("runs", [0, 2])
def test_too_little_history_gives_no_forecast(runs):
    assert Forecast([past(100)] * runs).remaining() is None


def test_a_larger_job_takes_longer_but_queues_no_longer_and_is_less_sure():
    left = Forecast([past(98, 50, same_settings=False, work_ratio=2)] * 10).remaining()
    assert left.low < left.median == pytest.approx(250)
    assert left.high > 250


def test_runs_of_several_sizes_show_how_time_grows_with_work():
    history = [
        past(100 * size**0.5 - 2, same_settings=False, work_ratio=16 / size) for size in (1, 2, 4, 8) * 3
    ]
    assert Forecast(history).remaining() == pytest.approx((400, 400, 400), rel=0.01)


def test_enough_runs_with_the_same_settings_outweigh_all_others():
    assert Forecast([past(998, same_settings=False)] * 20 + [past(98)] * 8).remaining().high == 100


def test_time_already_spent_rules_out_the_quick_runs():
    forecast = Forecast([past(100, 1)] * 20 + [past(100, 300)] * 10)
    assert [forecast.remaining(Step.QUEUE, s).median for s in (0, 50)] == [102, 351]


def test_a_run_that_outlasts_all_history_is_not_expected_at_any_moment():
    forecast = Forecast([past(100, 5)] * 20)
    assert [forecast.remaining(Step.QUEUE, s).median for s in (105, 605)] == [201, 701]
