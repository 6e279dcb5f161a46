"""The namelist that a run starts from, and what a physicist may change in it."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from codes.errors import FormatError
from codes.namelist import as_list
from codes.transp.formats.namelist import Namelist, format_namelist, parse_namelist, read_namelist

_BUILT_IN = """
NG=1  NGMAX=1  APLASM(1)=2.0  BACKZ(1)=1.0  FRAC(1)=1.0  GFRAC(1)=1.0  RFRAC(1)=1.0  ! Deuterium
AIMP=12.0  XZIMP=6.0  ! Carbon
LPREDICTIVE_MODE=0  NLPCUR=T  NLVSUR=F  NLSPIZ=F  NLRES_SAU=T  NLBOOT=T  NLBOOT_SAU=T  NMODPOH=2
ALPH0E=0.6  ALPH0I=0.6  ! Convection carries 3/2 kT
NDEFINE(1)=0  NMODEL=1  TAUPH(1)=0.03  TAUPO=0.2  NSOMOD=1
TIXLIM=1.0  FIEFAC=1.0
DTBEAM=0.01  NPTCLS=2000  NALPHA=1
"""
_UNLESS_STATED = {"levgeo": 8, "nlmdif": False}

UFILE_KEY = re.compile(r"(pre|ext|nri|nsy)([a-z0-9]{3})")
_FROM_SETTINGS = {"tinit": "start_s", "ftime": "end_s", "nzones": "zones"}
_FROM_SETTINGS |= dict.fromkeys(("sedit", "stedit", "tgrid1", "tgrid2"), "time_step_s")
_FROM_INPUTS = re.compile(r"nshot|lfixup|time0|tlim[12]|nl[jb]ccw|nbeam|nlbeam|nlbdat|nicha|nantech")
_NAMES_A_PLACE = re.compile(r".*(dir|file|path|template|cmd|command).*")
_OVERRIDE = re.compile(r"([a-z][a-z0-9_]{0,31})(\([1-9]\d{0,2}(,[1-9]\d?)?\))?")
_Q_FROM_DATA = 4


def read_template(path: Path | None) -> Namelist:
    try:
        template = read_namelist(path) if path else parse_namelist(_BUILT_IN)
        format_namelist(template)
    except OSError as error:
        raise ValueError(f"the template {path} cannot be read: {error.strerror}") from None
    except FormatError as error:
        raise ValueError(f"the template is not usable: {error}") from None
    return Namelist(_UNLESS_STATED | template.values, template.updates)


def checked_overrides(template: Namelist, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """The overrides under tidy names. They are numbers and switches, so none can hold a path."""
    checked = {}
    for given, value in overrides.items():
        match = _OVERRIDE.fullmatch(given.lower().replace(" ", ""))
        if not match:
            raise ValueError(f"{given[:40]!r} is not a namelist name, such as NPTCLS or TAUPH(1)")
        key, name = match[0].upper(), match[1]
        stated = (elements(template.values.get(name)) or [None])[0]
        if UFILE_KEY.fullmatch(name) or _NAMES_A_PLACE.fullmatch(name) or isinstance(stated, str):
            raise ValueError(f"{key} names a file or other text, which only the facility's template may do")
        if name in _FROM_SETTINGS:
            raise ValueError(f"{key} follows the setting {_FROM_SETTINGS[name]}; change that")
        if _FROM_INPUTS.fullmatch(name):
            raise ValueError(f"{key} follows the prepared inputs")
        if stated is not None and isinstance(stated, bool) != isinstance(value, bool):
            raise ValueError(f"{key} is {'true or false' if isinstance(stated, bool) else 'a number'}")
        if key in checked:
            raise ValueError(f"{key} is given twice")
        checked[key] = value
    return checked


def overridden(namelist: Namelist, overrides: Mapping[str, Any]) -> Namelist:
    # The last assignment counts, and reading the text back places an element within its array.
    text = format_namelist(Namelist(namelist.values)) + format_namelist(Namelist(dict(overrides)))
    return Namelist(parse_namelist(text).values, namelist.updates)


def what_evolves(namelist: Namelist) -> str | None:
    """What makes the run's state depend on all of its past, so that it cannot be cut into windows."""
    for block in (namelist.values, *namelist.updates.values()):
        if any(elements(block.get("nlmdif"))):
            return "NLMDIF evolves the current"
        if any(mode != _Q_FROM_DATA for mode in elements(block.get("nqmoda"))):
            return f"an NQMODA other than {_Q_FROM_DATA} evolves the current"
        for name, value in block.items():
            if name.startswith("lpredict") and any(elements(value)):
                return f"{name.upper()} predicts the profiles"
    return None


def elements(value: Any) -> list[Any]:
    """The values that a scalar or an array sets."""
    if isinstance(value, list):
        return [element for item in value for element in elements(item)]
    return [] if value is None else [value]


def sets_element(value: Any, number: int) -> bool:
    """Whether an array has that element, counted from 1. It may have gaps, and a scalar is its first."""
    return bool(elements(as_list(value)[number - 1 : number]))
