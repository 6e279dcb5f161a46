"""A fit's options: the snap file, under the set-up's namelist values, under the settings."""

from pathlib import Path

from codes.efit.settings import EfitSettings
from codes.efit.setup import EfitSetup
from codes.errors import FormatError
from codes.namelist import Group, Namelists, read_namelists
from connectors.errors import NeedsPersonError

# A snap file has one group, &EFITIN. In a k-file its keys belong to &IN1, but for these.
_OTHER_GROUPS = {
    "inwant": """errdelz fitdelz ifitdelz nccoil nicoil oldcomp psiwant relaxdz rexpan scaledz sizeroj stabdz
        vzeroj znose""",
    "ins": """dtmsefull fwtgam kwaitmse mse_certree mse_quiet mse_spave_on mse_strict mse_use_cer210
        mse_use_cer330 mse_usecer msebkp msefitfun ok_210lt ok_30rt t_max_beam_off
        v210lt v210rt v30lt v30rt""",
    "in_msels": "avemsels fwtbmsels fwtemsels synmsels",
    "iner": "ecurbd ee2bdry eebdry eeknt eetens kee2bdry keebdry keecur keefnc keeknt",
    # These steer EFIT's own fetching of data, and a k-file that holds one is refused.
    "": """alternate_pointname_file do_spline_fit dtime iaved iavev ibatch idite idtime imerci ircfact istore
        itimeb kcaldia kwritime lookfw mtime timeb use_alternate_pointnames write_kfile""",
}
_GROUP_OF = {key: group for group, keys in _OTHER_GROUPS.items() for key in keys.split()}

_NO_Q_CONSTRAINT = {"fwtqa": 0.0, "qvfit": 0.0}
_ICPROF: dict[int, Group] = {
    1: {"kppcur": 2, "kffcur": 2, "pcurbd": 1.0, "fcurbd": 1.0, "fwtbp": 1.0, **_NO_Q_CONSTRAINT},
    2: {"kppcur": 2, "kffcur": 2, "pcurbd": 0.0, "fcurbd": 0.0, "fwtbp": 0.0, **_NO_Q_CONSTRAINT},
    3: {"kppcur": 2, "kffcur": 3, "pcurbd": 0.0, "fcurbd": 0.0, "fwtbp": 0.0, **_NO_Q_CONSTRAINT},
}


def fit_options(setup: EfitSetup, settings: EfitSettings) -> Namelists:
    """A k-file's groups, as yet without a slice's measurements."""
    name = settings.snap or next(iter(setup.snaps), None)
    options = read_snap(setup.snaps[name]) if name else _built_in(setup.field_radius_m)
    for group, values in setup.namelist.items():
        for key, value in values.items():
            replace(options.setdefault(group, {}), key, value)
    _choose_basis(options["in1"], settings)
    return options


def read_snap(path: Path) -> Namelists:
    try:
        groups = read_namelists(path.read_bytes())
    except OSError as error:
        cause = f"The snap file {path} cannot be read: {error.strerror}"
        raise NeedsPersonError(cause, "Put it there, or correct its path in the facility file.") from error
    except FormatError as error:
        raise FormatError(f"The snap file {path} is damaged. {error}") from None
    snap, feedback = groups.pop("efitin", None), groups.pop("efitink", None)
    # A k-file ends with the snap file that it was made from, which EFIT does not read again.
    if "in1" in groups:
        return groups
    if snap is None:
        raise FormatError(f"{path} is not a snap file: it has neither &EFITIN nor &IN1")
    groups = {"in1": {}, **groups, **({"ink": feedback} if feedback else {})}
    for key, value in snap.items():
        if group := _GROUP_OF.get(key.partition("(")[0], "in1"):
            groups.setdefault(group, {})[key] = value
    return groups


def discard(group: Group, *names: str) -> None:
    """Remove keys, with whatever subscripts they were given."""
    for key in [key for key in group if key in names or key.partition("(")[0] in names]:
        del group[key]


def replace(group: Group, key: str, value: object) -> None:
    discard(group, key)
    group[key] = value


def _built_in(radius_m: float) -> Namelists:
    start = {"relip": radius_m, "rzero": radius_m, "aelip": radius_m / 3}
    return {
        "in1": {"icprof": 3, "mxiter": -25, "error": 1e-4, "errmin": 1e-4, **start},
        # By default EFIT fits the height only once nearly converged, and a tall plasma may drift off first.
        "inwant": {"fitdelz": True, "ifitdelz": 3, "errdelz": 10.0},
    }


def _choose_basis(in1: Group, settings: EfitSettings) -> None:
    edges = {"pcurbd": settings.zero_edge_pprime, "fcurbd": settings.zero_edge_ffprime}
    chosen: Group = {key: float(zero) for key, zero in edges.items() if zero is not None}
    if settings.pprime_terms:
        chosen |= {"kppfnc": 0, "kppcur": settings.pprime_terms}
    if settings.ffprime_terms:
        chosen |= {"kfffnc": 0, "kffcur": settings.ffprime_terms}
    if not chosen:
        return
    # ICPROF would override the choice, so what it stands for is spelled out in its place.
    preset = in1.get("icprof")
    in1 |= {**_ICPROF.get(preset if isinstance(preset, int) else 0, {}), **chosen, "icprof": 0}
    if preset == 3:
        for count, row, target, terms in (
            ("kcalpa", "calpa", "xalpa", "kppcur"),
            ("kcgama", "cgama", "xgama", "kffcur"),
        ):
            discard(in1, row)
            in1 |= {count: 1, row: [0.1] * in1[terms], target: 0.0}
