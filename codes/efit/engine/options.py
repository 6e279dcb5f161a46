"""The k-file's vocabulary: what the engine obeys, what it refuses, and what cannot change its answer."""

import math
from collections.abc import Mapping
from typing import Any

from codes.efit.engine.errors import InputError
from codes.namelist import Group, Namelists, as_list

Options = Mapping[str, float]
"""Each of `DEFAULTS`, as the k-file sets it. A logical is 0 or 1."""

DEFAULTS: dict[str, float] = {
    "ishot": -1, "itime": 0, "itimeu": 0, "plasma": 0.0, "btor": 0.0, "rcentr": 1.6955, "cutip": 8e4,
    "siref": 0.0, "fitsiref": False, "nslref": 1, "kersil": 3, "errsil": 0.03, "scalesir": 1e-3,
    "serror": 0.03, "vbit": 10.0, "fwtcur": 0.0, "bitip": 0.0, "fwtdlc": 0.0, "dflux": 0.0, "sigdlc": 0.0,
    "iecurr": 1, "ivesel": 0, "ifcurr": 0, "vloop": 0.0, "pnbeam": 0.0, "iavem": 5, "limitr": -33,
    "kppcur": 3, "kffcur": 1, "pcurbd": 1.0, "fcurbd": 1.0, "icprof": 0, "kcalpa": 0, "kcgama": 0,
    "kppfnc": 0, "kppknt": 0, "pptens": 0.0, "kfffnc": 0, "kffknt": 0, "fftens": 0.0,
    "fwtxx": 0.2, "fwtbp": 0.0, "fwtqa": 0.0, "qvfit": 0.95, "kprfit": 0, "npress": 0, "prbdry": 0.0,
    "kccoils": 0, "fitfcsum": False, "condin": 1e-6, "scalea": False, "relax": 1.0, "iconvr": 2,
    "mxiter": -25, "error": 1e-2, "errmin": 1e-2, "saimin": 80.0, "saicon": 80.0,
    "fitdelz": False, "ifitdelz": 1, "errdelz": 0.06, "scaledz": 1e-3, "relaxdz": 1.0, "stabdz": -1e-4,
    "icinit": 2, "relip": 1.68, "zelip": 0.0, "aelip": 0.6, "eelip": 1.2,
    "betap0": 0.5, "rzero": 1.6955, "emp": 1.0, "enp": 1.0,
    "ierchk": 1, "iout": 1, "keqdsk": 1, "req_valid": False,
}  # fmt: skip

_ARRAYS = """
    coils fwtsi psibit expmp2 fwtmp2 bitmpi brsp brsptu fwtfc bitfc ecurrt fwtec bitec vcurrt xlim ylim
    calpa xalpa cgama xgama ccoils xcoils fwtfcsum pressr rpress sigpre fwtpre
    ppknt ppbdry kppbdry pp2bdry kpp2bdry ffknt ffbdry kffbdry ff2bdry kff2bdry
"""


def _zero(keys: str) -> dict[str, tuple[Any, ...]]:
    return dict.fromkeys(keys.split(), (0,))


# For each feature that is not implemented, its keys and the values that leave it off.
_REFUSED: dict[str, dict[str, tuple[Any, ...]]] = {
    "MSE constraints": _zero("fwtgam kdomse fwtbmsels fwtemsels kdomsels"),
    "lithium beam constraints": _zero("fwtlib"),
    "ECE constraints": _zero("kfitece fwtece0 fwtecebz0"),
    "kinetic pressure constraints": _zero("kpressb kbetapr") | {"kprfit": (0, 1)},
    "toroidal rotation": _zero("kvtor kcomega kdovt"),
    "a radial electric field": _zero("keecur"),
    "current density constraints": _zero("kzeroj"),
    "targets for q, li or beta": _zero("nqwant fli fbetan fbetap"),
    "boundary constraints": _zero("nbdry nsol islve") | {"fitzts": ("no",)},
    "bases other than polynomials and splines": {"kppfnc": (0, 6), "kfffnc": (0, 6), "icurrt": (2,)},
    "edge pedestals": _zero("kedgep kedgef"),
    "knots that move": _zero("kautoknt"),
    "given profiles": {"geqdsk_ext": ("none",), "npsi_ext": (-1, 0), "fixpp": (False,), "iconvr": (1, 2)},
    "a start from an earlier result": {"icinit": (1, 2, -12)},
    "current outside the boundary": _zero("icutfp"),
    "fitted vessel currents": _zero("ifitvs") | {"ivesel": (0, 1, 2)},
    "the advanced divertor coil": _zero("iacoil"),
    "a movable limiter": _zero("xltype xltype_180"),
    "vertical feedback or forced symmetry": _zero("isetfb symmetrize"),
    "the old pickup compensation": _zero("oldccomp"),
    "weighted edge cells": _zero("iweigh"),
    "inner iterations": {"nxiter": (1, -1)},
    "this way to fit the E-coils": {"iecurr": (0, 1, 2)},
    "this way to shift the plasma": {"ifitdelz": (1, 3)},
    "this preset basis": {"icprof": (0, 1, 2, 3)},
    "this form of output": _zero("iplcout") | {"keqdsk": (1, 2), "nw_sub": (-1, 0), "nh_sub": (-1, 0)},
    "this way to check": {"ierchk": (0, 1, 2, 3)},
}
_SWITCHES = {key: (feature, off) for feature, keys in _REFUSED.items() for key, off in keys.items()}

# Data and tuning for the refused features, and settings for plots, data fetching and EFIT's own numerics.
_INERT = """
    acoilc aeedf affdf akchiwt akerrwt akgamwt akprewt aktol alpax alphafp appdf appendsnap awwdf cfcoil
    chordr chordv cloops co2cor currc139 currc199 currc79 curril150 curril30 curril90 curriu150 curriu30
    curriu90 currn1 denr denv dmass dnbeam dnethom dnmin dpsiecn efitversion elomin errbry errmag errmagb
    f2edge fcsum fczero fe_psin fe_width fq95 fqsiw fwacoil fwtbdry fwtjtr fwtsol fwtxli fwtxxb fwtxxj
    fwtxxq gamax gammap iaveus ibound ibtcomp ibunmn icntour iconsi idebug idfila iecoil iexcal ifindopt
    ifref imagsigma input_dir iplim iprobe iqplot irfila isolve isumip itek itrace ixray ixstrt jbeta jdebug
    jli jwantm jzfila kakiter kakloop kakseed kbound kcloops keehord kffhord kframe kinput klabel kpphord
    ksigma kskipvs ktear kwripre kww2bdry kwwbdry kwwfnc kwwknt limfag limid limvs n1coil n_write nbdrymx
    nbdryp nbeam nbskip nccoil ndelzon ndokin nextra nicoil nmass npnef npneth nptef npteth nption nptionf
    oldcomp pbeam pe_psin pe_width pedge prespb pressbi psibry psiecn psiwant qemp qenp rbdry rbound rexpan
    rion rmaxvs rminvs rneth rsol rteth rzeroj salpha sbeta scalepr scrape sgnemin sgneth sgnethi sgprmin
    sgtemin sgteth sgtethi sgtimin sibeam sicont sigjtr sigppb sigprebi sigrbd sigti sigtii sigzbd siloplim
    siwantq sizeroj srm store_dir table_dir tethom tionex tolbndpsi use_previous vcurfb vsdamp vzeroj
    writepc ww2bdry wwbdry wwknt wwtens xloops zbdry zbound zeffvs zion zlowimp zmaxvs zminvs zneth znose
    zpress zsol zteth
"""
_KNOWN = {*DEFAULTS, *_SWITCHES, *_ARRAYS.split(), *_INERT.split()}
_OTHER_GROUPS = ("ink", "ins", "in_msels", "inece", "iner", "inlibim", "invt", "profile_ext")
# A dead diagnostic that the fit does not use should not cost the slice.
_MAY_BE_NAN = ("dflux", "sigdlc", "vloop", "pnbeam")


def main_group(kfile: Namelists) -> Group:
    """&EDGEP sets a few of &IN1's keys again."""
    return kfile["in1"] | kfile.get("edgep", {}) | kfile.get("inwant", {})


def read_options(kfile: Namelists) -> Options:
    group = main_group(kfile)
    if unknown := sorted({key.partition("(")[0] for key in group} - _KNOWN):
        raise InputError(f"Invalid line in namelist: EFIT has no {', '.join(unknown).upper()}")
    options = DEFAULTS | {key: _number(key, group[key]) for key in DEFAULTS.keys() & group.keys()}
    _refuse_unimplemented([group, *(kfile.get(name, {}) for name in _OTHER_GROUPS)], options)
    time_ms, extra_us = divmod(options["itime"] * 1000 + options["itimeu"], 1000)
    # EFIT moves a slice in the last 10 µs of a millisecond to the next one, and names its files so.
    is_late = extra_us >= 990
    return options | {"itime": time_ms + is_late, "itimeu": 0 if is_late else extra_us}


def _number(key: str, value: Any) -> float:
    kinds = {
        bool: ((bool,), "T or F"),
        int: ((int,), "a whole number"),
        float: ((int, float), "a finite number"),
    }
    types, wanted = kinds[type(DEFAULTS[key])]
    if type(value) not in types or not (math.isfinite(value) or key in _MAY_BE_NAN):
        raise InputError(f"{key.upper()} must be {wanted}, not {str(value)[:40]}")
    result: float = value
    return result


def _refuse_unimplemented(groups: list[Group], options: Options) -> None:
    asked: dict[str, str] = {}
    for group in groups:
        for key, value in group.items():
            name = key.partition("(")[0]
            if name in _SWITCHES and any(item not in (None, *_SWITCHES[name][1]) for item in as_list(value)):
                asked[name] = _SWITCHES[name][0]
    if options["kprfit"] == 1 and not _sets_edge_pressure_only(groups[0], options):
        asked["kprfit"] = _SWITCHES["kprfit"][0]
    if as_list(groups[0].get("vcurfb"))[0]:
        asked["vcurfb"] = _SWITCHES["isetfb"][0]
    if options["ifcurr"] > 0 and "brsptu" in groups[0]:
        asked["brsptu"] = "coil currents fixed in amperes a turn"
    if asked:
        named = "; ".join(f"{feature} ({key.upper()})" for key, feature in asked.items())
        raise InputError(f"This engine fits magnetics only, and does not implement {named}")


def _sets_edge_pressure_only(group: Group, options: Options) -> bool:
    """One pressure at a given flux only fixes p's constant of integration."""
    place, sigma, scale = (as_list(group.get(key))[0] or 0 for key in ("rpress", "sigpre", "scalepr"))
    numbers = all(isinstance(value, int | float) for value in (place, sigma, scale))
    return options["npress"] == 1 and numbers and -1 <= place <= 0 < sigma and scale <= 0
