"""The cells of a text file or a worksheet, before the table among them is found."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True, eq=False)
class Sheet:
    """Text cells, "" where empty, with one row for each line of the file.

    `misfits` are the rows whose cells could not be matched to the columns.
    """

    cells: pd.DataFrame
    line_word: str = "line"
    separator: str | None = None
    misfits: frozenset[int] = frozenset()
