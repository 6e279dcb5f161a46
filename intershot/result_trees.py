"""The model trees that a facility's results need."""

from connectors.errors import NeedsPersonError
from connectors.mdsplus.connection import Connection
from connectors.mdsplus.results import OWNER, claim, index_model, with_own_nodes
from connectors.mdsplus.trees import create_model
from intershot.facility.model import Facility
from intershot.mdsplus import Servers


def create_result_trees(facility: Facility) -> list[str]:
    """Create each model, or add the nodes that it lacks; nothing is ever removed. Gives the trees' names."""
    models = [
        (facility.result_tree(name), with_own_nodes(analysis.bound_code.tree_model()))
        for name, analysis in facility.analyses.items()
    ]
    models += [(facility.index_tree, index_model(name)) for name in facility.analyses]
    with Servers(facility.mdsplus) as servers:
        for tree, model in models:
            create_model(servers.results, tree, model)
    return list(dict.fromkeys(tree for tree, _ in models))


def try_writing(facility: Facility, mdsplus: Connection, tree: str) -> None:
    """Write to the last pulse of the range, which is kept for this."""
    pulse, owner = facility.mdsplus.pulse_range[1], "intershot doctor"
    if not claim(mdsplus, tree, pulse, owner, []):
        raise NeedsPersonError(f"Pulse {pulse} is taken", "Move mdsplus.pulse_range.")
    mdsplus.write(tree, pulse, {OWNER: owner})
