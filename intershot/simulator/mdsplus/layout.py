"""A pulse's nodes and tags, and how a path finds them."""

import re
from dataclasses import dataclass, field

from intershot.simulator.mdsplus.failures import Failure

USAGES = {"ANY": 0, "STRUCTURE": 1, "NUMERIC": 5, "SIGNAL": 6, "TEXT": 8, "AXIS": 10}
NAME_LENGTH = 12
_TAG_LENGTH = 23
_STEP = re.compile(r"\*\*\*|\.\.\.|[.:]?(?:[\w%]|\*(?!\*\*))+")


@dataclass
class Layout:
    """A node is known by its path from the top, with `:` before a member and `.` before a structure."""

    tree: str
    usages: dict[str, str] = field(default_factory=lambda: {"": "STRUCTURE"})
    tags: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._by_names = {_names(node): node for node in self.usages}
        self.numbers = {node: number for number, node in enumerate(self.usages)}

    def copy(self) -> "Layout":
        return Layout(self.tree, dict(self.usages), dict(self.tags))

    def full_path(self, node: str) -> str:
        return f"\\{self.tree}::TOP{node}"

    def find(self, path: str, default: str) -> str:
        start, rest = self._start(path, default)
        if (node := self._by_names.get(_names(start + rest))) is None:
            raise Failure("TreeNNF")
        return node

    def find_all(self, pattern: str, default: str) -> list[str]:
        """Matches level by level, members first, as MDSplus lists them."""
        start, rest = self._start(pattern, default)
        matcher = re.compile(re.escape(start) + "".join(map(_step_pattern, _STEP.findall(rest))))
        found = [node for node in self.usages if node != start and matcher.fullmatch(node)]
        return sorted(
            found, key=lambda node: (_names(node).count("."), node.replace(":", " ").replace(".", "!"))
        )

    def add_node(self, path: str, usage: str, default: str) -> str:
        start, rest = self._start(path, default)
        if not (last := re.fullmatch(r"(.*)([.:])(\w+)", start + rest)):
            raise Failure("TreeINVPATH")
        parent, name = self.find(self.full_path(last[1]), ""), last[3][:NAME_LENGTH]
        if _names(f"{parent}.{name}") in self._by_names:
            raise Failure("TreeALREADY_THERE")
        is_structure = usage == "STRUCTURE" or (usage, last[2]) == ("ANY", ".")
        node = f"{parent}{'.' if is_structure else ':'}{name}"
        self.usages[node] = "STRUCTURE" if is_structure else usage
        self._by_names[_names(node)] = node
        self.numbers[node] = len(self.numbers)
        return node

    def add_tag(self, node: str, tag: str) -> None:
        if len(tag) > _TAG_LENGTH:
            raise Failure("TreeTAGNAMLEN")
        if tag in self.tags:
            raise Failure("TreeDUPTAG")
        self.tags[tag] = node

    def _start(self, path: str, default: str) -> tuple[str, str]:
        path = path.strip().upper()
        if not (tagged := re.match(r"\\(?:(\w+)::)?(\w+)", path)):
            return default, path if path.startswith((".", ":", "***")) else f":{path}"
        start = "" if tagged[2] == "TOP" else self.tags.get(tagged[2])
        if start is None or tagged[1] not in (None, self.tree):
            raise Failure("TreeNNF")
        return start, path[tagged.end() :]


def _names(node: str) -> str:
    """A path may have either separator before any name."""
    return node.replace(":", ".")


def _step_pattern(step: str) -> str:
    if step in ("***", "..."):
        return r"(?:[.:]\w+)*" if step == "***" else r"(?:\.\w+)*"
    name = step.lstrip(".:")
    separator = re.escape(step[0]) if step[0] in ".:" and re.search(r"[*%]", name) else "[.:]"
    return separator + re.sub(r"\*+", r"\\w*", name).replace("%", r"\w")
