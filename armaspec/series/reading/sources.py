"""Open a path, standard input, a file object or a bundled series, and read its tables."""

import gzip
import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import resources
from pathlib import Path
from typing import IO, Any

from armaspec.errors import InputError
from armaspec.series import limits
from armaspec.series.reading import arrays
from armaspec.series.reading.across import upright, with_month_header
from armaspec.series.reading.delimited import split_text
from armaspec.series.reading.layout import LONGEST_STUB, find_table
from armaspec.series.reading.netcdf import read_netcdf
from armaspec.series.reading.options import ReadOptions
from armaspec.series.reading.table import Sheet, Table, listing
from armaspec.series.reading.workbooks import read_workbook

BUNDLED = ("sunspots", "nile", "elnino", "eeg")

Source = str | os.PathLike[str] | IO[Any]

# The bytes with which each format opens. The content decides, so that standard input and misnamed files work.
_GZIP = b"\x1f\x8b"
_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ARRAY_READERS = {
    rb"PAR1": arrays.read_parquet,
    rb"\x93NUMPY": arrays.read_npy,
    rb"(RIFF|RIFX|RF64)(?s:....)WAVE": arrays.read_wav,
    rb"0 {7}[^\n]{160}\d\d\D\d\d\D": arrays.read_edf,
    rb"MATLAB \d\.\d MAT-file": arrays.read_matlab,
    rb"CDF[\x01\x02]|\x89HDF": read_netcdf,
}
# Text holds none of these control characters, and any other file has one among its first few thousand.
_CONTROL_CHARACTER = re.compile("[\x01-\x08\x0e-\x19]")
_CHECKED_CHARACTERS = 4096
# A file is read in pieces of this many bytes, so that one over the limit is never held whole.
_PIECE_BYTES = 1 << 24


def open_tables(source: Source, options: ReadOptions) -> list[Table]:
    """The one table of a text file or workbook, or those of a file whose columns differ in their times."""
    data = _content(source)
    if isinstance(data, bytes) and data.startswith(_GZIP):
        with _refusing_damage():
            data = _read_limited(gzip.GzipFile(fileobj=io.BytesIO(data)))
    if isinstance(data, bytes) and data.startswith(_WORKBOOK):
        return [_workbook_table(data, options)]
    if options.sheet is not None:
        raise InputError("--sheet (sheet=) was given, but the file is not an Excel workbook.")
    for opening, read in _ARRAY_READERS.items():
        if isinstance(data, bytes) and re.match(opening, data):
            if options.skip:
                raise InputError("--skip (skip=) was given, but the file is neither text nor a workbook.")
            with _refusing_damage():
                return [replace(table, decimal=options.decimal) for table in read(io.BytesIO(data))]
    text = with_month_header(data if isinstance(data, str) else _decode(data))
    return [_table(split_text(text, options.decimal, options.skip or 0), options)]


def _table(sheet: Sheet, options: ReadOptions) -> Table:
    sheet = replace(sheet, cells=options.codes.in_cells(sheet.cells))
    return find_table(upright(sheet), options.decimal, take_first=options.skip is not None)


def _workbook_table(data: bytes, options: ReadOptions) -> Table:
    with _refusing_damage():
        workbook = read_workbook(data, options.sheet, options.decimal)
    tables = {}
    problems = []
    for name, sheet in workbook.sheets.items():
        sheet.cells.iloc[: options.skip or 0] = ""
        try:
            tables[name] = replace(_table(sheet, options), day_zero=workbook.day_zero)
        except InputError as problem:
            problems.append(problem)
    if not tables:
        raise problems[0]
    # A sheet of notes may hold a date or a number, but not a series.
    names = [name for name, table in tables.items() if len(table.lines) > LONGEST_STUB] or list(tables)
    if len(names) > 1:
        raise InputError(f"Several sheets hold data: {listing(names)}. Choose one with --sheet (sheet=).")
    return tables[names[0]]


def _decode(data: bytes) -> str:
    from bs4.dammit import UnicodeDammit

    if len(data) <= 3:  # nothing, or a lone byte-order mark
        raise InputError("The file is empty.")
    text = UnicodeDammit(data, user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup
    if text is None or "\0" in text or _CONTROL_CHARACTER.search(text, 0, _CHECKED_CHARACTERS):
        raise InputError(
            "The file is not a CSV or text table, a workbook, or a Parquet, .npy, WAV, EDF, MATLAB or netCDF "
            "file. Convert it to one of these."
        )
    return text


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # each library has its own errors for a damaged file
        raise InputError(f"The file is damaged, or of a kind that cannot be read: {error}") from error


def _content(source: Source) -> bytes | str:
    if not isinstance(source, str | os.PathLike) and not hasattr(source, "read"):
        raise InputError(f"The source must be a path or an open file, not {type(source).__name__}.")
    try:
        if not isinstance(source, str | os.PathLike):
            return _read_limited(source)
        if os.fspath(source) == "-":
            return _read_limited(getattr(sys.stdin, "buffer", sys.stdin))
        path = Path(source).expanduser()
        name = os.fspath(source).casefold()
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
    parts = [file.read(0)]
    size = 0
    while part := file.read(_PIECE_BYTES):
        size += len(part)
        limits.check_file_size(size)
        parts.append(part)
    return parts[0].join(parts)
