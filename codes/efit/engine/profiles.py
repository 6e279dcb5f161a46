"""p′ and FF′ as functions of normalised flux, with the constraints that a k-file puts on them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from codes.efit.engine.errors import InputError
from codes.efit.engine.grid import MU0, Array
from codes.efit.engine.options import Options
from codes.efit.engine.terms import Polynomial, TensionSpline, Terms
from codes.namelist import Group, array

# What ICPROF puts in the place of the k-file's own values.
_PRESETS: dict[float, dict[str, float]] = {
    1: {"kppcur": 2, "kffcur": 2, "pcurbd": 1, "fcurbd": 1, "fwtbp": 1, "fwtqa": 0},
    2: {"kppcur": 2, "kffcur": 2, "pcurbd": 0, "fcurbd": 0, "fwtbp": 0, "fwtqa": 0},
    3: {"kppcur": 2, "kffcur": 3, "pcurbd": 0, "fcurbd": 0, "fwtbp": 0, "fwtqa": 0, "kcalpa": 1, "kcgama": 1},
}
_WEAK_EDGE_WEIGHT = 0.1
_SPLINE = 6


def with_preset(options: Options) -> Options:
    return {**options, **_PRESETS.get(options["icprof"], {})}


class Constraints(NamedTuple):
    """Rows of coefficients, and what each should add up to in the units of p′ or FF′/μ₀."""

    rows: Array
    targets: Array


@dataclass(frozen=True, eq=False)
class Basis:
    """The terms of p′, then those of FF′/μ₀, in the current density j = R p′ + FF′ / (μ₀ R)."""

    pressure: Terms
    poloidal: Terms
    is_pressure: Array
    """1 for a term of p′, 0 for one of FF′."""
    weighted: Constraints
    exact: Constraints

    def values(self, psi_n: Array) -> Array:
        return np.concatenate([self.pressure.values(psi_n), self.poloidal.values(psi_n)])

    def integrals(self, psi_n: Array) -> Array:
        """From each ψₙ to the edge."""
        return np.concatenate([self.pressure.integrals(psi_n), self.poloidal.integrals(psi_n)])

    def currents(self, psi_n: Array, r_m: Array) -> Array:
        """Each term's j at these places."""
        return np.concatenate([self.pressure.values(psi_n) * r_m, self.poloidal.values(psi_n) / r_m])

    def current_slope(self, coefficients: Array, psi_n: Array, r_m: Array) -> Array:
        """∂j/∂ψₙ."""
        alpha, gamma = coefficients[: self.pressure.count], coefficients[self.pressure.count :]
        return alpha @ self.pressure.slopes(psi_n) * r_m + gamma @ self.poloidal.slopes(psi_n) / r_m


def read_basis(group: Group, options: Options, most_terms: tuple[int, int]) -> Basis:
    pressure, poloidal = (
        _terms(group, options, name, most) for name, most in zip(("pp", "ff"), most_terms, strict=True)
    )
    if not pressure.count + poloidal.count:
        raise InputError("KPPCUR and KFFCUR must not both be 0")
    if options["fwtbp"] > 0 and not 2 <= poloidal.count <= pressure.count:
        raise InputError("FWTBP needs KFFCUR to be at least 2 and no more than KPPCUR")
    return Basis(
        pressure,
        poloidal,
        is_pressure=np.repeat([1.0, 0.0], [pressure.count, poloidal.count]),
        weighted=_side_by_side(
            _weighted(group, options, "alpa", pressure.count, most_terms[0]),
            _weighted(group, options, "gama", poloidal.count, most_terms[1]),
        ),
        exact=_side_by_side(
            _exact(group, options, "pp", pressure, 1), _exact(group, options, "ff", poloidal, MU0)
        ),
    )


def _terms(group: Group, options: Options, name: str, most: int) -> Terms:
    if options[f"k{name}fnc"] != _SPLINE:
        if not 0 <= (count := int(options[f"k{name}cur"])) <= most:
            raise InputError(f"K{name.upper()}CUR must be from 0 to {most}")
        return Polynomial(count, options[f"{name[0]}curbd"])
    if not 2 <= (count := int(options[f"k{name}knt"])) <= most // 2:
        raise InputError(f"K{name.upper()}KNT must be from 2 to {most // 2}")
    knots = array(group, f"{name}knt", count)
    if not (knots[0] == 0 and knots[-1] == 1 and (np.diff(knots) > 0).all()):
        raise InputError(f"{name.upper()}KNT must give {count} knots that rise from 0 to 1")
    return TensionSpline(knots, options[f"{name}tens"])


def _weighted(group: Group, options: Options, name: str, count: int, most: int) -> Constraints:
    if not 0 <= (wanted := int(options[f"kc{name}"])) <= most:
        raise InputError(f"KC{name.upper()} must be from 0 to {most}")
    rows, targets = array(group, f"c{name}", (most, most)).T, array(group, f"x{name}", most)
    if options["icprof"] == 3:
        rows[0, :3], targets[0] = _WEAK_EDGE_WEIGHT, 0
    return Constraints(rows[:wanted, :count], targets[:wanted])


def _exact(group: Group, options: Options, name: str, terms: Terms, unit: float) -> Constraints:
    """A spline is smooth, and may have values or second derivatives given at its knots."""
    if not isinstance(terms, TensionSpline):
        return Constraints(np.empty((0, terms.count)), np.empty(0))
    is_given, given = (
        np.column_stack(
            [array(group, f"{k}{name}{key}", terms.count // 2) for key in ("bdry", "2bdry")]
        ).ravel()
        for k in ("k", "")
    )
    zero = np.vstack([terms.kinks().T, terms.values(np.ones(int(options[f"{name[0]}curbd"] == 1))).T])
    return Constraints(
        np.vstack([zero, np.eye(terms.count)[is_given == 1]]),
        np.append(np.zeros(len(zero)), given[is_given == 1] / unit),
    )


def _side_by_side(pressure: Constraints, poloidal: Constraints) -> Constraints:
    height, width = pressure.rows.shape
    rows = np.zeros(np.add(pressure.rows.shape, poloidal.rows.shape))
    rows[:height, :width], rows[height:, width:] = pressure.rows, poloidal.rows
    return Constraints(rows, np.concatenate([pressure.targets, poloidal.targets]))
