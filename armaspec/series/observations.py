"""The one form in which a series reaches the models."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from armaspec.errors import InputError
from armaspec.series.exog import aligned_exog
from armaspec.series.limits import check_length
from armaspec.series.numeric import as_floats, check_values
from armaspec.series.time.axis import TimeAxis
from armaspec.series.time.indexes import refuse_shuffled_row_labels, time_index
from armaspec.series.time.placement import by_position, place

SEVERAL = (
    "For one spectrum from several samples of a process, use fit(y, segments=True); "
    "for a spectrum of each series, use fit_many."
)


@dataclass(frozen=True, eq=False)
class Observations:
    """A series on its full regular grid, with NaN at gaps, and its (n, k) regressors.

    Segments are independent samples of one process. They stand end to end, each from its own start.
    """

    values: np.ndarray
    name: str
    axis: TimeAxis
    exog: np.ndarray
    exog_names: tuple[str, ...]
    segment_starts: tuple[int, ...] = (0,)

    @cached_property
    def segments(self) -> list[slice]:
        """Where each segment stands in ``values``. An ordinary series has one."""
        return [slice(*ends) for ends in pairwise([*self.segment_starts, len(self.values)])]

    def segment(self, number: int) -> "Observations":
        """One segment as a series of its own."""
        own = self.segments[number]
        axis = self.axis.segment(number)
        return replace(self, values=self.values[own], axis=axis, exog=self.exog[own], segment_starts=(0,))


def as_observations(
    y: Any, exog: Any = None, fs: float | None = None, unit: str | None = None, may_be_blank: bool = False
) -> Observations:
    """Check a series and its regressors, sort them, and put them on a regular grid.

    Parameters
    ----------
    y
        An array, masked array, list, pandas Series, one-column DataFrame or one-dimensional DataArray.
    exog
        An array, Series, DataFrame, dict of columns or DataArray. Where both it and `y` have times they are
        aligned on them; otherwise row by row.
    fs, unit
        Samples per unit of time, and that unit. By default both come from the index.
    may_be_blank
        Whether every value may be missing, as in one segment among others.
    """
    y = _one_series(y)
    name = str(y.name) if isinstance(y, pd.Series) and y.name is not None else "y"
    rows = as_floats(y, "The series")
    check_values(rows, "The series", may_be_blank=may_be_blank)
    times = time_index(y.index) if isinstance(y, pd.Series) else None
    if times is None:
        placement, time_name = by_position(len(rows)), None
    else:
        refuse_shuffled_row_labels(times)
        placement, time_name = place(times), None if times.name is None else str(times.name)
    axis = TimeAxis.on_grid(placement.grid, placement.length, time_name, fs, unit)
    values = placement.spread(rows)
    if values is rows and _may_share_memory(rows, y):
        values = values.copy()
    if exog is None:
        return Observations(values, name, axis, np.empty((len(values), 0)), ())
    return Observations(values, name, axis, *aligned_exog(exog, values, times, placement, axis))


def _one_series(y: Any) -> Any:
    if isinstance(y, pd.DataFrame):
        if y.shape[1] != 1:
            raise InputError(
                f"The series must be one-dimensional, but the DataFrame has {y.shape[1]} columns. "
                f"Pass one of them, with the times as its index. {SEVERAL}"
            )
        return y.iloc[:, 0]
    if isinstance(y, xr.DataArray):
        if y.ndim != 1:
            raise InputError(
                f"The series must be one-dimensional, but it has the dimensions {y.dims}. {SEVERAL}"
            )
        check_length(y.size)
        return pd.Series(y.to_numpy(), index=y.indexes.get(y.dims[0]), name=y.name, copy=False)
    is_nested = (
        isinstance(y, list | tuple)
        and len(y) > 0
        and isinstance(y[0], list | tuple | np.ndarray | pd.Series | xr.DataArray)
    )
    if is_nested or (isinstance(y, np.ndarray) and y.ndim > 1):
        found = "it is a list of series" if is_nested else f"its shape is {y.shape}"
        raise InputError(f"The series must be one-dimensional, but {found}. Pass one column. {SEVERAL}")
    return y


def _may_share_memory(rows: np.ndarray, y: Any) -> bool:
    """False only where converting `y` has made a copy already."""
    if isinstance(y, np.ndarray):
        return np.may_share_memory(rows, y)
    converted = isinstance(y, pd.Series) and y.dtype.kind in "fiub" and y.dtype.type is not np.float64
    return not (converted and rows.flags.writeable)
