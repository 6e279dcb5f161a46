"""Makes models and pulses, and adds nodes to them. Nothing here removes or replaces any data."""

from collections.abc import Iterable, Sequence

import numpy as np
from mdsthin import exceptions

from connectors.errors import NeedsPersonError, PermanentError
from connectors.mdsplus.calls import NO_NODE, NO_TREE, Answer, Call
from connectors.mdsplus.connection import Connection
from connectors.mdsplus.flushing import flush
from connectors.mdsplus.leftovers import Files, examine
from connectors.mdsplus.names import MODEL, check_pulse, check_tag, check_tree, full_path, lineage
from connectors.signals import TreeModel, Usage

# TreeOpenNew and TreeCreatePulseFile wipe what is there, so the server looks and creates in one step.
# A file that is there but cannot be opened gives the same status as an absent one.
_LOOK = "_s=TreeOpen($1,$2,1);_step=0;"
_IF_ABSENT = _LOOK + 'if(any(_s==$3) && len(if_error(TreeFileName($1,$2),""))==0)'
_NEW_MODEL = "_step=2;_s=TreeOpenNew($1,$2);if(_s&1){_s=TreeWrite();TreeQuit();};"
_NEW_PULSE = "_step=1;_s=TreeOpen($1,-1,1);if(_s&1){_step=2;_s=TreeCreatePulseFile($2);};"
_LOOKED, _OPENED_MODEL, _CREATED = range(3)

_ADD_NODE = "TreeAddNode($,_nid,$)"
_ALREADY_THERE = {exceptions.TreeALREADY_THERE.status, exceptions.TreeDUPTAG.status}


class DamagedError(NeedsPersonError):
    """A pulse has files that may hold data, and that the server cannot open."""


def create_model(connection: Connection, tree: str, model: TreeModel) -> None:
    """Create the tree's model, or add what an existing one lacks."""
    _layout(model)
    _create(connection, _NEW_MODEL, tree, MODEL)
    add_nodes(connection, tree, MODEL, model)


def create_pulse(connection: Connection, tree: str, pulse: int) -> bool:
    """Copy the model to a pulse that is absent or half made, and say whether it was.

    MDSplus has no lock for this: the caller keeps two of its own writers from creating one pulse at once.
    """
    if pulse == MODEL:
        raise PermanentError(f"{MODEL} is the number of the model of {tree}, not of a pulse")
    return _create(connection, _NEW_PULSE, tree, pulse)


def add_nodes(connection: Connection, tree: str, pulse: int, model: TreeModel) -> None:
    """Add the nodes and tags that a pulse lacks. One that lacks none is not opened for editing."""
    nodes, tags = _layout(model)
    paths = [*nodes, *(f"\\{tag}" for tag in tags)]
    absent = absent_among(paths, connection.in_pulse(tree, pulse, length_calls(paths)))
    edits = {
        **{path: Call(_ADD_NODE, path, usage.upper()) for path, usage in nodes.items() if path in absent},
        **{f"the tag {tag}": Call("TreeAddTag($,$)", tags[tag], tag) for tag in tags if f"\\{tag}" in absent},
    }
    if not edits:
        return
    opened, *answers, saved, _ = connection.run(
        [Call("TreeOpenEdit($,$)", tree, pulse), *edits.values(), Call("TreeWrite()"), Call("TreeQuit()")]
    )
    opened.outcome.require(f"edit {tree} pulse {pulse}")
    saved.outcome.require(f"save the nodes of {tree} pulse {pulse}")
    flush(connection, tree, pulse)
    for what, answer in zip(edits, answers, strict=True):
        if answer.outcome.status not in _ALREADY_THERE:
            answer.outcome.require(f"add {what} to {tree} pulse {pulse}")


def length_calls(paths: Iterable[str]) -> list[Call]:
    return [Call('getnci($,"LENGTH")', path) for path in paths]


def absent_among(paths: Iterable[str], lengths: Sequence[Answer]) -> set[str]:
    return {path for path, answer in zip(paths, lengths, strict=True) if answer.status == NO_NODE}


def _layout(model: TreeModel) -> tuple[dict[str, Usage], dict[str, str]]:
    """Checked full paths, each after its parents, and checked tags."""
    declared = {full_path(path): usage for path, usage in model.nodes.items()}
    nodes: dict[str, Usage] = {}
    for path in declared:
        for step in lineage(path):
            is_member = step.rfind(":") > step.rfind(".")
            nodes.setdefault(step, declared.get(step, "any" if is_member else "structure"))
    return nodes, {check_tag(tag): full_path(path) for tag, path in model.tags.items()}


def _create(connection: Connection, make: str, tree: str, pulse: int) -> bool:
    name = f"the model of {tree}" if pulse == MODEL else f"{tree} pulse {pulse}"
    arguments = check_tree(tree), check_pulse(pulse), np.array([*NO_TREE], np.int32)
    scripts = {Files.UNSEEN: f"{_IF_ABSENT}{{{make}}};", Files.HALF_MADE: make, Files.PRESENT: _LOOK}
    [answer] = connection.run([Call(scripts[examine(connection, tree, pulse)] + "[_step,_s]", *arguments)])
    step, status = map(int, np.asarray(answer.require(f"create {name}").datum))
    outcome = Answer(status, None)
    if step == _OPENED_MODEL:
        raise NeedsPersonError(
            f"MDSplus at {connection.address} has no tree {tree}, or no model of it: {outcome.cause}",
            f"Set {tree.lower()}_path on the server, then create the model with `intershot init`.",
        )
    if step == _LOOKED and not outcome.ok:
        raise DamagedError(
            f"MDSplus at {connection.address} has files of {name} but cannot open them: {outcome.cause}",
            "Repair them or their permissions, or move them away.",
        )
    outcome.require(f"create {name}")
    if step == _CREATED:
        flush(connection, tree, pulse)
    return step == _CREATED
