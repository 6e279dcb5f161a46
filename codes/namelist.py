"""Fortran namelists as plain dictionaries, read as Fortran reads them and at a thousandth of a slice's cost.

Names are lower case. One value is a scalar and several are a list, with None where the file skips an element.
`x(3) = 1` sets an element of the list `x`. Other subscripts stay in the key, as `calpa(2,1)`, since only the
program that declares the array knows its shape: `array` lays those out.
"""

import math
import re
from collections.abc import Mapping
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codes.errors import FormatError

Group = dict[str, Any]
Namelists = dict[str, Group]

MOST_VALUES = 5_000_000
KEY = r"[A-Za-z][A-Za-z0-9_]*(?:\([-0-9,: ]+\))?"

_QUOTED = r"""'(?:[^']|'')*+'|"(?:[^"]|"")*+\""""
_START = re.compile(r"^[ \t\ufeff]*[&$](?!end\b)([a-z]\w*)", re.IGNORECASE | re.MULTILINE)
_PART = re.compile(
    r"(?P<values>(?:[-+.0-9][-+.*\w]*+|[\s,;]++)++)"
    r"|(?P<key>[A-Za-z][\w%]*+)\s*+(?P<subscript>\([-+0-9,:\s]{1,60}\))?\s*+="
    rf"|(?P<text>{_QUOTED})|(?P<comment>!.*)|(?P<end>/|[&$](?i:end)\b|\$(?!\w))|(?P<word>[A-Za-z][\w.]*+)"
)
_TOKEN = re.compile(rf"(?:\d+\*)?(?:{_QUOTED})|[^\s,;]+|[,;]")
_SKIPPED = re.compile(r"(?:\A|[,;])\s*[,;]")
_FIRST_ELEMENT = re.compile(r"\(\+?0*([1-9]\d*)(?::\d*)?\)|\(:\d*\)")
_LOGICAL = re.compile(r"\.(?:t|f)[a-z]*\.?|t|f|true|false", re.IGNORECASE)


def read_namelists(content: bytes) -> Namelists:
    """Every group of a file. Text between groups is ignored, and so is a second group of the same name."""
    text = content.decode(errors="replace").replace("\r\n", "\n").replace("\r", "\n")
    reader = _Reader(text)
    groups: Namelists = {}
    while start := _START.search(text, reader.position):
        groups.setdefault(start[1].lower(), reader.group(start))
    return groups


class _Reader:
    def __init__(self, text: str) -> None:
        self.position = 0
        self._text = text
        self._room = MOST_VALUES

    def group(self, start: re.Match[str]) -> Group:
        name, self.position = f"&{start[1].upper()}", start.end()
        group: Group = {}
        key: re.Match[str] | None = None
        written: list[str] = []
        while part := _PART.match(self._text, self.position):
            if part["key"] or part["end"]:
                if key is not None:
                    self._assign(group, key, "".join(written))
                key, written = part, []
            elif not part["comment"]:
                if key is None and part[0].strip(", \t\n"):
                    break
                written.append(part[0])
            self.position = part.end()
            if part["end"]:
                return group
        rest = self._text[self.position :].strip()
        if "\n" not in rest and not rest.endswith("/"):
            raise FormatError(f"The namelist {name} is cut off: it has no closing /")
        if rest[0] in "&$":
            raise self._error(self.position, f"the namelist {name} has no closing /")
        raise self._error(self.position, f"{rest.splitlines()[0][:30]!r} makes no sense in {name}")

    def _assign(self, group: Group, key: re.Match[str], written: str) -> None:
        name = key["key"].lower()
        try:
            values = self._values(written)
            subscript = "".join((key["subscript"] or "").split())
            if first := _FIRST_ELEMENT.fullmatch(subscript):
                values = self._repeat(None, int(first[1] or 1) - 1) + values
            else:
                name += subscript
        except ValueError as error:
            raise self._error(key.start(), f"{name.upper()} {error}") from None
        if name in group:
            earlier = as_list(group.pop(name))
            self._repeat(None, len(earlier))  # Only to count the copy against the limit.
            earlier += [None] * (len(values) - len(earlier))
            values += [None] * (len(earlier) - len(values))
            values = [old if new is None else new for old, new in zip(earlier, values, strict=True)]
        while values and values[-1] is None:
            values.pop()
        if values:
            group[name] = values if len(values) > 1 or first else values[0]

    def _values(self, written: str) -> list[Any]:
        if not _SKIPPED.search(written) and "_" not in written:
            try:
                return [
                    float(word) if "." in word else int(word) for word in written.replace(",", " ").split()
                ]
            except ValueError:
                pass
        values: list[Any] = []
        previous = ","
        for token in _TOKEN.findall(written):
            count, star, repeated = token.partition("*")
            if token in ",;":
                values += [None] * (previous in ",;")
            elif star and count.isdecimal():
                values += self._repeat(_scalar(repeated) if repeated else None, int(count[:18]))
            else:
                values.append(_scalar(token))
            previous = token
        return values

    def _repeat(self, value: Any, count: int) -> list[Any]:
        self._room -= count
        if self._room < 0:
            raise ValueError(f"takes the file past its limit of {MOST_VALUES:,} values")
        return [value] * count

    def _error(self, position: int, cause: str) -> FormatError:
        line = self._text.count("\n", 0, position) + 1
        return FormatError(f"On line {line}, {cause}")


def _scalar(token: str) -> bool | int | float | str:
    if token[0] in "'\"":
        return token[1:-1].replace(token[0] * 2, token[0]).replace("\n", "").rstrip()
    if _LOGICAL.fullmatch(token):
        return token.lstrip(".")[0] in "tT"
    if re.fullmatch(r"[-+]?[0-9]{1,30}", token):
        return int(token)
    if number := re.fullmatch(r"([-+]?(?:\d++\.?\d*+|\.\d++))(?:(?:[EeDd]|(?=[-+]))([-+]?\d+))?", token):
        return float(f"{number[1]}e{number[2] or 0}")
    if re.fullmatch(r"[-+]?(?i:nan|inf|infinity)", token):
        return float(token)
    raise ValueError(f"has the value {token[:30]!r}, which is no number, logical or quoted text")


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def array(
    group: Mapping[str, Any], name: str, shape: int | tuple[int, ...], default: float = 0.0
) -> NDArray[np.float64]:
    """An array as a program that declares this shape would hold it. Values past its end are left out."""
    sizes = (shape,) if isinstance(shape, int) else shape
    flat = np.full(math.prod(sizes), default, np.float64)
    for key in [key for key in group if name in key and key.partition("(")[0] == name]:
        subscripts = key[len(name) + 1 : -1].split(",")
        try:
            values = as_list(group[key])
            places = _places(subscripts, sizes) if key != name else np.arange(flat.size)
            values, places = values[: len(places)], places[: len(values)]
            if None in values:
                places = places[[value is not None for value in values]]
                values = [value for value in values if value is not None]
            flat[places] = values
        except (ValueError, IndexError):
            raise FormatError(f"{key.upper()} must be numbers, in an array of shape {sizes}") from None
    return flat.reshape(sizes, order="F")


def _places(subscripts: list[str], sizes: tuple[int, ...]) -> NDArray[np.intp]:
    """Where values go: through a section, or onwards from one element."""
    places = np.arange(math.prod(sizes)).reshape(sizes, order="F")
    bounds = [subscript.split(":") for subscript in subscripts]
    firsts = [int(bound[0] or 1) - 1 for bound in bounds]
    start = np.ravel_multi_index(firsts, sizes, order="F")
    if all(len(bound) == 1 for bound in bounds):
        return np.arange(start, places.size)
    section = [
        slice(first, int(bound[1] or size), int(bound[2]) if bound[2:] else 1) if bound[1:] else first
        for first, bound, size in zip(firsts, bounds, sizes, strict=True)
    ]
    return places[tuple(section)].ravel(order="F")


def write_namelists(groups: Mapping[str, Mapping[str, Any]]) -> bytes:
    return "".join(
        f" &{name.upper()}\n{format_assignments(group)} /\n" for name, group in groups.items()
    ).encode()


def format_assignments(group: Mapping[str, Any]) -> str:
    """A group's lines. Values are scalars, lists or one-dimensional arrays."""
    lines = []
    for key, value in group.items():
        values = as_list(value.tolist() if isinstance(value, np.ndarray) else value)
        words = [repr(item) if type(item) is float else _word(item) for item in values]
        runs = [(word, len(list(repeats))) for word, repeats in groupby(words)]
        lines.append(assignment(key, [f"{n}*{word}" if n > 1 or not word else word for word, n in runs]))
    return "".join(lines)


def assignment(key: str, words: list[str]) -> str:
    if not re.fullmatch(KEY, key):
        raise FormatError(f"{key!r} cannot be a name in a namelist")
    rows = [", ".join(words[start : start + 4]) for start in range(0, len(words), 4)]
    return f" {key.upper()} = " + ",\n   ".join(rows) + "\n" if rows else ""


def _word(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, bool | np.bool_):
        return ".true." if value else ".false."
    if isinstance(value, str):
        if not value.isprintable():
            raise FormatError(f"A namelist cannot hold the control characters in {value[:30]!r}")
        return "'" + value.replace("'", "''") + "'"
    return str(value)
