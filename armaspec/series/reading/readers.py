"""Read series from files, on a regular grid with NaN at gaps."""

from typing import Any

import pandas as pd

from armaspec.errors import InputError
from armaspec.series.reading.assembly import read_all, read_one, read_segments
from armaspec.series.reading.codes import Missing
from armaspec.series.reading.description import only_series
from armaspec.series.reading.options import ColumnName, ColumnNames, ReadOptions
from armaspec.series.reading.sources import Source


def read_series(
    source: Source,
    column: ColumnName | None = None,
    *,
    time: ColumnNames = None,
    log: bool = False,
    dayfirst: bool | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
    missing: Missing = None,
    skip: int | None = None,
    segments: ColumnName | None = None,
) -> Any:
    """Read one series from a text table, a workbook, or a Parquet, .npy, WAV, EDF, MATLAB or netCDF file.

    Parameters
    ----------
    source
        A path, "-" for standard input, an open file, or the name of a bundled series.
    column
        The column, channel or variable, by name or by number from 1. Needed where several could be meant.
    time
        The time column, several such as ``["year", "month"]``, "none" to take the rows as evenly spaced, or
        "across" where twelve unnamed columns are the months of each year.
    log
        Take natural logarithms.
    dayfirst, decimal, sheet
        The order of day and month, the decimal mark and the sheet, where the file leaves them open.
    missing
        A number or word that marks a gap, or a list of them. "none" says that a value such as -999 is data.
    skip
        The number of lines to pass over at the top.
    segments
        The column of a long table that says to which segment each row belongs.

    Returns
    -------
    pandas.Series
        Floats on a regular, increasing index, with NaN at gaps. With ``segments``, a list of them in the
        order of the file, for ``fit(y, segments=True)``.

    Examples
    --------
    >>> import io
    >>> read_series(io.StringIO("year,flow\\n1990,4.5\\n1991,-99\\n1993,6"), missing=-99).to_dict()
    {1990: 4.5, 1991: nan, 1992: nan, 1993: 6.0}
    """
    options = ReadOptions(
        time=time, log=log, dayfirst=dayfirst, decimal=decimal, sheet=sheet, missing=missing, skip=skip
    )
    if segments is not None:
        return [reading.series for reading in read_segments(source, column, None, segments, options).values()]
    return read_one(source, column, None, options).series


def read_table(
    source: Source,
    column: ColumnName | None = None,
    *,
    exog: ColumnNames = (),
    segments: ColumnName | None = None,
    **options: Any,
) -> tuple[Any, Any]:
    """`read_series`, with its keywords, and the `exog` columns on the same index. `log` spares the `exog`.

    The regressors are a DataFrame, or None if none was named. With `segments`, both results are lists.
    """
    if segments is None:
        reading = read_one(source, column, exog, ReadOptions(**options))
        return reading.series, reading.exog
    readings = list(read_segments(source, column, exog, segments, ReadOptions(**options)).values())
    tables = None if readings[0].exog is None else [reading.exog for reading in readings]
    return [reading.series for reading in readings], tables


def read_many(
    source: Source, columns: ColumnNames = None, *, by: ColumnName | None = None, **options: Any
) -> dict[str, pd.Series | InputError]:
    """Read every numeric column as a series or, with `by`, one series for each name in that column.

    The other keywords are those of `read_series`. A series that cannot be used is returned as its error. A
    fault of the whole file is raised.
    """
    return only_series(read_all(source, columns, by, ReadOptions(**options)))
