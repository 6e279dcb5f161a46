"""An imported run keeps its rows as JSON lines, which only an export reads."""

from io import BytesIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.json

from intershot.timing.records import KEY, STAGE_COLUMNS, empty
from intershot.timing.selection import SHARES


def packed(rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each run: `KEY` and `stages`. The order of a file's rows makes no difference."""
    rows = rows.assign(order=rows["stage"].map(SHARES.index)).sort_values(["attempt", "order"])
    lines = rows[list(STAGE_COLUMNS)].to_json(orient="records", lines=True, date_format="iso", date_unit="us")
    table = rows[KEY].assign(stages=pd.Series(lines.splitlines(keepends=True), rows.index, object))
    return table.groupby(KEY, as_index=False).sum()


def unpacked(runs: pd.DataFrame) -> pd.DataFrame:
    rows, texts = empty(STAGE_COLUMNS), runs["stages"].tolist()
    if len(runs):
        options = pyarrow.json.ParseOptions(explicit_schema=pa.Schema.from_pandas(rows))
        rows = pyarrow.json.read_json(BytesIO("".join(texts).encode()), parse_options=options).to_pandas()
    places = np.repeat(np.arange(len(runs)), [text.count("\n") for text in texts])
    return runs[KEY].take(places).reset_index(drop=True).join(rows)
