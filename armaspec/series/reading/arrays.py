"""Read Parquet, .npy, WAV, EDF and MATLAB files. Each library is imported on first use."""

import io
import re
from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from armaspec.errors import InputError
from armaspec.series import limits
from armaspec.series.reading.channels import Channels, as_tables, check_shape, named_vectors
from armaspec.series.reading.table import Table

# What MATLAB users call a sampling rate in Hz.
_RATE_NAME = re.compile(
    r"(.*\.)?(fs|sr|srate|sfreq|fsample|sampl(e|ing)_?(rate|freq(uency)?))", re.IGNORECASE
)
_TIME_NAME = re.compile(r"(.*\.)?(t|time)", re.IGNORECASE)


def read_parquet(file: io.BytesIO) -> list[Table]:
    """The columns, after the index that pandas stored."""
    import pyarrow.parquet as pq

    parquet = pq.ParquetFile(file)
    check_shape((parquet.metadata.num_rows, parquet.metadata.num_columns))
    frame = parquet.read().to_pandas()
    if not frame.index.equals(pd.RangeIndex(len(frame))) or frame.index.name is not None:
        names = ["index" if name is None else name for name in frame.index.names]
        frame = frame.reset_index(names=names, allow_duplicates=True)
    return as_tables([Channels([(str(name), column) for name, column in frame.items()])])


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
    check_shape(shape)
    file.seek(0)
    array = np.load(file, allow_pickle=False)
    if dtype.names is not None:
        return as_tables([Channels([(name, array[name].ravel()) for name in dtype.names])])
    vectors = [array.ravel()] if array.ndim == 1 or 1 in shape else array.T
    return as_tables([Channels([("", vector) for vector in vectors])])


def read_wav(file: io.BytesIO) -> list[Table]:
    """The channels, in the counts that the file stores."""
    from scipy.io import wavfile

    rate, samples = wavfile.read(file)
    channels = [(f"channel {number}", row) for number, row in enumerate(np.atleast_2d(samples.T), start=1)]
    return as_tables([Channels(channels, _seconds(len(samples), rate))])


def read_edf(file: io.BytesIO) -> list[Table]:
    """The signals, in their physical units, each at its own rate."""
    import edfio

    recording = edfio.read_edf(file.getvalue(), header_encoding="latin-1")
    if not recording.is_continuous:
        raise InputError("The EDF+ recording is interrupted. Export one continuous part of it.")
    limits.check_cell_count(sum(signal.digital.size for signal in recording.signals))
    lengths = {signal.sampling_frequency: signal.digital.size for signal in recording.signals}
    clocks = {rate: _seconds(length, rate) for rate, length in lengths.items()}
    return as_tables(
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
            by_length.setdefault(len(upright), []).extend(named_vectors(name, upright, count(1)))
    groups = []
    for length, arrays in by_length.items():
        by_rate = len(rates) == 1 and not any(_TIME_NAME.fullmatch(name) for name, _ in arrays)
        groups.append(Channels(arrays, _seconds(length, min(rates)) if by_rate else None))
    return as_tables(groups)


def _numeric_variables(struct: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, np.ndarray]]:
    for name, value in struct.items():
        if isinstance(value, dict):
            yield from _numeric_variables(value, f"{prefix}{name}.")
        elif isinstance(value, np.ndarray | int | float) and np.asarray(value).dtype.kind in "fiubc":
            yield prefix + name, np.asarray(value)


def _seconds(length: int, rate: float) -> pd.Index:
    limits.check_length(length, "The file")
    if not 0 < rate < np.inf:
        raise InputError(f"The file gives a sampling rate of {rate:g}.")
    return pd.Index(np.arange(length) / rate, name="time (s)")
