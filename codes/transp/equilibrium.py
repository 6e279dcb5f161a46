"""Flux surfaces, q and flux from an EFIT result, and the map from R, Z to the flux coordinate.

The flux coordinate, rho, is the square root of normalised toroidal flux. Nothing here depends on the sign of
the current, the field or the flux.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy  # Its parts load at their first use, which spares every command their import.

from codes.protocol import Signals, Source
from codes.transp.interpolation import interpolate_rows
from codes.transp.series import Array, Mask, in_units, rising
from connectors.errors import PermanentError
from connectors.signals import Signal

RHO = np.linspace(0, 1, 21)
THETA = np.linspace(0, 2 * np.pi, 49)
EDGE_FLUX = 0.999
"""The outermost surface, in normalised poloidal flux: a separatrix has a corner and an infinite q."""

_ALONG_RAY = np.arange(22) / 20
_TRACES = {"SSIMAG": "Wb/rad", "SSIBRY": "Wb/rad", "RMAXIS": "m", "ZMAXIS": "m", "CPASMA": "A"}
_TRACES |= {"BCENTR": "T", "RZERO": "m", "NBBBS": "1"}
_ROWS = {"PSIRZ": "Wb/rad", "QPSI": "1", "FPOL": "T m", "PRES": "Pa", "RBBBS": "m", "ZBBBS": "m"}


def equilibrium_sources(analysis: str) -> dict[str, Source]:
    sources = {
        f"{analysis} {node}": Source(expression=rf"\TOP.RESULTS.GEQDSK:{node}", analysis=analysis, axes=0)
        for node in ("GTIME", "R", "Z", *_TRACES, *_ROWS)
    }
    energy = Source(expression=r"\TOP.RESULTS.AEQDSK:WMHD", analysis=analysis, optional=True)
    limiter = Source(expression=r"\TOP.RESULTS.GEQDSK:LIM", analysis=analysis, axes=0, optional=True)
    return sources | {f"{analysis} WMHD": energy, f"{analysis} LIM": limiter}


@dataclass(frozen=True)
class Equilibrium:
    """An EFIT result's slices. Every array runs along `times_s` first."""

    times_s: Array
    grid_r_m: Array
    grid_z_m: Array
    nodes: dict[str, Array]

    def during(self, start_s: float, end_s: float, step_s: float) -> "Equilibrium":
        """The slices that span those times, at most two to a step."""
        first = max(int(np.searchsorted(self.times_s, start_s + 1e-3 * step_s)) - 1, 0)
        last = min(int(np.searchsorted(self.times_s, end_s - 1e-3 * step_s)), len(self.times_s) - 1)
        bins = np.round(2 * self.times_s[first:last] / step_s)
        keep = np.append(first + np.unique(bins, return_index=True)[1], last)
        nodes = {name: values[keep] for name, values in self.nodes.items()}
        return Equilibrium(self.times_s[keep], self.grid_r_m, self.grid_z_m, nodes)

    @property
    def current_a(self) -> Array:
        return self.nodes["CPASMA"]

    @property
    def reference_radius_m(self) -> Array:
        return self.nodes["RZERO"]

    @property
    def vacuum_field_t(self) -> Array:
        return self.nodes["BCENTR"]

    @property
    def poloidal_flux_wb_per_rad(self) -> Array:
        return EDGE_FLUX * np.abs(self.nodes["SSIBRY"] - self.nodes["SSIMAG"])

    @property
    def toroidal_flux_wb(self) -> Array:
        return 2 * np.pi * self.poloidal_flux_wb_per_rad / EDGE_FLUX * self._q_integral[1]

    @property
    def surface_voltage_v(self) -> Array:
        """Along the current, whose own flux peaks on the axis: that gives the sign of EFIT's."""
        outwards = np.sign(self.nodes["SSIBRY"] - self.nodes["SSIMAG"])
        voltage: Array = 2 * np.pi * outwards * np.gradient(self.nodes["SSIBRY"], self.times_s)
        return voltage

    def on_rho(self, node: str) -> Array:
        """QPSI, FPOL or PRES at `RHO`."""
        rows = self.nodes[node]
        return interpolate_rows(self._flux_at_rho, np.linspace(0, 1, rows.shape[1]), rows)

    @cached_property
    def surfaces_m(self) -> tuple[Array, Array]:
        """R and Z, indexed [time][theta][rho], found along rays from the magnetic axis."""
        r_axis, z_axis = (self.nodes[name][:, None, None] for name in ("RMAXIS", "ZMAXIS"))
        cos, sin = np.cos(THETA)[:, None], np.sin(THETA)[:, None]
        along_m = self._ray_lengths_m[:, :, None] * _ALONG_RAY
        flux = self._flux(r_axis + along_m * cos, z_axis + along_m * sin)
        flux[..., 0] = 0
        # Past an X-point the flux falls again, and a ray through one may never reach the edge's.
        peak = flux.max(axis=-1, keepdims=True)
        radius_like = np.sqrt(np.maximum.accumulate(flux, axis=-1))
        wanted = np.sqrt(np.minimum(self._flux_at_rho[:, None, :], peak * (1 - 1e-9)))
        distance_m = interpolate_rows(wanted, radius_like, along_m)
        distance_m[..., 0], distance_m[:, -1] = 0, distance_m[:, 0]
        return r_axis + distance_m * cos, z_axis + distance_m * sin

    @property
    def volume_m3(self) -> Array:
        """Inside each surface, by Pappus's theorem over the polygon's edges."""
        r, z = self.surfaces_m
        squares = r[:, 1:] ** 2 + r[:, 1:] * r[:, :-1] + r[:, :-1] ** 2
        volume: Array = np.pi / 3 * (squares * np.diff(z, axis=1)).sum(axis=1)
        return volume

    def rho_at(self, r_m: Array, z_m: Array) -> Array:
        """Indexed [time][channel], and above 1 outside the plasma."""
        shape = (len(self.times_s), len(r_m))
        flux = self._flux(np.broadcast_to(r_m, shape), np.broadcast_to(z_m, shape)).clip(0)
        table = self._q_integral[0]
        rho = np.sqrt(interpolate_rows(flux, np.linspace(0, 1, table.shape[1]), table) * flux.clip(1))
        # The private flux under an X-point has the same values as the plasma's edge.
        across, up = r_m - self.nodes["RMAXIS"][:, None], z_m - self.nodes["ZMAXIS"][:, None]
        edge_m = interpolate_rows(np.arctan2(up, across) % (2 * np.pi), THETA, self._ray_lengths_m)
        beyond = np.hypot(across, up) / edge_m
        return np.asarray(np.where(beyond > 1.03, np.maximum(rho, beyond), rho))

    @cached_property
    def _q_integral(self) -> tuple[Array, Array]:
        """Rho squared on EFIT's own flux grid, and the integral of q that normalises it."""
        q = np.abs(self.nodes["QPSI"])
        means = (q[:, 1:] + q[:, :-1]) / 2
        # Towards a separatrix q grows as a logarithm, so its last value says little of the last interval.
        logarithmic = q[:, -2] + np.abs(q[:, -2] - q[:, -3]) / np.log(2)
        means[:, -1] = np.minimum(means[:, -1], logarithmic)
        integral = np.pad(np.cumsum(means, axis=1), ((0, 0), (1, 0))) / means.shape[1]
        at_edge = integral[:, -1] - (1 - EDGE_FLUX) * means[:, -1]
        return integral / at_edge[:, None], at_edge

    @cached_property
    def _flux_at_rho(self) -> Array:
        table = self._q_integral[0]
        return interpolate_rows(RHO**2, table, np.linspace(0, 1, table.shape[1]))

    @cached_property
    def _ray_lengths_m(self) -> Array:
        across = self.nodes["RBBBS"] - self.nodes["RMAXIS"][:, None]
        up = self.nodes["ZBBBS"] - self.nodes["ZMAXIS"][:, None]
        rows = zip(np.arctan2(up, across), np.hypot(across, up), self.nodes["NBBBS"].astype(int), strict=True)
        return np.array([np.interp(THETA, angle[:n], far[:n], period=2 * np.pi) for angle, far, n in rows])

    @cached_property
    def _splines(self) -> Array:
        axis, edge = (self.nodes[name][:, None, None] for name in ("SSIMAG", "SSIBRY"))
        flux = (self.nodes["PSIRZ"] - axis) / (edge - axis)
        return np.asarray(
            scipy.ndimage.spline_filter1d(scipy.ndimage.spline_filter1d(flux, axis=1), axis=2),
            dtype=np.float64,
        )

    def _flux(self, r_m: Array, z_m: Array) -> Array:
        """Normalised poloidal flux, by bicubic splines."""
        rows = np.interp(z_m, self.grid_z_m, np.arange(len(self.grid_z_m)))
        columns = np.interp(r_m, self.grid_r_m, np.arange(len(self.grid_r_m)))
        slices = zip(self._splines, rows, columns, strict=True)
        return np.array(
            [scipy.ndimage.map_coordinates(s, [y, x], prefilter=False, mode="mirror") for s, y, x in slices]
        )


def read_equilibrium(analysis: str, signals: Signals) -> tuple[Equilibrium, Array]:
    """The usable slices, and the times of the others."""

    def read(node: str, units: str) -> Array:
        signal = signals[f"{analysis} {node}"]
        assert isinstance(signal, Signal)
        return in_units(f"{analysis} {node}", signal, units)

    times_s, grid_r_m, grid_z_m = read("GTIME", "s").ravel(), read("R", "m").ravel(), read("Z", "m").ravel()
    nodes = {node: read(node, units) for node, units in (_TRACES | _ROWS).items()}
    nodes |= {node: np.full(len(times_s), nodes[node].item()) for node in _TRACES if nodes[node].size == 1}
    if len(times_s) > 1:
        for node, values in nodes.items():
            if values.shape[:1] != times_s.shape or values.ndim != (node in _ROWS) + (node == "PSIRZ") + 1:
                raise PermanentError(f"{analysis} {node} has shape {values.shape} for {len(times_s)} times")
        if nodes["PSIRZ"].shape[1:] != (len(grid_z_m), len(grid_r_m)):
            raise PermanentError(f"{analysis} PSIRZ does not lie on the grid of its R and Z")
        if nodes["RBBBS"].shape != nodes["ZBBBS"].shape or min(nodes[node].shape[1] for node in _ROWS) < 5:
            raise PermanentError(f"{analysis}'s profiles or boundary are cut short")
    usable = _is_usable(nodes) if len(times_s) > 1 else np.zeros(len(times_s), bool)
    keep = np.flatnonzero(usable)[rising(f"{analysis} GTIME", times_s[usable])]
    if len(keep) < 2:
        raise PermanentError(f"TRANSP needs two or more equilibria, and {analysis} has fewer that are usable")
    kept = {node: values[keep] for node, values in nodes.items()}
    return Equilibrium(times_s[keep], grid_r_m, grid_z_m, kept), times_s[~usable]


def _is_usable(nodes: dict[str, Array]) -> Mask:
    count, q = nodes["NBBBS"], nodes["QPSI"]
    checks = [np.isfinite(values).reshape(len(values), -1).all(axis=1) for values in nodes.values()]
    checks += [nodes["SSIMAG"] != nodes["SSIBRY"], count >= 8, count <= nodes["RBBBS"].shape[1]]
    usable: Mask = np.all([*checks, (q > 0).all(axis=1) | (q < 0).all(axis=1)], axis=0)
    return usable
