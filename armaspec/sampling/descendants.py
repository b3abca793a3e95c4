"""More draws from a few of NUTS's, by Metropolis moves that need no gradient.

Each move leans on a *reference*, a density that resembles the posterior. It keeps the posterior however poor
the likeness is, and where that is fair it gives a draw for a tenth of the cost of NUTS or less.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from armaspec.interrupts import check_interrupt
from armaspec.sampling.chains import Chains, Request, run_nuts
from armaspec.sampling.density import Evaluation, LogDensity
from armaspec.sampling.detours import Detour
from armaspec.sampling.jumps import PIECES
from armaspec.sampling.samples import Sample, judged
from armaspec.sampling.tuning import TUNING, Effort
from armaspec.threads import Workers
from armaspec.types import Array, Matrix, Vector


class Reference(Protocol):
    """A density, and offers that are reversible under it."""

    def log_density(self, points: Matrix) -> Vector:
        """At each row, up to a constant."""

    def offer(self, points: Matrix, rng: np.random.Generator) -> Matrix:
        """A new point for each row."""


@dataclass(frozen=True, eq=False)
class Normal:
    """The reference of the preconditioned Crank-Nicolson move, which works in any number of dimensions.

    Its covariance is ``basis @ basis.T``, and ``misfit`` is the spread of the log weights of its draws.
    """

    centre: Vector
    basis: Matrix
    misfit: float

    @cached_property
    def _inverse(self) -> Matrix:
        return np.linalg.inv(self.basis)

    def _standardised(self, points: Matrix) -> Matrix:
        return (points - self.centre) @ self._inverse.T

    def log_density(self, points: Matrix) -> Vector:
        """Without its constant."""
        standard = self._standardised(points)
        return -np.vecdot(standard, standard) / 2

    @property
    def _angle(self) -> float:
        return np.pi / 2 * TUNING.misfit_for_right_angle / max(self.misfit, TUNING.misfit_for_right_angle)

    def offer(self, points: Matrix, rng: np.random.Generator) -> Matrix:
        """Turn each point about the centre, toward a fresh draw. A right angle would reach that draw."""
        fresh = rng.standard_normal(points.shape) @ self.basis.T
        return self.centre + np.cos(self._angle) * (points - self.centre) + np.sin(self._angle) * fresh


@dataclass(frozen=True, eq=False)
class NormalInBlocks(Normal):
    """The axes of the basis come in blocks of these ``sizes``, and each offer moves one block.

    The ``misfit`` is that of the first block, which is turned. Any other is drawn afresh.
    """

    sizes: tuple[int, ...]

    def offer(self, points: Matrix, rng: np.random.Generator) -> Matrix:
        """The block is chosen at random, which keeps the offers reversible."""
        blocks = np.repeat(np.arange(len(self.sizes)), self.sizes)
        is_moved = blocks == rng.integers(len(self.sizes), size=(len(points), 1))
        angles = is_moved * np.where(blocks == 0, self._angle, np.pi / 2)
        standard = np.cos(angles) * self._standardised(points) + np.sin(angles) * rng.standard_normal(
            points.shape
        )
        return self.centre + standard @ self.basis.T


class Descent(NamedTuple):
    """Each of NUTS's draws becomes so many ``draws``, which are ``moves`` offers apart.

    With a ``detour`` the offers are judged by its density, and only their outcome by the posterior.
    """

    reference: Reference
    draws: int
    moves: int
    detour: Detour | None = None


class Walkers(NamedTuple):
    """Points in rows, and the density there."""

    points: Matrix
    evaluation: Evaluation

    def after(self, offers: "Walkers", log_ratios: Vector, rng: np.random.Generator) -> "Walkers":
        """With the offers that Metropolis's rule accepts."""
        taken = log_ratios > -rng.exponential(size=len(log_ratios))

        def pick(own: Array, offered: Array) -> Array:
            return np.where(taken.reshape(-1, *[1] * (own.ndim - 1)), offered, own)

        evaluation = Evaluation(*map(pick, self.evaluation, offers.evaluation))
        return Walkers(pick(self.points, offers.points), evaluation)


def after_moves(
    evaluate: Callable[[Matrix], Evaluation], walkers: Walkers, descent: Descent, rng: np.random.Generator
) -> Walkers:
    """After as many offers as make a draw."""

    def log_weights(own: Walkers) -> Vector:
        return own.evaluation.logp - descent.reference.log_density(own.points)

    for _ in range(descent.moves):
        check_interrupt()
        points = descent.reference.offer(walkers.points, rng)
        offers = Walkers(points, evaluate(points))
        walkers = walkers.after(offers, log_weights(offers) - log_weights(walkers), rng)
    return walkers


def next_generation(
    density: LogDensity, walkers: Walkers, descent: Descent, rng: np.random.Generator
) -> Walkers:
    """One new draw from each."""
    if (detour := descent.detour) is None:
        return after_moves(density.evaluate, walkers, descent, rng)

    def evaluate(points: Matrix) -> Evaluation:
        return Evaluation(detour.logp(points), np.empty((len(points), 0)))

    before = Walkers(walkers.points, evaluate(walkers.points))
    after = after_moves(evaluate, before, descent, rng)
    offers = Walkers(after.points, density.evaluate(after.points))
    gain = offers.evaluation.logp - walkers.evaluation.logp
    return walkers.after(offers, gain - (after.evaluation.logp - before.evaluation.logp), rng)


def with_descendants(
    density: LogDensity, chains: Chains, descent: Descent, workers: Workers, rng: np.random.Generator
) -> Chains:
    """Each draw, followed by those that descend from it and repeat its statistics."""
    workers.tell(description="Multiplying the draws", completed=0, total=PIECES * descent.draws)

    def families(parents: Chains, own_rng: np.random.Generator) -> Chains:
        walkers = Walkers(parents.points, parents.evaluation)
        generations = []
        for generation in range(descent.draws):
            if generation:
                walkers = next_generation(density, walkers, descent, own_rng)
            statistics = parents.statistics | {
                "jumped": np.any(walkers.points != parents.points, axis=1),
                # A move changes the position and leaves the momentum. A divergence is counted once.
                "energy": parents.statistics["energy"] - walkers.evaluation.logp + parents.evaluation.logp,
                "diverging": parents.statistics["diverging"] & (generation == 0),
            }
            generations.append(Chains(*walkers, statistics))
            workers.tell(advance=1)
        rows = np.arange(descent.draws * len(parents.points)).reshape(descent.draws, -1)
        return Chains.joined(generations).take(rows.T.ravel())

    pieces = [
        chains.take(rows) for rows in np.array_split(np.arange(len(chains.points)), PIECES) if len(rows)
    ]
    return Chains.joined(workers.map(families, pieces, rng.spawn(len(pieces))))


def nuts_and_descendants(
    density: LogDensity,
    rough: Matrix,
    basis: Matrix,
    effort: Effort,
    descent: Descent,
    request: Request,
    rng: np.random.Generator,
) -> Sample:
    """NUTS makes a few of the draws, and cheaper moves make the rest from those."""
    request.workers.tell(description="Sampling")
    fewer = replace(request, draws=math.ceil(request.draws / descent.draws))
    chains = run_nuts(density, rough, basis, effort, fewer, rng, descent.detour)
    chains = with_descendants(density, chains, descent, request.workers, rng)
    rows = np.arange(len(chains.points)).reshape(request.chains, -1)[:, : request.draws]
    return judged(density, chains.take(rows.ravel()), request)
