"""`intershot inspect`"""

from pathlib import Path
from typing import Annotated

import typer

from intershot.cli.common import JsonOption, print_json, print_table


def inspect(file: Annotated[Path, typer.Argument(metavar="FILE")], as_json: JsonOption = False) -> None:
    """Show what an EFIT or TRANSP file holds.

    It reads k-, g-, a- and m-files, ufiles, TRANSP namelists and CDFs, and tells them apart by content.
    """
    from codes import inspection

    found = inspection.inspect(file)
    if as_json:
        print_json(found)
    else:
        print(f"{file}: {found['format']}")
        print_table(("name", "value"), ((name, _brief(value)) for name, value in found["values"].items()))


def _brief(value: object) -> str:
    if not isinstance(value, list) or (len(value) <= 6 and len(str(value)) < 70):
        return str(value)
    shape = []
    first: object = value
    while isinstance(first, list):
        shape.append(len(first))
        first = first[0] if first else None
    return f"{' × '.join(map(str, shape))} values, from {first}"
