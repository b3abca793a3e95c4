"""Find the table in a sheet of text cells: below titles, above footers, with or without a header."""

import numpy as np

from armaspec.errors import InputError
from armaspec.series.reading.blocks import tables_in_order
from armaspec.series.reading.cells import COMMENT_MARKS, is_comment
from armaspec.series.reading.header import header_rows, named_columns
from armaspec.series.reading.rows import RowTests, first_row
from armaspec.series.reading.sheet import Sheet
from armaspec.series.reading.table import Table


def find_table(sheet: Sheet, decimal: str | None, take_first: bool) -> Table:
    """The table of the sheet. Of several, the first is read if it is the longest, or if `take_first`."""
    filled = np.logical_or.reduce([np.asarray(column != "") for _, column in sheet.cells.items()])
    comments = sheet.cells[0].str.lstrip().str.startswith(COMMENT_MARKS).to_numpy(copy=True)
    comments[comments] = [is_comment(cell.lstrip()) for cell in sheet.cells[0][comments]]
    rows = np.flatnonzero(filled & ~comments)
    if not len(rows):
        raise InputError("The file has no numeric data: it is empty, but for any comments.")
    block, *later = tables_in_order(RowTests.from_rows(sheet, rows), rows, take_first)
    tests = RowTests.from_rows(sheet, block.rows)
    start = first_row(tests, block.rows)
    header, start = header_rows(sheet, tests.keys, block.top, start)
    stop = next(row for row in block.rows[::-1] if row <= start or not tests.is_footer(row)) + 1

    # Empty rows stay, since without a time column they are gaps.
    in_table = ~filled
    in_table[block.rows] = True
    body = start + np.flatnonzero(in_table[start:stop])
    _refuse_misfits(sheet, body)
    left_out = filled.copy()
    left_out[header] = False
    left_out[body] = False
    return Table(
        named_columns(sheet, header, body),
        lines=body + 1,
        line_word=sheet.line_word,
        separator=sheet.separator,
        decimal=decimal,
        left_out=np.flatnonzero(left_out) + 1,
        remark=f"A second table was not read: --skip {later[0].top} reads it." if later else "",
    )


def _refuse_misfits(sheet: Sheet, body: np.ndarray) -> None:
    if sheet.misfits and len(misfits := body[np.isin(body, list(sheet.misfits))]):
        raise InputError(
            f"The rows differ in length: line {misfits[0] + 1} is short or long, and spaces do not show "
            "which value is in which column. Write NA for a missing value, and # before a note."
        )
