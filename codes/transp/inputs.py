"""TRANSP's inputs by trigraph, as signals for `.INPUTS` in MDSplus and as a bundle of files.

The export step on a site imports this, so it needs numpy alone.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from codes.transp.formats.namelist import Namelist, format_namelist
from codes.transp.formats.ufile import Quantity, Scalar, Ufile, format_ufile
from connectors.signals import Signal

PREFIX = "INT"


class Axis(NamedTuple):
    label: str
    units: str


class Kind(NamedTuple):
    label: str
    units: str
    axes: tuple[Axis, ...]
    """In a ufile's order, which is also that of `dim_of`."""


TIME = Axis("TIME", "SECONDS")
RHO = Axis("rho_tor", "")
_CHANNEL = Axis("Channel number", "")
_SURFACES = (TIME, Axis("poloidal angle", "rad"), RHO)

KINDS = {
    "CUR": Kind("Plasma current", "Amps", (TIME,)),
    "RBZ": Kind("R*Bt in vacuum", "T.cm", (TIME,)),
    "VSF": Kind("Surface voltage", "Volts", (TIME,)),
    "TRF": Kind("Toroidal flux", "Wb", (TIME,)),
    "PLF": Kind("Poloidal flux", "Wb/rad", (TIME,)),
    "RFS": Kind("R of surfaces", "cm", _SURFACES),
    "ZFS": Kind("Z of surfaces", "cm", _SURFACES),
    "LIM": Kind("Z of limiter contour", "m", (Axis("R of limiter contour", "m"),)),
    "QPR": Kind("Safety factor", "", (RHO, TIME)),
    "GRB": Kind("R*Bt", "T.cm", (RHO, TIME)),
    "PRS": Kind("MHD pressure", "Pa", (RHO, TIME)),
    "NER": Kind("Electron density", "cm**-3", (RHO, TIME)),
    "TER": Kind("Electron temperature", "eV", (RHO, TIME)),
    "TI2": Kind("Ion temperature", "eV", (RHO, TIME)),
    "ZF2": Kind("Zeff", "", (RHO, TIME)),
    "OMG": Kind("Toroidal rotation", "rad/sec", (RHO, TIME)),
    "BOL": Kind("Radiated power", "WATTS/CM3", (RHO, TIME)),
    "NB2": Kind("Beam data", "W,V,-,-", (TIME, _CHANNEL)),
    "RFP": Kind("ICRF power", "WATTS", (TIME, _CHANNEL)),
    "ECP": Kind("ECH power", "WATTS", (TIME, _CHANNEL)),
}


def as_input(trigraph: str, values: NDArray[np.float64], *axes: NDArray[np.float64]) -> Signal:
    """`values` is indexed by time first and `axes` are in that order; channels need no axis."""
    kind = KINDS[trigraph]
    if _CHANNEL in kind.axes:
        axes = (*axes, np.arange(1.0, values.shape[1] + 1))
    if kind.axes[0] != RHO:
        values, axes = values.T, axes[::-1]
    signals = tuple(Signal(points, axis.units) for points, axis in zip(axes[::-1], kind.axes, strict=True))
    return Signal(np.ascontiguousarray(values, dtype=np.float32), kind.units, signals)


def node_of(trigraph: str) -> str:
    return f".INPUTS:{trigraph}"


def bundle(
    run_id: str, device: str, namelist: Namelist, inputs: Mapping[str, Signal], start_s: float, end_s: float
) -> dict[str, bytes]:
    """The namelist and ufiles of a run over those times."""
    shot = namelist.values["nshot"]
    timed = Namelist(namelist.values | {"tinit": start_s, "ftime": end_s}, namelist.updates)
    files = {f"{run_id}TR.DAT": format_namelist(timed).encode()}
    for trigraph, signal in inputs.items():
        kind = KINDS[trigraph]
        axes, values = [axis.data for axis in signal.axes], signal.data.T
        if TIME in kind.axes:
            time = kind.axes.index(TIME)
            # A few samples beyond each end leave time derivatives there as they are in a longer run.
            first, last = np.searchsorted(axes[time], [start_s, end_s])
            kept = np.arange(max(first - 3, 0), min(last + 3, len(axes[time])))
            axes[time], values = axes[time][kept], values.take(kept, axis=time)
        quantities = tuple(Quantity(*axis, points) for axis, points in zip(kind.axes, axes, strict=True))
        scalars = (Scalar("NBEAM", values.shape[1] // 4, "Beams"),) if trigraph == "NB2" else ()
        ufile = Ufile(shot, device, quantities, Quantity(kind.label, kind.units, values), scalars)
        files[f"{PREFIX}{shot}.{trigraph}"] = format_ufile(ufile)
    return files
