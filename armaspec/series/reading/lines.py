"""Tell the rows of data in a sheet from names, titles, notes and totals."""

import re
from dataclasses import dataclass

import numpy as np

from armaspec.errors import InputError
from armaspec.series.reading.cells import is_comment, is_data, kind_of
from armaspec.series.reading.table import SAMPLED_CELLS, SAMPLED_COLUMNS, Sheet

_TOTAL = re.compile(r"\s*(grand )?(totals?|sum|summe|gesamt|mean|average|count)\b", re.IGNORECASE)
_MISTYPED_NUMBER = re.compile(r"(\S+ )?\W*\d+[.,．]\d+\S*|\W*\d+\W*\w?")


@dataclass(frozen=True)
class Lines:
    """The lines of a sheet, judged by their cells in the `keys`: the columns that mostly hold data.

    The `margin` is the columns at their left that are mostly empty.
    """

    sheet: Sheet
    keys: list[int]
    margin: list[int]

    @classmethod
    def of(cls, sheet: Sheet, rows: np.ndarray) -> "Lines":
        """Find the keys from a sample of `rows`."""
        sampled = [row for row in rows[:: max(len(rows) // SAMPLED_CELLS, 1)] if row not in sheet.misfits]
        sample = sheet.cells.iloc[sampled or rows[:SAMPLED_CELLS], :SAMPLED_COLUMNS].to_numpy()
        data = np.vectorize(is_data, otypes=[bool])(sample)
        if not data.any():
            raise InputError("The file has no numeric data: no column holds mostly numbers.")
        # Stated gaps count too, in a column that has some data.
        stated = (sample != "") & (np.vectorize(kind_of, otypes=[object])(sample) != "text")
        counts = stated[data.any(axis=1)].sum(axis=0) * data.any(axis=0)
        keys = np.flatnonzero(2 * counts >= counts.max()).tolist()
        return cls(sheet, keys, [key for key in range(keys[0]) if (sample[:, key] == "").mean() > 0.5])

    def cells(self, row: int) -> list[str]:
        """The line's cells in the keys."""
        return [self.sheet.cells[key].iat[row].strip() for key in self.keys]

    def is_comment(self, row: int) -> bool:
        """Whether the line starts with a mark such as #."""
        return is_comment(self.sheet.cells[0].iat[row].lstrip())

    def has_text(self, row: int) -> bool:
        """Whether a cell is neither data nor a gap."""
        return "text" in map(kind_of, self.cells(row))

    def is_plain_row(self, row: int) -> bool:
        """Whether the line holds a value beside its time, no text, and no label as a setting does."""
        first, *values = self.cells(row)
        has_value = is_data(first) and any(map(is_data, values or [first]))
        is_labelled = any(self.sheet.cells[column].iat[row] for column in self.margin)
        return has_value and not (self.has_text(row) or is_labelled)

    def is_row(self, row: int) -> bool:
        """Whether the line starts with data, or with a gap that no text follows."""
        cells = self.cells(row)
        if row in self.sheet.misfits:
            return all(map(is_data, filter(None, cells[:2])))
        return is_data(cells[0]) if self.has_text(row) else bool(cells[0])

    def is_names(self, row: int) -> bool:
        """Whether the line names most columns of values. A title fills one cell, and a rule holds dashes."""
        cells = self.cells(row)
        named = [bool(cell.strip("-=+:|")) for cell in cells[1:] or cells]
        return 2 * sum(named) >= len(named) and row not in self.sheet.misfits

    def is_title(self, row: int, below: int) -> bool:
        """Whether a line is a rule, or mixes words and numbers apart from the row `below` or in a comment."""
        cells = self.cells(row)
        is_apart = below > row + 1 or self.is_comment(row)
        is_rule = not "".join(cells).strip("-")
        return is_rule or (is_apart and self.has_text(row) and any(map(is_data, cells)))

    def is_faulty_row(self, row: int) -> bool:
        """Whether the line would be a row but for its first cell. It is then reported, not passed over."""
        first, *values = self.cells(row)
        if not values:
            return _MISTYPED_NUMBER.fullmatch(first) is not None
        return any(map(is_data, values)) and "text" not in map(kind_of, values)

    def is_total(self, row: int) -> bool:
        """Whether the line's label is a word such as "Total", and not the name of a stacked series."""
        labels = self.sheet.cells[0]
        return _TOTAL.match(labels.iat[row]) is not None and (labels == labels.iat[row]).sum() == 1
