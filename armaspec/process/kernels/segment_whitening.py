"""`complete_marginal` for segments, by filtering every point. Any gaps are among the own regressors.

It is many times quicker than the Kalman filter, since the segments of a group share all but the filtering.
"""

from typing import NamedTuple

import numpy as np

from armaspec.compiled.caching import allocating, kernel
from armaspec.process.kernels.filters import Filter, FilterBar, whiten_pullback
from armaspec.process.kernels.levinson import levinson_pullback
from armaspec.process.kernels.pairs import Side, expand, expand_pullback
from armaspec.process.kernels.presample import (
    presample_pullback,
    presample_room,
    remove_presample_pullback,
)
from armaspec.process.kernels.projection import (
    Gram,
    Marginal,
    orthogonalise,
    projected_loglik,
    without_density,
)
from armaspec.process.kernels.rows import WhiteRows, filter_for, whiten_rows
from armaspec.process.kernels.vectors import add_scaled, dot, fill
from armaspec.types import Integers, Matrix, Vector


class Residuals(NamedTuple):
    """A group's own rows made orthogonal by ``factor``, and the others less ``slopes`` times them."""

    rows: WhiteRows
    factor: Matrix
    slopes: Matrix


@allocating
def residuals_of(whitener: Filter, rows: Matrix, size: int) -> Residuals:
    """The first ``size`` rows are the own regressors."""
    found = whiten_rows(whitener, rows)
    count, length = found.white.shape
    factor = np.zeros((size, size))
    orthogonalise(
        Gram(found.white[:size], np.ones(length), np.zeros((size, size)), np.empty((size, length))), factor
    )
    slopes = np.zeros((count, size))
    for row in range(size, count):
        for a in range(size):
            slopes[row, a] = dot(found.white[a], found.white[row], length) / factor[a, a]
            add_scaled(found.white[row], -slopes[row, a], found.white[a], length)
    return Residuals(found, factor, slopes)


@allocating
def residuals_pullback(whitener: Filter, found: Residuals, gram_bar: Matrix, bar: FilterBar) -> None:
    """Add the derivative of half of: ``gram_bar`` dotted with the products, less the log-determinants."""
    presample, divided, white, _ = found.rows
    count, length = white.shape
    size = len(found.factor)
    p = len(whitener.table) - 1
    q = len(whitener.ma)
    presample_bar = presample_room(p, q, 0, presample.length)
    own_bar = np.zeros((size, length))
    row_bar = np.empty(length)
    room = np.zeros(length + p + q)
    for row in range(count - 1, -1, -1):
        fill(row_bar, 0.0, length)
        if row >= size:
            column = (row - size) % len(gram_bar)
            for other in range(len(gram_bar)):
                add_scaled(row_bar, gram_bar[column, other], white[row - column + other], length)
            for a in range(size):
                add_scaled(own_bar[a], -found.slopes[row, a], row_bar, length)
        else:
            # Each pivot is a minimum over the orthogonaliser, so that counts as fixed.
            add_scaled(own_bar[row], -1 / found.factor[row, row], white[row], length)
            for a in range(row, size):
                add_scaled(row_bar, 1.0 if a == row else found.factor[a, row], own_bar[a], length)
        remove_presample_pullback(row_bar, presample.slopes[row], presample_bar)
        whiten_pullback(divided[row], row_bar, room, length, whitener, bar)
    presample_pullback(whitener, presample, presample_bar, bar)
    for t in range(min(p, length)):
        bar.table[t, p] -= 0.5


@allocating
def gram_slopes(factor: Matrix, dof: float) -> Matrix:
    """Twice the derivative of `projected_loglik` for the Gram matrix."""
    count = len(factor)
    slopes = np.zeros((count, count))
    row = np.zeros(count)
    for a in range(count):
        fill(row, 0.0, count)
        add_scaled(row, 1.0, factor[a], a)
        row[a] = 1.0
        for b in range(a + 1):
            add_scaled(slopes[b], -(dof if a == count - 1 else 1.0) * row[b] / factor[a, a], row, count)
    return slopes


@allocating
def factor_of_gram(gram: Matrix) -> Matrix:
    """As `orthogonalise` makes it. ``gram`` is used up."""
    factor = np.zeros(gram.shape)
    no_rows = np.zeros((len(gram), 0))
    orthogonalise(Gram(no_rows, np.zeros(0), gram, no_rows), factor)
    return factor


@kernel
def whitened_marginal(
    pacf: Vector,
    ar_starts: Integers,
    ar_orders: Integers,
    ma_starts: Integers,
    ma_orders: Integers,
    strides: Integers,
    values: Vector,
    bounds: Integers,
    lengths: Integers,
    own_sizes: Integers,
    counts: Vector,
    shared: int,
    dof: float,
    with_gradient: bool,
) -> Marginal:
    """Each group's ``values`` are its own regressors, and then each member's ``shared`` columns."""
    ar_side = Side(ar_starts, ar_orders, strides)
    ma_side = Side(ma_starts, ma_orders, strides)
    model = expand(pacf, ar_side, ma_side)
    if not model.stable:
        return without_density(len(pacf), shared)
    whitener = filter_for(model.ar_pacf, model.ma)
    gram = np.zeros((shared, shared))
    value = 0.0
    groups = []
    for group, size in enumerate(own_sizes):
        found = residuals_of(
            whitener, values[bounds[group] : bounds[group + 1]].reshape((-1, lengths[group])), size
        )
        groups.append(found)
        white = found.rows.white
        value -= counts[group] * found.rows.log_det / 2
        for a in range(size):
            value -= counts[group] * np.log(found.factor[a, a]) / 2
        for first in range(size, len(white), shared):
            for a in range(shared):
                for b in range(a + 1):
                    gram[a, b] += dot(white[first + a], white[first + b], white.shape[1])
    factor = factor_of_gram(gram)
    value += projected_loglik(factor, dof)
    if not np.isfinite(value):
        return without_density(len(pacf), shared)
    if not with_gradient:
        return Marginal(value, np.zeros(len(pacf)), factor)

    total = FilterBar(np.zeros(whitener.table.shape), np.zeros(len(model.ma)))
    for group, count in enumerate(counts):
        # A group's determinants count many times, so its derivative is taken for one and multiplied.
        bar = FilterBar(np.zeros(whitener.table.shape), np.zeros(len(model.ma)))
        residuals_pullback(whitener, groups[group], gram_slopes(factor, dof) / count, bar)
        add_scaled(total.table.ravel(), count, bar.table.ravel(), bar.table.size)
        add_scaled(total.ma, count, bar.ma, len(bar.ma))
    ar_pacf_bar = np.zeros(len(model.ar_pacf))
    levinson_pullback(model.ar_pacf, whitener.table, total.table, ar_pacf_bar)
    return Marginal(value, expand_pullback(pacf, ar_side, ma_side, model, ar_pacf_bar, total.ma), factor)
