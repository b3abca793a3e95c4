"""Join a time that is split over several columns.

Names and ranges only propose which column is which part. The reading taken is the one that gives each
row a time of its own and fills a regular grid best.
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
from armaspec.series.reading.table import Column, Table, listing, loose
from armaspec.series.time.calendar import calendar_days, with_centuries
from armaspec.series.time.dates import TEXT, clock_seconds, is_clock
from armaspec.series.time.placement import filled_share, place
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
_ANY_NAME = "|".join(part.names for part in (YEAR, QUARTER, MONTH, DAY, DAY_OF_YEAR, HOUR, MINUTE, SECOND))

# Readings are compared on so many rows.
COMPARED_ROWS = 5000
# A column holds a part if this share of its cells is in range, so that a mistyped cell gets reported.
SHARE_IN_RANGE = 0.7
# Columns without telling names are taken for a date only if that fills this share of its grid.
CONFIRMING_SHARE = 0.5
# Unnamed numbers such as 1998 are years only if this share of their changes, net, go one way.
SHARE_ONE_WAY = 0.8
# Numbers up to this one may count weeks, so only a name makes them days of the year.
MOST_WEEKS = 53


class Field(NamedTuple):
    """A column, read as one part of the time."""

    part: Part
    column: Column


class Merit(NamedTuple):
    """How good a reading is. Larger is better, and earlier entries count first."""

    tells_rows_apart: bool
    filled_share: float
    is_exact: bool
    named_fields: int
    brevity: int


@dataclass(frozen=True)
class SplitTime:
    """A time that starts from the years or the dates in `anchor`, whose values are `base`."""

    table: Table
    anchor: Column
    base: np.ndarray | pd.DatetimeIndex

    def best_fields(self, columns: list[Column], labels: Column | None) -> list[Field] | None:
        """Those of `columns` that refine the anchor, or None where no reading is confirmed."""
        merits = {fields: self._merit(fields, labels) for fields in dict.fromkeys(self._readings(columns))}

        def is_confirmed(fields: tuple[Field, ...]) -> bool:
            unnamed = [rank for rank, field in enumerate(fields) if not _is_named(*field)]
            if not unnamed:
                return True
            merit = merits[fields]
            needed = not merits[fields[: unnamed[-1]]].tells_rows_apart
            return needed and merit.tells_rows_apart and merit.filled_share >= CONFIRMING_SHARE

        confirmed = list(filter(is_confirmed, merits))
        if distinct := [fields for fields in confirmed if merits[fields].tells_rows_apart]:
            return list(max(distinct, key=merits.__getitem__))
        # Times repeat anyway, and the fullest reading gives the most useful message about that.
        fullest = max(confirmed, key=len)
        return list(fullest) or None

    def fields_of_all(self, columns: list[Column]) -> list[Field]:
        """The best reading that uses every one of `columns`, which the user has named."""
        readings = [
            fields for fields in self._readings(columns, chosen=True) if len(fields) == len(columns) - 1
        ]
        if not readings:
            raise InputError(
                f"The columns {listing(column.name for column in columns)} do not make a time. Give "
                f"{TIME} a year and its month, quarter or day, or a date and a time of day."
            )
        return list(max(readings, key=lambda fields: self._merit(fields, None)))

    def times(self, fields: list[Field]) -> pd.DatetimeIndex:
        """The time of every row, and NaT where a part is empty."""
        times, complete = self._joined(tuple(fields), len(self.base))
        if (wrong := complete & times.isna()).any():
            names = listing([self.anchor.name, *(field.column.name for field in fields)])
            line = self.table.where(int(np.argmax(wrong)))
            raise InputError(f"The columns {names} make no date in {line}. Correct it, or check {TIME}.")
        return times.rename("time")

    def _readings(self, columns: list[Column], chosen: bool = False) -> Iterator[tuple[Field, ...]]:
        """Every way to refine the anchor. Columns without names may run y m d, d m y or m d y."""
        yield ()
        if isinstance(self.base, pd.DatetimeIndex):
            dates = self.base[:COMPARED_ROWS].dropna()
            schemes = _WITHIN_DAY if dates.is_normalized else []
        else:
            schemes = _WITHIN_YEAR
        position = [column.number for column in columns].index(self.anchor.number)
        before = columns[:position]
        after = columns[position + 1 :]
        for scheme in schemes:
            for neighbours in (after, before[::-1][:2] + after, before[-2:] + after):
                yield from _assignments(scheme, before + after, neighbours, chosen)

    def _merit(self, fields: tuple[Field, ...], labels: Column | None) -> Merit:
        times, _ = self._joined(fields, COMPARED_ROWS)
        rows = pd.DataFrame(
            {"time": times, "label": 0 if labels is None else labels.cells.iloc[: len(times)]}
        )
        named = sum(_is_named(field.part, field.column) for field in fields)
        distinct = times.notna().any() and not rows.dropna().duplicated().any()
        share = filled_share(times)
        return Merit(bool(distinct), share, share > 0 and _is_exact(times), named, -len(fields))

    def _joined(self, fields: tuple[Field, ...], rows: int) -> tuple[pd.DatetimeIndex, np.ndarray]:
        """The times of the first rows, NaT where there is none, and whether each row has all its parts."""
        base = self.base[:rows]
        values = {part: _part_values(part, column, rows) for part, column in fields}
        complete = ~np.any([pd.isna(base), *map(np.isnan, values.values())], axis=0)
        valid = complete & np.all([complete, *(_in_range(part, values[part]) for part in values)], axis=0)
        if HHMM in values:
            values[HHMM] = 60 * (values[HHMM] // 100) + values[HHMM] % 100
        seconds = sum(
            (part.seconds * np.where(valid, values[part], 0) for part in values), np.zeros(len(base))
        )
        if not isinstance(base, pd.DatetimeIndex):
            ones = np.ones(len(base))
            months = 3 * values[QUARTER] - 2 if QUARTER in values else values.get(MONTH, ones)
            base = pd.DatetimeIndex(calendar_days(base, months, values.get(DAY, ones)).astype("M8[us]"))
            seconds += SECONDS_IN["day"] * np.where(valid, values.get(DAY_OF_YEAR, ones) - 1, 0)
        return (base + np.rint(seconds * 1e6).astype(np.int64).view("m8[us]")).where(valid), complete


def _assignments(
    scheme: tuple[Part, ...], columns: list[Column], neighbours: list[Column], chosen: bool
) -> Iterator[tuple[Field, ...]]:
    """Ever longer readings: each part is the column named for it, or else the next of the `neighbours`."""
    fields: tuple[Field, ...] = ()
    for part in scheme:
        used = [field.column for field in fields]
        named = [column for column in columns if column not in used and _is_named(part, column)]
        following = [column for column in neighbours if column not in used][:1]
        fitting = [column for column in named or following if _can_be(part, column, chosen)]
        if not fitting:
            return
        fields += (Field(part, fitting[0]),)
        yield fields


def _is_exact(times: pd.DatetimeIndex) -> bool:
    """Whether regular times lie on their grid, and not merely near it."""
    distinct = times.dropna().unique()
    placement = place(distinct)
    return bool(distinct.isin(placement.grid.times(0, placement.length)).all())


def years_in(column: Column, declared: bool) -> np.ndarray | None:
    """The whole years in a column, if it is `declared` to hold them or runs one way as years do."""
    head = _part_values(YEAR, column, COMPARED_ROWS)
    head = head[~np.isnan(head)]
    if not len(head):
        return None
    is_short = declared and bool(((head >= 0) & (head < 100)).all())
    directions = np.sign(np.diff(head))
    steady = declared or abs(directions.sum()) >= SHARE_ONE_WAY * np.count_nonzero(directions)
    if not is_short and not (steady and _in_range(YEAR, head).mean() >= SHARE_IN_RANGE):
        return None
    # Spreadsheets often give the year only where it changes.
    years = pd.Series(_part_values(YEAR, column, len(column.cells))).ffill().to_numpy(copy=True)
    if is_short:
        years[years >= 0] = with_centuries(years[years >= 0])
    return years


def is_year_name(column: Column) -> bool:
    """Whether the column is named "year", in any of its spellings."""
    return _is_named(YEAR, column)


def _part_values(part: Part, column: Column, rows: int) -> np.ndarray:
    """Numbers from the first cells, such as "3", "Mar", "M03" or "Q1": NaN at a gap, and -1 if unreadable."""
    codes, spellings = pd.factorize(without_missing(column.cells.iloc[:rows].astype(TEXT)))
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


def _is_named(part: Part, column: Column) -> bool:
    """Whether the column's name says that it is this part, or its spelling does, as "Mar" and "Q1" do."""
    if part is CLOCK:
        return is_clock(column.first_cell)
    if part in (MONTH, QUARTER) and not column.first_cell[:1].isdecimal():
        return _part_value(part, column.first_cell) > 0
    return re.fullmatch(rf"({part.names})( ?\(.*\))?", loose(column.title)) is not None


def _can_be(part: Part, column: Column, chosen: bool) -> bool:
    named = _is_named(part, column)
    if not named and (part is CLOCK or re.fullmatch(f"{_ANY_NAME}|week", loose(column.title))):
        return False
    values = _part_values(part, column, COMPARED_ROWS)
    values = values[~np.isnan(values)]
    if not len(values) or (part is DAY_OF_YEAR and not (named or chosen) and values.max() <= MOST_WEEKS):
        return False
    return bool(_in_range(part, values).mean() >= (SHARE_IN_RANGE if named or chosen else 1))
