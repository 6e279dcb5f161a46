"""An analysis under TRANSP's names, units and grids."""

from importlib.metadata import PackageNotFoundError, version

import numpy as np

from codes.transp.engine.analysis import Analysis
from codes.transp.engine.balance import confinement_s, ipb98y2_s
from codes.transp.engine.grid import Array, centres, edges, ratio
from codes.transp.formats.cdf import Cdf, Variable
from connectors.errors import PermanentError

ENGINE = "intershot-powerbalance"

_FROM_SI = {
    "CM": 1e2,
    "CM**2": 1e4,
    "CM**3": 1e6,
    "CM**-1": 1e-2,
    "N/CM**3": 1e-6,
    "JLES/CM3": 1e-6,
    "WATTS/CM3": 1e-6,
    "AMPS/CM2": 1e-4,
    "OHM*CM": 1e2,
    "TESLA*CM": 1e2,
    "CM**2/SEC": 1e4,
}
_Table = dict[str, tuple[Array, str, str]]
"""By name: values in SI or eV, the units to write, and a description."""


def to_cdf(analysis: Analysis, run_id: str) -> Cdf:
    times = analysis.run.times_s[analysis.reported]
    variables = {name: Variable((name,), times, "SECONDS", "TIME") for name in ("TIME", "TIME3")}
    withheld = []
    for dimensions, table in (
        (("TIME3", "X"), _in_zones(analysis)),
        (("TIME3", "XB"), _on_edges(analysis)),
        (("TIME",), _traces(analysis)),
    ):
        for name, (values, units, description) in table.items():
            values = values[analysis.reported] * _FROM_SI.get(units, 1)
            if (np.abs(values) < np.finfo(np.float32).max).all():
                variables[name] = Variable(dimensions, values, units, description)
            elif analysis.unaccounted and np.isnan(values).all():
                withheld.append(name)
            else:
                raise PermanentError(f"{name} is not finite: check the size and units of the inputs")

    bundle, sentences = analysis.run.bundle, list(analysis.unaccounted)
    if withheld:
        sentences.append(f"What depends on that is withheld: {', '.join(sorted(withheld))}.")
    unread = [f"These ufiles are not used: {', '.join(bundle.unread())}."] if bundle.unread() else []
    attributes = {
        "Runid": run_id,
        "shot": np.int32(bundle.number("NSHOT")),
        "NZONES": np.int32(analysis.plasma.ne_m3.shape[1]),
        "ENGINE": ENGINE,
        "ENGINE_VERSION": engine_version(),
        "WITHHELD": "\n".join(sentences),
        "ASSUMED": "\n".join(bundle.notes + unread),
    }
    return Cdf(variables, attributes)


def engine_version() -> str:
    try:
        return version("intershot")
    except PackageNotFoundError:
        return "unknown"


def _in_zones(analysis: Analysis) -> _Table:
    geometry, plasma, current = analysis.run.geometry, analysis.plasma, analysis.current
    electrons, ions, fast = analysis.electrons, analysis.ions, analysis.beams.fast
    volume = geometry.zone_volume_m3
    thermal = plasma.electron_energy_j_m3 + plasma.ion_energy_j_m3
    impurities = np.asarray(sum(ion.density_m3 for ion in plasma.ions if ion.is_impurity))
    powers = {
        "POH": (current.ohmic_w_m3, "OHMIC HEATING POWER"),
        "PBE": (fast.to_electrons_w / volume, "BEAM HEATING OF ELECTRONS"),
        "PBI": (fast.to_ions_w / volume, "BEAM HEATING OF IONS"),
        "PBTH": (fast.thermalised_w / volume, "FAST ION THERMALIZATION POWER"),
        "PEICH": (analysis.icrf_electrons_w_m3, "ICRF ELECTRON HEATING"),
        "PIICH": (analysis.icrf_ions_w_m3, "ICRF ION HEATING"),
        "PEECH": (analysis.ech_w_m3, "ECRH ELECTRON HEATING"),
        "PRAD": (analysis.radiation_w_m3, "NET RADIATED POWER USED"),
        "QIE": (analysis.exchange_w_m3, "ION-ELECTRON COUPLING"),
        "EHEAT": (electrons.heating_w_m3, "TOTAL ELECTRON HEATING"),
        "IHEAT": (ions.heating_w_m3, "TOTAL ION HEATING"),
        "PCMPE": (electrons.compression_w_m3, "ELECTRON COMPRESSION"),
        "PCMPI": (ions.compression_w_m3, "ION COMPRESSION"),
        "GAINE": (electrons.gain_w_m3, "ELECTRON GAIN"),
        "GAINI": (ions.gain_w_m3, "ION GAIN"),
        "PCNVE": (electrons.convection_w_m3, "ELECTRON CONVECTION LOSS"),
        "PCONV": (ions.convection_w_m3, "ION CONVECTION LOSS"),
        "PCNDE": (electrons.conduction_w_m3, "ELECTRON CONDUCTION LOSS"),
        "PCOND": (ions.conduction_w_m3, "ION CONDUCTION LOSS"),
    }
    return {
        "X": (np.broadcast_to(centres(volume.shape[1]), volume.shape), "", 'x"r/a" ctr'),
        "DVOL": (volume, "CM**3", "ZONE VOLUME"),
        "DAREA": (geometry.zone_area_m2, "CM**2", "ZONE CROSS SECTIONAL AREA"),
        "GXI": (geometry.zone_gradient_per_m, "CM**-1", "<GRAD(XI)> FLUX SURF VOL.AVG"),
        "NE": (plasma.ne_m3, "N/CM**3", "ELECTRON DENSITY"),
        "NI": (plasma.ni_m3, "N/CM**3", "TOTAL ION DENSITY"),
        "NIMP": (impurities, "N/CM**3", "TOTAL IMPURITY DENSITY"),
        "BDENS": (fast.count / volume, "N/CM**3", "BEAM ION DENSITY"),
        "TE": (plasma.te_ev, "EV", "ELECTRON TEMPERATURE"),
        "TI": (plasma.ti_ev, "EV", "ION TEMPERATURE"),
        "ZEFFP": (plasma.zeff, "", "PLASMA COMPOSITION ZEFF PROFILE"),
        "UE": (plasma.electron_energy_j_m3, "JLES/CM3", "ELECTRON ENERGY DENSITY"),
        "UI": (plasma.ion_energy_j_m3, "JLES/CM3", "ION ENERGY DENSITY"),
        "UTHRM": (thermal, "JLES/CM3", "THERMAL ENERGY DENSITY"),
        "UTOTL": (thermal + fast.energy_j / volume, "JLES/CM3", "TOTAL ENERGY DENSITY"),
        "CUR": (current.density_a_m2, "AMPS/CM2", "TOTAL PLASMA CURRENT"),
        "CURBS": (current.bootstrap_a_m2, "AMPS/CM2", "BOOTSTRAP CURRENT"),
        "ETA_SNC": (current.resistivity_ohm_m, "OHM*CM", "Sauter Neoclassical Resistivity"),
        **{name: (values, "WATTS/CM3", description) for name, (values, description) in powers.items()},
    }


def _on_edges(analysis: Analysis) -> _Table:
    geometry, electrons, ions = analysis.run.geometry, analysis.electrons, analysis.ions
    q = analysis.current.q
    rho = np.broadcast_to(edges(q.shape[1]), q.shape)
    return {
        "XB": (rho, "", 'x"r/a" bdy'),
        "SURF": (geometry.surface_m2, "CM**2", "FLUX SURFACE AREA"),
        "RMNMP": (geometry.minor_radius_m, "CM", "MIDPLANE RADII"),
        "RMJMP": (geometry.major_radius_m, "CM", "FLUX SURFACE CTRS"),
        "ELONG": (geometry.elongation, "", "Flux surface elongation"),
        "TRIANG": (geometry.triangularity, "", "Flux surface triangularity"),
        "TRFLX": (analysis.flux_wb[:, None] * rho**2, "WEBERS", "TOROIDAL FLUX"),
        "PLFLX": (analysis.field.poloidal_flux_wb_rad, "Wb/rad", "POLOIDAL FLUX"),
        "Q": (q, "", "Q PROFILE"),
        "CONDE": (electrons.diffusivity_m2_s, "CM**2/SEC", "ELECTRON HEAT DIFFUSIVITY"),
        "CONDI": (ions.diffusivity_m2_s, "CM**2/SEC", "ION HEAT DIFFUSIVITY"),
        "TEE": (electrons.confinement_s, "SECONDS", "ELECTRON ENERGY CONFINEMENT"),
        "TEI": (ions.confinement_s, "SECONDS", "ION ENERGY CONFINEMENT"),
        "TAUE": (confinement_s(electrons, ions), "SECONDS", "PLASMA ENERGY CONFINEMENT"),
    }


def _traces(analysis: Analysis) -> _Table:
    geometry, electrons, ions, beams = (
        analysis.run.geometry,
        analysis.electrons,
        analysis.ions,
        analysis.beams,
    )
    confinement = confinement_s(electrons, ions)[:, -1]
    loss_w = (electrons.outflow_w + ions.outflow_w)[:, -1]
    scaling = ipb98y2_s(geometry, analysis.plasma, analysis.current_a, analysis.field.r_bt_tm, loss_w)
    icrf = analysis.icrf_electrons_w_m3 + analysis.icrf_ions_w_m3
    return {
        "PCUR": (analysis.current_a, "AMPS", "MEASURED PLASMA CURRENT"),
        "BZXR": (analysis.field.r_bt_tm, "TESLA*CM", 'VACUUM FIELD "BZ*R"'),
        "TFLUX": (analysis.flux_wb, "WEBERS", "ENCLOSED TOROIDAL FLUX"),
        "RAXIS": (geometry.axis_r_m, "CM", "MAJOR RADIUS OF MAG. AXIS"),
        "YAXIS": (geometry.axis_z_m, "CM", "ASYMMETRIC GEO: Y OF MAG. AXIS"),
        "PVOL": (geometry.volume_m3[:, -1], "CM**3", "PLASMA VOLUME"),
        "PAREA": (geometry.area_m2[:, -1], "CM**2", "PLASMA CROSS SECTION AREA"),
        "TE0": (analysis.plasma.te_ev[:, 0], "EV", "ELECTRON TEMPERATURE ON AXIS"),
        "TI0": (analysis.plasma.ti_ev[:, 0], "EV", "ION TEMPERATURE ON AXIS"),
        "Q0": (analysis.current.q[:, 0], "", "Q ON AXIS"),
        "POHT": (geometry.total(analysis.current.ohmic_w_m3), "WATTS", "OHMIC INPUT POWER"),
        "PINJ": (beams.injected_w, "WATTS", "BEAM POWER INJECTED"),
        "BPSHI": (beams.shine_through_w, "WATTS", "FAST ION SHINE-THRU POWER"),
        "BPCAP": (beams.injected_w - beams.shine_through_w, "WATTS", "BEAM POWER CAPTURED"),
        "BPLIM": (beams.orbit_loss_w, "WATTS", "FAST ION ORBIT LOSS"),
        "BPTE": (beams.fast.to_electrons_w.sum(axis=1), "WATTS", "BEAM POWER TO ELECTRONS"),
        "BPTI": (beams.fast.to_ions_w.sum(axis=1), "WATTS", "BEAM POWER TO IONS"),
        "BPTH": (beams.fast.thermalised_w.sum(axis=1), "WATTS", "FAST ION POWER THERMALIZED"),
        "PICHTOT": (geometry.total(icrf), "WATTS", "TOTAL ICRF HEATING"),
        "TAUEA": (confinement, "SECONDS", "ENERGY CONFINEMENT (THERMAL)"),
        "TAUEE": (electrons.confinement_s[:, -1], "SECONDS", "ELECTRON ENERGY CONFINEMENT"),
        "TAUE98Y2": (scaling, "SECONDS", "TauE98y,2 confinement scaling"),
        "H98Y2": (ratio(confinement, scaling), "", "TauE98y,2 confinement Hfactor"),
    }
