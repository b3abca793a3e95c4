"""Partial autocorrelations to coefficients and back, each with its derivative.

Levinson's table has order + 1 rows. Row k starts with the k coefficients of the best predictor from k
values, and its last entry is that predictor's error variance, relative to the innovations'.
"""

import numpy as np

from armaspec.compiled.caching import inner, long_sum
from armaspec.types import Matrix, Vector


@inner
def add_mirrored(target: Vector, source: Vector, own: float, mirrored: float, length: int) -> None:
    """Set target[j] to own × source[j] + mirrored × source[length − 1 − j]: one step of the recursion."""
    for j in range(length):
        target[j] = own * source[j] + mirrored * source[np.uintp(length - 1 - j)]


@long_sum
def dot_mirrored(first: Vector, second: Vector, length: int) -> float:
    """Σ first[j] second[length − 1 − j]."""
    total = 0.0
    for j in range(length):
        total += first[j] * second[np.uintp(length - 1 - j)]
    return total


@inner
def levinson(pacf: Vector, table: Matrix) -> None:
    """Fill the table."""
    order = len(pacf)
    for k in range(order):
        add_mirrored(table[k + 1], table[k], 1.0, -pacf[k], k)
        table[k + 1, k] = pacf[k]
    table[order, -1] = 1.0
    for k in range(order - 1, -1, -1):
        table[k, -1] = table[k + 1, -1] / ((1 - pacf[k]) * (1 + pacf[k]))


@inner
def step_pullback(k: int, pacf: Vector, table: Matrix, row_bar: Vector, lower_bar: Vector) -> float:
    """From the derivative for row k + 1, set ``lower_bar`` to that for row k, and return that for pacf[k]."""
    add_mirrored(lower_bar, row_bar, 1.0, -pacf[k], k)
    return row_bar[k] - dot_mirrored(row_bar, table[k], k)


@inner
def coefficients_pullback(
    pacf: Vector, table: Matrix, row_bar: Vector, spare: Vector, pacf_bar: Vector
) -> None:
    """Add to ``pacf_bar``, given the derivative for the last row alone. Both vectors are overwritten."""
    for k in range(len(pacf) - 1, -1, -1):
        pacf_bar[k] += step_pullback(k, pacf, table, row_bar, spare)
        row_bar, spare = spare, row_bar


@inner
def levinson_pullback(pacf: Vector, table: Matrix, table_bar: Matrix, pacf_bar: Vector) -> None:
    """Add to ``pacf_bar``. The last column of ``table_bar`` is for the logarithm of the variance."""
    order = len(pacf)
    for k in range(order - 1, -1, -1):
        total = table_bar[k + 1, k]
        for j in range(k):
            total -= table_bar[k + 1, j] * table[k, k - 1 - j]
            table_bar[k, j] += table_bar[k + 1, j] - pacf[k] * table_bar[k + 1, k - 1 - j]
        pacf_bar[k] += total
    earlier = 0.0
    for k in range(order):
        earlier += table_bar[k, -1]
        if earlier != 0:
            pacf_bar[k] += earlier * 2 * pacf[k] / ((1 - pacf[k]) * (1 + pacf[k]))


@inner
def step_down(coefficients: Vector, table: Matrix, pacf: Vector) -> bool:
    """Fill ``pacf``, and the table's coefficients from its last row. False unless every root is stable."""
    order = len(coefficients)
    for j in range(order):
        table[order, j] = coefficients[j]
    for k in range(order - 1, -1, -1):
        last = table[k + 1, k]
        if not abs(last) < 1:
            return False
        pacf[k] = last
        stretch = 1 / ((1 - last) * (1 + last))
        add_mirrored(table[k], table[k + 1], stretch, stretch * last, k)
    return True


@inner
def raise_derivative(k: int, table: Matrix, pacf_bar: Vector, lower_bar: Vector, row_bar: Vector) -> None:
    """The inverse of `step_pullback`: from the derivative for row k, set that for row k + 1."""
    last = table[k + 1, k]
    stretch = 1 / ((1 - last) * (1 + last))
    # Row k changes with ``last`` by (row k mirrored + last × row k) × stretch.
    add_mirrored(row_bar, lower_bar, stretch, stretch * last, k)
    row_bar[k] = pacf_bar[k] + dot_mirrored(row_bar, table[k], k)


@inner
def step_down_pullback(table: Matrix, pacf_bar: Vector, spare: Vector, coefficients_bar: Vector) -> None:
    """Set ``coefficients_bar``, which holds the derivative for one row of the table after another."""
    for k in range(len(pacf_bar)):
        raise_derivative(k, table, pacf_bar, coefficients_bar, spare)
        for j in range(k + 1):
            coefficients_bar[j] = spare[j]
