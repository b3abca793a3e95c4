"""Decide which columns of a table give the time.

The first of these is taken: dates, or years, with the columns that refine them; a column named like a time;
a leading column that advances steadily. Faulty times are kept, so that placing them names the fault.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import dropwhile

import numpy as np
import pandas as pd

from armaspec.errors import InputError
from armaspec.series.reading.options import TIME, ReadOptions, listed
from armaspec.series.reading.splitdates import (
    CONFIRMING_SHARE,
    YEAR,
    SplitTime,
    is_named,
    opens_with_year,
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
    search = Search(table, rows[:COMPARED_ROWS], options.dayfirst, stacked=labels is not None)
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
    numeric = _past_constants([column for column in free if column.could_be_series])
    if not values and len(numeric) == 1:
        free.remove(numeric[0])  # the only numbers are the series
    return search.found(free)


def is_bookkeeping(table: Table, column: Column) -> bool:
    """Whether a column only restates the time or counts the rows."""
    search = Search(table, np.arange(min(len(table.lines), COMPARED_ROWS)))
    return _is_time_name(column) or (_is_steady_name(column) and search.is_steady(column))


@dataclass(frozen=True)
class Search:
    """The search for the time of a `table`, in which readings are judged on some `rows`."""

    table: Table
    rows: np.ndarray
    dayfirst: bool | None = None
    stacked: bool = False

    def chosen(self, columns: list[Column]) -> Clock:
        """The time in all the columns that the user has named."""
        clock = self._dated(columns, chosen=True) if len(columns) > 1 else self._alone(columns[0])
        if clock is None or len(clock.columns) < len(columns):
            raise InputError(
                f"The columns {listing(column.name for column in columns)} do not make a time. Give "
                f"{TIME} a year and its month, quarter or day, or a date and a time of day."
            )
        return clock

    def found(self, columns: list[Column]) -> Clock:
        """The time in some of the columns, if any holds it."""
        clock = self._dated(columns, chosen=False)
        named = [column for column in columns if column.kind == "time" or _is_time_name(column)]
        if clock is None and named:
            clock = self._alone(_likeliest(named))
        if clock is not None and not self._are_arrivals(clock):
            return clock
        numeric = _past_constants([column for column in columns if column.kind == "number"])
        steady = next(filter(self.is_steady, [*numeric[:1], *filter(_is_steady_name, numeric[1:])]), None)
        if clock is not None:  # an instrument's counter, which wraps, is the better clock
            return self._alone(steady) if steady and not steady.cells.is_unique else clock
        # Years that nothing refines, or dates in an unknown spelling, are better refused than ignored.
        leading = [column for column in columns if column is columns[0] or not column.title]
        last = steady or next(filter(_mentions_years, leading), None)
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
        one_way = len(steps) >= FEWEST_RISING and (np.sign(steps) == np.sign(usual)).all()
        alike = np.isclose(steps, usual, rtol=STEP_TOLERANCE, atol=0)
        return bool((one_way and not column.title) or alike.mean() >= SHARE_OF_STEPS_ALIKE)

    def _alone(self, column: Column) -> Clock:
        times = column_times(self.table, column, self.dayfirst)
        may_wrap = not (self.stacked or _is_time_name(column))
        return Clock([column], _unwrapped(self.table, times) if may_wrap else times)

    def _dated(self, columns: list[Column], chosen: bool) -> Clock | None:
        """A column of dates, or one of years that others refine."""
        if dates := list(filter(self._holds_dates, columns)):
            return self._from_dates(_likeliest(dates), columns, chosen)
        # Only a name, or the user, makes years of numbers with two digits.
        declared = [column for column in columns if is_named(YEAR, column)] or columns[: int(chosen)]
        spelled = list(filter(opens_with_year, columns))
        splits = (SplitTime(self.table, c, years_in(c), self.rows) for c in dict.fromkeys(spelled + declared))
        return next(filter(None, (split.refined(columns, chosen) for split in splits)), None)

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
            clocks = map(refined, ambiguity.readings)
            regular = [clock for clock in clocks if self._regularity(clock) >= CONFIRMING_SHARE]
            if len(regular) != 1:
                raise
            return regular[0]

    def _regularity(self, clock: Clock) -> float:
        return regularity(pd.Index(clock.times)[self.rows])

    def _are_arrivals(self, clock: Clock) -> bool:
        """Whether these are the uneven moments, under a second apart, at which samples reached a computer."""
        times = pd.Index(clock.times)
        is_dense = times.dtype.kind in "mM" and times.max() - times.min() < pd.Timedelta(seconds=len(times))
        return is_dense and not self._regularity(clock)


def _past_constants(columns: list[Column]) -> list[Column]:
    """Without the numbers of a station or a sensor that open every row. A year is not one of them."""

    def is_label(column: Column) -> bool:
        return column.kind == "number" and not column.changes and not _mentions_years(column)

    return list(dropwhile(is_label, columns)) or columns


def _likeliest(columns: list[Column]) -> Column:
    """Of several times that change, the finest of those that are named like one."""
    changing = [column for column in columns if column.changes] or columns[:1]
    if len(changing) == 1:
        return changing[0]
    if named := list(filter(_is_time_name, changing)):
        return max(named, key=lambda column: column.cells.nunique())
    names = listing(column.name for column in changing)
    raise InputError(f"Several columns could be the time: {names}. Choose one with {TIME}.")


def _unwrapped(table: Table, counts: pd.Index) -> pd.Index:
    """Carry on a counter that starts again at 0 or 1, so that a dropped sample is a gap."""
    if counts.dtype.kind != "i" or counts.min() not in (0, 1):
        return counts
    counts = counts.rename(counts.name or "sample")  # so that a slice from 1500 on is not taken for years
    period = counts.max() - counts.min() + 1
    restarts = np.diff(counts, prepend=counts[0]) < -period / 2
    # A column that changes just where the counter restarts names stacked series, which must not be joined.
    changes = ((column.cells != column.cells.shift()).to_numpy()[1:] for column in table.columns)
    if not restarts.any() or any(np.array_equal(changed, restarts[1:]) for changed in changes):
        return counts
    return counts + period * np.cumsum(restarts)


def _is_time_name(column: Column) -> bool:
    name = loose(column.title)
    with_unit = _TIME_WORD.match(name) and unit_in_name(name)
    return bool(_TIME_NAME.fullmatch(name) or with_unit or is_named(YEAR, column))


def _is_steady_name(column: Column) -> bool:
    return _STEADY_NAME.fullmatch(loose(column.name)) is not None


def _mentions_years(column: Column) -> bool:
    """Whether most of the first cells hold a year, which seldom moves by more than one."""
    cells = column.cells.iloc[:SAMPLED_CELLS].astype(str)
    years = cells.str.extract(rf"(?<![\d.,])({_YEAR})(?![.,]?\d)")[0].dropna().astype(int)
    return 2 * len(years) > len(cells) and years.diff().abs().median() <= 1
