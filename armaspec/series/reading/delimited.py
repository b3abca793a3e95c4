"""Split a text file into cells."""

import csv
import io
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from armaspec.errors import InputError
from armaspec.series.limits import check_cell_count
from armaspec.series.reading.cells import COMMENT_MARKS, is_data, kind_of
from armaspec.series.reading.spaced import INSERTED, with_separators
from armaspec.series.reading.table import Sheet
from armaspec.series.time.dates import TEXT

# Each of these may stand inside a cell where an earlier one separates the cells.
SEPARATORS = ";\t|, "
# The separator is told from so many lines, each cut to so many characters, which bounds the time it takes.
HEAD_LINES = 1000
SAMPLED_LINES = 20
SAMPLED_CHARACTERS = 2000


def split_text(text: str, decimal: str | None, skip: int) -> Sheet:
    """The cells of every line. The first `skip` lines count as empty."""
    whole = pa.array([text.removeprefix("\ufeff")], pa.large_string())
    lines = pd.Series(pc.split_pattern_regex(whole, r"\r*\n|\r").values, dtype=TEXT)
    lines.iloc[:skip] = ""
    lines = lines.mask(lines == '""', "NA")  # how pandas writes NaN in a lone column
    head = [line[:SAMPLED_CHARACTERS] for line in lines.iloc[skip : skip + HEAD_LINES] if line.strip()]
    if not head:
        raise InputError("The file is empty after --skip (skip=)." if skip else "The file is empty.")
    separator = next((mark for mark in SEPARATORS if _separates(mark, head, decimal)), None)
    if separator == " ":
        lines, misfits = with_separators(lines)
        return Sheet(_cells(lines, INSERTED, csv.QUOTE_NONE), separator=separator, misfits=misfits)
    return Sheet(_cells(lines, separator or INSERTED, csv.QUOTE_MINIMAL), separator=separator)


def _cells(lines: pd.Series, separator: str, quoting: int) -> pd.DataFrame:
    widths = pc.count_substring(pa.array(lines), separator).to_numpy() + 1
    width = int(widths[~lines.str.startswith(COMMENT_MARKS)].max(initial=1))
    check_cell_count(width * len(lines))
    lines = lines.mask(widths > width, "#")  # a comment too wide to be the header
    column = pa.concat_arrays(pa.table({"lines": lines})["lines"].chunks)
    as_one_list = pa.LargeListArray.from_arrays([0, len(column)], column)
    text = pc.binary_join(as_one_list, pa.scalar("\n", column.type))[0]
    try:
        cells = pd.read_csv(
            io.BytesIO(text.as_buffer()),
            sep=separator,
            names=range(width),
            dtype=TEXT,
            quoting=quoting,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        reason = str(error).split("error: ")[-1].strip()
        raise InputError(f"The rows of the file do not line up: {reason}.") from error
    if not isinstance(cells.index, pd.RangeIndex):  # pandas makes an index of a first row's surplus cells
        raise InputError("The rows of the file do not line up: a quotation mark in line 1 is not closed.")
    return cells


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = " ".join(re.split(r"[ \t]+", line.strip()))
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _separates(mark: str, lines: list[str], decimal: str | None) -> bool:
    """Whether `mark` splits most rows. Where it could be part of a number, that needs confirming."""
    rows = [line for line in lines if re.search(r"\d", line) and not line.startswith(COMMENT_MARKS)] or lines
    sample = rows[len(rows) // 3 :][:SAMPLED_LINES]
    cells = [_split(row, mark) for row in sample]
    widths = [len(row) for row in cells]
    filled_widths = {len(list(filter(None, row))) for row in cells}
    only_pads = len(filled_widths) < len({len(_split(row.rstrip(), mark)) for row in sample})
    if np.median(widths) <= 1 or (mark == "\t" and only_pads):
        return False
    if np.mean([_is_within_numbers(mark, row) for row in sample]) < 0.5:
        return True
    if mark == decimal:
        return False
    # "1,5" and "1 234" are one number or two: the header settles it, or rows that are all alike.
    above = lines[: lines.index(sample[0])]
    header = next(filter(_is_only_words, reversed(above)), "")
    is_named = len(_split(header.lstrip("# "), mark)) in set(widths) - {1}
    split_rows = [row for row in cells if "text" not in map(kind_of, row[:1])]
    all_split = 2 * len(split_rows) > len(cells) and min(map(len, split_rows)) > 1
    return (is_named and mark == ",") or (all_split and (is_named or not header or _counts(split_rows)))


def _is_within_numbers(mark: str, row: str) -> bool:
    pieces = [word for word in row.split() if "," in word] if mark == "," else [row]
    return all(kind_of(piece) == "number" and not piece.endswith(",") for piece in pieces)


def _is_only_words(line: str) -> bool:
    return kind_of(line) == "text" and not any(map(is_data, re.split(r"[,\s]", line)))


def _counts(rows: list[list[str]]) -> bool:
    """Whether the first cells are mostly one apart, as years and row numbers are."""
    steps = np.diff(pd.to_numeric([row[0] for row in rows], errors="coerce"))
    return len(steps) > 1 and bool(max(np.mean(steps == 1), np.mean(steps == -1)) > 0.5)
