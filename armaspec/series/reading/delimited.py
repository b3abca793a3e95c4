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


def _separates(mark: str, lines: list[str], decimal: str | None) -> bool:
    """Whether `mark` splits most rows. Where it could be part of a number, that needs confirming."""
    rows = [line for line in lines if re.search(r"\d", line) and not line.startswith(COMMENT_MARKS)] or lines
    sample = rows[len(rows) // 3 :: max(len(rows) // SAMPLED_LINES, 1)]
    split = [cells for row in sample if len(cells := _split(row, mark)) > 1]
    widths = set(map(len, split))
    filled_widths = {len(list(filter(None, cells))) for cells in split}
    only_pads = len(filled_widths) < len(widths) and any("\t\t" in row.strip() for row in sample)
    if 2 * len(split) < len(sample) or (mark == "\t" and only_pads):
        return False
    if 2 * sum(_is_within_numbers(mark, row) for row in sample) < len(split):
        return True
    # "1,5" and "1 234" are one number or two: the header settles it, or a first column like a time.
    above = reversed(lines[: lines.index(sample[0])])
    words = (line for line in above if kind_of(line) == "text" and not _is_within_numbers(mark, line))
    header = next(words, "")
    is_named = len(_split(header.lstrip("# "), mark)) in widths
    all_split = len(split) == sum(mark in row or is_data(row) for row in sample)
    firsts = [cells[0] for cells in split]
    is_confirmed = is_named or _advance(firsts) or (not header and set(map(kind_of, firsts)) == {"number"})
    return mark != decimal and ((is_named and mark == ",") or (all_split and is_confirmed))


def _split(line: str, mark: str) -> list[str]:
    """The cells of a line, with a stand-in for quoted text."""
    line = re.sub(r'"[^"]*"', "x", line)
    return re.split(r"[ \t]+", line.strip()) if mark == " " else line.split(mark)


def _is_within_numbers(mark: str, line: str) -> bool:
    pieces = [piece for piece in (line.split() if mark == "," else [line.strip()]) if mark in piece]
    return bool(pieces) and all(kind_of(piece) == "number" and not piece.endswith(",") for piece in pieces)


def _advance(cells: list[str]) -> bool:
    """Whether most cells are dates, though not as bare as "1990 1", or numbers that take one step."""
    steps = np.diff(pd.to_numeric(cells, errors="coerce"))
    dates = [kind_of(cell) == "time" and not re.search(r"\b\d+ \d+$", cell) for cell in cells]
    steady = (steps == np.sort(steps)[len(steps) // 2]) & (steps != 0) if len(steps) > 1 else [False]
    return bool(max(np.mean(dates), np.mean(steady)) > 0.5)
