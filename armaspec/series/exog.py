"""Regressors: name them, align them with the series, and check those given for a forecast."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from armaspec.errors import InputError
from armaspec.series.limits import check_regressor_count
from armaspec.series.numeric import as_floats
from armaspec.series.time.axis import TimeAxis, check_steps
from armaspec.series.time.indexes import time_index
from armaspec.series.time.placement import Placement, show_time

if TYPE_CHECKING:
    from armaspec.series.observations import Observations


class Regressor(NamedTuple):
    name: str | None
    values: np.ndarray
    times: pd.Index | None


def aligned_exog(
    exog: Any, values: np.ndarray, times: pd.Index | None, placement: Placement, axis: TimeAxis
) -> tuple[np.ndarray, tuple[str, ...]]:
    """The regressors on the grid of `values`, and their names. `times` is the series' own index."""
    regressors = _regressors(exog)
    names = _names(regressors)
    rows = placement.length if placement.positions is None else len(placement.positions)
    matrix = np.empty((placement.length, len(names)))
    for number, (name, regressor) in enumerate(zip(names, regressors, strict=True)):
        if times is not None and regressor.times is not None and _needs_aligning(regressor.times, times):
            # The series' own times can differ from the grid's by rounding, so they come first.
            column = placement.spread(_values_at(regressor, name, times))
            column = np.where(np.isnan(column), _values_at(regressor, name, axis.index), column)
        elif len(regressor.values) == rows:
            column = placement.spread(regressor.values)
        else:
            raise InputError(
                f"exog {name!r} has {len(regressor.values):,} rows, but the series has {rows:,}."
            )
        unusable = np.isinf(column) | (np.isnan(column) & ~np.isnan(values))
        if unusable.any():
            first = int(np.argmax(unusable))
            raise InputError(
                f"exog {name!r} is {'infinite' if np.isinf(column[first]) else 'missing'} at time "
                f"{show_time(axis.index[first])}. It needs a finite value wherever the series is observed."
            )
        matrix[:, number] = column
    return matrix, names


def future_exog(observations: "Observations", exog: Any, steps: int) -> np.ndarray:
    """The regressors for a forecast, as a (steps, k) array with its columns in the order of the fit."""
    check_steps(steps)
    names = observations.exog_names
    regressors = [] if exog is None else _regressors(exog)
    if not names:
        if regressors:
            raise InputError("exog was given for the forecast, but the model was fitted without regressors.")
        return np.empty((steps, 0))
    if not regressors:
        raise InputError(f"The forecast needs exog: {steps} future values of each of {list(names)}.")
    if steps == 1 and len(regressors) == 1 and regressors[0].name is None and len(names) > 1:
        regressors = [Regressor(None, np.array([value]), None) for value in regressors[0].values]
    matrix = np.empty((steps, len(names)))
    for number, (name, regressor) in enumerate(zip(names, _matched(regressors, names), strict=True)):
        matrix[:, number] = _future_values(regressor, name, observations.axis, steps)
    return matrix


def _matched(regressors: list[Regressor], names: tuple[str, ...]) -> list[Regressor]:
    by_name = dict(zip(_names(regressors), regressors, strict=True))
    if all(name in by_name for name in names) and any(regressor.name for regressor in regressors):
        return [by_name[name] for name in names]
    fitted_unnamed = names == _default_names(len(names))
    if not fitted_unnamed and any(regressor.name for regressor in regressors):
        absent = [name for name in names if name not in by_name]
        raise InputError(f"exog for the forecast lacks {absent}; it has {list(by_name)}.")
    if len(regressors) != len(names):
        raise InputError(
            f"exog for the forecast has {len(regressors)} columns, but the fit has {list(names)}."
        )
    return regressors


def _future_values(regressor: Regressor, name: str, axis: TimeAxis, steps: int) -> np.ndarray:
    values, future = regressor.values, axis.future(steps)
    if regressor.times is not None and _needs_aligning(regressor.times, future):
        values = _values_at(regressor, name, future)
    elif len(values) != steps:
        raise InputError(f"exog {name!r} has {len(values):,} rows, but the forecast has {steps:,} steps.")
    if not np.isfinite(values).all():
        time = show_time(future[int(np.argmin(np.isfinite(values)))])
        raise InputError(f"exog {name!r} is missing or infinite at time {time} of the forecast.")
    return values


def _needs_aligning(given: pd.Index, wanted: pd.Index) -> bool:
    """A default index of the right length carries no times: its rows are taken as they come."""
    default = isinstance(given, pd.RangeIndex) and given.start == 0 and given.step == 1
    if default and (len(given) == len(wanted) or wanted.dtype.kind not in "iu"):
        return False
    return not given.equals(wanted)


def _values_at(regressor: Regressor, name: str, wanted: pd.Index) -> np.ndarray:
    given = regressor.times
    assert given is not None
    if isinstance(wanted, pd.PeriodIndex) and isinstance(given, pd.DatetimeIndex):
        given = given.tz_localize(None).to_period(wanted.freq)
    elif isinstance(given, pd.PeriodIndex) and isinstance(wanted, pd.DatetimeIndex):
        wanted = wanted.tz_localize(None).to_period(given.freq)
    if not given.is_unique:
        raise InputError(f"exog {name!r} has the duplicate time {show_time(given[given.duplicated()][0])}.")
    if given.dtype.kind == wanted.dtype.kind == "f" and len(given) > 1 and not given.hasnans:
        order = given.argsort()
        tolerance = 0.2 * np.diff(given[order]).min()
        rows = given[order].get_indexer(wanted, method="nearest", tolerance=tolerance)
        rows = np.where(rows < 0, -1, order[rows])
    else:
        rows = given.get_indexer(wanted)
    return np.append(regressor.values, np.nan)[rows]


def _regressors(exog: Any) -> list[Regressor]:
    if isinstance(exog, xr.DataArray) and exog.ndim in (1, 2):
        exog = exog.to_pandas()
    if isinstance(exog, pd.DataFrame | Mapping):
        check_regressor_count(len(exog.keys()))
        unnamed = isinstance(exog, pd.DataFrame) and isinstance(exog.columns, pd.RangeIndex)
        return [_regressor(None if unnamed else name, column) for name, column in exog.items()]
    if isinstance(exog, pd.Series):
        return [_regressor(exog.name, exog)]
    if isinstance(exog, list | tuple) and exog and isinstance(exog[0], list | tuple | np.ndarray):
        if len({np.shape(row) for row in exog}) > 1:
            raise InputError("The rows of exog differ in length.")
        exog = np.array(exog)
    if getattr(exog, "ndim", 1) == 2:
        check_regressor_count(exog.shape[1])
        return [_regressor(None, exog[:, number]) for number in range(exog.shape[1])]
    return [_regressor(None, exog)]


def _regressor(name: object, column: Any) -> Regressor:
    if isinstance(column, xr.DataArray) and column.ndim == 1:
        column = column.to_pandas()
    values = as_floats(column, "exog" if name is None else f"exog {name!r}")
    times = time_index(column.index) if isinstance(column, pd.Series) else None
    return Regressor(None if name is None else str(name), values, times)


def _default_names(count: int) -> tuple[str, ...]:
    return tuple(f"x{number + 1}" for number in range(count))


def _names(regressors: list[Regressor]) -> tuple[str, ...]:
    defaults = _default_names(len(regressors))
    names = tuple(regressor.name or default for regressor, default in zip(regressors, defaults, strict=True))
    if len(set(names)) < len(names):
        raise InputError(f"exog has two columns named {next(n for n in names if names.count(n) > 1)!r}.")
    return names
