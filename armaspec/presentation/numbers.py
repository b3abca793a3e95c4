"""Numbers as text, with as many digits as their uncertainty supports."""

import numpy as np
import pandas as pd

from armaspec.diagnostics.quantiles import Interval

# Stands for a moment that does not exist.
ABSENT = "-"
# Up to here every whole digit is written, since 1.2e+04 is harder to read than 12345.
MAX_WRITTEN_OUT = 1e7
# The least p-value that 200 draws can tell from 0.
MIN_P_VALUE = 0.005


def magnitude(value: float) -> float:
    """The power of ten of the first digit."""
    return np.floor(np.log10(max(abs(value), 1e-300)))


def number(value: float, lower: float, upper: float) -> str:
    """To the second digit of its standard deviation, taken as a quarter of its interval."""
    if not np.isfinite([value, lower, upper]).all():
        return ABSENT if np.isnan(value) else f"{value:.3g}"
    digits = magnitude(value) - magnitude((upper - lower) / 4) + 2
    whole_digits = magnitude(value) + 1 if 1 <= abs(value) < MAX_WRITTEN_OUT else 0
    return f"{value:#.{int(np.clip(max(digits, whole_digits), 2, 15))}g}".rstrip(".")


def with_interval(interval: Interval, prob: float, unit: str = "") -> str:
    """Such as "11.0 years (90%: 10.2 to 11.9)"."""
    median, lower, upper = (number(value, interval.lower, interval.upper) for value in interval)
    return f"{median} {unit}".rstrip() + f" ({prob:.0%}: {lower} to {upper})"


def formatted(table: pd.DataFrame) -> pd.DataFrame:
    """Each row to the precision of its columns ``lower`` and ``upper``."""
    return table.apply(lambda column: list(map(number, column, table["lower"], table["upper"])))


def p_value_text(value: float) -> str:
    """Such as "p = 0.31"."""
    return f"p < {MIN_P_VALUE}" if value < MIN_P_VALUE else f"p = {value:.2g}"
