"""A machine's conductors, sensors and extent, from its `mhdin.dat`."""

from dataclasses import dataclass

import numpy as np

from codes.efit.engine.errors import InputError
from codes.efit.engine.grid import Array
from codes.namelist import Group, array, as_list, read_namelists

MOST_PARTS = 5000


@dataclass(frozen=True, eq=False)
class Conductors:
    """Rings whose sections are parallelograms, joined into circuits."""

    centres_m: Array
    """R and Z of each."""
    sides_m: Array
    """The two vectors that span each section, indexed `[ring, side, R or Z]`."""
    turns: Array
    """Indexed `[circuit, ring]`."""


@dataclass(frozen=True, eq=False)
class Probes:
    centres_m: Array
    directions: Array
    spans_m: Array
    """The line over which each averages the field."""
    samples: int


@dataclass(frozen=True, eq=False)
class Machine:
    description: bytes
    r_range_m: tuple[float, float]
    z_range_m: tuple[float, float]
    loops_m: Array
    probes: Probes
    f_coils: Conductors
    e_coils: Conductors
    vessel: Conductors
    vessel_resistance_ohm: Array
    most_terms: tuple[int, int]
    """The sizes that EFIT declares for the coefficients of p′ and FF′, which lay out CALPA and CGAMA."""
    wall_sectors_m: tuple[float, ...] | None
    """Where the wall's inner and outer sectors end in R, and its floor and roof in Z."""
    limits: Group
    """The machine's own bounds for the quality checks."""


def read_machine(content: bytes) -> Machine:
    groups = read_namelists(content)
    sizes, parts, mesh = (groups.get(name, {}) for name in ("machinein", "in3", "in5"))
    left, right, bottom, top = (_column(mesh, key, 1)[0] for key in ("rleft", "rright", "zbotto", "ztop"))
    if not (0 < left < right and bottom < top):
        raise InputError("mhdin.dat must have 0 < RLEFT < RRIGHT and ZBOTTO < ZTOP")
    for key, what in {"nshiftrz": "displaced coils", "isize": "flux loops of finite section"}.items():
        if any(as_list(mesh.get(key))):
            raise InputError(
                f"mhdin.dat sets {key.upper()}, for {what}, which this engine does not implement"
            )

    def count(key: str, default: int, present: bool = True) -> int:
        size = sizes.get(key, default)
        if not isinstance(size, int) or not 0 <= size <= MOST_PARTS:
            raise InputError(f"mhdin.dat's {key.upper()} must be a whole number from 0 to {MOST_PARTS}")
        return size * present

    f_rings, f_circuits = count("nfcoil", 18), count("nfsum", 18)
    e_rings, vessel_rings = count("necoil", 122, "re" in parts), count("nvesel", 24, "rvs" in parts)
    sectors = tuple(array(parts, key, 1)[0] for key in ("rlin", "rlout", "zlbot", "zltop"))
    return Machine(
        description=content,
        r_range_m=(left, right),
        z_range_m=(bottom, top),
        loops_m=_loops(parts, count("nsilop", 44)),
        probes=_probes(parts, count("magpri", 76), int(array(mesh, "nsmp2", 1, 1)[0])),
        f_coils=_conductors(parts, "f", _turns(parts, "fc", f_circuits, f_rings)),
        e_coils=_conductors(parts, "e", _turns(parts, "ec", count("nesum", 6), e_rings)),
        vessel=_conductors(parts, "vs", np.eye(vessel_rings)),
        vessel_resistance_ohm=array(parts, "rsisvs", vessel_rings),
        most_terms=(count("nppcur", 32), count("nffcur", 32)),
        wall_sectors_m=sectors if sectors[0] > 0 else None,
        limits=groups.get("incheck", {}),
    )


def _column(group: Group, key: str, size: int) -> Array:
    values = array(group, key, size, np.nan)
    if not np.isfinite(values).all():
        raise InputError(f"mhdin.dat gives {np.isfinite(values).sum()} of the {size} values of {key.upper()}")
    return values


def _turns(parts: Group, prefix: str, circuits: int, rings: int) -> Array:
    circuit = _column(parts, f"{prefix}id", rings)
    if ((circuit < 1) | (circuit > circuits)).any():
        raise InputError(f"mhdin.dat's {prefix.upper()}ID must be from 1 to {circuits}")
    joined: Array = np.arange(1, circuits + 1)[:, None] == circuit
    return joined * _column(parts, f"{prefix}turn", rings)


def _conductors(parts: Group, suffix: str, turns: Array) -> Conductors:
    rings = turns.shape[1]
    r, z, width, height = (_column(parts, key + suffix, rings) for key in "rzwh")
    # The first angle tilts the top and bottom faces. Without it, the second tilts the inner and outer ones.
    tilt, lean = (np.radians(array(parts, key, rings)) for key in (f"a{suffix}", f"a{suffix}2"))
    lean = np.where((tilt == 0) & (lean != 0), lean, np.pi / 2)
    sides = np.array([[width, width * np.tan(tilt)], [height / np.tan(lean), height]])
    return Conductors(np.column_stack([r, z]), sides.transpose(2, 0, 1), turns)


def _loops(parts: Group, count: int) -> Array:
    """Some machines declare spare loops after those that they place. These stay at R = 0."""
    placed = min(len(as_list(parts.get("rsi"))), count)
    places = np.column_stack([_column(parts, key, placed) for key in ("rsi", "zsi")])
    return np.vstack([places, np.zeros((count - placed, 2))])


def _probes(parts: Group, count: int, samples: int) -> Probes:
    r, z, angle, length = (_column(parts, key, count) for key in ("xmp2", "ymp2", "amp2", "smp2"))
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    # A negative length marks a saddle loop, which lies across the field that it measures.
    spans = np.where(length > 0, [cos, sin], [-sin, cos]) * np.abs(length)
    return Probes(np.column_stack([r, z]), np.column_stack([cos, sin]), spans.T, max(samples, 1))
