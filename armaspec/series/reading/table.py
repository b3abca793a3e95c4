"""A table as it was read: named columns of text or typed values, and the line each row came from."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from armaspec.errors import InputError
from armaspec.series.reading.cells import kind_of, marks_shown, parse_numbers

SAMPLE = 40


def column_kind(column: pd.Series) -> str:
    """What most cells hold: "number", "time" or "text"; "missing" if they hold nothing."""
    if column.dtype.kind in "fiub":
        return "number"
    if column.dtype.kind in "mM" or isinstance(column.dtype, pd.PeriodDtype):
        return "time"
    for cells in (column.array[:: max(len(column) // SAMPLE, 1)], None):
        sample = column.dropna().unique()[:SAMPLE] if cells is None else cells
        kinds = Counter(kind_of(cell) for cell in sample.tolist() if isinstance(cell, str))
        del kinds["missing"]
        if kinds:
            return max(("time", "number", "text"), key=kinds.__getitem__)
    return "missing"


def listing(names: list[str]) -> str:
    return ", ".join(f"{name!r:.60}" for name in names[:12]) + (", ..." if len(names) > 12 else "")


@dataclass(frozen=True)
class Table:
    names: list[str]
    columns: list[pd.Series]
    kinds: list[str]
    lines: np.ndarray | pd.RangeIndex
    line_word: str = "row"
    has_header: bool = True
    separator: str | None = ","
    decimal: str | None = None

    def where(self, row: int) -> str:
        return f"{self.line_word} {self.lines[row]}"

    def find(self, wanted: str | int, option: str) -> int:
        """The column with this name (in any letter case), or this number, counted from 1."""
        text = str(wanted)
        exact = [number for number, name in enumerate(self.names) if name == text]
        matches = exact or [n for n, name in enumerate(self.names) if loose(name) == loose(text)]
        if len(matches) > 1:
            numbers = " or ".join(str(number + 1) for number in matches)
            raise InputError(f"Several columns are named {text!r}. Give its number, {numbers}, to {option}.")
        if matches:
            return matches[0]
        if text.isdecimal() and 1 <= int(text) <= len(self.names):
            return int(text) - 1
        raise InputError(f"There is no column {text!r} for {option}. The columns are {listing(self.names)}.")

    def numbers(self, number: int, rows: np.ndarray | None = None) -> np.ndarray:
        column, name = self.columns[number], self.names[number]
        if rows is not None:
            column = column.iloc[rows]
        if column.dtype.kind in "fiub":
            return column.to_numpy(dtype=float, na_value=np.nan)
        if not isinstance(column.dtype, pd.StringDtype):
            raise InputError(f"Column {name!r} must be numeric, but it holds {column.dtype}.")
        return parse_numbers(
            column, name, lambda row: self.where(column.index[row]), self.decimal, self._usual_marks
        )

    def rows(self, keep: np.ndarray) -> "Table":
        columns = [column[keep].reset_index(drop=True) for column in self.columns]
        return replace(self, columns=columns, lines=self.lines[keep])

    @cached_property
    def _usual_marks(self) -> str:
        """The decimal marks to expect where a column does not prove its own."""
        if self.separator == ",":
            return "."
        texts = [
            column.iloc[:200]
            for column, kind in zip(self.columns[:50], self.kinds, strict=False)
            if kind == "number" and isinstance(column.dtype, pd.StringDtype)
        ]
        shown = marks_shown(pd.concat(texts).str.strip()) if texts else set()
        return shown.pop() if len(shown) == 1 else ".," if self.separator == ";" else "."


def loose(name: str) -> str:
    return " ".join(name.replace("_", " ").casefold().split())
