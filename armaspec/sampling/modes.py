"""The modes of a density, each with its normal approximation: where chains start and how they move."""

from typing import NamedTuple

import numpy as np

from armaspec.errors import InputError
from armaspec.sampling.climbing import Climbs, climb
from armaspec.sampling.density import LogDensity
from armaspec.sampling.tuning import TUNING
from armaspec.types import Array, Matrix, Vector

# In standard deviations: short enough for the curvature to be constant, and long beside rounding error.
DIFFERENCE_STEP = 1e-3
NEWTON_STEPS = 3


class Mode(NamedTuple):
    """The normal approximation has covariance ``basis @ basis.T`` and integral ``exp(log_mass)``."""

    point: Vector
    logp: float
    basis: Matrix
    log_mass: float

    @classmethod
    def at(cls, point: Vector, logp: float, basis: Matrix) -> "Mode":
        """With its mass worked out."""
        log_volume = np.linalg.slogdet(basis).logabsdet + len(point) * np.log(2 * np.pi) / 2
        return cls(point, float(logp), basis, float(logp + log_volume))


def climbed(density: LogDensity, starts: Matrix) -> Climbs:
    """Climb from each row of ``starts``."""
    return climb(density.compiled, starts, density.information)


def distinct_modes(density: LogDensity, climbs: Climbs) -> list[Mode]:
    """Those ends of climbs that are a standard deviation apart and may carry mass, heaviest first."""
    points, values = climbs
    if not np.isfinite(values).any():
        raise InputError("The posterior density is not finite at any starting point. Check the prior.")
    modes: list[Mode] = []
    left = values > values.max() - TUNING.negligible_mode - density.size
    while left.any() and len(modes) < TUNING.max_modes:
        best = np.where(left, values, -np.inf).argmax()
        (basis,) = local_bases(density, points[best][None])
        modes.append(Mode.at(points[best], values[best], basis))
        left &= np.linalg.norm(np.linalg.solve(basis, (points - points[best]).T), axis=0) > 1
    modes.sort(key=lambda mode: -mode.log_mass)
    return [mode for mode in modes if mode.log_mass > modes[0].log_mass - TUNING.negligible_mode]


def gradients(density: LogDensity, points: Array) -> Array:
    """For points of shape (..., size)."""
    rows = points.reshape(int(np.prod(points.shape[:-1])), density.size)
    return density.compiled.values_and_gradients(rows)[1].reshape(points.shape)


def local_bases(density: LogDensity, points: Matrix) -> Array:
    """For each point, a square root of the inverse curvature, from differences of the gradient."""
    step = DIFFERENCE_STEP / np.sqrt(density.information)
    shifts = step * np.eye(density.size)
    slopes = gradients(density, np.array([points[:, None] - shifts, points[:, None] + shifts]))
    before, after = np.nan_to_num(slopes, posinf=0, neginf=0)
    scales = density.scales
    hessians = (before - after) / (2 * step) * np.outer(scales, scales)
    curvatures, axes = np.linalg.eigh((hessians + hessians.mT) / 2)
    return scales[:, None] * axes / np.sqrt(np.maximum(np.abs(curvatures), TUNING.min_curvature))[:, None, :]


def polished(density: LogDensity, mode: Mode) -> Vector:
    """The mode's point to full precision: a climb stops within a small share of a standard deviation."""
    point = mode.point
    for _ in range(NEWTON_STEPS):
        step = gradients(density, point) @ mode.basis
        if not np.linalg.norm(step) < 1:
            break
        point = point + mode.basis @ step
    return point


def normal_draws(
    density: LogDensity, mode: Mode, count: int, rng: np.random.Generator
) -> tuple[Matrix, float]:
    """Draws of the normal approximation where the density is finite, and the spread of their log weights."""
    noise = rng.standard_normal((count, mode.basis.shape[1]))
    points = mode.point + noise @ mode.basis.T
    log_weights = density.evaluate(points).logp + np.vecdot(noise, noise) / 2
    inside = np.isfinite(log_weights)
    if inside.sum() < count / 10:
        return np.vstack([mode.point, points[inside]]), np.inf
    return points[inside], float(np.std(log_weights[inside]))
