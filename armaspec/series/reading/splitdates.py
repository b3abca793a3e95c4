"""Join a time that is split over several columns.

Names and places only propose which column is which part. The reading taken is the one that gives each row
a time of its own and fills a regular grid best.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from armaspec.errors import InputError
from armaspec.series.reading.cells import GAPS
from armaspec.series.reading.options import TIME
from armaspec.series.reading.table import Clock, Column, Table, listing, loose
from armaspec.series.time.calendar import calendar_days, with_centuries
from armaspec.series.time.dates import TEXT, clock_seconds, is_clock
from armaspec.series.time.placement import filled_share
from armaspec.series.time.spellings import month_number
from armaspec.series.time.units import FIRST_YEAR, LAST_YEAR, SECONDS_IN


class Part(NamedTuple):
    """A part of a time: the names that its column may have, its range, and its length within a day."""

    names: str
    lowest: float
    highest: float
    seconds: int = 0


YEAR = Part("year|yr|yy|yyyy|jahr|année|annee|año|ano|anno|jaar", FIRST_YEAR, LAST_YEAR)
QUARTER = Part("quarter|qtr|q|quartal|trimestre", 1, 4)
MONTH = Part("month|mon|mo|mm|mn|monat|mois|mes|mese|maand", 1, 12)
DAY = Part("day|dy|dd|da|tag|jour|día|dia|giorno|dag", 1, 31)
DAY_OF_YEAR = Part("#?day|doy|ddd|[jy]day|day ?of ?year|julian( day)?", 1, 366)
HOUR = Part("hour|hr|hh|time|stunde|heure", 0, 24, 3600)
MINUTE = Part("minute|min|mi|mn|mm", 0, 59, 60)
SECOND = Part("seconds?|sec|ss", 0, 60, 1)
HHMM = Part("hhmm|hrmn|hour|time", 0, 2400, 60)
# A time of day such as 12:30, which its spelling identifies.
CLOCK = Part("", 0, SECONDS_IN["day"], 1)
_WITHIN_DAY: list[tuple[Part, ...]] = [(HOUR, MINUTE, SECOND), (HHMM,), (CLOCK,)]
_WITHIN_YEAR = [
    *((MONTH, DAY, *within_day) for within_day in _WITHIN_DAY),
    (QUARTER,),
    *((DAY_OF_YEAR, *within_day) for within_day in _WITHIN_DAY),
]

# A column holds a part if this share of its cells is in range, so that a mistyped cell gets reported.
SHARE_IN_RANGE = 0.7
# Times confirm a guess if they fill this share of their grid.
CONFIRMING_SHARE = 0.5
# Numbers up to this one may count weeks, so only a name makes them days of the year.
MOST_WEEKS = 53

# Each part of a reading, and the column that is read as it.
Fields = tuple[tuple[Part, Column], ...]


def regularity(times: pd.Index) -> float:
    """The share of a regular grid that the times fill, and 0 if they have none or repeat."""
    return filled_share(times) if times.dropna().is_unique else 0.0


@dataclass(frozen=True)
class SplitTime:
    """A time that starts from `base`, the years or dates in `anchor`. Readings are judged on some `rows`."""

    table: Table
    anchor: Column
    base: np.ndarray | pd.DatetimeIndex
    rows: np.ndarray

    def refined(self, columns: list[Column], chosen: bool) -> Clock | None:
        """The best reading with some of `columns`, or with all if `chosen`. None if the anchor is best alone.

        A column without the name of a part counts only where the anchor repeats and the times confirm it.
        """
        repeats = not pd.Index(self.base[self.rows]).dropna().is_unique
        merits = {}
        for fields in dict.fromkeys(self._readings(columns, chosen)):
            guesses = sum(not is_named(*field) for field in fields)
            if len(fields) < len(columns) - 1 if chosen else guesses and not repeats:
                continue
            times, complete = self._times(fields, self.rows)
            share = regularity(times) * times.notna().sum() / max(complete.sum(), 1)
            # Of equal readings the shortest wins, but a constant part, such as 50 minutes past, is kept.
            # Where none is regular, the longest gives the most useful message.
            changing = sum(column.cells.iloc[self.rows].nunique() > 1 for _, column in fields) if share else 0
            if times.notna().any() and (chosen or not guesses or share >= CONFIRMING_SHARE):
                merits[fields] = (share, -guesses, -changing, len(fields))
        best = max(merits, key=merits.__getitem__, default=())
        return self._clock(best) if best else None

    def _clock(self, fields: Fields) -> Clock:
        columns = [self.anchor, *dict(fields).values()]
        times, complete = self._times(fields, slice(None))
        if (wrong := complete & times.isna()).any():
            names = listing(column.name for column in columns)
            line = self.table.where(int(np.argmax(wrong)))
            raise InputError(f"The columns {names} make no date in {line}. Correct it, or check {TIME}.")
        return Clock(columns, times.rename("time"))

    def _readings(self, columns: list[Column], chosen: bool) -> Iterator[Fields]:
        """Ever longer readings: each part is the column named for it, or else the next in line."""
        yield ()
        schemes = _WITHIN_YEAR
        if isinstance(self.base, pd.DatetimeIndex):
            schemes = _WITHIN_DAY if self.base[self.rows].dropna().is_normalized else []
        position = columns.index(self.anchor)
        before = columns[:position]
        after = columns[position + 1 :]
        named = cache(lambda part: [column for column in before + after if is_named(part, column)])
        can_be = cache(self._can_be)
        lines = (after, before[::-1][:2] + after, before[-2:] + after)  # y m d, d m y and m d y
        for scheme, line in product(schemes, lines):
            fields: Fields = ()
            for part in scheme:
                used = dict(fields).values()
                column = next((column for column in named(part) + line if column not in used), None)
                if column is None or not can_be(part, column, chosen):
                    break
                fields += ((part, column),)
                yield fields

    def _can_be(self, part: Part, column: Column, chosen: bool) -> bool:
        values = _part_values(part, column.cells.iloc[self.rows])
        values = values[~np.isnan(values)]
        may_be_weeks = loose(column.title) == "week" or (part is DAY_OF_YEAR and (values <= MOST_WEEKS).all())
        if (may_be_weeks and not chosen) or part is CLOCK:
            return is_named(part, column)
        return _in_range(part, values).sum() > SHARE_IN_RANGE * len(values)

    def _times(self, fields: Fields, rows: np.ndarray | slice) -> tuple[pd.DatetimeIndex, np.ndarray]:
        """The times of some rows, NaT where there is none, and whether each row has all its parts."""
        base = self.base[rows]
        values = {part: _part_values(part, column.cells.iloc[rows]) for part, column in fields}
        complete = ~np.any([pd.isna(base), *map(np.isnan, values.values())], axis=0)
        valid = np.all([complete, *(_in_range(part, values[part]) for part in values)], axis=0)
        if HHMM in values:
            values[HHMM] = 60 * (values[HHMM] // 100) + values[HHMM] % 100
        ones = np.ones(len(base))
        seconds = SECONDS_IN["day"] * (values.get(DAY_OF_YEAR, ones) - 1)
        seconds += sum(part.seconds * values[part] for part in values)
        if not isinstance(base, pd.DatetimeIndex):
            months = 3 * values[QUARTER] - 2 if QUARTER in values else values.get(MONTH, ones)
            base = pd.DatetimeIndex(calendar_days(base, months, values.get(DAY, ones)).astype("M8[us]"))
        within = np.rint(np.where(valid, seconds, 0) * 1e6).astype(np.int64).view("m8[us]")
        return (base + within).where(valid), complete


def opens_with_year(column: Column) -> bool:
    """Whether the first cell could be a year of four digits."""
    return YEAR.lowest <= _part_value(YEAR, column.first_cell) <= YEAR.highest


def years_in(column: Column) -> np.ndarray:
    """The years, of two or four digits, in a column."""
    # Spreadsheets often give the year only where it changes.
    years = pd.Series(_part_values(YEAR, column.cells)).ffill().to_numpy(copy=True)
    is_short = (years >= 0) & (years < 100)
    if not (years >= 100).any():
        years[is_short] = with_centuries(years[is_short])
    return years


def is_named(part: Part, column: Column) -> bool:
    """Whether the column's name says that it is this part, or its spelling does, as "Mar" and "Q1" do."""
    if part is CLOCK:
        return is_clock(column.first_cell)
    if part in (MONTH, QUARTER) and not column.first_cell[:1].isdecimal():
        return _part_value(part, column.first_cell) > 0
    return re.fullmatch(rf"({part.names})( ?\(.*\))?", loose(column.title)) is not None


def _part_values(part: Part, cells: pd.Series) -> np.ndarray:
    """Numbers from cells such as "3", "Mar", "M03" or "Q1": NaN at a gap, and -1 if unreadable."""
    codes, spellings = pd.factorize(cells.astype(TEXT))
    if part is CLOCK:
        values = clock_seconds(pd.Series(spellings).str.strip())
    else:
        values = np.array([_part_value(part, text.strip()) for text in spellings.tolist()])
    is_gap = [text.strip() in GAPS for text in spellings.tolist()]
    return np.append(np.where(is_gap, np.nan, values), np.nan)[codes]


def _part_value(part: Part, text: str) -> float:
    prefix = {QUARTER: "(?:qtr|q)? ?", MONTH: "m?"}.get(part, "")
    if match := re.fullmatch(rf"{prefix}(\d+(?:[.,]\d*)?(?:e[-+]\d\d)?)\**", text, re.IGNORECASE):
        value = float(match[1].replace(",", "."))
        return value if part.seconds or value.is_integer() else -1.0
    return (month_number(text) or -1.0) if part is MONTH else -1.0


def _in_range(part: Part, values: np.ndarray) -> np.ndarray:
    return (values >= part.lowest) & (values <= part.highest)
