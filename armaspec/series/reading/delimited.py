"""Split a text file into cells."""

import csv
import io
import re
from itertools import pairwise

import pandas as pd

from armaspec.errors import InputError
from armaspec.series.limits import check_cell_count
from armaspec.series.reading.cells import kind_of

SPACE = " "
HEAD_LINES, HEAD_CHARACTERS, TAIL_LINES = 400, 2_000_000, 30


def decode(data: bytes) -> str:
    from bs4.dammit import UnicodeDammit

    if len(data) <= 3:  # nothing, or a lone byte-order mark
        raise InputError("The file is empty.")
    text = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"]).unicode_markup
    if text is None or "\0" in text:
        raise InputError(
            "The file is not a CSV or text table, Excel workbook, Parquet or .npy file that can be read."
        )
    return text


def split_cells(text: str, decimal: str | None) -> tuple[pd.DataFrame, str | None]:
    """One row of text cells for each line, and the separator: None where there is one column."""
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")
    if '\n""\n' in text:  # how pandas writes NaN in a lone column: a value, not an empty line
        text = re.sub(r'(?m)^""$', "NA", text)
    if "#" in text:
        text = re.sub(r"(?m)^# +", "#", text)  # so that a commented header lines up with its columns
    head = text[:HEAD_CHARACTERS].split("\n")[:HEAD_LINES]
    if not any(line.strip() for line in head):
        raise InputError("The file is empty.")
    try:
        separator = _separator([line for line in head if line.strip()], decimal)
        tail = text[-HEAD_CHARACTERS:].rsplit("\n", TAIL_LINES)[1:]
        width = max(len(_split(line, separator)) for line in head + tail)
        check_cell_count(width * text.count("\n"))
        cells = pd.read_csv(
            io.BytesIO(text.encode()),
            sep={None: "\x1f", SPACE: r"\s+"}.get(separator, separator),
            names=range(width),
            header=None,
            index_col=False,
            dtype="str",
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=separator != "\t",
            low_memory=width < 100,
        )
    except (pd.errors.ParserError, csv.Error) as error:
        raise InputError(
            f"The rows of the file do not line up: {str(error).split('error: ')[-1].strip()}."
        ) from error
    return cells, separator


def _split(line: str, separator: str | None) -> list[str]:
    if separator == SPACE:
        line = line.strip().replace("\t", " ")
    return next(csv.reader([line], delimiter=separator or "\x1f", skipinitialspace=True), [])


def _separator(lines: list[str], decimal: str | None) -> str | None:
    """The separator under which the most text reads as numbers and dates."""
    if declared := re.fullmatch(r'"?sep=(.)"?', lines[0].strip(" "), re.IGNORECASE):
        return declared[1]
    data = [line for line in lines if re.search(r"\d", line) and not line.startswith("#")] or lines
    body = data[len(data) // 2 :][:20]
    separator: str | None
    for separator in ";\t|":
        rows = [_split(line, separator) for line in body]
        padded = (
            separator == "\t"
            and any("\t\t" in line.strip() for line in body)
            and len(set(map(len, rows))) > 1
        )
        if 2 * sum(len(row) > 1 for row in rows) > len(rows) and not padded:
            return separator
    body = [line[:2000] for line in body]
    if _header_has_commas(lines[: lines.index(data[len(data) // 2])], body):
        return ","
    scores = {separator: _readable_share(body, separator) for separator in (",", SPACE, None)}
    tied = [separator for separator, score in scores.items() if score >= max(scores.values()) - 0.02]
    if None in tied:
        # "1,5" and "1 234" are one number or two: the header, or rows that differ in length, settle it.
        header = _line_above_data(lines)
        for separator in tied[:-1]:
            widths = {
                len(_split(line, separator))
                for line in data[len(data) // 4 :]
                if kind_of(line) in ("number", "time")
            }
            named = header is not None and len(_split(header, separator)) in widths - {1}
            if separator == decimal or (separator == SPACE and 1 in widths):
                continue
            if (named and separator == ",") or (widths == {2} and _counts_rows(body, separator)):
                return separator
            if len(widths) == 1 and widths != {1} and (named or header is None):
                return separator
        if all(kind_of(line) != "text" for line in body[:-3] or body[:1]):
            return None
    return tied[0]


def _header_has_commas(above: list[str], body: list[str]) -> bool:
    """Whether a line such as "when,flow", with no spaces, has as many commas as the rows below it."""
    names = next((line.strip() for line in reversed(above) if not re.search(r"\d", line)), "")
    width = len(_split(names, ","))
    return width > 1 and " " not in names and all(len(_split(line, ",")) == width for line in body[:3])


def _counts_rows(lines: list[str], separator: str | None) -> bool:
    """Whether the first cells are whole numbers one apart, as years and row numbers are."""
    firsts = [_split(line, separator)[0] for line in lines[:8]]
    if len(firsts) < 3 or not all(first.isdecimal() for first in firsts):
        return False
    return {int(b) - int(a) for a, b in pairwise(firsts)} in ({1}, {-1})


def _line_above_data(lines: list[str]) -> str | None:
    first = next((number for number, line in enumerate(lines) if kind_of(line) in ("number", "time")), 0)
    return next((line for line in reversed(lines[:first]) if kind_of(line) == "text"), None)


def _readable_share(lines: list[str], separator: str | None) -> float:
    cells = [(cell, len(re.findall(r"\w", cell))) for line in lines for cell in _split(line, separator)]
    readable = sum(size for cell, size in cells if kind_of(cell) != "text")
    share = readable / max(sum(size for _, size in cells), 1)
    # Spaces also occur inside names and dates, so commas in every line count for more.
    everywhere = separator == "," and all(len(_split(line, ",")) > 1 for line in lines[:-3] or lines)
    return 1.0 if everywhere and re.search(r"[^\d\s.,+-],|,[^\d]", lines[0]) and share > 0 else share
