"""Read numbers from text cells, in either decimal convention."""

import re
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from armaspec.errors import InputError
from armaspec.series.time.dates import looks_like_time
from armaspec.series.time.placement import RowNamer

_GAP_WORDS = (
    r"na n/a n.a. n.a #n/a #na <na> nan -nan nat null \n none nil missing nd n.d. #nv k.a. "
    "#div/0! #value! #num! #ref! . .. ... … - -- --- – — ? :"
)
# Fortran fills a field that has no value with stars. NOAA's buoys write MM, whereas mm is a unit.
GAPS = frozenset(
    ["", "NaN", "NaT", "N/a", "k.A.", "MM", *("*" * width for width in range(1, 16))]
    + [form for word in _GAP_WORDS.split() for form in (word, word.upper(), word.title())]
)
# Stands in a workbook's cell for a number that no spreadsheet program has yet calculated.
UNCALCULATED = "=(no stored value)"
# Longer cells are prose, and not worth the time of the patterns below.
LONGEST_NUMBER = 400
# Marks for estimated, provisional, revised or approved values. Other letters may scale a value, as in 5k.
FLAG = r"[*#†‡|]+|[AEPRaepr]|[(\[][A-Za-z]{1,3}[)\]]"
COMMENT_MARKS = ("#", "//", "%")
_PLAIN = r"[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|(?i:inf|infinity))"
# Each pair rewrites one habit of spreadsheets: minus signs, flags, symbols, (5) and 5- for -5, 1 000, 1D3.
_TIDY = (
    ("[−–]", "-"),
    (f"([0-9]) ?(?:{FLAG})$", r"\1"),
    ("^'|[ \u00a0]?[$€£¥%][ \u00a0]?", ""),
    (r"^\((.*)\)$", r"-\1"),
    (r"^([0-9.,]+)-$", r"-\1"),
    ("[ '’\u00a0\u202f\u2009]([0-9]{3})\\b", r"\1"),
    (r"([0-9])[dD]([-+]?[0-9]+)$", r"\1e\2"),
)
_WITH_MARK = {
    ".": rf"(?:{_PLAIN}|[-+]?[1-9][0-9]{{0,2}}(?:,[0-9]{{2,3}})*,[0-9]{{3}}(?:\.[0-9]*)?)",
    ",": "(?:" + _PLAIN.replace(r"\.", ",") + r"|[-+]?[1-9][0-9]{0,2}(?:\.[0-9]{3})+(?:,[0-9]*)?)",
}
_NUMBER = re.compile("|".join(_WITH_MARK.values()))


@lru_cache(maxsize=4096)
def kind_of(cell: str) -> str:
    """One of "missing", "number", "time" and "text"."""
    cell = cell.strip()
    if cell in GAPS:
        return "missing"
    if len(cell) > LONGEST_NUMBER:
        return "text"
    if _NUMBER.fullmatch(cell) or cell == UNCALCULATED:
        return "number"
    tidy = cell
    for pattern, replacement in _TIDY:
        tidy = re.sub(pattern, replacement, tidy)
    return "number" if _NUMBER.fullmatch(tidy) else "time" if looks_like_time(cell) else "text"


def is_data(cell: str) -> bool:
    """Whether the cell holds a number or a time."""
    return kind_of(cell) in ("number", "time")


def is_comment(cell: str) -> bool:
    """Whether a row that starts with this cell is a comment."""
    return cell.startswith(COMMENT_MARKS) and kind_of(cell) != "missing"


def without_missing(cells: pd.Series) -> pd.Series:
    """The cells stripped of spaces, with NaN for every spelling of a gap."""
    cells = cells.str.strip()
    return cells.mask(cells.isin(GAPS))


def marks_shown(cells: pd.Series) -> set[str]:
    """The decimal marks for which some cell gives proof: "1,5" does, "1,500" does not."""
    point, comma = (cells.str.fullmatch(_WITH_MARK[mark]) for mark in ".,")
    return {mark for mark, proof in ((".", point & ~comma), (",", comma & ~point)) if proof.any()}


def _plain_numbers(cells: pd.Series) -> np.ndarray | None:
    """The quick path, for cells that a program wrote."""
    text = pc.utf8_trim_whitespace(pa.array(cells, pa.large_string()))
    missing = pc.is_in(text, pa.array(GAPS, pa.large_string()))
    try:
        return pc.if_else(missing, None, text).cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def parse_numbers(
    cells: pd.Series, name: str, where: RowNamer, decimal: str | None, usual_marks: str
) -> np.ndarray:
    """Numbers, NaN where missing. Where no cell proves the decimal mark, it is one of `usual_marks`."""
    if (decimal or usual_marks) == "." and (numbers := _plain_numbers(cells)) is not None:
        return numbers
    tidy = without_missing(cells)
    if not (tidy.isna() | tidy.str.fullmatch(f"(?:{_NUMBER.pattern})")).all():
        for pattern, replacement in _TIDY:
            tidy = tidy.str.replace(pattern, replacement, regex=True)
    fits = {mark: (tidy.isna() | tidy.str.fullmatch(_WITH_MARK[mark])).to_numpy() for mark in decimal or ".,"}
    mark = max(fits, key=lambda mark: fits[mark].sum())
    if not fits[mark].all():
        row = int(np.argmin(fits[mark]))
        raise InputError(f"Column {name!r} has {_fault(cells.iloc[row], where(row), mark)}")
    if decimal is None and fits[","].all() and fits["."].all():
        mark = _unproven_mark(tidy, name, where, usual_marks)
    tidy = tidy.str.replace("," if mark == "." else ".", "").str.replace(",", ".")
    return tidy.astype(float).to_numpy()


def _fault(cell: str, place: str, mark: str) -> str:
    if cell == UNCALCULATED:
        return f"a formula with no stored value in {place}. Open the workbook in a spreadsheet and save it."
    if kind_of(cell) == "number":
        return (
            f"{cell!r:.60} in {place}, which does not fit the decimal mark {mark!r}. "
            "Correct it, or pass --decimal (decimal=)."
        )
    return (
        f"{cell!r:.60} in {place}, which is not a number. If it marks a gap, pass it to --missing (missing=)."
    )


def _unproven_mark(cells: pd.Series, name: str, where: RowNamer, usual_marks: str) -> str:
    """Settle "1,234" and "1.234". Many plain whole numbers beside them suggest thousands."""
    marked = cells.str.contains("[.,]").to_numpy()
    if not marked.any():
        return "."
    row = int(np.argmax(marked))
    mark = "," if "," in cells.iloc[row] else "."
    if mark in usual_marks and (len(usual_marks) == 1 or marked.sum() > 0.9 * cells.count()):
        return mark
    raise InputError(
        f"Column {name!r} is ambiguous: in {cells.iloc[row]!r} ({where(row)}) the {mark!r} may mark "
        """decimals or thousands. Name the decimal mark: --decimal . or --decimal , (decimal="." or ",")."""
    )
