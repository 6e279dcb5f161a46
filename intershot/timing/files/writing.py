"""Writes the rows of an export."""

from pathlib import Path
from typing import BinaryIO, Literal

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

Format = Literal["csv", "parquet"]

# What a spreadsheet would take for a formula, a number, a date or a truth value.
_NOT_PLAIN_TEXT = r"(?i)^(?:[=+\-@'\s]|[\d\s.,:/e%+\-]*\d%?$|(?:true|false)$)"


def format_of(path: Path) -> Format:
    return "parquet" if path.suffix.lower() == ".parquet" else "csv"


def write_rows(rows: pd.DataFrame, file: BinaryIO, form: Format) -> None:
    guarded = {
        name: rows[name].mask(rows[name].str.contains(_NOT_PLAIN_TEXT), "'" + rows[name])
        for name in ("analysis", "site", "campaign")
        if form == "csv"
    }
    table = pa.Table.from_pandas(rows.assign(**guarded), preserve_index=False)
    if form == "parquet":
        pyarrow.parquet.write_table(table, file)
        return
    for place, column in enumerate(table.schema):
        if pa.types.is_timestamp(column.type):
            # With its T and Z a spreadsheet leaves a time alone, and does not round it to the minute.
            plain = table[place].cast(pa.timestamp("us")).cast(pa.string())
            text = pc.replace_substring(pc.utf8_replace_slice(plain, 26, 26, "Z"), " ", "T")
            table = table.set_column(place, column.name, text)
    file.write(",".join(table.column_names).encode() + b"\n")
    pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=False))
