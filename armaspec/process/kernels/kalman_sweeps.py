"""The Kalman filter over a whole series, in blocks, so that its memory does not grow with the length.

The forward sweep keeps the state between blocks. The reverse sweep computes each block again from there.
"""

from typing import NamedTuple

import numpy as np

from armaspec.compiled.caching import allocating, inner
from armaspec.process.kernels.kalman_forward import Tape, filter_block, slot_start, tape_of
from armaspec.process.kernels.kalman_reverse import Adjoint, reverse_block
from armaspec.process.kernels.least_squares import Regression, add_rows, regression_of
from armaspec.process.kernels.recursions import VANISHED
from armaspec.process.kernels.state_space import System
from armaspec.process.kernels.vectors import add_scaled
from armaspec.types import Array

# About a megabyte, which stays in the cache and which the allocator reuses without page faults.
TAPE_VALUES = 2**17
# A block has at least this many steps for each entry of the state, so that saving the state costs little.
MIN_STEPS_PER_ENTRY = 16
# Variances are multiplied up to this before one logarithm is taken of them all.
MAX_PRODUCT = 1e100
# The degrees of freedom that stand for σ = 1.
KNOWN_SIGMA = 0.0


class Filter(NamedTuple):
    """A system, its data, a tape of one block, and the state before each block and after the last."""

    system: System
    columns: Array
    tape: Tape
    saved_means: Array
    saved_covariances: Array
    saved_settled: Array
    blocks: int


@allocating
def filter_of(system: System, columns: Array, settled_below: float) -> Filter:
    """``columns`` has a row for each regressor, and then the series, which is NaN at its gaps."""
    size = system.size
    count = len(system.loose_variances) + len(columns)
    total = system.q + columns.shape[1]
    values_per_step = 3 * size + 4 * count + 6
    steps = max(1, min(total, max(TAPE_VALUES // values_per_step, MIN_STEPS_PER_ENTRY * size)))
    blocks = -(-total // steps)
    return Filter(
        system,
        columns,
        tape_of(system, count, steps, settled_below),
        np.zeros((blocks + 1, count, size)),
        np.zeros((blocks + 1, slot_start(size, size))),
        np.zeros(blocks + 1, np.bool_),
        blocks,
    )


@inner
def span(kalman: Filter, block: int) -> tuple[int, int]:
    """A block's first step, and its number of steps."""
    length = len(kalman.tape.weights)
    first_step = block * length
    return first_step, min(length, kalman.system.q + kalman.columns.shape[1] - first_step)


@inner
def copy_state(target: Array, source: Array, length: int) -> None:
    """Copy the first entries, and drop those that have died away."""
    for i in range(length):
        target[i] = 0.0 if abs(source[i]) < VANISHED else source[i]


@inner
def run_block(kalman: Filter, block: int) -> None:
    """Fill the tape from the state saved before this block, and save the state after it."""
    tape = kalman.tape
    size = kalman.system.size
    count = len(tape.means)
    window = slot_start(size, size)
    first_step, steps = span(kalman, block)
    for c in range(count):
        copy_state(tape.means[c, steps:], kalman.saved_means[block, c], size)
    copy_state(tape.covariances[slot_start(steps, size) :], kalman.saved_covariances[block], window)
    tape.settled[steps] = kalman.saved_settled[block]
    filter_block(kalman.system, tape, kalman.columns, first_step, steps)
    for c in range(count):
        copy_state(kalman.saved_means[block + 1, c], tape.means[c], size)
    kalman.saved_settled[block + 1] = tape.settled[0]
    if not tape.settled[0]:
        copy_state(kalman.saved_covariances[block + 1], tape.covariances, window)


@allocating
def prior_regression(kalman: Filter, precision: float) -> Regression:
    """Before any data: the loose effects have their own variances, and the regressors this precision."""
    count = len(kalman.tape.means)
    regression = regression_of(count)
    loose_variances = kalman.system.loose_variances
    for c in range(count - 1):
        regression.pivots[c] = 1 / loose_variances[c] if c < len(loose_variances) else precision
    return regression


@allocating
def forward_sweep(kalman: Filter, regression: Regression) -> float:
    """Add all errors to ``regression``. Returns the sum of the logarithms of their variances."""
    tape = kalman.tape
    log_variances = 0.0
    product = 1.0
    for block in range(kalman.blocks):
        run_block(kalman, block)
        _, steps = span(kalman, block)
        add_rows(regression, tape.errors, tape.weights, steps)
        for slot in range(steps):
            product *= tape.variances[slot] if tape.weights[slot] != 0 else 1.0
            if not 0 < product < MAX_PRODUCT:
                log_variances += np.log(product)
                product = 1.0
    return log_variances + np.log(product)


@allocating
def pivot_slopes(regression: Regression, dof: float) -> Array:
    """Twice the derivative of the log-likelihood for each pivot. ``dof`` is 0 for σ = 1."""
    slopes = np.empty(len(regression.pivots))
    last = len(slopes) - 1
    for a in range(last):
        slopes[a] = -1 / regression.pivots[a]
    slopes[last] = -dof / regression.pivots[last] if dof > 0 else -1.0
    return slopes


@inner
def seed_block(tape: Tape, bar: Adjoint, orthogonaliser: Array, slopes: Array, steps: int) -> None:
    """Start the derivatives for a block's errors and variances with what the regression gives directly."""
    # Each pivot is a minimum over the orthogonaliser, so that counts as fixed.
    for slot in range(steps):
        bar.variances[slot] = -tape.weights[slot] / 2
    for a in range(len(slopes)):
        own = bar.errors[a]
        for slot in range(steps):
            own[slot] = tape.errors[a, slot]
        for b in range(a):
            add_scaled(own, orthogonaliser[a, b], tape.errors[b], steps)
        slope = slopes[a]
        for slot in range(steps):
            weighted = tape.weights[slot] * own[slot]
            bar.variances[slot] -= slope * weighted * weighted / 2
            own[slot] = slope * weighted
        for b in range(a):
            add_scaled(bar.errors[b], orthogonaliser[a, b], own, steps)


@inner
def rewind_block(kalman: Filter, bar: Adjoint, orthogonaliser: Array, slopes: Array, block: int) -> None:
    """Take the derivatives back through one block. Call it after `forward_sweep`, last block first."""
    if block < kalman.blocks - 1:
        run_block(kalman, block)
    first_step, steps = span(kalman, block)
    seed_block(kalman.tape, bar, orthogonaliser, slopes, steps)
    reverse_block(kalman.system, kalman.tape, bar, first_step, steps)


@inner
def data_slots(kalman: Filter, block: int) -> tuple[int, int]:
    """The time in the series of a block's slot 0, and how many of its slots are not before the data."""
    first_step, steps = span(kalman, block)
    newest = first_step + steps - 1 - kalman.system.q
    return newest, max(0, min(steps, newest + 1))
