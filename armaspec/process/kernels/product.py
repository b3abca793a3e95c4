"""The exact likelihood of a main factor A(D) times local ones, at any length.

As in `autoregression.py`, y'Σ⁻¹y is the filtered series' whole sum of squares less the filter's ringing after
each end. As a series in D the whole filter never ends, but it has few coordinates: its *head* is the weights
up to A's degree, and its *tail* is the rest in a `local.Basis`. Each ringing has the same two parts. The
tables are made in `process.local` and `process.product_sums`.
"""

from typing import NamedTuple

import numpy as np

from armaspec.compiled.caching import allocating, kernel
from armaspec.process.kernels.autoregression import own_squares, own_squares_pullback
from armaspec.process.kernels.factors import (
    Layout,
    Main,
    at_nodes,
    at_nodes_pullback,
    locals_of,
    locals_pullback,
    main_of,
    main_pullback,
)
from armaspec.process.kernels.product_determinant import add_determinants
from armaspec.process.kernels.projection import (
    Gram,
    Marginal,
    orthogonalise,
    projected_loglik,
    projection_pullback,
    squares_slope,
)
from armaspec.process.kernels.vectors import (
    add_convolution,
    add_correlation,
    add_dots,
    add_rows,
    add_scaled,
    dot,
    fill,
)
from armaspec.types import Integers, Matrix, Vector


class Filter(NamedTuple):
    """``whole`` is the head and then the tail."""

    local_head: Vector  # that of the local factors alone
    mixing: Matrix  # times their samples, it gives the tail
    whole: Vector
    whole_bar: Vector


@allocating
def filter_of(main: Main, samples: Vector, to_head: Matrix, to_tail: Matrix) -> Filter:
    """The product of all factors."""
    size = len(main.taps)
    count = len(samples) - 1
    room = np.zeros((2, size + count))
    found = Filter(np.zeros(size), np.zeros((count, count + 1)), room[0], room[1])
    add_rows(found.local_head, samples, to_head)
    add_convolution(found.whole, found.local_head, main.taps, size)
    add_dots(found.mixing.reshape(-1), to_tail, main.taps)
    add_dots(found.whole[size:], found.mixing, samples)
    return found


@allocating
def filter_pullback(main: Main, samples: Vector, to_head: Matrix, to_tail: Matrix, found: Filter) -> Vector:
    """Add to the derivative for the main taps, and return that for the samples."""
    size = len(main.taps)
    local_head_bar = np.zeros(size)
    samples_bar = np.zeros(len(samples))
    mixing_bar = np.zeros(found.mixing.shape)
    add_correlation(local_head_bar, found.whole_bar, main.taps, size)
    add_correlation(main.taps_bar, found.whole_bar, found.local_head, size)
    add_dots(samples_bar, to_head, local_head_bar)
    add_rows(samples_bar, found.whole_bar[size:], found.mixing)
    for i in range(len(mixing_bar)):
        add_scaled(mixing_bar[i], found.whole_bar[size + i], samples, len(samples))
    add_rows(main.taps_bar, mixing_bar.reshape(-1), to_tail)
    return samples_bar


@allocating
def tail_table(tails: Matrix, index: int, found: Filter) -> Matrix:
    """The rows that belong to one end, or to one pair of columns."""
    count = len(found.mixing)
    return tails[index * count : (index + 1) * count]


@allocating
def ringings(found: Filter, ends: Matrix, tails: Matrix) -> Matrix:
    """A row for each end."""
    size = ends.shape[1]
    values = np.zeros((len(ends), len(found.whole)))
    for end in range(len(ends)):
        add_correlation(values[end], found.whole, ends[end], size)
        add_rows(values[end], found.whole[size:], tail_table(tails, end, found))
    return values


@allocating
def ringings_pullback(found: Filter, ends: Matrix, tails: Matrix, values_bar: Matrix) -> None:
    """The reverse of `ringings`."""
    size = ends.shape[1]
    for end in range(len(ends)):
        add_convolution(found.whole_bar, values_bar[end], ends[end], size)
        add_dots(found.whole_bar[size:], tail_table(tails, end, found), values_bar[end])


@allocating
def fill_regressor_sums(found: Filter, lags: Matrix, tails: Matrix, extra: Matrix) -> Matrix:
    """The whole sums of products of each regressor with each column. Returns the tail's pull on each."""
    size = lags.shape[1]
    products = np.zeros(size)
    add_correlation(products, found.whole, found.whole, size)
    pulls = np.zeros((len(lags), len(found.whole)))
    for a in range(len(extra)):
        for b in range(min(a + 1, len(extra) - 1)):
            pair = a * (a + 1) // 2 + b
            add_rows(pulls[pair], found.whole[size:], tail_table(tails, pair, found))
            extra[a, b] = dot(products, lags[pair], size) + dot(pulls[pair], found.whole, len(found.whole))
    return pulls


@allocating
def regressor_sums_pullback(
    found: Filter, lags: Matrix, tails: Matrix, pulls: Matrix, twice_bar: Matrix
) -> None:
    """The reverse of `fill_regressor_sums`."""
    size = lags.shape[1]
    products_bar = np.zeros(size)
    for a in range(len(twice_bar)):
        for b in range(min(a + 1, len(twice_bar) - 1)):
            slope = twice_bar[a, b] / 2 if a == b else twice_bar[a, b]
            pair = a * (a + 1) // 2 + b
            add_scaled(products_bar, slope, lags[pair], size)
            add_scaled(found.whole_bar, slope, pulls[pair], len(found.whole))
            for i, row in enumerate(tail_table(tails, pair, found)):
                found.whole_bar[size + i] += slope * dot(row, found.whole, len(row))
    add_correlation(found.whole_bar, found.whole, products_bar, size)
    add_convolution(found.whole_bar, found.whole, products_bar, size)


@kernel
def product_marginal(
    pacf: Vector,
    warp: float,
    local_starts: Integers,
    local_degrees: Integers,
    local_warps: Vector,
    local_centres: Vector,
    nodes: Vector,
    to_head: Matrix,
    to_tail: Matrix,
    ends: Matrix,
    end_tails: Matrix,
    lags: Matrix,
    lag_tails: Matrix,
    root: Matrix,
    dof: float,
    with_gradient: bool,
) -> Marginal:
    """The arrays are those of `Layout`, `LocalTables` and `ProductSums`."""
    main = main_of(pacf[: local_starts[0]], warp)
    local = locals_of(pacf, Layout(local_starts, local_degrees, local_warps, local_centres))
    sampled = at_nodes(local, nodes)
    found = filter_of(main, sampled.samples, to_head, to_tail)

    count = len(ends) // 2
    size = len(root)
    weight = np.empty(2 * size)
    fill(weight, -1.0, 2 * size)
    both_ends = ringings(found, ends, end_tails).reshape(count, 2 * size)
    gram = Gram(both_ends, weight, np.zeros((count, count)), np.zeros((count, 2 * size)))
    pulls = fill_regressor_sums(found, lags, lag_tails, gram.extra)
    rotated = np.empty(size)
    gram.extra[-1, -1] = own_squares(root, found.whole, rotated)
    factor = np.zeros((count, count))
    orthogonalise(gram, factor)
    pacf_bar = np.zeros(len(pacf))
    value = projected_loglik(factor, dof) + add_determinants(main, local, pacf_bar)

    if with_gradient:
        projection_pullback(gram, factor, squares_slope(factor, dof))
        own_squares_pullback(root, rotated, gram.extra[-1, -1], found.whole_bar)
        regressor_sums_pullback(found, lags, lag_tails, pulls, gram.extra)
        ringings_pullback(found, ends, end_tails, gram.weighted.reshape(2 * count, size))
        at_nodes_pullback(local, sampled, filter_pullback(main, sampled.samples, to_head, to_tail, found))
        locals_pullback(local, pacf_bar)
        main_pullback(main, pacf_bar)
    return Marginal(value, pacf_bar, factor)
