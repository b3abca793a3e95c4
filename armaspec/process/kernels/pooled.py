"""`autoregression_marginal` for several complete series, each with its own mean. Their sums are pooled.

A product of a series with a column of ones is linear in the filter's *features*: its lag products, and the
ones' end rung twice. So each such product is one row of a table times the features.
"""

from typing import NamedTuple

import numpy as np

from armaspec.compiled.caching import allocating, inner, kernel
from armaspec.process.kernels.autoregression import (
    fill_taps,
    log_determinant,
    log_determinant_pullback,
    taps_pullback,
)
from armaspec.process.kernels.levinson import coefficients_pullback, levinson
from armaspec.process.kernels.projection import Marginal, without_density
from armaspec.process.kernels.vectors import add_convolution, add_correlation, add_scaled, dot
from armaspec.types import Integers, Matrix, Vector


class Means(NamedTuple):
    """The tables for the means of groups of series that have one length.

    Attributes
    ----------
    unit_end
        One end of a column of ones.
    levels, crossed
        The rows for the ones with themselves, by group, and with the series, group after group.
    bounds, counts
        Where each group's rows of ``crossed`` start, and for how many series they stand.
    """

    unit_end: Vector
    levels: Matrix
    crossed: Matrix
    bounds: Integers
    counts: Vector


@inner
def add_form(root: Matrix, taps: Vector, sign: float, slopes: Vector) -> float:
    """±|root taps|² for an upper triangle. Its derivative is added to ``slopes``."""
    total = 0.0
    for k in range(len(taps)):
        rotated = dot(root[k, k:], taps[k:], len(taps) - k)
        total += rotated * rotated
        add_scaled(slopes[k:], 2 * sign * rotated, root[k, k:], len(taps) - k)
    return sign * total


@allocating
def add_means(
    taps: Vector, means: Means, squares: float, dof: float, taps_bar: Vector
) -> tuple[float, float]:
    """What the means leave of ``squares``, and the sum of the logarithms of their precisions.

    ``taps_bar`` comes as the derivative of ``squares``, and leaves as that of the log-likelihood.
    """
    size = len(taps)
    order = size - 1
    width = size + order
    room = np.zeros((5, width))
    features, squares_bar, logs_bar, rung, rung_bar = room[0], room[1], room[2], room[3], room[4]
    add_correlation(features, taps, taps, size)
    add_correlation(rung, taps[1:], means.unit_end, order)
    add_correlation(features[size:], taps[1:], rung, order)
    logs = 0.0
    for group, count in enumerate(means.counts):
        precision = dot(means.levels[group], features, width)
        explained = 0.0
        for row in means.crossed[means.bounds[group] : means.bounds[group + 1]]:
            mean = dot(row, features, width) / precision
            explained += mean * mean
            add_scaled(squares_bar, -2 * mean, row, width)
        squares -= explained * precision
        logs += count * np.log(precision)
        add_scaled(squares_bar, explained, means.levels[group], width)
        add_scaled(logs_bar, -count / (2 * precision), means.levels[group], width)

    slope = -dof / (2 * squares)
    for k in range(size):
        taps_bar[k] *= slope
    features_bar = logs_bar
    add_scaled(features_bar, slope, squares_bar, width)
    add_correlation(taps_bar, taps, features_bar, size)
    add_convolution(taps_bar, taps, features_bar, size)
    add_convolution(taps_bar[1:], features_bar[size:], rung, order)
    add_correlation(rung_bar, taps[1:], features_bar[size:], order)
    add_convolution(taps_bar[1:], rung_bar, means.unit_end, order)
    return squares, logs


@kernel
def pooled_marginal(
    pacf: Vector,
    warp: float,
    root: Matrix,
    ringing_root: Matrix,
    unit_end: Vector,
    levels: Matrix,
    crossed: Matrix,
    bounds: Integers,
    counts: Vector,
    copies: float,
    dof: float,
) -> Marginal:
    """The arrays are those of `PooledSums`, for ``copies`` series. Without means, their tables are empty."""
    order = len(pacf)
    table = np.empty((order + 1, order + 1))
    vectors = np.zeros((4, order + 1))
    taps, taps_bar, coefficients_bar, spare = vectors[0], vectors[1], vectors[2], vectors[3]
    levinson(pacf, table)
    divisor = fill_taps(table[order], warp, taps)
    squares = add_form(root, taps, 1.0, taps_bar) + add_form(ringing_root, taps[1:], -1.0, taps_bar[1:])
    squares, logs = add_means(taps, Means(unit_end, levels, crossed, bounds, counts), squares, dof, taps_bar)
    value = -(dof * np.log(squares) + logs + copies * log_determinant(pacf)) / 2
    if not np.isfinite(value):
        return without_density(order, 1)

    pacf_bar = np.zeros(order)
    determinant_bar = np.zeros(order)
    taps_pullback(taps, taps_bar, warp, divisor, coefficients_bar)
    coefficients_pullback(pacf, table, coefficients_bar, spare, pacf_bar)
    log_determinant_pullback(pacf, determinant_bar)
    add_scaled(pacf_bar, copies, determinant_bar, order)
    factor = np.zeros((1, 1))
    factor[0, 0] = squares
    return Marginal(value, pacf_bar, factor)
