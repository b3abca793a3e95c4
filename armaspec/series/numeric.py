"""Turn what users pass as numbers into float64, or say why it cannot be done."""

import decimal
import numbers
from collections.abc import Mapping, Sized
from typing import Any, cast

import numpy as np
import pandas as pd

from armaspec.errors import InputError
from armaspec.series.limits import check_length
from armaspec.series.time.placement import RowNamer, row_number


def as_floats(data: Any, what: str) -> np.ndarray:
    """One-dimensional data as float64 with NaN at gaps. May share memory with `data`."""
    if isinstance(data, str | bytes) or hasattr(data, "__fspath__"):
        raise InputError(f"{what} must be numeric, not text. Read a file with armaspec.read_series first.")
    if isinstance(data, Mapping | set) or not isinstance(data, Sized) or getattr(data, "ndim", 1) == 0:
        raise InputError(f"{what} must be an array, list or Series of numbers, not {type(data).__name__}.")
    check_length(len(data), what)
    if isinstance(data, pd.Series | pd.Index) and data.dtype.kind in "fiub":
        return data.to_numpy(dtype=float, na_value=np.nan)
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise InputError(f"{what} must be one-dimensional, but it holds nested lists.") from error
    if array.ndim != 1:
        raise InputError(f"{what} must be one-dimensional, but its shape is {array.shape}. Pass one column.")
    if array.dtype.kind == "c":
        raise InputError(f"{what} is complex. Pass its real part, imaginary part or modulus.")
    if array.dtype.kind in "mM":
        raise InputError(f"{what} must be numeric, but it holds times. Make them the index of a Series.")
    if array.dtype.kind not in "fiub":
        array = _object_floats(np.asarray(data, dtype=object), what)
    masked = np.ma.is_masked(data) if isinstance(data, np.ma.MaskedArray) else False
    array = array.astype(float, copy=masked)
    if masked:
        array[np.ma.getmaskarray(cast(np.ndarray, data))] = np.nan
    return array


def _object_floats(cells: np.ndarray, what: str) -> np.ndarray:
    present = ~pd.isna(cells)
    for row in np.flatnonzero(present).tolist():
        if not isinstance(cells[row], numbers.Real | decimal.Decimal | np.bool_):
            kind = "complex" if isinstance(cells[row], complex) else "non-numeric"
            raise InputError(
                f"{what} must be numeric, but {row_number(row)} holds the {kind} {cells[row]!r:.60}."
            )
    values = np.full(len(cells), np.nan)
    try:
        values[present] = cells[present]
    except OverflowError as error:
        raise InputError(f"{what} holds a number too large for floating point.") from error
    return values


def check_values(
    values: np.ndarray, what: str, where: RowNamer = row_number, may_be_blank: bool = False
) -> None:
    """Refuse a series that is empty or anywhere infinite, or all missing unless it ``may_be_blank``."""
    if not len(values):
        raise InputError(f"{what} is empty.")
    # fmin and fmax skip NaN and need no temporary array.
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if np.isnan(low) and not may_be_blank:
        raise InputError(f"{what} has no observations: all {len(values):,} values are missing.")
    if low == -np.inf or high == np.inf:
        row = int(np.argmax(np.isinf(values)))
        raise InputError(f"{what} is infinite in {where(row)}. Mark a missing value with NaN.")
