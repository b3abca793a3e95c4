"""`autoregression_marginal` for several complete series, each with regressors of its own.

The series' own sums are pooled. `process.segments.sums` describes those of the regressors.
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
from armaspec.process.kernels.presample import cholesky, solve
from armaspec.process.kernels.projection import Marginal, without_density
from armaspec.process.kernels.vectors import add_convolution, add_correlation, add_scaled, dot, fill
from armaspec.types import Array, Integers, Matrix, Vector


class Own(NamedTuple):
    """The sums of the own regressors, with the leading axes of `Lags`, `Span` and `Sums` joined.

    ``bounds`` say where each group's members start, and ``counts`` for how many series they stand.
    """

    basis: Matrix
    coordinates: Matrix
    own_lags: Matrix
    crossed_lags: Matrix
    series_ends: Matrix
    bounds: Integers
    counts: Vector


class Features(NamedTuple):
    """What products are linear in: a filter's lags, the basis rung twice, and that times the basis."""

    lags: Vector
    pulls: Matrix
    overlaps: Matrix


class Fitted(NamedTuple):
    """The Cholesky factor of each group's Gram matrix, and each member's coefficients."""

    roots: Array
    slopes: Matrix
    explained: float
    log_det: float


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
def blank_features(order: int, rank: int) -> Features:
    """Zeros."""
    return Features(np.zeros(order + 1), np.zeros((rank, order)), np.zeros((rank, rank)))


@allocating
def fit_own(own: Own, features: Features) -> Fitted:
    """Regress each member on its own regressors."""
    rank, order = own.basis.shape
    size = len(own.crossed_lags) // max(1, own.bounds[-1])
    roots = np.zeros((len(own.counts), size, size))
    slopes = np.zeros((own.bounds[-1], size))
    pulled = np.empty(2 * rank)
    products = np.empty(size)
    explained = log_det = 0.0
    for group, count in enumerate(own.counts):
        ends = own.coordinates[group * size :]
        for a in range(size):
            for i in range(rank):
                pulled[i] = dot(features.overlaps[i], ends[a], rank)
                pulled[rank + i] = dot(features.overlaps[i], ends[a, rank:], rank)
            for b in range(a + 1):
                whole = dot(own.own_lags[(group * size + a) * size + b], features.lags, order + 1)
                roots[group, a, b] = whole - dot(pulled, ends[b], 2 * rank)
        log_det -= 2 * count * cholesky(roots[group])
        for member in range(own.bounds[group], own.bounds[group + 1]):
            for i in range(rank):
                pulled[i] = dot(features.pulls[i], own.series_ends[2 * member], order)
                pulled[rank + i] = dot(features.pulls[i], own.series_ends[2 * member + 1], order)
            for a in range(size):
                whole = dot(own.crossed_lags[member * size + a], features.lags, order + 1)
                slopes[member, a] = products[a] = whole - dot(pulled, ends[a], 2 * rank)
            solve(roots[group], slopes[member])
            explained += dot(products, slopes[member], size)
    return Fitted(roots, slopes, explained, log_det)


@allocating
def fit_own_pullback(own: Own, fitted: Fitted, explained_bar: float) -> Features:
    """The derivative of ``explained_bar`` × explained − log_det/2."""
    rank, order = own.basis.shape
    size = fitted.slopes.shape[1]
    bar = blank_features(order, rank)
    pulled = np.empty(2 * rank)
    gram_bar = np.empty((size, size))
    for group, count in enumerate(own.counts):
        ends = own.coordinates[group * size :]
        for a in range(size):
            fill(gram_bar[a], 0.0, size)
            gram_bar[a, a] = -count / 2
            solve(fitted.roots[group], gram_bar[a])
        for member in range(own.bounds[group], own.bounds[group + 1]):
            fill(pulled, 0.0, 2 * rank)
            for a in range(size):
                slope = 2 * explained_bar * fitted.slopes[member, a]
                add_scaled(gram_bar[a], -slope / 2, fitted.slopes[member], size)
                add_scaled(bar.lags, slope, own.crossed_lags[member * size + a], order + 1)
                add_scaled(pulled, -slope, ends[a], 2 * rank)
            for i in range(rank):
                add_scaled(bar.pulls[i], pulled[i], own.series_ends[2 * member], order)
                add_scaled(bar.pulls[i], pulled[rank + i], own.series_ends[2 * member + 1], order)
        for a in range(size):
            fill(pulled, 0.0, 2 * rank)
            for b in range(size):
                add_scaled(bar.lags, gram_bar[a, b], own.own_lags[(group * size + a) * size + b], order + 1)
                add_scaled(pulled, -gram_bar[a, b], ends[b], 2 * rank)
            for i in range(rank):
                add_scaled(bar.overlaps[i], pulled[i], ends[a], rank)
                add_scaled(bar.overlaps[i], pulled[rank + i], ends[a, rank:], rank)
    return bar


@allocating
def features_of(taps: Vector, basis: Matrix, rung: Matrix) -> Features:
    """``rung`` comes as zeros, and leaves as the basis rung once."""
    rank, order = basis.shape
    features = blank_features(order, rank)
    if rank:
        add_correlation(features.lags, taps, taps, order + 1)
    for i in range(rank):
        add_correlation(rung[i], taps[1:], basis[i], order)
        add_correlation(features.pulls[i], taps[1:], rung[i], order)
        for j in range(rank):
            features.overlaps[i, j] = dot(features.pulls[i], basis[j], order)
    return features


@allocating
def features_pullback(taps: Vector, basis: Matrix, rung: Matrix, bar: Features, taps_bar: Vector) -> None:
    """The reverse of `features_of`."""
    rank, order = basis.shape
    if rank:
        add_correlation(taps_bar, taps, bar.lags, order + 1)
        add_convolution(taps_bar, taps, bar.lags, order + 1)
    rung_bar = np.zeros((rank, order))
    for i in range(rank):
        for j in range(rank):
            add_scaled(bar.pulls[i], bar.overlaps[i, j], basis[j], order)
        add_convolution(taps_bar[1:], bar.pulls[i], rung[i], order)
        add_correlation(rung_bar[i], taps[1:], bar.pulls[i], order)
        add_convolution(taps_bar[1:], rung_bar[i], basis[i], order)


@kernel
def pooled_marginal(
    pacf: Vector,
    warp: float,
    root: Matrix,
    ringing_root: Matrix,
    basis: Matrix,
    coordinates: Matrix,
    own_lags: Matrix,
    crossed_lags: Matrix,
    series_ends: Matrix,
    bounds: Integers,
    counts: Vector,
    copies: float,
    dof: float,
    with_gradient: bool,
) -> Marginal:
    """The arrays are those of `PooledSums`, for ``copies`` series."""
    order = len(pacf)
    table = np.empty((order + 1, order + 1))
    vectors = np.zeros((4, order + 1))
    taps, taps_bar, coefficients_bar, spare = vectors[0], vectors[1], vectors[2], vectors[3]
    levinson(pacf, table)
    divisor = fill_taps(table[order], warp, taps)
    squares = add_form(root, taps, 1.0, taps_bar) + add_form(ringing_root, taps[1:], -1.0, taps_bar[1:])
    own = Own(basis, coordinates, own_lags, crossed_lags, series_ends, bounds, counts)
    rung = np.zeros(basis.shape)
    fitted = fit_own(own, features_of(taps, basis, rung))
    squares -= fitted.explained
    value = -(dof * np.log(squares) + fitted.log_det + copies * log_determinant(pacf)) / 2
    if not np.isfinite(value):
        return without_density(order, 1)
    factor = np.zeros((1, 1))
    factor[0, 0] = squares

    pacf_bar = np.zeros(order)
    if with_gradient:
        squares_bar = -dof / (2 * squares)
        for k in range(order + 1):
            taps_bar[k] *= squares_bar
        features_pullback(taps, basis, rung, fit_own_pullback(own, fitted, -squares_bar), taps_bar)
        taps_pullback(taps, taps_bar, warp, divisor, coefficients_bar)
        coefficients_pullback(pacf, table, coefficients_bar, spare, pacf_bar)
        determinant_bar = np.zeros(order)
        log_determinant_pullback(pacf, determinant_bar)
        add_scaled(pacf_bar, copies, determinant_bar, order)
    return Marginal(value, pacf_bar, factor)
