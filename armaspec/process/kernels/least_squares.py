"""Weighted least squares that takes its rows as they come, and never squares the condition number."""

from typing import NamedTuple

import numpy as np

from armaspec.compiled.caching import allocating, inner, long_sum
from armaspec.process.kernels.vectors import add_scaled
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


@long_sum
def weighted_dot(first: Array, second: Array, weights: Array, length: int) -> float:
    """Over the first ``length`` entries."""
    total = 0.0
    for t in range(length):
        total += weights[t] * first[t] * second[t]
    return total


@allocating
def add_rows(regression: Regression, values: Array, weights: Array, rows: int) -> None:
    """Add the first ``rows`` entries of each column of ``values`` (column, row), by Gram-Schmidt."""
    count = len(values)
    # The rows so far are equivalent to those of U, weighted by the pivots.
    earlier = np.zeros((count, count))
    for a in range(count):
        earlier[a, a] = 1.0
        for b in range(a + 1, count):
            earlier[b, a] = regression.slopes[a, b - a - 1]
    earlier_weights = regression.pivots.copy()
    residuals = np.empty((count, rows))
    for a in range(count):
        for row in range(rows):
            residuals[a, row] = values[a, row]
    for a in range(count):
        for b in range(a, count):
            product = weighted_dot(earlier[a], earlier[b], earlier_weights, a + 1)
            product += weighted_dot(residuals[a], residuals[b], weights, rows)
            if b == a:
                regression.pivots[a] = product
                continue
            slope = product / regression.pivots[a] if regression.pivots[a] != 0 else 0.0
            regression.slopes[a, b - a - 1] = slope
            add_scaled(earlier[b], -slope, earlier[a], a + 1)
            add_scaled(residuals[b], -slope, residuals[a], rows)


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
