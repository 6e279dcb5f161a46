"""p′ and FF′ as polynomials in normalised flux (Lao et al. 1985)."""

from dataclasses import dataclass

import numpy as np

from codes.efit.engine.errors import InputError
from codes.efit.engine.grid import Array
from codes.efit.engine.options import Options
from codes.namelist import Group, array

# What ICPROF puts in the place of the k-file's own values.
_PRESETS: dict[float, dict[str, float]] = {
    1: {"kppcur": 2, "kffcur": 2, "pcurbd": 1, "fcurbd": 1, "fwtbp": 1, "fwtqa": 0},
    2: {"kppcur": 2, "kffcur": 2, "pcurbd": 0, "fcurbd": 0, "fwtbp": 0, "fwtqa": 0},
    3: {"kppcur": 2, "kffcur": 3, "pcurbd": 0, "fcurbd": 0, "fwtbp": 0, "fwtqa": 0, "kcalpa": 1, "kcgama": 1},
}
_WEAK_EDGE_WEIGHT = 0.1


def with_preset(options: Options) -> Options:
    return {**options, **_PRESETS.get(options["icprof"], {})}


@dataclass(frozen=True, eq=False)
class Basis:
    """The terms of p′, then those of FF′/μ₀, in the current density j = R p′ + FF′ / (μ₀ R)."""

    polynomials: Array
    """Indexed `[term, power]`."""
    is_pressure: Array
    """1 for a term of p′, 0 for one of FF′."""
    constraints: Array
    """Rows of coefficients that the fit draws towards `targets`, which are in the units of p′ or FF′/μ₀."""
    targets: Array

    @property
    def pressure_terms(self) -> int:
        return int(self.is_pressure.sum())

    def values(self, psi_n: Array) -> Array:
        return self.polynomials @ self._powers(psi_n)

    def slopes(self, psi_n: Array) -> Array:
        return self.polynomials[:, 1:] * np.arange(1.0, self.polynomials.shape[1]) @ self._powers(psi_n)[:-1]

    def integrals(self, psi_n: Array) -> Array:
        """From each ψₙ to the edge."""
        return (
            self.polynomials / np.arange(1, self.polynomials.shape[1] + 1) @ (1 - self._powers(psi_n) * psi_n)
        )

    def radial_factors(self, r_m: Array) -> Array:
        return np.where(self.is_pressure[:, None], r_m, 1 / r_m)

    def _powers(self, psi_n: Array) -> Array:
        powers = np.ones((self.polynomials.shape[1], len(psi_n)))
        for power in range(1, len(powers)):
            np.multiply(powers[power - 1], psi_n, out=powers[power])
        return powers


def read_basis(group: Group, options: Options, most_terms: tuple[int, int]) -> Basis:
    counts = [int(options["kppcur"]), int(options["kffcur"])]
    if not (all(0 <= count <= most for count, most in zip(counts, most_terms, strict=True)) and any(counts)):
        raise InputError(f"KPPCUR and KFFCUR must be from 0 to {min(most_terms)}, and not both 0")
    if options["fwtbp"] > 0 and not 2 <= counts[1] <= counts[0]:
        raise InputError("FWTBP needs KFFCUR to be at least 2 and no more than KPPCUR")
    polynomials = np.zeros((sum(counts), max(counts) + 1))
    constraints, targets = [], []
    for terms, most, edge, name in (
        (slice(0, counts[0]), most_terms[0], "pcurbd", "alpa"),
        (slice(counts[0], sum(counts)), most_terms[1], "fcurbd", "gama"),
    ):
        count, wanted = terms.stop - terms.start, int(options[f"kc{name}"])
        polynomials[terms, :count] = np.eye(count)
        polynomials[terms, count] = -options[edge]
        if not 0 <= wanted <= most:
            raise InputError(f"KC{name.upper()} must be from 0 to {most}")
        rows, target = np.zeros((wanted, len(polynomials))), np.zeros(wanted)
        if options["icprof"] == 3:
            rows[:, terms] = _WEAK_EDGE_WEIGHT
        elif wanted:
            rows[:, terms] = array(group, f"c{name}", (most, most))[:count, :wanted].T
            target = array(group, f"x{name}", most)[:wanted]
        constraints.append(rows)
        targets.append(target)
    return Basis(polynomials, np.repeat([1.0, 0.0], counts), np.vstack(constraints), np.concatenate(targets))
