"""What a user can say about how a file is to be read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from armaspec.errors import InputError
from armaspec.series.reading.codes import Missing, MissingCodes

ColumnName = str | int
ColumnNames = ColumnName | Sequence[ColumnName] | None

# How messages name the options, for the command line and for Python.
COLUMN = "--column (column=)"
TIME = "--time (time=)"
EXOG = "--exog (exog=)"
BY = "--by (by=)"
SEGMENTS = "--segments (segments=)"


@dataclass(frozen=True)
class ReadOptions:
    """The keywords that all readers share, as `read_series` describes them."""

    time: ColumnNames = None
    log: bool = False
    dayfirst: bool | None = None
    decimal: str | None = None
    sheet: str | int | None = None
    missing: Missing = None
    skip: int | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f'--decimal (decimal=) must be "." or ",", not {self.decimal!r}.')
        is_count = (
            isinstance(self.skip, int | np.integer) and not isinstance(self.skip, bool) and self.skip >= 0
        )
        if self.skip is not None and not is_count:
            raise InputError(f"--skip (skip=) must be a number of lines, 0 or more, not {self.skip!r}.")

    @cached_property
    def codes(self) -> MissingCodes:
        """`missing`, sorted into numbers and words."""
        return MissingCodes.of(self.missing)

    def time_is(self, word: str) -> bool:
        """Whether `time` is this word, such as "none", in any letter case."""
        return isinstance(self.time, str) and self.time.casefold() == word


def listed(names: ColumnNames) -> list[str]:
    """No, one or several names or numbers of columns, as a list of text."""
    if names is None:
        return []
    return [str(name) for name in ([names] if isinstance(names, str | int | np.integer) else names)]
