"""`intershot-export-inputs`: on a site, turns a TRANSP run's inputs in MDSplus into a namelist and ufiles."""

import argparse
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from codes.transp.formats.namelist import parse_namelist
from codes.transp.inputs import KINDS, bundle, node_of
from connectors.errors import IntershotError, PermanentError
from connectors.mdsplus.connection import Connection, Query
from connectors.signals import Missing


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="intershot-export-inputs",
        description="Write a TRANSP run's namelist and ufiles, from its pulse in MDSplus, to this folder.",
    )
    parser.add_argument("server", help="MDSplus, as HOST:PORT")
    parser.add_argument("tree")
    parser.add_argument("pulse", type=int)
    parser.add_argument("run_id", help="names the namelist, such as 186610A01")
    parser.add_argument("--start", type=float, metavar="SECONDS", help="in place of TINIT")
    parser.add_argument("--end", type=float, metavar="SECONDS", help="in place of FTIME")
    given = parser.parse_args(argv)
    if not re.fullmatch("[A-Za-z0-9]+", given.run_id):
        parser.error("a run id has only letters and digits")
    try:
        with Connection(given.server) as connection:
            files = exported(connection, given.tree, given.pulse, given.run_id, given.start, given.end)
        for name, content in files.items():
            Path(name).write_bytes(content)
    except (IntershotError, OSError, ValueError) as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return 1
    return 0


def exported(
    connection: Connection, tree: str, pulse: int, run_id: str, start_s: float | None, end_s: float | None
) -> dict[str, bytes]:
    """The same bundle as the other back end ships."""
    where = f"{tree} pulse {pulse}"
    lines = connection.read_text(tree, pulse, r"\TOP:NAME_LIST")
    if not lines:
        raise PermanentError(f"{where} does not exist or has no NAME_LIST")
    namelist = parse_namelist(lines if isinstance(lines, str) else "\n".join(lines))
    if absent := {"nshot", "tinit", "ftime"} - set(namelist.values):
        raise PermanentError(f"The NAME_LIST of {where} does not set {min(absent).upper()}")
    queries = {
        trigraph: Query(rf"\TOP{node_of(trigraph)}", len(kind.axes))
        for trigraph, kind in KINDS.items()
        if f"ext{trigraph.lower()}" in namelist.values
    }
    inputs = {}
    for trigraph, signal in connection.read(tree, pulse, queries).items():
        if isinstance(signal, Missing):
            raise PermanentError(f"{node_of(trigraph)} of {where} cannot be read: {signal.reason}")
        inputs[trigraph] = signal
    device = str(connection.read_text(tree, pulse, r"\TOP:DEVICE") or "")
    start_s = namelist.values["tinit"] if start_s is None else start_s
    end_s = namelist.values["ftime"] if end_s is None else end_s
    return bundle(run_id, device, namelist, inputs, start_s, end_s)
