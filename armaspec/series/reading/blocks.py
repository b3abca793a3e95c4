"""Split a sheet that holds several tables, one below the other."""

from typing import NamedTuple

import numpy as np

from armaspec.errors import InputError
from armaspec.series.reading.header import MAX_HEADER_ROWS
from armaspec.series.reading.rows import RowTests, first_row
from armaspec.series.reading.sheet import Sheet

# A table of so few rows beside a longer one only describes it, as a station's coordinates do.
LONGEST_STUB = 3


class Block(NamedTuple):
    """One table: what describes it starts in row `top`, and its data are in `rows`."""

    top: int
    rows: np.ndarray


def tables_in_order(tests: RowTests, rows: np.ndarray, take_first: bool) -> list[Block]:
    """The table to read, and those below it."""
    blocks = _blocks(tests, rows)
    if len(blocks) == 1:
        return blocks
    has_digit = tests.sheet.cells[tests.keys[0]].str.contains(r"\d").to_numpy()
    sizes = [int(has_digit[block.rows].sum()) for block in blocks]
    first = next((rank for rank, size in enumerate(sizes) if size > (0 if take_first else LONGEST_STUB)), 0)
    longest = int(np.argmax(sizes))
    if sizes[longest] > sizes[first] + LONGEST_STUB and not take_first:
        raise InputError(
            f"A second table, longer than the first, follows {tests.sheet.line_word} {blocks[longest].top}. "
            f"Pass --skip {blocks[longest].top} (skip=) to read it, or --skip {blocks[first].top} for the "
            "first."
        )
    return blocks[first:]


def _blocks(tests: RowTests, rows: np.ndarray) -> list[Block]:
    """Split the rows at each new header. In joined files the same header only interrupts one table."""
    times = tests.sheet.cells[tests.keys[0]]
    start = first_row(tests, rows)
    rows_above = [tests.cells(row) for row in rows[rows < start][-MAX_HEADER_ROWS:]]
    # Only rows without a digit in the first key, and with letters in the next, need a closer look.
    suspects = np.flatnonzero((rows > start) & ~times.str.contains(r"\d").to_numpy()[rows])
    names = tests.sheet.cells[tests.keys[:2][-1]].iloc[rows[suspects]]
    tops = [0]
    kept = np.ones(len(rows), bool)
    for rank in suspects[names.str.contains("[A-Za-z]")].tolist():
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
