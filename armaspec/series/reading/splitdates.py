"""Join a time that is split over several columns.

Names and places only propose which column is which part. The reading taken is the one that gives each row
a time of its own and fills a regular grid best.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from armaspec.errors import InputError
from armaspec.series.reading.cells import without_missing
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
_WITHIN_DAY = [(HOUR, MINUTE, SECOND), (HHMM,), (CLOCK,)]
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

# The column that is read as each part.
Fields = dict[Part, Column]


def regularity(times: pd.Index) -> float:
    """The share of a regular grid that the times fill: 0 if they have none, and -1 if some repeat."""
    return filled_share(times) if times.dropna().is_unique else -1.0


@dataclass(frozen=True)
class SplitTime:
    """A time that starts from `base`, the years or dates in `anchor`. Readings are judged on some `rows`."""

    table: Table
    anchor: Column
    base: np.ndarray | pd.DatetimeIndex
    rows: np.ndarray

    def refined(self, columns: list[Column], chosen: bool = False) -> Clock | None:
        """The best reading with some of `columns` or, if the user has `chosen` them, with all.

        None where the anchor is best alone. Columns without the names of parts count only if confirmed.
        """
        merits = []
        repeats = not pd.Index(self.base[self.rows]).dropna().is_unique
        for fields in self._readings(columns, chosen):
            times, complete = self._times(fields, self.rows)
            share = regularity(times)
            if share > 0:
                share *= times.notna().sum() / complete.sum()
            guesses = sum(not is_named(*field) for field in fields.items())
            is_confirmed = not guesses or (repeats and share >= CONFIRMING_SHARE)
            if len(fields) == len(columns) - 1 if chosen else is_confirmed:
                # Of equal readings the shortest wins, but a constant part, such as 50 minutes past, is kept.
                # Where times repeat anyway, the longest gives the most useful message.
                changing = sum(column.cells.iloc[self.rows].nunique() > 1 for column in fields.values())
                merits.append(((share, -guesses, -changing * (share > 0), len(fields)), fields))
        best = max(merits, key=lambda merit: merit[0], default=(None, {}))[1]
        return self._clock(best) if best else None

    def _clock(self, fields: Fields) -> Clock:
        columns = [self.anchor, *fields.values()]
        times, complete = self._times(fields, slice(None))
        if (wrong := complete & times.isna()).any():
            names = listing(column.name for column in columns)
            line = self.table.where(int(np.argmax(wrong)))
            raise InputError(f"The columns {names} make no date in {line}. Correct it, or check {TIME}.")
        return Clock(columns, times.rename("time"))

    def _readings(self, columns: list[Column], chosen: bool) -> Iterator[Fields]:
        """Ever longer readings: each part is the column named for it, or else the next in line."""
        yield {}
        position = columns.index(self.anchor)
        before = columns[:position]
        after = columns[position + 1 :]
        is_dated = isinstance(self.base, pd.DatetimeIndex)
        if isinstance(self.base, pd.DatetimeIndex) and not self.base[self.rows].dropna().is_normalized:
            return
        for scheme in _WITHIN_DAY if is_dated else _WITHIN_YEAR:
            for line in (after, before[::-1][:2] + after, before[-2:] + after):  # y m d, d m y and m d y
                fields: Fields = {}
                for part in scheme:
                    named = [column for column in before + after if is_named(part, column)]
                    unused = [column for column in named + line if column not in fields.values()]
                    if not unused or not self._can_be(part, unused[0], chosen):
                        break
                    fields = fields | {part: unused[0]}
                    yield fields

    def _can_be(self, part: Part, column: Column, chosen: bool) -> bool:
        values = _part_values(part, column.cells.iloc[self.rows])
        values = values[~np.isnan(values)]
        may_be_weeks = part is DAY_OF_YEAR and values.max(initial=0) <= MOST_WEEKS
        if not (chosen or is_named(part, column)) and (may_be_weeks or loose(column.title) == "week"):
            return False
        return _in_range(part, values).sum() > SHARE_IN_RANGE * len(values)

    def _times(self, fields: Fields, rows: np.ndarray | slice) -> tuple[pd.DatetimeIndex, np.ndarray]:
        """The times of some rows, NaT where there is none, and whether each row has all its parts."""
        base = self.base[rows]
        values = {part: _part_values(part, column.cells.iloc[rows]) for part, column in fields.items()}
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


def years_in(column: Column) -> np.ndarray | None:
    """The whole years, of two or four digits, in a column. None if it holds anything else."""
    # Spreadsheets often give the year only where it changes.
    years = pd.Series(_part_values(YEAR, column.cells)).ffill().to_numpy(copy=True)
    stated = ~np.isnan(years)
    if ((years[stated] >= 0) & (years[stated] < 100)).all():
        years[stated] = with_centuries(years[stated])
    return years if _in_range(YEAR, years).sum() > SHARE_IN_RANGE * stated.sum() else None


def is_named(part: Part, column: Column) -> bool:
    """Whether the column's name says that it is this part, or its spelling does, as "Mar" and "Q1" do."""
    if part is CLOCK:
        return is_clock(column.first_cell)
    if part in (MONTH, QUARTER) and not column.first_cell[:1].isdecimal():
        return _part_value(part, column.first_cell) > 0
    return re.fullmatch(rf"({part.names})( ?\(.*\))?", loose(column.title)) is not None


def _part_values(part: Part, cells: pd.Series) -> np.ndarray:
    """Numbers from cells such as "3", "Mar", "M03" or "Q1": NaN at a gap, and -1 if unreadable."""
    codes, spellings = pd.factorize(without_missing(cells.astype(TEXT)))
    if part is CLOCK:
        return np.append(clock_seconds(pd.Series(spellings)), np.nan)[codes]
    return np.array([*(_part_value(part, text) for text in spellings.tolist()), np.nan])[codes]


def _part_value(part: Part, text: str) -> float:
    prefix = {QUARTER: "(?:qtr|q)? ?", MONTH: "m?"}.get(part, "")
    if match := re.fullmatch(rf"{prefix}(\d+(?:[.,]\d*)?(?:e[-+]\d\d)?)", text, re.IGNORECASE):
        value = float(match[1].replace(",", "."))
        return value if part.seconds or value.is_integer() else -1.0
    return (month_number(text) or -1.0) if part is MONTH else -1.0


def _in_range(part: Part, values: np.ndarray) -> np.ndarray:
    return (values >= part.lowest) & (values <= part.highest)
