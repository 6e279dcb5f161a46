"""Finds a pulse's files, as MDSplus's treeshr does."""

import os
import re
from pathlib import Path

from connectors.errors import PermanentError
from connectors.mdsplus.names import MODEL

EXTENSIONS = ("tree", "characteristics", "datafile")


def path_variables(tree: str) -> tuple[str, str]:
    """The first that is set gives the tree's path."""
    return f"{tree.lower()}_path", "default_tree_path"


def stems(tree: str, pulse: int, tree_path: str) -> list[str]:
    """Where a path in MDSplus's syntax puts a pulse's files, less their extensions, in search order."""
    name, digits = _name(tree, pulse), "X" * 10 if pulse == MODEL else f"{pulse:010}"
    masks = dict(zip("abcdefghij", reversed(digits), strict=True)) | {"t": tree.lower(), "n": name}
    places = re.sub("~([a-jnt])", lambda mask: masks[mask[1]], tree_path).split(";")
    return [
        place.removesuffix("+") if place.endswith("+") else f"{place.removesuffix('/')}/{name}"
        for place in map(str.strip, places)
        if place and not place.endswith("::")  # That host goes by a path of its own.
    ]


def pulse_files(tree: str, pulse: int, tree_path: str | None = None) -> dict[str, Path]:
    """Its three files on this machine, by name. `tree_path` comes by default from MDSplus's variables."""
    variables = path_variables(tree)
    if not (tree_path := tree_path or next(filter(None, map(os.getenv, variables)), None)):
        raise PermanentError(
            f"Where are the files of {tree.lower()}? Give a tree path, or set {variables[0]}."
        )
    here = [Path(stem).expanduser() for stem in stems(tree, pulse, tree_path) if "::" not in stem]
    found = {}
    for extension in EXTENSIONS:
        name = f"{_name(tree, pulse)}.{extension}"
        if not (path := next(filter(os.path.isfile, (f"{stem}.{extension}" for stem in here)), None)):
            places = ", ".join(str(stem.parent) for stem in here)
            raise PermanentError(
                f"There is no {name} in {places or f'{tree_path}, which has no folder of this machine'}."
            )
        found[name] = Path(path)
    return found


def _name(tree: str, pulse: int) -> str:
    return f"{tree.lower()}_{'model' if pulse == MODEL else f'{pulse:03}'}"
