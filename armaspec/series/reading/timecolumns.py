"""Decide which columns of a table give the time.

Dates, years with the columns that refine them, and columns named like a time each propose the times, and the
first that are regular are kept. If none are, the first proposal stands, so that placing it names the fault.
"""

import re
from collections.abc import Iterator, Sequence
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
from armaspec.series.time.dates import AmbiguousDates, is_clock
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
# A date as digits alone, from 199001 to 19900131235959.
_PACKED_DATE = rf"{_YEAR}(0[1-9]|1[0-2])(\d\d){{0,4}}"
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
        stacked = labels.cells.groupby(labels.cells.mask(labels.cells == "")).indices
        rows = max(stacked.values(), key=len, default=rows)
    search = Search(table, rows[:COMPARED_ROWS], options.dayfirst)
    names = [] if options.time_is("across") else listed(options.time)
    if names and isinstance(options.time, str) and options.time not in [c.name for c in table.columns]:
        if options.time_is("none"):
            return Clock([], None)
        names = options.time.split(",")
    if names:
        return search.chosen([find_column([table], name, TIME) for name in names])
    if table.times is not None:
        return Clock([], table.times)
    taken = {column.number for column in [*values, *excluded]}
    free = [column for column in table.columns if column.number not in taken and not column.is_margin]
    numeric = [column for column in free if column.could_be_series]
    if not values and len(numeric) == 1:
        free.remove(numeric[0])  # the only numbers are the series
    return search.found(free)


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
        if len(columns) == 1:
            return self._wrapping_counter(columns) or self._alone(columns[0])
        for clock in self._proposals(columns, chosen=True):
            if len(clock.columns) == len(columns):
                return clock
        raise InputError(
            f"The columns {listing(column.name for column in columns)} do not make a time. Give "
            f"{TIME} a year and its month, quarter or day, or a date and a time of day."
        )

    def found(self, columns: list[Column]) -> Clock:
        """The time in some of the columns, if any holds it."""
        faulty = []
        for clock in self._proposals(columns, chosen=False):
            if self._is_regular(clock):
                return clock
            faulty.append(clock)
        # An instrument's counter is a better clock than the moments at which its samples arrived.
        if clock_of_counts := self._wrapping_counter(columns):
            return clock_of_counts
        if faulty:
            return faulty[0]
        # Years that nothing refines, or dates in an unknown spelling, are better refused than ignored.
        leading = [column for column in columns if column is columns[0] or not column.title]
        last = self._steady(columns) or next(filter(_mentions_years, leading), None)
        return self._alone(last) if last else Clock([], None)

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
        one_way = (
            not column.title and len(steps) >= FEWEST_RISING and (np.sign(steps) == np.sign(usual)).all()
        )
        alike = np.isclose(steps, usual, rtol=STEP_TOLERANCE, atol=0)
        return bool(one_way or alike.mean() >= SHARE_OF_STEPS_ALIKE)

    def _is_regular(self, clock: Clock) -> bool:
        return clock.times is not None and regularity(clock.times[self.rows]) >= CONFIRMING_SHARE

    def _alone(self, column: Column) -> Clock:
        return Clock([column], column_times(self.table, column, self.dayfirst))

    def _proposals(self, columns: list[Column], chosen: bool) -> Iterator[Clock]:
        named = list(filter(_is_time_name, columns))
        dates = [column for column in columns if self._holds_dates(column)]
        written = [column for column in dates if column.kind == "time"]
        if len(written) > 1 and not set(named) & set(written) and sum(c.changes for c in written) > 1:
            names = listing(column.name for column in written)
            raise InputError(f"Several columns could be the time: {names}. Choose one with {TIME}.")
        for column in sorted(dates, key=lambda column: (column not in named, column not in written)):
            yield self._from_dates(column, columns, chosen)
        # Only a name, or the user, makes years of numbers with two digits.
        declared = [column for column in columns if is_named(YEAR, column)] or columns[: int(chosen)]
        spelled = [column for column in columns if re.fullmatch(rf"{_YEAR}(\.0*)?", column.first_cell)]
        for column in dict.fromkeys([*spelled, *declared]):
            years = years_in(column)
            split = None if years is None else SplitTime(self.table, column, years, self.rows)
            if split and (clock := split.refined(columns, chosen)):
                yield clock
        others = [column for column in columns if column.kind == "time" or column in named]
        yield from (self._alone(column) for column in others if column not in dates)

    def _holds_dates(self, column: Column) -> bool:
        """Whether the cells are dates, also as digits alone, which a station's number is not."""
        if re.fullmatch(_PACKED_DATE, column.first_cell):
            digits = column.cells.iloc[self.rows].astype(str).str.fullmatch(rf" *({_PACKED_DATE})? *")
            return bool(digits.all()) and (column.changes or _is_time_name(column))
        return column.kind == "time" and not is_clock(column.first_cell)

    def _from_dates(self, dates: Column, columns: list[Column], chosen: bool) -> Clock:
        def refined(times: pd.Index) -> Clock:
            split = SplitTime(self.table, dates, times, self.rows) if times.dtype.kind == "M" else None
            return (split and split.refined(columns, chosen)) or Clock([dates], times)

        try:
            return refined(column_times(self.table, dates, self.dayfirst))
        except AmbiguousDates as ambiguity:  # the time of day may show which order is regular
            regular = list(filter(self._is_regular, map(refined, ambiguity.readings)))
            if len(regular) != 1:
                raise
            return regular[0]

    def _steady(self, columns: list[Column]) -> Column | None:
        """The first column of numbers, or else one named like a counter, if it advances as a time does."""
        numeric = [column for column in columns if column.kind == "number"]
        return next(filter(self.is_steady, [*numeric[:1], *filter(_is_steady_name, numeric[1:])]), None)

    def _wrapping_counter(self, columns: list[Column]) -> Clock | None:
        """A counter that starts again at 0 or 1, carried on so that a dropped sample is a gap."""
        column = self._steady(columns)
        if column is None or _is_time_name(column):
            return None
        counts = pd.to_numeric(column.cells, errors="coerce")
        period = counts.max() - counts.min() + 1
        restarts = counts.ffill().diff() < -period / 2
        is_counter = counts.min() in (0, 1) and period >= SHORTEST_WRAP and not (counts % 1 > 0).any()
        # A column that changes just where the counter restarts names stacked series.
        changes = (other.cells[1:] != other.cells.shift()[1:] for other in self.table.columns)
        if not (is_counter and restarts.any()) or any(map(restarts[1:].equals, changes)):
            return None
        return Clock([column], pd.Index(counts + period * restarts.cumsum(), name="sample"))


def _is_time_name(column: Column) -> bool:
    name = loose(column.title)
    with_unit = _TIME_WORD.match(name) and unit_in_name(name)
    return bool(_TIME_NAME.fullmatch(name) or with_unit or is_named(YEAR, column))


def _is_steady_name(column: Column) -> bool:
    return _STEADY_NAME.fullmatch(loose(column.name)) is not None


def _mentions_years(column: Column) -> bool:
    """Whether most of the first cells hold a year, and the years run one way."""
    cells = column.cells.iloc[:SAMPLED_CELLS].astype(str)
    years = cells.str.extract(rf"(?<![\d.,])({_YEAR})(?![.,]?\d)")[0].dropna().astype(int)
    return 2 * len(years) > len(cells) and (years.is_monotonic_increasing or years.is_monotonic_decreasing)
