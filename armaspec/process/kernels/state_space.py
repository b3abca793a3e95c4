"""An ARIMA process as a state-space system, and its simulation.

The series is θ(B) W, where W is the AR process w summed from a start of zeros. The state is the last
values of W, newest first. Step 0 is q steps before the data.
"""

from typing import NamedTuple

import numpy as np

from armaspec.compiled.caching import allocating, inlined, inner, kernel
from armaspec.process.kernels.levinson import levinson, levinson_pullback
from armaspec.process.kernels.vectors import add_scaled, dot
from armaspec.types import Array

# Observing a value leaves a rounding error of 1e-16 times its variance, which this keeps under 1e-10.
MAX_VARIANCE = 1e6


class System(NamedTuple):
    """W's law at each step, and the weights that turn the state into the series.

    Near a unit root the first innovations of w are too large for a covariance to keep any digits. These
    are called loose: here they have variance 1, and the rest of each is a random effect, integrated out
    like a regressor.
    """

    table: Array  # Levinson's, of w
    predictors: Array  # (p + 1, size): row k predicts W at step k, and the last row at all later steps
    variances: Array  # (p + 1,): of the error of each row
    loose_variances: Array  # of the random effects, one for each of the first steps
    theta: Array  # (size,): 1, the MA coefficients, then zeros
    p: int
    q: int
    reach: int  # of the predictors
    size: int  # of the state


@allocating
def system_of(ar_pacf: Array, ma: Array, differences: Array) -> System:
    """``differences`` are the weights of the differencing filter, from lag 0."""
    p = len(ar_pacf)
    q = len(ma)
    degree = len(differences) - 1
    size = max(p + degree, q + 1)
    table = np.zeros((p + 1, p + 1))
    levinson(ar_pacf, table)
    predictors = np.zeros((p + 1, size))
    variances = np.ones(p + 1)
    loose = 0
    for k in range(p + 1):
        add_scaled(predictors[k], -1.0, differences[1:], degree)
        for lag in range(degree + 1):
            add_scaled(predictors[k, lag:], differences[lag], table[k], k)
        if table[k, p] > MAX_VARIANCE:
            loose += 1
        else:
            variances[k] = table[k, p]
    loose_variances = np.empty(loose)
    for k in range(loose):
        loose_variances[k] = table[k, p] - 1
    theta = np.zeros(size)
    theta[0] = 1.0
    add_scaled(theta[1:], 1.0, ma, q)
    return System(table, predictors, variances, loose_variances, theta, p, q, p + degree, size)


@allocating
def system_pullback(
    system: System, ar_pacf: Array, differences: Array, predictors_bar: Array, variances_bar: Array
) -> Array:
    """The derivative for ``ar_pacf``. At a loose step, ``variances_bar`` is for the random effect."""
    p = system.p
    table_bar = np.zeros((p + 1, p + 1))
    for k in range(p + 1):
        for lag in range(len(differences)):
            add_scaled(table_bar[k], differences[lag], predictors_bar[k, lag:], k)
        table_bar[k, p] = variances_bar[k] * system.table[k, p]
    ar_pacf_bar = np.zeros(p)
    levinson_pullback(ar_pacf, system.table, table_bar, ar_pacf_bar)
    return ar_pacf_bar


@inlined
def stage(system: System, step: int) -> np.uintp:
    """The row of the predictors, and of their variances, that holds at this step."""
    return np.uintp(min(step, system.p))


@inner
def run_ahead(system: System, first_step: int, innovations: Array, path: Array, series: Array) -> None:
    """Fill ``series`` from one innovation a step. ``path`` is W, newest first, and ends with the state."""
    steps = len(innovations)
    for i in range(steps):
        state = path[steps - 1 - i :]
        predictor = system.predictors[stage(system, first_step + i)]
        state[0] = innovations[i] + dot(predictor, state[1:], system.reach)
        series[i] = dot(system.theta, state, system.q + 1)


@allocating
def series_from(system: System, variances: Array, noise: Array) -> Array:
    """n values from q + n standard normal ones, with these variances at steps 0 to p."""
    innovations = noise.copy()
    for step in range(min(system.p, len(noise))):
        innovations[step] *= np.sqrt(variances[step])
    series = np.empty(len(noise))
    run_ahead(system, 0, innovations, np.zeros(len(noise) + system.size), series)
    return series[system.q :]


@kernel
def colour(ar_pacf: Array, ma: Array, noise: Array) -> Array:
    """n values of the process, stationary from the first, from q + n standard normal values."""
    system = system_of(ar_pacf, ma, np.ones(1))
    return series_from(system, system.table[:, system.p], noise)
