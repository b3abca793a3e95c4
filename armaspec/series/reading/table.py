"""The forms that a file takes on its way to a series: a sheet of cells, a table of columns, and its clock."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from armaspec.errors import InputError
from armaspec.series.reading.cells import kind_of, marks_shown, parse_numbers

# So many cells show what a column holds, and so many columns what a table is like.
SAMPLED_CELLS = 40
SAMPLED_COLUMNS = 30
# A message lists no more names than this.
LISTED_NAMES = 12
# Spreadsheets count days from this date, unless the workbook says otherwise.
DAY_ZERO = pd.Timestamp("1899-12-30")


@dataclass(frozen=True, eq=False)
class Sheet:
    """Text cells, "" where empty, with one row for each line. `misfits` are rows that fit no columns."""

    cells: pd.DataFrame
    line_word: str = "line"
    separator: str | None = None
    misfits: frozenset[int] = frozenset()


@dataclass(frozen=True, eq=False)
class Column:
    """The `number`th column of a file, from 1. `title` is its name there, and `aliases` its other names."""

    number: int
    cells: pd.Series
    title: str = ""
    aliases: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        """The title or, where it has none, the number."""
        return self.title or f"column {self.number}"

    @property
    def is_text(self) -> bool:
        """Whether the cells are still as they were written."""
        return isinstance(self.cells.dtype, pd.StringDtype)

    @cached_property
    def kind(self) -> str:
        """What most cells hold: "number", "time" or "text"; "missing" if they hold nothing."""
        if not self.is_text:
            return "number" if self.cells.dtype.kind in "fiub" else "time"
        spread = self.cells.iloc[:: max(len(self.cells) // SAMPLED_CELLS, 1)]
        return _commonest_kind(spread) or _commonest_kind(self.cells.unique()[:SAMPLED_CELLS]) or "missing"

    @property
    def could_be_series(self) -> bool:
        """Whether the column holds numbers, or is named and empty."""
        return self.kind == "number" or (self.kind == "missing" and bool(self.title))

    @cached_property
    def changes(self) -> bool:
        """Whether the cells differ, as those of a station's number do not."""
        return bool((self.cells != self.cells.iat[0]).any())

    @cached_property
    def is_margin(self) -> bool:
        """Whether the column is unnamed and mostly empty, as are the settings beside a scope's samples."""
        return self.is_text and not self.title and (self.cells == "").mean() > 0.5

    @cached_property
    def first_cell(self) -> str:
        """The first cell that is not a gap, as text."""
        cells = (str(cell).strip() for cell in self.cells.iloc[: 5 * SAMPLED_CELLS])
        return next((cell for cell in cells if kind_of(cell) != "missing"), "")


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of one length.

    Attributes
    ----------
    lines, line_word
        The number in the file of each row, and what the file's rows are called.
    separator
        That of a text file.
    decimal
        The decimal mark, where the user gave it.
    times
        The times of a file that carries them outside its columns, as a recording does.
    day_zero
        The date from which a workbook counts days.
    left_out
        The numbers of the lines that hold something but are neither header nor rows.
    remark
        What else a user should know about how the file was read.
    """

    columns: list[Column]
    lines: np.ndarray | pd.RangeIndex
    line_word: str = "row"
    separator: str | None = None
    decimal: str | None = None
    times: pd.Index | None = None
    day_zero: pd.Timestamp = DAY_ZERO
    left_out: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    remark: str = ""

    def holds(self, column: Column) -> bool:
        """Whether the column, under any of its names, is one of this table's."""
        return any(own.number == column.number for own in self.columns)

    def where(self, row: int) -> str:
        """A row in the user's terms, such as "line 7"."""
        return f"{self.line_word} {self.lines[row]}"

    def numbers(self, column: Column, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The values of a column, or of some of its rows, with NaN at gaps."""
        cells = column.cells.iloc[rows]
        if column.is_text:
            return parse_numbers(
                cells, column.name, lambda row: self.where(cells.index[row]), self.decimal, self._usual_marks
            )
        if column.kind != "number":
            raise InputError(f"Column {column.name!r} must be numeric, but it holds {cells.dtype}.")
        return cells.to_numpy(dtype=float, na_value=np.nan)

    @cached_property
    def _usual_marks(self) -> str:
        """The decimal marks to expect where a column does not prove its own."""
        texts = [
            column.cells.iloc[: 5 * SAMPLED_CELLS]
            for column in self.columns[:SAMPLED_COLUMNS]
            if column.is_text and column.kind == "number"
        ]
        shown = marks_shown(pd.concat(texts).str.strip()) if texts else set()
        return shown.pop() if len(shown) == 1 else ".," if self.separator == ";" else "."


class Clock(NamedTuple):
    """The time of each row, and the columns that gave it. Without `times` the rows are evenly spaced."""

    columns: list[Column]
    times: pd.Index | None


def find_column(tables: list[Table], wanted: str, option: str) -> Column:
    """The column with this name, in any letter case or line of the header, or with this number."""
    columns = [column for table in tables for column in table.columns]
    matches = (
        [column for column in columns if column.name == wanted]
        or [column for column in columns if loose(column.name) == loose(wanted)]
        or [column for column in columns if str(column.number) == wanted]
        or [
            replace(column, title=wanted) for column in columns if loose(wanted) in map(loose, column.aliases)
        ]
    )
    if len(matches) == 1:
        return matches[0]
    if matches:
        numbers = " or ".join(str(column.number) for column in matches[:LISTED_NAMES])
        raise InputError(f"Several columns are named {wanted!r}. Give its number, {numbers}, to {option}.")
    problem = f"There is no column {wanted!r} for {option}."
    if not any(column.title for column in columns):
        raise InputError(
            f"{problem} No header lines up with the {len(columns)} columns, so give a number, from 1."
        )
    raise InputError(f"{problem} The columns are {listing(column.name for column in columns)}.")


def listing(names: Iterable[str]) -> str:
    """The first few names, quoted for a message."""
    quoted = [f"{name!r:.60}" for name in names]
    return ", ".join(quoted[:LISTED_NAMES]) + (", ..." if len(quoted) > LISTED_NAMES else "")


def loose(name: str) -> str:
    """A name without regard to letter case, underscores and spacing."""
    return " ".join(name.replace("_", " ").casefold().split())


def _commonest_kind(cells: Iterable[str]) -> str | None:
    kinds = Counter(map(kind_of, cells))
    del kinds["missing"]
    return max(("time", "number", "text"), key=kinds.__getitem__) if kinds else None
