"""The standard EFIT tree, in the units that omas takes its nodes to have."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from codes.efit.verdicts import Slice
from connectors.signals import Signal, TreeModel, Usage, Value

G, A, M, QUALITY = ".RESULTS.GEQDSK", ".RESULTS.AEQDSK", ".MEASUREMENTS", ".QUALITY"


def _units(names_by_units: Mapping[str, str]) -> dict[str, str]:
    return {name: units for units, names in names_by_units.items() for name in names.split()}


_G_SCALARS = _units(
    {"m": "xdim zdim zmid rzero rmaxis zmaxis", "Wb/rad": "ssimag ssibry", "T": "bcentr", "A": "cpasma"}
)
_G_PROFILES = _units(
    {"T m": "fpol", "Pa": "pres", "T^2 m^2 rad/Wb": "ffprim", "Pa rad/Wb": "pprime", "1": "qpsi rhovn"}
)
_A_SCALARS = _units(
    {
        "1": "betan betap chisq error kappa kappa0 li li3 q0 q95 qmin qstar tritop tribot jflag lflag",
        "%": "betat",
        "cm": """aminor rsurf zsurf gapin gapout gaptop gapbot seplim drsep rcurrt zcurrt
            rvsid zvsid rvsod zvsod rvsiu zvsiu rvsou zvsou""",
        "m": "rxpt1 zxpt1 rxpt2 zxpt2",
        "cm^2": "area",
        "m^2": "psurfa",
        "m^3": "volume",
        "T": "bcentr bt0 bt0vac",
        "A": "ipmeas ipmhd",
        "J": "wmhd",
        "Wb/rad": "psiref",
    }
)
_A_FILE_NAMES = {
    "kappa": "elong",
    "kappa0": "elongm",
    "q0": "qm",
    "tritop": "utri",
    "tribot": "ltri",
    "seplim": "dsep",
    "rsurf": "rcntr",
    "zsurf": "zcntr",
    "bt0": "btaxp",
    "bt0vac": "btaxv",
}
_M_VALUES = _units(
    {
        "T": "expmpi sigmpi cmpr2",
        "1/T": "fwtmp2",
        "Wb/rad": "silopt sigsil csilop",
        "rad/Wb": "fwtsi",
        "A": "fccurt sigfcc ccbrsp eccurt sigecc cecurr plasma sigpasma cpasma",
        "1/A": "fwtfc fwtec fwtpasma",
        "Wb": "diamag sigdia cdflux",
        "1/Wb": "fwtdia",
        "1": "saimpi saisil chifcc chiecc chipasma chidflux cerror cchisq tangam siggam fwtgam cmgam chigam",
    }
)
NAME_NODES = {
    "probes": "PROBE_NAMES",
    "flux_loops": "LOOP_NAMES",
    "f_coils": "FCOIL_NAMES",
    "e_coils": "ECOIL_NAMES",
}


def tree_model() -> TreeModel:
    layout: list[tuple[str, Usage, list[str]]] = [
        (G, "numeric", ["gtime", "r", "z", "psin", "mw", "mh", "lim", "limitr"]),
        (G, "signal", [*_G_SCALARS, *_G_PROFILES, "psirz", "rbbbs", "zbbbs", "nbbbs"]),
        (G, "text", ["case"]),
        (A, "numeric", ["atime"]),
        (A, "signal", [*_A_SCALARS]),
        (A, "text", ["limloc"]),
        (M, "numeric", ["mtime"]),
        (M, "signal", [*_M_VALUES]),
        (M, "text", [*NAME_NODES.values()]),
        (QUALITY, "numeric", ["failed_time"]),
        (QUALITY, "text", ["failed_cause", "dropped", "dropped_why"]),
    ]
    nodes = {f"{branch}:{name.upper()}": usage for branch, usage, names in layout for name in names}
    tags = {path.partition(":")[2]: path for path in nodes if path.startswith((G, A))}
    return TreeModel(nodes, tags | {"EFIT_G_EQDSK": G, "EFIT_A_EQDSK": A})


def result_nodes(slices: Sequence[Slice]) -> dict[str, Value]:
    """The slices' files as nodes. The slices are in order of time and share a grid."""
    branches = {G: _geqdsk(slices), A: _aeqdsk(slices), M: _measurements([s for s in slices if s.m])}
    return {f"{branch}:{name.upper()}": value for branch, nodes in branches.items() for name, value in nodes}


def _geqdsk(slices: Sequence[Slice]) -> Iterator[tuple[str, Value]]:
    files, time = [s.g for s in slices], _time(slices)
    first = files[0]
    r, z, psin = (
        Signal(_single(first.r), "m"),
        Signal(_single(first.z), "m"),
        Signal(_single(first.psin), "1"),
    )
    yield from {"gtime": time, "r": r, "z": z, "psin": psin}.items()
    yield "case", [g.case for g in files]
    for name, count in {"mw": len(r.data), "mh": len(z.data), "limitr": len(first.lim)}.items():
        yield name, Signal(np.array(count, np.int32), "1")
    if len(first.lim):
        yield "lim", Signal(_single(first.lim), "m")
    for name, units in _G_SCALARS.items():
        yield name, Signal(_single([getattr(g, name) for g in files]), units, (time,))
    for name, units in _G_PROFILES.items():
        profiles = [getattr(g, name) for g in files]
        if all(profile is not None for profile in profiles):
            yield name, Signal(_single(profiles), units, (psin, time))
    yield "psirz", Signal(_single([g.psirz for g in files]), "Wb/rad", (r, z, time))
    yield "nbbbs", Signal(np.array([len(g.rbbbs) for g in files], np.int32), "1", (time,))
    yield "rbbbs", _rows([g.rbbbs for g in files], "m", time)
    yield "zbbbs", _rows([g.zbbbs for g in files], "m", time)


def _aeqdsk(slices: Sequence[Slice]) -> Iterator[tuple[str, Value]]:
    files, time = [s.a for s in slices], _time(slices)

    def column(name: str) -> NDArray[np.float64]:
        return np.array([a.scalars.get(name, np.nan) for a in files])

    # Troyon et al., Plasma Phys. Control. Fusion 26 (1984) 209, with the vacuum field at the plasma's centre.
    with np.errstate(all="ignore"):
        field_t = column("bcentr") * column("rcencm") / column("rcntr")
        betan = column("betat") * column("aminor") / 100 * np.abs(field_t / (column("ipmhd") / 1e6))
    derived: dict[str, ArrayLike] = {"betan": betan, "volume": column("volume") / 1e6}
    derived |= {"jflag": [a.jflag for a in files], "lflag": [a.lflag for a in files]}
    for number in "12":
        found = column(f"rseps{number}") > 0
        derived |= {
            f"{axis}xpt{number}": np.where(found, column(f"{axis}seps{number}") / 100, 0) for axis in "rz"
        }
    yield "atime", time
    yield "limloc", [a.limloc for a in files]
    for name, units in _A_SCALARS.items():
        values = derived[name] if name in derived else column(_A_FILE_NAMES.get(name, name))
        yield name, Signal(_single(values), units, (time,))


def _measurements(slices: Sequence[Slice]) -> Iterator[tuple[str, Value]]:
    if not slices:
        return
    files, time = [s.m for s in slices if s.m], _time(slices)
    yield "mtime", time
    for name, units in _M_VALUES.items():
        if all(name in m for m in files):
            values = [m[name] for m in files]
            yield (
                name,
                _rows(values, units, time) if values[0].ndim else Signal(_single(values), units, (time,)),
            )


def _time(slices: Sequence[Slice]) -> Signal:
    return Signal(np.array([s.time_us for s in slices]) / 1000, "ms")


def _single(values: ArrayLike) -> NDArray[np.float32]:
    with np.errstate(over="ignore"):
        return np.array(values, np.float32)


def _rows(rows: Sequence[NDArray[Any]], units: str, time: Signal) -> Signal:
    """A row for each time, padded with zeros to the longest."""
    lengths = np.array([len(row) for row in rows])
    index = np.arange(lengths.max(), dtype=np.int32)
    table = np.zeros((len(rows), len(index)), np.float32)
    table[index < lengths[:, None]] = _single(np.concatenate(rows))
    return Signal(table, units, (Signal(index, "1"), time))
