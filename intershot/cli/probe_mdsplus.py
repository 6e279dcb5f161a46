"""`intershot probe mdsplus`"""

from contextlib import ExitStack
from dataclasses import asdict
from typing import Annotated, Any

import typer

from connectors.errors import PermanentError
from intershot.cli.common import DEFAULT_FACILITY, FacilityOption, JsonOption, print_json, print_table

_HEADINGS = {
    "dscp": "DSCP",
    "round_trip_ms": "RTT ms",
    "piece_mb": "piece MB",
    "mbps": "Mb/s a client",
    "slowest_mbps": "slowest",
    "fastest_mbps": "fastest",
}


def mdsplus(
    server: Annotated[str | None, typer.Argument(help="A server's name; by default the first.")] = None,
    megabytes: Annotated[float, typer.Option("--mb", min=0.001, max=1000, help="The size of a piece.")] = 10,
    requests: Annotated[int, typer.Option(min=1, max=10_000, help="How often to ask for it.")] = 10,
    clients: Annotated[int, typer.Option(min=1, help="How many connections ask at once.")] = 1,
    dscp: Annotated[int, typer.Option(min=0, max=63, help="Measure again with this code point.")] = 0,
    expression: Annotated[str | None, typer.Option(help="Read this from a tree, not from memory.")] = None,
    tree: Annotated[str | None, typer.Option(help="Its tree; by default the machine's.")] = None,
    shot: Annotated[int | None, typer.Option(help="Its shot; by default the current one.")] = None,
    facility_file: FacilityOption = DEFAULT_FACILITY,
    as_json: JsonOption = False,
) -> None:
    """Measure how fast an MDSplus server sends data."""
    from connectors.mdsplus import throughput
    from connectors.route import Route
    from intershot.facility.load import load_facility
    from intershot.mdsplus import Servers

    config = load_facility(facility_file).mdsplus
    if (name := config.name_of(server)) not in config.servers:
        raise PermanentError(f"There is no server {name!r}; the facility has {', '.join(config.servers)}.")
    client = config.servers[name].client if expression else "thin"
    if clients > config.servers[name].max_readers:
        raise PermanentError(f"{name} takes {config.servers[name].max_readers} readers at most.")
    if (tree or shot is not None) and not expression:
        raise PermanentError("--tree and --shot need --expression.")
    if dscp and client == "distributed":
        raise PermanentError("The distributed client cannot mark its packets.")

    rows: list[dict[str, Any]] = []
    for code_point in sorted({0, dscp}):
        with Servers(config, Route(dscp=code_point)) as servers, ExitStack() as stack:
            rtt_ms = throughput.round_trip_ms(servers[name])
            if expression:
                tree = tree or config.tree
                if shot is None and (shot := servers[name].current_shot(tree)) is None:
                    raise PermanentError(f"The tree {tree} has no current shot; name one by --shot.")
                piece, connect = throughput.from_tree(tree, shot, expression), servers.new_reader
            else:
                piece, connect = throughput.from_memory(megabytes), servers.new_thin
            connections = [stack.enter_context(connect(name)) for _ in range(clients)]
            found = throughput.measure(connections, piece, requests)
            rows.append({"dscp": code_point, "round_trip_ms": rtt_ms, **asdict(found)})
    if as_json:
        print_json({"server": name, "client": client, "clients": clients, "requests": requests, "rows": rows})
    else:
        print_table(list(_HEADINGS.values()), ([round(row[key], 2) for key in _HEADINGS] for row in rows))
