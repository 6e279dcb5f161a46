"""Looks at a pulse's files on the server, which may have died or filled its disk while it wrote them.

MDSplus makes a pulse by creating its three files and then copying the model's into them. It saves an edit
as NAME.tree#, removes NAME.tree, and renames the one to the other. Its statuses do not tell what either
leaves behind from a pulse that is absent, or from one that is whole.
"""

from enum import Enum, auto

import numpy as np

from connectors.mdsplus.calls import Call, library_call, text_of
from connectors.mdsplus.connection import Connection
from connectors.mdsplus.names import MODEL
from connectors.mdsplus.tree_files import EXTENSIONS, path_variables, stems

# These functions of treeshr's also reach the files of a tree path that names another host.
_EXISTS = "TreeShr->MDS_IO_EXISTS(ref($))"
_RENAME = "TreeShr->MDS_IO_RENAME(ref($),ref($))"
_COMPARE = (
    "_a=TreeShr->MDS_IO_OPEN(ref($1),val(0),val(0));_b=TreeShr->MDS_IO_OPEN(ref($2),val(0),val(0));"
    "_n=TreeShr->MDS_IO_LSEEK:Q(val(_a),val(0),val(2));_m=TreeShr->MDS_IO_LSEEK:Q(val(_b),val(0),val(2));"
    "_same=_n==0;if(_n>0 && _n<=_m){_x=zero(long(_n),0b);_y=zero(long(_n),0b)+1b;"
    "TreeShr->MDS_IO_LSEEK(val(_a),val(0),val(0));TreeShr->MDS_IO_READ(val(_a),ref(_x),val(long(_n)));"
    "TreeShr->MDS_IO_LSEEK(val(_b),val(0),val(0));TreeShr->MDS_IO_READ(val(_b),ref(_y),val(long(_n)));"
    "_same=all(_x==_y);};TreeShr->MDS_IO_CLOSE(val(_a));TreeShr->MDS_IO_CLOSE(val(_b));[_same,_n==0,_n<_m]"
)
"""Whether the first file is the start of the second, is empty, and is shorter."""


class Files(Enum):
    UNSEEN = auto()
    """There are none, or this server does not show them."""
    HALF_MADE = auto()
    """They hold the start of the model's files and nothing else, so to make them again loses nothing."""
    PRESENT = auto()


def examine(connection: Connection, tree: str, pulse: int) -> Files:
    """An edit that lacks only its rename is finished on the way."""
    variables = [Call("getenv($)", name) for name in path_variables(tree)]
    model, *paths = (
        text_of(answer.datum) if answer.ok else ""
        for answer in connection.run([Call("TreeFileName($,$)", tree, MODEL), *variables])
    )
    places = stems(tree, pulse, next(filter(None, paths), ""))
    names = [f"{stem}.{extension}" for stem in places for extension in (*EXTENSIONS, "tree#")]
    answers = connection.run([library_call(_EXISTS, name) for name in names]) if names else []
    found = {name for name, answer in zip(names, answers, strict=True) if answer.ok and answer.number}
    for stem in places:
        files = {extension: name for extension in EXTENSIONS if (name := f"{stem}.{extension}") in found}
        if not files:
            continue
        if "tree" not in files and f"{stem}.tree#" in found:
            connection.ask(library_call(_RENAME, f"{stem}.tree#", f"{stem}.tree"))
        elif model and pulse != MODEL and _is_half_made(connection, files, model.removesuffix(".tree")):
            return Files.HALF_MADE
        return Files.PRESENT
    return Files.UNSEEN


def _is_half_made(connection: Connection, files: dict[str, str], model: str) -> bool:
    answers = connection.run(
        [library_call(_COMPARE, name, f"{model}.{ending}") for ending, name in files.items()]
    )
    if not all(answer.ok for answer in answers):
        return False
    same, empty, shorter = np.array([answer.datum for answer in answers], bool).T
    return bool(same.all() and shorter.any() if len(files) == len(EXTENSIONS) else empty.all())
