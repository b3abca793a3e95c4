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
    "microsecond": 1e-6,
    "nanosecond": 1e-9,
    "business day": 7 * DAY / 5,
    **dict.fromkeys(["ka", "kyr"], 1e3 * YEAR),
    **dict.fromkeys(["Ma", "Myr"], 1e6 * YEAR),
}
ABBREVIATIONS = {
    **dict.fromkeys(["s", "sec", "secs", "hz"], "second"),
    **dict.fromkeys(["ms", "msec"], "millisecond"),
    **dict.fromkeys(["us", "μs", "usec"], "microsecond"),
    **dict.fromkeys(["ns", "nsec"], "nanosecond"),
    **dict.fromkeys(["ky", "kyrs"], "kyr"),
    **dict.fromkeys(["myr", "myrs"], "Myr"),
    "ma": "Ma",
    **dict.fromkeys(["min", "mins"], "minute"),
    **dict.fromkeys(["h", "hr", "hrs"], "hour"),
    **dict.fromkeys(["yr", "yrs", "jahr", "année", "annee", "año", "ano", "anno", "jaar"], "year"),
}
# Whole or decimal numbers within these bounds are taken for calendar years.
FIRST_YEAR, LAST_YEAR = 1500, 2200
UNKNOWN_UNIT = "time unit"
# Numbers under these names count rows, even where they could be years.
COUNTER_NAME = re.compile(
    r"unnamed: 0|index|id|no\.?|nr\.?|n|#|row|rownames|obs|sample( index| number)?", re.I
)
# Words that say from when a time is counted, as in "Age (ka BP)".
_ERAS = ("bp", "ago", "ad", "ce")


class Rate(NamedTuple):
    """`fs` samples in one `unit` of time."""

    fs: float
    unit: str


def known_unit(word: str) -> str | None:
    """The unit of time that a word or its abbreviation stands for."""
    word = word.strip().casefold()
    singular = word.removesuffix("s")
    return singular if singular in SECONDS_IN else ABBREVIATIONS.get(word)


def unit_in_name(name: str | None) -> str | None:
    """The unit that a column name such as "Year", "time_s" or "Time (ms)" ends with."""
    words = [word for word in re.findall(r"[^\W\d_]+", name or "") if word.casefold() not in _ERAS]
    return known_unit(words[-1]) if words else None


def plural(unit: str) -> str:
    """Words take an s. Symbols, such as "m", "ka" and "kyr", do not."""
    is_symbol = len(unit) <= 2 or not re.search("[aeiou]", unit, re.IGNORECASE)
    return unit if is_symbol or unit.endswith("s") else f"{unit}s"


def rate_of_duration(step: float, per_second: int = 1) -> Rate:
    """The rate of samples `step / per_second` seconds apart."""
    seconds = step / per_second
    if seconds < 60:
        fs = per_second / step
        return Rate(float(round(fs)) if math.isclose(fs, round(fs), rel_tol=1e-12) else fs, "second")
    unit = "hour" if seconds < 300 else "week" if seconds % (7 * DAY) == 0 else "day"
    return Rate(SECONDS_IN[unit] / seconds, unit)


def rate_of_offset(offset: pd.offsets.BaseOffset) -> Rate:
    """The rate of a pandas frequency."""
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


def rate_of_numbers(first: float, last: float, per_unit: float, name: str | None) -> Rate:
    """The rate of plain numbers from `first` to `last`, in the unit that their name or their size gives."""
    unit = unit_in_name(name)
    if unit is not None and SECONDS_IN[unit] < 1:
        return Rate(per_unit * round(1 / SECONDS_IN[unit]), "second")
    if unit is not None:
        return Rate(per_unit, unit)
    at_most_daily = per_unit <= 366
    if first >= FIRST_YEAR and last <= LAST_YEAR and at_most_daily and not COUNTER_NAME.fullmatch(name or ""):
        return Rate(per_unit, "year")
    return Rate(1.0, "sample") if per_unit == 1 else Rate(per_unit, UNKNOWN_UNIT)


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
