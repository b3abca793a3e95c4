"""Choose the columns and rows of a table that make up its series."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from armaspec.errors import InputError
from armaspec.series.reading.cells import kind_of
from armaspec.series.reading.table import Table, listing
from armaspec.series.reading.timecolumns import is_bookkeeping
from armaspec.series.reading.timevalues import read_times

COLUMN = "--column (column=)"


def value_columns(table: Table, taken: Collection[int]) -> list[int]:
    """Every column that could be a series, empty ones included."""
    free = [n for n, kind in enumerate(table.kinds) if n not in taken and kind in ("number", "missing")]
    if not free:
        raise InputError(f"The file has no numeric column of values. Its columns are {listing(table.names)}.")
    return [number for number in free if not is_bookkeeping(table, number)] or free


def value_column(table: Table, taken: Collection[int]) -> int:
    candidates = value_columns(table, taken)
    numeric = [number for number in candidates if table.kinds[number] == "number"] or candidates[:1]
    if len(numeric) > 1:
        unsure = (
            not table.has_header
            and table.line_word == "line"
            and table.separator == ","
            and len(table.names) == 2
        )
        raise InputError(
            f"Several columns could be the series: {listing([table.names[number] for number in numeric])}. "
            f"Choose one with {COLUMN}."
            + (' If the commas mark decimals, pass --decimal , (decimal=",").' if unsure else "")
        )
    return numeric[0]


def timed_rows(
    table: Table, clock: list[int], values: list[int], dayfirst: bool | None
) -> tuple[Table, pd.Index | None]:
    """The rows that count, and their times. Without times an empty row is a gap; with them it is nothing."""
    if not clock:
        _refuse_double_spacing(table, values[0])
        return table, None
    times = read_times(table, clock, dayfirst)
    timeless = np.asarray(times.isna())
    if not timeless.any():
        return table, times
    for number in values:
        for row, cell in table.columns[number][timeless].items():
            if not pd.isna(cell) and kind_of(str(cell)) != "missing":
                raise InputError(
                    f"There is a value but no time in {table.where(row)}. Fill it in or drop the row."
                )
    if timeless.all():
        raise InputError("The time column is empty. Choose another with --time (time=).")
    times = times[~timeless]
    if times.dtype.kind == "f" and (times % 1 == 0).all():
        times = times.astype(np.int64)
    return table.rows(~timeless), times


def _refuse_double_spacing(table: Table, number: int) -> None:
    column = table.columns[number]
    if isinstance(column.dtype, pd.StringDtype) and len(column) > 6 and (column.iloc[1::2] == "").all():
        raise InputError(
            f"Every second row is empty, from {table.where(1)} on, which may be gaps or only spacing. "
            "Remove the empty rows, or write NA in them."
        )
