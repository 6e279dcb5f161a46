import numpy as np
import pytest

from codes.errors import FormatError
from codes.protocol import PieceOutput
from connectors.errors import PermanentError
from connectors.signals import Link
from tests.codes.transp import shots
from tests.codes.transp.shots import Run


def test_the_open_engine_recovers_the_stored_energy_and_is_named_by_its_own_mark(tmp_path):
    result = Run(beams=[]).result(tmp_path)
    energy, volume = (result.nodes[f".TRANSP_OUT:{name}"] for name in ("UTHRM", "DVOL"))
    truth_j = [shots.thermal_energy_j(time_s) for time_s in energy.axes[1].data]
    assert (energy.data * volume.data).sum(axis=1) == pytest.approx(truth_j, rel=0.01)
    assert result.quality["kinetic_over_magnetic_energy"] == pytest.approx(1, abs=0.01)
    assert result.engine == result.nodes[":NAME_OF_CODE"] == "intershot-powerbalance"
    assert result.shortfalls == []
    assert result.nodes.keys() <= Run().code.tree_model().nodes.keys()


def test_what_the_engine_withholds_is_a_shortfall(tmp_path):
    result = Run(end_s=0.5, namelist={"nllh": True}).result(tmp_path)
    assert "NLLH" in result.shortfalls[0]
    assert "CONDE" in result.shortfalls[1]
    assert ".TRANSP_OUT:CONDE" not in result.nodes


@pytest.fixture(scope="module")
def mast(data):
    """Assembles a real TRANSP run's CDF as if it were our run's."""
    cdf = Run().code.parse("x.CDF", (data / "transp/pyrokinetics_mast/22769Q02.CDF").read_bytes())

    def assemble(**settings):
        run = Run(start_s=0.1, **{"end_s": 0.2} | settings)
        return cdf, run.assemble({"186610A01": PieceOutput(0, "", {"186610A01.CDF": cdf})})

    return assemble


def test_a_real_cdf_is_laid_out_as_omfit_reads_it(mast):
    cdf, result = mast()
    nodes = result.nodes
    assert (result.engine, result.engine_version) == ("site engine", "21.4.0")
    assert nodes[".OUTPUTS.TWO_D:CONDE"] == Link(".TRANSP_OUT:CONDE")
    assert nodes[".OUTPUTS.ONE_D:TIME1D"] == Link(".TRANSP_OUT:TIME1D")
    labels = [nodes[f".OUTPUTS.TWO_D:TE:{label}"] for label in ("LABEL", "RPLABEL", "UNITS", "XAXIS")]
    assert labels == ["ELECTRON TEMPERATURE (EV)", "ELECTRON TEMPERATURE", "EV", "X"]
    conde = nodes[".TRANSP_OUT:CONDE"]
    for ours, theirs in zip((conde, *conde.axes), (cdf["CONDE"], cdf["XB"][0], cdf["TIME3"]), strict=True):
        np.testing.assert_array_equal(ours.data, theirs)
    assert all(node != "" for node in nodes.values())


def test_chosen_variables_bring_their_axes_and_an_unknown_one_is_a_shortfall(mast):
    result = mast(variables=["bpt*", "q", "nosuch"])[1]
    stored = {path.split(":")[1] for path in result.nodes if path.startswith(".TRANSP_OUT")}
    assert {name for name in stored if not name.startswith("BPT")} == {"Q", "XB", "TIME1D", "TIME2D"}
    assert {"BPTE", "BPTI"} < stored
    assert result.shortfalls == ["The engine gave no variable NOSUCH."]


def test_a_cdf_that_stops_early_is_no_result(mast):
    with pytest.raises(PermanentError, match="stopped early, at 0"):
        mast(end_s=3)


@pytest.mark.parametrize(
    ("files", "message"),
    [({}, "left no 186610A01.CDF"), ({"186610A01.CDF": FormatError("cut off")}, "cut off")],
)
def test_a_run_without_a_readable_cdf_fails(files, message):
    with pytest.raises(PermanentError, match=message):
        Run(end_s=0.3).assemble({"186610A01": PieceOutput(0, "", files)})
