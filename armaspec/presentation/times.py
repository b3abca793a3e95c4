"""Times as people write them."""

from bisect import bisect_right

import numpy as np
import pandas as pd

from armaspec.results.posterior import Posterior
from armaspec.series import TimeAxis
from armaspec.series.time.units import FIRST_YEAR, LAST_YEAR, SECONDS_IN
from armaspec.types import Array

# A decimal year written to three places may fall this far short of the month or day that it means.
ROUNDING = 1e-3
MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
QUARTERS = ["Q1", "Q2", "Q3", "Q4"]
HOURS = [f"{hour:02}:00" for hour in range(24)]
# The pandas frequency of a year in this many equal parts.
PARTS_OF_A_YEAR = {4: "Q", 12: "M"}
DURATION_UNITS = ("day", "hour", "minute", "second")


def readable_times(axis: TimeAxis, times: pd.Index) -> pd.Index:
    """The axis' own or future times, with decimal years as months, quarters or days."""
    if axis.unit != "year" or times.dtype.kind != "f" or not 1 < axis.fs <= 366:
        return times
    if not FIRST_YEAR <= axis.grid.times(0, 1)[0] <= LAST_YEAR:
        return times
    since_1970 = times.to_numpy() - 1970
    if (freq := PARTS_OF_A_YEAR.get(round(axis.fs, 6))) is not None:  # type: ignore[call-overload]
        ordinals = np.floor((since_1970 + ROUNDING) * axis.fs).astype(np.int64)
        return pd.PeriodIndex.from_ordinals(ordinals, freq=freq, name=times.name)
    years = np.floor(since_1970).astype(np.int64)
    first, following = (year.astype("M8[Y]").astype("M8[D]").astype(np.int64) for year in (years, years + 1))
    days = first + np.floor((since_1970 - years) * (following - first) + ROUNDING).astype(np.int64)
    return pd.PeriodIndex.from_ordinals(days, freq="D", name=times.name)


def time_text(axis: TimeAxis, position: int) -> str:
    """The time at one position of the series."""
    return readable_times(axis, axis.grid.times(position, position + 1)).astype(str)[0]


def position_text(posterior: Posterior, position: int) -> str:
    """Where a point is: its date or time, or its number if the series has no times."""
    starts = posterior.observations.segment_starts
    number = bisect_right(starts, position) - 1
    axis = posterior.axis.segment(number)
    position -= starts[number]
    text = time_text(axis, position)
    if text == str(position) and axis.name is None:
        text = f"index {text}" + ("" if axis.fs == 1 else f" ({position / axis.fs:.6g} {axis.period_label})")
    return f"{text} of segment {number}" if posterior.is_segmented else text


def season_labels(axis: TimeAxis, positions: Array, period: float) -> dict[str, int]:
    """A name for each position in a season, with its index, in the calendar's order.

    The names are months, quarters, weekdays or hours if they tell the positions apart and come back after
    one period. Otherwise they count samples from the first.
    """
    times = readable_times(axis, axis.grid.times(0, int(2 * period) + 2))
    if isinstance(times, pd.DatetimeIndex | pd.PeriodIndex):
        fields = [
            (QUARTERS, times.quarter - 1),
            (MONTHS, times.month - 1),
            (WEEKDAYS, times.day_of_week),
            (HOURS, times.hour),
        ]
        for names, field in fields:
            codes = np.asarray(field)[positions]
            if len(set(codes)) == len(codes) and np.array_equal(codes, field[positions + round(period)]):
                return {names[codes[index]]: int(index) for index in np.argsort(codes)}
    return {str(position + 1): index for index, position in enumerate(positions)}


def duration_unit(durations: pd.TimedeltaIndex) -> str:
    """The longest unit of which the durations span a few."""
    seconds = (durations.max() - durations.min()).total_seconds()
    return next((unit for unit in DURATION_UNITS if seconds >= 3 * SECONDS_IN[unit]), "second")
