from dataclasses import replace

import numpy as np
import pytest

from codes.errors import NothingToAnalyseError
from connectors.errors import PermanentError
from connectors.signals import Missing, Signal
from tests.codes.transp import shots
from tests.codes.transp.shots import Run, changed, shot_signals

TE, TI = "electron_temperature.thomson", "ion_temperature.cer"


def error_of(run, trigraph, truth):
    """The worst relative error inside rho 0.9."""
    values, rho, times_s = run.ufile(trigraph)
    return np.abs(values / truth(rho[:, None], times_s) - 1)[rho <= 0.9].max()


def test_profiles_measured_in_r_and_z_come_out_on_rho_in_transps_units():
    run = Run()
    assert error_of(run, "NER", lambda *at: shots.density_m3(*at) / 1e6) < 0.005
    assert error_of(run, "TER", shots.temperature_ev) < 0.005
    assert error_of(run, "TI2", lambda *at: 1.2 * shots.temperature_ev(*at)) < 0.005
    assert error_of(run, "OMG", lambda rho, _: 5e4 * (1.1 - rho**2)) < 0.005
    assert run.ufile("ZF2")[0] == pytest.approx(1.8)
    assert run.shortfalls == []


def test_a_total_radiated_power_becomes_a_density_with_that_integral():
    density, rho, _ = Run().ufile("BOL")
    assert np.trapezoid(density, 1e6 * shots.VOLUME * rho**2, axis=0) == pytest.approx(4e5, rel=0.01)


@pytest.mark.parametrize(("current", "field", "flux"), [(1, 1, 1), (-1, 1, 1), (1, -1, -1), (-1, -1, -1)])
def test_directions_go_to_the_namelist_and_magnitudes_to_the_ufiles(current, field, flux):
    signals = shot_signals(current_sign=current, field_sign=field, flux_sign=flux)
    run = Run(signals, {"loop_voltage": None})
    assert (run.namelist["nljccw"], run.namelist["nlbccw"]) == (current > 0, field > 0)
    toroidal_wb = 2 * np.pi * shots.Q * shots.FLUX
    expected = {"CUR": shots.CURRENT, "RBZ": 340, "GRB": 340, "QPR": 2, "PLF": shots.FLUX, "TRF": toroidal_wb}
    for trigraph, value in (expected | {"VSF": 0.8}).items():
        assert run.ufile(trigraph)[0] == pytest.approx(value, rel=0.002), trigraph
    assert np.sign(run.ufile("OMG")[0]).mean() == current
    assert Run(signals).ufile("VSF")[0] == pytest.approx(0.8)


def test_surfaces_are_the_equilibriums():
    run = Run()
    (r_cm, _, _, rho), z_cm = run.ufile("RFS"), run.ufile("ZFS")[0]
    radius = np.hypot(r_cm / 100 - shots.R0, z_cm / 100 / shots.KAPPA) / shots.MINOR
    assert np.abs(radius - rho).max() < 0.001


def test_spikes_a_misfired_pulse_and_a_miscalibrated_channel_are_left_out():
    signals = shot_signals(noise=0.03)
    data = signals[TE].data
    data[np.random.default_rng(2).random(data.shape) < 0.02] *= 4
    data[:, 200] *= 0.1
    data[10] *= 1.8
    data[20] = 0
    data[5, 100:150] = np.nan
    run = Run(signals)
    assert error_of(run, "TER", shots.temperature_ev) < 0.07
    assert run.plan.notes["quality"]["outliers"]["electron_temperature"] > 300


def test_channels_with_large_stated_errors_count_for_little():
    signals = shot_signals()
    data = signals[TE].data
    errors = 0.02 * data
    data[::2] *= 1.06
    errors[::2] *= 30
    diagnostic = {"values": "te", "errors": "err", "r": "r", "z": "z"}
    run = Run(signals | {f"{TE}.errors": Signal(errors)}, {"electron_temperature": {"thomson": diagnostic}})
    assert error_of(run, "TER", shots.temperature_ev) < 0.01


def test_diagnostics_are_fitted_together_or_chosen_by_name():
    rho, times_s = np.linspace(0, 1, 21), np.arange(0, 4.2, 0.05)
    fitted = Signal(
        1.1 * shots.temperature_ev(rho, times_s[:, None]), "eV", (Signal(rho), Signal(times_s, "s"))
    )
    signals = shot_signals() | {
        "electron_temperature.ece": fitted,
        "electron_temperature.ece.rho": Signal(rho),
    }
    both = {**shots.setup_table()["electron_temperature"], "ece": {"values": "ece", "rho": "rho"}}

    def error(**settings):
        return error_of(Run(signals, {"electron_temperature": both}, **settings), "TER", shots.temperature_ev)

    assert error(electron_temperature=["thomson"]) < 0.005 < 0.02 < error() < 0.09
    assert error(electron_temperature=["ece"]) == pytest.approx(0.1, abs=0.01)


def test_a_rotation_velocity_is_divided_by_its_channels_radius():
    signals = shot_signals()
    omega = signals["rotation.cer"]
    signals["rotation.cer"] = replace(omega, data=omega.data * shots.CHANNEL_R[:, None], units="km/s")
    assert error_of(Run(signals), "OMG", lambda rho, _: 5e4 * (1.1 - rho**2)) < 0.005


def test_a_modulated_beam_keeps_its_energy_and_its_voltage():
    times_s = np.arange(0.9, 3.1, 1e-4)
    on = (times_s > 1) & (times_s < 3) & (times_s % 0.007 < 0.002)
    axes = (Signal(times_s, "s"),)
    signals = {
        "beams.left": Signal(2.0 * on, "MW", axes),
        "beams.left.voltage": Signal(75.0 * on, "kV", axes),
    }
    beams = shots.setup_table()["beams"]
    beams["left"]["voltage"] = "v"
    columns, grid_s, _ = Run(shot_signals() | signals, {"beams": beams}, beams=["left"]).ufile("NB2")
    assert np.trapezoid(columns[:, 0], grid_s) == pytest.approx(2e6 * on.sum() * 1e-4, rel=1e-3)
    assert columns[:, 1:] == pytest.approx(np.tile([0, 75e3, 80e3, 0.55, 0.55, 0.3, 0.3], (len(grid_s), 1)))


@pytest.mark.parametrize(
    ("name", "fallback", "check"),
    [
        (TI, "equals the electrons'", lambda run: (run.ufile("TI2")[0] == run.ufile("TER")[0]).all()),
        ("zeff.brems", "taken as 2", lambda run: (run.ufile("ZF2")[0] == 2).all()),
        ("rotation.cer.r", "does not rotate", lambda run: run.namelist["nlvphi"] is False),
        ("radiation.bolometer", "own model", lambda run: "extbol" not in run.namelist),
        ("loop_voltage", "taken from efit01", lambda run: np.allclose(run.ufile("VSF")[0], 0.8)),
        ("beams.left", "taken as off", lambda run: not run.ufile("NB2")[0][:, 0].any()),
    ],
)
def test_a_missing_optional_input_has_a_stated_fallback(name, fallback, check):
    run = Run(shot_signals() | {name: Missing("no data")})
    assert f"{name} is missing (no data)" in run.shortfalls[0]
    assert fallback in run.shortfalls[-1]
    assert check(run)


def test_a_gap_in_ion_temperature_keeps_its_ratio_to_the_electrons():
    signals = shot_signals()
    run = Run(signals | {TI: changed(signals[TI], 0, end_s=1.0)})
    assert error_of(run, "TI2", lambda *at: 1.2 * shots.temperature_ev(*at)) < 0.02
    assert f"{TI} has no usable data from 0.1 to 0.9" in run.shortfalls[0]


def test_zeff_is_cut_to_what_the_impurity_allows():
    signals = shot_signals()
    run = Run(signals | {"zeff.brems": changed(signals["zeff.brems"], 9, 1, 2)})
    assert run.ufile("ZF2")[0].max() == 5.75
    assert run.shortfalls[0].startswith("Zeff from 1.02 to 1.98 s")


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        (TE, np.nan, rf"{TE} lacks the 4 valid channels.* from 1\.06 to 1\.9\d* s"),
        (TE, 3e6, rf"peak of {TE} is not between 1 and 200000 eV from 0.98 to 2 s"),
        ("beams.left", np.nan, r"beams\.left has no valid data from 1\.06 to 1\.9\d s"),
        ("beams.left", -1, r"beams\.left is negative from 1\.02 to 1\.98 s"),
        ("beams.left", 2e6, r"beams\.left is over 1e\+09 W from 1 to 2 s"),
        ("current", -1.2, r"current is zero or changes sign from 1 to 1\.98 s"),
        ("current", 0.5, r"current and efit01's differ .* from 1\.02 to 1\.98 s"),
    ],
)
def test_what_transp_would_choke_on_is_refused_by_signal_and_time(name, value, message):
    signals = shot_signals()
    signals["current"] = replace(changed(signals["beams.left"], 1.2), units="MA")
    with pytest.raises(PermanentError, match=message):
        Run(signals | {name: changed(signals[name], value, 0.9999, 1.9999)}, {"current": "ip"})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"units": ""}, "No units are given"),
        ({"units": "A"}, "cannot be converted to eV"),
        ({"axes": (Signal(np.arange(405.0), ""),)}, "no axis in units of time"),
        ({"axes": (Signal(np.arange(7.0), "s"),)}, r"shape \(32, 405\) for 7 times"),
        ({"data": np.ones((5, 405))}, "32 positions for 5 channels"),
        ({"data": np.zeros((32, 405))}, "lacks the 4 valid channels"),
    ],
)
def test_a_malformed_signal_is_refused_by_name(change, message):
    signals = shot_signals()
    with pytest.raises(PermanentError, match=f"{TE}.*{message}"):
        Run(signals | {TE: replace(signals[TE], **change)})


def test_one_bad_equilibrium_is_bridged_and_a_long_gap_is_refused():
    signals = shot_signals()
    signals["efit01 PSIRZ"].data[45] = np.nan
    assert Run(signals).shortfalls == ["1 of efit01's slices are not usable, from 1 s."]
    with pytest.raises(PermanentError, match=r"efit01 has no usable equilibrium from 1\.\d+ to 1\.9\d* s"):
        Run(shot_signals(times_s=shots.TIMES[(shots.TIMES < 1) | (shots.TIMES > 2)]))


def test_the_run_covers_the_times_that_have_electron_profiles():
    signals = shot_signals()
    signals[TE] = changed(signals[TE], 0, start_s=3.005)
    run = Run(signals)
    assert (run.namelist["tinit"], run.namelist["ftime"], run.shortfalls) == (0.1, 3.0, [])
    run = Run(signals, start_s=1, end_s=3.5)
    assert run.shortfalls[0].startswith("The run covers 1 to 3 s, not 1 to 3.5 s")


def test_a_time_range_without_plasma_skips_the_run():
    with pytest.raises(NothingToAnalyseError, match=r"equilibria from 0\.1 to 4 s"):
        Run(start_s=5, end_s=6)
