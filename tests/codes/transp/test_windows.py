from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from codes.transp.windows import cut
from connectors.signals import Signal
from tests.codes.transp.shots import Run, shot_signals


def switching_before_seams(**settings):
    """Four windows of a shot in which a beam switches 30 ms before each seam."""
    windows = Run(windows=4, **settings).plan.notes["windows"].values()
    first, second, third = (window["own_start_s"] - 0.03 for window in list(windows)[1:])
    signals = shot_signals(noise=0.03, beam_switches_s=(0.3, first, third, second))
    return signals, Run(signals, windows=4, **settings)


def test_four_windows_stitched_agree_with_one_whole_run(tmp_path):
    signals, run = switching_before_seams(variables=["*"])
    stitched, whole = run.result(tmp_path / "four"), Run(signals, variables=["*"]).result(tmp_path / "one")
    power = stitched.nodes[".TRANSP_OUT:PINJ"]
    for seam in stitched.quality["seams"]:
        before, at = np.interp([seam["time_s"] - 0.08, seam["time_s"]], power.axes[0].data, power.data)
        assert abs(at - before) > 1e6
        assert seam["mismatch"] < 0.01
    assert (len(stitched.quality["seams"]), stitched.shortfalls) == (3, [])
    assert stitched.nodes.keys() == whole.nodes.keys()
    for path, node in whole.nodes.items():
        if isinstance(node, Signal):
            tiny = 1e-4 * np.abs(node.data).max()
            np.testing.assert_allclose(
                stitched.nodes[path].data, node.data, rtol=0.01, atol=tiny, err_msg=path
            )


def test_too_short_an_overlap_shows_as_a_mismatch(tmp_path):
    result = switching_before_seams(overlap_s=0.02)[1].result(tmp_path)
    assert [seam["mismatch"] > 0.1 for seam in result.quality["seams"]] == [True] * 3
    assert len(result.shortfalls) == 3
    assert f"At the seam at {result.quality['seams'][0]['time_s']:g} s" in result.shortfalls[0]


def test_the_overlap_follows_the_slowing_down_time():
    def overlap_s(density_factor, **settings):
        signals = shot_signals()
        signals["electron_density.thomson"].data[:] *= density_factor
        return Run(signals, windows=2, **settings).plan.notes["quality"]["overlap_s"]

    # An 80 keV deuteron takes about 75 ms to slow down at 2.8 keV and 5e19 m^-3.
    assert overlap_s(1) == pytest.approx(5 * 0.075, rel=0.1)
    assert overlap_s(0.5) == pytest.approx(2 * overlap_s(1), rel=1e-3)
    assert overlap_s(1, beams=[]) == 0.06


def test_a_failed_window_leaves_a_named_gap(tmp_path):
    run = Run(windows=3, end_s=2)
    outputs = run.execute(tmp_path)
    outputs["186610A02"] = replace(outputs["186610A02"], exit_status=137, log="Killed")
    result, lost = run.assemble(outputs), run.plan.notes["windows"]["186610A02"]
    times_s = result.nodes[".TRANSP_OUT:TIME1D"].data
    assert np.diff(times_s).max() == pytest.approx(lost["own_end_s"] - lost["own_start_s"] + 0.02, abs=1e-4)
    assert f"for {lost['own_start_s']:g} to {lost['own_end_s']:g} s" in result.shortfalls[0]
    assert result.shortfalls[0].endswith("Killed")
    assert result.quality["seams"] == []


@given(st.integers(3, 300), st.integers(1, 64), st.floats(0, 10))
def test_windows_tile_the_run_and_each_has_its_whole_overlap(points, count, overlap_s):
    grid_s = 0.1 + 0.02 * np.arange(points)
    windows = cut(grid_s, count, overlap_s)
    assert (windows[0].own_start_s, windows[-1].own_end_s) == (grid_s[0], grid_s[-1])
    assert len(windows) <= count
    for before, after in pairwise(windows):
        assert before.own_start_s < before.own_end_s == after.own_start_s < before.end_s
        assert after.own_start_s - after.start_s >= overlap_s - 1e-6
