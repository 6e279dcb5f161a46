"""Converts between units as trees spell them: `kA`, `Wb/rad`, `V.s`, `/cm3`, `10^19 m^-3`, `TESLA`."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from connectors.errors import PermanentError


class _Unit(NamedTuple):
    size: float
    powers: tuple[int, ...]
    """Of the kilogram, metre, second, ampere and radian."""


_PREFIXES = {"n": 1e-9, "u": 1e-6, "µ": 1e-6, "μ": 1e-6, "m": 1e-3, "c": 1e-2, "k": 1e3, "M": 1e6, "G": 1e9}
_PREFIX_WORDS = {"micro": 1e-6, "milli": 1e-3, "centi": 1e-2, "kilo": 1e3, "mega": 1e6}
_FLUX = (1, 2, -2, -1, 0)
_FREQUENCY = (0, 0, -1, 0, 0)

# Spellings, the prefixes that they take, size in SI, and powers.
_DEFINITIONS = [
    ("s sec secs second seconds", "nuµμm", 1, (0, 0, 1, 0, 0)),
    ("m meter meters metre metres", "uµμmck", 1, (0, 1, 0, 0, 0)),
    ("cc", "", 1e-6, (0, 3, 0, 0, 0)),
    ("kg", "", 1, (1, 0, 0, 0, 0)),
    ("A amp amps ampere amperes", "mkM", 1, (0, 0, 0, 1, 0)),
    ("T tesla teslas", "uµμm", 1, (1, 0, -2, -1, 0)),
    ("G gauss", "k", 1e-4, (1, 0, -2, -1, 0)),
    ("Wb weber webers Vs", "m", 1, _FLUX),
    ("V volt volts", "mk", 1, (1, 2, -3, -1, 0)),
    ("W watt watts", "mkMG", 1, (1, 2, -3, 0, 0)),
    ("J joule joules", "kM", 1, (1, 2, -2, 0, 0)),
    ("eV", "kM", 1.602176634e-19, (1, 2, -2, 0, 0)),
    ("Pa pascal pascals", "kM", 1, (1, -1, -2, 0, 0)),
    ("Hz hertz", "kM", 1, _FREQUENCY),
    ("rad radian radians", "mk", 1, (0, 0, 0, 0, 1)),
    ("deg degree degrees", "", math.pi / 180, (0, 0, 0, 0, 1)),
    ("turn turns particles n # dimensionless none", "", 1, (0, 0, 0, 0, 0)),
    ("% percent", "", 0.01, (0, 0, 0, 0, 0)),
]
_MULTIPLIER = re.compile(r"(?:x\s*)?10(?:\^|\*\*)([+-]?\d{1,2})|(\d{1,9}(?:\.\d*)?(?:[eE][+-]?\d{1,2})?)")
_FACTOR = re.compile(r"[\s*.·-]*(/)?\s*([^\W\d]+|[#%])(?:(?:\^|\*\*)?[({]?([+-]?\d)[)}]?)?")


def convert(values: ArrayLike, from_units: str, to_units: str) -> NDArray[np.float64]:
    """The values in other units. A pure number's units are `1`: blank units are unknown ones."""
    return np.multiply(values, factor(from_units, to_units), dtype=np.float64)


def is_convertible(from_units: str, to_units: str) -> bool:
    try:
        factor(from_units, to_units)
    except PermanentError:
        return False
    return True


@lru_cache(maxsize=1024)
def factor(from_units: str, to_units: str) -> float:
    """What `convert` multiplies by."""
    if not from_units.strip():
        raise PermanentError(f"No units are given, so the values cannot be converted to {to_units}")
    given, wanted = _parse(from_units), _parse(to_units)
    turns = wanted.powers[-1] - given.powers[-1]
    # Flux is stated for the whole torus or per radian, and a hertz is a turn a second. `1/s` could be either.
    by_turn = given.powers[:-1] == _FLUX[:-1] or "hz" in (from_units + to_units).lower()
    if given.powers[:-1] != wanted.powers[:-1] or (turns and not by_turn):
        raise PermanentError(f"Units of {from_units!r} cannot be converted to {to_units}")
    return given.size / wanted.size * math.tau**turns


def _parse(units: str) -> _Unit:
    text = units.strip()
    size, powers, position = 1.0, [0] * 5, 0
    if number := _MULTIPLIER.match(text):
        size, position = float(number[2] or f"1e{number[1]}"), number.end()
    while position < len(text):
        match = _FACTOR.match(text, position)
        unit = _named(match[2]) if match else None
        if not (match and unit and size):
            raise PermanentError(f"Units of {units!r} are not known")
        power = int(match[3] or 1) * (-1 if match[1] else 1)
        size *= unit.size**power
        powers = [total + power * own for total, own in zip(powers, unit.powers, strict=True)]
        position = match.end()
    return _Unit(size, tuple(powers))


@lru_cache(maxsize=256)
def _named(name: str) -> _Unit | None:
    """The unit of that name, in any case that leaves no doubt: `KEV` is one, `ma` is two."""
    units = _all_units()
    if name in units:
        return units[name]
    candidates = {unit for spelling, unit in units.items() if spelling.lower() == name.lower()}
    return candidates.pop() if len(candidates) == 1 else None


@lru_cache(maxsize=1)
def _all_units() -> dict[str, _Unit]:
    return {
        prefix + spelling: _Unit(scale * size, powers)
        for spellings, letters, size, powers in _DEFINITIONS
        for spelling in spellings.split()
        for prefix, scale in {"": 1.0, **_PREFIX_WORDS, **{p: _PREFIXES[p] for p in letters}}.items()
    }
