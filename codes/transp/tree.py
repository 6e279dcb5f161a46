"""The standard TRANSP tree: data in `.TRANSP_OUT`, to which `.OUTPUTS.ONE_D` and `.TWO_D` refer."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from codes.transp.formats.cdf import Cdf
from codes.transp.inputs import KINDS, node_of
from connectors.signals import Link, Signal, TreeModel, Usage, Value

_SCALARS = "TAUEA H98Y2 PCUR BZXR VSUR PVOL RAXIS POHT PINJ BPTE BPTI BPSHI NEUTT BETAT BTEQ Q0 TE0 TI0 AIMP"
_PROFILES = """
    X XB DVOL DAREA SURF RMNMP Q PLFLX CUR NE NI TE TI ZEFFP OMEGA UE UI UTHRM UTOTL UFASTPP UFASTPA BDENS
    POH PBE PBI PEICH PIICH PEECH PRAD QIE PCNDE PCOND CONDE CONDI TEE TAUE
"""
STANDARD_SCALARS, STANDARD_PROFILES = _SCALARS.split(), _PROFILES.split()

_TEXT_NODES = (":NAME_LIST", ":RUNID", ":DEVICE", ":NAME_OF_CODE")
_TIME_NODES = {"TIME": "TIME1D", "TIME3": "TIME2D"}
_NODE_NAME = re.compile(r"[A-Z][A-Z0-9_]{0,11}")


def tree_model() -> TreeModel:
    nodes: dict[str, Usage] = {**dict.fromkeys(_TEXT_NODES, "text"), ":SOURCE_SHOT": "numeric"}
    nodes |= {node_of(trigraph): "signal" for trigraph in KINDS}
    names = dict.fromkeys([*_TIME_NODES.values(), *STANDARD_SCALARS], False)
    names |= dict.fromkeys(STANDARD_PROFILES, True)
    for name, is_profile in names.items():
        for path in _paths(name, is_profile):
            nodes[path] = "signal"
            nodes |= {f"{path}:{label}": "text" for label in _labels("", "", "X" if is_profile else "")}
    return TreeModel(nodes, {name: _paths(name, False)[0] for name in names})


def choose(cdf: Cdf, patterns: Sequence[str]) -> tuple[list[str], list[str]]:
    """The variables to store, with their radial axes, and the patterns that match none."""
    storable = [name for name in cdf.variables if name not in _TIME_NODES and _is_storable(cdf, name)]
    wanted = patterns or [*STANDARD_SCALARS, *STANDARD_PROFILES]
    matches = {pattern: [name for name in storable if fnmatchcase(name, pattern)] for pattern in wanted}
    names = [name for found in matches.values() for name in found]
    axes = [axis for name in names for axis in cdf.variables[name].dimensions[1:] if axis in storable]
    return list(dict.fromkeys([*names, *axes])), [pattern for pattern in patterns if not matches[pattern]]


def output_nodes(cdf: Cdf, names: Sequence[str]) -> dict[str, Value]:
    nodes: dict[str, Value] = {}
    for name in [*(axis for axis in _TIME_NODES if axis in cdf), *names]:
        variable = cdf.variables[name]
        time, *radial = variable.dimensions
        axes = [_radial_axis(cdf, axis) for axis in radial if axis in cdf] + [Signal(cdf[time], "s")]
        is_whole = len(axes) == variable.values.ndim
        stored, link = _paths(_TIME_NODES.get(name, name), bool(radial))
        nodes[stored] = Signal(variable.values, variable.units, tuple(axes) if is_whole else ())
        nodes[link] = Link(stored)
        for label, text in _labels(variable.long_name or name, variable.units, "".join(radial)).items():
            nodes[f"{stored}:{label}"] = nodes[f"{link}:{label}"] = text
    return nodes


def _is_storable(cdf: Cdf, name: str) -> bool:
    variable = cdf.variables[name]
    is_function = len(variable.dimensions) in (1, 2) and variable.dimensions[0] in _TIME_NODES
    return is_function and variable.values.dtype.kind in "fi" and bool(_NODE_NAME.fullmatch(name))


def _radial_axis(cdf: Cdf, name: str) -> Signal:
    """One row where it never moves, as X and XB do not."""
    values = cdf[name]
    is_fixed = values.ndim == 2 and (values == values[0]).all()
    return Signal(values[0] if is_fixed else values, cdf.variables[name].units)


def _paths(name: str, is_profile: bool) -> tuple[str, str]:
    return f".TRANSP_OUT:{name}", f".OUTPUTS.{'TWO_D' if is_profile else 'ONE_D'}:{name}"


def _labels(long_name: str, units: str, radial_axis: str) -> dict[str, str]:
    # MDSplus stores an empty string as no data, on which OMFIT fails.
    labels = {"LABEL": f"{long_name} ({units})" if units else long_name, "RPLABEL": long_name}
    return labels | {"UNITS": units or " "} | ({"XAXIS": radial_axis} if radial_axis else {})
