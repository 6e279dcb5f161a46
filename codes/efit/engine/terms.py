"""The functions of normalised flux that one profile is a sum of. Arrays are indexed `[term, point]`."""

from typing import Protocol

import numpy as np

from codes.efit.engine.grid import Array

_LEAST_TENSION = 1e-3
"""Below this a spline is cubic to within rounding, and its formulas lose their digits."""


class Terms(Protocol):
    count: int

    def values(self, psi_n: Array) -> Array: ...

    def slopes(self, psi_n: Array) -> Array: ...

    def integrals(self, psi_n: Array) -> Array:
        """From each ψₙ to the edge."""


class Polynomial:
    """The powers of ψₙ below `count`, each less `edge` times the next power. With 1 they all end at 0."""

    def __init__(self, count: int, edge: float) -> None:
        self.count = count
        self._by_power: Array = np.column_stack([np.eye(count), np.full(count, -edge)])
        self._degrees: Array = np.arange(1.0, count + 2)

    def values(self, psi_n: Array) -> Array:
        return self._by_power @ self._powers(psi_n)

    def slopes(self, psi_n: Array) -> Array:
        return self._by_power[:, 1:] * self._degrees[:-1] @ self._powers(psi_n)[:-1]

    def integrals(self, psi_n: Array) -> Array:
        return self._by_power / self._degrees @ (1 - self._powers(psi_n) * psi_n)

    def _powers(self, psi_n: Array) -> Array:
        powers = np.ones((self.count + 1, len(psi_n)))
        for power in range(1, len(powers)):
            np.multiply(powers[power - 1], psi_n, out=powers[power])
        return powers


class TensionSpline:
    """As in EFIT, the coefficients are the value and the second derivative at each knot in turn.

    Between knots the profile obeys f⁗ = τ² f″, where τ is the tension over the knots' mean spacing.
    """

    def __init__(self, knots: Array, tension: float) -> None:
        self.count = 2 * len(knots)
        self._starts, self._widths = knots[:-1, None], np.diff(knots)[:, None]
        self._tau = max(abs(tension) * (len(knots) - 1), _LEAST_TENSION)

    def values(self, psi_n: Array) -> Array:
        along, is_within = self._along(psi_n), self._interval_of(psi_n)
        return self._joined(self._rise(along) * is_within, self._rise(self._widths - along) * is_within)

    def slopes(self, psi_n: Array) -> Array:
        return self._slopes_within(self._interval_of(psi_n), psi_n)

    def integrals(self, psi_n: Array) -> Array:
        along = self._along(psi_n)
        return self._joined(self._area(self._widths) - self._area(along), self._area(self._widths - along))

    def kinks(self) -> Array:
        """The jump in each term's slope at each inner knot. A smooth profile's add up to zero."""
        inner, intervals = self._starts[1:, 0], np.eye(len(self._starts))
        return self._slopes_within(intervals[:, 1:], inner) - self._slopes_within(intervals[:, :-1], inner)

    def _slopes_within(self, is_within: Array, psi_n: Array) -> Array:
        along = self._along(psi_n)
        return self._joined(self._slope(along) * is_within, -self._slope(self._widths - along) * is_within)

    def _along(self, psi_n: Array) -> Array:
        return np.clip(psi_n - self._starts, 0, self._widths)

    def _interval_of(self, psi_n: Array) -> Array:
        return np.eye(len(self._starts))[:, np.searchsorted(self._starts[1:, 0], psi_n)]

    def _rise(self, along: Array) -> Array:
        """The two terms of the knot at an interval's far end, indexed `[term, interval, point]`."""
        line, bend = along / self._widths, np.sinh(self._tau * along)
        return self._pair(line, bend)

    def _slope(self, along: Array) -> Array:
        line, bend = np.ones_like(along) / self._widths, self._tau * np.cosh(self._tau * along)
        return self._pair(line, bend)

    def _area(self, along: Array) -> Array:
        line, bend = along**2 / (2 * self._widths), 2 * np.sinh(self._tau * along / 2) ** 2 / self._tau
        return self._pair(line, bend)

    def _pair(self, line: Array, bend: Array) -> Array:
        return np.array([line, (bend / np.sinh(self._tau * self._widths) - line) / self._tau**2])

    def _joined(self, of_far_knot: Array, of_near_knot: Array) -> Array:
        terms = np.zeros((self.count // 2, 2, of_far_knot.shape[2]))
        terms[1:] += of_far_knot.swapaxes(0, 1)
        terms[:-1] += of_near_knot.swapaxes(0, 1)
        return terms.reshape(self.count, terms.shape[2])
