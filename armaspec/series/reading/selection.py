"""Choose the columns and rows of a table that make up its series."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from armaspec.errors import InputError
from armaspec.series.reading.cells import kind_of
from armaspec.series.reading.options import COLUMN, TIME
from armaspec.series.reading.table import Clock, Column, Table, listing
from armaspec.series.reading.timecolumns import is_bookkeeping

# Fewer rows than this may alternate between values and gaps by chance.
FEWEST_DOUBLE_SPACED = 7


@dataclass(frozen=True)
class TimedRows:
    """The `rows` of a table that belong to a series, and their `times`. None is every row, or no times."""

    rows: np.ndarray | None
    times: pd.Index | None


def value_columns(table: Table, taken: list[Column]) -> list[Column]:
    """Every column that could be a series, named empty ones included."""
    numbers_taken = {column.number for column in taken}
    free = [
        column for column in table.columns if column.number not in numbers_taken and column.could_be_series
    ]
    if not free:
        names = listing(column.name for column in table.columns)
        raise InputError(f"The file has no numeric column of values. Its columns are {names}.")
    return [column for column in free if not (column.is_margin or is_bookkeeping(table, column))] or free


def only_column(table: Table, candidates: list[Column]) -> Column:
    """The one candidate that holds numbers."""
    numeric = [column for column in candidates if column.kind == "number"] or candidates[:1]
    if len(numeric) > 1:
        numeric = [column for column in numeric if column.changes] or numeric
    if len(numeric) == 1:
        return numeric[0]
    hint = ""
    if not any(column.title for column in table.columns):
        if table.separator == "," and len(table.columns) == 2:
            hint = ' If the commas mark decimals, pass --decimal , (decimal=",").'
        elif len(numeric) in (12, 13):
            hint = ' If the first twelve are the months of each year, pass --time across (time="across").'
    names = listing(column.name for column in numeric)
    raise InputError(f"Several columns could be the series: {names}. Choose one with {COLUMN}.{hint}")


def timed_rows(table: Table, clock: Clock, values: list[Column]) -> TimedRows:
    """The rows that count. Without times an empty row is a gap; with them it is nothing."""
    if clock.times is None:
        _refuse_double_spacing(table, values[0])
        return TimedRows(None, None)
    timeless = np.asarray(clock.times.isna())
    if not timeless.any():
        return TimedRows(None, clock.times)
    for column in values:
        for row, cell in column.cells[timeless].items():
            if kind_of(str(cell)) != "missing":
                raise InputError(
                    f"There is a value but no time in {table.where(row)}. Fill it in or drop the row."
                )
    if timeless.all():
        raise InputError(f"The time column is empty. Choose another with {TIME}.")
    times = clock.times[~timeless]
    if times.dtype.kind == "f" and (times % 1 == 0).all():
        times = times.astype(np.int64)
    return TimedRows(np.flatnonzero(~timeless), times)


def _refuse_double_spacing(table: Table, column: Column) -> None:
    if column.is_text and len(column.cells) >= FEWEST_DOUBLE_SPACED and (column.cells.iloc[1::2] == "").all():
        raise InputError(
            f"Every second row is empty, from {table.where(1)} on, which may be gaps or only spacing. "
            "Remove the empty rows, or write NA in them."
        )
