"""Split a text file into cells."""

import csv
import io
import re
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from armaspec.errors import InputError
from armaspec.series.limits import check_cell_count
from armaspec.series.reading.cells import COMMENT_MARKS, is_data, kind_of
from armaspec.series.reading.sheet import Sheet
from armaspec.series.reading.spaced import SPACE, split_at_spaces
from armaspec.series.time.dates import TEXT

# The separator of a lone column: a character that text does not hold.
NO_SEPARATOR = "\x1f"
# The separator is told from so many lines, each cut to so many characters, which bounds the time it takes.
HEAD_LINES = 1000
SAMPLED_LINES = 20
SAMPLED_CHARACTERS = 2000
# A separator must beat a lone column by this share of readable text, which one stray note does not give it.
TIED_SHARE = 0.1


def split_text(text: str, decimal: str | None, skip: int) -> Sheet:
    """The cells of every line. The first `skip` lines count as empty."""
    text = text.removeprefix("\ufeff").rstrip("\x1a")
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    lines = pd.Series(pc.split_pattern(pa.array([text], pa.large_string()), "\n").values, dtype=TEXT)
    lines.iloc[:skip] = ""
    lines = lines.mask(lines == '""', "NA")  # how pandas writes NaN in a lone column
    head = [line[:SAMPLED_CHARACTERS] for line in lines.iloc[skip : skip + HEAD_LINES] if line.strip()]
    if not head:
        raise InputError(
            "Nothing is left of the file after --skip (skip=)." if skip else "The file is empty."
        )
    separator = _separator(head, decimal)
    return split_at_spaces(lines) if separator == SPACE else _split_at(lines, separator)


def _split_at(lines: pd.Series, separator: str) -> Sheet:
    widths = pc.count_substring(pa.array(lines), separator).to_numpy() + 1
    comments = lines.str.startswith(COMMENT_MARKS).to_numpy()
    width = int(widths[~comments].max(initial=1))
    check_cell_count(width * len(lines))
    lines = lines.mask(widths > width, "#")  # a comment too wide to be the header
    column = pa.concat_arrays(pa.table({"lines": lines})["lines"].chunks)
    text = pc.binary_join(
        pa.LargeListArray.from_arrays([0, len(column)], column), pa.scalar("\n", column.type)
    )
    try:
        cells = pd.read_csv(
            io.BytesIO(text[0].as_buffer()),
            sep=separator,
            names=range(width),
            header=None,
            dtype=TEXT,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=separator != "\t",
        )
    except pd.errors.ParserError as error:
        reason = str(error).split("error: ")[-1].strip()
        raise InputError(f"The rows of the file do not line up: {reason}.") from error
    if not isinstance(cells.index, pd.RangeIndex):  # pandas makes an index of a first row's surplus cells
        raise InputError("The rows of the file do not line up: a quotation mark in line 1 is not closed.")
    return Sheet(cells, separator=separator)


def _split(line: str, separator: str) -> list[str]:
    if separator == SPACE:
        line = line.strip().replace("\t", " ")
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _separator(lines: list[str], decimal: str | None) -> str:
    """The separator that the rows have in common, or under which the most text reads as data."""
    if declared := re.fullmatch(r'"?sep=(.)"?', lines[0].strip(" "), re.IGNORECASE):
        return declared[1]
    rows = [line for line in lines if re.search(r"\d", line) and not line.startswith(COMMENT_MARKS)] or lines
    sample = rows[len(rows) // 3 :: max(len(rows) // SAMPLED_LINES, 1)]
    for separator in ";\t|":
        widths = [len(_split(line, separator)) for line in sample]
        only_pads = (
            separator == "\t" and len(set(widths)) > 1 and any("\t\t" in row.strip() for row in sample)
        )
        if np.median(widths) > 1 and not only_pads:
            return separator
    if _header_has_commas(lines[: lines.index(sample[0])], sample):
        return ","
    shares = {separator: _readable_share(sample, separator) for separator in (",", SPACE, NO_SEPARATOR)}
    if shares[NO_SEPARATOR] > max(shares.values()) - TIED_SHARE:
        return _separator_within_numbers(lines, decimal)
    return max(shares, key=shares.__getitem__)


def _header_has_commas(above: list[str], rows: list[str]) -> bool:
    """Whether a line such as "when,flow", with no spaces, has as many commas as most rows below it."""
    names = next((line.strip() for line in reversed(above) if not re.search(r"\d", line)), "")
    return (
        "," in names and " " not in names and np.median([row.count(",") for row in rows]) >= names.count(",")
    )


def _separator_within_numbers(lines: list[str], decimal: str | None) -> str:
    """Lines such as "1,5" and "1 234" are one number or two: the header settles it, or rows all alike."""
    rows = list(filter(is_data, lines)) or lines
    header = next((line for line in lines[: lines.index(rows[0])][::-1] if kind_of(line) == "text"), None)
    for separator in [mark for mark in (",", SPACE) if mark != decimal]:
        widths = {len(_split(row, separator)) for row in rows[len(rows) // 4 :]}
        named = header is not None and len(_split(header.lstrip("# "), separator)) in widths - {1}
        alike = len(widths) == 1 and widths != {1}
        if named and separator == ",":
            return separator
        if alike and (named or header is None or _counts_rows(rows[-SAMPLED_LINES:], separator)):
            return separator
    return NO_SEPARATOR


def _counts_rows(lines: list[str], separator: str) -> bool:
    """Whether the first cells are whole numbers one apart, as years and row numbers are."""
    firsts = [_split(line, separator)[0] for line in lines]
    if len(firsts) < 3 or not all(first.isdecimal() for first in firsts):
        return False
    steps = [int(later) - int(earlier) for earlier, later in pairwise(firsts)]
    return 2 * max(steps.count(1), steps.count(-1)) > len(steps)


def _readable_share(lines: list[str], separator: str) -> float:
    """The share of letters and digits that lie in cells of data."""
    rows = [_split(line, separator) for line in lines]
    sizes = [(cell, len(re.findall(r"\w", cell))) for row in rows for cell in row]
    readable = sum(size for cell, size in sizes if kind_of(cell) != "text")
    # Spaces also occur inside names and dates, so commas that are not between digits count for more.
    if (
        separator == ","
        and readable
        and 2 * sum(bool(re.search(r"\D,|,\D", line)) for line in lines) > len(lines)
    ):
        return 1.0
    return readable / max(sum(size for _, size in sizes), 1)
