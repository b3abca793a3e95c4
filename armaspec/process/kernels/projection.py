"""Integrate regressors out of whitened rows, by Gram-Schmidt, which does not square their condition.

The rows are the regressors and then the series. Their Gram matrix is G = rows diag(weight) rows' + extra.
With T G T' = D for a unit lower triangular T, the *factor* holds T below its diagonal and D on it. Its last
pivot is Q, the generalised residual sum of squares.
"""

from typing import NamedTuple

import numpy as np

from armaspec.compiled.caching import allocating, inner
from armaspec.process.kernels.vectors import add_scaled, dot, fill
from armaspec.types import Matrix, Vector


class Gram(NamedTuple):
    """``weighted`` is room of the shape of ``rows``, and ``extra`` is symmetric."""

    rows: Matrix
    weight: Vector
    extra: Matrix
    weighted: Matrix


class Marginal(NamedTuple):
    """A log-likelihood with the regressors and σ integrated out, its gradient, and the factor."""

    value: float
    pacf_bar: Vector
    factor: Matrix


@allocating
def without_density(size: int, columns: int) -> Marginal:
    """The result at a point that is ruled out."""
    return Marginal(-np.inf, np.zeros(size), np.zeros((columns, columns)))


@inner
def orthogonalise(gram: Gram, factor: Matrix) -> None:
    """Fill ``factor``, which starts as zeros. The rows become orthogonal, and ``extra`` is used up."""
    count, length = gram.rows.shape
    extra = gram.extra
    for a in range(count):
        row = gram.rows[a]
        weighted = gram.weighted[a]
        for t in range(length):
            weighted[t] = gram.weight[t] * row[t]
        pivot = dot(weighted, row, length) + extra[a, a]
        factor[a, a] = 1.0
        # Only the lower triangle of ``extra`` is kept up. Row a, no longer needed, holds the slopes.
        slopes = extra[a]
        for b in range(a + 1, count):
            slopes[b] = (dot(weighted, gram.rows[b], length) + extra[b, a]) / pivot
            add_scaled(gram.rows[b], -slopes[b], row, length)
            add_scaled(factor[b], -slopes[b], factor[a], a + 1)
            left = extra[b, a] - slopes[b] * extra[a, a]
            for c in range(a + 1, b + 1):
                extra[b, c] -= slopes[b] * extra[c, a] + slopes[c] * left
        factor[a, a] = pivot


@inner
def projected_loglik(factor: Matrix, dof: float) -> float:
    """The log-likelihood with the regressors and σ integrated out, less constants and −log|Σ|/2."""
    last = len(factor) - 1
    value = -dof * np.log(factor[last, last]) / 2
    for a in range(last):
        value -= np.log(factor[a, a]) / 2
    return value


@inner
def projection_pullback(gram: Gram, factor: Matrix, squares_bar: float) -> None:
    """Turn ``weighted`` into the derivative for the rows, and ``extra`` into twice its own derivative.

    ``squares_bar`` is the derivative for Q: −dof/2Q with σ integrated out, and −1/2 at σ = 1. Each pivot is
    a minimum over T, so T counts as fixed. Only the lower triangle of ``extra`` is set.
    """
    count, length = gram.rows.shape
    for a in range(count):
        scale = 2 * squares_bar if a == count - 1 else -1 / factor[a, a]
        row_bar = gram.weighted[a]
        for t in range(length):
            row_bar[t] *= scale
        fill(gram.extra[a], 0.0, count)
        add_scaled(gram.extra[a], scale, factor[a], a)
        gram.extra[a, a] = scale
        for b in range(a):
            add_scaled(gram.weighted[b], factor[a, b], row_bar, length)
            add_scaled(gram.extra[b], scale * factor[a, b], factor[a], b + 1)


@inner
def squares_slope(factor: Matrix, dof: float) -> float:
    """The derivative of `projected_loglik` for Q."""
    return -dof / (2 * factor[-1, -1])
