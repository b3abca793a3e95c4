"""Numbers and words that stand for a missing value."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import takewhile

import numpy as np
import pandas as pd

from armaspec.errors import InputError
from armaspec.series.time.placement import RowNamer

Missing = float | str | Iterable[float | str] | None

# Runs of nines such as -99.99 and 9999, -1, -9, the lowest 16-bit numbers, and huge fill values.
_CODE = re.compile(r"-?9{2,}(\.9+)?|-?9\.99+|-0\.99+|-9(\.9)?|-1|-3276[78]|-?1e\+(20|3\d)|9\.9\d*e\+3\d")
# A binary file may store -99.99 with this relative error.
SINGLE_PRECISION = 1e-7
# How far outside the other values a code must lie, in units of their range. A repeat is proof too.
DISTANCE_IF_SINGLE = 2.0
DISTANCE_IF_REPEATED = 0.25
# Fewer distinct values than this have no range worth the name, so it is measured from 0.
FEWEST_OTHER_VALUES = 3
# Among counts or amounts that reach this size, a negative code is apart by its sign alone.
SMALLEST_AMOUNT = 10


@dataclass(frozen=True)
class MissingCodes:
    """The `numbers` and `words` that the user says are gaps. `complete` says that everything else is data."""

    numbers: tuple[float, ...] = ()
    words: tuple[str, ...] = ()
    complete: bool = False

    @classmethod
    def of(cls, missing: Missing) -> "MissingCodes":
        """Read the `missing` argument: a code, a list of them, or "none"."""
        if missing is None:
            return cls()
        codes = list(missing) if isinstance(missing, Iterable) and not isinstance(missing, str) else [missing]
        if any(
            isinstance(code, bool) or not isinstance(code, str | int | float | np.number) for code in codes
        ):
            raise InputError(f'--missing (missing=) takes numbers, words or "none", not {missing!r}.')
        numbers, words = [], []
        for code in codes:
            try:
                numbers.append(float(code))
            except ValueError:
                words.append(str(code).strip())
        return cls(tuple(numbers), tuple(words), complete=not codes or "none" in map(str.casefold, words))

    def in_cells(self, cells: pd.DataFrame) -> pd.DataFrame:
        """The cells with NA in place of the words."""
        if not self.words:
            return cells
        return cells.apply(lambda column: column.mask(column.str.strip().isin(self.words), "NA"))

    def in_values(self, values: np.ndarray, name: str, where: RowNamer) -> np.ndarray:
        """The values with NaN in place of the numbers. A code that the user did not name is refused."""
        for number in self.numbers:
            values = np.where(np.isclose(values, number, rtol=SINGLE_PRECISION, atol=0), np.nan, values)
        if not self.complete and (code := _likely_code(values)) is not None:
            rows = np.flatnonzero(values == code)
            more = f" and {len(rows) - 1:,} more" if len(rows) > 1 else ""
            shown = _shown(code)
            raise InputError(
                f"{name!r} is {shown} in {where(int(rows[0]))}{more}, apart from its other values, which "
                f"looks like a code for a missing value. If it is one, add --missing {shown} "
                f'(missing={shown}). If it is data, add --missing none (missing="none").'
            )
        return values


def _shown(value: float) -> str:
    """As many digits as single precision holds, since a binary file may store a code that way."""
    return f"{value:.0f}" if value % 1 == 0 and abs(value) < 1e10 else f"{value:.7g}"


def _is_code(value: float) -> bool:
    return _CODE.fullmatch(_shown(value)) is not None


def _likely_code(values: np.ndarray) -> float | None:
    """A value that looks like a code and lies apart from the rest."""
    finite = values[np.isfinite(values)]
    if not len(finite) or not (_is_code(finite.min()) or _is_code(finite.max())):
        return None
    distinct, counts = np.unique(finite, return_counts=True)
    # A file may use several codes, so all are set aside at both ends.
    codes = [*takewhile(_is_code, distinct), *takewhile(_is_code, distinct[::-1])]
    others = np.setdiff1d(distinct, codes)
    if len(others) < FEWEST_OTHER_VALUES:
        others = np.union1d(others, [0])
    repeated = distinct[counts > 1]
    return next((float(code) for code in codes if _lies_apart(code, code in repeated, others)), None)


def _lies_apart(code: float, repeated: bool, others: np.ndarray) -> bool:
    """`others` are the other distinct values, sorted."""
    lowest, highest = float(others[0]), float(others[-1])
    if code < 0 <= lowest and highest >= SMALLEST_AMOUNT:
        return repeated or code != -1
    distance = max(lowest - code, code - highest)
    needed = (DISTANCE_IF_REPEATED if repeated else DISTANCE_IF_SINGLE) * (highest - lowest)
    return distance > needed and distance > np.diff(others).max(initial=1)
