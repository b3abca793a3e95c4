"""The time axis of a series: its regular grid, sampling rate and labels."""

import json
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from armaspec.errors import InputError
from armaspec.series.limits import check_length
from armaspec.series.time.grids import Decimals, Grid, Integers, Joined, Ticks, grid_from, grid_record
from armaspec.series.time.units import Rate, chosen_rate, plural, rate_of_numbers


@dataclass(frozen=True)
class TimeAxis:
    """`length` points of a regular `grid`, at `fs` samples per `unit`. `name` is the name of the index."""

    grid: Grid
    length: int
    fs: float
    unit: str
    name: str | None = None

    @classmethod
    def on_grid(
        cls,
        grid: Grid,
        length: int,
        name: str | None = None,
        fs: float | None = None,
        unit: str | None = None,
    ) -> "TimeAxis":
        """The axis at the grid's own rate, unless `fs` or `unit` overrule it."""
        if isinstance(grid, Integers) and grid.as_range and name is None:
            natural = Rate(1.0, "sample")  # row numbers, also where a slice starts at 1500
        elif isinstance(grid, Integers):
            last = grid.start + (length - 1) * grid.step
            natural = rate_of_numbers(grid.start, last, 1 / grid.step, name)
        elif isinstance(grid, Decimals):
            first = grid.origin / grid.per_unit
            natural = rate_of_numbers(first, first + (length - 1) / grid.per_unit, grid.per_unit, name)
        else:
            assert not isinstance(grid, Joined)
            natural = grid.rate()
        rate = chosen_rate(natural, not isinstance(grid, Integers | Decimals), fs, unit)
        return cls(grid, length, rate.fs, rate.unit, name)

    @cached_property
    def index(self) -> pd.Index:
        """Every time of the grid, gaps included, in the user's own kind of index."""
        return self.grid.times(0, self.length).rename(self.name)

    @property
    def segment_starts(self) -> tuple[int, ...]:
        """The position at which each segment starts. An ordinary series has one."""
        return self.grid.starts if isinstance(self.grid, Joined) else (0,)

    def segment(self, number: int) -> "TimeAxis":
        """The axis of one segment."""
        if not isinstance(self.grid, Joined):
            return self
        return replace(self, grid=self.grid.grids[number], length=self.grid.lengths[number])

    @property
    def frequency_label(self) -> str:
        """The unit of a frequency."""
        return "Hz" if self.unit == "second" else f"cycles per {self.unit}"

    @property
    def period_label(self) -> str:
        """The unit of a period, in the plural."""
        return plural(self.unit)

    def future(self, steps: int) -> pd.Index:
        """The next `steps` times."""
        check_steps(steps)
        try:
            return self.grid.times(self.length, self.length + int(steps)).rename(self.name)
        except (OverflowError, pd.errors.OutOfBoundsDatetime) as error:
            raise InputError(f"{steps:,} steps lead beyond the last date that pandas can hold.") from error

    def coordinate(self, index: pd.Index | None = None) -> pd.Index:
        """The axis' index, or one from `future`, in a form that netCDF, Matplotlib and ArviZ accept.

        Periods become their first instants. Zoned times become local times, or UTC where they are a fixed
        duration apart, since local time then repeats an hour in autumn.
        """
        index = self.index if index is None else index
        if isinstance(index, pd.PeriodIndex):
            return pd.DatetimeIndex(index.asfreq("us", how="start").asi8.view("M8[us]"), name=index.name)
        if isinstance(index, pd.DatetimeIndex) and index.tz is not None:
            grid = self.segment(-1).grid
            in_utc = isinstance(grid, Ticks) and grid.clock == "utc"
            return index.tz_convert(None) if in_utc else index.tz_localize(None)
        return index

    def to_json(self) -> str:
        """The form in which a saved fit stores the axis."""
        fields = {"length": self.length, "fs": self.fs, "unit": self.unit, "name": self.name}
        return json.dumps(grid_record(self.grid) | fields)

    @classmethod
    def from_json(cls, text: str) -> "TimeAxis":
        """The inverse of `to_json`."""
        try:
            fields = json.loads(text)
            axis = cls(grid_from(fields.pop("kind"), fields.pop("grid")), **fields)
            check_length(axis.length)
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise InputError(f"The stored time axis is damaged: {error!r}.") from error
        return axis


def check_steps(steps: int) -> None:
    """Refuse a number of forecast steps that is not a positive whole number within the limit."""
    if isinstance(steps, bool) or not hasattr(steps, "__index__") or steps < 1:
        raise InputError(f"steps must be a whole number of at least 1, not {steps!r}.")
    check_length(steps, "The forecast")
