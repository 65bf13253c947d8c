"""Tables that come with types: Parquet files, and data frames and arrays in Python."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from kernelreg.data.frames import Frame
from kernelreg.errors import InputError
from kernelreg.tables.reading.cells import as_text
from kernelreg.tables.reading.header import column_names
from kernelreg.tables.reading.settings import Reading
from kernelreg.tables.reading.table import Table


def parquet_tables(stream: Any, source: str, reading: Reading, size: int, most: int) -> Iterator[Table]:
    import polars as pl

    try:
        scan = pl.scan_parquet(stream.read())
        schema, height = scan.collect_schema(), scan.select(pl.len()).collect().item()
        if height * len(schema) > most:
            raise InputError(f"{source} has more than {most:,} cells.")
        names = [name for name in schema if not name.startswith("__index_level_")]  # pandas' row numbers
        whole = scan.select(pl.selectors.by_name(names)).collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"{source} is a damaged Parquet file: {str(error)[:200]}") from None
    cells = pl.DataFrame([_as_cells(column).alias(str(at)) for at, column in enumerate(whole)])
    table = Table(source, column_names(names), cells, np.arange(1, height + 1), reading, unit="row")
    step = size // len(schema) + 1
    return (table.rows(slice(start, start + step)) for start in range(0, height, step))


def _as_cells(column: Any) -> Any:
    import polars as pl

    if column.dtype.is_numeric():
        return column
    if column.dtype == pl.Duration:
        return column.dt.total_seconds(fractional=True)
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Boolean):
        words = (
            " ".join(map(as_text, cell)) if isinstance(cell, list) else as_text(cell)
            for cell in column.to_list()
        )
        return pl.Series(list(words), dtype=pl.String)
    return column.cast(str).fill_null("")


def frame_table(X: Any, reading: Reading) -> Table:
    import polars as pl

    frame, columns = Frame(X), []
    for at in range(frame.shape[1]):
        values = frame.cells(at).tolist()
        if set(map(type, values)) == {float}:
            columns.append(pl.Series(str(at), values, pl.Float64))
        else:
            columns.append(
                pl.Series(str(at), [as_text(v) * (type(v).__name__ != "NaTType") for v in values], pl.String)
            )
    headed = any(isinstance(name, str) for name in frame.columns)
    names = column_names([str(name) * headed for name in frame.columns])
    return Table("X", names, pl.DataFrame(columns), np.arange(len(frame)), reading, headed, unit="row")
