"""Regular time grids. Each is a few plain numbers that give the time at any position, and the sampling rate.

The field names are a stored format: `TimeAxis.to_json` writes them.
"""

from dataclasses import asdict, dataclass
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.frequencies import to_offset

from armaspec.series.time.units import Rate, rate_of_duration, rate_of_offset


def ticks_per_second(resolution: str) -> int:
    return {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}[resolution]


def _localize(wall: pd.DatetimeIndex, zone: str | None) -> pd.DatetimeIndex:
    if zone is None:
        return wall
    return wall.tz_localize(zone, ambiguous=np.ones(len(wall), bool), nonexistent="shift_forward")


@dataclass(frozen=True)
class Integers:
    start: int
    step: int
    as_range: bool

    def times(self, first: int, stop: int) -> pd.Index:
        index = pd.RangeIndex(self.start + first * self.step, self.start + stop * self.step, self.step)
        return index if self.as_range else pd.Index(index.to_numpy())


@dataclass(frozen=True)
class Decimals:
    """Position k is at (origin + k) / per_unit: division gives 0.3 where 3 × 0.1 does not."""

    origin: float
    per_unit: float

    def times(self, first: int, stop: int) -> pd.Index:
        return pd.Index((self.origin + np.arange(first, stop)) / self.per_unit)


@dataclass(frozen=True)
class Ticks:
    """A fixed duration apart. `clock` is "elapsed" (no dates), "utc", or "wall" (follows daylight saving)."""

    start: int
    step: int | float
    resolution: str
    clock: str
    zone: str | None

    def times(self, first: int, stop: int) -> pd.Index:
        offsets = np.arange(first, stop, dtype=np.int64) * self.step
        ticks = self.start + (offsets if isinstance(self.step, int) else np.rint(offsets).astype(np.int64))
        if self.clock == "elapsed":
            return pd.TimedeltaIndex(ticks.view(f"m8[{self.resolution}]"))
        dates = pd.DatetimeIndex(ticks.view(f"M8[{self.resolution}]"))
        if self.clock == "utc":
            return dates.tz_localize("UTC").tz_convert(self.zone)
        return _localize(dates, self.zone)

    def rate(self) -> Rate:
        return rate_of_duration(self.step, ticks_per_second(self.resolution))


@dataclass(frozen=True)
class Months:
    """Months since January 1970, each on `day` or its last day, `time` ticks after midnight."""

    start: int
    step: int
    day: int
    time: int
    resolution: str
    zone: str | None

    def times(self, first: int, stop: int) -> pd.Index:
        months = (self.start + self.step * np.arange(first, stop)).astype("M8[M]")
        last_days = (months + np.timedelta64(1, "M")).astype("M8[D]") - np.timedelta64(1, "D")
        days = np.minimum(months.astype("M8[D]") + np.timedelta64(self.day - 1, "D"), last_days)
        ticks = days.astype(f"M8[{self.resolution}]").view(np.int64) + self.time
        return _localize(pd.DatetimeIndex(ticks.view(f"M8[{self.resolution}]")), self.zone)

    def rate(self) -> Rate:
        return Rate(12 / self.step, "year")


@dataclass(frozen=True)
class Calendar:
    """A pandas frequency, such as business days, from a wall-clock `start` in ISO form."""

    start: str
    freq: str
    resolution: str
    zone: str | None
    weekmask: str | None = None
    holidays: tuple[str, ...] = ()

    def offset(self) -> pd.offsets.BaseOffset:
        offset = to_offset(self.freq)
        if self.weekmask is None:
            return offset
        return type(offset)(offset.n, weekmask=self.weekmask, holidays=list(self.holidays))

    def times(self, first: int, stop: int) -> pd.Index:
        dates = pd.date_range(self.start, periods=stop, freq=self.offset(), unit=self.resolution)
        return _localize(dates[first:], self.zone)

    def rate(self) -> Rate:
        return rate_of_offset(to_offset(self.freq))


@dataclass(frozen=True)
class Periods:
    start: int
    step: int
    freq: str

    def times(self, first: int, stop: int) -> pd.Index:
        return pd.PeriodIndex.from_ordinals(self.start + self.step * np.arange(first, stop), freq=self.freq)

    def rate(self) -> Rate:
        return rate_of_offset(pd.PeriodDtype(self.freq).freq.base * self.step)


@dataclass(frozen=True)
class Joined:
    """Segments end to end, each on its own grid, so that times may repeat. The future continues the last."""

    grids: tuple["Grid", ...]
    lengths: tuple[int, ...]

    @property
    def starts(self) -> tuple[int, ...]:
        """The position of each segment's first time."""
        return tuple(accumulate(self.lengths[:-1], initial=0))

    def times(self, first: int, stop: int) -> pd.Index:
        starts = self.starts
        ends = [*starts[1:], max(stop, first + 1)]
        own, *later = [
            grid.times(max(first, start) - start, min(stop, end) - start)
            for grid, start, end in zip(self.grids, starts, ends, strict=True)
            if first < end and (start < stop or start <= first)
        ]
        return own.append(later)


Grid = Integers | Decimals | Ticks | Months | Calendar | Periods | Joined
GRIDS: dict[str, type[Grid]] = {
    "integers": Integers,
    "decimals": Decimals,
    "ticks": Ticks,
    "months": Months,
    "calendar": Calendar,
    "periods": Periods,
    "joined": Joined,
}


def grid_record(grid: Grid) -> dict[str, Any]:
    """Plain values for JSON: the ``kind``, and the fields as ``grid``."""
    kind = next(kind for kind, grid_type in GRIDS.items() if isinstance(grid, grid_type))
    if isinstance(grid, Joined):
        return {"kind": kind, "grid": {"grids": list(map(grid_record, grid.grids)), "lengths": grid.lengths}}
    return {"kind": kind, "grid": asdict(grid)}


def grid_from(kind: str, grid: dict[str, Any]) -> Grid:
    """The inverse of `grid_record`."""
    fields: dict[str, Any] = {key: tuple(v) if isinstance(v, list) else v for key, v in grid.items()}
    if kind == "joined":
        fields["grids"] = tuple(grid_from(**record) for record in fields["grids"])
    return GRIDS[kind](**fields)
