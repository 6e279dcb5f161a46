"""Finds the table in a file, and gives its cells as text, indexed by the line that each row begins on."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, NoReturn

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from connectors.errors import PermanentError
from intershot.timing.records import RUN_COLUMNS, STAGE_COLUMNS

REQUIRED = ("shot", "analysis", "stage", "seconds")
MOST_ROWS = 5_000_000
MOST_BYTES = 1_000_000_000
_KNOWN = {*RUN_COLUMNS, *STAGE_COLUMNS} - {"moved"}
_HEADER_WITHIN = 50
_CHUNK = 20_000


@dataclass(frozen=True)
class Cells:
    name: str
    table: pd.DataFrame
    separator: str = ","
    place: str = "line"

    def refuse(self, line: object, fault: str) -> NoReturn:
        raise PermanentError(f"{self.name}, {self.place} {line}: {fault}")

    def refuse_any(self, bad: pd.Series, column: str, fault: str) -> None:
        if bad.any():
            line = bad.idxmax()
            value = str(self.table.at[line, column])
            self.refuse(line, f"{column} {value[:60]!r} {fault}" if value else f"{column} is empty.")


def read_cells(path: Path) -> Cells:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise PermanentError(f"{path} is larger than {MOST_BYTES / 1e9:g} GB, the limit for one file.")
        if path.suffix.lower() == ".parquet":
            return _parquet(path)
        # What is not UTF-8 does harm only in a column that we read, and is refused there.
        with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            return _csv(str(path), file)
    except OSError as error:
        raise PermanentError(f"{path} cannot be read: {error.strerror or error}.") from None


def _parquet(path: Path) -> Cells:
    try:
        with pq.ParquetFile(path) as file:
            _check_length(str(path), file.metadata.num_rows)
            columns = _columns(str(path), file.schema_arrow.names)
            table = file.read([file.schema_arrow.names[place] for place in columns.values()])
        text = table.cast(pa.schema([(name, pa.string()) for name in table.column_names]))
    except pa.ArrowException as error:
        raise PermanentError(f"{path} is not a Parquet table of timings: {error}") from None
    frame = text.rename_columns(list(columns)).to_pandas().fillna("")
    return Cells(str(path), frame.set_axis(frame.index + 1), place="row")


def _csv(name: str, file: IO[str]) -> Cells:
    line, separator, header = _header(name, file)
    columns = _columns(name, header)
    rows = _rows(name, file, line, separator, header)
    chunks: list[pd.DataFrame] = []
    while chunk := dict(islice(rows, _CHUNK)):
        _check_length(name, len(chunks) * _CHUNK + len(chunk))
        cells = list(zip(*chunk.values(), strict=False))
        arrays = {column: pd.array(cells[place], dtype="str") for column, place in columns.items()}
        chunks.append(pd.DataFrame(arrays, index=list(chunk)))
    if not chunks:
        raise PermanentError(f"{name} has no rows below its header.")
    table = pd.concat(chunks).apply(lambda column: column.str.strip())
    first = table.iloc[0]
    is_units = not re.search(r"\d", first["shot"]) and re.fullmatch(
        r"[(\[]?(s|secs?|seconds)[)\]]?", first["seconds"].lower()
    )
    return Cells(name, table.iloc[1:] if is_units else table, separator)


def _header(name: str, file: IO[str]) -> tuple[int, str, list[str]]:
    """Its line, its separator and its cells. Titles and notes may stand above it."""
    nearest: list[str] = []
    for number in range(1, _HEADER_WITHIN + 1):
        line = file.readline(100_000).replace("\0", "\ufffd")
        for separator in ",;\t|":
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            found = [column for column in REQUIRED if column in map(_column, cells)]
            if len(found) == len(REQUIRED):
                return number, separator, cells
            nearest = max(nearest, found, key=len)
    if len(nearest) > 1:
        _columns(name, nearest)
    raise PermanentError(
        f"{name} has no header with the columns {', '.join(REQUIRED)}. Is it empty, or not CSV UTF-8?"
    )


def _rows(
    name: str, file: IO[str], above: int, separator: str, header: list[str]
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(file, delimiter=separator, skipinitialspace=True)
    width = max(place for place, cell in enumerate(header) if cell.strip()) + 1
    line = above + 1
    try:
        for row in reader:
            whole = "".join(row).strip(" \t\xa0-")
            if len(row) > width and "".join(row[width:]).strip():
                raise PermanentError(
                    f"{name}, line {line}: it has more cells than the header's {width}. "
                    f"A value that holds {separator!r} needs quotes around it."
                )
            is_remark = whole.startswith(("#", "```")) and whole == row[0].strip()
            if whole and not is_remark and row != header:
                yield line, row if len(row) >= width else row + [""] * (width - len(row))
            line = above + reader.line_num + 1
    except csv.Error as error:
        raise PermanentError(f"{name}, line {line}: {error}. Is a quote left open?") from None


def _column(heading: str) -> str:
    return re.sub(r"[\s-]+", "_", re.sub(r"[(\[]s[)\]]", "", heading.lower()).strip(" \t\xa0#"))


def _columns(name: str, header: list[str]) -> dict[str, int]:
    """The place of each column that we know."""
    names = [_column(heading) for heading in header]
    if missing := [column for column in REQUIRED if column not in names]:
        raise PermanentError(f"{name} has no column {', '.join(missing)}; it needs {', '.join(REQUIRED)}.")
    if twice := sorted(column for column in _KNOWN if names.count(column) > 1):
        raise PermanentError(f"{name} has the column {twice[0]} twice.")
    return {column: place for place, column in enumerate(names) if column in _KNOWN}


def _check_length(name: str, rows: int) -> None:
    if rows > MOST_ROWS:
        raise PermanentError(f"{name} has more than {MOST_ROWS:,} rows, the limit for one file.")
