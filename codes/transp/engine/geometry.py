"""Volumes, areas and flux-surface averages of nested surfaces."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from codes.transp.engine.grid import Array, per_zone
from codes.transp.interpolation import interpolate_rows
from connectors.errors import PermanentError

_MAP_ANGLES = np.linspace(-np.pi, np.pi, 49)
_MAP_RADII = np.linspace(0, 1, 25)


@dataclass(frozen=True)
class Geometry:
    """Indexed by time first. Profiles are on edges unless their description says zones."""

    axis_r_m: Array
    axis_z_m: Array
    volume_m3: Array
    area_m2: Array
    """Of the enclosed cross-section."""
    surface_m2: Array
    area_over_r_m: Array
    """The integral of dA/R inside: toroidal flux for an R·Bt of one."""
    major_radius_m: Array
    minor_radius_m: Array
    """Half the width at the height of the magnetic axis."""
    elongation: Array
    triangularity: Array
    gradient_per_m: Array
    """<|grad rho|>."""
    zone_gradient_per_m: Array
    """The same in zones."""
    ampere_metric_m: Array
    """dV/d(rho) <|grad rho|²/R²>, which turns the slope of poloidal flux into enclosed current."""
    reach_m: Array
    """The boundary's distance from the axis, by polar angle."""
    rho_map: Array
    """Rho by polar angle and by fraction of that distance."""

    @property
    def zone_volume_m3(self) -> Array:
        return per_zone(self.volume_m3)

    @property
    def zone_area_m2(self) -> Array:
        return per_zone(self.area_m2)

    def enclosed(self, density: Array) -> Array:
        """The volume integral of a profile, out to each edge."""
        return np.cumsum(density * self.zone_volume_m3, axis=1)

    def total(self, density: Array) -> Array:
        return self.enclosed(density)[:, -1]

    def rho_at(self, r_m: Array, z_m: Array) -> Array:
        """Rho at points indexed [time, point]; above one outside the plasma."""
        across, up = r_m - self.axis_r_m[:, None], z_m - self.axis_z_m[:, None]
        time = np.arange(len(across))[:, None]
        angle = (np.arctan2(up, across) + np.pi) / (_MAP_ANGLES[1] - _MAP_ANGLES[0])
        i = np.minimum(angle.astype(int), len(_MAP_ANGLES) - 2)
        turn = angle - i
        reach = self.reach_m[time, i] * (1 - turn) + self.reach_m[time, i + 1] * turn
        fraction = np.sqrt(across**2 + up**2) / reach
        radius = fraction / _MAP_RADII[1]
        j = np.minimum(radius.astype(int), len(_MAP_RADII) - 2)
        inner, outer = (
            self.rho_map[time, i, k] * (1 - turn) + self.rho_map[time, i + 1, k] * turn for k in (j, j + 1)
        )
        return np.asarray(np.where(fraction < 1, inner + (outer - inner) * (radius - j), fraction))

    @classmethod
    def joined(cls, blocks: list[Self]) -> Self:
        return cls(*(np.concatenate([getattr(block, f.name) for block in blocks]) for f in fields(cls)))


def measure(times_s: Array, r_m: Array, z_m: Array) -> Geometry:
    """The geometry of surfaces indexed [time, surface, angle].

    The surfaces are the axis, then each zone's centre and edge. The angles are evenly spaced round one turn.
    """
    dr, dz = _along(r_m), _along(z_m)
    sense = np.sign((r_m * dz)[:, -1:].sum(axis=2, keepdims=True))
    volume = np.pi * (sense * r_m**2 * dz).sum(axis=2)
    nested = (np.diff(volume, axis=1) > 0).all(axis=1) & (r_m > 0).all(axis=(1, 2))
    if not nested.all():
        raise PermanentError(f"The flux surfaces at {times_s[nested.argmin()]:.6g} s are not nested at R > 0")

    step = 1 / (r_m.shape[1] - 1)
    r_out, z_out = (np.gradient(part, step, axis=1, edge_order=2) for part in (r_m, z_m))
    jacobian = (sense * (r_out * dz - z_out * dr))[:, 1:]
    # Truncated moments and interpolation let surfaces touch near an X-point.
    jacobian = np.maximum(jacobian, 0.05 * np.abs(jacobian).mean(axis=2, keepdims=True))
    length = np.sqrt(dr**2 + dz**2)[:, 1:]
    girth = (r_m[:, 1:] * length).sum(axis=2)
    gradient = girth / (r_m[:, 1:] * jacobian).sum(axis=2)
    ampere_metric = 2 * np.pi * (length**2 / (r_m[:, 1:] * jacobian)).sum(axis=2)

    axis_r, axis_z = r_m[:, 0].mean(axis=1), z_m[:, 0].mean(axis=1)
    r, z, dz = r_m[:, 2::2], z_m[:, 2::2], (sense * dz)[:, 2::2]
    distance = _polar_distance(r - axis_r[:, None, None], z - axis_z[:, None, None])
    inboard, outboard = distance[:, 0, 1:], distance[:, len(_MAP_ANGLES) // 2, 1:]
    half_width = np.ptp(r, axis=2) / 2
    peaks_r = (_r_at_top(r, z) + _r_at_top(r, -z)) / 2
    rho = np.linspace(0, 1, distance.shape[2])
    return Geometry(
        axis_r_m=axis_r,
        axis_z_m=axis_z,
        volume_m3=volume[:, 2::2],
        area_m2=(r * dz).sum(axis=2),
        surface_m2=2 * np.pi * girth[:, 1::2],
        area_over_r_m=(np.log(r) * dz).sum(axis=2),
        major_radius_m=axis_r[:, None] + (outboard - inboard) / 2,
        minor_radius_m=(outboard + inboard) / 2,
        elongation=np.ptp(z, axis=2) / 2 / half_width,
        triangularity=(r.min(axis=2) + half_width - peaks_r) / half_width,
        gradient_per_m=gradient[:, 1::2],
        zone_gradient_per_m=gradient[:, ::2],
        ampere_metric_m=ampere_metric[:, 1::2],
        reach_m=distance[:, :, -1],
        rho_map=interpolate_rows(_MAP_RADII, distance / distance[:, :, -1:], rho),
    )


def area_over_r_m(r_m: Array, z_m: Array) -> Array:
    """The integral of dA/R inside each closed curve, by Green's theorem."""
    return np.asarray(np.abs((np.log(r_m) * _along(z_m)).sum(axis=-1)))


def _along(curve: Array) -> Array:
    """The change of a closed curve for each step in angle, to fourth order."""
    near = np.roll(curve, -1, axis=-1) - np.roll(curve, 1, axis=-1)
    far = np.roll(curve, -2, axis=-1) - np.roll(curve, 2, axis=-1)
    return (8 * near - far) / 12


def _polar_distance(across: Array, up: Array) -> Array:
    """Distance from the axis, indexed [time, polar angle, surface], where surface 0 is the axis."""
    angle = np.arctan2(up, across)
    order = np.argsort(angle, axis=2)
    angle, distance = (np.take_along_axis(part, order, 2) for part in (angle, np.sqrt(across**2 + up**2)))
    angle = np.concatenate([angle[..., -1:] - 2 * np.pi, angle, angle[..., :1] + 2 * np.pi], axis=2)
    distance = np.concatenate([distance[..., -1:], distance, distance[..., :1]], axis=2)
    table = interpolate_rows(_MAP_ANGLES, angle, distance).transpose(0, 2, 1)
    return np.maximum.accumulate(np.pad(table, ((0, 0), (0, 0), (1, 0))), axis=2)


def _r_at_top(r: Array, z: Array) -> Array:
    """Where a parabola through the three highest points peaks."""
    around = (z.argmax(axis=2)[..., None] + np.arange(-1, 2)) % z.shape[2]
    (r0, r1, r2), (z0, z1, z2) = (np.moveaxis(np.take_along_axis(part, around, 2), 2, 0) for part in (r, z))
    return np.asarray(r1 + (r2 - r0) * (z2 - z0) / (4 * np.maximum(2 * z1 - z0 - z2, 1e-12)))
