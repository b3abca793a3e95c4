"""Numbers as text, with as many digits as their uncertainty supports."""

import numpy as np
import pandas as pd

from armaspec.diagnostics.quantiles import Interval
from armaspec.series import TimeAxis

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
    if lower == upper:
        return f"{value:.6g}"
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


def factor_text(value: float) -> str:
    """To two digits, such as "0.25", "3.1" or "120"."""
    return f"{float(f'{value:.2g}'):,g}"


def band_text(axis: TimeAxis, low: float, high: float, *, with_unit: bool = True) -> str:
    """Such as "from 8.1 to 12 Hz", with enough digits to tell the ends apart."""
    digits = int(np.clip(magnitude(high) - magnitude(high - low or high / 100) + 2, 2, 12))
    first, last = (f"{float(f'{end:.{digits}g}'):.12g}" for end in (low, high))
    ends = f"at {first}" if low == high else f"from {first} to {last}"
    return f"{ends} {axis.frequency_label}" if with_unit else ends


def interval_cells(table: pd.DataFrame, name: str, *, with_range: bool = True) -> list[str]:
    """The column ``name`` as text, to the precision of ``name_lower`` and ``name_upper``."""
    texts = []
    for median, lower, upper in table[[name, f"{name}_lower", f"{name}_upper"]].to_numpy():
        if lower == upper:
            texts.append(f"{median:.6g}")
            continue
        middle, low, high = (number(value, lower, upper) for value in (median, lower, upper))
        texts.append(f"{middle} ({low} to {high})" if with_range else middle)
    return texts
