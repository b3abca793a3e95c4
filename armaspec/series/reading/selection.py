"""Choose the columns and rows of a table that make up its series."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from armaspec.errors import InputError
from armaspec.series.limits import check_regressor_count
from armaspec.series.reading.cells import kind_of
from armaspec.series.reading.options import COLUMN, EXOG, TIME, ColumnNames, ReadOptions, listed
from armaspec.series.reading.table import Clock, Column, Table, find_column, listing
from armaspec.series.reading.timecolumns import find_clock, is_bookkeeping

# Fewer rows than this may alternate between values and gaps by chance.
FEWEST_DOUBLE_SPACED = 7


class TimedRows(NamedTuple):
    """The `rows` of a table that belong to a series, and their `times` if it has any."""

    rows: np.ndarray | slice
    times: pd.Index | None


class Choice(NamedTuple):
    """The columns and rows of one series, or of several that are stacked."""

    table: Table
    clock: Clock
    values: Column
    regressors: list[Column]
    timed: TimedRows


def choose_series(
    tables: list[Table], column: ColumnNames, exog: ColumnNames, labels: Column | None, options: ReadOptions
) -> Choice:
    """The columns that the user named and, where none is named for the values, the only one that is left."""
    regressors = [find_column(tables, name, EXOG) for name in listed(exog)]
    check_regressor_count(len(regressors))
    others = [*regressors, labels] if labels else regressors
    chosen = [find_column(tables, name, COLUMN) for name in listed(column)]
    if not chosen and len(tables) > 1:
        chosen = [_only_column(tables[0], [c for table in tables for c in value_columns(table, others)])]
    table = next((table for table in tables if all(map(table.holds, chosen + others))), None)
    if table is None:
        raise InputError(
            f"The columns {listing(c.name for c in chosen + others)} do not have the same times."
        )
    clock = find_clock(table, options, chosen, others, labels)
    values = chosen[0] if chosen else _only_column(table, value_columns(table, clock.columns + others))
    if values.number in [other.number for other in others]:
        raise InputError(f"Column {values.name!r} cannot be both the series and its labels or in {EXOG}.")
    return Choice(table, clock, values, regressors, timed_rows(table, clock, [values]))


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


def _only_column(table: Table, candidates: list[Column]) -> Column:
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
        return TimedRows(slice(None), None)
    timeless = np.asarray(clock.times.isna())
    if not timeless.any():
        return TimedRows(slice(None), clock.times)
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
