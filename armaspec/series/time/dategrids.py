"""Find the regular grid on which increasing dates or durations lie."""

import contextlib
import datetime
from collections.abc import Callable

import numpy as np
import pandas as pd

from armaspec.errors import InputError
from armaspec.series.time.grids import Calendar, Grid, Months, Ticks, ticks_per_second
from armaspec.series.time.spacing import OffGrid, exact_spacing, is_even, rounded_spacing
from armaspec.series.time.units import DAY

Found = tuple[Grid, np.ndarray | None]
# Monthly stamps such as the last trading day, or the middle of the month, wander by a few days.
MONTHLY_SCATTER_DAYS = 4
# pandas builds most calendars one date at a time.
LONGEST_CALENDAR_SEARCH = 20_000


def zone_name(index: pd.DatetimeIndex) -> str | None:
    zone = index.tz
    if zone is None:
        return None
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return str(name)
    if (offset := zone.utcoffset(None)) is not None:
        return str(datetime.timezone(offset))
    if "zoneinfo/" in (path := getattr(zone, "_filename", "")):  # dateutil keeps only the file's name
        return str(path.rpartition("zoneinfo/")[2])
    raise InputError(f'The time zone {zone!r} has no name. Convert it, as in y.tz_convert("Europe/Paris").')


def even_grid(index: pd.DatetimeIndex | pd.TimedeltaIndex) -> Ticks | None:
    """The quick, common case: a constant step that no calendar can affect."""
    ticks, day = index.asi8, DAY * ticks_per_second(index.unit)
    if len(ticks) < 2 or index[0] is pd.NaT:
        return None
    step = int(ticks[1]) - int(ticks[0])
    zoned = isinstance(index, pd.DatetimeIndex) and index.tz is not None
    if not 0 < step < (day - day // 24 if zoned else 28 * day):
        return None
    if isinstance(index.freq, pd.offsets.Tick | pd.offsets.Day) or (index.freq is None and is_even(ticks)):
        return _ticks(index, step)
    return None


def duration_grid(index: pd.TimedeltaIndex) -> Found:
    with contextlib.suppress(OffGrid):
        step, positions = exact_spacing(index.asi8)
        return _ticks(index, step), positions
    return _rounded_ticks(index)


def date_grid(index: pd.DatetimeIndex) -> Found:
    wall, zone = index.tz_localize(None), zone_name(index)
    if index.freq is not None and (grid := _declared_calendar(wall, index.freq, zone)):
        return grid, None
    if len(index) == 1:
        return Ticks(int(wall.asi8[0]), DAY * ticks_per_second(wall.unit), wall.unit, "wall", zone), None
    monthly = np.median(np.diff(wall.asi8[:1000])) >= 27 * DAY * ticks_per_second(wall.unit)
    readings: list[Callable[[], Found]] = [
        lambda: _months(wall, zone, scatter=0),
        lambda: _days(wall, zone),
        lambda: _exact_ticks(index, index),
        lambda: _exact_ticks(wall, index),
        lambda: _named_calendar(wall, zone),
        lambda: _months(wall, zone, scatter=MONTHLY_SCATTER_DAYS),
        lambda: _rounded_ticks(index),
    ]
    if not monthly:
        del readings[5], readings[0]
    strays = []
    for reading in readings:
        try:
            return reading()
        except OffGrid as stray:
            strays.append(stray.position)
    # The reading that held longest is the one that was meant.
    raise OffGrid(max(strays))


def _ticks(index: pd.DatetimeIndex | pd.TimedeltaIndex, step: int | float) -> Ticks:
    if isinstance(index, pd.TimedeltaIndex):
        return Ticks(int(index.asi8[0]), step, index.unit, "elapsed", None)
    zone = zone_name(index)
    return Ticks(int(index.asi8[0]), step, index.unit, "wall" if zone is None else "utc", zone)


def _exact_ticks(clock: pd.DatetimeIndex, index: pd.DatetimeIndex) -> Found:
    step, positions = exact_spacing(clock.asi8)
    if step == DAY * ticks_per_second(index.unit) and clock.tz is None:
        raise OffGrid(1)  # whole days were tried already
    kind = "wall" if clock.tz is None else "utc"
    return Ticks(int(clock.asi8[0]), step, index.unit, kind, zone_name(index)), positions


def _rounded_ticks(index: pd.DatetimeIndex | pd.TimedeltaIndex) -> Found:
    per_second = ticks_per_second(index.unit)
    elapsed = index.asi8 - index.asi8[0]
    if not (elapsed % (DAY * per_second)).any():
        raise OffGrid(1)  # whole days do not jitter
    quantum = next(
        q for q in (10**power for power in range(9, -1, -1)) if q <= per_second and not (elapsed % q).any()
    )
    # Seconds suit a rate such as 256 Hz, and minutes a step such as 86,400 seconds.
    scale = per_second * (60 if np.median(np.diff(elapsed)) > 59 * per_second else 1)
    step, positions = rounded_spacing(elapsed / scale, quantum / scale if quantum < per_second else 0.0)
    step *= scale
    return _ticks(index, round(step) if abs(step - round(step)) < 1e-13 * step else step), positions


def _whole_days(wall: pd.DatetimeIndex) -> tuple[np.ndarray, int]:
    """Days since 1970, and the time of day that they share."""
    days, times = np.divmod(wall.asi8, DAY * ticks_per_second(wall.unit))
    if (times != times[0]).any():
        raise OffGrid(int(np.argmax(times != times[0])))
    return days, int(times[0])


def _days(wall: pd.DatetimeIndex, zone: str | None) -> Found:
    days, _ = _whole_days(wall)
    dates = days.view("M8[D]")
    if np.is_busday(dates).all() and (np.diff(days) == 1).any():
        counts = np.busday_count(dates[0], dates)
        step, positions = exact_spacing(counts)
        if step == 1 and counts[-1] < days[-1] - days[0]:
            return Calendar(wall[0].isoformat(), "B", wall.unit, zone), positions
    step, positions = exact_spacing(days)
    return Ticks(
        int(wall.asi8[0]), step * DAY * ticks_per_second(wall.unit), wall.unit, "wall", zone
    ), positions


def _months(wall: pd.DatetimeIndex, zone: str | None, scatter: int) -> Found:
    months = wall.to_numpy().astype("M8[M]").view(np.int64)
    days, lengths = wall.day.to_numpy(), wall.days_in_month.to_numpy()
    time = int(wall.asi8[0] - wall[:1].normalize().asi8[0]) if scatter else _whole_days(wall)[1]
    usual_day = int(np.bincount(days).argmax())
    strays = []
    for day in (31, usual_day, int(days.max())):
        off = np.abs(days - np.minimum(day, lengths)) > scatter
        if not off.any():
            step, positions = exact_spacing(months)
            if scatter and day == 31 and (lengths - days).min() > 0:
                continue
            return Months(int(months[0]), int(step), day, time, wall.unit, zone), positions
        strays.append(int(np.argmax(off)))
    raise OffGrid(max(strays))


def _declared_calendar(
    wall: pd.DatetimeIndex, freq: pd.offsets.BaseOffset, zone: str | None
) -> Calendar | None:
    """The index's own `freq`, where its name and holidays describe it fully."""
    if isinstance(freq, pd.offsets.Tick | pd.offsets.Day) or freq.n < 1:
        return None
    weekmask = getattr(freq, "weekmask", None)
    holidays = tuple(str(day) for day in getattr(freq, "holidays", None) or ())
    grid = Calendar(wall[0].isoformat(), freq.freqstr, wall.unit, zone, weekmask, holidays)
    with contextlib.suppress(ValueError, TypeError):
        if grid.offset() == freq:
            return grid
    return None


def _named_calendar(wall: pd.DatetimeIndex, zone: str | None) -> Found:
    """Business month ends, half months and the like."""
    if not 3 <= len(wall) <= LONGEST_CALENDAR_SEARCH or not wall.is_unique:
        raise OffGrid(1)
    if wall.is_monotonic_increasing and (freq := pd.DatetimeIndex(wall, freq="infer").freq):
        return Calendar(wall[0].isoformat(), freq.freqstr, wall.unit, zone), None
    if 12 <= (wall[-1] - wall[0]).days / (len(wall) - 1) <= 62:
        for name in ("BME", "BMS", "SMS", "SME", "SMS-16"):
            positions = pd.date_range(wall[0], wall[-1], freq=name, unit=wall.unit).get_indexer(wall)
            if positions.min() == 0 and np.median(np.diff(positions)) == 1:
                return Calendar(wall[0].isoformat(), name, wall.unit, zone), positions
    raise OffGrid(1)
