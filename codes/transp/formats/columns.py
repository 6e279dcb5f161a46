"""A ufile's numbers: six to a line in `1X,6(1PE13.6)`, where negative ones touch their neighbours."""

import re
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from codes.errors import FormatError

_WIDTH, _PER_LINE = 13, 6
_MANTISSA_COLUMNS, _EXPONENT_COLUMNS = (1, 3, 4, 5, 6, 7, 8), (11, 12)
_EXACT_TENS = np.array([float(10**power) for power in range(23)])
# Fortran drops the E to make room for a third digit of the exponent.
_BARE_EXPONENT = re.compile(rb"(?<=\d) (?=[+-]\d{3}(?![\d.e]))")


def parse_numbers(content: bytes) -> NDArray[np.float64]:
    """At speed if they stand in their columns, with or without the leading blank, and else word by word."""
    lines = b"\n" + content.rstrip()
    cells = lines.replace(b"\n " if content[3:4] == b"." else b"\n", b"")
    numbers = _from_cells(cells) if len(cells) % _WIDTH == 0 else None
    return _from_words(content) if numbers is None else numbers


def _from_cells(cells: bytes) -> NDArray[np.float64] | None:
    column = np.frombuffer(cells, np.uint8).reshape(-1, _WIDTH).T.copy()
    digits = column[[*_MANTISSA_COLUMNS, *_EXPONENT_COLUMNS]] - ord("0")
    is_negative, is_small = column[0] == ord("-"), column[10] == ord("-")
    has_signs = (is_negative | (column[0] == ord(" "))) & (is_small | (column[10] == ord("+")))
    if (digits > 9).any() or not (has_signs & (column[2] == ord(".")) & (column[9] | 0x20 == ord("e"))).all():
        return None
    mantissa = np.zeros(digits.shape[1])
    for digit in digits[:-2]:
        mantissa = mantissa * 10 + digit
    exponent = (digits[-2] * 10 + digits[-1]).astype(np.int16)
    power = np.where(is_small, -exponent, exponent) - 6
    scale = _EXACT_TENS.take(np.abs(power), mode="clip")
    numbers = np.where(power < 0, mantissa / scale, mantissa * scale) * np.where(is_negative, -1, 1)
    inexact = np.abs(power) >= len(_EXACT_TENS)
    numbers[inexact] = np.frombuffer(cells, f"S{_WIDTH}")[inexact].astype(np.float64)
    return np.asarray(numbers)


def _from_words(content: bytes) -> NDArray[np.float64]:
    text = content.lower().replace(b"d", b"e").replace(b",", b" ")
    for sign in (b"-", b"+"):
        text = text.replace(sign, b" " + sign).replace(b"e " + sign, b"e" + sign)
    words = text.split()
    if len(words) != text.count(b"."):
        words = _BARE_EXPONENT.sub(b"e", text).split() if b"e" in text else words
    with suppress(ValueError):
        numbers = np.array(words, dtype=np.float64)
        if np.isfinite(numbers).all():
            return numbers
    position, word = next((i, word) for i, word in enumerate(words, 1) if not _is_finite(word))
    raise FormatError(f"value {position} is {word[:20].decode(errors='replace')!r}, not a finite number")


def format_numbers(values: NDArray[np.float64], name: str) -> bytes:
    """Lay out a flat array. What is too small for a two-digit exponent is written as zero."""
    values = writable(values, name)
    size = np.abs(values)
    exponent = np.floor(np.log10(np.where(size > 0, size, 1))).astype(np.int32)
    mantissa = np.rint(size * 10.0 ** (6 - exponent)).astype(np.int32)
    carried = mantissa >= 10**7
    mantissa[carried] //= 10
    exponent[carried] += 1

    lines = -(-len(values) // _PER_LINE)
    cells = np.empty((lines * _PER_LINE, _WIDTH), np.uint8)
    cell = cells[: len(values)]
    cell[:] = np.frombuffer(b" 0.000000E+00", np.uint8)
    cell[values < 0, 0] = ord("-")
    cell[exponent < 0, 10] = ord("-")
    for number, columns in ((mantissa, _MANTISSA_COLUMNS), (np.abs(exponent), _EXPONENT_COLUMNS)):
        for column in reversed(columns):
            number, digit = np.divmod(number, 10)
            cell[:, column] = digit + ord("0")

    page = np.full((lines, _PER_LINE * _WIDTH + 2), ord(" "), np.uint8)
    page[:, 1:-1] = cells.reshape(lines, -1)
    page[:, -1] = ord("\n")
    unused = (len(cells) - len(values)) * _WIDTH
    return page.tobytes()[: -1 - unused] + b"\n"


def writable(values: NDArray[np.float64], name: str) -> NDArray[np.float64]:
    """The values with tiny ones flushed to zero. NaN and three-digit exponents break TRANSP's reader."""
    bad = ~(np.abs(values) < 9.9999e99)
    if bad.any():
        first = int(bad.argmax())
        raise FormatError(f"{name}: value {first + 1} is {values[first]}, which a ufile cannot hold")
    return np.where(np.abs(values) < 1e-99, 0.0, values)


def _is_finite(word: bytes) -> bool:
    try:
        return bool(np.isfinite(float(word)))
    except ValueError:
        return False
