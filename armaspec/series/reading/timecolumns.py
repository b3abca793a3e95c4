"""Decide which columns of a table give the time, and read them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from armaspec.errors import InputError
from armaspec.series.reading.options import TIME, ReadOptions, listed
from armaspec.series.reading.splitdates import COMPARED_ROWS, SplitTime, is_year_name, years_in
from armaspec.series.reading.table import SAMPLED_CELLS, Column, Table, find_column, listing, loose
from armaspec.series.reading.timevalues import column_times
from armaspec.series.time.dates import TEXT, is_clock
from armaspec.series.time.units import COUNTER_NAME, unit_in_name

_TIME_NAME = re.compile(
    r"(decimal |unix |epoch |elapsed )?(time|date|date ?time|time ?stamp"
    r"|year|month|quarter|week|day|datum|zeit|jahr|fecha|epoch|seconds)( ?[(\[].*[)\]]| utc)?"
)
# These name a time only together with a unit, as in "time_s" and "Age (ka)".
_TIME_WORD = re.compile(r"(time|t|age|date|timestamp|zeit|elapsed)\b")
# A date as digits alone, from 199001 to 19900131235959.
_PACKED_DATE = r"(1[5-9]|2[01])\d\d(0[1-9]|1[0-2])(\d\d){0,4}"
# An unnamed year or date is sought among so many columns, as in "station, day, month, year".
LEADING_COLUMNS = 4
# A column is meant as the time if this share of its steps is within the tolerance of the usual step. The test
# is loose, so that faulty times are refused rather than ignored.
SHARE_OF_STEPS_ALIKE = 0.6
STEP_TOLERANCE = 0.35
# Text is meant as dates if this share of it holds a year, which leaves room for gaps.
SHARE_WITH_YEARS = 0.8
# So many values do not rise at every step by chance.
FEWEST_RISING = 10


class Clock(NamedTuple):
    """The time of each row, and the columns that gave it. Without `times` the rows are evenly spaced."""

    columns: list[Column]
    times: pd.Index | None


def find_clock(
    table: Table,
    options: ReadOptions,
    values: list[Column],
    excluded: Sequence[Column] = (),
    labels: Column | None = None,
) -> Clock:
    """The times of a table, from columns other than `values` and `excluded`. `labels` name stacked series."""
    names = listed(options.time)
    if names and not options.time_is("across"):
        if isinstance(options.time, str) and options.time not in [column.name for column in table.columns]:
            if options.time_is("none"):
                return Clock([], None)
            names = options.time.split(",")
        return _chosen(table, [find_column([table], name, TIME) for name in names], options.dayfirst)
    if table.times is not None:
        return Clock([], table.times)
    numbers_taken = {column.number for column in [*values, *excluded]}
    free = [column for column in table.columns if column.number not in numbers_taken]
    numeric = [column for column in free if column.kind == "number"]
    if not values and len(numeric) == 1 and not any(c.title and c.kind == "missing" for c in free):
        free.remove(numeric[0])  # the only numbers are the series
    return _found(table, free, labels, options.dayfirst)


def is_bookkeeping(table: Table, column: Column) -> bool:
    """Whether a column only restates the time or counts the rows."""
    return _is_time_name(column) or (_is_counter_name(column) and _is_steady(table, column, stacked=False))


def _chosen(table: Table, columns: list[Column], dayfirst: bool | None) -> Clock:
    if len(columns) == 1:
        return Clock(columns, column_times(table, columns[0], dayfirst))
    split = _split_time(table, columns, dayfirst)
    if split is None and (years := years_in(columns[0], declared=True)) is not None:
        split = SplitTime(table, columns[0], years)
    if split is None:
        raise InputError(f"None of {listing(c.name for c in columns)} holds years or dates. Check {TIME}.")
    return Clock(columns, split.times(split.fields_of_all(columns)))


def _found(table: Table, free: list[Column], labels: Column | None, dayfirst: bool | None) -> Clock:
    """Dates or years with the columns that refine them, or else one column of clock times or numbers."""
    split = _split_time(table, free, dayfirst)
    fields = [] if split is None else split.best_fields(free, labels)
    if split and fields:
        return Clock([split.anchor, *(field.column for field in fields)], split.times(fields))
    if split and isinstance(split.base, pd.DatetimeIndex):
        return Clock([split.anchor], split.base)
    opens_with_years = split and fields == [] and split.anchor is free[0]
    if named := _named_time(free) or (free[0] if opens_with_years else None):
        return Clock([named], column_times(table, named, dayfirst))
    if steady := _steady_column(table, free, stacked=labels is not None):
        times = column_times(table, steady, dayfirst)
        return Clock([steady], times if labels else _unwrapped(table, times))
    if split and fields is None and (split.anchor is free[0] or pd.Series(split.base).nunique() > 1):
        raise InputError(
            f"The years in column {split.anchor.number} repeat, but the columns beside them give no "
            f"regular dates. Name the columns of the date with {TIME}, as in --time 1,2,3, or pass "
            "--time none."
        )
    return Clock([], None)


def _split_time(table: Table, columns: list[Column], dayfirst: bool | None) -> SplitTime | None:
    if (dates := _date_column(columns)) is not None:
        times = column_times(table, dates, dayfirst)
        if isinstance(times, pd.DatetimeIndex):
            return SplitTime(table, dates, times)
    for column in [*filter(is_year_name, columns), *columns[:LEADING_COLUMNS]]:
        if column.kind == "number" and (years := years_in(column, is_year_name(column))) is not None:
            return SplitTime(table, column, years)
    return None


def _date_column(columns: list[Column]) -> Column | None:
    dates = [column for column in columns if column.kind == "time" and not is_clock(column.first_cell)]
    dates = dates or list(filter(_holds_packed_dates, columns[:LEADING_COLUMNS]))[:1]
    if len(dates) > 1:
        dates = [column for column in dates if column.cells.nunique() > 1] or dates[:1]
    if len(dates) > 1:
        named = list(filter(_is_time_name, dates))
        if len(named) != 1:
            names = listing(column.name for column in dates)
            raise InputError(f"Several columns could be the time: {names}. Choose one with {TIME}.")
        return named[0]
    return dates[0] if dates else None


def _holds_packed_dates(column: Column) -> bool:
    """A station's number may look like a date too, but it never changes."""
    cells = column.cells.iloc[:COMPARED_ROWS].astype(TEXT).str.strip()
    cells = cells[cells != ""]
    return bool(cells.str.fullmatch(_PACKED_DATE).all()) and (cells.nunique() > 1 or _is_time_name(column))


def _named_time(columns: list[Column]) -> Column | None:
    """The finest of the columns whose cells or names say that they are times."""
    named = [column for column in columns if column.kind == "time"] or list(filter(_is_time_name, columns))
    if len(named) > 1:
        return max(named, key=lambda column: column.cells.nunique())
    if not named and columns and columns[0].kind == "text" and _mentions_years(columns[0]):
        return columns[0]  # dates in an unknown spelling: better refused than ignored
    return named[0] if named else None


def _steady_column(table: Table, columns: list[Column], stacked: bool) -> Column | None:
    """The first column of numbers, or one named like a counter, if it advances as a time does."""
    numeric = [column for column in columns if column.kind == "number"]
    # An instrument may list its settings in a short column at the left of its samples.
    first = next((column for column in numeric if not _is_settings(column)), None)
    candidates = (column for column in numeric if column is first or _is_counter_name(column))
    return next((column for column in candidates if _is_steady(table, column, stacked)), None)


def _is_time_name(column: Column) -> bool:
    name = loose(column.title)
    with_unit = _TIME_WORD.match(name) and unit_in_name(name)
    return bool(_TIME_NAME.fullmatch(name) or with_unit or is_year_name(column))


def _is_counter_name(column: Column) -> bool:
    name = loose(column.name)
    return (
        name in ("column 1", "t", "period")
        or name.endswith((".t", ".time"))
        or COUNTER_NAME.fullmatch(name) is not None
    )


def _is_settings(column: Column) -> bool:
    return column.is_text and not column.title and column.cells.iat[-1] == ""


def _mentions_years(column: Column) -> bool:
    has_year = column.cells.iloc[:SAMPLED_CELLS].str.contains(r"\b(?:1[5-9]|20)\d\d\b")
    return bool(has_year.mean() > SHARE_WITH_YEARS)


def _is_steady(table: Table, column: Column, stacked: bool) -> bool:
    """Whether most steps are alike or, in a column that has no name, all go one way."""
    try:
        values = table.numbers(column, slice(COMPARED_ROWS))
    except InputError:
        return False
    steps = np.diff(values[np.isfinite(values)])
    if stacked and (steps >= 0).all():  # series that take turns repeat each time
        steps = steps[steps > 0]
    usual = np.quantile(steps, 0.5, method="lower") if len(steps) else 0
    if usual == 0:
        return False
    if not column.title and len(steps) >= FEWEST_RISING and (steps / usual > 0).all():
        return True
    return bool(np.mean(np.abs(steps / usual - 1) <= STEP_TOLERANCE) >= SHARE_OF_STEPS_ALIKE)


def _unwrapped(table: Table, counts: pd.Index) -> pd.Index:
    """Carry on a counter that starts again at 0 or 1, so that a dropped sample is a gap."""
    if counts.dtype.kind != "i" or counts.min() not in (0, 1):
        return counts
    counts = counts.rename(counts.name or "sample")  # so that a slice from 1500 on is not taken for years
    period = counts.max() - counts.min() + 1
    restarts = np.diff(counts, prepend=counts[0]) < -period / 2
    if not restarts.any():
        return counts
    # A column that changes just where the counter restarts names stacked series, which must not be joined.
    changes = ((column.cells != column.cells.shift()).to_numpy()[1:] for column in table.columns)
    if any(np.array_equal(changed, restarts[1:]) for changed in changes):
        return counts
    return counts + period * np.cumsum(restarts)
