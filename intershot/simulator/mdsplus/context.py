"""The pulses that a client has open, and TDI's functions on them, with the real server's traps."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from connectors.mdsplus.names import MODEL
from connectors.mdsplus.serial import SIGNAL, Record
from intershot.simulator.mdsplus import values
from intershot.simulator.mdsplus.failures import Failure
from intershot.simulator.mdsplus.layout import NAME_LENGTH, USAGES, Layout
from intershot.simulator.mdsplus.store import Store
from intershot.simulator.mdsplus.values import EXPRESSION, PATH, integer, text


@dataclass
class OpenPulse:
    """Its layout is as it was on opening: nodes that others add later are not seen."""

    layout: Layout
    number: int
    read_only: bool = False
    editing: bool = False
    unsaved: bool = False
    default: str = ""


class Context:
    def __init__(self, store: Store, is_shared: bool = False) -> None:
        self.store = store
        self.is_shared = is_shared
        self._stack: list[OpenPulse] = []

    @property
    def top(self) -> OpenPulse:
        if not self._stack:
            raise Failure("TreeNOT_OPEN")
        return self._stack[-1]

    def node(self, path: Any) -> str:
        return self.top.layout.find(text(path), self.top.default)

    def record(self, path: Any) -> Any:
        if (record := self.store.record(self.top.layout.tree, self.top.number, self.node(path))) is None:
            raise Failure("TreeNODATA")
        return record

    def open(self, tree: Any, pulse: Any = None, read_only: Any = None) -> None:
        """On failure, the pulse that was open stays open."""
        opened = self._take(tree, pulse) or OpenPulse(*self._existing(tree, pulse))
        opened.read_only, opened.default = read_only is not None and bool(integer(read_only)), ""
        self._stack.append(opened)

    def open_for_edit(self, tree: Any, pulse: Any) -> None:
        layout, number = self._existing(tree, pulse)
        self._take(tree, pulse)
        self._stack.append(OpenPulse(layout.copy(), number, editing=True))

    def open_new(self, tree: Any, pulse: Any) -> None:
        self.store.replace_pulse(integer(pulse), Layout(_tree_name(tree)))
        self.open_for_edit(tree, pulse)

    def close(self, tree: Any = None, pulse: Any = None) -> None:
        if self.top.unsaved:
            raise Failure("TreeWRITEFIRST")
        self.quit(tree, pulse)

    def quit(self, tree: Any = None, pulse: Any = None) -> None:
        if not self._stack or not (self._stack.pop() if tree is None else self._take(tree, pulse)):
            raise Failure("TreeNOT_OPEN")

    def write(self) -> None:
        self.store.save_layout(self.top.number, self._edited())
        self.top.unsaved = False

    def add_node(self, path: Any, usage: Any) -> int:
        if (name := text(usage).upper()) not in USAGES:
            raise Failure("TdiBAD_INDEX")
        layout = self._edited()
        node = layout.add_node(text(path), name, self.top.default)
        self.top.unsaved = True
        return layout.numbers[node]

    def add_tag(self, path: Any, tag: Any) -> None:
        self._edited().add_tag(self.node(path), text(tag).upper())
        self.top.unsaved = True

    def set_default(self, path: Any) -> None:
        self.top.default = self.node(path)

    def create_pulse(self, pulse: Any) -> None:
        """Copies whichever pulse is open, over any that has this number."""
        self.store.replace_pulse(self._number(self.top.layout.tree, pulse), self.top.layout, self.top.number)

    def file_name(self, tree: Any, pulse: Any) -> bytes:
        name, number = _tree_name(tree), integer(pulse)
        return f"{name.lower()}_{number}.tree".encode() if self.store.layout(name, number) else b""

    def put(self, node: str, record: Any) -> None:
        if self.top.read_only:
            raise Failure("TreeREADONLY")
        if not _suits(record, self.top.layout.usages[node]):
            raise Failure("TreeINVDTPUSG")
        self.store.put(self.top.layout.tree, self.top.number, node, record)

    def characteristic(self, path: Any, item: Any, usage: Any = None) -> Any:
        """TDI's getnci."""
        name, layout = text(item).upper(), self.top.layout
        if name == "RECORD":
            return self.record(path)
        if not re.search(r"[*%]|\.\.\.", text(path)):
            return self._characteristic(self.node(path), name)
        nodes = layout.find_all(text(path), self.top.default)
        nodes = [node for node in nodes if usage is None or layout.usages[node] == text(usage).upper()]
        if not (found := [self._characteristic(node, name) for node in nodes]):
            raise Failure("TreeNNF")
        return values.texts(found) if isinstance(found[0], bytes) else np.stack(found)

    def _characteristic(self, node: str, name: str) -> Any:
        layout = self.top.layout
        match name:
            case "LENGTH" | "RLENGTH":
                return np.asarray(self.store.length(layout.tree, self.top.number, node), np.uint32)
            case "NID_NUMBER":
                return values.int32(layout.numbers[node])
            case "USAGE":
                return np.asarray(USAGES[layout.usages[node]], np.uint8)
            case "ON" | "STATE":
                return np.asarray(name == "ON", np.uint8)
            case "NODE_NAME":
                return re.split("[.:]", f"TOP{node}")[-1].ljust(NAME_LENGTH).encode()
            case "USAGE_STR":
                return f"TreeUSAGE_{layout.usages[node]}".encode()
            case "PATH":
                tags = (f"\\{layout.tree}::{tag}" for tag, tagged in layout.tags.items() if tagged == node)
                return next(tags, layout.full_path(node)).encode()
            case "FULLPATH":
                return layout.full_path(node).encode()
        raise Failure("TdiBAD_INDEX")

    def _edited(self) -> Layout:
        if not self._stack or not self.top.editing:
            raise Failure("TreeNOEDIT")
        return self.top.layout

    def _number(self, tree: str, pulse: Any) -> int:
        if not (number := MODEL if pulse is None else integer(pulse) or self.store.current_shot(tree)):
            raise Failure("TreeNOCURRENT")
        return number

    def _existing(self, tree: Any, pulse: Any) -> tuple[Layout, int]:
        number = self._number(_tree_name(tree), pulse)
        if (layout := self.store.layout(_tree_name(tree), number)) is None:
            raise Failure("TreeFOPENR")
        return layout, number

    def _take(self, tree: Any, pulse: Any) -> OpenPulse | None:
        wanted = _tree_name(tree), self._number(_tree_name(tree), pulse)
        for n, opened in enumerate(self._stack):
            if (opened.layout.tree, opened.number) == wanted:
                return self._stack.pop(n)
        return None


def _tree_name(tree: Any) -> str:
    return text(tree).strip().upper()[:NAME_LENGTH]


def _suits(record: Any, usage: str) -> bool:
    if usage == "STRUCTURE":
        return False
    if (
        usage == "ANY"
        or record is None
        or (isinstance(record, Record) and record.dtype in (PATH, EXPRESSION))
    ):
        return True
    if values.is_a(record, SIGNAL):
        return usage == "SIGNAL"
    return values.is_text(record) == (usage == "TEXT")
