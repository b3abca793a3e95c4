"""Read a column of times. Day and month are told apart by the values and their spacing, never guessed."""

import contextlib
import re

import numpy as np
import pandas as pd

from armaspec.errors import InputError
from armaspec.series.time.calendar import calendar_days, with_centuries
from armaspec.series.time.placement import RowNamer, filled_share
from armaspec.series.time.spellings import ORDERS, read_date
from armaspec.series.time.units import FIRST_YEAR, LAST_YEAR

# The dtype that pandas 3 calls "str", spelled so that pandas 2 knows it too.
TEXT = pd.StringDtype("pyarrow", na_value=np.nan)
_ZONE = r"(?:Z|UTC|GMT)?(?P<offset>[+-]\d\d(?::?\d\d)?)?"
_CLOCK = (
    r"(?P<hour>\d{1,3}):(?P<minute>\d\d)(?::(?P<second>\d\d))?(?P<fraction>[.,]\d+)?\s*"
    rf"(?:(?P<half>[AaPp])\.?[Mm]\.?)?\s*{_ZONE}"
)
_STAMP = re.compile(rf"^(?:(?P<date>.+?)(?:,?\s+|T|_))??{_CLOCK}$")
_DURATION = re.compile(r"-?\d+ days?,? \+?\d\d?:\d\d:\d\d(\.\d+)?")
_SPLIT_YEAR = re.compile(r"(\d{4})[-/–](\d\d)?(\d\d)")
_ISO = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?"


class AmbiguousDates(InputError):
    """Day and month can be in either order. `readings` holds the dates in each."""

    readings: tuple[pd.DatetimeIndex, ...] = ()


def looks_like_time(text: str) -> bool:
    """Whether the text is a date, a clock time, both, or a duration."""
    text = text.strip()
    if len(text) > 60:
        return False
    if _is_split_year(text):
        return True
    stamp = _STAMP.match(text)
    date = stamp["date"] if stamp else text
    return not date or bool(_DURATION.fullmatch(text)) or any(read_date(date, order) for order in ORDERS)


def _is_split_year(text: str) -> bool:
    """A financial or water year, such as 1990/91."""
    match = _SPLIT_YEAR.fullmatch(text)
    return match is not None and (int(match[1]) + 1) % 100 == int(match[3])


def _are_split_years(spellings: list[str]) -> bool:
    """One alone, such as 2000/01, is more likely a month."""
    return len(spellings) > 1 and all(map(_is_split_year, spellings))


def is_clock(text: str) -> bool:
    """Whether the text is a time of day without a date."""
    return re.fullmatch(_CLOCK, text.strip()) is not None


def clock_seconds(texts: pd.Series) -> np.ndarray:
    """The seconds since midnight of each time of day, and -1 for any other text."""
    parts = _stamp_parts(texts)
    return np.where(
        parts["hour"].notna() & parts["date"].isna(), _clock(parts) / np.timedelta64(1, "s"), -1.0
    )


def parse_times(cells: pd.Series, where: RowNamer, dayfirst: bool | None = None) -> pd.Index:
    """Dates, or durations where there are only clock times. Missing cells become NaT."""
    rows = np.flatnonzero(cells.notna())
    texts = cells.iloc[rows].str.strip().reset_index(drop=True)
    times = _parse_texts(texts, lambda rank: where(int(rows[rank])), dayfirst)
    ranks = np.full(len(cells), -1)
    ranks[rows] = np.arange(len(rows))
    return times.take(ranks, allow_fill=True, fill_value=pd.NaT)


def _parse_texts(texts: pd.Series, where: RowNamer, dayfirst: bool | None) -> pd.Index:
    if texts.str.fullmatch(_SPLIT_YEAR.pattern).all() and _are_split_years(texts.unique().tolist()):
        return pd.DatetimeIndex(pd.to_datetime(texts.str[:4], format="%Y"))
    with contextlib.suppress(ValueError):  # the general path names the bad row
        if texts.str.fullmatch(_ISO).all():
            return pd.DatetimeIndex(pd.to_datetime(texts, format="ISO8601"))
        if _DURATION.fullmatch(texts[0]):
            return pd.TimedeltaIndex(pd.to_timedelta(texts))
    parts = _stamp_parts(texts) if texts.str.contains(":").any() else None
    if parts is None or parts["hour"].isna().all():
        return _dates(texts, np.timedelta64(0, "us"), where, dayfirst)
    clock = _clock(parts)
    dates = parts["date"].where(parts["hour"].notna(), texts)
    if dates.isna().all():
        # A clock that falls back by most of a day has passed midnight.
        falls = np.diff(clock, prepend=clock[0]) < np.timedelta64(-12, "h")
        return pd.TimedeltaIndex(clock + np.cumsum(falls) * np.timedelta64(1, "D"))
    if (beyond := clock > np.timedelta64(24, "h")).any():
        raise _unreadable(texts, int(np.argmax(beyond)), where)
    local = _dates(dates.fillna(texts), clock, where, dayfirst)
    # Dates at one time of day stay local, whatever daylight saving does to their offset.
    if parts["offset"].nunique() <= 1 or (clock == clock[0]).all():
        return local
    offset = (
        parts["offset"].fillna("+00").str.replace(":", "").str.pad(5, "right", "0").astype(int).to_numpy()
    )
    minutes = np.sign(offset) * (abs(offset) // 100 * 60 + abs(offset) % 100)
    return (local - minutes.astype("m8[m]")).tz_localize("UTC")


def _stamp_parts(texts: pd.Series) -> pd.DataFrame:
    codes, distinct = pd.factorize(texts)
    return pd.Series(distinct).str.extract(_STAMP.pattern).take(codes).reset_index(drop=True)


def _clock(parts: pd.DataFrame) -> np.ndarray:
    hour, minute, second = (
        parts[name].astype(float).fillna(0).to_numpy() for name in ("hour", "minute", "second")
    )
    hour = np.where(parts["half"].isna(), hour, hour % 12 + 12 * parts["half"].isin(["p", "P"]))
    fraction = parts["fraction"].str.replace(",", ".").astype(float).fillna(0).to_numpy()
    stopwatch = parts["second"].isna().all() and parts["fraction"].notna().any()  # mm:ss.f
    seconds = 60 * hour + minute if stopwatch else 3600 * hour + 60 * minute + second
    return np.rint((seconds + fraction) * 1e6).astype(np.int64).view("m8[us]")


def _dates(
    texts: pd.Series, clock: np.ndarray | np.timedelta64, where: RowNamer, dayfirst: bool | None
) -> pd.DatetimeIndex:
    codes, distinct = pd.factorize(texts)
    orders = ORDERS if dayfirst is None else ("dmy",) if dayfirst else ("mdy",)
    spellings = distinct.tolist()
    readings: dict[str, pd.DatetimeIndex] = {}
    failures = []
    for order in orders:
        days = _days(spellings, codes, order)
        if np.isnat(days).any():
            failures.append(int(np.argmax(np.isnat(days))))
            continue
        reading = pd.DatetimeIndex(days.astype("M8[us]") + clock)
        if not any(reading.equals(other) for other in readings.values()):
            readings[order] = reading
    if not readings:
        raise _unreadable(texts, max(failures), where)
    chosen = next(iter(readings.values())) if len(readings) == 1 else _most_regular(readings, texts, where)
    _refuse_days_without_year(texts, chosen, where)
    return chosen


def _days(spellings: list[str], codes: np.ndarray, order: str) -> np.ndarray:
    """The day of each row, whose text is `spellings[code]`, and NaT where that is no date in this order."""
    unreadable = (np.nan, np.nan, np.nan, False)
    written = np.array([read_date(text, order) or unreadable for text in spellings], dtype=float)
    years, months, days, lacks_century = written[codes].T
    years[lacks_century == 1] = with_centuries(years[lacks_century == 1])
    return calendar_days(years, months, days)


def _unreadable(texts: pd.Series, row: int, where: RowNamer) -> InputError:
    return InputError(
        f"Cannot read {texts[row]!r:.60} in {where(row)} as a date like the others. Correct it, or choose "
        "another time column, or none, with --time (time=)."
    )


def _most_regular(
    readings: dict[str, pd.DatetimeIndex], texts: pd.Series, where: RowNamer
) -> pd.DatetimeIndex:
    shares = {order: filled_share(times) for order, times in readings.items()}
    # A two-digit year comes first only where nothing else makes sense.
    if "ymd" in shares and shares["ymd"] <= 2 * max(
        share for order, share in shares.items() if order != "ymd"
    ):
        del shares["ymd"]
    best, *others = sorted(shares, key=shares.__getitem__, reverse=True)
    if not others or shares[best] > 2 * shares[others[0]]:
        return readings[best]
    row = int(np.argmax(readings[best] != readings[others[0]]))
    ambiguity = AmbiguousDates(
        f"Day and month cannot be told apart: {texts[row]!r} in {where(row)} is ambiguous, and "
        "the spacing does not settle it. Pass --dayfirst or --monthfirst (dayfirst=True or False)."
    )
    ambiguity.readings = tuple(readings[order] for order in shares)
    raise ambiguity


def _refuse_days_without_year(texts: pd.Series, times: pd.DatetimeIndex, where: RowNamer) -> None:
    """The days Jan 01, Jan 02, ... would otherwise pass for the years 2001, 2002, ..."""
    short = re.fullmatch(r"[^\W\d]+\W*\d\d|\d\d\W*[^\W\d]+", texts[0])
    if (
        short
        and times.nunique() > 1
        and (times.year % 100 <= 31).all()
        and np.mean(np.diff(times.unique().month) == 0) > 0.5
    ):
        raise InputError(
            f"The date {texts[0]!r} in {where(0)} is ambiguous. Write the year with four digits."
        )


def unpack_number_dates(index: pd.Index) -> pd.Index:
    """Dates written as numbers: 199001, 1990.01, 19900131 or 1990013123. Other numbers stay as they are."""
    first = float(index[0]) if len(index) else 0.0
    if index.dtype.kind == "f" and FIRST_YEAR <= first <= LAST_YEAR and first % 1 < 0.125:
        packed = index.to_numpy() * 100
        if np.nanmax(packed) - np.nanmin(packed) > 88 and (abs(packed - packed.round()) < 1e-6).all():
            dates = _packed_dates(packed.round(), "%Y%m")
            return index if dates is None else dates.rename(index.name)
    for digits, pattern in enumerate(("%Y%m", "%Y%m%d", "%Y%m%d%H", "%Y%m%d%H%M", "%Y%m%d%H%M%S"), start=1):
        if FIRST_YEAR <= first / 100**digits <= LAST_YEAR:
            dates = _packed_dates(index.to_numpy(), pattern)
            return index if dates is None else dates.rename(index.name)
    return index


def _packed_dates(numbers: np.ndarray, pattern: str) -> pd.DatetimeIndex | None:
    with contextlib.suppress(ValueError):
        for part in (numbers[:100], numbers):  # most plain numbers fail at once
            if not ((abs(part) < 1e15).all() and (part % 1 == 0).all()):
                return None
            dates = pd.to_datetime(part.astype(np.int64).astype(str), format=pattern)
        return dates
    return None
