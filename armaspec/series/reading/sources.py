"""Open a path, standard input, a file object or a bundled series, and read it as a table."""

import gzip
import io
import os
import sys
import warnings
import zipfile
from collections.abc import Collection
from importlib import resources
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from armaspec.errors import InputError
from armaspec.series import limits
from armaspec.series.reading.delimited import decode, split_cells
from armaspec.series.reading.layout import find_table
from armaspec.series.reading.table import Table, column_kind, listing

BUNDLED = ("sunspots", "nile", "elnino")

Source = str | os.PathLike[str] | IO[Any]


def open_table(
    source: Source, wanted: Collection[str], decimal: str | None, sheet: str | int | None
) -> Table:
    """The format is told from the content, so that standard input and misnamed files work too."""
    if decimal not in (None, ".", ","):
        raise InputError(f'--decimal (decimal=) must be "." or ",", not {decimal!r}.')
    data = _content(source)
    try:
        if isinstance(data, bytes) and data.startswith(b"\x1f\x8b"):
            data = _read_limited(gzip.GzipFile(fileobj=io.BytesIO(data)))
        if isinstance(data, bytes) and data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            return _workbook(data, wanted, decimal, sheet)
        if sheet is not None:
            raise InputError("--sheet (sheet=) was given, but the file is not an Excel workbook.")
        if isinstance(data, bytes) and data.startswith(b"PAR1"):
            return _parquet(data, decimal)
        if isinstance(data, bytes) and data.startswith(b"\x93NUMPY"):
            return _npy(data)
    except InputError:
        raise
    except Exception as error:  # each reader has its own errors for a damaged file
        raise InputError(f"The file is damaged, or of a kind that cannot be read: {error}") from error
    text = data if isinstance(data, str) else decode(data)
    cells, separator = split_cells(text.removeprefix("\ufeff"), decimal)
    return find_table(cells, wanted, "line", separator, decimal)


def _content(source: Source) -> bytes | str:
    if not isinstance(source, str | os.PathLike) and not hasattr(source, "read"):
        raise InputError(f"The source must be a path or an open file, not {type(source).__name__}.")
    try:
        if not isinstance(source, str | os.PathLike):
            return _read_limited(source)
        if os.fspath(source) == "-":
            return _read_limited(getattr(sys.stdin, "buffer", sys.stdin))
        path, name = Path(source).expanduser(), os.fspath(source).casefold()
        if name in BUNDLED and not path.is_file():
            return (resources.files("armaspec.series") / "data" / f"{name}.csv").read_bytes()
        limits.check_file_size(path.stat().st_size)
        with path.open("rb") as file:
            return _read_limited(file)
    except FileNotFoundError:
        raise InputError(f"No such file: {source}. The bundled series are {', '.join(BUNDLED)}.") from None
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read {source}: {getattr(error, 'strerror', None) or error}.") from error


def _read_limited(file: Any) -> bytes | str:
    parts, size = [file.read(0)], 0
    while part := file.read(1 << 24):
        size += len(part)
        limits.check_file_size(size)
        parts.append(part)
    return parts[0].join(parts)


def _workbook(data: bytes, wanted: Collection[str], decimal: str | None, sheet: str | int | None) -> Table:
    zipped = data.startswith(b"PK")
    if zipped:
        members = zipfile.ZipFile(io.BytesIO(data)).infolist()
        limits.check_file_size(sum(member.file_size for member in members))
        if "xl/workbook.xml" not in (member.filename for member in members):
            raise InputError(
                "The file is a zip archive but not an Excel workbook. Unpack it, or save it as CSV."
            )
    tables, problems = {}, []
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, never values
        with pd.ExcelFile(io.BytesIO(data), engine="openpyxl" if zipped else "xlrd") as book:
            for name in book.sheet_names if sheet is None else [_sheet_name(book.sheet_names, str(sheet))]:
                cells = pd.read_excel(book, name, header=None, dtype=object, na_filter=False)
                try:
                    if cells.empty:
                        raise InputError(f"The sheet {name!r} is empty.")
                    text = cells.map(lambda cell: _cell_text(cell, decimal)).astype("str")
                    tables[name] = find_table(text, wanted, "row", "cell", decimal)
                except InputError as problem:
                    problems.append(problem)
    if not tables:
        raise problems[0]
    # A sheet of notes may hold a date or a number, but not a series.
    series = [name for name, table in tables.items() if len(table.lines) > 3] or list(tables)
    if len(series) > 1:
        raise InputError(f"Several sheets hold data: {listing(series)}. Choose one with --sheet (sheet=).")
    return tables[series[0]]


def _cell_text(cell: object, decimal: str | None) -> str:
    if isinstance(cell, float):
        # The exponent keeps a true number such as 1.234 from passing for thousands.
        return "NA" if np.isnan(cell) else f"{cell:.17e}".replace(".", decimal or ".")
    return str(int(cell) if isinstance(cell, bool) else cell)


def _sheet_name(names: list[str], wanted: str) -> str:
    for name in names:
        if name.casefold() == wanted.casefold():
            return name
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise InputError(f"There is no sheet {wanted!r} for --sheet (sheet=). The sheets are {listing(names)}.")


def _parquet(data: bytes, decimal: str | None) -> Table:
    import pyarrow.parquet as pq

    file = pq.ParquetFile(io.BytesIO(data))
    limits.check_length(file.metadata.num_rows, "The file")
    limits.check_cell_count(file.metadata.num_rows * file.metadata.num_columns)
    frame = file.read().to_pandas()
    if not frame.index.equals(pd.RangeIndex(len(frame))) or frame.index.name is not None:
        names = ["index" if name is None else name for name in frame.index.names]
        frame = frame.reset_index(names=names, allow_duplicates=True)
    return _typed_table(frame, True, decimal)


def _npy(data: bytes) -> Table:
    file = io.BytesIO(data)
    version = np.lib.format.read_magic(file)
    read_header = (
        np.lib.format.read_array_header_1_0 if version == (1, 0) else np.lib.format.read_array_header_2_0
    )
    shape, _, dtype = read_header(file)
    if dtype.hasobject:
        raise InputError("The .npy file holds pickled objects, which are never loaded. Save a numeric array.")
    if len(shape) not in (1, 2):
        raise InputError(f"The .npy file must hold one or two dimensions, but its shape is {shape}.")
    limits.check_length(max(shape), "The file")
    limits.check_cell_count(int(np.prod(shape)))
    array = np.load(io.BytesIO(data), allow_pickle=False)
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    frame = pd.DataFrame(array.ravel() if 1 in shape else array, copy=False)
    if dtype.names is None:
        frame.columns = [f"column {number + 1}" for number in range(frame.shape[1])]
    return _typed_table(frame, dtype.names is not None, None)


def _typed_table(frame: pd.DataFrame, has_header: bool, decimal: str | None) -> Table:
    if frame.empty:
        raise InputError("The file is empty.")
    if any(dtype.kind == "c" for dtype in frame.dtypes):
        raise InputError("The file holds complex numbers. Save their real part, imaginary part or modulus.")
    columns = [
        column.astype("str").fillna("") if column.dtype.kind == "O" and not hasattr(column, "dt") else column
        for _, column in frame.reset_index(drop=True).items()
    ]
    kinds = [column_kind(column) for column in columns]
    lines = pd.RangeIndex(1, len(frame) + 1)
    return Table(
        [str(name) for name in frame.columns], columns, kinds, lines, "row", has_header, ",", decimal
    )
