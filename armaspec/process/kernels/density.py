"""The prior and the likelihood as functions of the free parameters x that NUTS moves.

Each partial autocorrelation is tanh x, squeezed into (lower, 1) where it has a bound. ``form`` has one
column for each: that bound, then the prior's exponents of 1 − r and of 1 + r. ``settings`` is indexed by
the names below. A numerical failure gives −inf.
"""

import numpy as np

from armaspec.process.kernels.cache import inner, kernel
from armaspec.process.kernels.complete import complete_likelihood
from armaspec.process.kernels.filters import memory
from armaspec.process.kernels.kalman import kalman_marginal as filtered_marginal
from armaspec.process.kernels.levinson import levinson, levinson_pullback
from armaspec.process.kernels.linking import Linked
from armaspec.process.kernels.resultants import log_resultant
from armaspec.process.kernels.vectors import add_scaled
from armaspec.types import Array

AR_ORDER, DIFFERENCES, DOF, WALL_POWER, CROSS_POWER, BRIDGE, VALUE_ONLY, LONGEST_MEMORY = range(8)
LOWER, UPPER_EXPONENT, LOWER_EXPONENT = range(3)


@inner
def constrain(x: Array, form: Array, mapped: Array) -> None:
    """Fill the rows of ``mapped`` with r, dr/dx, 1 − r and r − lower, the last two without cancellation."""
    for i in range(len(x)):
        width, odds = 1 - form[LOWER, i], np.exp(-2 * x[i])
        below = width / (1 + odds)
        above = below * odds
        mapped[0, i] = 1 - above if x[i] > 0 else form[LOWER, i] + below
        mapped[1, i], mapped[2, i], mapped[3, i] = 2 * above * below / width, above, below


@kernel
def log_prior(x: Array, settings: Array, form: Array, x_bar: Array) -> float:
    """The log prior density of x, with √(W² + δ²) in place of W = R/C for a bridge of width δ."""
    size, p = len(x), int(settings[AR_ORDER])
    q = size - p
    mapped = np.zeros((7, size))
    constrain(x, form, mapped)
    pacf, pacf_bar, wall_slopes, cross_slopes = mapped[0], mapped[4], mapped[5], mapped[6]
    value = 0.0
    if p > 0 and q > 0 and (settings[WALL_POWER] != 0 or settings[CROSS_POWER] != 0):
        tables, matrix = np.zeros((4, size, size)), np.zeros((size, 2 * size))
        levinson(pacf[:p], tables[0])
        levinson(pacf[p:], tables[1])
        logs = np.zeros((2, 1))
        for which in range(2):
            logs[which, 0] = log_resultant(
                tables[0, p, :p], tables[1, q, :q], which == 1, matrix, mapped[5 + which]
            )
        wall = np.exp(2 * (logs[0, 0] - logs[1, 0]))
        bridged = wall + settings[BRIDGE] ** 2
        value = settings[WALL_POWER] * np.log(bridged) / 2 + settings[CROSS_POWER] * logs[1, 0]
        pull = settings[WALL_POWER] * wall / bridged
        for i in range(size):
            slope = pull * (wall_slopes[i] - cross_slopes[i]) + settings[CROSS_POWER] * cross_slopes[i]
            if i < p:
                tables[2, p, i] = slope
            else:
                tables[3, q, i - p] = slope
        levinson_pullback(pacf[:p], tables[0], tables[2], pacf_bar[:p])
        levinson_pullback(pacf[p:], tables[1], tables[3], pacf_bar[p:])
    for i in range(size):
        slope, above, below = mapped[1, i], mapped[2, i], mapped[3, i]
        one_plus = below + (1 + form[LOWER, i])
        value += form[UPPER_EXPONENT, i] * np.log(above) + form[LOWER_EXPONENT, i] * np.log(one_plus)
        value += np.log(slope)
        pull = pacf_bar[i] - form[UPPER_EXPONENT, i] / above + form[LOWER_EXPONENT, i] / one_plus
        x_bar[i] = slope * (pull + 1 / below - 1 / above)
    return value if np.isfinite(value) else -np.inf


@inner
def finish(value: float, mapped: Array, x_bar: Array) -> float:
    for i in range(len(x_bar)):
        x_bar[i] *= mapped[1, i]
    return value if np.isfinite(value) else -np.inf


@kernel
def complete_marginal(
    x: Array, settings: Array, form: Array, columns: Array, lags: Array, x_bar: Array, factor: Array
) -> float:
    mapped = np.zeros((4, len(x)))
    constrain(x, form, mapped)
    p, dof, longest = int(settings[AR_ORDER]), settings[DOF], int(settings[LONGEST_MEMORY])
    if longest:
        q = len(x) - p
        table = np.zeros((q + 2, q + 1))
        levinson(mapped[0, p:], table)
        if memory(table[q, :q], table[q + 1], longest) == longest:
            return -np.inf
    wanted = x_bar[: 0 if settings[VALUE_ONLY] else len(x)]
    value = complete_likelihood(mapped[0], p, columns, lags, dof, wanted, factor, x_bar[:0])
    return finish(value, mapped, x_bar)


@kernel
def kalman_marginal(
    x: Array, settings: Array, form: Array, columns: Array, lags: Array, x_bar: Array, factor: Array
) -> float:
    mapped = np.zeros((4, len(x)))
    constrain(x, form, mapped)
    p, d, dof = int(settings[AR_ORDER]), int(settings[DIFFERENCES]), settings[DOF]
    q = len(x) - p
    differences = np.zeros(d + 1)
    differences[0] = 1.0
    for lag in range(d):
        differences[lag + 1] = differences[lag] * (lag - d) / (lag + 1)
    tables, ma = np.zeros((2, q + 1, q + 1)), np.zeros(q)
    levinson(mapped[0, p:], tables[0])
    add_scaled(ma, -1.0, tables[0, q], q)
    result = filtered_marginal(mapped[0, :p], ma, differences, columns, dof, not settings[VALUE_ONLY])
    for row in range(len(factor)):
        add_scaled(factor[row], 1.0, result.factor[row], len(factor))
    if not settings[VALUE_ONLY]:
        add_scaled(x_bar, 1.0, result.ar_pacf_bar, p)
        add_scaled(tables[1, q], -1.0, result.ma_bar, q)
        levinson_pullback(mapped[0, p:], tables[0], tables[1], x_bar[p:])
    return finish(result.value, mapped, x_bar)


PRIOR = Linked(log_prior, (1, 1, 2, 1))
COMPLETE, KALMAN = (
    Linked(marginal, (1, 1, 2, 2, 2, 1, 2)) for marginal in (complete_marginal, kalman_marginal)
)
