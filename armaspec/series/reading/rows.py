"""Tell the rows of data in a sheet from titles, rules, notes and totals."""

import re
from dataclasses import dataclass

import numpy as np

from armaspec.errors import InputError
from armaspec.series.reading.cells import is_data, kind_of
from armaspec.series.reading.sheet import Sheet
from armaspec.series.reading.table import SAMPLED_CELLS, SAMPLED_COLUMNS

_TOTAL = re.compile(r"\s*(grand )?(totals?|sum|summe|gesamt|mean|average|count)\b", re.IGNORECASE)
_WORDY = re.compile(r"[^\W\d]{3}|^\W+$")


@dataclass(frozen=True)
class RowTests:
    """Tells rows of data from the rest by the `keys`: the columns that mostly hold numbers or times."""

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
        sample = sample[data.any(axis=1)]
        filled = ((sample != "") & (np.vectorize(kind_of, otypes=[object])(sample) != "text")).sum(axis=0)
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
        return is_data(cells[0]) or ("text" not in kinds and any(cells))

    def is_footer(self, row: int) -> bool:
        """Whether a row at the end is a note or a total, rather than data or mistyped data."""
        labels = self.sheet.cells[0]
        if _TOTAL.match(labels.iat[row]) and (labels == labels.iat[row]).sum() == 1:
            return True
        first, *others = self.cells(row)
        mistyped = re.search(r"\d", first) and (any(map(is_data, others)) or not _WORDY.search(first))
        return not self.is_row(row) and (row in self.sheet.misfits or not mistyped)


def first_row(tests: RowTests, rows: np.ndarray) -> int:
    """The first of `rows` that is data: the first plain one, or one with gaps or bad values just above it."""
    first = next((rank for rank, row in enumerate(rows) if tests.is_full(row)), None)
    if first is None:
        first = next((rank for rank, row in enumerate(rows) if tests.is_row(row)), 0)
    while first and tests.is_row(rows[first - 1]):
        cells = tests.cells(rows[first - 1])
        is_title = rows[first] - rows[first - 1] > 1 and "text" in map(kind_of, cells)
        if is_title or _is_rule(cells):
            break
        first -= 1
    # pandas writes ",0" above an unnamed Series.
    is_header = rows[first] == 0 and len(rows) > 1 and not tests.cells(0)[0]
    return int(rows[first + is_header])


def _is_rule(cells: list[str]) -> bool:
    return not "".join(cells).strip("-")
