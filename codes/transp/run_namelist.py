"""A run's namelist: the template, then what the inputs imply, then the physicist's overrides."""

from typing import Any

import numpy as np

from codes.transp.formats.namelist import Namelist
from codes.transp.inputs import KINDS, PREFIX, RHO
from codes.transp.preparation import Prepared
from codes.transp.settings import TranspSettings
from codes.transp.setup import TranspSetup
from codes.transp.template import UFILE_KEY, elements, overridden, read_template, sets_element
from connectors.errors import PermanentError

_CHARGE_AND_MASS = {"He": (2, 4), "Li": (3, 7), "Be": (4, 9), "B": (5, 11), "C": (6, 12), "N": (7, 14)}
_CHARGE_AND_MASS |= {"O": (8, 16), "Ne": (10, 20), "Ar": (18, 40)}
_IMPURITY_ARRAYS = ("xzimps", "aimps", "densim", "nadvsim")
_SQRT_TOROIDAL_FLUX = -5
_MEASURED_RADIATION = 1
_HYDROGEN_MINORITY = {"xzmini": 1.0, "amini": 1.0, "frmini": 0.05}
_CYCLOTRON_HZ_AMU_PER_T = 1.5356e7
_HEATING_SWITCHES = {"nlbeam": "NB2", "nlicrf": "RFP", "nlech": "ECP"}
_NEED_OTHER_UFILES = (
    *("nlzfin", "nlzfxi", "nlzsim", "nlzefm", "nlvisb", "nlzvbr", "nli2pb", "nlbdia", "nlbpda", "nldflx"),
    *("nledia", "nlntx", "nltntx", "nltaup", "nlrcyc", "nlivpo", "nlbdat"),
)


def chosen_namelist(setup: TranspSetup, settings: TranspSettings) -> Namelist:
    """What the facility and the physicist ask for, whatever the shot."""
    template = read_template(setup.template)
    values = template.values
    if settings.impurity:
        charge, mass = _CHARGE_AND_MASS[settings.impurity]
        values = {name: value for name, value in values.items() if name not in _IMPURITY_ARRAYS}
        values |= {"xzimp": float(charge), "aimp": float(mass)}
    return overridden(Namelist(values, template.updates), settings.namelist)


def impurity_charge(namelist: Namelist) -> float:
    """The Zeff of the impurities alone, which the plasma's cannot reach."""
    charges = elements(namelist.values.get("xzimps")) or elements(namelist.values.get("xzimp")) or [6]
    shares = elements(namelist.values.get("densim"))
    if len(charges) == 1 or len(shares) != len(charges):
        shares = [1] * len(charges)
    pairs = list(zip(charges, shares, strict=True))
    if (total_charge := sum(z * share for z, share in pairs)) <= 0:
        raise PermanentError("The namelist's impurities have no charge: check XZIMP, or XZIMPS and DENSIM")
    return float(sum(z * z * share for z, share in pairs) / total_charge)


def run_namelist(
    chosen: Namelist, setup: TranspSetup, settings: TranspSettings, prepared: Prepared, shot: int
) -> Namelist:
    inputs = prepared.inputs
    values = {name: value for name, value in chosen.values.items() if not _names_a_ufile(name, chosen)}
    values |= {name: False for name in (*_NEED_OTHER_UFILES, *_HEATING_SWITCHES) if name in values}
    values |= {name: True for name, trigraph in _HEATING_SWITCHES.items() if trigraph in inputs}
    values |= dict.fromkeys(("sedit", "stedit", "tgrid1", "tgrid2"), settings.time_step_s)
    values |= {"tinit": float(prepared.grid_s[0]), "ftime": float(prepared.grid_s[-1]), "time0": 0.0}
    values |= {"nshot": shot, "nzones": settings.zones, "inputdir": "./", "lfixup": 2}
    values |= {"nljccw": prepared.is_current_anticlockwise, "nlbccw": prepared.is_field_anticlockwise}
    values |= {"nltipro": True, "nlti2": True, "nlzfi2": True, "nlvphi": "OMG" in inputs}
    values.setdefault("nlqdata", not values["nlmdif"])
    for limit in ("tlim1", "tlim2"):
        values.pop(limit, None)
    if "BOL" in inputs:
        values["nprad"] = _MEASURED_RADIATION
    for trigraph in inputs:
        key = trigraph.lower()
        values |= {f"pre{key}": PREFIX, f"ext{key}": trigraph}
        if RHO in KINDS[trigraph].axes:
            values[f"nri{key}"] = _SQRT_TOROIDAL_FLUX
            if trigraph not in ("RFS", "ZFS"):
                values[f"nsy{key}"] = 0
    if "ECP" not in inputs:
        values.pop("nltoray", None)
    heating = _heating(setup) | assumptions(chosen, setup, prepared)
    return overridden(Namelist(values, chosen.updates), heating | settings.namelist)


def assumptions(chosen: Namelist, setup: TranspSetup, prepared: Prepared) -> dict[str, float]:
    """What ICRF needs and nobody has stated: a hydrogen minority that resonates on the magnetic axis."""
    if not setup.icrf:
        return {}
    assumed = {name: value for name, value in _HYDROGEN_MINORITY.items() if name not in chosen.values}
    charge, mass_amu = (elements((chosen.values | assumed)[name])[0] for name in ("xzmini", "amini"))
    if min(charge, mass_amu) <= 0:
        raise PermanentError("ICRF needs a minority whose XZMINI and AMINI are above 0")
    field_t = np.median(prepared.inputs["GRB"].data[:, 0]) / np.median(prepared.inputs["RFS"].data[0, 0])
    on_axis_hz = round(_CYCLOTRON_HZ_AMU_PER_T * charge / mass_amu * float(field_t), -4)
    for number, antenna in enumerate(setup.icrf.values(), 1):
        if antenna.frequency_mhz is None and not sets_element(chosen.values.get("frqicha"), number):
            assumed[f"frqicha({number})"] = on_axis_hz
    return assumed


def unprepared_ufiles(chosen: Namelist, prepared: Prepared) -> list[str]:
    """The trigraphs that the template names and the run does without."""
    named = {name[3:].upper() for name in chosen.values if _names_a_ufile(name, chosen)}
    return sorted(named - set(prepared.inputs))


def heating_shortfalls(chosen: Namelist, prepared: Prepared) -> list[str]:
    return [
        f"{name.upper()} is on in the template, but the set-up gives no such power, so it is left out."
        for name, trigraph in _HEATING_SWITCHES.items()
        if chosen.values.get(name) and trigraph not in prepared.inputs
    ]


def _names_a_ufile(name: str, namelist: Namelist) -> bool:
    match = UFILE_KEY.fullmatch(name)
    return bool(match and f"ext{match[2]}" in namelist.values)


def _heating(setup: TranspSetup) -> dict[str, Any]:
    counts = {"nbeam": len(setup.beams), "nicha": len(setup.icrf), "nantech": len(setup.ech)}
    values: dict[str, Any] = {name: count for name, count in counts.items() if count}
    for number, antenna in enumerate(setup.icrf.values(), 1):
        values[f"frqicha({number})"] = antenna.frequency_mhz and 1e6 * antenna.frequency_mhz
    for number, beam in enumerate(setup.beams.values(), 1):
        of_beam = {
            "abeama": float(beam.mass_amu),
            "xzbeama": 1.0,
            "einja": 1e3 * beam.energy_kev,
            "ffulla": beam.full_fraction,
            "fhalfa": beam.half_fraction,
            "rtcena": beam.tangency_radius_m and round(100 * beam.tangency_radius_m, 6),
            "nlco": beam.co_current,
        }
        values |= {"nlbdat": True} | {f"{name}({number})": value for name, value in of_beam.items()}
    return values
