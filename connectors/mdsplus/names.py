"""The names and numbers that MDSplus can hold. It would cut or wrap the rest without a word."""

import re

from connectors.errors import PermanentError

MODEL = -1
"""The pulse number of a tree's model."""
MAX_PULSE = 2**31 - 1

_NAME_LENGTH = 12
_TAG_LENGTH = 23
_PREFIX = re.compile(r"\\(\w+::)?TOP(?=[.:])")


def is_pulse(pulse: int) -> bool:
    """Pulse 0 is none: MDSplus takes it for whichever shot is current."""
    return pulse == MODEL or 0 < pulse <= MAX_PULSE


def check_pulse(pulse: int) -> int:
    if not is_pulse(pulse):
        raise PermanentError(f"{pulse} is no pulse number: MDSplus's run from 1 to {MAX_PULSE}")
    return pulse


def check_tree(tree: str) -> str:
    return _check("tree name", tree, _NAME_LENGTH)


def check_tag(tag: str) -> str:
    return _check("tag", tag.removeprefix("\\"), _TAG_LENGTH)


def check_node_name(name: str) -> str:
    return _check("node name", name, _NAME_LENGTH)


def full_path(path: str) -> str:
    r"""`\TOP.A:B` for `.a:b`, and `\TOP:B` for `b`. A path that starts at a tag is kept."""
    relative = path.upper()
    if top := _PREFIX.match(relative):
        start, relative = ("\\TOP" if top[1] is None else top[0]), relative[top.end() :]
    elif tag := re.match(r"\\(\w+::)?(\w+)", relative):
        check_tag(tag[2])
        start, relative = tag[0], relative[tag.end() :]
    else:
        start, relative = "\\TOP", relative if relative.startswith((".", ":")) else f":{relative}"
    if relative and relative[0] not in ".:":
        raise PermanentError(f"{path!r} is no node's path")
    for name in re.split("[.:]", relative)[1:]:
        _check(f"node name in {path!r}", name, _NAME_LENGTH)
    return start + relative


def lineage(full: str) -> list[str]:
    """The full paths from below the top, or below a tag, down to this node."""
    return [full[: step.end()] for step in re.finditer(r"(?<!:)[.:]\w+", full)]


def _check(what: str, name: str, length: int) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_]+", name):
        raise PermanentError(f"{name!r} is no {what}: MDSplus takes letters, digits and underscores")
    if len(name) > length:
        raise PermanentError(f"{name!r} is too long for a {what}: MDSplus keeps {length} characters")
    return name.upper()
