"""Read Excel and OpenDocument workbooks."""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from xml.etree import ElementTree

import pandas as pd
from python_calamine import CalamineWorkbook

from armaspec.errors import InputError
from armaspec.series import limits
from armaspec.series.reading.cells import UNCALCULATED
from armaspec.series.reading.table import DAY_ZERO, Sheet, listing
from armaspec.series.time.dates import TEXT

# calamine reports neither of the next two facts, so they are looked up in the file itself.
# The 1904 date system, as .xlsx, .ods and .xls (its Date1904 record, and the head of the next) declare it.
_COUNTS_FROM_1904 = re.compile(
    rb'date1904="(1|true)"|null-date [^>]*"1904-01-01"|\x22\x00\x02\x00\x01\x00\x0e\x00\x02\x00'
)
# A cell of an .xlsx sheet with a formula and no value, other than a formula whose value is empty text.
# A program that stores 0 for want of the value also asks for the workbook to be calculated on loading.
_UNCALCULATED_CELL = re.compile(
    rb'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*><f[^<]*(?:</f>)?(?:<v ?/>|<v>(0?)</v>)?</c>'
)
_XLSX_INDEX = "xl/workbook.xml"
_ODS_CONTENT = "content.xml"


@dataclass(frozen=True)
class Workbook:
    """The sheets of a workbook by name, and the date from which it counts days."""

    sheets: dict[str, Sheet]
    day_zero: pd.Timestamp


def read_workbook(data: bytes, wanted: str | int | None, decimal: str | None) -> Workbook:
    """Every sheet that holds anything, or the `wanted` one."""
    archive = zipfile.ZipFile(io.BytesIO(data)) if data.startswith(b"PK") else None
    settings = data if archive is None else _settings(archive)
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets = {}
    for name in book.sheet_names if wanted is None else [_sheet_name(book.sheet_names, str(wanted))]:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        if sheet.end is None:
            continue
        limits.check_cell_count((sheet.end[0] + 1) * (sheet.end[1] + 1))
        rows = [[_cell_text(cell, decimal) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
        for row, column in _uncalculated_cells(archive, name):
            rows.extend([] for _ in range(row + 1 - len(rows)))
            rows[row].extend([""] * (column + 1 - len(rows[row])))
            rows[row][column] = UNCALCULATED
        sheets[name] = Sheet(pd.DataFrame(rows, dtype=TEXT).fillna(""), "row")
    if not sheets:
        raise InputError("The workbook is empty." if wanted is None else f"The sheet {wanted!r} is empty.")
    return Workbook(sheets, pd.Timestamp("1904-01-01") if _COUNTS_FROM_1904.search(settings) else DAY_ZERO)


def _settings(archive: zipfile.ZipFile) -> bytes:
    limits.check_file_size(sum(member.file_size for member in archive.infolist()))
    for part in (_XLSX_INDEX, _ODS_CONTENT):
        if part in archive.namelist():
            return archive.read(part)
    raise InputError("The file is a zip archive but not an Excel workbook. Unpack it, or save it as CSV.")


def _sheet_name(names: list[str], wanted: str) -> str:
    for name in names:
        if name.casefold() == wanted.casefold():
            return name
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise InputError(f"There is no sheet {wanted!r} for --sheet (sheet=). The sheets are {listing(names)}.")


def _cell_text(cell: object, decimal: str | None) -> str:
    if isinstance(cell, float | bool):
        # The exponent keeps a true number such as 1.234 from passing for thousands.
        return f"{cell:.0f}" if cell % 1 == 0 else f"{cell:.17e}".replace(".", decimal or ".")
    return str(cell)


def _uncalculated_cells(archive: zipfile.ZipFile | None, name: str) -> Iterator[tuple[int, int]]:
    """The row and column, from 0, of each formula that a program wrote and no spreadsheet has calculated."""
    if archive is None or _XLSX_INDEX not in archive.namelist():
        return
    index = ElementTree.fromstring(archive.read(_XLSX_INDEX))
    zero_is_unknown = index.find(".//{*}calcPr[@fullCalcOnLoad='1']") is not None
    entry = next(entry for entry in index.iterfind(".//{*}sheet") if entry.get("name") == name)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(item.attrib["Target"] for item in links if item.get("Id") == link)
    for letters, row, zero in _UNCALCULATED_CELL.findall(archive.read("xl/" + target.removeprefix("/xl/"))):
        if zero and not zero_is_unknown:
            continue
        column = sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(letters[::-1]))
        limits.check_cell_count(int(row) * column)
        yield int(row) - 1, column - 1
