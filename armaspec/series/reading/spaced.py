"""Find the columns of a table that is set off by spaces.

There an empty cell leaves no trace, and a name may hold several words. So words are matched to columns in
order only where their counts agree, and otherwise by where they stand in the line.
"""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from armaspec.errors import InputError
from armaspec.series.reading.cells import is_comment, is_data, kind_of
from armaspec.series.time.dates import TEXT

# The separator that is put between the cells: a character that text does not hold.
INSERTED = "\x1f"
# So many lines, spread over the file, show where its columns stand.
SAMPLED_LINES = 300
# Rows that are this much rarer than the commonest kind do not set the number of columns.
RARE_SHARE = 0.1
# A quoted name, a number that a negative one touches, a number and its star, or any other run of characters.
_WORD = re.compile(r'"[^"]*"|-?\d*\.?\d+(?=-\d*\.\d)|\S*\d \*(?!\S)|\S+')
_PHRASE = re.compile(r"\S+( \S+)*")


class Shape(NamedTuple):
    """How many words a line has up to its last value, and how many of those are labels."""

    values: int
    labels: int

    @classmethod
    def of(cls, words: list[str]) -> "Shape":
        """The shape of a line. One without data has no values."""
        is_text = [kind_of(word) == "text" for word in words]
        values = len(words) - is_text[::-1].index(False) if any(map(is_data, words)) else 0
        return cls(values, sum(is_text[:values]))


@dataclass(frozen=True)
class Ruler:
    """The `shape` of a full row, and the characters from `starts` to `ends` that each column spans.

    `aligned` says that padding keeps the columns apart. `joined_time` says that the first two words are one
    time, as "Jan 1990" is, and `row_names` that the first is quoted, as R writes it.
    """

    shape: Shape
    starts: np.ndarray
    ends: np.ndarray
    aligned: bool
    joined_time: bool
    row_names: bool

    @classmethod
    def of(cls, lines: list[str]) -> "Ruler":
        """Measure the widest kind of row that is common among `lines`."""
        shapes = {line.expandtabs(): Shape.of(_words(line)) for line in lines if not is_comment(line.strip())}
        counts = Counter(shape for shape in shapes.values() if shape.values)
        if not counts:
            raise InputError("The file has no numeric data: no line holds a number.")
        usual = max(counts, key=lambda shape: (counts[shape], -shape.labels))
        common = [shape for shape in counts if counts[shape] > max(RARE_SHARE * counts[usual], 1)]
        widest = max(shape for shape in [usual, *common] if shape.labels == usual.labels)
        full = [list(_WORD.finditer(line)) for line, shape in shapes.items() if shape == widest]
        width = min(map(len, full))  # a word that only some rows end with is a remark
        starts = np.min([[word.start() for word in row[:width]] for row in full], axis=0)
        ends = np.max([[word.end() for word in row[:width]] for row in full], axis=0)
        paddings = {right.start() - left.end() for row in full for left, right in pairwise(row[:width])}
        aligned = len(paddings) > 1 and bool((ends[:-1] <= starts[1:]).all())
        first, *others = (word[0] for word in full[0])
        joined_time = kind_of(first) != "number" and kind_of(" ".join([first, *others[:1]])) == "time"
        return cls(widest, starts, ends, aligned, joined_time, first.startswith('"'))

    def cells(self, line: str) -> list[str] | None:
        """The cells of a row or a header, or None where it is not clear which word is in which column."""
        words = _words(line)
        width = len(self.starts)
        shape = Shape.of(words[: width + 1])
        is_row = shape.values > 0 and shape.labels <= self.shape.labels
        if is_row and (shape == self.shape or len(words) == 1 + self.joined_time):
            return words[:width]
        # The counts also agree where a remark makes up for an empty cell, or names start further right.
        has_remark = is_row and width > 2 and re.fullmatch(r"[^\W\d]{3}\D*", words[-1])
        indented = self.aligned and width > 1 and line[: self.ends[1]].isspace()
        if len(words) == width and not (has_remark or indented):
            return words
        padded = "  " in line.strip() or line[: self.ends[0]].isspace()
        if self.aligned and padded and (placed := self._by_position(line)):
            return placed
        lacks_first_name = not is_row and len(words) == width - 1 and (self.joined_time or self.row_names)
        return ["", *words] if lacks_first_name else None

    def _by_position(self, line: str) -> list[str] | None:
        """Give each column the phrase, or else the words, in it alone. No value may be left over."""
        cells: list[list[str]] = [[] for _ in self.starts]
        strays: list[str] = []
        for phrase in _PHRASE.finditer(line):
            is_one_cell = len(self._columns_under(phrase)) == 1
            for piece in [phrase] if is_one_cell else _WORD.finditer(line, *phrase.span()):
                columns = self._columns_under(piece)
                (cells[columns[0]] if len(columns) == 1 else strays).append(piece[0].strip('"'))
        if any(map(is_data, strays)) or len(strays) >= sum(map(len, cells)):
            return None
        return ["  ".join(cell) for cell in cells]  # one space would make thousands of two numbers

    def _columns_under(self, piece: re.Match[str]) -> np.ndarray:
        return np.flatnonzero((self.starts < piece.end()) & (self.ends > piece.start()))


def with_separators(lines: pd.Series) -> tuple[pd.Series, frozenset[int]]:
    """The lines with `INSERTED` between their cells, and those whose words do not fit the columns."""
    filled = lines.str.strip() != ""
    ruler = Ruler.of(lines[filled].iloc[:: max(filled.sum() // SAMPLED_LINES, 1)].tolist())
    width = len(ruler.starts)
    words = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(pa.array(lines, pa.large_string())))
    separated = pd.Series(pc.binary_join(words, pa.scalar(INSERTED, pa.large_string())), dtype=TEXT)
    # Most lines are one word for each column, the last a number. The others are placed one by one.
    plain = (pc.list_value_length(words).to_numpy() == width) & ~lines.str.contains(r'["#%]|//| \* |\D$')
    odd = lines[filled & ~plain]
    placed = {row: _cells(line.expandtabs(), ruler) for row, line in odd.items()}
    separated[odd.index] = [INSERTED.join(cells or _words(odd[row])[:width]) for row, cells in placed.items()]
    return separated, frozenset(row for row, cells in placed.items() if cells is None)


def _cells(line: str, ruler: Ruler) -> list[str] | None:
    if not is_comment(line.strip()):
        return ruler.cells(line)
    names = ruler.cells(re.sub("[#%/]+", lambda mark: " " * len(mark[0]), line, count=1))
    return ["#" + names[0], *names[1:]] if names else None


def _words(line: str) -> list[str]:
    return [word.strip('"') for word in _WORD.findall(line)]
