"""Dates from their year, month and day, and the century of years written with two digits."""

import numpy as np

# Two-digit years are placed so that the series ends in this year or in the 99 before it. It is fixed, so
# that a file always gives the same dates, and late enough for records that run up to the present.
LATEST_SHORT_YEAR = 2037
# Rows that are at most so many years apart can be followed through several centuries.
LONGEST_STEP_YEARS = 10


def calendar_days(years: np.ndarray, months: np.ndarray, days: np.ndarray) -> np.ndarray:
    """Dates as datetime64[D], with NaT where a part is NaN or the month has no such day."""
    valid = (years >= 1) & (years <= 9999) & (months >= 1) & (months <= 12) & (days >= 1) & (days <= 31)
    month_starts = np.where(valid, 12 * (years - 1970) + months - 1, 0).astype(np.int64).view("M8[M]")
    dates = month_starts.astype("M8[D]") + np.where(valid, days - 1, 0).astype(np.int64).view("m8[D]")
    return np.where(valid & (dates.astype("M8[M]") == month_starts), dates, np.datetime64("NaT", "D"))


def with_centuries(short_years: np.ndarray) -> np.ndarray:
    """Full years for years from 0 to 99, such that rows in time order stay in time order.

    >>> with_centuries(np.array([30, 60, 99, 1])).tolist()
    [1930, 1960, 1999, 2001]
    """
    if not len(short_years):
        return short_years
    jumps = np.diff(short_years, prepend=short_years[0])
    steps = min(jumps % 100, -(-jumps % 100), key=lambda steps: abs(steps.sum()))  # forwards or backwards
    if abs(steps.sum()) < 100 or np.abs(steps).max() <= LONGEST_STEP_YEARS:
        years = short_years[0] + np.cumsum(steps)
    else:
        # The rows are stacked or shuffled, so the series starts after the longest run of unused years.
        used = np.unique(short_years)
        first = used[np.argmax(np.diff(used, prepend=used[-1] - 100))]
        years = first + (short_years - first) % 100
    return years + 100 * ((LATEST_SHORT_YEAR - years.max()) // 100)
