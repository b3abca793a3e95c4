"""Read the formats that hold typed arrays: Parquet, .npy, WAV, EDF, MATLAB and netCDF.

Each gives one table for every set of columns that share their times. Libraries are imported on first use.
"""

import contextlib
import io
import re
from collections.abc import Hashable, Iterable, Iterator
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import xarray as xr

from armaspec.errors import InputError
from armaspec.series import limits
from armaspec.series.reading.table import Column, Table
from armaspec.series.time.dates import TEXT

# What MATLAB users call a sampling rate in Hz.
_RATE_NAME = re.compile(
    r"(.*\.)?(fs|sr|srate|sfreq|fsample|sampl(e|ing)_?(rate|freq(uency)?))", re.IGNORECASE
)
_TIME_NAME = re.compile(r"(.*\.)?(t|time)", re.IGNORECASE)


class Channels(NamedTuple):
    """Named arrays of one length, and their times if the file gives them."""

    arrays: list[tuple[str, Any]]
    times: pd.Index | None = None


def read_parquet(file: io.BytesIO) -> list[Table]:
    """The columns, after the index that pandas stored."""
    import pyarrow.parquet as pq

    parquet = pq.ParquetFile(file)
    _check_shape((parquet.metadata.num_rows, parquet.metadata.num_columns))
    frame = parquet.read().to_pandas()
    if not frame.index.equals(pd.RangeIndex(len(frame))) or frame.index.name is not None:
        names = ["index" if name is None else name for name in frame.index.names]
        frame = frame.reset_index(names=names, allow_duplicates=True)
    return _tables([Channels([(str(name), column) for name, column in frame.items()])])


def read_npy(file: io.BytesIO) -> list[Table]:
    """A vector, the columns of a matrix, or the fields of a record array."""
    formats = np.lib.format
    is_first_version = formats.read_magic(file) == (1, 0)
    shape, _, dtype = (formats.read_array_header_1_0 if is_first_version else formats.read_array_header_2_0)(
        file
    )
    if dtype.hasobject:
        raise InputError("The .npy file holds pickled objects, which are never loaded. Save a numeric array.")
    if len(shape) not in (1, 2):
        raise InputError(f"The .npy file must hold one or two dimensions, but its shape is {shape}.")
    _check_shape(shape)
    file.seek(0)
    array = np.load(file, allow_pickle=False)
    if dtype.names is not None:
        return _tables([Channels([(name, array[name].ravel()) for name in dtype.names])])
    vectors = [array.ravel()] if array.ndim == 1 or 1 in shape else array.T
    return _tables([Channels([("", vector) for vector in vectors])])


def read_wav(file: io.BytesIO) -> list[Table]:
    """The channels, in the counts that the file stores."""
    from scipy.io import wavfile

    rate, samples = wavfile.read(file)
    channels = [(f"channel {number}", row) for number, row in enumerate(np.atleast_2d(samples.T), start=1)]
    return _tables([Channels(channels, _seconds(len(samples), rate))])


def read_edf(file: io.BytesIO) -> list[Table]:
    """The signals, in their physical units, each at its own rate."""
    import edfio

    recording = edfio.read_edf(file.getvalue(), header_encoding="latin-1")
    if not recording.is_continuous:
        raise InputError("The EDF+ recording is interrupted. Export one continuous part of it.")
    limits.check_cell_count(sum(signal.digital.size for signal in recording.signals))
    clocks = {
        signal.sampling_frequency: _seconds(signal.digital.size, signal.sampling_frequency)
        for signal in {signal.sampling_frequency: signal for signal in recording.signals}.values()
    }
    return _tables(
        Channels([(signal.label, signal.data)], clocks[signal.sampling_frequency])
        for signal in recording.signals
    )


def read_matlab(file: io.BytesIO) -> list[Table]:
    """The vectors and matrices, also inside structs. Time runs along the longer side of a matrix."""
    from scipy.io import loadmat

    if file.getvalue().startswith(b"MATLAB 7.3"):
        raise InputError("MATLAB files of version 7.3 cannot be read. Save the variable with the option -v7.")
    variables = dict(_numeric_variables(loadmat(file, simplify_cells=True)))
    rates = {
        float(value) for name, value in variables.items() if not value.ndim and _RATE_NAME.fullmatch(name)
    }
    by_length: dict[int, list[tuple[str, Any]]] = {}
    for name, array in variables.items():
        if array.ndim in (1, 2) and array.size:
            upright = array if len(array) == max(array.shape) else array.T
            by_length.setdefault(len(upright), []).extend(_vectors(name, upright, count(1)))
    groups = []
    for length, arrays in by_length.items():
        by_rate = len(rates) == 1 and not any(_TIME_NAME.fullmatch(name) for name, _ in arrays)
        groups.append(Channels(arrays, _seconds(length, min(rates)) if by_rate else None))
    return _tables(groups)


def read_netcdf(file: io.BytesIO) -> list[Table]:
    """The variables that vary in time and at most one other dimension, such as the station."""
    engine = "scipy" if file.getvalue().startswith(b"CDF") else "h5netcdf"
    with xr.open_dataset(file, engine=engine, decode_times=False, decode_timedelta=False) as opened:
        dataset = opened.squeeze()
        clocks = {
            variable.dims[0]: _netcdf_times(name, variable)
            for name, variable in dataset.variables.items()
            if variable.ndim == 1 and (" since " in variable.attrs.get("units", "") or name == "time")
        }
        clocks = clocks or {dimension: dataset.indexes.get(dimension) for dimension in dataset.dims}
        bounds = [variable.attrs.get("bounds") for variable in dataset.variables.values()]
        groups = []
        for name, variable in dataset.data_vars.items():
            along = next((dimension for dimension in variable.dims if dimension in clocks), None)
            is_time = name in bounds or name == "time" or " since " in variable.attrs.get("units", "")
            if along is None or is_time or variable.ndim > 2 or variable.dtype.kind not in "fiub":
                continue
            _check_shape(variable.shape)
            upright = variable.transpose(along, ...)
            labels = upright[upright.dims[-1]].to_numpy().astype(str) if upright.ndim == 2 else []
            groups.append(Channels(_vectors(str(name), upright.to_numpy(), labels), clocks[along]))
    if not groups:
        raise InputError(
            "The netCDF file holds no variable along time alone. From a grid, first select one place, as with "
            "xarray's sel. A saved fit is opened with armaspec.load."
        )
    return _tables(groups)


def _netcdf_times(name: Hashable, variable: xr.Variable) -> pd.Index:
    """Dates or, in a calendar that pandas lacks, such as a climate model's, the time elapsed."""
    with contextlib.suppress(ValueError):
        dates = xr.coders.CFDatetimeCoder(use_cftime=False, time_unit="us").decode(variable)
        if dates.dtype.kind == "M":
            return pd.DatetimeIndex(dates.to_numpy(), name=name)
    unit = variable.attrs.get("units", "").partition(" since ")[0]
    return pd.Index(variable.to_numpy().astype(float), name=f"{name} ({unit})" if unit else name)


def _numeric_variables(struct: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, np.ndarray]]:
    for name, value in struct.items():
        if isinstance(value, dict):
            yield from _numeric_variables(value, f"{prefix}{name}.")
        elif isinstance(value, np.ndarray | int | float) and np.asarray(value).dtype.kind in "fiubc":
            yield prefix + name, np.asarray(value)


def _vectors(name: str, array: np.ndarray, labels: Iterable[object]) -> list[tuple[str, Any]]:
    """A vector under its name, or the columns of a matrix as name[label]."""
    if array.ndim == 1:
        return [(name, array)]
    return [(f"{name}[{label}]", column) for label, column in zip(labels, array.T, strict=False)]


def _seconds(length: int, rate: float) -> pd.Index:
    limits.check_length(length, "The file")
    if not 0 < rate < np.inf:
        raise InputError(f"The file gives a sampling rate of {rate:g}.")
    return pd.Index(np.arange(length) / rate, name="time (s)")


def _check_shape(shape: tuple[int, ...]) -> None:
    limits.check_length(max(shape), "The file")
    limits.check_cell_count(int(np.prod(shape)))


def _tables(groups: Iterable[Channels]) -> list[Table]:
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
