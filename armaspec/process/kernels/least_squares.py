"""Weighted least squares that takes its rows as they come, and never squares the condition number."""

from typing import NamedTuple

import numpy as np

from armaspec.process.kernels.cache import allocating, inner
from armaspec.process.kernels.vectors import add_scaled, dot
from armaspec.types import Array

# The prior precision of what differencing leaves open. It is far too small to move an estimate, and large
# enough that rounding error never passes for information.
DIFFUSE = 1e-16


class Regression(NamedTuple):
    """The Gram matrix U' diag(pivots) U of some columns, for a unit upper triangular U."""

    pivots: Array
    slopes: Array  # entry [a, j] is U[a, a + 1 + j]; a banded U reuses its rows in a circle


@allocating
def regression_of(columns: int) -> Regression:
    """Before any row."""
    return Regression(np.zeros(columns), np.zeros((columns, columns)))


@allocating
def add_rows(regression: Regression, values: Array, weights: Array, rows: int) -> None:
    """Add the first ``rows`` entries of each column of ``values`` (column, row), by Gram-Schmidt."""
    count = len(values)
    length = count + rows
    # The rows so far are equivalent to those of U, which go first.
    stacked = np.zeros((count, length))
    all_weights = np.zeros(length)
    add_scaled(all_weights, 1.0, regression.pivots, count)
    add_scaled(all_weights[count:], 1.0, weights, rows)
    for a in range(count):
        stacked[a, a] = 1.0
        for b in range(a + 1, count):
            stacked[b, a] = regression.slopes[a, b - a - 1]
        add_scaled(stacked[a, count:], 1.0, values[a], rows)
    weighted = np.empty(length)
    for a in range(count):
        for row in range(length):
            weighted[row] = all_weights[row] * stacked[a, row]
        pivot = dot(weighted, stacked[a], length)
        regression.pivots[a] = pivot
        for b in range(a + 1, count):
            slope = dot(weighted, stacked[b], length) / pivot if pivot != 0 else 0.0
            regression.slopes[a, b - a - 1] = slope
            add_scaled(stacked[b], -slope, stacked[a], length)


@allocating
def eliminator(regression: Regression) -> Array:
    """The unit lower triangular T that makes the columns orthogonal: T G T' = diag(pivots)."""
    count = len(regression.pivots)
    matrix = np.zeros((count, count))
    for a in range(count):
        matrix[a, a] = 1.0
        for b in range(a + 1, count):
            add_scaled(matrix[b], -regression.slopes[a, b - a - 1], matrix[a], a + 1)
    return matrix


@inner
def sweep_row(
    regression: Regression, targets: Array, first: int, row: Array, value: float, variance: float, learn: bool
) -> tuple[float, float]:
    """The error of predicting ``value`` from the rows so far, and its variance, by Givens rotations.

    ``row``, which is overwritten, holds the regressors from number ``first`` on. ``targets`` is the column of
    U for the values. With ``learn`` the row is also added.
    """
    for i in range(len(row)):
        own = row[i]
        if own == 0:
            continue
        a = first + i
        pivot = regression.pivots[a]
        new_pivot = pivot + own * own / variance if learn else pivot
        keep = pivot / new_pivot
        share = own / (variance * new_pivot) if learn else 0.0
        variance += own * own / pivot
        regression.pivots[a] = new_pivot
        rest = row[i + 1 :]
        slopes = regression.slopes[a % len(regression.slopes)]
        for j in range(len(rest)):
            entry = rest[j]
            rest[j] = entry - own * slopes[j]
            slopes[j] = keep * slopes[j] + share * entry
        target = targets[a]
        targets[a] = keep * target + share * value
        value -= own * target
    return value, variance
