"""A series as it was read, and the sentences that say so."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from armaspec.errors import InputError
from armaspec.series.reading.table import Clock, Column, Table, listing
from armaspec.series.time.axis import TimeAxis
from armaspec.series.time.grids import Grid
from armaspec.series.time.placement import show_time

# So many ranges of lines are spelled out.
LISTED_RANGES = 4


@dataclass(frozen=True)
class Origin:
    """Where in a file a series came from, each as a phrase."""

    column: str
    time: str
    left_out: str

    @classmethod
    def of(cls, table: Table, column: Column, clock: Clock) -> "Origin":
        """The origin of the series in `column`."""
        if clock.columns:
            time = "time from " + ", ".join(map(_mention, clock.columns))
        else:
            time = "no time column" if clock.times is None else "times as the file gives them"
        return cls(_mention(column), time, _left_out(table))


@dataclass(frozen=True, eq=False)
class Reading:
    """A `series` on its regular `grid`, where it came from, and its regressors."""

    series: pd.Series
    grid: Grid
    origin: Origin
    exog: pd.DataFrame | None = None

    def describe(self, fs: float | None = None, unit: str | None = None) -> str:
        """The column, time columns, span, rate, gaps and rows left out. `fs` and `unit` are as for a fit."""
        regressors = "" if self.exog is None else f", regressors {listing(self.exog.columns)}"
        return (
            f"Read {self.origin.column}{regressors}, {self.origin.time}: {_extent([self], fs, unit)}. "
            f"{self.origin.left_out}"
        ).strip()


def only_series(readings: Mapping[str, Reading | InputError]) -> dict[str, pd.Series | InputError]:
    """Each reading's series, with the errors left in place."""
    return {
        name: found if isinstance(found, InputError) else found.series for name, found in readings.items()
    }


def describe_many(
    readings: Mapping[str, Reading | InputError], fs: float | None = None, unit: str | None = None
) -> str:
    """`Reading.describe` for the series of one file together."""
    usable = {name: reading for name, reading in readings.items() if isinstance(reading, Reading)}
    failed = f" {len(readings) - len(usable):,} could not be read." if len(usable) < len(readings) else ""
    if not usable:
        return f"Read no series.{failed}"
    origin = next(iter(usable.values())).origin
    extent = _extent(list(usable.values()), fs, unit)
    what = f"{len(usable):,} series ({listing(usable)})"
    return f"Read {what}, {origin.time}: {extent}.{failed} {origin.left_out}".strip()


def _extent(readings: list[Reading], fs: float | None, unit: str | None) -> str:
    """The number of values, the span, the rate and the gaps of all these series together."""
    points = sum(len(reading.series) for reading in readings)
    gaps = points - sum(reading.series.count() for reading in readings)
    first = min(reading.series.index[0] for reading in readings)
    last = max(reading.series.index[-1] for reading in readings)
    axes = (TimeAxis.on_grid(r.grid, len(r.series), r.series.index.name, fs, unit) for r in readings)
    rates = " or ".join(list(dict.fromkeys(map(_rate, axes)))[:LISTED_RANGES])
    span = f"from {_time(first)} to {_time(last)}"
    return f"{points - gaps:,} values {span}, {rates}, {f'{gaps:,} missing' if gaps else 'no gaps'}"


def _time(time: object) -> str:
    return f"{time:.8g}" if isinstance(time, float) else show_time(time)


def _rate(axis: TimeAxis) -> str:
    if axis.unit == "sample":
        return "at an unknown rate (--fs gives it)"
    return f"at {axis.fs:,.8g} Hz" if axis.unit == "second" else f"{axis.fs:,.6g} per {axis.unit}"


def _mention(column: Column) -> str:
    return repr(column.title) if column.title else column.name


def _left_out(table: Table) -> str:
    lines = table.left_out
    if not len(lines):
        return table.remark
    runs = np.split(lines, np.flatnonzero(np.diff(lines) > 1) + 1)
    ranges = [f"{run[0]}–{run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs[:LISTED_RANGES]]
    more = sum(map(len, runs[LISTED_RANGES:]))
    word = table.line_word + "s" * (len(lines) > 1)
    return f"Left out {word} {', '.join(ranges)}{f' and {more:,} more' if more else ''}. {table.remark}"
