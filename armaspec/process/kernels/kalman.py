"""The exact likelihood of a series with gaps, by the Kalman filter, and its derivatives."""

from typing import NamedTuple

import numpy as np

from armaspec.compiled.caching import allocating, inner, kernel
from armaspec.process.kernels.kalman_forward import SETTLED
from armaspec.process.kernels.kalman_reverse import Adjoint, adjoint_of
from armaspec.process.kernels.kalman_sweeps import (
    KNOWN_SIGMA,
    data_slots,
    filter_of,
    forward_sweep,
    pivot_slopes,
    prior_regression,
    rewind_block,
)
from armaspec.process.kernels.least_squares import Regression, eliminator
from armaspec.process.kernels.state_space import System, system_of, system_pullback
from armaspec.types import Array

# The prior precision of the regressors.
FLAT = 0.0


class Marginal(NamedTuple):
    """A log-likelihood less constants, its derivatives, and the regression behind it.

    With G the Gram matrix of the whitened columns and T G T' = D for a unit lower triangular T, ``factor``
    has T below its diagonal and D on it.
    """

    value: float
    ar_pacf_bar: Array
    ma_bar: Array
    factor: Array


class SeriesLoglik(NamedTuple):
    """A log-likelihood at σ = 1, less log(2π)/2 for each observation, and its derivatives."""

    value: float
    ar_pacf_bar: Array
    ma_bar: Array
    series_bar: Array


@inner
def likelihood_value(system: System, regression: Regression, log_variances: float, dof: float) -> float:
    """The last pivot Q enters as −dof/2 log Q, or as −Q/2 for a known σ."""
    last = len(regression.pivots) - 1
    total = log_variances
    for a in range(last):
        total += np.log(regression.pivots[a])
    for variance in system.loose_variances:
        total += np.log(variance)
    total += dof * np.log(regression.pivots[last]) if dof > 0 else regression.pivots[last]
    return -total / 2 if np.isfinite(total) else -np.inf


@allocating
def ar_derivative(
    system: System, ar_pacf: Array, differences: Array, bar: Adjoint, orthogonaliser: Array, slopes: Array
) -> Array:
    """The derivative for ``ar_pacf``, once the reverse sweep is over."""
    for k, variance in enumerate(system.loose_variances):
        precision_bar = 0.0
        for a in range(k, len(slopes)):
            precision_bar += slopes[a] * orthogonaliser[a, k] ** 2 / 2
        bar.innovation_variances[k] = -(precision_bar / variance + 0.5) / variance
    return system_pullback(system, ar_pacf, differences, bar.predictors, bar.innovation_variances)


@kernel
def kalman_marginal(
    ar_pacf: Array, ma: Array, differences: Array, columns: Array, dof: float, with_gradient: bool
) -> Marginal:
    """The likelihood of the last of ``columns`` (k, n), which is NaN at gaps, with the others integrated out.

    ``differences`` is `Differencing.polynomial`, and the first columns must span what that removes. σ is
    integrated out with ``dof`` degrees of freedom, or is 1 if ``dof`` is 0. A numerical failure gives −inf.
    The derivatives are zero unless asked for.
    """
    system = system_of(ar_pacf, ma, differences)
    kalman = filter_of(system, columns, SETTLED)
    regression = prior_regression(kalman, FLAT)
    value = likelihood_value(system, regression, forward_sweep(kalman, regression), dof)
    orthogonaliser = eliminator(regression)
    loose = len(system.loose_variances)
    factor = np.zeros((len(columns), len(columns)))
    for a in range(len(columns)):
        factor[a, a] = regression.pivots[loose + a]
        for b in range(a):
            factor[a, b] = orthogonaliser[loose + a, loose + b]
    if not with_gradient or value == -np.inf:
        return Marginal(value, np.zeros(system.p), np.zeros(system.q), factor)

    bar = adjoint_of(system, kalman.tape)
    slopes = pivot_slopes(regression, dof)
    for block in range(kalman.blocks - 1, -1, -1):
        rewind_block(kalman, bar, orthogonaliser, slopes, block)
    ar_pacf_bar = ar_derivative(system, ar_pacf, differences, bar, orthogonaliser, slopes)
    return Marginal(value, ar_pacf_bar, bar.theta[1 : system.q + 1], factor)


@kernel
def kalman_loglik(ar_pacf: Array, ma: Array, series: Array) -> SeriesLoglik:
    """The likelihood of a zero-mean series that is NaN at its gaps, where ``series_bar`` is 0."""
    differences = np.ones(1)
    system = system_of(ar_pacf, ma, differences)
    kalman = filter_of(system, series.reshape((1, len(series))), SETTLED)
    regression = prior_regression(kalman, FLAT)
    value = likelihood_value(system, regression, forward_sweep(kalman, regression), KNOWN_SIGMA)
    series_bar = np.zeros(len(series))
    if value == -np.inf:
        return SeriesLoglik(value, np.zeros(system.p), np.zeros(system.q), series_bar)

    orthogonaliser = eliminator(regression)
    bar = adjoint_of(system, kalman.tape)
    slopes = pivot_slopes(regression, KNOWN_SIGMA)
    for block in range(kalman.blocks - 1, -1, -1):
        rewind_block(kalman, bar, orthogonaliser, slopes, block)
        newest, slots = data_slots(kalman, block)
        for slot in range(slots):
            series_bar[newest - slot] = bar.errors[len(slopes) - 1, slot]
    ar_pacf_bar = ar_derivative(system, ar_pacf, differences, bar, orthogonaliser, slopes)
    return SeriesLoglik(value, ar_pacf_bar, bar.theta[1 : system.q + 1], series_bar)
