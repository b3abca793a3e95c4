"""The predictors of a long autoregression from 0, 1, 2, … past values, one at a time in O(L) memory.

A filter is the L + 1 weights of 1 − Σ a_k z^k. Arrays have a row for each draw.
"""

from typing import NamedTuple

import numpy as np

from armaspec.compiled.caching import allocating, inner, kernel
from armaspec.process.kernels.least_squares import DIFFUSE, Regression, sweep_row
from armaspec.process.kernels.vectors import add_scaled, dot
from armaspec.types import Array

# The largest number below 1. Only rounding error takes a stable filter's partial autocorrelation further.
MAX_PACF = 1 - 2.0**-53
# The prior precision of a missing value that has an equation of its own, and so needs no prior.
IGNORED = 1e-200


class Ladder(NamedTuple):
    """The forward and backward filters of one order, each times a fixed polynomial.

    The backward one grows to the left: at order k it starts at entry ``top`` − k.
    """

    forward: Array
    backward: Array
    top: int


@allocating
def ladder_of(top: int, polynomial: Array) -> Ladder:
    """At order 0, with room to climb to ``top``."""
    ladder = Ladder(np.zeros(top + len(polynomial)), np.zeros(top + len(polynomial)), top)
    add_scaled(ladder.forward, 1.0, polynomial, len(polynomial))
    add_scaled(ladder.backward[top:], 1.0, polynomial, len(polynomial))
    return ladder


@inner
def mix(ladder: Ladder, order: int, weight: float, scale: float) -> None:
    """Add a multiple of each filter to the other, and scale both."""
    backward = ladder.backward[ladder.top - order :]
    for j in range(len(backward)):
        own = ladder.forward[j]
        other = backward[j]
        ladder.forward[j] = scale * (own + weight * other)
        backward[j] = scale * (other + weight * own)


@inner
def climb(ladder: Ladder, order: int, pacf: Array) -> None:
    """Go up to this order from the one below. Orders 0 and beyond the top change nothing."""
    if 0 < order <= ladder.top:
        mix(ladder, order, -pacf[order - 1], 1.0)


@kernel
def filters_from_pacf(pacf: Array) -> Array:
    """Levinson's recursion."""
    top = pacf.shape[1]
    filters = np.zeros((len(pacf), top + 1))
    for draw in range(len(pacf)):
        ladder = ladder_of(top, np.ones(1))
        for order in range(top + 1):
            climb(ladder, order, pacf[draw])
        add_scaled(filters[draw], 1.0, ladder.forward, top + 1)
    return filters


@kernel
def pacf_from_filters(filters: Array) -> Array:
    """Levinson's recursion in reverse, for stable filters."""
    top = filters.shape[1] - 1
    pacf = np.empty((len(filters), top))
    ladder = Ladder(np.empty(top + 1), np.empty(top + 1), top)
    for draw in range(len(filters)):
        for j in range(top + 1):
            ladder.forward[j] = ladder.backward[top - j] = filters[draw, j]
        for order in range(top, 0, -1):
            last = min(max(-ladder.forward[order] / ladder.forward[0], -MAX_PACF), MAX_PACF)
            pacf[draw, order - 1] = last
            mix(ladder, order, last, 1 / ((1 - last) * (1 + last)))
    return pacf


@kernel
def first_errors(pacf: Array, series: Array) -> Array:
    """The errors of predicting each of the first L values from all before it."""
    count = min(pacf.shape[1], series.shape[1])
    errors = np.empty((len(series), count))
    for draw in range(len(series)):
        ladder = ladder_of(count, np.ones(1))
        for t in range(count):
            climb(ladder, t, pacf[draw])
            errors[draw, t] = dot(ladder.backward[count - t :], series[draw], t + 1)
    return errors


@kernel
def first_values(pacf: Array, values: Array, start: int) -> None:
    """The inverse of `first_errors`, in place. Entries before ``start`` are values already."""
    count = min(pacf.shape[1], values.shape[1])
    for draw in range(len(values)):
        ladder = ladder_of(count, np.ones(1))
        for t in range(count):
            climb(ladder, t, pacf[draw])
            if t >= start:
                values[draw, t] -= dot(ladder.backward[count - t :], values[draw], t)


@inner
def allow_for_gaps_in_row(
    pacf: Array,
    ladder: Ladder,
    regression: Regression,
    targets: Array,
    row: Array,
    gaps: Array,
    errors: Array,
    variances: Array,
) -> None:
    """`allow_for_gaps` for one draw."""
    reach = len(ladder.forward) - 1
    degree = reach - ladder.top
    oldest = 0
    count = 0
    for t in range(len(errors)):
        climb(ladder, t - degree, pacf)
        missing = count < len(gaps) and gaps[count] == t
        while oldest < count and t - gaps[oldest] > reach:
            oldest += 1
        if missing:
            regression.pivots[count] = DIFFUSE if t < degree else IGNORED
            for j in range(len(row)):
                regression.slopes[count % len(row), j] = 0.0
            count += 1
        if t < degree or oldest == count:
            continue
        for i in range(oldest, count):
            row[i - oldest] = -ladder.forward[t - gaps[i]]
        errors[t], variances[t] = sweep_row(
            regression, targets, oldest, row[: count - oldest], errors[t], variances[t], True
        )
        if missing:
            errors[t] = -targets[count - 1]
            variances[t] = 1 / regression.pivots[count - 1]


@kernel
def allow_for_gaps(
    pacf: Array, differences: Array, gaps: Array, width: int, errors: Array, variances: Array
) -> None:
    """Turn the one-step errors and variances of a filled-in series into those given its observed past.

    Each of the ``gaps`` is a regressor, learnt as time goes on. At most ``width`` are within reach at once.
    """
    for draw in range(len(errors)):
        ladder = ladder_of(pacf.shape[1], differences)
        regression = Regression(np.empty(len(gaps)), np.empty((width, width)))
        targets = np.zeros(len(gaps))
        row = np.empty(width)
        allow_for_gaps_in_row(
            pacf[draw], ladder, regression, targets, row, gaps, errors[draw], variances[draw]
        )
