"""How far an EFIT result is from what is known, at each slice."""

import numpy as np

G, A = ".RESULTS.GEQDSK", ".RESULTS.AEQDSK"


def mean_distance_m(points, outline):
    """From each of the points to the closed outline. Both have a row of R and Z for each point."""
    sides = np.roll(outline, -1, axis=0) - outline
    offsets = points[:, None] - outline
    along = ((offsets * sides).sum(axis=-1) / np.maximum((sides**2).sum(axis=-1), 1e-20)).clip(0, 1)
    return np.linalg.norm(offsets - along[..., None] * sides, axis=-1).min(axis=1).mean()


def equilibrium_errors(nodes, axis_m, boundaries_m, **scalars):
    """Distances in mm, and relative errors in percent of the a-file's values that `scalars` names."""
    axis = np.column_stack([nodes[f"{G}:RMAXIS"].data, nodes[f"{G}:ZMAXIS"].data])
    outlines = np.stack([nodes[f"{G}:RBBBS"].data, nodes[f"{G}:ZBBBS"].data], axis=-1)
    rows = zip(outlines, nodes[f"{G}:NBBBS"].data, boundaries_m, strict=True)
    return {
        "axis_mm": 1e3 * np.linalg.norm(axis - axis_m, axis=1),
        "boundary_mm": np.array(
            [1e3 * mean_distance_m(fitted[:count], known) for fitted, count, known in rows]
        ),
    } | {name: 100 * abs(nodes[f"{A}:{name.upper()}"].data / known - 1) for name, known in scalars.items()}


def errors_from_truth(nodes, truth):
    known = truth.at(nodes[f"{G}:GTIME"].data / 1e3)
    return equilibrium_errors(
        nodes,
        np.column_stack([known.axis_r_m, known.axis_z_m]),
        np.stack([known.boundary_r_m, known.boundary_z_m], axis=-1),
        q95=known.q95,
        li=known.li,
        volume=known.volume_m3,
        wmhd=known.stored_energy_j,
    )


def energy_errors(nodes, truth):
    """A TRANSP result's stored energy, thermal and with the fast ions, in percent at each time."""
    volumes = nodes[".TRANSP_OUT:DVOL"]
    known = truth.at(volumes.axes[-1].data)
    return {
        name: 100 * abs((nodes[f".TRANSP_OUT:{name.upper()}"].data * volumes.data).sum(axis=1) / known_j - 1)
        for name, known_j in {"uthrm": known.thermal_energy_j, "utotl": known.stored_energy_j}.items()
    }
