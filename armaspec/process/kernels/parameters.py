"""From the free vector that NUTS moves to partial autocorrelations, and their prior density.

There are two *charts*. Usually each partial autocorrelation is tanh of a free value, squeezed into
(lower bound, 1). Or the first ``coefficient_count`` free values are the coefficients of one AR polynomial:
beside a root near the unit circle the posterior is a thin curved sheet in the first chart, and nearly normal
in the second.
"""

from typing import NamedTuple

import numpy as np

from armaspec.compiled.caching import allocating, inner, kernel
from armaspec.process.kernels.levinson import coefficients_pullback, levinson, step_down, step_down_pullback
from armaspec.process.kernels.resultants import log_resultant
from armaspec.types import Integers, Matrix, Vector


class Constrained(NamedTuple):
    """The partial autocorrelations, and log |∂pacf/∂free|."""

    pacf: Vector
    log_jacobian: float


class FreeBar(NamedTuple):
    free_bar: Vector


class LogPrior(NamedTuple):
    value: float
    pacf_bar: Vector


@inner
def flat_exponents(index: int) -> tuple[int, int]:
    """|∂coefficients/∂pacf| has these powers of 1 − r and of 1 + r for the entry at ``index``."""
    return (index + 1) // 2, index // 2


@kernel
def constrain(free: Vector, lower_bounds: Vector, coefficient_count: int) -> Constrained:
    """Outside the stable region the Jacobian's logarithm is −inf."""
    size = len(free)
    pacf = np.zeros(size)
    log_jacobian = 0.0
    if coefficient_count:
        table = np.empty((coefficient_count + 1, coefficient_count + 1))
        if not step_down(free[:coefficient_count], table, pacf):
            return Constrained(np.zeros(size), -np.inf)
        for i in range(coefficient_count):
            upper, lower = flat_exponents(i)
            log_jacobian -= lower * np.log((1 - pacf[i]) * (1 + pacf[i]))
            if upper > lower:
                log_jacobian -= np.log(1 - pacf[i])
    for i in range(coefficient_count, size):
        width = 1 - lower_bounds[i]
        odds = np.exp(-2 * free[i])
        from_below = width / (1 + odds)
        from_above = from_below * odds
        pacf[i] = 1 - from_above if free[i] > 0 else lower_bounds[i] + from_below
        log_jacobian += np.log(2 * from_above * from_below / width)
    return Constrained(pacf, log_jacobian)


@kernel
def constrain_rows(free: Matrix, lower_bounds: Vector, coefficient_count: int) -> Matrix:
    """The partial autocorrelations for each row: zeros outside the stable region."""
    pacf = np.empty_like(free)
    for row in range(len(free)):
        found = constrain(free[row], lower_bounds, coefficient_count).pacf
        for i in range(len(found)):
            pacf[row, i] = found[i]
    return pacf


@kernel
def constrain_pullback(
    pacf: Vector, lower_bounds: Vector, coefficient_count: int, pacf_bar: Vector, log_jacobian_bar: float
) -> FreeBar:
    """The reverse of `constrain`."""
    size = len(pacf)
    free_bar = np.zeros(size)
    if coefficient_count:
        table = np.empty((coefficient_count + 1, coefficient_count + 1))
        levinson(pacf[:coefficient_count], table)
        total_bar = np.empty(coefficient_count)
        for i in range(coefficient_count):
            upper, lower = flat_exponents(i)
            total_bar[i] = pacf_bar[i] + log_jacobian_bar * (upper / (1 - pacf[i]) - lower / (1 + pacf[i]))
        step_down_pullback(table, total_bar, np.empty(coefficient_count), free_bar)
    for i in range(coefficient_count, size):
        from_above = 1 - pacf[i]
        from_below = pacf[i] - lower_bounds[i]
        pull = pacf_bar[i] * from_above * from_below + log_jacobian_bar * (from_above - from_below)
        free_bar[i] = 2 * pull / (1 - lower_bounds[i])
    return FreeBar(free_bar)


@allocating
def add_cross_terms(
    pacf: Vector, p: int, wall_power: float, cross_power: float, bridge_width: float, pacf_bar: Vector
) -> float:
    """log (W^wall_power C^cross_power) for one pair, whose derivative is added to ``pacf_bar``."""
    size = len(pacf)
    q = size - p
    tables = np.empty((2, size, size))
    room = np.empty((4, size))
    matrix = np.empty((size, 2 * size))
    ar_table, ma_table = tables[0], tables[1]
    distance_slopes, cross_slopes, slopes, spare = room[0], room[1], room[2], room[3]
    levinson(pacf[:p], ar_table)
    levinson(pacf[p:], ma_table)
    log_distance = log_resultant(ar_table[p, :p], ma_table[q, :q], False, matrix, distance_slopes)
    log_cross = log_resultant(ar_table[p, :p], ma_table[q, :q], True, matrix, cross_slopes)
    squared_wall = np.exp(2 * (log_distance - log_cross))
    bridged = squared_wall + bridge_width**2
    pull = wall_power * squared_wall / bridged
    for i in range(size):
        slopes[i] = pull * (distance_slopes[i] - cross_slopes[i]) + cross_power * cross_slopes[i]
    coefficients_pullback(pacf[:p], ar_table, slopes[:p], spare, pacf_bar[:p])
    coefficients_pullback(pacf[p:], ma_table, slopes[p:], spare, pacf_bar[p:])
    return wall_power * np.log(bridged) / 2 + cross_power * log_cross


@kernel
def log_prior(
    pacf: Vector,
    upper_powers: Vector,
    lower_powers: Vector,
    ar_starts: Integers,
    ar_orders: Integers,
    ma_orders: Integers,
    wall_powers: Vector,
    cross_powers: Vector,
    bridge_width: float,
) -> LogPrior:
    """The log of each pair's `priors.Form`, with √(W² + bridge_width²) in place of W."""
    pacf_bar = np.empty(len(pacf))
    value = 0.0
    for i in range(len(pacf)):
        if upper_powers[i] == lower_powers[i]:
            value += upper_powers[i] * np.log((1 - pacf[i]) * (1 + pacf[i]))
        else:
            value += upper_powers[i] * np.log(1 - pacf[i]) + lower_powers[i] * np.log(1 + pacf[i])
        pacf_bar[i] = lower_powers[i] / (1 + pacf[i]) - upper_powers[i] / (1 - pacf[i])
    for pair in range(len(ar_starts)):
        p = ar_orders[pair]
        q = ma_orders[pair]
        if p > 0 and q > 0 and (wall_powers[pair] != 0 or cross_powers[pair] != 0):
            own = slice(ar_starts[pair], ar_starts[pair] + p + q)
            value += add_cross_terms(
                pacf[own], p, wall_powers[pair], cross_powers[pair], bridge_width, pacf_bar[own]
            )
    return LogPrior(value, pacf_bar)
