"""Climb a compiled log density to a mode, by BFGS. From Python each call would cost ten times as much."""

from typing import NamedTuple

import numpy as np

from armaspec.compiled.caching import inner, kernel
from armaspec.compiled.density import Callback, CompiledDensity, density_at, in_slices
from armaspec.process.kernels.vectors import add_scaled, dot, fill
from armaspec.types import Matrix, Vector

MAX_STEPS = 300
# In the free parameters, where a longer step would leap to the boundary.
MAX_STEP_LENGTH = 1.0
# Twice the gain that the next step promises: the mode is then within 0.003 standard deviations.
CONVERGED = 1e-5
# The line search: the share of the promised gain that a step must bring, and how it shortens.
SUFFICIENT_GAIN = 1e-4
SHORTENING = 0.3
MIN_STEP_SHARE = 1e-10


class Climbs(NamedTuple):
    """Where each climb ended, and the log density there."""

    points: Matrix
    logp: Vector


class Room(NamedTuple):
    """Scratch space. ``inverse`` is the estimate of the inverse curvature."""

    inverse: Matrix
    slope: Vector
    direction: Vector
    trial: Vector
    trial_slope: Vector
    spare: Vector


@inner
def search_line(callback: Callback, point: Vector, value: float, promise: float, room: Room) -> float:
    """Shorten ``direction`` until the ``trial`` at its end gains enough. Returns the log density there."""
    size = len(point)
    share = min(1.0, MAX_STEP_LENGTH / np.sqrt(dot(room.direction, room.direction, size)))
    reached = -np.inf
    while share > MIN_STEP_SHARE:
        for i in range(size):
            room.trial[i] = point[i] + share * room.direction[i]
        reached = density_at(callback, room.trial, room.trial_slope, room.spare)
        if reached > value + SUFFICIENT_GAIN * share * promise:
            break
        share *= SHORTENING
    for i in range(size):
        room.direction[i] *= share
    return reached


@inner
def update_inverse(inverse: Matrix, step: Vector, change: Vector, bent: Vector) -> None:
    """BFGS, for a step along which the slope fell by ``change``."""
    size = len(step)
    bend = dot(step, change, size)
    if bend <= 0:
        # The density curves upward here, so longer steps are safe.
        for i in range(size):
            add_scaled(inverse[i], 1.0, inverse[i], size)
        return
    for i in range(size):
        bent[i] = dot(inverse[i], change, size)
    stretch = (1 + dot(change, bent, size) / bend) / bend
    for i in range(size):
        add_scaled(inverse[i], stretch * step[i] - bent[i] / bend, step, size)
        add_scaled(inverse[i], -step[i] / bend, bent, size)


@inner
def climb_one(callback: Callback, point: Vector, information: float, room: Room) -> float:
    """Move ``point`` uphill. Returns the log density where it ends."""
    size = len(point)
    value = density_at(callback, point, room.slope, room.spare)
    for i in range(size):
        fill(room.inverse[i], 0.0, size)
        room.inverse[i, i] = 1 / information
    for _ in range(MAX_STEPS if np.isfinite(value) else 0):
        for i in range(size):
            room.direction[i] = dot(room.inverse[i], room.slope, size)
        promise = dot(room.direction, room.slope, size)
        if not promise > CONVERGED:
            break
        reached = search_line(callback, point, value, promise, room)
        if not reached > value:
            break
        value = reached
        change = room.trial
        for i in range(size):
            point[i] = room.trial[i]
            change[i] = room.slope[i] - room.trial_slope[i]
            room.slope[i] = room.trial_slope[i]
        update_inverse(room.inverse, room.direction, change, room.spare)
    return value


@kernel
def climb_rows(callback: Callback, points: Matrix, values: Vector, information: float) -> None:
    """Move each row uphill, and put its log density in ``values``."""
    size = points.shape[1]
    vectors = np.zeros((4, size))
    # The spare vector also holds the density's value, so it has an entry even without a parameter.
    room = Room(np.zeros((size, size)), vectors[0], vectors[1], vectors[2], vectors[3], np.zeros(size + 1))
    for row in range(len(points)):
        values[row] = climb_one(callback, points[row], information, room)


def climb(density: CompiledDensity, starts: Matrix, information: float) -> Climbs:
    """From each row of ``starts``. ``information`` is the rough curvature."""
    points = np.array(starts, dtype=float, order="C")
    values = np.empty(len(points))
    in_slices(lambda rows: climb_rows(density.callback, points[rows], values[rows], information), len(points))
    return Climbs(points, values)
