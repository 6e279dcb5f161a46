"""PPPL's ASCII ufiles: a function of up to three axes, with optional named scalars."""

import gzip
import io
import math
import re
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from codes.errors import FormatError
from codes.transp.formats.columns import format_numbers, parse_numbers, writable

MAX_BYTES = 2**29
"""About 40 million points, after unzipping."""

_FIRST_LINE = re.compile(r"\s*(\d{1,10})(.{0,12}?)\s+([0-3])(?:\s+\d\s+\w)?\s*")
_TRAILER = b" ;----END-OF-DATA-----------------COMMENTS:-----------\n"
_WHOLE_NUMBER = re.compile(rb"[ed][+-]\d\d", re.IGNORECASE)


@dataclass(frozen=True)
class Quantity:
    """An axis or the function. A file keeps 20 characters of the name and 10 of the units."""

    name: str
    units: str
    values: NDArray[np.float64]


@dataclass(frozen=True)
class Scalar:
    """A file keeps 10 characters of each text; that of the key includes its closing colon."""

    key: str
    value: float
    label: str = ""
    units: str = ""


@dataclass(frozen=True)
class Ufile:
    shot: int
    device: str
    axes: tuple[Quantity, ...] = ()
    function: Quantity | None = None
    """Indexed [x][y][z] in the order of `axes`. A 0-D file has none."""
    scalars: tuple[Scalar, ...] = ()
    date: str = ""
    process_code: int = 0
    comments: str = ""


def read_ufile(path: Path) -> Ufile:
    try:
        return parse_ufile(path.read_bytes())
    except FormatError as error:
        raise FormatError(f"{path.name}: {error}") from None


def parse_ufile(content: bytes) -> Ufile:
    """Read a ufile, gzipped or not."""
    header = _Header(_unzipped(content))
    first = _FIRST_LINE.fullmatch(header.text("the shot number"))
    if not first:
        raise FormatError("line 1 does not give a shot, a device and 0 to 3 dimensions: not an ASCII ufile")
    rank = int(first[3])
    date = header.text("the date").strip()
    scalars = tuple(header.scalar() for _ in range(header.count("the number of scalars")))
    labels = [header.label() for _ in range(rank + 1 if rank else 0)]
    process_code = header.count("the process code") if rank else 0
    shape = [header.count(f"the size of axis {axis}") for axis in "XYZ"[:rank]]

    data, trailer, comments = header.stream.read().partition(b";")
    arrays = _arrays(data, shape, is_closed=bool(trailer))
    quantities = [Quantity(*label, values) for label, values in zip(labels, arrays, strict=True)]
    return Ufile(
        shot=int(first[1]),
        device=first[2].strip(),
        axes=tuple(quantities[:-1]),
        function=quantities[-1] if rank else None,
        scalars=scalars,
        date=date,
        process_code=process_code,
        comments="\n".join(comments.decode(errors="replace").splitlines()[1:]).rstrip(),
    )


def format_ufile(ufile: Ufile) -> bytes:
    """Write in the exact columns that PPPL's reader needs."""
    _check(ufile)
    lines = [
        (f"{ufile.shot:6d}{_fit(ufile.device, 4)} {len(ufile.axes)} 0 6", "SHOT #- F(X) DATA -INTERSHOT-"),
        (_fit(ufile.date, 10), "SHOT DATE-  UFILES ASCII FILE SYSTEM"),
        (f"{len(ufile.scalars):3d}", "NUMBER OF ASSOCIATED SCALAR QUANTITIES-"),
    ]
    for scalar in ufile.scalars:
        (value,) = writable(np.array([scalar.value], dtype=np.float64), scalar.key)
        lines.append((f"{value:11.4E}", "SCALAR, LABEL FOLLOWS:"))
        lines.append((_fit(scalar.key[:9] + ":", 10) + _fit(scalar.label, 10) + _fit(scalar.units, 10), ""))
    data = []
    if ufile.function:
        axes = list(zip("XYZ", ufile.axes, strict=False))
        lines += [(_label(axis), f"INDEPENDENT VARIABLE LABEL: {letter}-") for letter, axis in axes]
        lines.append((_label(ufile.function), "DEPENDENT VARIABLE LABEL-"))
        lines.append((str(ufile.process_code), "PROC CODE- 0:RAW 1:AVG 2:SM 3:AVG+SM"))
        lines += [(f"{len(axis.values):10d}", f"# OF {letter} PTS-") for letter, axis in axes]
        for quantity in (*ufile.axes, ufile.function):
            data.append(format_numbers(np.asarray(quantity.values, np.float64).ravel("F"), quantity.name))
    header = "".join(f" {text:30}{';-' if tag else ''}{tag}\n" for text, tag in lines)
    comments = "".join(line + "\n" for line in ufile.comments.splitlines())
    return b"".join([header.encode(), *data, _TRAILER, comments.encode()])


class _Header:
    """The lines before the data. Real files lose the leading blank and shift the `;`."""

    def __init__(self, content: bytes) -> None:
        content = content.removeprefix(b"\xef\xbb\xbf")
        self.stream = io.BytesIO(content.replace(b"\r\n", b"\n").replace(b"\r", b"\n"))
        self.line = 0

    def text(self, what: str) -> str:
        while line := self.stream.readline(1000).decode(errors="replace"):
            self.line += 1
            if line.strip():
                return line.expandtabs().partition(";")[0].removeprefix(" ").rstrip()
        raise FormatError(f"the file ends after line {self.line}, before {what}")

    def count(self, what: str) -> int:
        text = self.text(what).strip()
        if not (text.isdecimal() and len(text) <= 10):
            raise FormatError(f"line {self.line} should give {what}, not {text[:30]!r}")
        return int(text)

    def label(self) -> tuple[str, str]:
        text = self.text("a label")
        # Units that were typed a few columns early would otherwise lose their prefix to the name.
        early = re.search(r"(?<=  )\S+$", text[:21]) if len(text) > 20 else None
        start = early.start() if early else 20
        return text[:start].strip(), text[start:].strip()

    def scalar(self) -> Scalar:
        numbers = parse_numbers(self.text("a scalar").encode())
        if len(numbers) != 1:
            raise FormatError(f"line {self.line} should give one scalar")
        text = self.text("a scalar's label")
        key = text[:10].strip().removesuffix(":")
        return Scalar(key, float(numbers[0]), text[10:20].strip(), text[20:].strip())


def _unzipped(content: bytes) -> bytes:
    if content.startswith(b"\x1f\x8b"):
        try:
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise FormatError(f"the gzip file is cut off or damaged: {error}") from None
    if len(content) > MAX_BYTES:
        raise FormatError(f"a ufile may hold at most {MAX_BYTES} bytes")
    return content


def _arrays(data: bytes, shape: list[int], is_closed: bool) -> list[NDArray[np.float64]]:
    """Each axis, then the function."""
    if not shape:
        return []
    numbers = parse_numbers(data)
    expected = sum(shape) + math.prod(shape)
    if len(numbers) != expected:
        sizes = " x ".join(map(str, shape))
        raise FormatError(
            f"expected {expected} numbers for {sizes} points and their axes, found {len(numbers)}"
        )
    tail = data[-40:].rstrip()
    if not is_closed and _WHOLE_NUMBER.search(tail) and not _WHOLE_NUMBER.search(tail[-5:]):
        raise FormatError(f"the file is cut off inside the last of its {expected} numbers")
    *axes, function = np.split(numbers, np.cumsum(shape))
    return [*axes, function.reshape(shape, order="F")]


def _check(ufile: Ufile) -> None:
    if not 0 <= ufile.shot <= 999_999:
        raise FormatError(f"a ufile's shot number has at most six digits, and {ufile.shot} does not fit")
    if len(ufile.axes) > 3 or len(ufile.scalars) > 999 or not 0 <= ufile.process_code <= 9:
        raise FormatError("a ufile has at most 3 axes, 999 scalars and a process code of one digit")
    if bool(ufile.axes) != bool(ufile.function):
        raise FormatError("a ufile has both axes and a function, or neither")
    sizes = tuple(size for axis in ufile.axes for size in np.shape(axis.values))
    if ufile.function:
        name, shape = ufile.function.name, np.shape(ufile.function.values)
        if shape != sizes or len(sizes) != len(ufile.axes) or 0 in sizes:
            raise FormatError(f"{name} has shape {shape}; it must have points, and its axes' sizes {sizes}")


def _label(quantity: Quantity) -> str:
    if len(quantity.units) > 10:
        raise FormatError(f"{quantity.name}: the units {quantity.units!r} do not fit in 10 columns")
    return _fit(quantity.name, 20) + _fit(quantity.units, 10)


def _fit(text: str, width: int) -> str:
    """Text in its columns, without what would end the field or the line."""
    return re.sub(r"[^ -:<-~]", "?", text[:width]).ljust(width)
