"""More draws from a few, by the preconditioned Crank-Nicolson move.

It turns a point about the centre of a normal approximation, toward a fresh draw of it. The move keeps the
posterior whatever the approximation, and is accepted often in any dimension if that is fair. It needs no
gradient, so in hundreds of dimensions it costs a twentieth of a draw by NUTS.
"""

from typing import NamedTuple

import numpy as np

from armaspec.interrupts import check_interrupt
from armaspec.sampling.chains import Chains
from armaspec.sampling.density import Evaluation, LogDensity
from armaspec.sampling.tuning import TUNING
from armaspec.types import Array, Matrix, Vector


class Normal(NamedTuple):
    """Its covariance is ``basis @ basis.T``. ``misfit`` is the spread of the log weights of its draws."""

    centre: Vector
    basis: Matrix
    misfit: float

    @property
    def angle(self) -> float:
        """Of a turn. A right angle is an independent draw."""
        return float(np.pi / 2 * min(1.0, TUNING.misfit_for_right_angle / max(self.misfit, 1e-9)))

    @property
    def turns_for_a_draw(self) -> int:
        """Enough for an effective sample size of about a third of the draws."""
        return int(np.ceil(0.5 + self.misfit**2))


class Walkers(NamedTuple):
    """Points, the same in the normal's standard units, and the density there."""

    points: Matrix
    standard: Matrix
    evaluation: Evaluation

    def replaced(self, rows: Array, other: "Walkers") -> "Walkers":
        """With the other's where ``rows`` is true."""

        def pick(own: Array, theirs: Array) -> Array:
            return np.where(rows.reshape(-1, *[1] * (own.ndim - 1)), theirs, own)

        evaluation = Evaluation(*map(pick, self.evaluation, other.evaluation))
        return Walkers(pick(self.points, other.points), pick(self.standard, other.standard), evaluation)

    @property
    def log_weights(self) -> Vector:
        """Of the density over the normal."""
        return self.evaluation.logp + np.vecdot(self.standard, self.standard) / 2


def accepted(log_ratios: Vector, rng: np.random.Generator) -> Array:
    """Metropolis's rule."""
    return log_ratios > -rng.exponential(size=len(log_ratios))


def turned(density: LogDensity, walkers: Walkers, normal: Normal, rng: np.random.Generator) -> Walkers:
    """After as many turns as make a draw."""
    for _ in range(normal.turns_for_a_draw):
        check_interrupt()
        noise = rng.standard_normal(walkers.standard.shape)
        standard = np.cos(normal.angle) * walkers.standard + np.sin(normal.angle) * noise
        points = normal.centre + standard @ normal.basis.T
        offers = Walkers(points, standard, density.evaluate(points))
        walkers = walkers.replaced(accepted(offers.log_weights - walkers.log_weights, rng), offers)
    return walkers


def turned_by_stand_in(
    density: LogDensity, walkers: Walkers, normal: Normal, rng: np.random.Generator
) -> Walkers:
    """Turn under the stand-in, and accept the result by the posterior's ratio to it."""
    before = walkers._replace(evaluation=density.guide.evaluate(walkers.points))
    after = turned(density.guide, before, normal, rng)
    offers = after._replace(evaluation=density.evaluate(after.points))
    gain = offers.evaluation.logp - walkers.evaluation.logp
    return walkers.replaced(accepted(gain - after.evaluation.logp + before.evaluation.logp, rng), offers)


def multiplied(
    density: LogDensity, chains: Chains, normal: Normal, count: int, rng: np.random.Generator
) -> Chains:
    """Each draw, followed by ``count`` − 1 more that descend from it and repeat its statistics."""
    standard = np.linalg.solve(normal.basis, (chains.points - normal.centre).T).T
    walkers = Walkers(chains.points, standard, chains.evaluation)
    step = turned_by_stand_in if density.stand_in and normal.turns_for_a_draw > 1 else turned
    generations = []
    for generation in range(count):
        if generation:
            walkers = step(density, walkers, normal, rng)
        jumped = {"jumped": np.any(walkers.points != chains.points, axis=1)}
        # A divergence is counted once.
        diverging = {"diverging": chains.statistics["diverging"] & (generation == 0)}
        generations.append(Chains(walkers.points, walkers.evaluation, chains.statistics | jumped | diverging))
    return Chains.joined(generations).take(np.arange(count * len(standard)).reshape(count, -1).T.ravel())
