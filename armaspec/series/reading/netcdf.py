"""Read netCDF files, with the times of the CF conventions."""

import contextlib
import io
from collections.abc import Hashable

import numpy as np
import pandas as pd
import xarray as xr

from armaspec.errors import InputError
from armaspec.series.reading.channels import Channels, as_tables, check_shape, named_vectors
from armaspec.series.reading.table import Table
from armaspec.series.time.indexes import time_index
from armaspec.series.time.units import DAY, SECONDS_IN, known_unit

# The calendars of climate models.
_DAYS_IN_YEAR = {"360_day": 360, "365_day": 365, "noleap": 365, "366_day": 366, "all_leap": 366}


def read_netcdf(file: io.BytesIO) -> list[Table]:
    """The variables that vary in time and in at most one other dimension, such as the station."""
    engine = "scipy" if file.getvalue().startswith(b"CDF") else "h5netcdf"
    with xr.open_dataset(file, engine=engine, decode_times=False, decode_timedelta=False) as opened:
        dataset = opened.squeeze()
        times = {
            name: array.variable
            for name, array in [*dataset.items(), *dataset.coords.items()]
            if _is_time(array)
        }
        clocks = {time.dims[0]: _netcdf_times(name, time) for name, time in times.items() if time.ndim == 1}
        # Without a time, any dimension may be the one along which the series runs.
        clocks = clocks or {name: time_index(dataset.get_index(name)) for name in dataset.dims}
        not_series = [*times, *(time.attrs.get("bounds") for time in times.values())]
        groups = []
        for name, array in dataset.items():
            along = next((dimension for dimension in array.dims if dimension in clocks), None)
            if along is None or name in not_series or array.ndim > 2 or array.dtype.kind not in "fiub":
                continue
            check_shape(array.shape)
            upright = array.transpose(along, ...)
            labels = upright[upright.dims[-1]].to_numpy().astype(str).tolist() if upright.ndim == 2 else []
            groups.append(Channels(named_vectors(str(name), upright.to_numpy(), labels), clocks[along]))
    if not groups:
        raise InputError(
            "The netCDF file holds no variable along time alone. From a grid, first select one place, "
            "as with xarray's sel. A saved fit is opened with armaspec.load."
        )
    return as_tables(groups)


def _is_time(array: xr.DataArray) -> bool:
    return array.name == "time" or " since " in str(array.attrs.get("units"))


def _netcdf_times(name: Hashable, time: xr.Variable) -> pd.Index | None:
    """Dates or, in a calendar that pandas lacks, such as a climate model's, the time elapsed."""
    word, _, origin = str(time.attrs.get("units", "")).partition(" since ")
    unit = known_unit(word)
    values = time.to_numpy().astype(float)
    if not (unit and origin and np.isfinite(values).all()):
        return time_index(pd.Index(values, name=f"{name} ({unit})" if unit else name))
    seconds = values * SECONDS_IN[unit]
    if unit not in ("month", "year"):
        with contextlib.suppress(ValueError):
            # Whole microseconds decode exactly, which fractions of a day do not.
            ticks = np.rint(seconds * 1e6).astype(np.int64)
            encoded = xr.Variable(time.dims, ticks, time.attrs | {"units": f"microseconds since {origin}"})
            dates = xr.coders.CFDatetimeCoder(use_cftime=False, time_unit="us").decode(encoded)
            return pd.DatetimeIndex(dates.to_numpy(), name=name)
        if len(values) > 1 and seconds[1] - seconds[0] >= 28 * DAY:  # months are regular only in years
            days_in_year = _DAYS_IN_YEAR.get(time.attrs.get("calendar", ""), 365.25)
            return pd.Index(seconds / DAY / days_in_year, name=f"{name} since {origin} (year)")
    return pd.Index(values, name=f"{name} ({unit})")
