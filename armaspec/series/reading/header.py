"""Find the rows that name the columns of a table."""

import re

import numpy as np

from armaspec.errors import InputError
from armaspec.series.reading.cells import is_comment, is_data, kind_of
from armaspec.series.reading.sheet import Sheet
from armaspec.series.reading.table import Column

# The header is sought among so many rows above the data, and has at most so many: names, units and a third.
SEARCHED_ROWS = 100
MAX_HEADER_ROWS = 3
_UNIT = re.compile(
    r"[(\[].*[)\]]|\S*[/°%³²]\S*|deg\w*|volts?|[mµk]?[vsm]|sec|hpa|mo|dy|hr|mn|\d+[sdn]", re.IGNORECASE
)
_MISTYPED_NUMBER = re.compile(r"\d[.,．]\d|\d{4}|^\W*\d+\W*$")


def header_rows(sheet: Sheet, keys: list[int], top: int, start: int) -> tuple[list[int], int]:
    """The rows of the header, that of the names first, and the row in which the data start.

    `keys` are the columns that hold data, `top` is the first row to look at, and `start` the first plain row.
    """
    above = sheet.cells.iloc[max(top, start - SEARCHED_ROWS) : start]
    # A title fills only the first cell, and a rule holds only dashes.
    names = {
        row: [cells[key].strip("-=+:| ") for key in keys]
        for row, *cells in above.itertuples()
        if row not in sheet.misfits
    }
    values = slice(1 if len(keys) > 1 else 0, None)
    naming = [row for row, cells in names.items() if 2 * sum(map(bool, cells[values])) >= len(cells[values])]
    if not naming:
        return [], start
    # A comment names the columns, unless it only follows the line that does.
    empty = [row for row in above.index[(above == "").all(axis=1)] if row < naming[-1]]
    naming = [row for row in naming if row > max(empty, default=-1)]
    naming = [row for row in naming if not is_comment(above[0][row])] or naming
    last = naming[-1]
    first, *others = names[last]
    has_header_above = last - 1 in naming
    looks_mistyped = _MISTYPED_NUMBER.search(first) is not None
    if others:
        follows_names = has_header_above and last == start - 1 and not any(map(is_data, names[last - 1]))
        is_bad_row = all(kind_of(cell) == "number" for cell in others) and (looks_mistyped or follows_names)
    else:
        is_bad_row = looks_mistyped and has_header_above
    if is_bad_row:
        return [last - 1] if has_header_above else [], last  # a bad first row, to be reported as one
    rows = [last]
    while rows[0] - 1 in naming and len(rows) < MAX_HEADER_ROWS:
        rows.insert(0, rows[0] - 1)
    main = last
    while main > rows[0] and _only_adds_to(names[main], names[main - 1]):
        main -= 1
    return [main, *(row for row in rows if row != main)], start


def _only_adds_to(cells: list[str], above: list[str]) -> bool:
    """Whether a row gives the units of the names above it, or continues some of them."""
    units = sum(bool(_UNIT.fullmatch(cell)) for cell in cells[1:])
    return sum(map(bool, cells)) < sum(map(bool, above)) or 2 * units >= len(cells)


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
