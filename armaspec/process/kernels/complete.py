"""The exact likelihood of a series without gaps, at a cost that does not grow with its length.

With L the filter's memory, the innovations after the first L equal those of the series wrapped into a
circle. The circle's Gram matrix is the filter's autocovariance dotted with the data's circular lag products.
So only three stretches are filtered: the first L points from the true start (weight 1), the last L as a
run-up (weight 0), and the first L again (weight −1). A short series is simply filtered whole.
"""

from typing import NamedTuple

import numpy as np

from armaspec.compiled.caching import allocating, inner
from armaspec.process.kernels.filters import Filter, FilterBar, memory, whiten, whiten_pullback
from armaspec.process.kernels.levinson import levinson_pullback
from armaspec.process.kernels.presample import (
    Presample,
    presample_pullback,
    presample_room,
    remove_presample,
    remove_presample_pullback,
)
from armaspec.process.kernels.projection import Gram, orthogonalise, projection_pullback
from armaspec.process.kernels.rows import filter_for, log_determinant_by
from armaspec.process.kernels.vectors import add_scaled, dot, fill
from armaspec.types import Matrix, Vector

# Lag products cancel where the spectrum spans many decades. They are used only while the rounding error
# of the log-likelihood stays under this much for each point; otherwise the whole series is filtered.
ROUNDING_PER_POINT = 1e-9
EPSILON = 2.2e-16
# Three stretches and the filter's autocovariance cost as much as this many stretches of the whole series.
CIRCLE_COST = 4


class Whitened(NamedTuple):
    """What the forward pass leaves for the reverse pass.

    Attributes
    ----------
    span
        The filter's memory, or the length of the series if that is shorter.
    circular
        Whether lag products stand for the middle of the series.
    divided
        Each column over θ, after q zeros.
    folded
        The impulse response of φ/θ, reversed and divided by θ again.
    log_determinant
        Of the series' covariance at σ = 1.
    """

    whitener: Filter
    span: int
    circular: bool
    divided: Matrix
    folded: Vector
    presample: Presample
    gram: Gram
    factor: Matrix
    log_determinant: float


class WhitenedBar(NamedTuple):
    """The derivatives of the log-likelihood."""

    ar_pacf: Vector
    ma: Vector


@inner
def lay_out(column: Vector, span: int, circular: bool, row: Vector) -> None:
    """Copy the stretches to be filtered into a row of zeros."""
    if circular:
        add_scaled(row, 1.0, column, span)
        add_scaled(row[span:], 1.0, column[len(column) - span :], span)
        add_scaled(row[2 * span :], 1.0, column, span)
    else:
        add_scaled(row, 1.0, column, len(column))


@inner
def add_circle(
    whitener: Filter,
    presample: Presample,
    span: int,
    lags: Matrix,
    folded: Vector,
    room: Vector,
    extra: Matrix,
) -> float:
    """Put the circle's Gram matrix in ``extra``. Returns the sum of the autocovariances' sizes."""
    lead = presample.lead
    # Filtering the reversed impulse response gives the filter's autocovariance, reversed.
    for t in range(span):
        folded[lead + t] = presample.response[lead + span - 1 - t]
    whiten(folded, room, lead + span, whitener)
    autocovariance = room[lead : lead + span]
    size = 0.0
    for t in range(span // 2):
        autocovariance[t], autocovariance[span - 1 - t] = autocovariance[span - 1 - t], autocovariance[t]
    for t in range(span):
        size += abs(autocovariance[t])
    for a in range(len(extra)):
        for b in range(a + 1):
            extra[a, b] = dot(autocovariance, lags[a * (a + 1) // 2 + b], span)
    return size


@inner
def circle_pullback(
    found: Whitened, lags: Matrix, room: Matrix, presample_bar: Presample, whitener_bar: FilterBar
) -> None:
    """The reverse of `add_circle`. ``room`` is three rows of zeros."""
    lead = found.presample.lead
    span = found.span
    autocovariance_bar, reversed_bar, folded_bar = room[0], room[1], room[2]
    for a in range(len(found.factor)):
        for b in range(a + 1):
            slope = found.gram.extra[a, b] / 2 if a == b else found.gram.extra[a, b]
            add_scaled(autocovariance_bar, slope, lags[a * (a + 1) // 2 + b], span)
    for t in range(span):
        reversed_bar[lead + span - 1 - t] = autocovariance_bar[t]
    whiten_pullback(found.folded, reversed_bar, folded_bar, lead + span, found.whitener, whitener_bar)
    for t in range(span):
        presample_bar.response[lead + span - 1 - t] += folded_bar[lead + t]


@inner
def circle_is_precise(factor: Matrix, lags: Matrix, autocovariance_size: float, n: int) -> bool:
    """Whether the lag products have kept enough digits."""
    rounding = 0.0
    for a in range(len(factor)):
        if not factor[a, a] > 0:
            return False
        cancelled = lags[a * (a + 3) // 2, 0] * autocovariance_size / factor[a, a]
        rounding += EPSILON * cancelled * (n if a == len(factor) - 1 else 1)
    return rounding < ROUNDING_PER_POINT * n


@inner
def filter_columns(found: Whitened, columns: Matrix, lags: Matrix, room: Vector) -> bool:
    """Fill the arrays of ``found`` that depend on the data. False if lag products lose too many digits."""
    gram = found.gram
    presample = found.presample
    span = found.span
    count, n = columns.shape
    q = len(found.whitener.ma)
    fill(gram.weight, 1.0, q + (span if found.circular else n))
    for a in range(count):
        lay_out(columns[a], span, found.circular, found.divided[a, q:])
        whiten(found.divided[a], gram.rows[a], gram.rows.shape[1], found.whitener)
        remove_presample(presample, gram.rows[a], presample.slopes[a])
    size = 0.0
    if found.circular:
        fill(gram.weight[q + 2 * span :], -1.0, span)
        size = add_circle(found.whitener, presample, span, lags, found.folded, room, gram.extra)
    orthogonalise(gram, found.factor)
    return not found.circular or circle_is_precise(found.factor, lags, size, n)


@allocating
def whiten_columns(ar_pacf: Vector, ma: Vector, columns: Matrix, lags: Matrix) -> Whitened:
    """The forward pass. ``lags`` are circular lag products; with too few, every point is filtered."""
    p = len(ar_pacf)
    q = len(ma)
    count, n = columns.shape
    whitener = filter_for(ar_pacf, ma)
    span = memory(ma, np.zeros(q + 1), n // CIRCLE_COST + 1) + p + q
    if CIRCLE_COST * span >= n:
        span = n
    presample = presample_room(p, q, count, q + span)
    log_determinant = log_determinant_by(whitener, presample, n)

    circular = span < n and span <= lags.shape[1]
    while True:
        length = q + (3 * span if circular else n)
        matrices = np.zeros((3, count, length))
        squares = np.zeros((2, count, count))
        vectors = np.zeros((3, length + p))
        gram = Gram(matrices[1], vectors[1], squares[1], matrices[2])
        found = Whitened(
            whitener, span, circular, matrices[0], vectors[0], presample, gram, squares[0], log_determinant
        )
        if filter_columns(found, columns, lags, vectors[2]):
            return found
        circular = False


@inner
def filter_columns_pullback(
    found: Whitened, lags: Matrix, room: Matrix, presample_bar: Presample, whitener_bar: FilterBar
) -> None:
    """From what `projection_pullback` has left in ``found``. ``room`` is four rows of zeros."""
    count, length = found.divided.shape
    if found.circular:
        circle_pullback(found, lags, room[1:], presample_bar, whitener_bar)
    for a in range(count):
        row_bar = found.gram.weighted[a]
        remove_presample_pullback(row_bar, found.presample.slopes[a], presample_bar)
        whiten_pullback(found.divided[a], row_bar, room[0], length, found.whitener, whitener_bar)
    presample_pullback(found.whitener, found.presample, presample_bar, whitener_bar)
    for t in range(min(len(whitener_bar.table) - 1, length)):
        whitener_bar.table[t, -1] -= 0.5


@allocating
def whiten_columns_pullback(
    ar_pacf: Vector, lags: Matrix, found: Whitened, squares_bar: float
) -> WhitenedBar:
    """The reverse pass. ``squares_bar`` is as for `projection_pullback`."""
    p = len(ar_pacf)
    q = len(found.whitener.ma)
    whitener_bar = FilterBar(np.zeros((p + 1, p + 1)), np.zeros(q))
    presample_bar = presample_room(p, q, 0, found.presample.length)
    room = np.zeros((4, found.divided.shape[1] + p + q))
    ar_pacf_bar = np.zeros(p)
    projection_pullback(found.gram, found.factor, squares_bar)
    filter_columns_pullback(found, lags, room, presample_bar, whitener_bar)
    levinson_pullback(ar_pacf, found.whitener.table, whitener_bar.table, ar_pacf_bar)
    return WhitenedBar(ar_pacf_bar, whitener_bar.ma)
