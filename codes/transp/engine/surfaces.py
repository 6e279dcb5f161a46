"""Flux surfaces from the bundle: RFS and ZFS, the moments in MMX, or the boundary alone."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from codes.transp.engine.bundle import Bundle, Series
from codes.transp.engine.geometry import Geometry, area_over_r_m, measure
from codes.transp.engine.grid import Array
from codes.transp.interpolation import cubic_weights, interpolate_rows
from connectors.errors import PermanentError

ANGLES = np.linspace(0, 2 * np.pi, 64, endpoint=False)
_TIMES_AT_ONCE = 16
_CORE_ELONGATION = 0.5
"""The share of the boundary's departure from a circle that remains on the axis."""

_Surfaces = Callable[[Array], tuple[Array, Array]]


def read_geometry(bundle: Bundle, times_s: Array, zones: int) -> Geometry:
    surfaces = _surfaces(bundle, np.linspace(0, 1, 2 * zones + 1))
    blocks = np.split(times_s, range(_TIMES_AT_ONCE, len(times_s), _TIMES_AT_ONCE))
    return Geometry.joined([measure(block, *surfaces(block)) for block in blocks])


def from_moments(moments: Array) -> tuple[Array, Array]:
    """Curves from Fourier moments indexed [..., term, harmonic]. The terms are R cos, R sin, Z cos, Z sin."""
    phase = np.outer(np.arange(moments.shape[-1]), ANGLES)
    cosines, sines = moments[..., ::2, :] @ np.cos(phase), moments[..., 1::2, :] @ np.sin(phase)
    return cosines[..., 0, :] + sines[..., 0, :], cosines[..., 1, :] + sines[..., 1, :]


def inside_boundary(r_m: Array, z_m: Array, rho: Array) -> tuple[Array, Array]:
    """Model surfaces at `rho` inside boundaries indexed [time, angle].

    With x the fraction of the minor radius, the first harmonic shrinks as x and the others as x², elongation
    relaxes towards the axis, and the centre shifts outwards by (1 - x²) a²/4R, which is Shafranov's shift
    for beta_p + l_i/2 = 1/2 (Wesson, Tokamaks, section 3.7). The vacuum field gives the toroidal flux.
    """
    minor, major = np.ptp(r_m, axis=1) / 2, (r_m.max(axis=1) + r_m.min(axis=1)) / 2
    if not ((minor > 0) & (np.ptp(z_m, axis=1) > 0) & (r_m.min(axis=1) > 0)).all():
        raise PermanentError("The plasma boundary is empty, or not at R > 0, during the run")
    # Harmonics move the middle of a shaped boundary away from the mean of its points.
    shift = (major + minor**2 / (4 * major) - r_m.mean(axis=1))[:, None, None]
    rounding = ((1 - _CORE_ELONGATION) * (1 - 2 * minor / np.ptp(z_m, axis=1)))[:, None, None]

    def parts(curve: Array) -> tuple[Array, Array, Array]:
        centre = curve.mean(axis=1, keepdims=True)
        ellipse = np.fft.irfft(np.fft.rfft(curve - centre)[:, :2], len(ANGLES))
        return centre[:, None], ellipse[:, None], (curve - centre - ellipse)[:, None]

    (r0, r1, r2), (z0, z1, z2) = parts(r_m), parts(z_m)

    def surfaces(fraction: Array) -> tuple[Array, Array]:
        x = fraction[..., None]
        r = r0 + shift * (1 - x**2) + x * r1 + x**2 * r2
        z = z0 + x * z1 * (1 - rounding * (1 - x**2)) + x**2 * z2
        return r, z

    flux = area_over_r_m(*surfaces(rho))
    return surfaces(interpolate_rows(rho, np.sqrt(flux / flux[:, -1:]), rho))


def _surfaces(bundle: Bundle, rho: Array) -> _Surfaces:
    if bundle.names_ufile("RFS"):
        r, z = (_radius_first(bundle.series(name, "cm", "m", (2, 3))) for name in ("RFS", "ZFS"))
        return _from_points(bundle, r, z, rho)
    if bundle.names_ufile("MMX"):
        return _from_all_moments(bundle, _radius_first(bundle.series("MMX", "cm", "m", (3,))), rho)
    if bundle.names_ufile("MRY"):
        moments = bundle.series("MRY", "cm", "m", (3,))
        if list(moments.axes[0]) == [1, 2, 3, 4] and moments.axes[1][0] == 0:
            return _modelled(bundle, lambda times: from_moments(moments.at(times)), rho)
        if len(moments.axes[1]) != 4:
            raise PermanentError(f"{moments.file} needs four terms: R cos, R sin, Z cos and Z sin")
        return _modelled(bundle, lambda times: from_moments(moments.at(times).swapaxes(1, 2)), rho)
    raise PermanentError("The namelist names no geometry: give the ufiles RFS and ZFS, MMX or MRY")


def _modelled(bundle: Bundle, boundary: _Surfaces, rho: Array) -> _Surfaces:
    bundle.notes.append(
        "Only the boundary is given, so the surfaces inside it are a model, not an equilibrium."
    )
    return lambda times: inside_boundary(*boundary(times), rho)


def _from_points(bundle: Bundle, r: Series, z: Series, rho: Array) -> _Surfaces:
    if r.values.shape[1:] != z.values.shape[1:] or len(r.axes[-1]) < 8:
        raise PermanentError(
            f"{r.file} and {z.file} need the same surfaces and angles, and at least 8 angles"
        )
    angles = r.axes[-1] - r.axes[-1][0]
    is_closed = all(np.allclose(part.values[..., 0], part.values[..., -1], atol=1e-5) for part in (r, z))
    count = len(angles) - is_closed
    turn = angles[:count] * 2 * np.pi / (angles[-1] if is_closed else angles[-1] + angles[1])
    three_turns = np.concatenate([turn - 2 * np.pi, turn, turn + 2 * np.pi])
    around = cubic_weights(ANGLES, three_turns).reshape(len(ANGLES), 3, count).sum(axis=1).T

    def curves(times: Array) -> tuple[Array, Array]:
        return r.at(times)[..., :count] @ around, z.at(times)[..., :count] @ around

    if len(r.axes) == 1:
        return _modelled(bundle, curves, rho)
    return _interpolated(bundle, r, curves, rho)


def _from_all_moments(bundle: Bundle, moments: Series, rho: Array) -> _Surfaces:
    if len(moments.axes[1]) % 4:
        raise PermanentError(f"{moments.file} needs four terms for each harmonic")
    # The file holds harmonic m divided by rho to the power m, up to a limit that older files leave out.
    limit = next((scalar.value for scalar in moments.scalars if scalar.key.upper() == "MMX_MAXE"), 0) or 16
    scale = moments.axes[0][:, None, None] ** np.minimum(np.arange(len(moments.axes[1]) // 4), limit)

    def curves(times: Array) -> tuple[Array, Array]:
        return from_moments(moments.at(times).reshape(len(times), len(scale), 4, -1) * scale)

    return _interpolated(bundle, moments, curves, rho)


def _interpolated(bundle: Bundle, series: Series, curves: _Surfaces, rho: Array) -> _Surfaces:
    def boundary(times: Array) -> tuple[Array, Array]:
        r, z = curves(times)
        return r[:, 0], z[:, 0]

    known = series.axes[0]
    if len(known) == 1:
        return _modelled(bundle, boundary, rho)
    if not (0 <= known[0] <= 0.1 and abs(known[-1] - 1) <= 0.01):
        raise PermanentError(f"{series.file} covers rho from {known[0]:g} to {known[-1]:g}, not 0 to 1")
    outwards = cubic_weights(rho, known)

    def surfaces(times: Array) -> tuple[Array, Array]:
        r, z = (outwards @ part for part in curves(times))
        r[:, 0], z[:, 0] = r[:, 0].mean(axis=1, keepdims=True), z[:, 0].mean(axis=1, keepdims=True)
        return r, z

    return surfaces


def _radius_first(series: Series) -> Series:
    """Of the two axes after time, rho is the one that ends near 1."""
    if len(series.axes) == 2 and abs(series.axes[1][-1] - 1) <= abs(series.axes[0][-1] - 1):
        return replace(series, values=series.values.swapaxes(1, 2), axes=series.axes[::-1])
    return series
