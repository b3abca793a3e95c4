"""The exact likelihood of a product A(D) B(E) of autoregressions in two warped delays, at any length.

As in `autoregression.py`, y'Σ⁻¹y is the filtered series' whole sum of squares less the filter's ringing
after each end. With P and Q the degrees of A and B, a ringing has P + Q orthonormal coordinates: its *head*
in the first P Laguerre functions of D, and its *tail* in D^P times those of E. The tables that come from the
data are made in `process.product_sums`.
"""

from typing import NamedTuple

import numpy as np

from armaspec.compiled.caching import allocating, inner, kernel
from armaspec.process.kernels.factors import Factor, add_determinants, both_pullback, factor_of, warp_between
from armaspec.process.kernels.projection import (
    Gram,
    Marginal,
    orthogonalise,
    projected_loglik,
    projection_pullback,
    squares_slope,
)
from armaspec.process.kernels.vectors import add_convolution, add_correlation, add_four, add_scaled, dot, fill
from armaspec.types import Matrix, Vector


class Ends(NamedTuple):
    """The tables of that name in `ProductSums`."""

    windows: Matrix
    slow_ends: Matrix
    shifts: Matrix


class Ringing(NamedTuple):
    """Matrices have a row for each end."""

    mirrored: Vector  # A's taps in reverse
    in_slow: Vector  # the first terms of that polynomial as a series in E
    around: Matrix  # B's output on both sides of the end
    after: Matrix  # B's own ringing
    values: Matrix  # the head, and then the tail


@inner
def add_sliding(target: Vector, source: Vector, weights: Vector, length: int) -> None:
    """target[t] += Σ weights[j] source[t + j], for t under ``length`` and every weight."""
    blocked = len(weights) - len(weights) % 4
    for j in range(0, blocked, 4):
        add_four(target, (weights[j], weights[j + 1], weights[j + 2], weights[j + 3]), source[j:], length)
    for j in range(blocked, len(weights)):
        add_scaled(target, weights[j], source[j:], length)


@allocating
def ring(main: Factor, slow: Factor, ends: Ends) -> Ringing:
    """B is applied to each end by its tables, and then A."""
    order = len(main.pacf)
    count, slow_order = ends.slow_ends.shape
    found = Ringing(
        main.taps[::-1].copy(),
        np.empty(slow_order),
        np.zeros((count, 2 * order)),
        np.zeros((count, slow_order)),
        np.zeros((count, order + slow_order)),
    )
    for j in range(slow_order):
        found.in_slow[j] = dot(ends.shifts[j], found.mirrored, order + 1)
    for end in range(count):
        for j in range(slow_order + 1):
            add_scaled(found.around[end], slow.taps[j], ends.windows[end * (slow_order + 1) + j], 2 * order)
        add_sliding(found.values[end], found.around[end], found.mirrored, order)
        add_correlation(found.after[end], slow.taps[1:], ends.slow_ends[end], slow_order)
        add_correlation(found.values[end, order:], found.after[end], found.in_slow, slow_order)
    return found


@allocating
def ring_pullback(main: Factor, slow: Factor, ends: Ends, found: Ringing, values_bar: Matrix) -> None:
    """The reverse of `ring`."""
    order = len(main.pacf)
    count, slow_order = ends.slow_ends.shape
    room = np.zeros((4, 2 * order + slow_order + 1))
    mirrored_bar, in_slow_bar, around_bar, after_bar = room[0], room[1], room[2], room[3]
    for end in range(count):
        head_bar = values_bar[end, :order]
        add_sliding(mirrored_bar, found.around[end], head_bar, order + 1)
        fill(around_bar, 0.0, 2 * order)
        for k in range(order):
            add_scaled(around_bar[k:], head_bar[k], found.mirrored, order + 1)
        for j in range(slow_order + 1):
            slow.taps_bar[j] += dot(around_bar, ends.windows[end * (slow_order + 1) + j], 2 * order)
        tail_bar = values_bar[end, order:]
        add_correlation(in_slow_bar, found.after[end], tail_bar, slow_order)
        fill(after_bar, 0.0, slow_order)
        add_convolution(after_bar, tail_bar, found.in_slow, slow_order)
        add_convolution(slow.taps_bar[1:], after_bar, ends.slow_ends[end], slow_order)
    for j in range(slow_order):
        add_scaled(mirrored_bar, in_slow_bar[j], ends.shifts[j], order + 1)
    for k in range(order + 1):
        main.taps_bar[k] += mirrored_bar[order - k]


@allocating
def lag_products_of(factor: Factor) -> Vector:
    """Of its taps."""
    products = np.zeros(len(factor.taps))
    add_correlation(products, factor.taps, factor.taps, len(products))
    return products


@inner
def lag_products_pullback(factor: Factor, products_bar: Vector) -> None:
    """The reverse of `lag_products_of`."""
    add_correlation(factor.taps_bar, factor.taps, products_bar, len(factor.taps))
    add_convolution(factor.taps_bar, factor.taps, products_bar, len(factor.taps))


@inner
def fill_regressor_sums(products: Vector, slow_products: Vector, lags: Matrix, extra: Matrix) -> None:
    """The whole sums of products of each regressor with each column."""
    terms = len(slow_products)
    for a in range(len(extra)):
        for b in range(min(a + 1, len(extra) - 1)):
            first = (a * (a + 1) // 2 + b) * terms
            for j in range(terms):
                extra[a, b] += slow_products[j] * dot(products, lags[first + j], len(products))


@allocating
def regressor_sums_pullback(
    main: Factor, slow: Factor, products: Vector, slow_products: Vector, lags: Matrix, twice_bar: Matrix
) -> None:
    """The reverse of `fill_regressor_sums`, and of the lag products in it."""
    terms = len(slow_products)
    products_bar = np.zeros(len(products))
    slow_bar = np.zeros(terms)
    for a in range(len(twice_bar)):
        for b in range(min(a + 1, len(twice_bar) - 1)):
            slope = twice_bar[a, b] / 2 if a == b else twice_bar[a, b]
            first = (a * (a + 1) // 2 + b) * terms
            for j in range(terms):
                add_scaled(products_bar, slope * slow_products[j], lags[first + j], len(products))
                slow_bar[j] += slope * dot(products, lags[first + j], len(products))
    lag_products_pullback(main, products_bar)
    lag_products_pullback(slow, slow_bar)


@allocating
def rotated_filter(main: Factor, slow: Factor, rest: Vector, root: Matrix) -> Vector:
    """``root`` times the whole filter, whose coordinates after the first are the ``rest``."""
    rotated = np.empty(len(root))
    rotated[0] = root[0, 0] * main.taps[0] * slow_at_zero(main, slow) + dot(root[0, 1:], rest, len(rest))
    for k in range(1, len(root)):
        rotated[k] = dot(root[k, k:], rest[k - 1 :], len(root) - k)
    return rotated


@inner
def rotated_filter_pullback(
    main: Factor, slow: Factor, root: Matrix, rotated: Vector, twice_bar: float, rest_bar: Vector
) -> None:
    """The reverse of `rotated_filter`, for ``twice_bar``/2 times its sum of squares."""
    add_scaled(rest_bar, twice_bar * rotated[0], root[0, 1:], len(rest_bar))
    for k in range(1, len(root)):
        add_scaled(rest_bar[k - 1 :], twice_bar * rotated[k], root[k, k:], len(root) - k)
    first_bar = twice_bar * rotated[0] * root[0, 0]
    main.taps_bar[0] += first_bar * slow_at_zero(main, slow)
    for j in range(len(slow.taps)):
        slow.taps_bar[j] += first_bar * main.taps[0] * (-warp_between(main, slow)) ** j


@inner
def slow_at_zero(main: Factor, slow: Factor) -> float:
    """B(E) where D = 0."""
    total = 0.0
    for j in range(len(slow.taps)):
        total += slow.taps[j] * (-warp_between(main, slow)) ** j
    return total


@kernel
def product_marginal(
    pacf: Vector,
    warp: float,
    slow_warp: float,
    lags: Matrix,
    windows: Matrix,
    slow_ends: Matrix,
    shifts: Matrix,
    root: Matrix,
    dof: float,
    with_gradient: bool,
) -> Marginal:
    """``pacf`` holds A's and then B's. The matrices are those of `ProductSums`."""
    size = len(pacf)
    order = size - len(shifts)
    count = len(slow_ends) // 2
    main = factor_of(pacf[:order], warp)
    slow = factor_of(pacf[order:], slow_warp)
    ends = Ends(windows, slow_ends, shifts)
    found = ring(main, slow, ends)
    values_bar = np.zeros(found.values.shape)
    both_ends = (count, 2 * size)
    weight = np.zeros(2 * size)
    fill(weight, -1.0, 2 * size)
    gram = Gram(
        found.values[:-1].reshape(both_ends),
        weight,
        np.zeros((count, count)),
        values_bar[:-1].reshape(both_ends),
    )
    products = lag_products_of(main)
    slow_products = lag_products_of(slow)
    fill_regressor_sums(products, slow_products, lags, gram.extra)
    # As a sum of squares the series' own entry keeps the digits that lag products would cancel.
    rotated = rotated_filter(main, slow, found.values[-1], root)
    gram.extra[-1, -1] = dot(rotated, rotated, size + 1)
    factor = np.zeros((count, count))
    orthogonalise(gram, factor)
    value = projected_loglik(factor, dof) + add_determinants(main, slow)

    pacf_bar = np.zeros(size)
    if with_gradient:
        projection_pullback(gram, factor, squares_slope(factor, dof))
        rotated_filter_pullback(main, slow, root, rotated, gram.extra[-1, -1], values_bar[-1])
        regressor_sums_pullback(main, slow, products, slow_products, lags, gram.extra)
        ring_pullback(main, slow, ends, found, values_bar)
        both_pullback(main, slow, pacf_bar)
    return Marginal(value, pacf_bar, factor)
