import shutil
import subprocess
import sys
import tomllib
from itertools import islice

import numpy as np
import pytest
import tomli_w

from codes.errors import NothingToAnalyseError
from codes.protocol import Engine
from intershot.simulator.tokamak.machine import DEAD_PROBE, NAN_CHANNEL, Tokamak
from tests.chain import analyse
from tests.intershot.simulator.errors import energy_errors, errors_from_truth
from tests.needs import program

SHOT = Tokamak.first_shot
STATED_ERRORS = {"axis_mm": 15, "boundary_mm": 2, "q95": 1, "li": 3, "volume": 1, "wmhd": 4}
A_FEW_MS = [200.0, 1500.0, 2600.0]


@pytest.fixture(scope="module")
def efit01(tmp_path_factory):
    return analyse(Tokamak(), SHOT, "efit01", tmp_path_factory.mktemp("efit01"))


def beyond_stated_errors(result):
    errors = errors_from_truth(result.nodes, Tokamak().truth(SHOT))
    return {name: values.max() for name, values in errors.items() if not values.max() < STATED_ERRORS[name]}


def test_a_shot_is_reconstructed_at_a_hundred_slices_within_the_stated_errors(efit01):
    assert not efit01.shortfalls
    assert not efit01.quality["dropped_channels"]
    assert efit01.quality["slices"] >= 100
    assert not beyond_stated_errors(efit01)


@pytest.fixture(scope="module")
def transp(efit01, tmp_path_factory):
    return analyse(Tokamak(), SHOT, "transp", tmp_path_factory.mktemp("transp"), upstream={"efit01": efit01})


@pytest.mark.parametrize("name", ["CONDE", "CONDI"])
def test_heat_flows_down_the_gradient_at_mid_radius_while_the_beams_are_on(transp, name):
    diffusivity_cm2_s = transp.nodes[f".TRANSP_OUT:{name}"]
    rho, time_s = (axis.data for axis in diffusivity_cm2_s.axes)
    heated = diffusivity_cm2_s.data[(time_s > 1.1) & (time_s < 2.0), np.searchsorted(rho, 0.5)]
    assert 0 < heated.min() < heated.max() < 2e4


def test_transp_finds_the_stored_energy_within_three_percent_at_every_time(transp):
    assert not transp.shortfalls
    errors = energy_errors(transp.nodes, Tokamak().truth(SHOT))
    assert len(errors["uthrm"]) > 100
    assert errors["uthrm"].max() < 3
    assert errors["utotl"].max() < 3


def test_the_real_efit_takes_the_tables_and_finds_the_same_plasma(tmp_path):
    efit = program("efit")
    link_efit = Tokamak().install(tmp_path)
    efund = ["sh", "-c", 'ulimit -s unlimited; "$0" 65', shutil.which("efund")]
    subprocess.run(efund, cwd=link_efit / "green" / "0", check=True, capture_output=True)
    engine = Engine(name="EFIT", command=(str(efit),), environment={"link_efit": str(link_efit)})
    result = analyse(Tokamak(), SHOT, "efit01", tmp_path, engine, times_ms=A_FEW_MS)
    assert (result.engine, result.quality["slices"]) == ("EFIT", 3)
    assert not beyond_stated_errors(result)


def test_signals_left_uncorrected_spoil_the_fit(tmp_path):
    class Careless(Tokamak):
        def analyses(self, folder):
            tables = super().analyses(folder)
            for key in ("offset_ms", "drift_ms"):
                del tables["efit01"]["setup"]["probes"][key]
            return tables

    assert "χ² is above" in analyse(Careless(), SHOT, "efit01", tmp_path, times_ms=[1500.0]).shortfalls[0]


@pytest.mark.parametrize(("flaw", "channel"), [("dead_probe", DEAD_PROBE), ("nan_channel", NAN_CHANNEL)])
def test_a_flawed_channel_is_named_and_the_fit_goes_on(flaw, channel, tmp_path):
    result = analyse(Tokamak(flaws={SHOT: flaw}), SHOT, "efit01", tmp_path, times_ms=A_FEW_MS)
    assert list(result.quality["dropped_channels"]) == [channel]
    assert not beyond_stated_errors(result)


def test_a_shot_without_plasma_is_skipped(tmp_path):
    tokamak = Tokamak(flaws={SHOT: "no_plasma"})
    with pytest.raises(NothingToAnalyseError, match="No plasma"):
        analyse(tokamak, SHOT, "efit01", tmp_path)
    assert not tokamak.data(SHOT)["kinetics"][".THOMSON:TE"].data.any()


def test_a_shot_is_decided_by_the_seed_and_its_number():
    def current(tokamak, shot):
        return tokamak.data(shot)["magnetics"][".MAGNETICS:IP"].data

    first, second = islice(Tokamak().shot_numbers(), 2)
    original = current(Tokamak(), first)
    for other in (current(Tokamak(), second), current(Tokamak(seed=1), first)):
        assert abs(other - original).max() > 0.02
    assert np.array_equal(current(Tokamak(), first), original)


def test_the_tree_has_a_node_for_all_the_data_and_mdsplus_takes_its_names():
    tokamak = Tokamak()
    phases = tokamak.data(SHOT)
    assert list(phases) == ["magnetics", "kinetics"]
    assert set(tokamak.tree_model().nodes) == {*phases["magnetics"], *phases["kinetics"]}
    assert max(len(name) for path in tokamak.tree_model().nodes for name in path[1:].split(":")) <= 12
    assert np.array_equal(phases["magnetics"][".TRUTH:Q95"].data, tokamak.truth(SHOT).q95)


def test_the_analyses_can_be_written_to_a_facility_file(tmp_path):
    tables = Tokamak().analyses(tmp_path)
    assert tomllib.loads(tomli_w.dumps(tables)) == tables


def test_the_truth_owes_nothing_to_our_engines():
    script = (
        "import sys, intershot.simulator.tokamak.machine; sys.exit(any('.engine' in m for m in sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
