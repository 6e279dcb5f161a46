"""The same plasma, given in each of the ways that TRANSP takes it."""

import gzip
from dataclasses import replace

import numpy as np
import pytest

from codes.transp.engine.analysis import analyse
from codes.transp.engine.bundle import Bundle, Series
from codes.transp.engine.output import to_cdf
from codes.transp.formats.ufile import Scalar
from connectors.errors import PermanentError
from tests.codes.transp.engine.bundles import MAJOR_M, MINOR_M, RHO, THETA, TIMES_S, circular

ENDS_S = TIMES_S[[0, -1]]


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return circular().run(tmp_path_factory.mktemp("plain"))


def assert_same(cdf, other, rtol=1e-3):
    for name in ("DVOL", "SURF", "UTHRM", "POHT", "TAUEA"):
        np.testing.assert_allclose(cdf[name], other[name], rtol=rtol, err_msg=name)


def test_axes_may_come_in_either_order_and_direction(plain, tmp_path):
    inputs = circular()
    for trigraph, ufile in inputs.ufiles.items():
        axes = tuple(replace(axis, values=axis.values[::-1]) for axis in ufile.axes[::-1])
        function = replace(ufile.function, values=np.flip(ufile.function.values.T))
        inputs.ufiles[trigraph] = replace(ufile, axes=axes, function=function)
    assert_same(inputs.run(tmp_path), plain)


def test_labels_give_the_units_and_signs_do_not_matter(plain, tmp_path):
    inputs = circular().add("NER", "m^-3", 4e19, ENDS_S, RHO).add("CUR", "MA", -1, ENDS_S)
    inputs.add("TER", "keV", 0.1 + 2 * (1 - RHO**2), ENDS_S, RHO).add("RBZ", "Tesla*m", -3.4, ENDS_S)
    assert_same(inputs.run(tmp_path), plain)


@pytest.mark.parametrize(("code", "axis"), [(-4, RHO), (-8, RHO**2)])
def test_profiles_may_be_on_other_radial_coordinates(plain, tmp_path, code, axis):
    inputs = circular().add("TER", "eV", 100 + 2000 * (1 - RHO**2), ENDS_S, axis)
    assert_same(inputs.run(tmp_path, nriter=code), plain, rtol=5e-3)


def test_surfaces_may_turn_clockwise_and_be_left_open(plain, tmp_path):
    inputs, angles = circular(), THETA[:-1:2]
    inputs.add("RFS", "m", MAJOR_M + MINOR_M * np.outer(np.cos(angles), RHO), ENDS_S, angles, RHO)
    inputs.add("ZFS", "m", -MINOR_M * np.outer(np.sin(angles), RHO), ENDS_S, angles, RHO)
    assert_same(inputs.run(tmp_path), plain)


def test_scaled_moments_give_the_same_surfaces_as_points(tmp_path):
    points, triangular_m = circular(), 0.05
    r_m = (
        MAJOR_M + MINOR_M * np.outer(np.cos(THETA), RHO) + triangular_m * np.outer(np.cos(3 * THETA), RHO**2)
    )
    points.add("RFS", "m", r_m, ENDS_S, THETA, RHO)
    moments = np.zeros((4, 4))
    moments[0], moments[3, 1] = [MAJOR_M, MINOR_M, 0, triangular_m], MINOR_M
    inputs = circular().without("RFS", "ZFS")
    inputs.add("MMX", "m", moments.ravel(), ENDS_S, RHO, np.arange(1.0, 17), scalars=(Scalar("MMX_MAXE", 2),))
    assert_same(inputs.run(tmp_path / "moments"), points.run(tmp_path / "points"))


def test_ufiles_are_found_in_inputdir_zipped_and_in_any_case(plain, tmp_path):
    namelist = circular().write(tmp_path, inputdir="data")
    (tmp_path / "data").mkdir()
    for path in list(tmp_path.glob("T7.*")):
        (tmp_path / "data" / f"{path.name.lower()}.gz").write_bytes(gzip.compress(path.read_bytes()))
        path.unlink()
    assert_same(to_cdf(analyse(Bundle(namelist)), "7A01"), plain)


def test_output_times_fall_on_steps_from_the_start(tmp_path):
    cdf = circular().run(tmp_path, tinit=0.113, ftime=0.2, sedit=0.025)
    assert cdf["TIME"] == pytest.approx([0.113, 0.138, 0.163, 0.188])
    assert circular().run(tmp_path, tinit=0.3, ftime=0.3)["TIME3"] == pytest.approx([0.3])


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"tinit": 500, "ftime": 501}, "T7.NER covers 0 to 2 s, and the run is from 500"),
        ({"ftime": 0.1}, "give no times"),
        ({"tinit": [0, 5]}, "TINIT has several values"),
        ({"sedit": 1e-9}, "over 20000 times"),
        ({"nzones": 10**6}, "NZONES must be a whole number from 4 to 400"),
        ({"sedit": "fast"}, "SEDIT in the namelist must be a number"),
        ({"nriter": 3}, "NRITER=3"),
        ({"xzeffi": 7.0}, "Zeff reaches 7"),
        ({"lpredictive_mode": 3}, "only interprets"),
        ({"extrfs": ""}, "names no geometry"),
    ],
)
def test_a_namelist_that_cannot_be_run_is_refused_with_the_cause(tmp_path, values, message):
    with pytest.raises(PermanentError, match=message):
        circular().run(tmp_path, **values)


@pytest.mark.parametrize(
    ("ufile", "message"),
    [
        (("TER", "furlongs", 1, ENDS_S, RHO), "T7.TER: Units of 'furlongs'"),
        (("TER", "eV", 2, ENDS_S, RHO), "TER ufile reaches 2 eV"),
        (("NER", "cm**-3", 4e19, ENDS_S, RHO), "NER ufile reaches"),
        (("TER", "eV", 1e3, ENDS_S), "T7.TER needs data on 2 axes"),
        (("CUR", "A", 1e6, np.array([0, 2, 1.0])), "out of order"),
        (("RBZ", "T.cm", 0, ENDS_S), "toroidal field is zero at"),
        (("CUR", "", 1.0, ENDS_S), "current in A is at most 1: check the units of CUR"),
        (("RBZ", "", 3.4, ENDS_S), "safety factor at the edge is at most 0.02"),
        (("ZFS", "m", 0, ENDS_S, THETA, RHO), "not nested"),
    ],
)
def test_a_ufile_that_cannot_be_used_is_refused_with_the_cause(tmp_path, ufile, message):
    with pytest.raises(PermanentError, match=message):
        circular().add(*ufile).run(tmp_path)


def test_a_later_block_is_refused_only_if_it_changes_what_the_run_uses(tmp_path):
    inputs = circular()
    inputs.updates = {0.55: {"nptcls": 1}, 5.0: {"xzeffi": 3.0}}
    assert inputs.run(tmp_path).attributes["WITHHELD"] == ""
    with pytest.raises(PermanentError, match="changes XZEFFI at 5 s"):
        inputs.run(tmp_path, ftime=6)


def test_a_mean_over_an_interval_is_exact_across_steps_and_ends():
    pulse = Series("pulse", np.array([1, 1, 2, 3.0]), np.array([0, 4, 4, 2.0]))
    assert pulse.mean(np.array([0, 0.5, 2, 2.0]), np.array([1, 1.5, 3, 5.0])) == pytest.approx(
        [0, 2, 3, 7 / 3]
    )


def test_surfaces_in_metres_without_units_are_refused(tmp_path):
    inputs = circular()
    for trigraph in ("RFS", "ZFS"):
        ufile = inputs.ufiles[trigraph]
        inputs.ufiles[trigraph] = replace(ufile, function=replace(ufile.function, units=""))
    with pytest.raises(PermanentError, match=r"minor radius in m is at most 0\.006"):
        inputs.run(tmp_path)


@pytest.mark.parametrize("label", ["Te keV", "Te (keV)", "Te\t\t       keV", "Te                 keV"])
def test_units_count_outside_their_columns(plain, tmp_path, label):
    namelist = circular().add("TER", "keV", 0.1 + 2 * (1 - RHO**2), ENDS_S, RHO).write(tmp_path)
    path = tmp_path / "T7.TER"
    path.write_text(path.read_text().replace(f"{'TER':20}keV", label))
    assert_same(to_cdf(analyse(Bundle(namelist)), "7A01"), plain)


def test_what_a_short_bundle_leaves_open_is_noted(plain, tmp_path):
    inputs = circular().add("NER", "cm**-3", 4e13, ENDS_S, RHO[:21])
    cdf = inputs.run(tmp_path, stedit=0.02, **dict.fromkeys(("sedit", "backz", "aplasm", "xzimp", "aimp")))
    assert_same(cdf, plain)
    for note in ("main ions are deuterium", "impurity is carbon", "T7.NER covers radii from 0 to 0.5"):
        assert note in cdf.attributes["ASSUMED"]
