"""Reads a column of cells as people and spreadsheets write them. What could mean two things is refused."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from dateutil import parser

from intershot.timing.files.cells import Cells
from intershot.timing.records import TIME
from intershot.timing.selection import Question

_MOST_SECONDS = 1e8
_LONGEST_NAME = 200
_WITH_POINT = r"\+?(?:(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_WITH_COMMA = r"\+?(?:(?:[1-9]\d{0,2}(?:\.\d{3})+|\d+)(?:,\d*)?|,\d+)(?:[eE][-+]?\d+)?"
_GROUPING = r"(\d)[ '’](\d{3})"
_ISO = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?"
_OFFSET = r"(?:Z|[-+]\d\d:?\d\d)"
_YEAR_LAST = r"^(\d{1,2})([-/.])(\d{1,2})[-/.]\d{2,4}\b"
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)  # noqa: DTZ001


class Conventions(Question):
    """How a file is written, where the file itself does not show it."""

    zone: ZoneInfo = ZoneInfo("UTC")
    """That of times which name none."""
    decimal: Literal["point", "comma"] | None = None
    dates: Literal["dmy", "mdy"] | None = None


def _each(column: pd.Series, change: Callable[[str], object]) -> pd.Series:
    places, distinct = column.factorize()
    return pd.Series([change(value) for value in distinct]).take(places).set_axis(column.index)


def names(cells: Cells, column: str) -> pd.Series:
    """Without the apostrophe that keeps a spreadsheet from reading text as a formula or a number."""

    def tidy(text: str) -> str:
        return unicodedata.normalize("NFKC", text).removeprefix("'").rstrip(".").strip()

    tidied = _each(cells.table[column], tidy).astype("str")
    cells.refuse_any(tidied.str.contains("\ufffd"), column, "is not UTF-8. Save the file as CSV UTF-8.")
    cells.refuse_any(
        tidied.str.contains(r"[\x00-\x1f\x7f]"), column, "holds a line break or a control character."
    )
    cells.refuse_any(tidied.str.len() > _LONGEST_NAME, column, f"is longer than {_LONGEST_NAME} characters.")
    return tidied


def choices(cells: Cells, column: str, allowed: Sequence[str], default: str | None = None) -> pd.Series:
    """One of `allowed`, in any case and however its words are joined."""
    by_letters = {name.replace("_", ""): name for name in allowed}
    if default is not None:
        by_letters[""] = default
    chosen = _each(names(cells, column), lambda name: by_letters.get(re.sub(r"[\s_-]", "", name.lower())))
    cells.refuse_any(chosen.isna(), column, f"is not one of {', '.join(allowed)}.")
    return chosen.astype("str")


def whole_numbers(cells: Cells, column: str, least: int = 0) -> pd.Series:
    def read(text: str) -> float:
        text = unicodedata.normalize("NFKC", text).removeprefix("#")
        # Only shots run to thousands: attempt 1.000 is the first, from a column with three decimals.
        if column == "shot" and re.fullmatch(r"[1-9]\d{0,2}([,. '’]\d{3})+", text):
            return float(re.sub(r"\D", "", text))
        # 1.87E+05 has lost its last digits, but 1.86610E+05 has not.
        if (found := re.fullmatch(r"\d\.?(\d*)[eE]\+?(\d\d?)", text)) and int(found[2]) <= len(found[1]):
            text = str(float(text))
        found = re.fullmatch(r"(\d{1,10})([.,]0*)?", text)
        return float(found[1]) if found else -1 if text else np.nan

    numbers = _each(cells.table[column], read)
    cells.refuse_any(
        (numbers < least) | (numbers >= 2**31), column, f"is not a whole number from {least} up."
    )
    return numbers.astype("Int64")


def seconds(cells: Cells, column: str, conventions: Conventions) -> pd.Series:
    text = cells.table[column]
    if not text.str.fullmatch(r"[0-9.,]*").all():
        text = text.str.normalize("NFKC").str.replace(r"\s*(s|secs?)$", "", regex=True)
        text = text.str.replace(_GROUPING, r"\1\2", regex=True)
    given = text != ""
    point, comma = text.str.fullmatch(_WITH_POINT), text.str.fullmatch(_WITH_COMMA)
    cells.refuse_any(given & ~point & ~comma, column, "is not a number of seconds, 0 or more.")
    decimal = conventions.decimal or _decimal_mark(cells, column, text, point, comma)
    cells.refuse_any(
        given & ~(point if decimal == "point" else comma),
        column,
        f"does not have the file's decimal {decimal}.",
    )
    plain = (
        text.str.replace(",", "") if decimal == "point" else text.str.replace(".", "").str.replace(",", ".")
    )
    numbers = plain.where(given).astype("float64[pyarrow]").astype(float)
    cells.refuse_any(numbers > _MOST_SECONDS, column, "is more than three years.")
    return numbers


def _decimal_mark(cells: Cells, column: str, text: pd.Series, point: pd.Series, comma: pd.Series) -> str:
    """A value such as 2.400 or 2,400 does not show it, but another value, or the separator, may."""
    only_point, only_comma = int((point & ~comma).sum()), int((comma & ~point).sum())
    if only_point or only_comma:
        return "point" if only_point >= only_comma else "comma"
    if cells.separator == ",":
        return "point"
    for name, mark in (("point", "."), ("comma", ",")):
        if text[text != ""].str.contains(mark, regex=False).all():  # Three decimals throughout.
            return name
    fault = "could have decimals or thousands. Give --decimal point or --decimal comma."
    cells.refuse_any(text.str.contains("[.,]"), column, fault)
    return "point"


def times(cells: Cells, column: str, conventions: Conventions) -> pd.Series:
    text = cells.table[column]
    zoned, plain = text.str.fullmatch(_ISO + _OFFSET), text.str.fullmatch(_ISO)
    other = text[~zoned & ~plain & (text != "")]
    day_first = _day_is_first(cells, column, other, conventions)

    def read(value: str) -> datetime | None:
        found = _time(unicodedata.normalize("NFKC", value), day_first)
        return found and (found if found.tzinfo else found.replace(tzinfo=conventions.zone))

    local = pd.to_datetime(text[plain], format="ISO8601", errors="coerce")
    parts = (
        pd.to_datetime(text[zoned], format="ISO8601", errors="coerce", utc=True),
        local.dt.tz_localize(
            conventions.zone, ambiguous=np.ones(len(local), bool), nonexistent="shift_forward"
        ),
        pd.to_datetime(_each(other, read), utc=True),
    )
    found = pd.concat([part.dt.floor("us").astype(TIME) for part in parts]).reindex(text.index)
    believable = found.dt.year.between(1950, 2200)
    cells.refuse_any(
        ~believable & (text != ""), column, "is not a date and time such as 2009-03-17 10:02:30."
    )
    return found


def _day_is_first(cells: Cells, column: str, text: pd.Series, conventions: Conventions) -> bool:
    parts = text.str.extract(_YEAR_LAST).dropna()
    first, second = parts[0].astype(int), parts[2].astype(int)
    if conventions.dates:
        day_first = conventions.dates == "dmy"
    else:
        day_first = bool((first > 12).any() or (parts[1] == ".").any())
        if not day_first and not (second > 12).any():
            cells.refuse_any(
                first != second, column, "could be day or month first. Give --dates dmy or --dates mdy."
            )
    order = "day" if day_first else "month"
    cells.refuse_any(
        (second if day_first else first) > 12, column, f"does not have the {order} first, as others do."
    )
    return day_first


def _time(text: str, day_first: bool) -> datetime | None:
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * 86400))
    if re.fullmatch(r"\d{9,10}(\.\d+)?", text):
        return datetime.fromtimestamp(float(text), ZoneInfo("UTC"))
    try:
        # The parser takes what a text leaves out from its default, so two defaults show a partial date.
        one, another = (
            parser.parse(
                text,
                default=datetime(*default),  # noqa: DTZ001
                dayfirst=day_first and bool(re.match(_YEAR_LAST, text)),
                tzinfos=_named_zone,
            )
            for default in ((2000, 1, 1), (2004, 3, 2))
        )
    except (ValueError, OverflowError):
        return None
    return one if one == another else None


def _named_zone(name: str | None, offset_s: int | None) -> int | None:
    if name and offset_s is None:
        raise ValueError(f"{name} could be one of several zones")
    return offset_s
