import numpy as np
import pytest

from codes.efit.formats.afile import read_afile
from codes.efit.formats.gfile import read_gfile
from codes.transp.equilibrium import read_equilibrium
from connectors.signals import Signal


@pytest.fixture(scope="module")
def diiid(data):
    """The real EFIT's g- and a-files, and the equilibrium read from them."""
    folder = data / "efit" / "diiid_186610_magnetics"
    gs = [read_gfile(path.read_bytes()) for path in sorted(folder.glob("g*"))]
    units = {"m": "rzero rmaxis zmaxis", "Wb/rad": "psirz ssimag ssibry", "1": "qpsi"}
    units |= {"A": "cpasma", "T": "bcentr", "T m": "fpol", "Pa": "pres"}
    nodes = {n: ([getattr(g, n) for g in gs], u) for u, names in units.items() for n in names.split()}
    for name in ("rbbbs", "zbbbs"):
        nodes[name] = [np.pad(getattr(g, name), (0, 200 - len(g.rbbbs))) for g in gs], "m"
    nodes |= {"nbbbs": ([len(g.rbbbs) for g in gs], "1"), "gtime": ([2400, 2500, 2600, 2700], "ms")}
    nodes |= {"r": (gs[0].r, "m"), "z": (gs[0].z, "m")}
    signals = {f"efit {name.upper()}": Signal(np.array(values), u) for name, (values, u) in nodes.items()}
    afiles = [read_afile(path.read_bytes()) for path in sorted(folder.glob("a*"))]
    return gs, afiles, read_equilibrium("efit", signals)[0]


def test_a_diverted_plasmas_volume_is_efits(diiid):
    _, afiles, equilibrium = diiid
    assert equilibrium.volume_m3[:, -1] == pytest.approx(
        [a.scalars["volume"] / 1e6 for a in afiles], rel=0.01
    )


def test_the_toroidal_flux_from_q_is_the_field_integrated_over_the_surfaces(diiid):
    equilibrium = diiid[2]
    r_m, z_m = equilibrium.surfaces_m
    area_over_r_m = (np.log((r_m[:, 1:] + r_m[:, :-1]) / 2) * np.diff(z_m, axis=1)).sum(axis=1)
    flux_wb = np.trapezoid(np.abs(equilibrium.on_rho("FPOL")), area_over_r_m, axis=1)
    assert equilibrium.toroidal_flux_wb == pytest.approx(flux_wb, rel=0.01)


def test_rho_is_efits_own(diiid):
    g, equilibrium = diiid[0][0], diiid[2]
    r_m, z_m = (grid.ravel() for grid in np.meshgrid(g.r, g.z))
    flux = (g.psirz.ravel() - g.ssimag) / (g.ssibry - g.ssimag)
    inside = (flux > 0.05) & (flux < 1) & (np.abs(z_m) < 0.5)
    rho = equilibrium.rho_at(r_m[inside], z_m[inside])[0]
    assert rho == pytest.approx(np.interp(flux[inside], g.psin, g.rhovn), abs=0.003)


def test_a_point_on_a_surface_maps_to_its_rho(diiid):
    r_m, z_m = diiid[2].surfaces_m
    rho = diiid[2].rho_at(r_m[0].ravel(), z_m[0].ravel())[0].reshape(r_m[0].shape)
    assert np.abs(rho - np.linspace(0, 1, 21))[:, 2:].max() < 0.005


def test_the_private_flux_under_the_x_point_is_outside_the_plasma(diiid):
    g, equilibrium = diiid[0][0], diiid[2]
    r_m, z_m = (grid.ravel() for grid in np.meshgrid(g.r, g.z))
    is_private = ((g.psirz.ravel() - g.ssimag) / (g.ssibry - g.ssimag) < 1) & (
        (z_m < g.zbbbs.min() - 0.05) | (z_m > g.zbbbs.max() + 0.05)
    )
    assert is_private.sum() > 10
    assert equilibrium.rho_at(r_m[is_private], z_m[is_private])[0].min() > 1
