"""The modes of a posterior, each with its normal approximation: where chains start and how they move."""

from typing import NamedTuple

import numpy as np

from armaspec.errors import InputError
from armaspec.models.target import Target
from armaspec.process.kernels.callbacks import climb
from armaspec.process.polynomials import step_down, step_up
from armaspec.types import Array

# The prior alone curves about this much in x, so a flatter direction is an artefact of a ridge.
LEAST_CURVATURE = 0.25
NEGLIGIBLE = 12.0
MOST_MODES = 12
STEPS = 300
PILOT_LENGTH = 2000


class Mode(NamedTuple):
    """The normal approximation has covariance ``basis @ basis.T`` and integral ``exp(log_mass)``."""

    x: Array
    logp: float
    basis: Array
    log_mass: float


def find_modes(target: Target, rng: np.random.Generator, starts: Array | None = None) -> list[Mode]:
    """Distinct modes that may carry mass, heaviest first."""
    if starts is None:
        starts = default_starts(target, rng)
    points, values = np.array(starts, dtype=float, order="C"), np.empty(len(starts))
    climb(target.function.address, target.table, points, values, float(target.data.dof), STEPS)
    if not np.isfinite(values).any():
        raise InputError("The posterior density is not finite at any starting point. Check the prior.")
    modes: list[Mode] = []
    for index in np.argsort(-values, kind="stable"):
        if values[index] < values.max() - NEGLIGIBLE - target.size or len(modes) == MOST_MODES:
            break
        if all(np.linalg.norm(np.linalg.solve(mode.basis, points[index] - mode.x)) > 1 for mode in modes):
            modes.append(normal_approximation(target, points[index], values[index]))
    modes.sort(key=lambda mode: -mode.log_mass)
    return [mode for mode in modes if mode.log_mass > modes[0].log_mass - NEGLIGIBLE]


def normal_approximation(target: Target, x: Array, logp: float) -> Mode:
    step = 1e-3 / np.sqrt(target.data.dof)
    shifts = step * np.eye(target.size)
    gradients = target.evaluate(np.concatenate([x - shifts, x + shifts])).gradient
    hessian = np.nan_to_num(gradients[: target.size] - gradients[target.size :], posinf=0, neginf=0) / (2 * step)
    curvatures, axes = np.linalg.eigh((hessian + hessian.T) / 2)
    scales = np.maximum(curvatures, LEAST_CURVATURE) ** -0.5
    return Mode(x, float(logp), axes * scales, float(logp + np.log(np.sqrt(2 * np.pi) * scales).sum()))


def default_starts(target: Target, rng: np.random.Generator) -> Array:
    """A pure AR posterior has one mode in practice. Others get a start near it, and many more."""
    pilot = np.concatenate([burg(target.data.columns[-1], target.p, target.data.d), np.zeros(target.q)])
    centre = target.free(0.999 * pilot)
    if target.q == 0:
        return centre[None]
    count = 4 + 2 * target.size + 6 * min(target.p, target.q) ** 2
    spread = rng.normal(size=(count, target.size))
    near = np.concatenate([centre + 0.01 * spread[:1], centre + 0.5 * spread[1 : count // 2]])
    return np.concatenate([near, 0.8 * spread[count // 2 :]])


def burg(series: Array, order: int, d: int) -> Array:
    """Partial autocorrelations of the start of a series, with gaps bridged. Only a starting point."""
    series = series[:PILOT_LENGTH]
    seen = np.flatnonzero(~np.isnan(series))
    ahead = behind = np.diff(np.interp(np.arange(len(series)), seen, series[seen]), d)
    pacf = np.zeros(order)
    for k in range(order):
        ahead, behind = ahead[1:], behind[:-1]
        pacf[k] = 2 * (ahead @ behind) / (ahead @ ahead + behind @ behind + 1e-300)
        ahead, behind = ahead - pacf[k] * behind, behind - pacf[k] * ahead
    return pacf


def with_cancelling_roots(pacf: Array, p: int, extra: int, rng: np.random.Generator) -> Array:
    """A point of order (p + extra, q + extra) beside this one: both polynomials gain almost the same factor."""
    shared = rng.uniform(-0.95, 0.95, extra)
    if extra == 2:
        shared[1] = -rng.uniform(0.6, 0.98)
    grown = []
    for part in (pacf[:p], pacf[p:]):
        factor = step_up(shared * rng.uniform(0.97, 1.0, extra))
        grown.append(step_down(-np.convolve(np.r_[1, -step_up(part)], np.r_[1, -factor])[1:]))
    return np.nan_to_num(np.concatenate(grown))
