"""The exact likelihood of an autoregression in the plain or the warped delay D, in O(order²) at any length.

Write the whitening filter as Σ u_k D^k. D passes every frequency unchanged in size, so the filtered series'
whole sum of squares is u's autocovariance dotted with the data's warped lag products. Less the filter's
ringing after each end of the series, that is exactly y'Σ⁻¹y (the Gohberg-Semencul formula). It holds once
the series is longer than the filter's memory.
"""

import numpy as np

from armaspec.compiled.caching import inner, kernel
from armaspec.process.kernels.levinson import coefficients_pullback, levinson
from armaspec.process.kernels.projection import (
    Gram,
    Marginal,
    orthogonalise,
    projected_loglik,
    projection_pullback,
    squares_slope,
)
from armaspec.process.kernels.vectors import add_convolution, add_correlation, add_scaled, dot, fill
from armaspec.types import Matrix, Vector


@inner
def fill_taps(coefficients: Vector, warp: float, taps: Vector) -> float:
    """Set ``taps`` to u, scaled so that the filter's response at lag 0 is 1. Returns the divisor, A(−λ)."""
    order = len(taps) - 1
    divisor = 0.0
    for k in range(order - 1, -1, -1):
        divisor = -warp * (divisor - coefficients[k])
    divisor += 1.0
    taps[0] = 1 / divisor
    for k in range(order):
        taps[k + 1] = -coefficients[k] / divisor
    return divisor


@inner
def taps_pullback(
    taps: Vector, taps_bar: Vector, warp: float, divisor: float, coefficients_bar: Vector
) -> None:
    """The reverse of `fill_taps`."""
    through_divisor = dot(taps, taps_bar, len(taps))
    for k in range(len(taps) - 1):
        # Long before it would underflow, which is slow, the term has stopped mattering.
        through_divisor = -warp * through_divisor if abs(through_divisor) > 1e-100 else 0.0
        coefficients_bar[k] = (through_divisor - taps_bar[k + 1]) / divisor


@inner
def log_determinant(pacf: Vector) -> float:
    """Of the series' covariance at σ = 1: −Σ k log(1 − r_k²), whatever the warp."""
    total = 0.0
    for k in range(len(pacf)):
        total -= (k + 1) * np.log((1 - pacf[k]) * (1 + pacf[k]))
    return total


@inner
def log_determinant_pullback(pacf: Vector, pacf_bar: Vector) -> None:
    """Add the derivative of −`log_determinant`/2."""
    for k in range(len(pacf)):
        pacf_bar[k] -= (k + 1) * pacf[k] / ((1 - pacf[k]) * (1 + pacf[k]))


@inner
def own_squares(root: Matrix, taps: Vector, rotated: Vector) -> float:
    """The filtered series' whole sum of squares. ``rotated`` becomes the triangular ``root`` times the taps.

    As a sum of squares it keeps the digits that lag products would cancel.
    """
    size = len(taps)
    for k in range(size):
        rotated[k] = dot(root[k, k:], taps[k:], size - k)
    return dot(rotated, rotated, size)


@inner
def own_squares_pullback(root: Matrix, rotated: Vector, twice_bar: float, taps_bar: Vector) -> None:
    """The reverse of `own_squares`."""
    size = len(root)
    for k in range(size):
        add_scaled(taps_bar[k:], twice_bar * rotated[k], root[k, k:], size - k)


@inner
def fill_gram(taps: Vector, lags: Matrix, ends: Matrix, root: Matrix, room: Matrix, gram: Gram) -> None:
    """The ringing goes in the rows, and the whole sums of products in ``extra``."""
    size = len(taps)
    order = size - 1
    count = len(ends)
    autocovariance, rotated = room[0], room[1]
    fill(gram.weight, -1.0, 2 * order)
    for a in range(count):
        add_correlation(gram.rows[a], taps[1:], ends[a], order)
        add_correlation(gram.rows[a, order:], taps[1:], ends[a, order:], order)
    if count > 1:
        add_correlation(autocovariance, taps, taps, size)
        for a in range(count):
            for b in range(a + 1):
                gram.extra[a, b] = dot(autocovariance, lags[a * (a + 1) // 2 + b], size)
    gram.extra[-1, -1] = own_squares(root, taps, rotated)


@inner
def gram_pullback(
    taps: Vector, lags: Matrix, ends: Matrix, root: Matrix, room: Matrix, gram: Gram, taps_bar: Vector
) -> None:
    """The reverse of `fill_gram`, after `projection_pullback`."""
    size = len(taps)
    order = size - 1
    count = len(ends)
    autocovariance_bar, rotated = room[0], room[1]
    own_squares_pullback(root, rotated, gram.extra[-1, -1], taps_bar)
    if count > 1:
        fill(autocovariance_bar, 0.0, size)
        for a in range(count):
            for b in range(min(a + 1, count - 1)):
                slope = gram.extra[a, b] / 2 if a == b else gram.extra[a, b]
                add_scaled(autocovariance_bar, slope, lags[a * (a + 1) // 2 + b], size)
        add_correlation(taps_bar, taps, autocovariance_bar, size)
        add_convolution(taps_bar, taps, autocovariance_bar, size)
    for a in range(count):
        add_convolution(taps_bar[1:], gram.weighted[a], ends[a], order)
        add_convolution(taps_bar[1:], gram.weighted[a, order:], ends[a, order:], order)


@kernel
def autoregression_marginal(
    pacf: Vector, warp: float, lags: Matrix, ends: Matrix, root: Matrix, dof: float, with_gradient: bool
) -> Marginal:
    """``lags``, ``ends`` and ``root`` are those of `process.lags.WarpedSums`."""
    order = len(pacf)
    count = len(ends)
    table = np.empty((order + 1, order + 1))
    vectors = np.zeros((7, 2 * order + 1))
    matrices = np.zeros((2, count, 2 * order))
    squares = np.zeros((2, count, count))
    taps, taps_bar, room = vectors[0, : order + 1], vectors[1], vectors[2:4]
    gram = Gram(matrices[0], vectors[4], squares[0], matrices[1])
    factor = squares[1]

    levinson(pacf, table)
    divisor = fill_taps(table[order], warp, taps)
    fill_gram(taps, lags, ends, root, room, gram)
    orthogonalise(gram, factor)
    value = projected_loglik(factor, dof) - log_determinant(pacf) / 2

    pacf_bar = np.zeros(order)
    if with_gradient:
        coefficients_bar, spare = vectors[5], vectors[6]
        projection_pullback(gram, factor, squares_slope(factor, dof))
        gram_pullback(taps, lags, ends, root, room, gram, taps_bar)
        taps_pullback(taps, taps_bar, warp, divisor, coefficients_bar)
        coefficients_pullback(pacf, table, coefficients_bar, spare, pacf_bar)
        log_determinant_pullback(pacf, pacf_bar)
    return Marginal(value, pacf_bar, factor)
