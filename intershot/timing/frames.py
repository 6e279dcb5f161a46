"""A query as a DataFrame, by way of COPY, which makes no Python object for each value."""

from collections.abc import Mapping
from io import BytesIO
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv
from django.db import connection
from django.db.models import QuerySet

from intershot.timing.records import empty


def frame_of(rows: QuerySet[Any], columns: Mapping[str, str], **sources: Any) -> pd.DataFrame:
    """`columns` has each one's dtype, and `sources` its field or expression if not that of its name."""
    sql, parameters = rows.values_list(*(sources.get(name, name) for name in columns)).query.sql_with_params()
    text = BytesIO()
    with (
        connection.wrap_database_errors,
        connection.cursor() as cursor,
        cursor.copy(f"COPY ({sql}) TO STDOUT (FORMAT csv)", parameters) as copy,
    ):
        text.writelines(copy)
    if not text.tell():
        return empty(columns)
    text.seek(0)
    table = pyarrow.csv.read_csv(
        text,
        pyarrow.csv.ReadOptions(column_names=list(columns)),
        pyarrow.csv.ParseOptions(newlines_in_values=True),
        pyarrow.csv.ConvertOptions(
            column_types=pa.Schema.from_pandas(empty(columns)), true_values=["t"], false_values=["f"]
        ),
    )
    frame: pd.DataFrame = table.to_pandas()
    return frame.astype(dict(columns))
