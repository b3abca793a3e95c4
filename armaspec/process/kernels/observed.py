"""Log-likelihoods at σ = 1 with derivatives for the series too, as PyMC models with a free mean need them.

Each leaves out −log(2π)/2 for every observed point.
"""

from typing import Any, NamedTuple

import numpy as np

from armaspec.compiled.caching import allocating, kernel
from armaspec.process.kernels.autoregression import (
    fill_taps,
    log_determinant,
    log_determinant_pullback,
    taps_pullback,
)
from armaspec.process.kernels.kalman import kalman_loglik
from armaspec.process.kernels.levinson import coefficients_pullback, levinson, step_down, step_down_pullback
from armaspec.process.kernels.state_space import colour
from armaspec.process.kernels.vectors import add_scaled, dot
from armaspec.process.kernels.warping import delay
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


@allocating
def warped_filter(taps: Vector, warp: float, signal: Vector) -> Vector:
    """Σ taps[k] D^k signal, from a start of zeros."""
    delayed = signal.copy()
    total = np.zeros(len(signal))
    for tap in taps:
        add_scaled(total, tap, delayed, len(signal))
        delay(delayed, warp, delayed)
    return total


@allocating
def warped_filter_pullback(
    taps: Vector, warp: float, signal: Vector, out_bar: Vector, taps_bar: Vector
) -> Vector:
    """Add to ``taps_bar``, and return the derivative for the signal."""
    delayed = signal.copy()
    for k in range(len(taps)):
        taps_bar[k] += dot(out_bar, delayed, len(signal))
        delay(delayed, warp, delayed)
    return warped_filter(taps, warp, out_bar[::-1].copy())[::-1].copy()


@kernel
def warped_loglik(pacf: Vector, warp: float, memory: int, series: Vector) -> WarpedLoglik:
    """Of a complete series that is no shorter than the filter's ``memory``; see `autoregression.py`."""
    order = len(pacf)
    table = np.empty((order + 1, order + 1))
    levinson(pacf, table)
    taps = np.zeros(order + 1)
    divisor = fill_taps(table[order], warp, taps)
    errors = warped_filter(taps, warp, series)
    reversed_start = np.concatenate((series[:memory][::-1], np.zeros(memory)))
    ringing = warped_filter(taps, warp, reversed_start)
    ringing[:memory] = 0.0
    value = (dot(ringing, ringing, 2 * memory) - dot(errors, errors, len(series)) - log_determinant(pacf)) / 2

    taps_bar = np.zeros(order + 1)
    series_bar = warped_filter_pullback(taps, warp, series, -errors, taps_bar)
    start_bar = warped_filter_pullback(taps, warp, reversed_start, ringing, taps_bar)
    add_scaled(series_bar, 1.0, start_bar[:memory][::-1].copy(), memory)
    coefficients_bar = np.zeros(order)
    pacf_bar = np.zeros(order)
    taps_pullback(taps, taps_bar, warp, divisor, coefficients_bar)
    coefficients_pullback(pacf, table, coefficients_bar, np.empty(order), pacf_bar)
    log_determinant_pullback(pacf, pacf_bar)
    return WarpedLoglik(value, pacf_bar, series_bar)
