"""The steps of the Kalman filter in reverse, which give both its derivative and the smoother.

Each step first undoes its correction, so the tape needs no copy of the state before it.
"""

from typing import NamedTuple

import numpy as np

from armaspec.compiled.caching import allocating, inlined, inner
from armaspec.process.kernels.kalman_forward import (
    Tape,
    correct,
    correct_settled,
    row_start,
    short_dot,
    times_covariance,
)
from armaspec.process.kernels.state_space import System, stage
from armaspec.process.kernels.vectors import dot
from armaspec.types import Array


class Adjoint(NamedTuple):
    """Derivatives of the log-likelihood. Those for the state are one entry longer than it, which stays 0."""

    state: Array  # (column, size + 1)
    covariance: Array  # (size + 1, size + 1): the derivative plus its transpose
    errors: Array  # (column, slot)
    variances: Array  # (slot,)
    shifts: Array  # (slot,): at a gap, what later observations add to the prediction of the series
    predictors: Array  # as in `System`
    innovation_variances: Array
    theta: Array
    vector: Array  # (size,): for the gain, and then for the newest row of the covariance
    product: Array  # (size,): room to work


@allocating
def adjoint_of(system: System, tape: Tape) -> Adjoint:
    """Zeros, ready for the last block."""
    columns, steps = tape.errors.shape
    size = system.size
    return Adjoint(
        np.zeros((columns, size + 1)),
        np.zeros((size + 1, size + 1)),
        np.empty((columns, steps)),
        np.empty(steps),
        np.empty(steps),
        np.zeros(system.predictors.shape),
        np.zeros(system.p + 1),
        np.zeros(size),
        np.empty(size),
        np.empty(size),
    )


@inlined
def correct_reverse(tape: Tape, bar: Adjoint, slot: int, size: int) -> None:
    """Pass the derivatives for the corrected state to the errors, their variance and the gain."""
    now = np.uintp(slot)
    gain = tape.gains[now]
    weight = tape.weights[now]
    gain_bar = bar.vector
    for i in range(size):
        gain_bar[i] = -weight * dot(bar.covariance[i], gain, size)
    slope = short_dot(gain, gain_bar, size) / 2
    for c in range(len(bar.state)):
        along = weight * short_dot(gain, bar.state[c], size)
        bar.errors[c, now] += along
        slope += along * tape.errors[c, now]
        pull = weight * tape.errors[c, now]
        for j in range(size):
            gain_bar[j] += pull * bar.state[c, j]
    bar.variances[now] -= weight * slope


@inlined
def gain_reverse(system: System, tape: Tape, bar: Adjoint, slot: int) -> None:
    """Pass the derivatives for the gain and the error's variance to θ and the predicted covariance."""
    size = system.size
    theta = system.theta
    gain = tape.gains[np.uintp(slot)]
    gain_bar = bar.vector
    variance_bar = bar.variances[np.uintp(slot)]
    for j in range(size):
        gain_bar[j] += variance_bar * theta[j]
    times_covariance(tape, slot, gain_bar, bar.product, size)
    for i in range(size):
        bar.theta[i] += variance_bar * gain[i] + bar.product[i]
        own_bar = gain_bar[i]
        own_theta = theta[i]
        for j in range(size):
            bar.covariance[i, j] += own_bar * theta[j] + own_theta * gain_bar[j]


@inlined
def covariance_reverse(system: System, tape: Tape, bar: Adjoint, slot: int, step: int) -> None:
    """Pass the derivative for the predicted covariance to the predictor and the covariance before."""
    size = system.size
    predictor = system.predictors[stage(system, step)]
    predictor_bar = bar.predictors[stage(system, step)]
    newest = tape.covariances[row_start(slot, 0, size) :]
    newest_bar = bar.vector
    variance_bar = bar.covariance[0, 0] / 2
    bar.innovation_variances[stage(system, step)] += variance_bar
    for j in range(size):
        newest_bar[j] = bar.covariance[0, j + 1] + variance_bar * predictor[j]
    times_covariance(tape, slot + 1, newest_bar, bar.product, size)
    for i in range(size):
        predictor_bar[i] += variance_bar * newest[i + 1] + bar.product[i]
        own_bar = newest_bar[i]
        own_weight = predictor[i]
        for j in range(size):
            bar.covariance[i, j] = (
                bar.covariance[i + 1, j + 1] + own_bar * predictor[j] + own_weight * newest_bar[j]
            )


@inlined
def means_reverse(system: System, tape: Tape, bar: Adjoint, slot: int, step: int) -> None:
    """Pass the derivatives for the errors and the state to θ, the predictor and the state before."""
    predictor = system.predictors[stage(system, step)]
    predictor_bar = bar.predictors[stage(system, step)]
    for c in range(len(bar.state)):
        state = tape.means[c, np.uintp(slot) :]
        state_bar = bar.state[c]
        error_bar = bar.errors[c, np.uintp(slot)]
        for j in range(system.q + 1):
            state_bar[j] -= error_bar * system.theta[j]
            bar.theta[j] -= error_bar * state[j]
        newest_bar = state_bar[0]
        for j in range(system.size):
            predictor_bar[j] += newest_bar * state[j + 1]
            state_bar[j] = state_bar[j + 1] + newest_bar * predictor[j]


@inner
def reverse_block(system: System, tape: Tape, bar: Adjoint, first_step: int, steps: int) -> None:
    """Run `filter_block` backwards. The derivatives for the errors and their variances become total ones."""
    size = system.size
    for slot in range(steps):
        step = first_step + steps - 1 - slot
        observed = tape.weights[slot] != 0
        was_settled = tape.settled[slot + 1]
        if was_settled and observed:
            correct_settled(tape, slot, -1.0)
            for c in range(len(bar.state)):
                bar.errors[c, slot] += bar.state[c, 0]
            means_reverse(system, tape, bar, slot, step)
            continue
        if observed:
            correct(tape, slot, -tape.weights[slot], size)
            correct_reverse(tape, bar, slot, size)
            gain_reverse(system, tape, bar, slot)
        else:
            bar.shifts[slot] = short_dot(tape.gains[slot], bar.state[len(bar.state) - 1], size)
        means_reverse(system, tape, bar, slot, step)
        covariance_reverse(system, tape, bar, slot, step)
        if was_settled:
            for i in range(size):
                for j in range(size):
                    bar.covariance[i, j] = 0.0
