"""Turn the typed arrays of a binary file into tables, one for each set that shares its times."""

from collections.abc import Iterable
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from armaspec.errors import InputError
from armaspec.series import limits
from armaspec.series.reading.table import Column, Table
from armaspec.series.time.dates import TEXT


class Channels(NamedTuple):
    """Named arrays of one length, and their times if the file gives them."""

    arrays: list[tuple[str, Any]]
    times: pd.Index | None = None


def named_vectors(name: str, array: np.ndarray, labels: Iterable[object]) -> list[tuple[str, Any]]:
    """A vector under its name, or the columns of a matrix as name[label]."""
    if array.ndim == 1:
        return [(name, array)]
    return [(f"{name}[{label}]", column) for label, column in zip(labels, array.T, strict=False)]


def check_shape(shape: tuple[int, ...]) -> None:
    """Refuse an array over the limits, before it is loaded."""
    limits.check_length(max(shape), "The file")
    limits.check_cell_count(int(np.prod(shape)))


def as_tables(groups: Iterable[Channels]) -> list[Table]:
    """Number the columns in the order of the file, and join the groups that have the same times."""
    numbers = count(1)
    tables: dict[int, Table] = {}
    for arrays, times in groups:
        columns = [_column(next(numbers), name, array) for name, array in arrays]
        if columns and len(columns[0].cells):
            lines = pd.RangeIndex(1, len(columns[0].cells) + 1)
            key = -columns[0].number if times is None else id(times)
            tables.setdefault(key, Table([], lines, times=times)).columns.extend(columns)
    if not tables:
        raise InputError("The file is empty, or holds no vector of numbers.")
    return list(tables.values())


def _column(number: int, name: str, array: Any) -> Column:
    if isinstance(array, np.ndarray):
        array = array.astype(array.dtype.newbyteorder("="), copy=False)
    cells = pd.Series(array, copy=False).reset_index(drop=True)
    if isinstance(cells.dtype, pd.ArrowDtype):
        cells = pa.array(cells).to_pandas()
    if cells.dtype.kind == "c":
        raise InputError("The file holds complex numbers. Save their real part, imaginary part or modulus.")
    if cells.dtype.kind not in "fiubmM" and not isinstance(cells.dtype, pd.PeriodDtype):
        cells = cells.astype(object).astype(TEXT).fillna("")
    # The field of a struct, and any column of a matrix, also go by their bare names.
    return Column(number, cells, name, (name.rpartition(".")[2], name.partition("[")[0]))
