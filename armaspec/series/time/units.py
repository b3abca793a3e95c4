"""Sampling rates, and the unit of time in which people expect to read them."""

import math
import numbers
import re
from typing import NamedTuple

import pandas as pd

from armaspec.errors import InputError

DAY = 86_400
YEAR = 365.25 * DAY
SECONDS_IN = {
    "second": 1.0,
    "minute": 60.0,
    "hour": 3600.0,
    "day": DAY,
    "week": 7 * DAY,
    "month": YEAR / 12,
    "quarter": YEAR / 4,
    "year": YEAR,
    "millisecond": 1e-3,
    "business day": 7 * DAY / 5,
}
ABBREVIATIONS = {
    **dict.fromkeys(["s", "sec", "secs", "hz"], "second"),
    **dict.fromkeys(["ms", "msec"], "millisecond"),
    **dict.fromkeys(["min", "mins"], "minute"),
    **dict.fromkeys(["h", "hr", "hrs"], "hour"),
    **dict.fromkeys(["yr", "yrs", "jahr", "année", "annee", "año", "ano", "anno", "jaar"], "year"),
}
# Whole or decimal numbers within these bounds are taken for calendar years.
FIRST_YEAR, LAST_YEAR = 1500, 2200
UNKNOWN_UNIT = "time unit"


class Rate(NamedTuple):
    fs: float
    unit: str


def known_unit(word: str) -> str | None:
    word = word.strip().casefold()
    singular = word.removesuffix("s")
    return singular if singular in SECONDS_IN else ABBREVIATIONS.get(word)


def unit_in_name(name: str | None) -> str | None:
    """The unit that a column name such as "Year", "time_s" or "Time (ms)" ends with."""
    words = re.findall(r"[^\W\d_]+", name or "")
    return known_unit(words[-1]) if words else None


def rate_of_duration(step: float, per_second: int = 1) -> Rate:
    seconds = step / per_second
    if seconds < 60:
        fs = per_second / step
        return Rate(float(round(fs)) if math.isclose(fs, round(fs), rel_tol=1e-12) else fs, "second")
    unit = "hour" if seconds < 300 else "week" if seconds % (7 * DAY) == 0 else "day"
    return Rate(SECONDS_IN[unit] / seconds, unit)


def rate_of_offset(offset: pd.offsets.BaseOffset) -> Rate:
    if isinstance(offset, pd.offsets.Tick | pd.offsets.Day):
        return rate_of_duration(offset.nanos, 10**9)
    code = offset.rule_code.split("-")[0]
    if code in ("B", "C"):
        return Rate(1 / offset.n, "business day")
    if code in ("bh", "cbh"):
        return Rate(1 / offset.n, "business hour")
    if code == "W":
        return Rate(1 / offset.n, "week")
    for mark, per_year in (("SM", 24), ("M", 12), ("Q", 4), ("HY", 2), ("Y", 1)):
        if mark in code:
            return Rate(per_year / offset.n, "year")
    return Rate(1.0, "sample")


def rate_of_numbers(first: float, last: float, per_unit: float, name: str | None, counted: bool) -> Rate:
    """`counted` says that the numbers may be mere row numbers."""
    unit = unit_in_name(name)
    if unit == "millisecond":
        return Rate(1000 * per_unit, "second")
    if unit is not None:
        return Rate(per_unit, unit)
    if first >= FIRST_YEAR and last <= LAST_YEAR and per_unit <= 366:
        return Rate(per_unit, "year")
    return Rate(1.0, "sample") if counted else Rate(per_unit, UNKNOWN_UNIT)


def chosen_rate(natural: Rate, dated: bool, fs: float | None, unit: str | None) -> Rate:
    """The rate of the index, overruled by the user's `fs` and `unit`."""
    if unit is not None:
        if not isinstance(unit, str) or not unit.strip():
            raise InputError(f'unit must be a word such as "year" or "second", not {unit!r}.')
        unit = known_unit(unit) or unit.strip()
    if fs is not None:
        if isinstance(fs, bool) or not isinstance(fs, numbers.Real) or not 0 < fs < math.inf:
            raise InputError(
                f"fs (--fs) must be a positive, finite number of samples per unit time, not {fs!r}."
            )
        return Rate(float(fs), unit or _unit_matching(natural, fs) or (UNKNOWN_UNIT if dated else "second"))
    if unit is None or unit == natural.unit:
        return natural
    if unit == "sample":
        return Rate(1.0, unit)
    if natural.unit in SECONDS_IN and unit in SECONDS_IN:
        return Rate(natural.fs * SECONDS_IN[unit] / SECONDS_IN[natural.unit], unit)
    if dated:
        raise InputError(f"The dates do not say how many samples make one {unit}. Give fs (--fs) as well.")
    return Rate(natural.fs, unit)


def _unit_matching(natural: Rate, fs: float) -> str | None:
    """The unit that holds about `fs` samples: 365 daily or 252 trading-day samples make a year."""
    if natural.unit not in SECONDS_IN:
        return None
    span = fs * SECONDS_IN[natural.unit] / natural.fs
    return next((unit for unit, size in SECONDS_IN.items() if math.isclose(span, size, rel_tol=0.08)), None)
