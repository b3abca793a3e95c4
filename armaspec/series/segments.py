"""Several samples of one process, as one `Observations`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from armaspec.errors import InputError
from armaspec.series.limits import check_length
from armaspec.series.observations import Observations, as_observations
from armaspec.series.time.axis import TimeAxis
from armaspec.series.time.grids import Decimals, Integers, Joined
from armaspec.series.time.placement import by_position

# Rates that were read from rounded times may differ by this share.
RATE_TOLERANCE = 1e-3
SHAPES = "a list of series, or an array of (segment, time)"


def checked_flag(segments: Any) -> bool:
    """The argument ``segments``."""
    if not isinstance(segments, bool | np.bool_):
        raise InputError(
            f"segments must be True or False, not {segments!r:.60}. To split a table by a column, read it "
            "with read_series(path, segments=COLUMN)."
        )
    return bool(segments)


def as_segments(y: Any, exog: Any = None, fs: float | None = None, unit: str | None = None) -> Observations:
    """`as_observations` for segments.

    Parameters
    ----------
    y
        A list or dict of series of any lengths, or an array or DataArray of (segment, time).
    exog
        One table of regressors for each segment: a list or dict like ``y``, or an array of (segment, time)
        or (segment, time, column).
    """
    series = _listed(y)
    if isinstance(y, Mapping) and isinstance(exog, Mapping) and set(exog) == set(y):
        exog = [exog[key] for key in y]
    tables = _exog_tables(exog, len(series))
    check_length(sum(np.size(one) for one in series if hasattr(one, "shape")), "The segments together")
    parts = []
    for number, (one, table) in enumerate(zip(series, tables, strict=True)):
        try:
            parts.append(as_observations(one, table, fs, unit, may_be_blank=len(series) > 1))
        except InputError as error:
            raise InputError(f"In segment {number} (counted from 0): {error}") from None
    return parts[0] if len(parts) == 1 else _joined(parts)


def _listed(y: Any) -> list[Any]:
    if isinstance(y, pd.DataFrame):
        raise InputError(
            f"With segments=True the series must be {SHAPES}. For a DataFrame with a segment in each column "
            "pass [frame[name] for name in frame], and with one in each row, frame.to_numpy()."
        )
    if isinstance(y, xr.DataArray) and y.ndim == 2:
        y = y.transpose(..., "time") if "time" in y.dims else y
        times = y.indexes.get(y.dims[1])
        return [pd.Series(row, times, name=y.name) for row in y.to_numpy()]
    if isinstance(y, Mapping):
        y = list(y.values())
    is_array = isinstance(y, np.ndarray) and (y.ndim == 2 or (y.ndim == 1 and y.dtype == object))
    if not is_array and (not isinstance(y, Sequence) or isinstance(y, str | bytes)):
        shape = f" of shape {y.shape}" if hasattr(y, "shape") else ""
        raise InputError(f"With segments=True the series must be {SHAPES}, not a {type(y).__name__}{shape}.")
    if len(y) == 0:
        raise InputError("There are no segments.")
    if np.isscalar(y[0]):
        raise InputError(f"With segments=True the series must be {SHAPES}, not a list of single values.")
    return list(y)


def _exog_tables(exog: Any, count: int) -> list[Any]:
    if exog is None:
        return [None] * count
    if isinstance(exog, xr.DataArray):
        exog = exog.to_numpy()
    if isinstance(exog, pd.Series | pd.DataFrame):
        # One table on its own times is aligned with each segment.
        return [exog] * count
    if isinstance(exog, Mapping):
        columns = {name: _exog_tables(column, count) for name, column in exog.items()}
        return [{name: tables[number] for name, tables in columns.items()} for number in range(count)]
    if not isinstance(exog, list | tuple | np.ndarray) or getattr(exog, "ndim", 1) == 0 or len(exog) != count:
        raise InputError(f"With segments, exog must hold a table of regressors for each of the {count:,}.")
    return list(exog)


def _joined(parts: list[Observations]) -> Observations:
    if all(isinstance(part.axis.grid, Integers | Decimals) for part in parts):
        parts = _without_chance_years(parts)
    # The longest segment tells its rate best.
    model = max(parts, key=lambda part: part.axis.length)
    for number, part in enumerate(parts):
        if part.exog_names != model.exog_names:
            raise InputError(
                f"Segment {number} (counted from 0) has the regressors {list(part.exog_names)}, but "
                f"another has {list(model.exog_names)}."
            )
        same_rate = (
            part.axis.unit == model.axis.unit and abs(part.axis.fs / model.axis.fs - 1) < RATE_TOLERANCE
        )
        if not same_rate and part.axis.length > 1:
            raise InputError(
                f"Segment {number} (counted from 0) has {part.axis.fs:g} samples per {part.axis.unit}, but "
                f"another has {model.axis.fs:g} per {model.axis.unit}. Resample them to one rate."
            )
    lengths = tuple(part.axis.length for part in parts)
    check_length(sum(lengths), "The segments together")
    grids = tuple(part.axis.grid for part in parts)
    if not _times_can_be_joined([part.axis for part in parts]):
        grids = tuple(by_position(length).grid for length in lengths)
    names = {part.name for part in parts}
    return Observations(
        np.concatenate([part.values for part in parts]),
        names.pop() if len(names) == 1 else "y",
        replace(model.axis, grid=Joined(grids, lengths), length=sum(lengths)),
        np.concatenate([part.exog for part in parts]),
        model.exog_names,
        Joined(grids, lengths).starts,
    )


def _without_chance_years(parts: list[Observations]) -> list[Observations]:
    """A counter that runs on through the segments passes through numbers that look like years."""
    unit = next((part.axis.unit for part in parts if part.axis.unit != "year"), "year")
    return [
        replace(part, axis=replace(part.axis, unit=unit)) if part.axis.unit == "year" else part
        for part in parts
    ]


def _times_can_be_joined(axes: list[TimeAxis]) -> bool:
    """Whether they fit in one index: all numbers, or all times of one kind and zone."""
    samples = [grid.times(0, 1) for grid in {axis.grid for axis in axes}]
    kinds = {"numbers" if times.dtype.kind in "iuf" else str(times.dtype) for times in samples}
    return len(kinds) == 1 or samples[0].append(samples[1:]).dtype != object
