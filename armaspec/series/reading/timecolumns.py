"""Decide which columns of a table give the time.

They are dates or years with the columns that refine them, else a column named like a time, else a leading
column that advances steadily. Faulty times are kept, so that placing them says what is wrong.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from armaspec.errors import InputError
from armaspec.series.reading.options import TIME, ReadOptions, listed
from armaspec.series.reading.splitdates import (
    CONFIRMING_SHARE,
    YEAR,
    SplitTime,
    is_named,
    regularity,
    years_in,
)
from armaspec.series.reading.table import SAMPLED_CELLS, Clock, Column, Table, find_column, listing, loose
from armaspec.series.reading.timevalues import column_times
from armaspec.series.time.dates import AmbiguousDates, is_clock, unpack_number_dates
from armaspec.series.time.units import COUNTER_NAME, unit_in_name

_TIME_NAME = re.compile(
    r"(decimal |unix |epoch |elapsed )?(time|date|date ?time|time ?stamp"
    r"|year|month|quarter|week|day|datum|zeit|jahr|fecha|epoch|seconds)( ?[(\[].*[)\]]| utc)?"
)
# These name a time only together with a unit, as in "time_s" and "Age (ka)".
_TIME_WORD = re.compile(r"(time|t|age|date|timestamp|zeit|elapsed)\b")
# These name a time only if the column advances steadily.
_STEADY_NAME = re.compile(rf"{COUNTER_NAME.pattern}|column 1|period|(.*\.)?(t|time)")
_YEAR = r"(?:1[5-9]|2[01])\d\d"
# Readings are compared on so many rows.
COMPARED_ROWS = 5000
# A column is steady if this share of its steps is within the tolerance of the usual step. The test is loose,
# so that faulty times are refused rather than ignored.
SHARE_OF_STEPS_ALIKE = 0.6
STEP_TOLERANCE = 0.35
# So many values do not rise at every step by chance.
FEWEST_RISING = 10
# Months, hours and minutes wrap too, so a sample counter must run further than they do.
SHORTEST_WRAP = 61


def find_clock(
    table: Table,
    options: ReadOptions,
    values: list[Column],
    excluded: Sequence[Column] = (),
    labels: Column | None = None,
) -> Clock:
    """The times of a table, from columns other than `values` and `excluded`. `labels` name stacked series."""
    rows = np.arange(len(table.lines))
    if labels is not None:  # the longest series stands for all
        rows = max(labels.cells.groupby(labels.cells.mask(labels.cells == "")).indices.values(), key=len)
    search = Search(table, rows[:COMPARED_ROWS], options.dayfirst)
    names = [] if options.time_is("across") else listed(options.time)
    if names and isinstance(options.time, str) and options.time not in [c.name for c in table.columns]:
        if options.time_is("none"):
            return Clock([], None)
        names = options.time.split(",")
    if names:
        columns = [find_column([table], name, TIME) for name in names]
        clock = search.chosen(columns)
    elif table.times is not None:
        return Clock([], table.times)
    else:
        taken = {column.number for column in [*values, *excluded]}
        columns = [column for column in table.columns if column.number not in taken and not column.is_margin]
        numeric = [column for column in columns if column.could_be_series]
        if not values and len(numeric) == 1:
            columns.remove(numeric[0])  # the only numbers are the series
        clock = search.found(columns)
    # An instrument's counter is a better clock than the moments at which its samples arrived.
    is_faulty = clock.times is not None and regularity(clock.times[rows]) <= 0
    return (is_faulty and search.wrapping_counter(columns)) or clock


def is_bookkeeping(table: Table, column: Column) -> bool:
    """Whether a column only restates the time or counts the rows."""
    search = Search(table, np.arange(min(len(table.lines), COMPARED_ROWS)), None)
    return _is_time_name(column) or (_is_steady_name(column) and search.is_steady(column))


@dataclass(frozen=True)
class Search:
    """The search for the time of a `table`, in which readings are judged on some `rows`."""

    table: Table
    rows: np.ndarray
    dayfirst: bool | None

    def chosen(self, columns: list[Column]) -> Clock:
        """The time in all the columns that the user has named."""
        clock = self._alone(columns[0]) if len(columns) == 1 else self._dated(columns, chosen=True)
        if clock is None or len(clock.columns) < len(columns):
            raise InputError(
                f"The columns {listing(column.name for column in columns)} do not make a time. Give "
                f"{TIME} a year and its month, quarter or day, or a date and a time of day."
            )
        return clock

    def found(self, columns: list[Column]) -> Clock:
        """The time in some of the columns, if any holds it."""
        if clock := self._dated(columns, chosen=False):
            return clock
        candidates = (
            [column for column in columns if column.kind == "time"]
            or list(filter(_is_time_name, columns))
            or self._steady(columns)
            # Years that nothing refines, or dates in an unknown spelling, are better refused than ignored.
            or [column for column in columns if _has_years(column, leading=column is columns[0])][:1]
        )
        return self._alone(_finest(candidates)) if candidates else Clock([], None)

    def is_steady(self, column: Column) -> bool:
        """Whether most steps are alike or, in a column that has no name, all go one way."""
        try:
            values = self.table.numbers(column, self.rows)
        except InputError:
            return False
        steps = np.diff(values[np.isfinite(values)])
        usual = np.quantile(steps, 0.5, method="lower") if len(steps) else 0
        if usual == 0:
            return False
        one_way = not column.title and len(steps) >= FEWEST_RISING and (steps / usual > 0).all()
        return bool(one_way or np.mean(np.abs(steps / usual - 1) <= STEP_TOLERANCE) >= SHARE_OF_STEPS_ALIKE)

    def wrapping_counter(self, columns: list[Column]) -> Clock | None:
        """A counter that starts again at 0 or 1, carried on so that a dropped sample is a gap."""
        for column in self._steady([column for column in columns if not _is_time_name(column)]):
            counts = pd.to_numeric(column.cells, errors="coerce")
            period = counts.max() - counts.min() + 1
            restarts = counts.ffill().diff() < -period / 2
            is_counter = counts.min() in (0, 1) and period >= SHORTEST_WRAP and not (counts % 1 > 0).any()
            # A column that changes just where the counter restarts names stacked series.
            changes = (other.cells[1:] != other.cells.shift()[1:] for other in self.table.columns)
            if is_counter and restarts.any() and not any(map(restarts[1:].equals, changes)):
                return Clock([column], pd.Index(counts + period * restarts.cumsum(), name="sample"))
        return None

    def _alone(self, column: Column) -> Clock:
        return Clock([column], column_times(self.table, column, self.dayfirst))

    def _steady(self, columns: list[Column]) -> list[Column]:
        """The first column of numbers, or else one named like a counter, if it advances as a time does."""
        numeric = [column for column in columns if column.kind == "number"]
        candidates = [*numeric[:1], *filter(_is_steady_name, numeric[1:])]
        return list(filter(self.is_steady, candidates))[:1]

    def _dated(self, columns: list[Column], chosen: bool) -> Clock | None:
        """A column of dates, or one of years that others refine."""
        dates = [column for column in columns if column.kind == "time" and not is_clock(column.first_cell)]
        if dates := dates or list(filter(self._has_packed_dates, columns))[:1]:
            return self._from_dates(_finest(dates), columns, chosen)
        declared = [column for column in columns if is_named(YEAR, column)] or columns[:chosen]
        for column in sorted(columns, key=lambda column: not _is_full_year(column)):
            years = years_in(column) if column in declared or _is_full_year(column) else None
            split = None if years is None else SplitTime(self.table, column, years, self.rows)
            if split and (clock := split.refined(columns, chosen)):
                return clock
        return None

    def _from_dates(self, dates: Column, columns: list[Column], chosen: bool) -> Clock:
        def refined(times: pd.Index) -> Clock:
            is_dated = isinstance(times, pd.DatetimeIndex)
            clock = is_dated and SplitTime(self.table, dates, times, self.rows).refined(columns, chosen)
            return clock or Clock([dates], times)

        try:
            return refined(column_times(self.table, dates, self.dayfirst))
        except AmbiguousDates as ambiguity:  # the time of day may show which order is regular
            clocks = map(refined, ambiguity.readings)
            regular = [clock for clock in clocks if regularity(clock.times[self.rows]) >= CONFIRMING_SHARE]
            if len(regular) != 1:
                raise
            return regular[0]

    def _has_packed_dates(self, column: Column) -> bool:
        """Whether the cells are dates such as 19900131, and not a station's constant number."""
        if not re.fullmatch(r"\d{6,14}", column.first_cell):
            return False
        numbers = pd.Index(pd.to_numeric(column.cells.iloc[self.rows], errors="coerce").dropna())
        is_dated = isinstance(unpack_number_dates(numbers), pd.DatetimeIndex)
        return is_dated and (numbers.nunique() > 1 or _is_time_name(column))


def _finest(columns: list[Column]) -> Column:
    """Of several times that change, the finest of those that are named like one."""
    if len(columns) == 1:
        return columns[0]
    changing = [column for column in columns if column.cells.nunique() > 1] or columns[:1]
    named = list(filter(_is_time_name, changing))
    if not named and len(changing) > 1:
        names = listing(column.name for column in changing)
        raise InputError(f"Several columns could be the time: {names}. Choose one with {TIME}.")
    return max(named or changing, key=lambda column: column.cells.nunique())


def _is_time_name(column: Column) -> bool:
    name = loose(column.title)
    with_unit = _TIME_WORD.match(name) and unit_in_name(name)
    return bool(_TIME_NAME.fullmatch(name) or with_unit or is_named(YEAR, column))


def _is_full_year(column: Column) -> bool:
    return re.fullmatch(rf"{_YEAR}([.,]0*)?", column.first_cell) is not None


def _is_steady_name(column: Column) -> bool:
    return _STEADY_NAME.fullmatch(loose(column.name)) is not None


def _has_years(column: Column, leading: bool) -> bool:
    """Whether a leading or unnamed column mentions years that run one way."""
    if column.title and not leading:
        return False
    cells = column.cells.iloc[:SAMPLED_CELLS].astype(str)
    years = cells.str.extract(rf"(?<![\d.,])({_YEAR})(?![.,]?\d)")[0].dropna().astype(int)
    return 2 * len(years) > len(cells) and (years.is_monotonic_increasing or years.is_monotonic_decreasing)
