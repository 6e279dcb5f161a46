"""Finds a code by its name: one of ours, or a plug-in's in the `intershot.codes` entry point group."""

from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import Any

from codes.protocol import Code

BUILT_IN = {
    "efit": "codes.efit.code:Efit",
    "transp": "codes.transp.code:Transp",
    "command": "codes.command.code:Command",
    "ship": "codes.ship.code:Ship",
}


def find_code(name: str) -> type[Code[Any, Any]]:
    known = BUILT_IN
    if name not in known:
        known = {point.name: point.value for point in entry_points(group="intershot.codes")} | BUILT_IN
    if name not in known:
        raise ValueError(f"there is no code {name!r}; installed are {', '.join(sorted(known))}")
    code: type[Code[Any, Any]] = resolve_name(known[name])
    return code
