"""The work that both peers do, with stock libraries and none of ours."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import eqmdsk
import f90nml
import numpy as np
from numpy.typing import NDArray
from scipy.io import netcdf_file

TREE = "PEER"
Arrays = dict[str, NDArray[Any]]
_AVERAGE_MS = 5
_EQMDSK_NAMES = {
    "G": "XDIM:RDIM RZERO:RCENTR SSIMAG:SIMAG SSIBRY:SIBRY CPASMA:CURRENT",
    "A": "KAPPA:ELONG KAPPA0:ELONGM Q0:QM TRITOP:UTRI TRIBOT:LTRI SEPLIM:DSEP RSURF:RCNTR ZSURF:ZCNTR",
}


@dataclass(frozen=True)
class Order:
    """What a peer is told before the shot. It is plain data, since Airflow passes it as JSON."""

    mdsplus: str
    tree: str
    signals: dict[str, list[str]]
    """The nodes that each of a k-file's keys is made from."""
    options: dict[str, dict[str, Any]]
    times_ms: list[int]
    nodes: list[str]
    """The result tree's signals. A peer fills those that the files hold, and works out none."""
    script: str
    """Runs the engine in a folder of k-files."""
    slurm_conf: str
    login: dict[str, Any]
    folder: str


def write_inputs(order: Order, shot: int, time_ms: NDArray[Any], signals: Arrays, folder: Path) -> None:
    edges = np.searchsorted(time_ms, np.add.outer(order.times_ms, [-_AVERAGE_MS, _AVERAGE_MS]))
    counts = edges[:, 1] - edges[:, 0]
    means = {
        key: np.column_stack([np.add.reduceat(signals[node], edges.ravel())[::2] / counts for node in nodes])
        for key, nodes in order.signals.items()
    }
    # What every slice shares is laid out only once.
    shared = _namelists({"in1": order.options["in1"], **order.options}).partition("\n")[2]
    folder.mkdir(parents=True)
    names = [f"k{shot:06d}.{time:05d}" for time in order.times_ms]
    for index, name in enumerate(names):
        values = {key: table[index].tolist() for key, table in means.items()}
        own = _namelists({"in1": {"ishot": shot, "itime": order.times_ms[index], **values}})
        (folder / name).write_text(own.removesuffix("/\n") + shared)
    (folder / "answers").write_text("\n".join(["2", str(len(names)), *names, ""]))
    (folder / "job.sh").write_text(order.script)


def _namelists(groups: dict[str, dict[str, Any]]) -> str:
    f90nml.Namelist(groups).write(text := io.StringIO())
    return text.getvalue()


def read_outputs(order: Order, folder: Path) -> Arrays:
    """By node, with time first."""
    branches = {"GEQDSK": ("G", eqmdsk.GFile), "AEQDSK": ("A", eqmdsk.AFile), "MEASUREMENTS": ("M", _mfile)}
    arrays = {}
    for branch, (kind, read) in branches.items():
        files = [read(str(path)) for path in sorted(folder.glob(f"{kind.lower()}[0-9]*"))]
        if len(files) != len(order.times_ms):
            raise RuntimeError(f"Only {len(files)} {kind}-files came back")
        names, held = dict(pair.split(":") for pair in _EQMDSK_NAMES.get(kind, "").split()), files[0].keys()
        for node in order.nodes:
            parent, _, name = node.partition(":")
            if parent.endswith(branch) and (name := names.get(name, name)) in held:
                arrays[node] = _stacked([file[name] for file in files])
    return arrays


def _mfile(path: str) -> Arrays:
    with netcdf_file(path, mmap=False) as file:
        return {name.upper(): variable.data[0] for name, variable in file.variables.items()}


def _stacked(values: list[Any]) -> NDArray[np.float32]:
    if np.ndim(values[0]) != 1:
        return np.array(values, np.float32)
    table = np.zeros((len(values), max(map(len, values))), np.float32)
    for row, value in zip(table, values, strict=True):
        row[: len(value)] = value
    return table
