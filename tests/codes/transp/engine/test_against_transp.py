"""The engine against a real TRANSP run, MAST 22769Q02."""

import numpy as np
import pytest

from codes.transp.engine.balance import Species, balance, confinement_s, ipb98y2_s
from codes.transp.engine.geometry import measure
from codes.transp.engine.grid import to_centres
from codes.transp.engine.plasma import Ion, Plasma
from codes.transp.engine.surfaces import from_moments, inside_boundary
from codes.transp.formats.cdf import read_cdf
from codes.transp.interpolation import cubic_weights
from tests.codes.transp.engine.bundles import integral, mast, moments_cm

HALF_STEPS = np.linspace(0, 1, 101)
SETTLED = slice(20, 75)
"""From 20 ms after the start, when TRANSP's fast ions have built up."""


@pytest.fixture(scope="module")
def transp(data):
    return read_cdf(data / "transp/pyrokinetics_mast/22769Q02.CDF")


def geometry_of(cdf):
    outwards = cubic_weights(HALF_STEPS, np.linspace(0, 1, 51))
    return measure(cdf["TIME3"], *(outwards @ part for part in from_moments(moments_cm(cdf) / 100)))


@pytest.fixture(scope="module")
def given_sources(transp):
    """Our geometry, exchange, time derivatives and convection, with TRANSP's profiles and sources."""

    def si(*names):
        return 1e6 * sum(transp[name].astype(float) for name in names)

    times_s, te, ti = (transp[name].astype(float) for name in ("TIME3", "TE", "TI"))
    ions = (Ion(1, 2, si("ND")), Ion(6, 12, si("NIMP"), is_impurity=True))
    plasma, geometry = Plasma(si("NE"), te, ti, transp["ZEFFP"], ions), geometry_of(transp)
    exchange = plasma.exchange_w_m3()
    electrons = Species(si("NE"), te, si("POH", "PBE"), -exchange, si("PRAD", "PION"), si("SBE", "SCEE"))
    ions = Species(plasma.ni_m3, ti, si("PBI", "PBTH"), exchange, si("P0NET"), si("SBTH", "SCEE"))
    return geometry, plasma, balance(times_s, geometry, electrons), balance(times_s, geometry, ions)


@pytest.fixture(scope="module")
def ours(transp, tmp_path_factory):
    return mast(transp).run(tmp_path_factory.mktemp("mast"))


def median_error(found, expected):
    return np.median(np.abs(found / expected - 1))


def mid_radius(transp, profile):
    return profile[:, (transp["XB"][0] >= 0.25) & (transp["XB"][0] <= 0.8)]


def test_stored_energy_is_within_one_percent(transp, given_sources):
    _, _, electrons, ions = given_sources
    np.testing.assert_allclose(
        (electrons.energy_j + ions.energy_j)[:, -1], integral(transp, "UTHRM"), rtol=0.01
    )


def test_confinement_time_is_within_five_percent(transp, given_sources):
    assert median_error(confinement_s(*given_sources[2:])[:, -1], transp["TAUEA"]) < 0.05


def test_h98_is_within_five_percent(transp, given_sources):
    geometry, plasma, electrons, ions = given_sources
    loss_w = (electrons.outflow_w + ions.outflow_w)[:, -1]
    scaling_s = ipb98y2_s(geometry, plasma, transp["PCUR"], transp["BZXR"] / 100, loss_w)
    assert median_error(confinement_s(electrons, ions)[1:, -1] / scaling_s[1:], transp["H98Y2"][1:]) < 0.05


@pytest.mark.parametrize(("name", "index", "tolerance"), [("CONDE", 2, 0.1), ("CONDI", 3, 0.25)])
def test_diffusivity_agrees_at_mid_radius(transp, given_sources, name, index, tolerance):
    found = 1e4 * given_sources[index].diffusivity_m2_s
    assert median_error(mid_radius(transp, found), mid_radius(transp, transp[name])) < tolerance


def test_exchange_is_within_five_percent(transp, given_sources):
    assert median_error(given_sources[1].exchange_w_m3() / 1e6, transp["QIE"]) < 0.05


def test_every_name_that_both_write_has_transp_s_units_and_grid(transp, ours):
    assert set(ours.variables) - set(transp.variables) == {"PEICH", "PIICH", "PICHTOT", "PEECH"}
    for name in set(ours.variables) & set(transp.variables):
        mine, theirs = ours.variables[name], transp.variables[name]
        assert (mine.units, mine.dimensions) == (theirs.units, theirs.dimensions), name


@pytest.mark.parametrize(
    ("names", "tolerance"),
    [
        ("X XB DVOL DAREA SURF GXI RMNMP RMJMP ELONG PVOL RAXIS TRFLX PLFLX Q UE NIMP", 0.002),
        ("TRIANG CUR UTHRM PINJ", 0.03),
        ("POHT BPTE H98Y2", 0.08),
        ("CURBS ETA_SNC TAUEA BPSHI", 0.2),
        ("BPTI", 0.5),
    ],
)
def test_from_the_run_s_inputs_our_own_models_come_this_close(transp, ours, names, tolerance):
    for name in names.split():
        assert median_error(ours[name][SETTLED], transp[name][SETTLED]) < tolerance, name


@pytest.mark.parametrize("name", ["pyrokinetics_mast/22769Q02.CDF", "eqdsk_from_cdf/123000X78.CDF"])
def test_surfaces_modelled_from_the_boundary_hold_about_the_real_ones_energy(data, name):
    cdf = read_cdf(data / "transp" / name)
    boundary = from_moments(moments_cm(cdf)[:, -1] / 100)
    real, modelled = geometry_of(cdf), measure(cdf["TIME3"], *inside_boundary(*boundary, HALF_STEPS))

    def energy(geometry):
        r_over_a = to_centres(geometry.minor_radius_m) / geometry.minor_radius_m[:, -1:]
        return geometry.total((1 - r_over_a**2) ** 2)

    assert median_error(energy(modelled), energy(real)) < 0.06
    assert median_error(modelled.axis_r_m, real.axis_r_m) < 0.02
