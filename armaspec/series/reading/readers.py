"""Read series from files, on a regular grid with NaN at gaps."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from armaspec.errors import InputError
from armaspec.series.limits import check_length, check_regressor_count
from armaspec.series.numeric import check_values
from armaspec.series.reading.cells import without_missing
from armaspec.series.reading.selection import COLUMN, timed_rows, value_column, value_columns
from armaspec.series.reading.sources import Source, open_table
from armaspec.series.reading.table import Table
from armaspec.series.reading.timecolumns import time_columns
from armaspec.series.time.placement import Placement, RowNamer, by_position, place

MISSING_CODES = frozenset([-99, -99.9, -99.99, -999, -999.9, -999.99, -9999, -9999.9, -99999, -999999])

Column = str | int
Time = str | int | Sequence[str] | None


def read_series(
    source: Source,
    column: Column | None = None,
    *,
    time: Time = None,
    log: bool = False,
    dayfirst: bool | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
) -> pd.Series:
    """Read one series from a CSV or other text table, an Excel workbook, a Parquet or a .npy file.

    Parameters
    ----------
    source
        A path, "-" for standard input, an open file, or the name of a bundled series.
    column
        The column of values, by name or by number from 1. Needed where several could be meant.
    time
        The time column, several such as ``["year", "month"]``, or "none" to take the rows as evenly spaced.
    log
        Take natural logarithms.
    dayfirst, decimal, sheet
        The order of day and month, the decimal mark and the Excel sheet, where the file leaves them open.

    Returns
    -------
    pandas.Series
        Floats on a regular, increasing index, with NaN at gaps.
    """
    return read_table(source, column, time=time, log=log, dayfirst=dayfirst, decimal=decimal, sheet=sheet)[0]


def read_table(
    source: Source,
    column: Column | None = None,
    *,
    time: Time = None,
    exog: Column | Sequence[Column] = (),
    log: bool = False,
    dayfirst: bool | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
) -> tuple[pd.Series, pd.DataFrame | None]:
    """`read_series`, and the `exog` columns on the same index. `log` applies to the series alone."""
    table = open_table(source, [*_listed(column), *_listed(time), *_listed(exog)], decimal, sheet)
    regressors = [table.find(name, "--exog (exog=)") for name in _listed(exog)]
    check_regressor_count(len(regressors))
    chosen = [table.find(name, COLUMN) for name in _listed(column)]
    clock = time_columns(table, time, [*chosen, *regressors])
    number = chosen[0] if chosen else value_column(table, [*clock, *regressors])
    if number in regressors:
        raise InputError(f"Column {table.names[number]!r} cannot be both the series and in --exog (exog=).")
    table, times = timed_rows(table, clock, [number], dayfirst)
    placement, index = _placed(times, len(table.lines), table.where)
    name = table.names[number] if table.has_header else "y"
    series = _series(table.numbers(number), name, table.where, log, placement, index)
    if not regressors:
        return series, None
    matrix = placement.spread(np.column_stack([table.numbers(regressor) for regressor in regressors]))
    return series, pd.DataFrame(matrix, index, [table.names[regressor] for regressor in regressors])


def read_many(
    source: Source,
    columns: Column | Sequence[Column] | None = None,
    *,
    time: Time = None,
    by: Column | None = None,
    log: bool = False,
    dayfirst: bool | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
) -> dict[str, pd.Series | InputError]:
    """Read every numeric column as a series or, with `by`, one series for each name in that column.

    A series that cannot be used is returned as its error. A fault of the whole file is raised.
    """
    table = open_table(source, [*_listed(columns), *_listed(time), *_listed(by)], decimal, sheet)
    labels = [table.find(name, "--by (by=)") for name in _listed(by)]
    chosen = [table.find(name, COLUMN) for name in _listed(columns)]
    clock = time_columns(table, time, [*chosen, *labels])
    if not labels:
        numbers = list(dict.fromkeys(chosen)) or value_columns(table, clock)
        return _wide(*timed_rows(table, clock, numbers, dayfirst), numbers, log)
    if len(chosen) > 1:
        raise InputError("With --by (by=), name one column of values.")
    number = chosen[0] if chosen else value_column(table, [*clock, *labels])
    return _long(*timed_rows(table, clock, [number], dayfirst), number, labels[0], log)


def _wide(
    table: Table, times: pd.Index | None, numbers: list[int], log: bool
) -> dict[str, pd.Series | InputError]:
    placement, index = _placed(times, len(table.lines), table.where)
    found: dict[str, pd.Series | InputError] = {}
    for number in numbers:
        name = table.names[number]
        name = f"{name} (column {number + 1})" if name in found else name
        try:
            found[name] = _series(table.numbers(number), name, table.where, log, placement, index)
        except InputError as error:
            found[name] = error
    return found


def _long(
    table: Table, times: pd.Index | None, number: int, label: int, log: bool
) -> dict[str, pd.Series | InputError]:
    names = table.columns[label].astype("str").str.strip()  # "NA" is a name here
    nameless = (names.isna() | (names == "")).to_numpy()
    if nameless.any():
        stray = nameless & without_missing(table.columns[number].astype("str")).notna().to_numpy()
        if stray.any():
            raise InputError(
                f"There is a value but no name of a series in {table.where(int(np.argmax(stray)))}."
            )
    values_in = _row_reader(table, number)
    grids: dict[bytes, tuple[Placement, pd.Index]] = {}  # most series share their times
    codes = np.zeros(len(names), int) if times is None else pd.factorize(times)[0]
    found: dict[str, pd.Series | InputError] = {}
    for name, rows in names.groupby(names.mask(nameless), sort=False).indices.items():

        def where(row: int, rows: np.ndarray = rows) -> str:
            return table.where(rows[row])

        try:
            if (key := codes[rows].tobytes()) not in grids:
                grids[key] = _placed(None if times is None else times[rows], len(rows), where)
            found[name] = _series(values_in(rows), name, where, log, *grids[key])
        except InputError as error:
            found[name] = error
    return found


def _row_reader(table: Table, number: int) -> Callable[[np.ndarray], np.ndarray]:
    """Parse the column once or, if it has a bad cell, series by series, so that only one of them fails."""
    try:
        return table.numbers(number).__getitem__
    except InputError:
        return lambda rows: table.numbers(number, rows)


def _listed(names: Column | Sequence[Column] | None) -> list[str]:
    if names is None:
        return []
    return [str(name) for name in ([names] if isinstance(names, str | int | np.integer) else names)]


def _placed(times: pd.Index | None, rows: int, where: RowNamer) -> tuple[Placement, pd.Index]:
    check_length(rows)
    placement = by_position(rows) if times is None else place(times, where)
    return placement, placement.grid.times(0, placement.length).rename(None if times is None else times.name)


def _series(
    values: np.ndarray, name: str, where: RowNamer, log: bool, placement: Placement, index: pd.Index
) -> pd.Series:
    check_values(values, f"The series {name!r}", where)
    _refuse_missing_code(values, name, where)
    if log:
        if (values <= 0).any():
            row = int(np.argmax(values <= 0))
            raise InputError(
                f"--log (log=True) needs positive values, but {name!r} is {values[row]:g} in {where(row)}."
            )
        values = np.log(values)
    return pd.Series(placement.spread(values), index, name=name, copy=True)


def _refuse_missing_code(values: np.ndarray, name: str, where: RowNamer) -> None:
    """Archives write -999 for a gap. Read as a value, it would swamp the spectrum."""
    lowest = np.fmin.reduce(values)
    if lowest in MISSING_CODES:
        others = values[values > lowest]
        if len(others) > 4 and others.min() - lowest > 2 * np.ptp(others):
            raise InputError(
                f"{name!r} is {lowest:g} in {where(int(np.argmax(values == lowest)))}, far below its "
                "other values, which looks like a code for a missing value. Replace it with NA."
            )
