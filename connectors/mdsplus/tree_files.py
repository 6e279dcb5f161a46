"""Finds a pulse's files on this machine, as MDSplus's treeshr does."""

import os
import re
from pathlib import Path

from connectors.errors import PermanentError

_DEFAULT_VARIABLE = "default_tree_path"
_EXTENSIONS = ("tree", "characteristics", "datafile")


def pulse_files(tree: str, pulse: int, tree_path: str | None = None) -> dict[str, Path]:
    """Its three files by name. `tree_path` is in MDSplus's syntax, and by default from its variables."""
    tree = tree.lower()
    tree_path = tree_path or os.environ.get(f"{tree}_path") or os.environ.get(_DEFAULT_VARIABLE)
    if not tree_path:
        raise PermanentError(f"Where are the files of {tree}? Give a tree path, or set {tree}_path.")
    masks = dict(zip("abcdefghij", reversed(f"{pulse:010}"), strict=True)) | {"t": tree}
    folders = [
        Path(re.sub("~([a-jt])", lambda mask: masks[mask[1]], folder.strip())).expanduser()
        for folder in tree_path.split(";")
        if folder.strip() and "::" not in folder  # That would be on another host.
    ]
    found = {}
    for name in (f"{tree}_{pulse:03}.{extension}" for extension in _EXTENSIONS):
        if not (path := next((each / name for each in folders if os.path.isfile(each / name)), None)):  # noqa: PTH113
            places = ", ".join(map(str, folders)) or f"{tree_path}, which has no folder of this machine"
            raise PermanentError(f"There is no {name} in {places}.")
        found[name] = path
    return found
