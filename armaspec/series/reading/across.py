"""Tables in which time runs across: a column for each month, or a column for each year or date."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from armaspec.errors import InputError
from armaspec.series.reading.cells import is_data, kind_of
from armaspec.series.reading.table import SAMPLED_CELLS, SAMPLED_COLUMNS, Column, Sheet, Table
from armaspec.series.time.dates import TEXT
from armaspec.series.time.spellings import month_number

# So many years or dates side by side are not a row of values.
FEWEST_TIMES_ACROSS = 5
_YEAR = re.compile(r"(1[5-9]|2[01])\d\d")
# NOAA's climate indices open with their first and last year in place of a header.
_YEAR_RANGE = re.compile(r"\A *(\d{4})([ \t]) *\d{4}\s*?(?=\r?\n *\1([ \t]+\S+){12}\s*?\n)")
_MONTH_HEADER = "Year Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec"


def with_month_header(text: str) -> str:
    """The text with the names of the months in place of an opening range of years."""
    return _YEAR_RANGE.sub(lambda found: _MONTH_HEADER.replace(" ", found[2]), text)


def upright(sheet: Sheet) -> Sheet:
    """The sheet itself or, if its header lists years or dates, the sheet turned so that they run down."""
    for row, *cells in sheet.cells.iloc[:SAMPLED_CELLS, :SAMPLED_COLUMNS].itertuples():
        first = next((number for number, cell in enumerate(cells) if is_data(cell)), len(cells))
        times = [cell.strip() for cell in cells[first:] if cell.strip()]
        if len(times) < FEWEST_TIMES_ACROSS:
            continue
        years = [int(cell) for cell in times if _YEAR.fullmatch(cell)]
        successive_years = len(years) == len(times) and set(np.diff(years)) in ({1}, {-1})
        if not first or not (successive_years or all(kind_of(cell) == "time" for cell in times)):
            break
        block = sheet.cells.iloc[row:]
        block = block[(block != "").any(axis=1)].reset_index(drop=True)
        # The column that best tells the rows apart names them.
        label = block.iloc[1:, :first].nunique().idxmax()
        block[[number for number in range(first) if number != label]] = ""
        block.loc[0, label] = "year" if successive_years else "date"
        return Sheet(block.T.astype(TEXT), "column")
    return sheet


def monthly(table: Table, declared: bool) -> Table | None:
    """A table of years by months as one value a row, or None if it is not such a table.

    The months are told by their names. `declared` says that they are the twelve columns after the first.
    """
    numbers = [int(c.title) if c.title.isdecimal() else month_number(c.title) for c in table.columns]
    first = next((n for n in range(1, len(numbers)) if numbers[n : n + 12] == list(range(1, 13))), None)
    if first is None and not declared:
        return None
    first = first or 1
    months = table.columns[first : first + 12]
    if len(months) < 12:
        raise InputError("--time across (time=) needs a column of years and then twelve of months.")
    values = pd.concat([month.cells.astype(TEXT).fillna("") for month in months], ignore_index=True)
    stated = (values != "").to_numpy().reshape(12, -1).any(axis=0)
    rows = np.repeat(np.flatnonzero(stated), 12)
    month_ranks = np.resize(np.arange(12), len(rows))
    *labels, years = [
        replace(column, cells=column.cells.take(rows).reset_index(drop=True))
        for column in table.columns[:first]
    ]
    columns = [
        *labels,
        replace(years, title="year"),
        Column(first + 1, pd.Series(month_ranks + 1), "month"),
        Column(first + 2, values.take(month_ranks * len(stated) + rows).reset_index(drop=True), "y"),
    ]
    remark = f"The twelve columns of months were read as one series. {table.remark}".strip()
    return replace(table, columns=columns, lines=table.lines[rows], remark=remark)
