"""Conditional laws by the Kalman filter, for a batch of draws at σ = 1.

``ar_pacf``, ``ma`` and ``series`` have a row for each draw. The rows of ``basis`` span what ``differences``
remove from a series, and have a flat prior.
"""

from typing import NamedTuple

import numpy as np

from armaspec.compiled.caching import allocating, inner, kernel
from armaspec.process.kernels.filters import NEAR_LAGS, divide, early_error
from armaspec.process.kernels.filters import Filter as Recursion
from armaspec.process.kernels.kalman_forward import SETTLED, row_start
from armaspec.process.kernels.kalman_reverse import adjoint_of
from armaspec.process.kernels.kalman_sweeps import (
    KNOWN_SIGMA,
    Filter,
    data_slots,
    filter_of,
    forward_sweep,
    pivot_slopes,
    prior_regression,
    rewind_block,
    run_block,
)
from armaspec.process.kernels.least_squares import DIFFUSE, Regression, eliminator, sweep_row
from armaspec.process.kernels.state_space import System, run_ahead, series_from, system_of
from armaspec.process.kernels.vectors import add_scaled, fill
from armaspec.types import Array


class Smoothed(NamedTuple):
    """Each of shape (draw, time). P is the precision of the observed points y."""

    gap_means: Array  # given y; 0 where observed
    weighted: Array  # P y
    precisions: Array  # P's diagonal, if the filter never settles


@allocating
def stack(basis: Array, series: Array) -> Array:
    """The filter's columns: as much of the basis as the series is long, and the series."""
    columns = np.zeros((len(basis) + 1, len(series)))
    for c in range(len(basis)):
        add_scaled(columns[c], 1.0, basis[c], len(series))
    add_scaled(columns[len(basis)], 1.0, series, len(series))
    return columns


@allocating
def add_short_series(system: System, noise: Array, series: Array) -> None:
    """Add what `series_from` gives, for an AR part that fits in registers. ``noise`` is overwritten."""
    p = system.p
    for step in range(min(p, len(noise))):
        noise[step] *= np.sqrt(system.variances[step])
        noise[step] += noise[step] - early_error(noise, system.table, step)
    if len(noise) > p:
        recursion = Recursion(system.table, -system.table[p, :p], np.empty(0, np.int64))
        divide(noise, recursion, p, 1, len(noise) - p)
    for lag in range(system.q + 1):
        if system.theta[lag] != 0:
            add_scaled(series, system.theta[lag], noise[system.q - lag :], len(series))


@kernel
def simulate(ar_pacf: Array, ma: Array, noise: Array, with_loose: bool) -> Array:
    """Stationary series, with or without the loose effects, that use up (draw, q + n) normal values."""
    series = np.empty((len(noise), noise.shape[1] - ma.shape[1]))
    no_differences = np.ones(1)
    for draw in range(len(noise)):
        system = system_of(ar_pacf[draw], ma[draw], no_differences)
        if with_loose:
            add_scaled(system.variances, 1.0, system.loose_variances, len(system.loose_variances))
        fill(series[draw], 0.0, series.shape[1])
        if system.p <= NEAR_LAGS:
            add_short_series(system, noise[draw], series[draw])
        else:
            add_scaled(series[draw], 1.0, series_from(system, system.variances, noise[draw]), series.shape[1])
    return series


@kernel
def predict(
    ar_pacf: Array, ma: Array, differences: Array, basis: Array, series: Array
) -> tuple[Array, Array]:
    """The mean and the variance at each time, given the observed past."""
    means = np.empty(series.shape)
    variances = np.empty(series.shape)
    for draw in range(len(series)):
        system = system_of(ar_pacf[draw], ma[draw], differences)
        kalman = filter_of(system, stack(basis, series[draw]), SETTLED)
        tape = kalman.tape
        regression = prior_regression(kalman, DIFFUSE)
        last = len(regression.pivots) - 1
        targets = np.zeros(last)
        row = np.empty(last)
        for block in range(kalman.blocks):
            run_block(kalman, block)
            newest, slots = data_slots(kalman, block)
            for slot in range(slots - 1, -1, -1):
                t = newest - slot
                observed = tape.weights[slot] != 0
                for c in range(last):
                    row[c] = tape.errors[c, slot]
                error, variances[draw, t] = sweep_row(
                    regression, targets, 0, row, tape.errors[last, slot], tape.variances[slot], observed
                )
                means[draw, t] = series[draw, t] - error if observed else -error
    return means, variances


@kernel
def smooth(
    ar_pacf: Array,
    ma: Array,
    differences: Array,
    basis: Array,
    series: Array,
    loose_centres: Array,
    settled_below: float,
) -> Smoothed:
    """``loose_centres`` (draw, p) are the prior means of the loose effects, in standard deviations."""
    out = Smoothed(np.zeros(series.shape), np.zeros(series.shape), np.zeros(series.shape))
    for draw in range(len(series)):
        system = system_of(ar_pacf[draw], ma[draw], differences)
        kalman = filter_of(system, stack(basis, series[draw]), settled_below)
        regression = prior_regression(kalman, DIFFUSE)
        last = len(regression.pivots) - 1
        for k, variance in enumerate(system.loose_variances):
            regression.slopes[k, last - k - 1] = loose_centres[draw, k] * np.sqrt(variance)
        forward_sweep(kalman, regression)
        orthogonaliser = eliminator(regression)
        slopes = pivot_slopes(regression, KNOWN_SIGMA)
        bar = adjoint_of(system, kalman.tape)
        for block in range(kalman.blocks - 1, -1, -1):
            rewind_block(kalman, bar, orthogonaliser, slopes, block)
            newest, slots = data_slots(kalman, block)
            for slot in range(slots):
                t = newest - slot
                if kalman.tape.weights[slot] != 0:
                    out.weighted[draw, t] = -bar.errors[last, slot]
                    # The likelihood's slope in a variance added to one observation is ((Py)² − P)/2.
                    out.precisions[draw, t] = bar.errors[last, slot] ** 2 - 2 * bar.variances[slot]
                    continue
                out.gap_means[draw, t] = bar.shifts[slot]
                for c in range(last + 1):
                    out.gap_means[draw, t] -= orthogonaliser[last, c] * kalman.tape.errors[c, slot]
    return out


@allocating
def response(system: System, state: Array, innovations: Array) -> Array:
    """The series that follows a state, past the stationary start."""
    steps = len(innovations)
    path = np.zeros(steps + system.size)
    add_scaled(path[steps:], 1.0, state, system.size)
    series = np.empty(steps)
    run_ahead(system, system.p, innovations, path, series)
    return series


@allocating
def state_deviations(kalman: Filter) -> Array:
    """Rows whose outer products sum to the last state's covariance, by Cholesky's method with pivoting."""
    size = kalman.system.size
    left = np.zeros((size, size))
    for i in range(size):
        add_scaled(left[i], 1.0, kalman.saved_covariances[kalman.blocks, row_start(0, i, size) :], size)
    rows = np.zeros((size, size))
    negligible = SETTLED
    for rank in range(size):
        widest = 0
        for i in range(size):
            widest = i if left[i, i] > left[widest, widest] else widest
        negligible = max(negligible, SETTLED * left[widest, widest])
        if left[widest, widest] <= negligible:
            return rows[:rank]
        add_scaled(rows[rank], 1 / np.sqrt(left[widest, widest]), left[widest], size)
        for i in range(size):
            add_scaled(left[i], -rows[rank, i], rows[rank], size)
    return rows


@allocating
def future_errors(kalman: Filter, regression: Regression, future_basis: Array, steps: int) -> Array:
    """Each column's error of prediction at the steps ahead, less its regression on the columns before."""
    count = len(regression.pivots)
    loose = len(kalman.system.loose_variances)
    errors = np.zeros((count, steps))
    for c in range(len(future_basis)):
        add_scaled(errors[loose + c], 1.0, future_basis[c], steps)
    for a in range(count):
        predicted = response(kalman.system, kalman.saved_means[kalman.blocks, a], np.zeros(steps))
        add_scaled(errors[a], -1.0, predicted, steps)
        for b in range(a + 1, count):
            add_scaled(errors[b], -regression.slopes[a, b - a - 1], errors[a], steps)
    return errors


@inner
def sum_up(values: Array, differences: Array) -> None:
    """Undo the differences in place, from a start of zeros."""
    for t in range(len(values)):
        for lag in range(1, min(t + 1, len(differences))):
            values[t] -= differences[lag] * values[t - lag]


@inner
def add_source(effect: Array, sd: float, normal: float, sums: Array, variances: Array, path: Array) -> None:
    """Count one independent source of error, with this effect on the differenced future."""
    sum_up(effect, sums)
    for step in range(len(effect)):
        variances[step] += (sd * effect[step]) ** 2
        path[step] += sd * normal * effect[step]


@kernel
def forecast(
    ar_pacf: Array,
    ma: Array,
    differences: Array,
    basis: Array,
    future_basis: Array,
    series: Array,
    starts: Array,
    sums: Array,
    rng: np.random.Generator,
) -> tuple[Array, Array, Array]:
    """The means of the future, and the variances and one draw of its errors once ``sums`` are undone.

    Each draw reads its series from its entry in ``starts`` on, which must leave p points.
    """
    steps = future_basis.shape[1]
    means = np.zeros((len(series), steps))
    variances = np.zeros((len(series), steps))
    paths = np.zeros((len(series), steps))
    for draw in range(len(series)):
        system = system_of(ar_pacf[draw], ma[draw], differences)
        kalman = filter_of(system, stack(basis, series[draw, starts[draw] :]), SETTLED)
        regression = prior_regression(kalman, DIFFUSE)
        forward_sweep(kalman, regression)

        innovations = np.zeros(steps)
        innovations[0] = 1.0
        impulse = response(system, np.zeros(system.size), innovations)
        sum_up(impulse, sums)
        total = 0.0
        for step in range(steps):
            total += impulse[step] ** 2
            variances[draw, step] = total
            innovations[step] = rng.standard_normal()
        add_scaled(paths[draw], 1.0, response(system, np.zeros(system.size), innovations), steps)
        sum_up(paths[draw], sums)

        errors = future_errors(kalman, regression, future_basis, steps)
        add_scaled(means[draw], -1.0, errors[len(errors) - 1], steps)
        for a in range(len(errors) - 1):
            sd = 1 / np.sqrt(regression.pivots[a])
            add_source(errors[a], sd, rng.standard_normal(), sums, variances[draw], paths[draw])
        for state in state_deviations(kalman):
            effect = response(system, state, np.zeros(steps))
            add_source(effect, 1.0, rng.standard_normal(), sums, variances[draw], paths[draw])
    return means, variances, paths
