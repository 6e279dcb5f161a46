"""Publishes a result: the owner first, the complete marker last, and never over another's data.

The caller holds a lock on the pulse, and names itself by an owner string that nobody else has.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from connectors.errors import NeedsPersonError, PermanentError
from connectors.mdsplus import reading, records, trees
from connectors.mdsplus.calls import NO_DATA, NO_NODE, UNREADABLE, Answer, Call
from connectors.mdsplus.connection import Connection
from connectors.mdsplus.flushing import flush
from connectors.mdsplus.names import check_node_name, check_pulse, check_tree, full_path
from connectors.mdsplus.writing import Writes
from connectors.signals import Link, Signal, TreeModel, Usage, Value

OWNER = ".INTERSHOT:OWNER"
COMPLETE = ".INTERSHOT:COMPLETE"
PROVENANCE = (
    "ANALYSIS",
    "RUN",
    "SHOT",
    "CODE",
    "ENGINE",
    "VERSION",
    "SITE",
    "SETTINGS",
    "STATE",
    "SHORTFALLS",
    "RUN_NUMBERS",
)
"""The text nodes under .INTERSHOT that a model has. Any other is added to the pulse, which takes longer."""

_MARKERS: dict[str, Usage] = {OWNER: "text", COMPLETE: "numeric"}


def with_own_nodes(model: TreeModel) -> TreeModel:
    provenance: dict[str, Usage] = {_own(name): "text" for name in PROVENANCE}
    return TreeModel({**model.nodes, **_MARKERS, **provenance}, model.tags)


def claim(connection: Connection, tree: str, pulse: int, owner: str, paths: Iterable[str]) -> bool:
    """Become the pulse's owner, unless it has another or holds data in any of `paths`."""
    if not owner.strip():
        raise PermanentError("A result's owner cannot be blank")
    paths = [full_path(path) for path in paths]
    created = trees.create_pulse(connection, tree, pulse)
    found = _survey(connection, tree, pulse, [] if created else paths)
    if created and found.owner is not None:
        raise NeedsPersonError(f"The model of {tree} holds data in {OWNER}", "Empty that node.")
    if found.owner is not None:
        return found.owner == owner
    if found.filled:
        return False
    if found.absent & {OWNER, COMPLETE}:
        trees.add_nodes(connection, tree, pulse, with_own_nodes(TreeModel({})))
    connection.write(tree, pulse, {OWNER: owner})
    return True


def publish(
    connection: Connection,
    tree: str,
    pulse: int,
    owner: str,
    nodes: Mapping[str, Value],
    provenance: Mapping[str, str],
) -> None:
    """Write a claimed pulse, verify it and mark it complete. After a crash, call it again."""
    values = {**nodes, **{_own(name): text for name, text in provenance.items()}}
    if reserved := {full_path(path) for path in _MARKERS} & {full_path(path) for path in values}:
        raise PermanentError(f"A result cannot write {min(reserved)}")
    writes, where = Writes(values), f"{tree} pulse {pulse}"
    found = _survey(connection, tree, pulse, values)
    if found.owner != owner:
        raise PermanentError(f"{where} belongs to {found.owner or 'nobody'}, not to {owner}")
    if COMPLETE in found.filled:
        # Readers trust it already, so a second writer only compares.
        ours = Writes(nodes)
        if differing := ours.differing(connection.in_pulse(tree, pulse, ours.read_backs())):
            raise PermanentError(f"{where} is complete already, with another value in {differing[0]}")
        return
    if found.absent:
        usages = {path: _usage(value) for path, value in values.items()} | _MARKERS
        trees.add_nodes(
            connection,
            tree,
            pulse,
            TreeModel({path: usages[path] for path in usages if path in found.absent}),
        )
    writes.verify(connection.in_pulse(tree, pulse, [*writes.puts(), *writes.read_backs()], write=True), where)
    flush(connection, tree, pulse)
    # The facility may have made the pulse afresh meanwhile, and an empty pulse must not pass as complete.
    mark = Call(
        'if(execute($)==$) _s=TreePut($,"1"); else _s=abort();_s',
        full_path(OWNER),
        owner,
        full_path(COMPLETE),
    )
    [marked] = connection.in_pulse(tree, pulse, [mark], write=True)
    if not marked.ok:
        raise PermanentError(f"{where} was taken from {owner} while it was being written")
    marked.outcome.require(f"mark {where} complete")


def is_complete(connection: Connection, tree: str, pulse: int) -> bool:
    return connection.is_true(tree, pulse, full_path(COMPLETE))


def read_owner(connection: Connection, tree: str, pulse: int) -> str | None:
    [answer] = connection.in_pulse(tree, pulse, [reading.data_call(tree, pulse, full_path(OWNER))])
    return _owner_in(answer)


def read_provenance(connection: Connection, tree: str, pulse: int) -> dict[str, str]:
    """What a pulse lacks is empty."""
    return {name: str(connection.read_text(tree, pulse, full_path(_own(name))) or "") for name in PROVENANCE}


def index_model(analysis: str) -> TreeModel:
    return TreeModel({f":{analysis}": "numeric", f":{analysis}:TREE": "text"})


def point_to(
    connection: Connection, index_tree: str, shot: int, analysis: str, tree: str, pulse: int
) -> None:
    """Make the index tree's node `:ANALYSIS` of this shot hold the pulse, and `:ANALYSIS:TREE` the tree.

    The caller's lock must cover the index tree's whole pulse, which a shot's analyses share.
    """
    node = f":{check_node_name(analysis)}"
    pointer: dict[str, Value] = {
        f"{node}:TREE": check_tree(tree),
        node: Signal(np.asarray(check_pulse(pulse), np.int32)),
    }
    model = index_model(analysis)
    trees.create_model(connection, index_tree, model)
    if not trees.create_pulse(connection, index_tree, shot):
        trees.add_nodes(connection, index_tree, shot, model)
    connection.write(index_tree, shot, pointer)


@dataclass(frozen=True)
class _Survey:
    owner: str | None
    absent: set[str]
    filled: set[str]


def _survey(connection: Connection, tree: str, pulse: int, paths: Iterable[str]) -> _Survey:
    paths = [*_MARKERS, *paths]
    calls = [*trees.length_calls(map(full_path, paths)), reading.data_call(tree, pulse, full_path(OWNER))]
    *lengths, owner = connection.in_pulse(tree, pulse, calls)
    absent = trees.absent_among(paths, lengths)
    filled = {
        path
        for path, length in zip(paths, lengths, strict=True)
        if path not in absent and length.require(f"look at {path} of {tree} pulse {pulse}").number
    }
    return _Survey(_owner_in(owner), absent, filled)


def _owner_in(answer: Answer) -> str | None:
    if answer.status in (NO_DATA, NO_NODE):
        return None
    if answer.status in UNREADABLE:
        return "an owner whose name cannot be read"
    return str(records.text_in(reading.parts_of(answer.require("read a pulse's owner"))[0]))


def _own(name: str) -> str:
    return f".INTERSHOT:{check_node_name(name)}"


def _usage(value: Value) -> Usage:
    if isinstance(value, Signal):
        return "signal" if value.axes else "numeric"
    return "signal" if isinstance(value, Link) else "text"
