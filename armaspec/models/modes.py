"""The modes of a posterior, each with its normal approximation: where chains start and how they move."""

from typing import NamedTuple

import numpy as np

from armaspec.errors import InputError
from armaspec.models.starts import Pilot
from armaspec.models.target import Target
from armaspec.process.kernels.callbacks import climb
from armaspec.types import Array

# The prior alone curves about this much in x, so a flatter direction is an artefact of a ridge.
LEAST_CURVATURE = 0.5
NEGLIGIBLE = 12.0
MOST_MODES = 24
STEPS, SEARCH_MEMORY = 300, 1000


class Mode(NamedTuple):
    """The normal approximation has covariance ``basis @ basis.T`` and integral ``exp(log_mass)``."""

    x: Array
    logp: float
    basis: Array
    log_mass: float


class ModeSearch:
    """Finds the modes of any order, and remembers them: lower orders give the starts of higher ones.

    An order's modes are mostly those of an order below it with one more coefficient near zero, or with
    the same real root, or pair of complex roots, added to both polynomials.
    """

    def __init__(self, target: Target, rng: np.random.Generator) -> None:
        self.target, self.rng, self.pilot = target, rng, Pilot(target.data, rng)
        self.found: dict[tuple[int, int], list[Mode]] = {}

    def modes(self, p: int, q: int) -> list[Mode]:
        if (p, q) not in self.found:
            target = self.target.with_(p=p, q=q)
            starts = target.free(self.starts(p, q))
            reached = (
                self.climbed_cheaply(target, starts) if q and self.pilot.long else climbed(target, starts)
            )
            self.found[p, q] = distinct_modes(target, *reached)
        return self.found[p, q]

    def climbed_cheaply(self, target: Target, starts: Array) -> tuple[Array, Array]:
        """In a long series most climbs would spend their time at the slow end of a ridge, and gain nothing.

        So all stop short of it. The best goes on, unless a lower order already fits as well.
        """
        points, values = climbed(target.with_(longest_memory=SEARCH_MEMORY), starts)
        lower = [modes[0].logp for (p, q), modes in self.found.items() if p <= target.p and q <= target.q]
        further = target.free(self.lines(target.p, target.q))
        if not lower or abs(values.max() - max(lower)) > NEGLIGIBLE:
            further = np.vstack([further, points[target.evaluate(points).logp.argmax()]])
        more_points, more_values = climbed(target, further)
        return np.vstack([points, more_points]), np.r_[values, more_values]

    def best_pacf(self, p: int, q: int) -> Array:
        if q == 0:
            return 0.999 * self.pilot.burg(p)
        return self.target.with_(p=p, q=q).pacf(self.modes(p, q)[0].x)

    def lines(self, p: int, q: int) -> Array:
        if min(p, q) < 2:
            return np.zeros((0, p + q))
        return self.pilot.with_lines(self.best_pacf(p - 2, q - 2), p - 2)

    def starts(self, p: int, q: int) -> Array:
        """As partial autocorrelations. A pure AR posterior has one mode in practice."""
        centre = np.concatenate([self.best_pacf(p, 0), np.zeros(q)])[None]
        if q == 0:
            return centre
        starts = [centre, np.tanh(0.7 * self.rng.normal(size=(1 + p + q, p + q)))]
        if p >= 1:
            starts.append(self.pilot.with_real_root(self.best_pacf(p - 1, q - 1), p - 1))
        if min(p, q) >= 2:
            starts.append(self.pilot.with_complex_roots(self.best_pacf(p - 2, q - 2), p - 2))
        if not self.pilot.long:
            starts.append(self.lines(p, q))
        for lower_p, lower_q, place in [(p - 1, q, p - 1), (p, q - 1, p + q - 1)]:
            if (lower_p, lower_q) in self.found:
                lower = np.array([mode.x for mode in self.found[lower_p, lower_q][:3]])
                starts.append(np.insert(np.tanh(lower), place, 0.0, axis=1))
        # A start exactly on the wall would have no density.
        points = np.concatenate(starts)
        return points * (1 - 1e-3 * self.rng.random(points.shape)) + 1e-5 * self.rng.normal(size=points.shape)


def find_modes(target: Target, rng: np.random.Generator) -> list[Mode]:
    """Distinct modes that may carry mass, heaviest first."""
    return ModeSearch(target, rng).modes(target.p, target.q)


def climbed(target: Target, starts: Array) -> tuple[Array, Array]:
    points, values = np.array(starts, dtype=float, order="C"), np.empty(len(starts))
    climb(target.function.address, target.table, points, values, float(target.data.dof), STEPS)
    return points, values


def distinct_modes(target: Target, points: Array, values: Array) -> list[Mode]:
    if not np.isfinite(values).any():
        raise InputError("The posterior density is not finite at any starting point. Check the prior.")
    modes: list[Mode] = []
    left = values > values.max() - NEGLIGIBLE - target.size
    while left.any() and len(modes) < MOST_MODES:
        best = np.where(left, values, -np.inf).argmax()
        x, (basis,) = points[best], local_bases(target, points[best][None])
        log_volume = np.linalg.slogdet(basis)[1] + target.size * np.log(2 * np.pi) / 2
        modes.append(Mode(x, float(values[best]), basis, float(values[best] + log_volume)))
        left &= np.linalg.norm(np.linalg.solve(basis, (points - x).T), axis=0) > 1
    modes.sort(key=lambda mode: -mode.log_mass)
    return [mode for mode in modes if mode.log_mass > modes[0].log_mass - NEGLIGIBLE]


def local_bases(target: Target, points: Array) -> Array:
    """For each point, a square root of the inverse Hessian, from differences of the gradient."""
    size, step = target.size, 1e-3 / np.sqrt(target.data.dof)
    shifted = points[:, None, None] + step * np.array([-np.eye(size), np.eye(size)])
    gradients = target.gradient(shifted.reshape(2 * size * len(points), size)).reshape(shifted.shape)
    hessians = np.nan_to_num(gradients, posinf=0, neginf=0)
    hessians = (hessians[:, 0] - hessians[:, 1]) / (2 * step)
    curvatures, axes = np.linalg.eigh((hessians + hessians.mT) / 2)
    return axes / np.sqrt(np.maximum(np.abs(curvatures), LEAST_CURVATURE))[:, None, :]
