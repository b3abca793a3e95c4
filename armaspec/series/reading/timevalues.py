"""Read the times in one column."""

import numpy as np
import pandas as pd

from armaspec.series.reading.cells import without_missing
from armaspec.series.reading.table import Column, Table, loose
from armaspec.series.time.dates import parse_times, unpack_number_dates
from armaspec.series.time.units import DAY, known_unit, unit_in_name

# Spreadsheet day numbers from 1927 to 2119, and Unix times from 1973 to 2128: too large to be years.
DAY_NUMBERS = (10_000, 80_000)
UNIX_SECONDS = (1e8, 5e9)


def column_times(table: Table, column: Column, dayfirst: bool | None) -> pd.Index:
    """The dates, durations or numbers of a column, missing where a row has none."""
    # 01.1990 is a month, not a fraction.
    dotted_months = column.is_text and column.cells.str.fullmatch(r"((0[1-9]|1[0-2])\.(19|20)\d\d)?").all()
    if column.is_text and (column.kind != "number" or dotted_months):
        times = parse_times(without_missing(column.cells), table.where, dayfirst)
    elif column.kind != "number":
        times = pd.Index(column.cells)
    else:
        values = column.cells.to_numpy() if column.cells.dtype == np.int64 else table.numbers(column)
        present = np.isfinite(values)
        times = _number_times(values[present], loose(column.title), table.day_zero)
        if not present.all():
            times = pd.Index(pd.Series(times, np.flatnonzero(present)).reindex(range(len(values))))
    return times.rename(_name_with_unit(column))


def _number_times(values: np.ndarray, name: str, day_zero: pd.Timestamp) -> pd.Index:
    """Dates where the numbers spell or count them, and otherwise the numbers."""
    if not len(values):
        return pd.Index(values)
    whole = (values % 1 == 0).all() and (values.dtype.kind == "i" or np.abs(values).max() < 2**53)
    index = unpack_number_dates(pd.Index(values.astype(np.int64) if whole else values))
    if isinstance(index, pd.DatetimeIndex):
        return index
    if (
        name.startswith(("dat", "timestamp"))
        and DAY_NUMBERS[0] < index.min()
        and index.max() < DAY_NUMBERS[1]
    ):
        seconds = np.rint(values * DAY).astype(np.int64)
        return pd.DatetimeIndex(day_zero.to_datetime64().astype("M8[us]") + seconds.view("m8[s]"))
    if any(word in name for word in ("time", "dat", "epoch", "zeit", "seconds")):
        for per_second in (1, 1000):
            if UNIX_SECONDS[0] < index.min() / per_second and index.max() / per_second < UNIX_SECONDS[1]:
                return pd.DatetimeIndex(np.rint(values * (1e6 / per_second)).astype(np.int64).view("M8[us]"))
    return index


def _name_with_unit(column: Column) -> str | None:
    """The title, with the unit that a row of the header gives, as in "Time (ms)"."""
    units = [unit for alias in column.aliases if known_unit(unit := alias.strip("()[]"))]
    if units and column.kind == "number" and unit_in_name(column.title) is None:
        return f"{column.title} ({units[0]})"
    return column.title or None
