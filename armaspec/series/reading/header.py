"""Find the lines that name the columns of a table."""

import re
from itertools import dropwhile, takewhile

import numpy as np

from armaspec.errors import InputError
from armaspec.series.reading.cells import is_comment
from armaspec.series.reading.lines import Lines
from armaspec.series.reading.table import Column, Sheet

# The header is sought among so many lines above the data, and has at most so many: names, units and a third.
SEARCHED_ROWS = 100
MAX_HEADER_ROWS = 3
_UNIT = re.compile(
    r"[(\[].*[)\]]|\S*[/°%³²]\S*|deg\w*|volts?|[mµk]?[vsm]|sec|hpa|mo|dy|hr|mn|\d+[sdn]", re.IGNORECASE
)


def header_rows(lines: Lines, top: int, start: int) -> list[int]:
    """The nearest lines of names from `top` to the first row, `start`. That of the titles comes first."""
    above = range(start - 1, max(top, start - SEARCHED_ROWS) - 1, -1)
    candidates = list(dropwhile(lambda row: not lines.is_names(row) or lines.is_title(row, start), above))
    unbroken = takewhile(lambda row: any(lines.cells(row)), candidates[:MAX_HEADER_ROWS])

    def merit(row: int) -> tuple[bool, int, bool]:
        """Titles are seldom a comment, name the most columns, and are not units."""
        cells = lines.cells(row)
        are_units = 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in cells[1:]) >= len(cells)
        return not lines.is_comment(row), sum(map(bool, cells)), not are_units

    return sorted(filter(lines.is_names, unbroken), key=merit, reverse=True)


def named_columns(sheet: Sheet, header: list[int], body: np.ndarray) -> list[Column]:
    """The columns of the rows `body`, named by the rows `header`. Empty ones count, except at the right."""
    contiguous = body[-1] - body[0] == len(body) - 1
    cells = sheet.cells.iloc[slice(body[0], body[-1] + 1) if contiguous else body].reset_index(drop=True)
    labels = {row: [" ".join(cell.split()) for cell in sheet.cells.iloc[row]] for row in header}
    for names in labels.values():
        names[0] = re.sub(r"^(#+|%+|//) ?", "", names[0])
    columns = []
    for number, column in cells.items():
        aliases = [labels[row][number] for row in header]
        aliases.append(" ".join(labels[row][number] for row in sorted(header)))
        columns.append(Column(number + 1, column, aliases[0], tuple(aliases)))
    while len(columns) > 1 and not columns[-1].title and columns[-1].kind == "missing":
        columns.pop()
    return _with_matching_counts(sheet, columns, header[0], body) if header else columns


def _with_matching_counts(sheet: Sheet, columns: list[Column], header: int, body: np.ndarray) -> list[Column]:
    """Where a text file has more columns of numbers than names, the names may belong to any of them."""
    named = max((column.number for column in columns if column.title), default=0)
    if sheet.separator in (None, " ") or all(column.kind != "number" for column in columns[named:]):
        return columns
    is_title = body[0] - header > 1 or is_comment(sheet.cells[0].iat[header])
    if sheet.separator == "," and not is_title:
        line = body[np.argmax(columns[named].cells != "")] + 1
        raise InputError(
            f"There are more cells in line {line} than names in the header. If commas also mark decimals or "
            "thousands, put the numbers in quotes or save the file with semicolons. To go by the numbers of "
            f"the columns, pass --skip {body[0]} (skip=)."
        )
    return [Column(column.number, column.cells) for column in columns]
