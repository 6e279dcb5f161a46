"""The TRANSP namelist, `<runid>TR.DAT`.

It is a run of bare `NAME=value` assignments in which group markers mean nothing, and `~update_time = t`
starts a block that takes effect at that time. General namelist readers find nothing in such a file.
"""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from codes.errors import FormatError

MAX_COLUMNS = 132
MAX_ELEMENTS = 100_000
MAX_RANK = 3

Values = dict[str, Any]
"""Lower-case names to a bool, int, float or str, or to a list of them that starts at element 1.

None marks an element that is not set. The last Fortran index is the outermost list, so `A(i,j)` is
`values["a"][j - 1][i - 1]`. An element with an index below 1 keeps it in its name: `values["a(0)"]`.
"""

_TOKEN = re.compile(
    r"""\s+ | !.*
    | (?P<marker> [&$]\w* | /(?=\s*(?:!|$)) )
    | (?P<name> ~?[a-z]\w* ) \s* (?: \( (?P<index> [^()]* ) \) \s* )? =
    | (?P<comma> , )
    | (?: (?P<repeat> \d{1,9} ) \* )? (?P<value> '(?:[^']|'')*' | "(?:[^"]|"")*" | [^\s,!/]+ | / )""",
    re.VERBOSE | re.IGNORECASE,
)
_INTEGER = re.compile(r"[+-]?\d{1,30}")
_REAL = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([ed][+-]?\d+)?")
_LOGICAL = re.compile(r"\.?(t|true|f|false)\.?")
_KEY = re.compile(r"[a-z]\w*(\(-?\d+(,-?\d+)*\))?", re.ASCII | re.IGNORECASE)


@dataclass
class Namelist:
    """What a namelist sets. Of a repeated name the last value counts."""

    values: Values = field(default_factory=dict)
    updates: dict[float, Values] = field(default_factory=dict)
    """What each `~update_time` block sets, by its time in seconds."""


@dataclass
class _Assignment:
    line: int
    name: str
    index: str
    values: list[Any] = field(default_factory=list)
    awaits_value: bool = True


def read_namelist(path: Path) -> Namelist:
    try:
        return parse_namelist(path.read_text(encoding="utf-8-sig", errors="replace"))
    except FormatError as error:
        raise FormatError(f"{path.name}: {error}") from None


def parse_namelist(text: str) -> Namelist:
    namelist = Namelist()
    block = namelist.values
    for assignment in _assignments(text):
        if not assignment.name.startswith("~"):
            _assign(block, assignment)
        elif assignment.name == "~update_time" and [type(v) for v in assignment.values] in ([int], [float]):
            block = namelist.updates.setdefault(float(assignment.values[0]), {})
        else:
            raise FormatError(f"line {assignment.line}: expected ~update_time = one time in seconds")
    if not namelist.values and not namelist.updates:
        raise FormatError("no NAME=value found, so this is not a TRANSP namelist")
    return namelist


def format_namelist(namelist: Namelist) -> str:
    """Write one element a line, without repeat counts, as every version of TRANSP reads it."""
    lines = list(_block_lines(namelist.values))
    for time_s, values in sorted(namelist.updates.items()):
        lines += ["", f"~update_time = {_literal('~update_time', time_s)}", *_block_lines(values)]
    return "\n".join(lines) + "\n"


def _assignments(text: str) -> list[_Assignment]:
    found: list[_Assignment] = []
    current = None
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        for token in _TOKEN.finditer(line):
            if token["marker"]:
                current = None
            elif token["name"]:
                current = _Assignment(number, token["name"].lower(), token["index"] or "")
                found.append(current)
            elif token["comma"] and current:
                current.values += [None] * current.awaits_value
                current.awaits_value = True
            elif token["value"]:
                repeat = int(token["repeat"] or 1)
                if current is None:
                    raise FormatError(f"line {number}: expected NAME=value or a ! comment, not {line[:40]!r}")
                if len(current.values) + repeat > MAX_ELEMENTS:
                    raise FormatError(f"line {number}: {current.name} has over {MAX_ELEMENTS} elements")
                current.values += [_value(token["value"], number)] * repeat
                current.awaits_value = False
    return found


def _value(word: str, line: int) -> bool | int | float | str:
    quote, lower = word[0], word.lower()
    if quote in "'\"" and len(word) > 1 and word.endswith(quote):
        return word[1:-1].replace(quote * 2, quote)
    if _INTEGER.fullmatch(word):
        return int(word)
    if _REAL.fullmatch(lower) and math.isfinite(real := float(lower.replace("d", "e"))):
        return real
    if _LOGICAL.fullmatch(lower):
        return "t" in lower
    raise FormatError(f"line {line}: {word[:40]!r} is not a number, a logical or text in quotes")


def _assign(block: Values, assignment: _Assignment) -> None:
    name, values = assignment.name, assignment.values
    if not assignment.index and len(values) == 1 and not isinstance(block.get(name), list):
        block[name] = values[0] if values[0] is not None else block.get(name)
        return
    first, *outer = _start(assignment)
    for offset, value in enumerate(values):
        index = (first + offset, *outer)
        if value is None:
            continue
        if min(index) < 1:
            block[f"{name}({','.join(map(str, index))})"] = value
        else:
            block[name] = _with_element(block.get(name), index, value)


def _start(assignment: _Assignment) -> list[int]:
    """The first element assigned. Only the first index may be a range, such as `2:4`."""
    first, *outer = (assignment.index or "1").replace(" ", "").split(",")
    words = [re.sub(r":\d*$", "", first) or "1", *outer]
    if len(words) <= MAX_RANK and all(_INTEGER.fullmatch(word) for word in words):
        index = [int(word) for word in words]
        if math.prod(max(i, 1) for i in index) <= MAX_ELEMENTS:
            return index
    raise FormatError(
        f"line {assignment.line}: {assignment.name}({assignment.index[:40]}) needs at most {MAX_RANK} "
        f"whole-number indices and {MAX_ELEMENTS} elements"
    )


def _with_element(old: Any, index: tuple[int, ...], value: Any) -> Any:
    if not index and not isinstance(old, list):
        return value
    *inner, last = index or (1,)
    items = old if isinstance(old, list) else [old]
    items += [None] * (last - len(items))
    items[last - 1] = _with_element(items[last - 1], tuple(inner), value)
    return items


def _block_lines(values: Mapping[str, Any]) -> Iterator[str]:
    for name, value in values.items():
        if not _KEY.fullmatch(name):
            raise FormatError(f"{name!r} cannot be a name in a TRANSP namelist")
        for index, element in _elements(value, ()):
            target = name.upper() + (f"({','.join(map(str, index))})" if index else "")
            line = f" {target}={_literal(target, element)}"
            if len(line) > MAX_COLUMNS:
                raise FormatError(f"{target} needs {len(line)} columns, and TRANSP reads {MAX_COLUMNS}")
            yield line


def _elements(value: Any, outer: tuple[int, ...]) -> Iterator[tuple[tuple[int, ...], Any]]:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple):
        for position, item in enumerate(value, 1):
            yield from _elements(item, (position, *outer))
    elif value is not None:
        yield outer, value


def _literal(target: str, value: Any) -> str:
    if isinstance(value, bool):
        return ".TRUE." if value else ".FALSE."
    if isinstance(value, int):
        return str(value)
    if isinstance(value, float) and math.isfinite(value):
        mantissa, mark, exponent = repr(float(value)).upper().partition("E")
        return mantissa + ("" if "." in mantissa else ".0") + mark + exponent
    if isinstance(value, str) and value.isascii() and value.isprintable():
        return "'" + value.replace("'", "''") + "'"
    raise FormatError(f"{target} must be a logical, a finite number or one line of ASCII text, not {value!r}")
