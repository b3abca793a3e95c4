"""Log-likelihoods at σ = 1 with derivatives for the series too, as PyMC models with a free mean need them.

Each leaves out −log(2π)/2 for every observed point.
"""

from typing import Any, NamedTuple

import numpy as np

from armaspec.compiled.caching import allocating, kernel
from armaspec.process.kernels.factors import (
    Layout,
    Locals,
    Main,
    factor_in,
    locals_of,
    locals_pullback,
    main_of,
    main_pullback,
)
from armaspec.process.kernels.kalman import kalman_loglik
from armaspec.process.kernels.levinson import step_down, step_down_pullback
from armaspec.process.kernels.product_determinant import add_determinants
from armaspec.process.kernels.state_space import colour
from armaspec.process.kernels.vectors import add_scaled, dot
from armaspec.process.kernels.warping import warped_filter, warped_filter_pullback
from armaspec.types import Array, Integers, Matrix, Vector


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
    """A signal on its way through the factors."""

    signal: Vector
    stages: Array  # complex: in each row the input of a local factor
    whole: Vector


@allocating
def through_all(main: Main, local: Locals, signal: Vector) -> Filtered:
    """From a start of zeros."""
    stages = np.zeros((len(local.taps), len(signal)), np.complex128)
    current = warped_filter(main.taps, main.warp, 1.0, signal).astype(np.complex128)
    for row in range(len(stages)):
        factor = factor_in(local, row)
        add_scaled(stages[row], 1.0, current, len(signal))
        current = warped_filter(factor.taps, factor.warp, factor.rotation, current)
    return Filtered(signal, stages, current.real.copy())


@allocating
def through_all_pullback(main: Main, local: Locals, filtered: Filtered, whole_bar: Vector) -> Vector:
    """Add to the derivatives for the taps, and return that for the signal."""
    bar = whole_bar.astype(np.complex128)
    for row in range(len(filtered.stages) - 1, -1, -1):
        factor = factor_in(local, row)
        stage = filtered.stages[row]
        bar = warped_filter_pullback(factor.taps, factor.warp, factor.rotation, stage, bar, factor.taps_bar)
    return warped_filter_pullback(main.taps, main.warp, 1.0, filtered.signal, bar.real.copy(), main.taps_bar)


@kernel
def warped_loglik(
    pacf: Vector,
    order: int,
    warp: float,
    local_starts: Integers,
    local_degrees: Integers,
    local_warps: Vector,
    local_centres: Vector,
    memory: int,
    series: Vector,
) -> WarpedLoglik:
    """Of a complete series that is no shorter than the filter's ``memory``; see `autoregression.py`.

    What follows the first ``order`` entries of ``pacf`` belongs to local factors, of this `Layout`.
    """
    main = main_of(pacf[:order], warp)
    local = locals_of(pacf, Layout(local_starts, local_degrees, local_warps, local_centres))
    errors = through_all(main, local, series)
    ringing = through_all(main, local, np.concatenate((series[:memory][::-1], np.zeros(memory))))
    ringing.whole[:memory] = 0.0
    squares = dot(errors.whole, errors.whole, len(series)) - dot(ringing.whole, ringing.whole, 2 * memory)
    pacf_bar = np.zeros(len(pacf))
    value = add_determinants(main, local, pacf_bar) - squares / 2

    series_bar = through_all_pullback(main, local, errors, -errors.whole)
    start_bar = through_all_pullback(main, local, ringing, ringing.whole)
    add_scaled(series_bar, 1.0, start_bar[:memory][::-1].copy(), memory)
    locals_pullback(local, pacf_bar)
    main_pullback(main, pacf_bar)
    return WarpedLoglik(value, pacf_bar, series_bar)
