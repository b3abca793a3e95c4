"""The steps of the Kalman filter, for a block of times.

Means and covariances are stored by time, newest first, so nothing is shifted: the state of a step is the
window that starts at its ``slot``, and the one before starts at ``slot + 1``. Once the past determines the
state, the filter is settled, and skips the covariances until the next gap.
"""

from typing import NamedTuple

import numpy as np

from armaspec.compiled.caching import allocating, inlined, inner
from armaspec.process.kernels.state_space import System, stage
from armaspec.types import Array

# A state whose variances sum to less than this is known to rounding error.
SETTLED = 1e-14
NEVER_SETTLED = 0.0
# Up to this size of the state, sums in a register are quicker than vector instructions.
MAX_SMALL_SIZE = 6


class Tape(NamedTuple):
    """All that one block of steps computes. The loose random effects take the first columns."""

    means: Array  # (column, slot)
    covariances: Array  # flat: see `row_start`
    gains: Array  # (slot, size): the covariance of the state with the series
    errors: Array  # (column, slot): of the prediction; at a gap the series counts as 0
    variances: Array  # (slot,): of the errors
    weights: Array  # (slot,): 1 / variance, and 0 at a gap
    settled: Array  # (slot,): whether the step left the state known
    settled_below: float


@allocating
def tape_of(system: System, columns: int, steps: int, settled_below: float) -> Tape:
    """Room for this many columns and steps."""
    size = system.size
    return Tape(
        np.empty((columns, steps + size)),
        np.empty(slot_start(steps + size, size)),
        np.empty((steps, size)),
        np.empty((columns, steps)),
        np.empty(steps),
        np.empty(steps),
        np.empty(steps + 1, np.bool_),
        settled_below,
    )


@inlined
def slot_start(slot: int, size: int) -> int:
    """Where a slot's covariances begin: those with the ``size`` newer slots, itself and as many older."""
    return slot * (2 * size + 1)


@inlined
def row_start(slot: int, i: int, size: int) -> np.uintp:
    """Where row i of the covariance of the state at ``slot`` begins."""
    return np.uintp(slot_start(slot + i, size) + size - i)


@inlined
def short_dot(first: Array, second: Array, length: int) -> float:
    """A sum that ends with entry 0, the newest, for which each step has to wait."""
    total = 0.0
    for j in range(length - 1, -1, -1):
        total += first[np.uintp(j)] * second[np.uintp(j)]
    return total


@inlined
def times_covariance(tape: Tape, slot: int, vector: Array, product: Array, size: int) -> None:
    """Multiply by the covariance of the state. Seasonal models have mostly zeros in ``vector``."""
    if size <= MAX_SMALL_SIZE:
        for i in range(size):
            product[i] = short_dot(tape.covariances[row_start(slot, i, size) :], vector, size)
        return
    for j in range(size):
        product[j] = 0.0
    for i in range(size):
        weight = vector[i]
        if weight != 0:
            row = tape.covariances[row_start(slot, i, size) :]
            for j in range(size):
                product[j] += weight * row[j]


@inlined
def predict_means(system: System, tape: Tape, slot: int, step: int, columns: Array) -> None:
    """Predict W and then the series, in every column."""
    loose = len(system.loose_variances)
    t = step - system.q
    predictor = system.predictors[stage(system, step)]
    for c in range(len(tape.means)):
        state = tape.means[c, np.uintp(slot) :]
        newest = short_dot(predictor, state[1:], system.reach)
        value = 0.0
        if c >= loose and t >= 0:
            value = columns[np.uintp(c - loose), np.uintp(t)]
        elif c == step and c < loose:
            # The column of a random effect is the response to a unit innovation at its own step.
            newest -= 1.0
        state[0] = newest
        known = 0.0 if np.isnan(value) else value
        tape.errors[c, np.uintp(slot)] = known - short_dot(system.theta, state, system.q + 1)


@inlined
def predict_covariance(system: System, tape: Tape, slot: int, step: int) -> None:
    """Add W's newest value to the covariance, and find the gain and the variance of the error."""
    size = system.size
    predictor = system.predictors[stage(system, step)]
    newest = tape.covariances[row_start(slot, 0, size) :]
    times_covariance(tape, slot + 1, predictor, newest[1:], size)
    newest[0] = system.variances[stage(system, step)] + short_dot(predictor, newest[1:], system.reach)
    for i in range(1, size):
        tape.covariances[row_start(slot, i, size)] = newest[i]
    gain = tape.gains[np.uintp(slot)]
    times_covariance(tape, slot, system.theta, gain, size)
    tape.variances[np.uintp(slot)] = short_dot(system.theta, gain, system.q + 1)


@inlined
def correct(tape: Tape, slot: int, weight: float, size: int) -> None:
    """Condition the state on an observation. The opposite weight undoes that."""
    gain = tape.gains[np.uintp(slot)]
    for c in range(len(tape.means)):
        state = tape.means[c, np.uintp(slot) :]
        pull = weight * tape.errors[c, np.uintp(slot)]
        for i in range(size):
            state[i] += pull * gain[i]
    for i in range(size):
        row = tape.covariances[row_start(slot, i, size) :]
        own = gain[i]
        for j in range(size):
            # Grouped so that the covariance stays symmetric to the last bit.
            row[j] -= weight * (own * gain[j])


@inlined
def correct_settled(tape: Tape, slot: int, weight: float) -> None:
    """`correct` for a known past, where the error is the innovation of W."""
    for c in range(len(tape.means)):
        tape.means[c, np.uintp(slot)] += weight * tape.errors[c, np.uintp(slot)]


@inlined
def total_variance(tape: Tape, slot: int, size: int) -> float:
    """The trace of the state's covariance."""
    total = 0.0
    for i in range(size):
        total += abs(tape.covariances[row_start(slot + i, 0, size)])
    return total


@inlined
def clear_covariance(covariances: Array, slot: int, size: int) -> None:
    """Write out the zeros that a settled filter skips."""
    for i in range(size):
        row = covariances[row_start(slot, i, size) :]
        for j in range(size):
            row[j] = 0.0


@inner
def filter_block(system: System, tape: Tape, columns: Array, first_step: int, steps: int) -> None:
    """Go from the state at slot ``steps`` to that at slot 0. The last of ``columns`` is NaN at gaps."""
    series = columns[len(columns) - 1]
    for i in range(steps):
        slot = steps - 1 - i
        step = first_step + i
        now = np.uintp(slot)
        observed = step >= system.q and not np.isnan(series[np.uintp(step - system.q)])
        was_settled = tape.settled[np.uintp(slot + 1)]
        predict_means(system, tape, slot, step, columns)
        if was_settled and observed:
            correct_settled(tape, slot, 1.0)
            tape.variances[now] = tape.weights[now] = 1.0
            tape.settled[now] = True
            continue
        if was_settled:
            clear_covariance(tape.covariances, slot + 1, system.size)
        predict_covariance(system, tape, slot, step)
        tape.weights[now] = 0.0
        if observed:
            tape.weights[now] = 1 / tape.variances[now]
            correct(tape, slot, tape.weights[now], system.size)
        tape.settled[now] = step >= system.p and total_variance(tape, slot, system.size) < tape.settled_below
