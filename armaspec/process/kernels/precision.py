"""The precision Γ of n values of an autoregression, and conditioning on all but its gaps.

``filters`` has a row of at most n + 1 weights for each draw. They may include differences, whose start is
then flat. G is the part of Γ at the gaps.
"""

import numpy as np

from armaspec.compiled.caching import allocating, inner, kernel
from armaspec.process.kernels.envelope import (
    MIN_PIVOT,
    Envelope,
    at,
    factorise,
    inverse_form,
    solve_lower,
    solve_upper,
)
from armaspec.process.kernels.vectors import add_scaled
from armaspec.types import Array

# Few tries, and a ridge not much higher than it has to be.
RIDGE_GROWTH = 4.0


@inner
def advance(row: Array, weights: Array, mirrored: Array, t: int, n: int) -> None:
    """From row t − 1 of Γ to row t, by the Gohberg-Semencul formula. The diagonal is in the middle."""
    order = len(weights) - 1
    if t <= order:
        add_scaled(row[order - t :], weights[t], weights, order + 1)
    if n - t <= order:
        add_scaled(row[n - t :], -weights[n - t], mirrored, order + 1)


@allocating
def gap_factor(weights: Array, n: int, gaps: Array, envelope: Envelope) -> Array:
    """The Cholesky factor of G.

    Beyond some 14 decades, or where differencing leaves a level open, G is singular to rounding error. Its
    diagonal then grows by as little as cures that.
    """
    order = len(weights) - 1
    mirrored = weights[::-1].copy()
    row = np.zeros(2 * order + 1)
    matrix = np.zeros(envelope.entries)
    for i in range(len(gaps)):
        for t in range(gaps[i - 1] + 1 if i else 0, gaps[i] + 1):
            advance(row, weights, mirrored, t, n)
        for j in range(envelope.first[i], i + 1):
            if gaps[i] - gaps[j] <= order:
                matrix[at(envelope, i, j)] = row[order - gaps[i] + gaps[j]]
    factor = matrix.copy()
    ridge = MIN_PIVOT
    while not factorise(envelope, factor) and ridge < 1:
        ridge *= RIDGE_GROWTH
        factor = matrix.copy()
        for i in range(len(gaps)):
            factor[at(envelope, i, i)] *= 1 + ridge
    return factor


@kernel
def gap_shifts(filters: Array, n: int, gaps: Array, envelope: Envelope, pulls: Array, noise: Array) -> Array:
    """What takes the values in the gaps to a draw given the rest, or without ``noise`` to their mean.

    ``pulls`` is Γ times the filled-in series, at the gaps.
    """
    shifts = np.zeros(pulls.shape)
    for draw in range(len(filters)):
        factor = gap_factor(filters[draw], n, gaps, envelope)
        add_scaled(shifts[draw], -1.0, pulls[draw], len(gaps))
        solve_lower(envelope, factor, shifts[draw])
        add_scaled(shifts[draw], 1.0, noise[draw], len(gaps))
        solve_upper(envelope, factor, shifts[draw])
    return shifts


@kernel
def observed_precisions(filters: Array, n: int, gaps: Array, envelope: Envelope) -> Array:
    """The diagonal of the observed points' precision, with any values at the gaps."""
    order = filters.shape[1] - 1
    precisions = np.empty((len(filters), n))
    links = np.empty(len(gaps))
    for draw in range(len(filters)):
        factor = gap_factor(filters[draw], n, gaps, envelope)
        mirrored = filters[draw, ::-1].copy()
        row = np.zeros(2 * order + 1)
        start = 0
        stop = 0
        next_gap = 0
        for t in range(n):
            advance(row, filters[draw], mirrored, t, n)
            while stop < len(gaps) and gaps[stop] <= t + order:
                stop += 1
            while start < stop and gaps[start] < t - order:
                start += 1
            precisions[draw, t] = row[order]
            if start == stop:
                continue
            if next_gap < stop and gaps[next_gap] == t:
                next_gap += 1
                continue
            for i in range(start, stop):
                links[i] = row[order + gaps[i] - t]
            precisions[draw, t] -= inverse_form(envelope, factor, links, start, stop)
    return precisions
