"""Read the time of each row from the time columns of a table."""

import numpy as np
import pandas as pd

from armaspec.errors import InputError
from armaspec.series.reading.cells import without_missing
from armaspec.series.reading.table import Table, listing, loose
from armaspec.series.reading.timecolumns import OPTION, TIME_NAME, first_cell, part_named, part_numbers
from armaspec.series.time.dates import is_clock, parse_times, unpack_number_dates
from armaspec.series.time.units import FIRST_YEAR, LAST_YEAR


def read_times(table: Table, numbers: list[int], dayfirst: bool | None) -> pd.Index:
    """One time for each row, missing where the row has none."""
    if len(numbers) == 1:
        return _one_column(table, numbers[0], dayfirst).rename(
            table.names[numbers[0]] if table.has_header else None
        )
    *leading, last = numbers
    if is_clock(first_cell(table, last)):
        clock = without_missing(table.columns[last].astype("str"))
        within_day = parse_times("1970-01-01 " + clock, table.where) - pd.Timestamp(0)
    elif len(leading) == 1 and (table.kinds[leading[0]] == "time" or part_named(table, last) == "hour"):
        within_day = pd.to_timedelta(table.numbers(last), unit="h")
    else:
        return _assembled(table, numbers).rename("time")
    days = read_times(table, leading, dayfirst)
    if not isinstance(days, pd.DatetimeIndex):
        raise InputError(f"Column {table.names[leading[0]]!r} does not hold dates. Check {OPTION}.")
    return (days + within_day).rename("time")


def _one_column(table: Table, number: int, dayfirst: bool | None) -> pd.Index:
    column, name = table.columns[number], loose(table.names[number])
    if table.kinds[number] != "number":
        if isinstance(column.dtype, pd.StringDtype):
            return parse_times(without_missing(column), table.where, dayfirst)
        return pd.Index(column)
    values = column.to_numpy() if column.dtype == np.int64 else table.numbers(number)
    present = np.isfinite(values)
    if not present.any():
        return pd.Index(values)
    known = values[present]
    whole = (known % 1 == 0).all() and (known.dtype.kind == "i" or np.abs(known).max() < 2**53)
    index = pd.Index(known.astype(np.int64) if whole else known)
    if isinstance(column.dtype, pd.StringDtype) and column[present].str.fullmatch(r"\d\d\.\d{4}").all():
        months = column[present]  # 01.1990 is a month, not a fraction
        if months.str.fullmatch(r"(0[1-9]|1[0-2])\.(19|20)\d\d").all():
            return parse_times(without_missing(column), table.where)
    index = _counted_dates(unpack_number_dates(index), name)
    return (
        index
        if present.all()
        else pd.Index(pd.Series(index, np.flatnonzero(present)).reindex(range(len(values))))
    )


def _counted_dates(index: pd.Index, name: str) -> pd.Index:
    """Unix times, and the day numbers that a spreadsheet shows where a date has lost its format."""
    if index.dtype.kind not in "if":
        return index
    low, high = index.min(), index.max()
    if TIME_NAME.fullmatch(name) and name.startswith(("dat", "timestamp")) and low > 10_000 and high < 80_000:
        return pd.to_datetime(np.rint((index - 25_569) * 86_400).astype(np.int64), unit="s").as_unit("us")
    for scale in (1, 1000):  # seconds, milliseconds
        if TIME_NAME.fullmatch(name) and low > 1e8 * scale and high < 5e9 * scale:
            return pd.to_datetime(np.rint(index * (1e6 / scale)).astype(np.int64), unit="us")
    return index


def _assembled(table: Table, numbers: list[int]) -> pd.DatetimeIndex:
    columns = [part_numbers(table, number) for number in numbers]
    if np.nanmax(columns[1], initial=0) >= FIRST_YEAR:
        columns[:2], numbers = columns[1::-1], [numbers[1], numbers[0], *numbers[2:]]
    parts = pd.DataFrame(
        {"day": 1.0, **dict(zip(["year", "month", "day", "hour", "minute"], columns, strict=False))}
    )
    # Spreadsheets often give the year only where it changes.
    parts["year"] = parts["year"].ffill().where(parts["month"].notna())
    unnamed = part_named(table, numbers[1]) is None and first_cell(table, numbers[1]).isdecimal()
    marked = first_cell(table, numbers[1]).lower().startswith("q")
    if part_named(table, numbers[1]) == "quarter" or marked or (unnamed and parts["month"].max() == 4):
        parts["month"] = 3 * parts["month"] - 2
    complete = parts.notna().all(axis=1)
    plausible = parts["year"].between(1000, LAST_YEAR) & (parts.drop(columns="year") <= 60).all(axis=1)
    times = pd.to_datetime(parts[complete & plausible].astype(np.int64), errors="coerce").reindex(parts.index)
    if (wrong := complete & times.isna()).any():
        names = listing([table.names[number] for number in numbers])
        raise InputError(
            f"The columns {names} make no date in {table.where(int(np.argmax(wrong)))}. Check {OPTION}."
        )
    return pd.DatetimeIndex(times).as_unit("us")
