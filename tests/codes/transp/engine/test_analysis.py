"""The physics on a circular plasma, where the answers are known."""

import numpy as np
import pytest

from tests.codes.transp.engine.bundles import (
    CURRENT_A,
    FIELD_T,
    MAJOR_M,
    MINOR_M,
    RHO,
    TIMES_S,
    circular,
    integral,
    with_beam,
)

ENDS_S = TIMES_S[[0, -1]]
VOLUME_M3 = 2 * np.pi**2 * MAJOR_M * MINOR_M**2
CHARGE_C = 1.602177e-19
ICRF = {"nlicrf": True, "nicha": 1, "prficha": 2e6, "tonicha": 0.0, "tofficha": 9.0, "frmini": 0.05}
ECH = {"nlech": True, "nantech": 1, "powech": 1e6, "techon": 0.0, "techoff": 9.0, "xecech": 240.0}
ECH |= {"zecech": 0.0, "thetech": 90.0, "phaiech": 180.0}


def uniform(temperature_ev=2000):
    return (
        circular().add("TER", "eV", temperature_ev, ENDS_S, RHO).add("TI2", "eV", temperature_ev, ENDS_S, RHO)
    )


def peak(cdf, name):
    return cdf["X"][0, cdf[name][0].argmax()]


def test_a_torus_has_its_volume_area_current_and_energy(tmp_path):
    cdf = circular().run(tmp_path)
    assert cdf["PVOL"] == pytest.approx(1e6 * VOLUME_M3, rel=1e-4)
    assert cdf["SURF"][:, -1] == pytest.approx(4e4 * np.pi**2 * MAJOR_M * MINOR_M, rel=1e-4)
    assert (cdf["CUR"] * cdf["DAREA"]).sum(axis=1) == pytest.approx(CURRENT_A, rel=1e-4)
    energy_j = 1.5 * CHARGE_C * 4e19 * (1100 + 850 * 5 / 6) * VOLUME_M3
    assert integral(cdf, "UTHRM") == pytest.approx(energy_j, rel=1e-3)
    assert cdf["TAUEA"] == pytest.approx(energy_j / cdf["POHT"], rel=1e-3)


def test_diffusivity_carries_the_net_heating_down_the_gradient(tmp_path):
    cdf = circular().run(tmp_path)
    net_w = np.cumsum((cdf["POH"] - cdf["QIE"] - cdf["PRAD"]) * cdf["DVOL"], axis=1)[0, 19]
    gradient_j_m = CHARGE_C * 2000 / MINOR_M
    flux_w_m2 = net_w / (2 * np.pi**2 * MAJOR_M * MINOR_M)
    assert cdf["CONDE"][0, 19] == pytest.approx(1e4 * flux_w_m2 / (4e19 * gradient_j_m), rel=1e-3)


def test_a_rising_temperature_takes_its_share_of_the_heating(tmp_path):
    cdf = circular().add("TER", "eV", 1000 + 100 * ENDS_S[:, None], ENDS_S, RHO).run(tmp_path)
    assert integral(cdf, "GAINE") == pytest.approx(1.5 * CHARGE_C * 4e19 * 100 * VOLUME_M3, rel=1e-3)


def test_a_cold_plasma_without_q_relaxes_to_spitzer_s_resistance(tmp_path):
    cdf = uniform(15).without("QPR").add("NER", "cm**-3", 1e15, ENDS_S, RHO).run(tmp_path, xzeffi=1.0)
    resistivity_ohm_m = 5.2e-5 * 9.84 / 15**1.5
    expected_w = CURRENT_A**2 * resistivity_ohm_m * 2 * MAJOR_M / MINOR_M**2
    assert cdf["POHT"] == pytest.approx(expected_w, rel=0.04)


def test_a_coarse_q_that_soars_at_the_separatrix_gives_a_smooth_current(tmp_path):
    rho = RHO[::2]
    cdf = (
        circular().add("QPR", "", np.append(1 + 2.2 * rho[:-1] ** 2, 9), ENDS_S, rho).run(tmp_path, nzones=80)
    )
    assert (np.diff(cdf["CUR"][0, 2:72]) < 0).all()
    assert (np.diff(cdf["CUR"][0, 72:]) <= 0).all()


def test_a_clean_plasma_radiates_bremsstrahlung_and_a_bolometer_overrides_it(tmp_path):
    cdf = uniform().run(tmp_path, xzeffi=1.0)
    assert cdf["PRAD"] == pytest.approx(1.69e-32 * 4e13**2 * np.sqrt(2000), rel=0.01)
    assert (uniform().run(tmp_path, xzeffi=1.0, nlrad_cy=True)["PRAD"] > cdf["PRAD"]).all()
    assert uniform().add("BOL", "W/m3", 1e4, ENDS_S, RHO).run(tmp_path)["PRAD"] == pytest.approx(0.01)


@pytest.mark.parametrize("charge", [6, 7, 8, 10, 18])
def test_a_hot_impurity_radiates_a_little_more_than_its_bremsstrahlung(tmp_path, charge):
    cdf = uniform(30_000).run(tmp_path, xzimp=float(charge))
    assert 0.95 < cdf["PRAD"][0, 0] / (2 * 1.69e-32 * 4e13**2 * np.sqrt(30_000)) < 1.5


def test_a_steady_beam_s_power_is_all_accounted_for(tmp_path):
    cdf = with_beam(circular(), 2e6).run(tmp_path, ftime=1.0)
    parts = [cdf[name][-1] for name in ("BPSHI", "BPLIM", "BPTE", "BPTI", "BPTH")]
    assert min(parts) > 0
    assert sum(parts) == pytest.approx(2e6, rel=1e-4)
    assert cdf["BPTE"][0] == 0


def test_one_energy_slows_down_as_stix_s_steady_solution(tmp_path):
    inputs = uniform()
    inputs.values |= {"nlbeam": True, "nbeam": 1, "rtcena": 130.0, "pinja": 1e6, "einja": 8e4}
    cdf = inputs.run(tmp_path, ftime=1.0, xzeffi=1.0, tbona=0.0, tboffa=9.0, ffulla=1.0, fhalfa=0.0)
    absorbed_w = cdf["BPCAP"][-1] - cdf["BPLIM"][-1]
    critical_ev, spitzer_s = 14.8 * 2 * 2000 / 2 ** (2 / 3), 6.27e8 * 2 * 2000**1.5 / (4e13 * 16.33)
    energy = np.linspace(3000, 8e4, 10_000)
    to_ions = np.trapezoid(1 / (1 + (energy / critical_ev) ** 1.5), energy) / 8e4
    assert cdf["BPTI"][-1] == pytest.approx(to_ions * absorbed_w, rel=0.01)
    lifetime_s = spitzer_s / 3 * np.log((8e4**1.5 + critical_ev**1.5) / (3000**1.5 + critical_ev**1.5))
    assert integral(cdf, "BDENS")[-1] == pytest.approx(lifetime_s * absorbed_w / (8e4 * CHARGE_C), rel=0.03)
    np.testing.assert_allclose(cdf["NI"] + cdf["BDENS"], cdf["NE"], rtol=1e-5)


def test_a_beam_blip_between_output_times_still_delivers_its_energy(tmp_path):
    times_s = np.array([0, 0.505, 0.506, 0.507, 2])
    cdf = with_beam(uniform(), np.array([0, 0, 2e6, 0, 0]), times_s).run(tmp_path, ftime=0.9, sedit=0.01)
    assert not cdf["PINJ"].any()
    assert 0.8 * 2e3 < 0.01 * (cdf["BPTE"] + cdf["BPTI"] + cdf["BPTH"]).sum() < 1.05 * 2e3


def test_a_counter_beam_loses_more_ions_and_a_raised_one_misses_the_core(tmp_path):
    def run(**values):
        return with_beam(circular(), 2e6).run(tmp_path, **values)

    co = run()
    assert (run(nlco=False)["BPLIM"] > 2 * co["BPLIM"]).all()
    assert run(xybsca=40.0)["PBI"][-1, 0] < co["PBI"][-1, 0] / 10
    assert run(rtcena=300.0)["BPSHI"] == pytest.approx(2e6)


def test_a_later_start_agrees_once_its_fast_ions_have_built_up(tmp_path):
    temperature = (100 + 2000 * (1 - RHO**2)) * (1 + 0.2 * np.sin(9 * TIMES_S[:, None]))
    inputs = with_beam(
        circular().add("TER", "eV", temperature, TIMES_S, RHO), np.where(TIMES_S < 0.97, 1e6, 4e6)
    )
    whole, window = inputs.run(tmp_path, tinit=0.2, ftime=1.5), inputs.run(tmp_path, tinit=0.7, ftime=1.2)
    for name in whole.variables:
        expected = whole[name][40:51]
        np.testing.assert_allclose(
            window[name][15:], expected, atol=1e-4 * np.abs(expected).max() + 1e-12, err_msg=name
        )
    assert window["BPTI"][1] < 0.5 * whole["BPTI"][26]


def test_without_beams_a_later_start_agrees_at_once(tmp_path):
    inputs = circular().add("NER", "cm**-3", 4e13 + 1e13 * np.sin(9 * TIMES_S[:, None]), TIMES_S, RHO)
    whole, window = inputs.run(tmp_path, tinit=0.2, ftime=1.0), inputs.run(tmp_path, tinit=0.6, ftime=0.7)
    np.testing.assert_allclose(window["CONDE"], whole["CONDE"][20:26], rtol=1e-4)


def test_icrf_heats_round_the_minority_s_resonance(tmp_path):
    frequency_hz = 15.36e6 * FIELD_T * MAJOR_M / (MAJOR_M + MINOR_M / 2)
    cdf = uniform().run(tmp_path, **ICRF, frqicha=frequency_hz)
    assert integral(cdf, "PEICH", "PIICH") == pytest.approx(2e6, rel=1e-4)
    assert peak(cdf, "PEICH") == pytest.approx(0.5, abs=0.02)
    thinner = uniform().run(tmp_path, **ICRF | {"frmini": 0.005}, frqicha=frequency_hz)
    assert (integral(thinner, "PEICH") > 1.5 * integral(cdf, "PEICH")).all()


def test_icrf_without_a_frequency_is_central_and_says_so(tmp_path):
    cdf = uniform().add("RFP", "kW", 500, ENDS_S).run(tmp_path)
    assert cdf["PICHTOT"] == pytest.approx(5e5)
    assert "resonance is on the magnetic axis" in cdf.attributes["ASSUMED"]


def test_ech_heats_electrons_at_the_second_harmonic(tmp_path):
    cdf = uniform().run(tmp_path, **ECH, freqech=2 * 28e9 * FIELD_T * MAJOR_M / (MAJOR_M - MINOR_M / 2))
    assert integral(cdf, "PEECH") == pytest.approx(1e6, rel=1e-4)
    assert peak(cdf, "PEECH") == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize(
    ("values", "named", "absent", "present"),
    [
        ({"nllh": True}, "NLLH", "TAUEA H98Y2 CONDE CONDI", "POH PRAD"),
        ({"nlbeam": True, "nbeam": 1}, "PINJA", "PBE PINJ UTOTL TAUEA CONDE CONDI", "POH"),
        ({"nlbeam": True, "nmdifb": 3}, "NMDIFB", "PBI TAUEA", "POH"),
        ({"nlicrf": True}, "NLICRF", "PEICH TAUEA CONDI", "PBE"),
        (ICRF | {"frqicha": 9e7}, "outside the plasma", "PIICH TAUEA", "PBE"),
        (ECH | {"freqech": 5.6e10}, "cut off", "PEECH TAUEA CONDE", "CONDI"),
        ({"nltoray": True}, "NANTECH", "PEECH CONDE", "CONDI"),
        ({"npel": 2}, "NPEL", "CONDE CONDI", "TAUEA"),
        ({"aplasm": 3.0}, "tritium", "TAUEA", "POH"),
        ({"xzimp": 74.0, "aimp": 184.0}, "Z=74", "PRAD CONDE", "TAUEA CONDI"),
        ({"extti2": ""}, "TI2", "QIE CONDE CONDI TEE", "TAUEA"),
    ],
)
def test_what_cannot_be_accounted_for_is_named_and_what_needs_it_withheld(
    tmp_path, values, named, absent, present
):
    cdf = circular().run(tmp_path, **values)
    cause, consequence = cdf.attributes["WITHHELD"].splitlines()
    assert named in cause
    assert all(name in consequence and name not in cdf for name in absent.split())
    assert all(name in cdf for name in [*present.split(), "UTHRM"])
    assert all(np.isfinite(variable.values).all() for variable in cdf.variables.values())
