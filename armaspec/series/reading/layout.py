"""Find the table in a sheet of text cells: below titles, above notes, and apart from other tables."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from armaspec.errors import InputError
from armaspec.series.reading.cells import COMMENT_MARKS, is_comment, is_data, without_missing
from armaspec.series.reading.header import header_rows, named_columns
from armaspec.series.reading.lines import Lines
from armaspec.series.reading.table import Sheet, Table

# A table of so few rows beside a longer one only describes it, as a station's coordinates do.
LONGEST_STUB = 3


class Block(NamedTuple):
    """One table, with what describes it: it starts in row `top`, and `rows` hold something."""

    top: int
    rows: np.ndarray


def find_table(sheet: Sheet, decimal: str | None, take_first: bool) -> Table:
    """The table of the sheet. Of several, the first is read if it is the longest, or if `take_first`."""
    filled = np.logical_or.reduce([np.asarray(column != "") for _, column in sheet.cells.items()])
    comments = sheet.cells[0].str.lstrip().str.startswith(COMMENT_MARKS).to_numpy(copy=True)
    comments[comments] = [is_comment(cell.lstrip()) for cell in sheet.cells[0][comments]]
    rows = np.flatnonzero(filled & ~comments)
    if not len(rows):
        raise InputError("The file has no numeric data: it is empty, but for any comments.")
    block, *later = _blocks_from_chosen(Lines.of(sheet, rows), rows, take_first)
    lines = Lines.of(sheet, block.rows)
    start = _first_row(lines, block.rows)
    last = next(row for row in block.rows[::-1] if row <= start or not _is_footer(lines, row))
    header = header_rows(lines, block.top, start)

    in_table = ~filled  # empty rows stay, since without a time column they are gaps
    in_table[block.rows] = True
    body = start + np.flatnonzero(in_table[start : last + 1])
    if len(misfits := body[np.isin(body, list(sheet.misfits))]):
        raise InputError(
            f"The rows differ in length: line {misfits[0] + 1} is short or long, and spaces do not show "
            "which value is in which column. Write NA for a missing value, and # before a note."
        )
    left_out = filled.copy()
    left_out[header] = False
    left_out[body] = False
    return Table(
        named_columns(sheet, header, body),
        lines=body + 1,
        line_word=sheet.line_word,
        separator=sheet.separator,
        decimal=decimal,
        left_out=np.flatnonzero(left_out) + 1,
        remark=f"A second table was not read: --skip {later[0].top} reads it." if later else "",
    )


def _first_row(lines: Lines, rows: np.ndarray) -> int:
    """The first plain row, or the first of the rows with gaps or faults just above it."""
    rank = next((rank for rank, row in enumerate(rows) if lines.is_plain_row(row)), len(rows) - 1)
    while rank and lines.is_row(rows[rank - 1]) and not lines.is_title(rows[rank - 1], rows[rank]):
        rank -= 1
    above = int(rows[rank]) - 1
    if above < rows[0] or not lines.is_faulty_row(above):
        return above + 1
    # Names may be numbers too, as in "date,2020", but not below other names or beside a mistyped time.
    has_names = above > 0 and lines.is_names(above - 1) and not any(map(is_data, lines.cells(above - 1)))
    has_time = len(lines.keys) > 1 and re.search(r"\d", lines.cells(above)[0])
    return above if has_names or has_time else above + 1


def _is_footer(lines: Lines, row: int) -> bool:
    has_label = re.fullmatch(r"\D+", lines.cells(row)[0])
    return lines.is_total(row) or not (lines.is_row(row) or (lines.is_faulty_row(row) and not has_label))


def _blocks_from_chosen(lines: Lines, rows: np.ndarray, take_first: bool) -> list[Block]:
    """The table to read, and those below it."""
    blocks = _blocks(lines, rows)
    if len(blocks) == 1 or take_first:
        return blocks
    has_digit = lines.sheet.cells[lines.keys[0]].str.contains(r"\d").to_numpy()
    sizes = [int(has_digit[block.rows].sum()) for block in blocks]
    first = next((rank for rank, size in enumerate(sizes) if size > LONGEST_STUB), 0)
    if max(sizes) > sizes[first] + LONGEST_STUB:
        top = blocks[np.argmax(sizes)].top
        raise InputError(
            f"A second table, longer than the first, follows {lines.sheet.line_word} {top}. "
            f"Pass --skip {top} (skip=) to read it, or --skip {blocks[first].top} for the first."
        )
    return blocks[first:]


def _blocks(lines: Lines, rows: np.ndarray) -> list[Block]:
    """Split the rows where names are set apart. The same names only interrupt a table, unless it restarts."""
    start = _first_row(lines, rows)
    header = [lines.cells(row) for row in header_rows(lines, 0, start)]
    tops = [0]
    dropped: list[int] = []
    for pause in _pauses(lines, rows[rows >= start]):
        names = list(filter(lines.is_names, pause))
        repeated = [row for row in names if lines.cells(row) in header]
        first, last, following = (lines.cells(row)[0] for row in (start, pause.start - 1, pause.stop))
        set_apart = len(lines.keys) > 1 and 0 < len(names) < len(pause)
        if set_apart and (not repeated or _starts_again(first, last, following)):
            tops.append(pause.start)
        elif repeated:
            dropped.extend(pause if len(lines.keys) > 1 else repeated)
    rows = rows[~np.isin(rows, dropped)]
    return list(map(Block, tops, np.split(rows, np.searchsorted(rows, tops[1:]))))


def _starts_again(first: str, last: str, following: str) -> bool:
    """Whether the time `following` goes back, after times that ran from `first` to `last`."""
    try:
        return (float(following) - float(last)) * (float(last) - float(first)) < 0
    except ValueError:
        return following == first != last


def _pauses(lines: Lines, rows: np.ndarray) -> Iterator[range]:
    """The stretches between rows that may hold names: no digit in the first key, and words in the next."""
    times, values = (lines.sheet.cells[key].iloc[rows] for key in (lines.keys[0], lines.keys[:2][-1]))
    digitless = np.flatnonzero(~times.str.contains(r"\d"))
    after = 0
    words = without_missing(values.iloc[digitless]).str.contains("[A-Za-z]", na=False)
    for rank in digitless[words]:
        if rank > after and not lines.is_row(rows[rank]):
            before = next((earlier for earlier in range(rank, 0, -1) if lines.is_row(rows[earlier])), 0)
            after = next((later for later in range(rank, len(rows)) if lines.is_row(rows[later])), len(rows))
            if after < len(rows):
                yield range(rows[before] + 1, rows[after])
