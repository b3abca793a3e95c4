"""Turn the tables of a file into series on their regular grids."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from armaspec.errors import InputError
from armaspec.series.limits import check_length
from armaspec.series.numeric import check_values
from armaspec.series.reading.across import monthly
from armaspec.series.reading.cells import without_missing
from armaspec.series.reading.description import Origin, Reading
from armaspec.series.reading.options import BY, COLUMN, SEGMENTS, ColumnName, ColumnNames, ReadOptions, listed
from armaspec.series.reading.selection import Choice, TimedRows, choose_series, timed_rows, value_columns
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
        lines = table.lines[timed.rows]
        check_length(len(lines))
        if timed.times is None:
            placement = by_position(len(lines))
        else:
            placement = place(timed.times, lambda row: f"{table.line_word} {lines[row]}")
        index = placement.grid.times(0, placement.length).rename(getattr(timed.times, "name", None))
        return cls(table, clock, options, timed.rows, placement, index)

    def where(self, row: int) -> str:
        """One of the rows in the user's terms."""
        return f"{self.table.line_word} {self.table.lines[self.rows][row]}"

    def values(self, column: Column, name: str) -> np.ndarray:
        """The numbers in these rows, with NaN for the codes of gaps."""
        return self.options.codes.in_values(self.table.numbers(column, self.rows), name, self.where)

    def reading(
        self, column: Column, name: str, regressors: Sequence[Column] = (), may_be_blank: bool = False
    ) -> Reading:
        """The series in a column, and its regressors."""
        values = self.values(column, name)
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
        exog = None
        if regressors:
            matrix = np.column_stack([self.values(other, other.name) for other in regressors])
            exog = pd.DataFrame(self.placement.spread(matrix), self.index, [c.name for c in regressors])
        return Reading(series, self.placement.grid, Origin.of(self.table, column, self.clock), exog)


def read_one(source: Source, column: ColumnName | None, exog: ColumnNames, options: ReadOptions) -> Reading:
    """One series and its regressors, with an account of how they were read."""
    tables = open_tables(source, options)
    if column is None:
        tables = _with_months_joined(tables, options)
    choice = choose_series(tables, column, exog, None, options)
    timeline = Timeline.of(choice.table, choice.clock, options, choice.timed)
    return timeline.reading(choice.values, choice.values.title or "y", choice.regressors)


def read_all(source: Source, columns: ColumnNames, by: ColumnName | None, options: ReadOptions) -> Readings:
    """Every series of a wide table or, with `by`, of a long one. One that cannot be used is its error."""
    tables = open_tables(source, options)
    if not listed(columns) and (by is not None or options.time_is("across")):
        tables = _with_months_joined(tables, options)
    if by is not None:
        if len(listed(columns)) > 1:
            raise InputError(f"With {BY}, name one column of values.")
        labels = find_column(tables, str(by), BY)
        choice = choose_series(tables, columns, None, labels, options)
        return _read_long(choice, labels, options, are_segments=False)
    chosen = [find_column(tables, name, COLUMN) for name in listed(columns)]
    found: Readings = {}
    for table in tables:
        own = list({column.number: column for column in chosen if table.holds(column)}.values())
        if own or not chosen:
            found |= _read_wide(table, own, options)
    return found


def read_segments(
    source: Source, column: ColumnName | None, exog: ColumnNames, segments: ColumnName, options: ReadOptions
) -> dict[str, Reading]:
    """The segments of a long table, by their labels. Each series has the name of the column of values."""
    tables = open_tables(source, options)
    labels = find_column(tables, str(segments), SEGMENTS)
    readings = {}
    choice = choose_series(tables, column, exog, labels, options)
    for label, found in _read_long(choice, labels, options, are_segments=True).items():
        if isinstance(found, InputError):
            raise InputError(f"In the segment {label!r}: {found}")
        readings[label] = found
    return readings


def _with_months_joined(tables: list[Table], options: ReadOptions) -> list[Table]:
    if options.time is not None and not options.time_is("across"):
        return tables
    return [monthly(table, declared=options.time_is("across")) or table for table in tables]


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


def _read_long(choice: Choice, labels: Column, options: ReadOptions, are_segments: bool) -> Readings:
    """A series for each label. Segments all take the name of the column, and one of them may be blank."""
    table, clock, column, regressors, timed = choice
    rows = np.arange(len(table.lines))[timed.rows]
    names = labels.cells.iloc[rows].astype(TEXT).str.strip().replace("", np.nan)  # "NA" is a name here
    nameless = without_missing(column.cells.iloc[rows[names.isna()]].astype(TEXT)).dropna()
    if len(nameless):
        raise InputError(f"There is a value but no name of a series in {table.where(nameless.index[0])}.")
    with contextlib.suppress(InputError):  # a bad cell then fails only its own series
        column = replace(column, cells=pd.Series(table.numbers(column)))

    timelines: dict[bytes, Timeline] = {}  # most series share their times
    time_codes = np.zeros(len(rows), int) if timed.times is None else pd.factorize(timed.times)[0]
    found: Readings = {}
    for label, ranks in names.groupby(names, sort=False).indices.items():
        try:
            if (key := time_codes[ranks].tobytes()) not in timelines:
                times = None if timed.times is None else timed.times[ranks]
                timelines[key] = Timeline.of(table, clock, options, TimedRows(rows[ranks], times))
            timeline = replace(timelines[key], rows=rows[ranks])
            name = (column.title or "y") if are_segments else label
            found[label] = timeline.reading(column, name, regressors, may_be_blank=are_segments)
        except InputError as error:
            found[label] = error
    return found
