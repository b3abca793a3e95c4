"""Find the table in a sheet of text cells: below titles, above footers, with or without a header."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from armaspec.errors import InputError
from armaspec.series.reading.cells import kind_of
from armaspec.series.reading.table import Table, column_kind, loose

LONGEST_PREAMBLE = 400
# So many columns tell a header from data.
PROBED_COLUMNS = 30
_SUMMARY = re.compile(r"(grand )?(totals?|sum|summe|gesamt|mean|average|count)\b", re.IGNORECASE)
_MISTYPED = re.compile(r"\d[.,．]\d|^\W*\d+\W*$")
_NOTE = re.compile(r"^\D*[^\W\d]{3}|\d (rows|records|observations|lines)|^[-=_*+`~ ]+$")
_UNITS = re.compile(r"[(\[].*[)\]]|.*[/°%³²].*|y+\W?m+.*|units?:?|[-=+: ]+", re.IGNORECASE)


def find_table(
    cells: pd.DataFrame, wanted: Collection[str], line_word: str, separator: str | None, decimal: str | None
) -> Table:
    """`wanted` holds the column names that the user gave, which help to find the header."""
    columns = [column for _, column in cells.items()]
    filled = np.flatnonzero(np.logical_or.reduce([np.asarray(column.array != "") for column in columns]))
    if not len(filled):
        raise InputError("The file is empty.")
    probe = filled[np.linspace(0.4 * len(filled), 0.9 * len(filled), 25).astype(int)]
    probed = cells.iloc[np.unique(probe), :PROBED_COLUMNS].to_numpy()
    keys = [number for number, sample in enumerate(probed.T) if _holds_data(sample)]
    top = cells.iloc[:LONGEST_PREAMBLE, :PROBED_COLUMNS].to_numpy()
    header, start = _header_and_start(top, keys, {loose(name) for name in wanted})
    stop = _stop(cells, filled, start, keys[0])
    titles = (
        [""] * len(columns)
        if header is None
        else [" ".join(c.split("\n")).strip() for c in cells.iloc[header]]
    )

    rows = slice(start, stop)
    noise = _is_noise(columns[0].iloc[rows], columns[keys[0]].iloc[rows], titles[keys[0]])
    lines = np.arange(start, stop)[~noise] + 1
    body = cells.iloc[rows][~noise] if noise.any() else cells.iloc[rows]
    columns = [column for _, column in body.reset_index(drop=True).items()]
    kinds = [column_kind(column) for column in columns]
    if header is not None:
        titles = _aligned_titles(titles, columns, kinds, separator, lines, line_word)
    elif separator == " ":
        _refuse_ragged(columns, kinds, lines, line_word)
    kept = [n for n, kind in enumerate(kinds) if kind != "missing" or titles[n] or n in keys]
    return Table(
        names=[titles[n] or f"column {rank + 1}" for rank, n in enumerate(kept)],
        columns=[columns[n] for n in kept],
        kinds=[kinds[n] for n in kept],
        lines=lines,
        line_word=line_word,
        has_header=header is not None,
        separator=separator,
        decimal=decimal,
    )


def _holds_data(sample: np.ndarray) -> bool:
    kinds = [kind_of(cell) for cell in sample]
    data = kinds.count("number") + kinds.count("time")
    return data > 0 and data >= kinds.count("text")


def _header_and_start(top: np.ndarray, keys: list[int], wanted: set[str]) -> tuple[int | None, int]:
    """`keys` are the columns that hold numbers or times further down."""

    def is_data(row: np.ndarray, least: int) -> bool:
        kinds = [kind_of(row[key]) for key in keys]
        present = sum(kind in ("number", "time") for kind in kinds)
        return present >= least and kinds[0] != "text" and not _is_comment(row[0])

    start = next((n for least in (2, 1) for n, row in enumerate(top) if keys and is_data(row, least)), None)
    if start is None and len(keys) == 1:  # a lone column that opens with a long gap
        start = next(
            (n for n, row in enumerate(top) if row[keys[0]] and kind_of(row[keys[0]]) == "missing"), None
        )
    if start is None:
        raise InputError("The file has no numeric data: no column holds mostly numbers.")
    # Rows above whose values are missing or mistyped are data too.
    for number in range(start - 1, -1, -1):
        row = top[number]
        gap = all(kind_of(row[key]) == "missing" for key in keys) and any(row[key].strip("-") for key in keys)
        if is_data(row, 1) or gap:
            start = number
        elif any(cell.strip() for cell in row) and not (
            _is_comment(row[0]) and _filled(row, keys) < len(keys)
        ):
            break
    # pandas writes ",0" above an unnamed Series.
    if len(keys) > 1 and start == 0 and not top[0][keys[0]].strip() and len(top) > 1:
        return 0, 1
    if (
        len(keys) > 1
        and not top[start][keys[0]].strip()
        and any(kind_of(top[start][k]) == "text" for k in keys)
    ):
        return start, start + 1
    above = [
        n
        for n in range(start)
        if _filled(top[n], keys) >= max(len(keys) - 1, 1) and _names_values(top[n], keys)
    ]
    named = [n for n in above if wanted & {loose(cell.lstrip("#")) for cell in top[n]}]
    header = named[-1] if named else above[-1] if above else None
    while (
        not named
        and header is not None
        and header - 1 in above
        and _is_units(top[header], top[header - 1], keys)
    ):
        header -= 1
    if (
        len(keys) == 1
        and header is not None
        and header - 1 in above
        and _MISTYPED.search(top[header][keys[0]])
    ):
        return header - 1, header  # a bad first value, to be reported as one
    return header, start


def _filled(row: np.ndarray, keys: list[int]) -> int:
    return sum(bool(row[key].strip()) for key in keys)


def _names_values(row: np.ndarray, keys: list[int]) -> bool:
    """A title fills only the first cell, and a rule holds only dashes."""
    return any(row[key].strip("-=+:| ") for key in keys[1:] or keys)


def _is_units(row: np.ndarray, previous: np.ndarray, keys: list[int]) -> bool:
    if _filled(previous, keys) > _filled(row, keys):
        return True
    return len(keys) > 1 and all(_UNITS.fullmatch(row[key].strip()) for key in keys[1:])


def _is_comment(cell: str) -> bool:
    return cell.startswith(("#", "//")) and kind_of(cell) != "missing"


def _stop(cells: pd.DataFrame, filled: np.ndarray, start: int, key: int) -> int:
    """One past the last row of data: notes and totals below it are left out."""
    last = filled[filled >= start][-LONGEST_PREAMBLE:]
    for number, row in zip(last[::-1], cells.iloc[last[::-1], :PROBED_COLUMNS].to_numpy(), strict=True):
        first = next((cell.strip() for cell in row if cell.strip()), "")
        total = _SUMMARY.match(first) and not _labels(cells, row)
        if first and not (total or _is_comment(row[0]) or _is_note(row, key)):
            return int(number) + 1
    raise InputError("The file has no numeric data below its header.")


def _is_note(row: np.ndarray, key: int) -> bool:
    if not any(cell.strip() for cell in row[key:]):
        return True
    mistyped_time = re.search(r"\d", row[key]) and any(kind_of(cell) == "number" for cell in row[key + 1 :])
    return kind_of(row[key]) == "text" and bool(_NOTE.search(row[key])) and not mistyped_time


def _labels(cells: pd.DataFrame, row: np.ndarray) -> bool:
    """Whether the row's first cell recurs, as the name of a series does and a total does not."""
    return bool(row[0]) and (cells[cells.columns[0]] == row[0]).sum() > 1


def _is_noise(first: pd.Series, key: pd.Series, title: str) -> np.ndarray:
    """Comments, and the header again where files were joined."""
    noise = first.str.startswith(("#", "//")).to_numpy(copy=True)
    noise[noise] = [_is_comment(cell) for cell in first[noise]]
    return noise | (key == title).to_numpy() if kind_of(title) == "text" else noise


def _aligned_titles(
    titles: list[str],
    columns: list[pd.Series],
    kinds: list[str],
    separator: str | None,
    lines: np.ndarray,
    word: str,
) -> list[str]:
    if separator is not None and titles[0].startswith("#"):
        titles[0] = titles[0][1:].strip()
    named = max((number + 1 for number, title in enumerate(titles) if title), default=0)
    used = max((number + 1 for number, kind in enumerate(kinds) if kind != "missing"), default=0)
    if separator == " ":
        _refuse_ragged(columns, kinds, lines, word)
        if used == named + 1:  # R's row names, or a date and a time under one name
            return ["", *titles[:-1]]
        return titles if used == named else [""] * len(titles)
    if separator == "," and used > named and kinds[named] == "number":
        row = int(np.argmax(columns[named] != ""))
        raise InputError(
            f"There are more cells in {word} {lines[row]} than names in the header. If commas also mark "
            "decimals or thousands, put the numbers in quotes or save the file with semicolons."
        )
    return titles


def _refuse_ragged(columns: list[pd.Series], kinds: list[str], lines: np.ndarray, word: str) -> None:
    """Between spaces an empty cell leaves no trace, so a short row may have slipped a column."""
    if kinds.count("number") + kinds.count("time") <= 2:
        return
    last = max(number for number, kind in enumerate(kinds) if kind in ("number", "time"))
    short = ((columns[last] == "") & (columns[1] != "")).to_numpy()
    if short.any() and not (kinds[:2] == ["time", "time"] and last == 2):
        raise InputError(
            f"The rows differ in length: {word} {lines[int(np.argmax(short))]} is short, and spaces "
            "do not show which value is missing. Write NA in its place."
        )
