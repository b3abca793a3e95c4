"""Integrate out the q values of w before the data, at a cost that grows with q and not with q².

They act like regressors. Regressor a is the impulse response of 1/θ, started at step a and whitened. From
step p on, all are shifts of one *response*, so their Gram matrix follows from its first row.
"""

from typing import NamedTuple

import numpy as np

from armaspec.compiled.caching import allocating, inlined, inner
from armaspec.process.kernels.filters import Filter, FilterBar, whiten, whiten_pullback
from armaspec.process.kernels.vectors import add_scaled, dot, fill
from armaspec.types import Matrix, Vector


class Presample(NamedTuple):
    """The regressors, over ``length`` steps.

    Attributes
    ----------
    impulse, response
        Of 1/θ and of φ/θ, after ``lead`` zeros.
    head
        Of shape (q, min(p, length)): each regressor's first steps, where the stationary start matters.
    root
        The Cholesky factor of their Gram matrix.
    slopes
        Of shape (row, q): each data row's coefficients on them.
    """

    lead: int
    length: int
    impulse: Vector
    response: Vector
    head: Matrix
    root: Matrix
    slopes: Matrix


@allocating
def presample_room(p: int, q: int, rows: int, length: int) -> Presample:
    """A `Presample` of zeros."""
    lead = max(p, q)
    vectors = np.zeros((2, lead + length + q))
    return Presample(
        lead,
        length,
        vectors[0],
        vectors[1],
        np.zeros((q, min(p, length))),
        np.zeros((q, q)),
        np.zeros((rows, q)),
    )


@inlined
def tail(presample: Presample, a: int) -> int:
    """Where in the response regressor a goes on after its head."""
    return presample.lead + presample.head.shape[1] - a


@inner
def fill_presample(whitener: Filter, presample: Presample) -> float:
    """Fill all but the slopes. Returns −log|Gram|/2."""
    table = whitener.table
    presample.impulse[presample.lead] = 1.0
    whiten(presample.impulse, presample.response, presample.lead + presample.length, whitener)
    impulse = presample.impulse[presample.lead :]
    q, early = presample.head.shape
    for t in range(early):
        scale = 1 / np.sqrt(table[t, -1])
        for a in range(min(q, t + 1)):
            total = impulse[t - a]
            for j in range(t - a):
                total -= table[t, j] * impulse[np.uintp(t - a - 1 - j)]
            presample.head[a, t] = scale * total
    fill_gram(presample)
    return cholesky(presample.root)


@inner
def fill_gram(presample: Presample) -> None:
    """Its lower triangle, in ``root``. A step down a diagonal adds one product and drops another."""
    q, early = presample.head.shape
    response = presample.response
    first = presample.lead + early
    end = presample.lead + presample.length
    for offset in range(q):
        total = dot(response[tail(presample, 0) :], response[tail(presample, offset) :], end - first)
        for b in range(q - offset):
            a = b + offset
            if b > 0:
                total += response[first - a] * response[first - b] - response[end - a] * response[end - b]
            presample.root[a, b] = total + dot(presample.head[a], presample.head[b], early)


@inner
def cholesky(matrix: Matrix) -> float:
    """Factor the lower triangle in place. Returns −log|matrix|/2."""
    value = 0.0
    for a in range(len(matrix)):
        for b in range(a):
            matrix[a, b] = (matrix[a, b] - dot(matrix[a], matrix[b], b)) / matrix[b, b]
        matrix[a, a] = np.sqrt(matrix[a, a] - dot(matrix[a], matrix[a], a))
        value -= np.log(matrix[a, a])
    return value


@inner
def solve(root: Matrix, vector: Vector) -> None:
    """Multiply ``vector`` in place by the inverse of root root'."""
    for a in range(len(root)):
        vector[a] = (vector[a] - dot(root[a], vector, a)) / root[a, a]
    for a in range(len(root) - 1, -1, -1):
        vector[a] /= root[a, a]
        add_scaled(vector, -vector[a], root[a], a)


@inner
def remove_presample(presample: Presample, row: Vector, slopes: Vector) -> None:
    """Fill ``slopes``, and leave in ``row`` what the regressors do not explain."""
    q, early = presample.head.shape
    later = presample.length - early
    for a in range(q):
        slopes[a] = dot(presample.head[a], row, early)
        slopes[a] += dot(presample.response[tail(presample, a) :], row[early:], later)
    solve(presample.root, slopes)
    for a in range(q):
        add_scaled(row, -slopes[a], presample.head[a], early)
        add_scaled(row[early:], -slopes[a], presample.response[tail(presample, a) :], later)


@inner
def remove_presample_pullback(row_bar: Vector, slopes: Vector, bar: Presample) -> None:
    """Add to the head and response of ``bar``. The slopes are a minimum, so they count as fixed."""
    q, early = bar.head.shape
    for a in range(q):
        add_scaled(bar.head[a], -slopes[a], row_bar, early)
        add_scaled(bar.response[tail(bar, a) :], -slopes[a], row_bar[early:], bar.length - early)


@inner
def gram_pullback(presample: Presample, bar: Presample) -> None:
    """Add the derivative of −log|Gram|/2 to the head and response of ``bar``."""
    q, early = presample.head.shape
    inverse = bar.root
    for a in range(q):
        inverse[a, a] = 1.0
        solve(presample.root, inverse[a])
        for b in range(q):
            add_scaled(bar.head[a], -inverse[a, b], presample.head[b], early)
    response = presample.response
    first = presample.lead + early
    end = presample.lead + presample.length
    for offset in range(q):
        pull = 0.0
        for b in range(q - offset - 1, -1, -1):
            a = b + offset
            pull -= inverse[a, b] if offset else inverse[a, b] / 2
            if b > 0:
                bar.response[first - a] += pull * response[first - b]
                bar.response[first - b] += pull * response[first - a]
                bar.response[end - a] -= pull * response[end - b]
                bar.response[end - b] -= pull * response[end - a]
        add_scaled(bar.response[tail(bar, 0) :], pull, response[tail(presample, offset) :], end - first)
        add_scaled(bar.response[tail(bar, offset) :], pull, response[tail(presample, 0) :], end - first)


@inner
def presample_pullback(
    whitener: Filter, presample: Presample, bar: Presample, whitener_bar: FilterBar
) -> None:
    """The reverse of `fill_presample`, given what `remove_presample_pullback` has left in ``bar``."""
    gram_pullback(presample, bar)
    table = whitener.table
    lead = presample.lead
    q, early = presample.head.shape
    fill(bar.response, 0.0, lead)
    whiten_pullback(
        presample.impulse, bar.response, bar.impulse, lead + presample.length, whitener, whitener_bar
    )

    # The head depends on the first steps of the impulse response directly.
    impulse = presample.impulse[lead:]
    impulse_bar = bar.impulse
    fill(impulse_bar, 0.0, early)
    for t in range(early):
        scale = 1 / np.sqrt(table[t, -1])
        for a in range(min(q, t + 1)):
            pull = scale * bar.head[a, t]
            whitener_bar.table[t, -1] -= bar.head[a, t] * presample.head[a, t] / 2
            impulse_bar[t - a] += pull
            for j in range(t - a):
                whitener_bar.table[t, j] -= pull * impulse[np.uintp(t - a - 1 - j)]
                impulse_bar[np.uintp(t - a - 1 - j)] -= pull * table[t, j]
    for t in range(early - 1, 0, -1):
        for j in range(min(q, t)):
            whitener_bar.ma[j] -= impulse_bar[t] * impulse[np.uintp(t - 1 - j)]
            impulse_bar[np.uintp(t - 1 - j)] -= impulse_bar[t] * whitener.ma[j]
