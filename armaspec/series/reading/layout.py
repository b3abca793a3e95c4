"""Find the table in a sheet of text cells: below titles, above footers, with or without a header."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from armaspec.errors import InputError
from armaspec.series.reading.cells import COMMENT_MARKS, is_comment, is_data, kind_of
from armaspec.series.reading.header import header_rows, named_columns
from armaspec.series.reading.sheet import Sheet
from armaspec.series.reading.table import SAMPLED_CELLS, SAMPLED_COLUMNS, Table

# A table of so few rows beside a longer one only describes it, as a station's coordinates do.
LONGEST_STUB = 3
_TOTAL = re.compile(r"\s*(grand )?(totals?|sum|summe|gesamt|mean|average|count)\b", re.IGNORECASE)
_WORDY = re.compile(r"[^\W\d]{3}|^\W+$")


class Block(NamedTuple):
    """One table: what describes it starts in row `top`, and its data are in `rows`."""

    top: int
    rows: np.ndarray


@dataclass(frozen=True)
class RowTests:
    """Tells rows of data from the rest by the `keys`, the columns in which most rows hold numbers or times."""

    sheet: Sheet
    keys: list[int]

    @classmethod
    def from_rows(cls, sheet: Sheet, rows: np.ndarray) -> "RowTests":
        """Find the keys from a sample of `rows`."""
        sampled = [row for row in rows[:: max(len(rows) // SAMPLED_CELLS, 1)] if row not in sheet.misfits]
        sample = sheet.cells.iloc[sampled or rows[:SAMPLED_CELLS], :SAMPLED_COLUMNS].to_numpy()
        data = np.vectorize(is_data, otypes=[bool])(sample)
        counts = data.sum(axis=0)
        if not counts.any():
            raise InputError("The file has no numeric data: no column holds mostly numbers.")
        # Stated gaps count too, in a column that has some data.
        texts = np.vectorize(kind_of, otypes=[object])(sample)[data.any(axis=1)] == "text"
        filled = ((sample != "")[data.any(axis=1)] & ~texts).sum(axis=0)
        return cls(sheet, np.flatnonzero((counts > 0) & (2 * filled >= filled[counts > 0].max())).tolist())

    def cells(self, row: int) -> list[str]:
        """The row's cells in the keys."""
        return [self.sheet.cells[key].iat[row].strip() for key in self.keys]

    def is_full(self, row: int) -> bool:
        """Whether the row is plainly data: it starts with a number or a time, and has another if it can."""
        cells = self.cells(row)
        has_text = any(kind_of(cell) == "text" for cell in cells)
        return is_data(cells[0]) and sum(map(is_data, cells)) >= min(len(cells), 2) and not has_text

    def is_row(self, row: int) -> bool:
        """Whether the row is data, perhaps with gaps or with a bad value."""
        cells = self.cells(row)
        kinds = list(map(kind_of, cells))
        if row in self.sheet.misfits:
            return is_data(cells[0]) and "text" not in kinds
        is_rule = len(cells) > 1 and not "".join(cells).strip("-")
        return is_data(cells[0]) or ("text" not in kinds and any(cells) and not is_rule)

    def is_footer(self, row: int) -> bool:
        """Whether a row at the end is a note or a total, rather than data or mistyped data."""
        labels = self.sheet.cells[0]
        if _TOTAL.match(labels.iat[row]) and (labels == labels.iat[row]).sum() == 1:
            return True
        first, *others = self.cells(row)
        mistyped = re.search(r"\d", first) and (any(map(is_data, others)) or not _WORDY.search(first))
        return not self.is_row(row) and (row in self.sheet.misfits or not mistyped)


def find_table(sheet: Sheet, decimal: str | None, take_first: bool) -> Table:
    """The table of the sheet. Of several, the first is read if it is the longest, or if `take_first`."""
    filled = np.logical_or.reduce([np.asarray(column != "") for _, column in sheet.cells.items()])
    comments = sheet.cells[0].str.lstrip().str.startswith(COMMENT_MARKS).to_numpy(copy=True)
    comments[comments] = [is_comment(cell.lstrip()) for cell in sheet.cells[0][comments]]
    rows = np.flatnonzero(filled & ~comments)
    if not len(rows):
        raise InputError("The file has no numeric data: it is empty, but for any comments.")
    block, *later = _tables_in_order(RowTests.from_rows(sheet, rows), rows, take_first)
    tests = RowTests.from_rows(sheet, block.rows)
    start = _first_row(tests, block.rows)
    header, start = header_rows(sheet, tests.keys, block.top, start)
    stop = next(row for row in block.rows[::-1] if row <= start or not tests.is_footer(row)) + 1

    # Empty rows stay, since without a time column they are gaps.
    in_table = ~filled
    in_table[block.rows] = True
    body = start + np.flatnonzero(in_table[start:stop])
    _refuse_misfits(sheet, body)
    filled[header] = filled[body] = False
    return Table(
        named_columns(sheet, header, body),
        lines=body + 1,
        line_word=sheet.line_word,
        separator=sheet.separator,
        decimal=decimal,
        left_out=np.flatnonzero(filled) + 1,
        remark=f"A second table was not read: --skip {later[0].top} reads it." if later else "",
    )


def _tables_in_order(tests: RowTests, rows: np.ndarray, take_first: bool) -> list[Block]:
    """The table to read, and those below it."""
    blocks = _blocks(tests, rows)
    if len(blocks) == 1:
        return blocks
    has_digit = tests.sheet.cells[tests.keys[0]].str.contains(r"\d").to_numpy()
    sizes = [int(has_digit[block.rows].sum()) for block in blocks]
    first = next((rank for rank, size in enumerate(sizes) if size > LONGEST_STUB), 0)
    longest = int(np.argmax(sizes))
    if sizes[longest] > sizes[first] + LONGEST_STUB and not take_first:
        raise InputError(
            f"A second table, longer than the first, follows {tests.sheet.line_word} {blocks[longest].top}. Pass "
            f"--skip {blocks[longest].top} (skip=) to read it, or --skip {blocks[first].top} for the first."
        )
    return blocks[first:]


def _blocks(tests: RowTests, rows: np.ndarray) -> list[Block]:
    """Split the rows at each new header. Where files were joined, the same header only interrupts one table."""
    times = tests.sheet.cells[tests.keys[0]]
    start = _first_row(tests, rows)
    rows_above = [tests.cells(row) for row in rows[rows < start][-LONGEST_STUB:]]
    suspects = (rows > start) & ~times.str.contains(r"\d").to_numpy()[rows]
    suspects &= tests.sheet.cells[tests.keys[:2][-1]].str.contains("[A-Za-z]").to_numpy()[rows]
    tops = [0]
    kept = np.ones(len(rows), bool)
    for rank in np.flatnonzero(suspects).tolist():
        if tests.is_row(rows[rank]):
            continue
        repeated = tests.cells(rows[rank]) in rows_above
        if len(tests.keys) == 1:  # in a lone column any other word is a bad value
            kept[rank] = not repeated
            continue
        before = next(earlier for earlier in range(rank, -1, -1) if tests.is_row(rows[earlier]))
        after = next((later for later in range(rank, len(rows)) if tests.is_row(rows[later])), None)
        if after is None:
            break
        set_apart = rows[rank] - rows[before] > 1
        goes_back = _goes_back(times.iat[start], times.iat[rows[before]], times.iat[rows[after]])
        if repeated and not (set_apart and goes_back):
            kept[before + 1 : after] = False
        elif set_apart and kept[rank] and _names_row(tests.sheet, rows[rank], rows[after]):
            tops.append(int(rows[before]) + 1)
    tops = sorted(set(tops))
    return list(map(Block, tops, np.split(rows[kept], np.searchsorted(rows[kept], tops[1:]))))


def _goes_back(first: str, last: str, following: str) -> bool:
    """Whether the time `following` starts again, after times that ran from `first` to `last`."""
    try:
        return (float(following) - float(last)) * (float(last) - float(first)) < 0
    except ValueError:
        return following == first != last


def _names_row(sheet: Sheet, header: int, row: int) -> bool:
    """Whether `header` has a name for each cell of `row`, or for all but one."""
    names, cells = (sheet.cells.iloc[[header, row]] != "").sum(axis=1)
    return bool(0 <= cells - names <= 1)


def _first_row(tests: RowTests, rows: np.ndarray) -> int:
    first = next((rank for rank, row in enumerate(rows) if tests.is_full(row)), None)
    if first is None:
        first = next((rank for rank, row in enumerate(rows) if tests.is_row(row)), 0)
    while first and tests.is_row(rows[first - 1]):
        is_title = rows[first] - rows[first - 1] > 1 and "text" in map(kind_of, tests.cells(rows[first - 1]))
        if is_title:
            break
        first -= 1
    # pandas writes ",0" above an unnamed Series.
    is_header = rows[first] == 0 and len(rows) > 1 and not tests.cells(0)[0]
    return int(rows[first + is_header])


def _refuse_misfits(sheet: Sheet, body: np.ndarray) -> None:
    if len(misfits := np.intersect1d(list(sheet.misfits), body)):
        raise InputError(
            f"The rows differ in length: line {int(misfits[0]) + 1} is short or long, and spaces do not show "
            "which value is in which column. Write NA for a missing value, and # before a note."
        )
