"""Turn the tables of a file into series on their regular grids."""

import contextlib
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from armaspec.errors import InputError
from armaspec.series.limits import check_length, check_regressor_count
from armaspec.series.numeric import check_values
from armaspec.series.reading.across import monthly
from armaspec.series.reading.cells import without_missing
from armaspec.series.reading.description import Origin, Reading
from armaspec.series.reading.options import (
    BY,
    COLUMN,
    EXOG,
    SEGMENTS,
    ColumnName,
    ColumnNames,
    ReadOptions,
    listed,
)
from armaspec.series.reading.selection import TimedRows, only_column, timed_rows, value_columns
from armaspec.series.reading.sources import Source, open_tables
from armaspec.series.reading.table import Clock, Column, Table, find_column
from armaspec.series.reading.timecolumns import find_clock
from armaspec.series.time.dates import TEXT
from armaspec.series.time.placement import Placement, by_position, place

Readings = dict[str, Reading | InputError]


@dataclass(frozen=True)
class Timeline:
    """Some rows of a table, placed on their regular grid."""

    table: Table
    clock: Clock
    options: ReadOptions
    rows: np.ndarray | slice
    placement: Placement
    index: pd.Index

    @classmethod
    def of(cls, table: Table, clock: Clock, options: ReadOptions, timed: TimedRows) -> "Timeline":
        """Place the rows by their times."""
        rows = slice(None) if timed.rows is None else timed.rows
        lines = table.lines[rows]
        check_length(len(lines))
        if timed.times is None:
            placement = by_position(len(lines))
        else:
            placement = place(timed.times, lambda row: f"{table.line_word} {lines[row]}")
        index = placement.grid.times(0, placement.length).rename(getattr(timed.times, "name", None))
        return cls(table, clock, options, rows, placement, index)

    def where(self, row: int) -> str:
        """One of the rows in the user's terms."""
        return f"{self.table.line_word} {self.table.lines[self.rows][row]}"

    def regressors(self, columns: list[Column]) -> pd.DataFrame:
        """These columns on the grid."""
        values = [
            self.options.codes.in_values(self.table.numbers(column, self.rows), column.name, self.where)
            for column in columns
        ]
        matrix = self.placement.spread(np.column_stack(values))
        return pd.DataFrame(matrix, self.index, [column.name for column in columns])

    def reading(
        self, column: Column, name: str, values: np.ndarray | None = None, may_be_blank: bool = False
    ) -> Reading:
        """The series in a column, whose `values` in these rows may have been parsed already."""
        values = self.table.numbers(column, self.rows) if values is None else values
        values = self.options.codes.in_values(values, name, self.where)
        check_values(values, f"The series {name!r}", self.where, may_be_blank)
        if self.options.log:
            if (values <= 0).any():
                row = int(np.argmax(values <= 0))
                raise InputError(
                    f"--log (log=True) needs positive values, but {name!r} is {values[row]:g} "
                    f"in {self.where(row)}."
                )
            values = np.log(values)
        series = pd.Series(self.placement.spread(values), self.index, name=name, copy=True)
        return Reading(series, self.placement.grid, Origin.of(self.table, column, self.clock))


def read_one(source: Source, column: ColumnName | None, exog: ColumnNames, options: ReadOptions) -> Reading:
    """One series and its regressors, with an account of how they were read."""
    tables = open_tables(source, options)
    if column is None:
        tables = _with_months_joined(tables, options)
    regressors = [find_column(tables, name, EXOG) for name in listed(exog)]
    check_regressor_count(len(regressors))
    chosen = [find_column(tables, name, COLUMN) for name in listed(column)]
    if not chosen and len(tables) > 1:
        chosen = [
            only_column(tables[0], [found for table in tables for found in value_columns(table, regressors)])
        ]
    table = _table_holding(tables, [*chosen, *regressors])
    clock = find_clock(table, options, chosen, excluded=regressors)
    values = chosen[0] if chosen else only_column(table, value_columns(table, [*clock.columns, *regressors]))
    if values.number in [regressor.number for regressor in regressors]:
        raise InputError(f"Column {values.name!r} cannot be both the series and in {EXOG}.")
    timeline = Timeline.of(table, clock, options, timed_rows(table, clock, [values]))
    reading = timeline.reading(values, values.title or "y")
    return replace(reading, exog=timeline.regressors(regressors)) if regressors else reading


def read_all(source: Source, columns: ColumnNames, by: ColumnName | None, options: ReadOptions) -> Readings:
    """Every series of a wide table or, with `by`, of a long one. One that cannot be used is its error."""
    tables = open_tables(source, options)
    if not listed(columns) and (by is not None or options.time_is("across")):
        tables = _with_months_joined(tables, options)
    chosen = [find_column(tables, name, COLUMN) for name in listed(columns)]
    if by is not None:
        labels = find_column(tables, str(by), BY)
        return _read_long(_table_holding(tables, [labels, *chosen]), chosen, labels, options)
    found: Readings = {}
    for table in tables:
        own = list({column.number: column for column in chosen if _holds(table, column)}.values())
        if own or not chosen:
            found |= _read_wide(table, own, options)
    return found


def read_segments(
    source: Source, column: ColumnName | None, exog: ColumnNames, segments: ColumnName, options: ReadOptions
) -> dict[str, Reading]:
    """The segments of a long table, by their labels. Each series has the name of the column of values."""
    tables = open_tables(source, options)
    labels = find_column(tables, str(segments), SEGMENTS)
    regressors = [find_column(tables, name, EXOG) for name in listed(exog)]
    check_regressor_count(len(regressors))
    chosen = [find_column(tables, name, COLUMN) for name in listed(column)]
    table = _table_holding(tables, [labels, *chosen, *regressors])
    readings = {}
    for label, found in _read_long(table, chosen, labels, options, regressors).items():
        if isinstance(found, InputError):
            raise InputError(f"In the segment {label!r}: {found}")
        readings[label] = found
    return readings


def _with_months_joined(tables: list[Table], options: ReadOptions) -> list[Table]:
    if options.time is not None and not options.time_is("across"):
        return tables
    return [monthly(table, declared=options.time_is("across")) or table for table in tables]


def _holds(table: Table, column: Column) -> bool:
    return any(own.number == column.number for own in table.columns)


def _table_holding(tables: list[Table], columns: list[Column]) -> Table:
    for table in tables:
        if all(_holds(table, column) for column in columns):
            return table
    raise InputError(f"The columns {[column.name for column in columns]} do not have the same times.")


def _read_wide(table: Table, chosen: list[Column], options: ReadOptions) -> Readings:
    clock = find_clock(table, options, chosen)
    columns = chosen or value_columns(table, clock.columns)
    timeline = Timeline.of(table, clock, options, timed_rows(table, clock, columns))
    found: Readings = {}
    for column in columns:
        name = f"{column.name} (column {column.number})" if column.name in found else column.name
        try:
            found[name] = timeline.reading(column, name)
        except InputError as error:
            found[name] = error
    return found


def _read_long(
    table: Table,
    chosen: list[Column],
    labels: Column,
    options: ReadOptions,
    regressors: list[Column] | None = None,
) -> Readings:
    """With a list of ``regressors``, even an empty one, the parts are segments of one series."""
    if len(chosen) > 1:
        raise InputError(f"With {BY}, name one column of values.")
    others = [labels, *(regressors or [])]
    clock = find_clock(table, options, chosen, excluded=others, labels=labels)
    column = chosen[0] if chosen else only_column(table, value_columns(table, [*clock.columns, *others]))
    if column.number in [other.number for other in others]:
        raise InputError(f"Column {column.name!r} cannot be both the series and its labels or a regressor.")
    timed = timed_rows(table, clock, [column])
    rows = np.arange(len(table.lines)) if timed.rows is None else timed.rows
    names = labels.cells.iloc[rows].astype(TEXT).str.strip().replace("", np.nan)  # "NA" is a name here
    nameless = without_missing(column.cells.iloc[rows[names.isna()]].astype(TEXT)).dropna()
    if len(nameless):
        raise InputError(f"There is a value but no name of a series in {table.where(nameless.index[0])}.")
    values = None
    with contextlib.suppress(InputError):  # a bad cell then fails only its own series
        values = table.numbers(column, rows)

    timelines: dict[bytes, Timeline] = {}  # most series share their times
    time_codes = np.zeros(len(rows), int) if timed.times is None else pd.factorize(timed.times)[0]
    found: Readings = {}
    for name, ranks in names.groupby(names, sort=False).indices.items():
        try:
            if (key := time_codes[ranks].tobytes()) not in timelines:
                times = None if timed.times is None else timed.times[ranks]
                timelines[key] = Timeline.of(table, clock, options, TimedRows(rows[ranks], times))
            timeline = replace(timelines[key], rows=rows[ranks])
            own = None if values is None else values[ranks]
            if regressors is None:
                found[name] = timeline.reading(column, name, own)
            else:
                reading = timeline.reading(column, column.title or "y", own, may_be_blank=True)
                found[name] = replace(reading, exog=timeline.regressors(regressors) if regressors else None)
        except InputError as error:
            found[name] = error
    return found
