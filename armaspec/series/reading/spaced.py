"""Split a table whose columns are set off by spaces.

There an empty cell leaves no trace, and a name may hold several words. So words are matched to columns in
order only where their counts agree, and otherwise by where they stand in the line.
"""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from armaspec.errors import InputError
from armaspec.series.limits import check_cell_count
from armaspec.series.reading.cells import FLAG, is_comment, is_data, kind_of
from armaspec.series.reading.sheet import Sheet
from armaspec.series.time.dates import TEXT

SPACE = " "
# So many lines, spread over the file, show where its columns stand.
SAMPLED_LINES = 300
# Rows that are this much rarer than the commonest kind do not set the number of columns.
RARE_SHARE = 0.1
# A row may open with so many words, such as a region and a station, before a single value.
LEADING_LABELS = 2
# A quoted name, a number that a negative one follows without a space, or any other run of characters.
_WORD = re.compile(r'"[^"]*"|-?\d*\.?\d+(?=-\d*\.\d)|\S+')
# What may follow the values of a row, unlike "M" or "<0.5", which stand for one.
_REMARK = rf"{FLAG}|\D{{3,}}"


@dataclass(frozen=True)
class Ruler:
    """What the full rows of a table have in common.

    Attributes
    ----------
    starts, ends
        The characters that each column spans.
    aligned
        Whether the rows are padded so that the columns stand apart.
    example
        The words of one row.
    """

    starts: np.ndarray
    ends: np.ndarray
    aligned: bool
    example: list[str]

    @classmethod
    def of(cls, lines: list[str]) -> "Ruler":
        """Measure the widest kind of row that is common among `lines`."""
        rows = [words for words in map(_words, lines) if _is_row(words) and not is_comment(words[0][0])]
        if not rows:
            raise InputError("The file has no numeric data: no line holds mostly numbers.")
        # Titles that hold a number have more text than rows do.
        usual_texts = np.median([_text_count(row) for row in rows])
        rows = [row for row in rows if _text_count(row) <= usual_texts]
        counts = Counter(map(_data_width, rows))
        commonest = max(counts.values())
        width = max(size for size in counts if counts[size] >= min(max(RARE_SHARE * commonest, 2), commonest))
        full = [row for row in rows if _data_width(row) == width]
        spans = np.array([[word.span() for word in row[:width]] for row in full])
        starts = spans[:, :, 0].min(axis=0)
        ends = spans[:, :, 1].max(axis=0)
        paddings = {right.start() - left.end() for row in full for left, right in pairwise(row[:width])}
        aligned = len(paddings) > 1 and bool((ends[:-1] <= starts[1:]).all())
        return cls(starts, ends, aligned, [word[0] for word in full[0]])

    @property
    def width(self) -> int:
        """The number of columns, up to the last that holds data."""
        return len(self.starts)

    def row_cells(self, words: list[re.Match[str]]) -> list[str] | None:
        """The cells of a row of data, or None where it is not clear which of them is empty."""
        if _data_width(words) > self.width:
            words = [word for word in words if not re.fullmatch(FLAG, word[0])]
        texts = [word[0] for word in words]
        width = _data_width(words)
        has_remark = width > self.width and _data_width(words[: self.width + 1]) == self.width
        only_time = len(texts) == (2 if self._opens_with_split_time() else 1)
        if width == self.width or has_remark or only_time:
            return texts
        under_columns = words[:width] + [word for word in words[width:] if word.start() < self.ends[-1]]
        if placed := self._by_position(under_columns):
            return placed
        ends_with_bad_value = self.width == 2 or not re.fullmatch(_REMARK, texts[-1])
        return texts if len(texts) == self.width and ends_with_bad_value else None

    def header_cells(self, words: list[re.Match[str]]) -> list[str] | None:
        """The name of each column, or None where the words do not line up with the columns."""
        texts = [word[0] for word in words]
        indented = self.aligned and self.width > 1 and words[0].start() > self.ends[1]
        if len(texts) == self.width and not indented:
            return texts
        padded = "  " in words[0].string.strip() or words[0].start() > self.ends[0]
        if padded and (placed := self._by_position(words)):
            return placed
        if len(texts) == len(self.example) and not indented:
            return texts
        has_row_names = self.example[0].startswith('"')  # as R writes them
        if len(texts) == self.width - 1 and (has_row_names or self._opens_with_split_time()):
            return ["", *texts]
        return None

    def _opens_with_split_time(self) -> bool:
        """Whether the first two words are one time, as "Jan 1990" and "1990-01-31 12:00" are."""
        return kind_of(self.example[0]) != "number" and kind_of(" ".join(self.example[:2])) == "time"

    def _by_position(self, words: list[re.Match[str]]) -> list[str] | None:
        """Give each word to the nearest column, provided that each cell then overlaps its column alone."""
        if not self.aligned:
            return None
        groups: dict[int, list[re.Match[str]]] = {}
        for word in words:
            groups.setdefault(int(np.argmax(self._overlaps(word, word))), []).append(word)
        cells = [""] * self.width
        for number, group in groups.items():
            if np.flatnonzero(self._overlaps(group[0], group[-1]) > 0).tolist() != [number]:
                return None
            cells[number] = " ".join(word[0] for word in group)
        return cells

    def _overlaps(self, first: re.Match[str], last: re.Match[str]) -> np.ndarray:
        return np.minimum(self.ends, last.end()) - np.maximum(self.starts, first.start())


def split_at_spaces(lines: pd.Series) -> Sheet:
    """The cells of every line, each in its column."""
    filled = lines[lines.str.strip() != ""]
    ruler = Ruler.of(filled.iloc[:: max(len(filled) // SAMPLED_LINES, 1)].tolist())
    width = max(ruler.width, len(ruler.example))
    check_cell_count(width * len(lines))
    words = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(pa.array(lines)))
    padded = pc.list_flatten(pc.list_slice(words, 0, width, return_fixed_size_list=True)).fill_null("")
    columns = [padded.take(np.arange(number, len(padded), width)) for number in range(width)]
    cells = pd.DataFrame({number: pd.Series(column, dtype=TEXT) for number, column in enumerate(columns)})

    # Most lines are one word for each column, the last a number. The others are placed one by one.
    plain = (pc.list_value_length(words).to_numpy() == ruler.width) & ~lines.str.contains('["#%]|//')
    plain &= cells[ruler.width - 1].str.match(r"[-+.]*\d")
    odd = lines[~plain & (cells[0] != "")]
    placed = {row: _cells(line, ruler) for row, line in odd.items()}
    rows = [(found or odd[row].split()) + [""] * width for row, found in placed.items()]
    for number in range(width if rows else 0):
        cells.loc[odd.index, number] = [row[number].strip('"') for row in rows]
    return Sheet(cells, separator=SPACE, misfits=frozenset(row for row in placed if placed[row] is None))


def _cells(line: str, ruler: Ruler) -> list[str] | None:
    if not is_comment(line.split()[0]):
        words = _words(line)
        return ruler.row_cells(words) if _is_row(words) else ruler.header_cells(words)
    words = _words(re.sub("[#%/]+", lambda mark: " " * len(mark[0]), line, count=1))
    names = ruler.header_cells(words) if words else None
    return None if names is None else ["#" + names[0], *names[1:]]


def _words(line: str) -> list[re.Match[str]]:
    return list(_WORD.finditer(line.expandtabs()))


def _data_width(words: list[re.Match[str]]) -> int:
    """The number of words, without a remark such as "Provisional" at the end."""
    kinds = [kind_of(word[0].strip('"')) for word in words]
    width = len(kinds)
    while width and (kinds[width - 1] == "text" or words[width - 1][0] == "*"):
        width -= 1
    return width


def _text_count(words: list[re.Match[str]]) -> int:
    """The number of words, before any remark, that are neither data nor gaps."""
    return sum(kind_of(word[0].strip('"')) == "text" for word in words[: _data_width(words)])


def _is_row(words: list[re.Match[str]]) -> bool:
    """Whether the words hold data, and are not mostly text."""
    data = sum(is_data(word[0].strip('"')) for word in words)
    return data > 0 and _text_count(words) <= max(_data_width(words) // 2, LEADING_LABELS)
