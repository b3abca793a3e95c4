"""Log-likelihoods at σ = 1 with derivatives for the series too, as PyMC models with a free mean need them.

Each leaves out −log(2π)/2 for every observed point.
"""

from typing import Any, NamedTuple

import numpy as np

from armaspec.compiled.caching import allocating, kernel
from armaspec.process.kernels.factors import Factor, add_determinants, both_pullback, factor_of
from armaspec.process.kernels.kalman import kalman_loglik
from armaspec.process.kernels.levinson import step_down, step_down_pullback
from armaspec.process.kernels.state_space import colour
from armaspec.process.kernels.vectors import add_scaled, dot
from armaspec.process.kernels.warping import warped_filter, warped_filter_pullback
from armaspec.types import Matrix, Vector


class ArmaLoglik(NamedTuple):
    value: float
    ar_bar: Vector
    ma_bar: Vector
    series_bar: Vector


class WarpedLoglik(NamedTuple):
    value: float
    pacf_bar: Vector
    series_bar: Vector


class SteppedDown(NamedTuple):
    stable: bool
    pacf: Vector
    table: Matrix


@allocating
def stepped_down(coefficients: Vector) -> SteppedDown:
    """The partial autocorrelations of 1 − Σ a_k z^k."""
    order = len(coefficients)
    pacf = np.zeros(order)
    table = np.empty((order + 1, order + 1))
    return SteppedDown(step_down(coefficients, table, pacf), pacf, table)


@kernel
def arma_loglik(ar: Vector, ma: Vector, series: Vector) -> ArmaLoglik:
    """NaN marks a gap. Outside the stationary and invertible region the value is −inf."""
    ar_side = stepped_down(ar)
    ar_bar = np.zeros(len(ar))
    if not (ar_side.stable and stepped_down(-ma).stable):
        return ArmaLoglik(-np.inf, ar_bar, np.zeros(len(ma)), np.zeros(len(series)))
    found = kalman_loglik(ar_side.pacf, ma, series)
    step_down_pullback(ar_side.table, found.ar_pacf_bar, np.empty(len(ar)), ar_bar)
    return ArmaLoglik(found.value, ar_bar, found.ma_bar, found.series_bar)


@kernel
def arma_draw(rng: Any, ar: Vector, ma: Vector, sigma: float, mu: Vector) -> Vector:
    """A stationary series about ``mu``."""
    ar_side = stepped_down(ar.copy())
    if not (ar_side.stable and stepped_down(-ma).stable):
        raise ValueError("An ARMA series cannot be drawn unless it is stationary and invertible.")
    return mu + sigma * colour(ar_side.pacf, ma.copy(), rng.standard_normal(len(ma) + len(mu)))


class Filtered(NamedTuple):
    """A signal after the main factor's filter, and after the slow one's too."""

    halfway: Vector
    whole: Vector


@allocating
def through_both(main: Factor, slow: Factor, signal: Vector) -> Filtered:
    """From a start of zeros."""
    halfway = warped_filter(main.taps, main.warp, signal)
    return Filtered(halfway, warped_filter(slow.taps, slow.warp, halfway))


@allocating
def through_both_pullback(
    main: Factor, slow: Factor, signal: Vector, filtered: Filtered, whole_bar: Vector
) -> Vector:
    """Add to the derivatives for the taps, and return that for the signal."""
    halfway_bar = warped_filter_pullback(slow.taps, slow.warp, filtered.halfway, whole_bar, slow.taps_bar)
    return warped_filter_pullback(main.taps, main.warp, signal, halfway_bar, main.taps_bar)


@kernel
def warped_loglik(
    pacf: Vector, order: int, warp: float, slow_warp: float, memory: int, series: Vector
) -> WarpedLoglik:
    """Of a complete series that is no shorter than the filter's ``memory``; see `autoregression.py`.

    What follows the first ``order`` entries of ``pacf`` belongs to a slow factor.
    """
    main = factor_of(pacf[:order], warp)
    slow = factor_of(pacf[order:], slow_warp)
    errors = through_both(main, slow, series)
    reversed_start = np.concatenate((series[:memory][::-1], np.zeros(memory)))
    ringing = through_both(main, slow, reversed_start)
    ringing.whole[:memory] = 0.0
    squares = dot(errors.whole, errors.whole, len(series)) - dot(ringing.whole, ringing.whole, 2 * memory)
    value = add_determinants(main, slow) - squares / 2

    series_bar = through_both_pullback(main, slow, series, errors, -errors.whole)
    start_bar = through_both_pullback(main, slow, reversed_start, ringing, ringing.whole)
    add_scaled(series_bar, 1.0, start_bar[:memory][::-1].copy(), memory)
    pacf_bar = np.zeros(len(pacf))
    both_pullback(main, slow, pacf_bar)
    return WarpedLoglik(value, pacf_bar, series_bar)
