"""Evaluates one client's TDI."""

import os
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from connectors.mdsplus.serial import Record
from intershot.simulator.mdsplus import many
from intershot.simulator.mdsplus.context import Context
from intershot.simulator.mdsplus.failures import Failure, status
from intershot.simulator.mdsplus.functions import FUNCTIONS
from intershot.simulator.mdsplus.syntax import Syntax, parse
from intershot.simulator.mdsplus.values import EXPRESSION, PATH, array, data, int32, integer, is_a, text

_VERSION = b"Intershot's stand-in for MDSplus version: 7.145.7"
_MAX_LOOPS = 100_000
_TREE_ACTIONS = {
    "TREEOPEN": "open",
    "TREEOPENEDIT": "open_for_edit",
    "TREEOPENNEW": "open_new",
    "TREECLOSE": "close",
    "TREEQUIT": "quit",
    "TREEWRITE": "write",
    "TREESETDEFAULT": "set_default",
    "TREECREATEPULSEFILE": "create_pulse",
}


class Interpreter:
    def __init__(self, context: Context, set_event: Callable[[str, bytes], None]) -> None:
        self.context = context
        self.variables: dict[str, Any] = {}
        self._set_event = set_event
        self._functions: dict[str, Callable[..., Any]] = {
            **FUNCTIONS,
            **{name: partial(self._tree_action, method) for name, method in _TREE_ACTIONS.items()},
            **dict.fromkeys(("TREEGETCURRENTSHOT", "CURRENT_SHOT"), self._current_shot),
            "$EXPT": lambda: self.context.top.layout.tree.encode(),
            "$SHOT": lambda: int32(self.context.top.number),
            "EXECUTE": self.execute,
            "GETMANYEXECUTE": partial(many.get_many, self),
            # A thread plays the part of each client's process.
            "MDSSHR->GETPID": lambda: int32(os.getpid() if context.is_shared else threading.get_native_id()),
            "PUTMANYEXECUTE": partial(many.put_many, self),
            "SETEVENT": self._event,
            "TREEFILENAME": lambda tree, pulse: self.context.file_name(tree, pulse),
            "TREESETCURRENTSHOT": self._set_current_shot,
            "TREESETNCIITM": lambda *_: _outcome(lambda: None),  # Nothing is compressed here anyway.
            "TREESHR->TREEUSEPRIVATECTX": self._use_private_context,
        }
        # These take a node itself, not what it holds.
        self._node_functions: dict[str, Callable[..., Any]] = {
            "GETNCI": lambda *arguments: self.context.characteristic(*arguments),
            "TREEADDTAG": partial(self._tree_action, "add_tag"),
            "TREEPUT": self._put,
            "TREEPUTRECORD": lambda path, record: _outcome(self.context.put, self.context.node(path), record),
        }

    def execute(self, source: Any, *arguments: Any) -> Any:
        try:
            return self._read(self._evaluate(parse(data(source)), arguments))
        except RecursionError as error:
            raise Failure("TdiRECURSIVE") from error
        except (TypeError, ValueError, IndexError, KeyError, AttributeError, ArithmeticError) as error:
            raise Failure("TdiINVDTYDSC") from error

    def compile(self, source: Any, *arguments: Any) -> Any:
        """What a put stores: a link, an expression to evaluate at each read, or else a value."""
        tree = parse(data(source))
        if len(tree) == 2 and tree[1][0] == "name":
            path = tree[1][1]
            if not path.startswith("\\"):
                path = self.context.top.layout.full_path(self.context.node(path.encode()))
            return Record(PATH, [path.encode()])
        return Record(EXPRESSION, [source, *arguments]) if _varies(tree) else self.execute(source, *arguments)

    def _read(self, value: Any) -> Any:
        if is_a(value, PATH):
            return self._read(self.context.record(value))
        return self.execute(*value.parts) if is_a(value, EXPRESSION) else value

    def _evaluate(self, tree: Syntax, arguments: Sequence[Any]) -> Any:  # noqa: C901
        match tree:
            case ("constant", value):
                return value
            case ("call", name, *operands):
                return self._call(name, operands, arguments)
            case ("variable", name):
                if name not in self.variables:
                    raise Failure("TdiUNKNOWN_VAR")
                return self.variables[name]
            case ("assign", name, operand):
                self.variables[name] = self._read(self._evaluate(operand, arguments))
                return self.variables[name]
            case ("argument", index):
                if not 0 <= index < len(arguments):
                    raise Failure("TdiMISS_ARG")
                return arguments[index]
            case ("name", path):
                return Record(PATH, [path.encode()])
            case ("now", operand):
                return self._read(self._evaluate(operand, arguments))
            case ("if", condition, chosen, otherwise):
                return self._evaluate(chosen if self._holds(condition, arguments) else otherwise, arguments)
            case ("while", condition, body):
                for _ in range(_MAX_LOOPS):
                    if not self._holds(condition, arguments):
                        return None
                    self._evaluate(body, arguments)
                raise Failure("TdiTIMEOUT")
        return [None, *(self._evaluate(statement, arguments) for statement in tree[1:])][-1]

    def _holds(self, condition: Syntax, arguments: Sequence[Any]) -> bool:
        return bool(integer(self._read(self._evaluate(condition, arguments))) & 1)

    def _call(self, name: str, operands: list[Syntax], arguments: Sequence[Any]) -> Any:
        evaluate = partial(self._evaluate, arguments=arguments)
        if name in self._functions:
            return self._functions[name](*(self._read(evaluate(operand)) for operand in operands))
        if name in self._node_functions:
            return self._node_functions[name](*map(evaluate, operands))
        if name == "IF_ERROR":
            try:
                return self._read(evaluate(operands[0]))
            except Failure:
                if len(operands) == 1:
                    raise
                return self._call(name, operands[1:], arguments)
        if name == "TREEADDNODE":
            return _outcome(self._add_node, evaluate(operands[0]), operands[1][1], evaluate(operands[2]))
        if name == "TCL" and text(evaluate(operands[0])).lower() == "show version":
            self.variables[operands[1][1]] = _VERSION  # mdsthin asks before a PutMany.
            return int32(1)
        raise Failure("TdiUNKNOWN_VAR")

    def _add_node(self, path: Any, variable: str, usage: Any) -> None:
        self.variables[variable] = int32(self.context.add_node(path, usage))

    def _tree_action(self, method: str, *arguments: Any) -> Any:
        return _outcome(getattr(self.context, method), *arguments)

    def _put(self, path: Any, source: Any, *arguments: Any) -> Any:
        node = self.context.node(path)
        return _outcome(lambda: self.context.put(node, self.compile(source, *arguments)))

    def _current_shot(self, tree: Any) -> Any:
        return int32(self.context.store.current_shot(text(tree).upper()))

    def _set_current_shot(self, tree: Any, shot: Any) -> Any:
        self.context.store.set_current_shot(text(tree).upper(), integer(shot))
        return int32(1)

    def _use_private_context(self, _: Any) -> Any:
        self.context = Context(self.context.store) if self.context.is_shared else self.context
        return int32(0)

    def _event(self, name: Any, payload: Any = b"") -> Any:
        """Only the low byte of each number is sent."""
        self._set_event(
            text(name), payload if isinstance(payload, bytes) else array(payload).astype("i1").tobytes()
        )
        return int32(status("MDSplusSUCCESS"))


def _outcome(action: Callable[..., Any], *arguments: Any) -> Any:
    """Tree functions report failure as their value, under a good status."""
    try:
        action(*arguments)
    except Failure as failure:
        return int32(failure.status)
    return int32(status("TreeSUCCESS"))


def _varies(tree: Any) -> bool:
    if not isinstance(tree, tuple) or tree[0] in ("now", "constant"):
        return False
    return tree[0] in ("name", "variable") or tree[:2] == ("call", "$SHOT") or any(map(_varies, tree[1:]))
