"""Bring any pandas index to one of the kinds that have a grid: dates, periods, durations or numbers."""

import numpy as np
import pandas as pd

from armaspec.errors import InputError
from armaspec.series.time.dates import TEXT, looks_like_time, parse_times, unpack_number_dates
from armaspec.series.time.placement import row_number


def time_index(index: pd.Index) -> pd.Index | None:
    """The times that the index stands for, or None where its labels are not times."""
    if isinstance(index, pd.RangeIndex | pd.DatetimeIndex | pd.PeriodIndex | pd.TimedeltaIndex):
        return index
    if isinstance(index, pd.MultiIndex):
        raise InputError("The index has several levels. Select one series, and index it by time alone.")
    if index.dtype.kind in "iuf":
        if not isinstance(index.dtype, np.dtype):
            index = pd.Index(
                index.to_numpy(float if index.hasnans else None, na_value=np.nan), name=index.name
            )
        return unpack_number_dates(index)
    if isinstance(index, pd.IntervalIndex):
        return time_index(index.left)
    labels = index.dropna()
    if not len(labels) or not looks_like_time(str(labels[0])):
        return None
    if isinstance(labels[0], pd.Period):
        return pd.PeriodIndex(list(index), name=index.name)
    return parse_times(pd.Series(index.astype(object)).astype(TEXT), row_number).rename(index.name)


def refuse_shuffled_row_labels(index: pd.Index) -> None:
    """After `frame.sort_values("date")` the rows are in time order; after `frame.sample` the labels are."""
    if index.name is not None or index.dtype.kind != "i" or isinstance(index, pd.RangeIndex):
        return
    if not (index.is_monotonic_increasing or index.is_monotonic_decreasing) and index.min() == 0:
        raise InputError(
            "The index holds row numbers that are out of order or duplicate. Use y.sort_index() if they give "
            "the time order, or y.reset_index(drop=True) if the rows are in time order already."
        )
