"""Fortran's columns of numbers, which may touch, overflow into stars or lose the E of their exponent."""

import re

import numpy as np
from numpy.typing import ArrayLike, NDArray

from codes.errors import FormatError

WIDTH = 16
_NUMBER = re.compile(
    rb"\s*(?:([-+]?(?:\d+\.?\d*|\.\d+))"
    # An exponent ends where the next number's mantissa begins.
    rb"(?:[EeDd]([-+]?\d{1,3}?)(?=\d\.|\D|\Z)|([-+]\d{3})(?=\d\.|[^\d.]|\Z))?"
    rb"|([-+]?(?:(?i:nan|inf(?:inity)?)))|\*{1,16})"
)
_WHOLE_EXPONENT = re.compile(rb"[-+]\d\d\d?\Z")
_TENS = np.array([float(10**power) for power in range(23)])
"""The powers of ten that a double holds exactly, so that scaling by one rounds only once."""

# The least and greatest character in each column of ` 0.123456789E+01`.
_LEAST = np.frombuffer(b" 0.000000000E+00", np.uint8)
_SPAN = np.frombuffer(b"-9.999999999e-99", np.uint8) - _LEAST
_PLACES = np.zeros((WIDTH, 2))
_PLACES[[1, *range(3, 12)], 0] = _TENS[9::-1]
_PLACES[14:, 1] = 10, 1

# A field is written as four words of four characters: ` 0.1`, `2345`, `6789` and `E+01`.
_HEADS = np.array([f"{sign}0.{digit}" for sign in " -" for digit in range(10)], "S4").view(np.uint32)
_DIGITS = (np.indices((10,) * 4, np.uint8).reshape(4, -1).T + ord("0")).copy().view(np.uint32).ravel()
_EXPONENTS = np.array([f"E{power:+03d}" for power in range(-99, 100)], "S4").view(np.uint32)
_TOO_LARGE = 9.999999995e98
_TO_NINE_DIGITS = 10.0 ** (9 - np.arange(-99, 100))


class Columns:
    """Reads a formatted file from the top down. Errors name what was being read, and the line."""

    def __init__(self, content: bytes, kind: str, per_line: int, indent: bytes = b"") -> None:
        if not content.strip():
            raise FormatError(f"The {kind} is empty")
        if b"\0" in content[:1024]:
            raise FormatError(f"This is a binary file, and only a text {kind} can be read")
        self._text = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in content else content
        self._kind = kind
        self._per_line = per_line
        self._line_start = b"\n" + indent
        self._position = 0

    @property
    def rest(self) -> bytes:
        return self._text[self._position :]

    def line(self, what: str) -> str:
        """The next line that is not blank."""
        while self._position < len(self._text):
            end = self._text.find(b"\n", self._position) + 1 or len(self._text)
            line, self._position = self._text[self._position : end], end
            if line.strip():
                return line.decode("utf-8-sig", "replace").rstrip()
        raise self.cut_off(what)

    def integers(self, count: int, what: str) -> list[int]:
        """A line of counts, written as I5."""
        line = self.line(what)
        for fields in (line.split(), [line[start : start + 5].strip() for start in range(0, len(line), 5)]):
            if len(fields) == count and all(re.fullmatch(r"\+?[0-9]{1,9}", field) for field in fields):
                return [int(field) for field in fields]
        if self._position == len(self._text):
            raise self.cut_off(what)
        raise FormatError(f"The {self._kind} has {line.strip()[:40]!r} where {what} should be")

    def reals(self, count: int, what: str) -> NDArray[np.float64]:
        """The next numbers: at speed if they stand in E16.9's columns, else one by one."""
        end = self._position + count * WIDTH + -(-count // self._per_line) * len(self._line_start)
        block = self._text[self._position : end]
        fields = (b"\n" + block[:-1]).replace(self._line_start, b"")
        if block.endswith(b"\n") and len(fields) == count * WIDTH:
            try:
                values = _from_fields(fields)
            except ValueError:
                pass
            else:
                self._position = end
                return values
        return np.array([self._real(what) for _ in range(count)])

    def has_number(self) -> bool:
        return _NUMBER.match(self._text, self._position) is not None

    def cut_off(self, what: str) -> FormatError:
        return FormatError(f"The {self._kind} is cut off: it ends in {what}")

    def _real(self, what: str) -> float:
        match = _NUMBER.match(self._text, self._position)
        if match is None or len(self._text) - match.end() < 3:
            self._check_whole(match, what)
        assert match is not None
        self._position = match.end() + (self._text[match.end() : match.end() + 1] == b"\n")
        if match[1] is None:
            return float(match[4] or "nan")
        return float(match[1] + b"e" + (match[2] or match[3] or b"0"))

    def _check_whole(self, match: re.Match[bytes] | None, what: str) -> None:
        """At the file's very end, only a whole exponent or a line end shows that a number is complete."""
        if match is not None:
            if b"\n" in self._text[match.end() :] or _WHOLE_EXPONENT.search(match[0]):
                return
            raise self.cut_off(what)
        found = self.rest.lstrip()
        if not found.strip(b"+-."):
            raise self.cut_off(what)
        line = self._text.count(b"\n", 0, len(self._text) - len(found)) + 1
        word = found.split(None, 1)[0][:20].decode(errors="replace")
        raise FormatError(f"The {self._kind} has {word!r} on line {line}, where a number of {what} should be")


def _from_fields(fields: bytes) -> NDArray[np.float64]:
    texts = np.frombuffer(fields, f"S{WIDTH}")
    if len(texts) < 200:
        return texts.astype(np.float64)
    characters = np.frombuffer(fields, np.uint8).reshape(-1, WIDTH)
    digits = characters - _LEAST
    signs, letters, exponent_signs = characters[:, 0], characters[:, 12], characters[:, 13]
    if (digits > _SPAN).any():
        return texts.astype(np.float64)
    mantissa, exponent = (digits @ _PLACES).T
    power = np.where(exponent_signs == ord("-"), -exponent, exponent).astype(np.intp) - 9
    scale = _TENS.take(np.abs(power), mode="clip")
    values: NDArray[np.float64] = np.where(power < 0, mantissa / scale, mantissa * scale)
    np.negative(values, out=values, where=signs == ord("-"))
    unusual = (
        (np.abs(power) >= len(_TENS))
        | ((signs != ord(" ")) & (signs != ord("-")))
        | ((letters | 0x20) != ord("e"))
        | (exponent_signs == ord(","))
    )
    values[unusual] = texts[unusual].astype(np.float64)
    return values


def format_reals(values: ArrayLike, per_line: int, indent: bytes = b"") -> bytes:
    """Lines of E16.9 fields. A size that two digits of exponent cannot hold becomes 0 or infinite."""
    numbers = np.asarray(values, np.float64).ravel()
    size = np.abs(numbers)
    ordinary = (size >= 1e-99) & (size < _TOO_LARGE)
    place = np.floor(np.log10(np.where(ordinary, size, 0.5))).astype(np.intp) + 100
    mantissa = np.rint(np.where(ordinary, size, 0) * _TO_NINE_DIGITS.take(place, mode="clip")).astype(np.intp)
    carried = mantissa == 10**9
    mantissa[carried] //= 10
    upper, first = mantissa // 10**4, mantissa // 10**8

    words = np.empty((len(numbers), 4), np.uint32)
    words[:, 0] = _HEADS.take(first + 10 * (numbers < 0))
    words[:, 1] = _DIGITS.take(upper - first * 10**4)
    words[:, 2] = _DIGITS.take(mantissa - upper * 10**4)
    words[:, 3] = _EXPONENTS.take(place + carried, mode="clip")
    fields = words.view(f"S{WIDTH}").ravel()
    if not ordinary.all():
        fields[np.isnan(numbers)] = b"NaN".rjust(WIDTH)
        fields[numbers >= _TOO_LARGE] = b"Infinity".rjust(WIDTH)
        fields[numbers <= -_TOO_LARGE] = b"-Infinity".rjust(WIDTH)

    text, step = fields.tobytes(), per_line * WIDTH
    lines = [text[start : start + step] for start in range(0, len(text), step)]
    return indent + (b"\n" + indent).join(lines) + b"\n" if lines else b""
