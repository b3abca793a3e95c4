"""Let NUTS's draws jump between modes.

NUTS needs thousands of steps to pass from one narrow mode to another. A Metropolis move to a point drawn
from a fitted mixture passes at once. It keeps the posterior only if the mixture was not fitted to the draw
that it moves, so the draws are split in two, and each half in turn is moved by what the other half teaches.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from armaspec.sampling.density import LogDensity
from armaspec.sampling.mixture import Mixture
from armaspec.sampling.modes import climbed
from armaspec.sampling.proposal import Proposal, adapt, batch_for, patches, weigh
from armaspec.sampling.tuning import TUNING
from armaspec.threads import Workers
from armaspec.types import Array, Matrix, Vector

# Evaluating fewer points than this at a time is mostly overhead.
MIN_OFFERS_AT_ONCE = 2000
# The weight of the components that are put where the mixture has missed known draws.
PATCH_SHARE = 0.15
# A fixed number, so that the draws do not depend on the cores.
PIECES = 2


class Jumped(NamedTuple):
    """The points after their jumps, and the log importance weights of all that were offered."""

    points: Matrix
    offered: Vector


class Pass(NamedTuple):
    """The draws after one pass.

    Attributes
    ----------
    unsettled
        The share of the posterior that the jumps were too few to bring to its true weight. R-hat cannot see
        it, since every chain misses it alike.
    proposals
        For each half of the draws, the mixture that the other half has taught.
    """

    points: Matrix
    moved: Array
    unsettled: float
    proposals: list[Proposal]


def passes(
    density: LogDensity,
    mixture: Mixture,
    start: Matrix,
    lengths: tuple[int, ...],
    workers: Workers,
    rng: np.random.Generator,
) -> Iterator[Pass]:
    """Passes of so many jumps each, for as long as the caller asks. ``mixture`` must not know the draws."""
    points = start
    for number, length in enumerate(lengths):
        halves = np.array_split(points, 2)
        proposals = []
        unsettled = 0.0
        for own, other in [(0, 1), (1, 0)]:
            proposal = learn(density, mixture, halves[other], number, rng)
            jumps = length // 2 if proposal.efficiency > TUNING.good_efficiency else length
            if density.move:
                jumps = min(jumps, TUNING.jumps_beside_moves)
            found = stir(density, proposal.mixture, halves[own], halves[other], length, jumps, workers, rng)
            halves[own] = found.points
            proposals.append(proposal)
            unsettled += out_of_reach(found.offered, jumps) / 2
        before = points
        points = np.concatenate(halves)
        if density.move and number > 0:
            # The model's move reaches what the mixture cannot, so the test is whether anything still changes.
            unsettled = min(unsettled, drift(density, before, points))
        moved = np.any(points != start, axis=1)
        yield Pass(points, moved, max(unsettled, 1 - float(moved.mean())), proposals)


def learn(
    density: LogDensity, mixture: Mixture, examples: Matrix, earlier_passes: int, rng: np.random.Generator
) -> Proposal:
    """Each pass starts again from ``mixture``, since the last one's result knows the draws to be moved."""
    if earlier_passes:
        missed = np.argsort(-weigh(density, mixture, examples))[: earlier_passes * TUNING.new_components // 2]
        tops = climbed(density.guide, examples[missed]).points
        mixture = mixture.joined(patches(density, np.concatenate([examples[missed], tops])), PATCH_SHARE)
    rounds = 1 if density.move else TUNING.refitting_rounds + earlier_passes
    return adapt(density, mixture, rounds, batch_for(len(examples)), rng, examples)


def stir(
    density: LogDensity,
    mixture: Mixture,
    points: Matrix,
    examples: Matrix,
    moves: int,
    jumps: int,
    workers: Workers,
    rng: np.random.Generator,
) -> Jumped:
    """Offer each point the model's own ``moves``, if it has any, and then ``jumps`` to the mixture."""
    if density.move:
        points = density.move(points, examples, moves, rng)

    def jump_piece(piece: Matrix, own_rng: np.random.Generator) -> Jumped:
        return jump(density, mixture, piece, jumps, own_rng)

    pieces = workers.map(jump_piece, np.array_split(points, PIECES), rng.spawn(PIECES))
    return Jumped(*(np.concatenate(field) for field in zip(*pieces, strict=True)))


def jump(
    density: LogDensity, mixture: Mixture, points: Matrix, jumps: int, rng: np.random.Generator
) -> Jumped:
    """The independence Metropolis move, ``jumps`` times for each point."""
    points = points.copy()
    current = weigh(density, mixture, points)
    offered = np.empty((jumps, len(points)))
    batches = math.ceil(offered.size / max(len(points), MIN_OFFERS_AT_ONCE))
    for rows in np.array_split(offered, batches):
        offers = mixture.draw(rows.size, rng)
        rows[:] = weigh(density, mixture, offers).reshape(rows.shape)
        for offer, log_weights in zip(offers.reshape(*rows.shape, density.size), rows, strict=True):
            taken = log_weights - current > -rng.exponential(size=len(points))
            points[taken] = offer[taken]
            current[taken] = log_weights[taken]
    return Jumped(points, offered.ravel())


def out_of_reach(log_weights: Vector, jumps: int) -> float:
    """A point of relative importance weight w is left, or reached, about once in w jumps."""
    weights = np.exp(log_weights - log_weights.max())
    weights = weights[weights > 0] / weights.mean()
    with np.errstate(over="ignore"):
        return float(np.sum(weights * np.exp(-jumps / weights)) / len(log_weights))


def drift(density: LogDensity, before: Matrix, after: Matrix) -> float:
    """The largest change of a mean, in posterior standard deviations, beyond what chance explains."""
    first, second = (
        np.c_[density.watched(points), density.evaluate(points).logp] for points in (before, after)
    )
    change = (second - first) / second.std(axis=0)
    beyond_chance = np.abs(change.mean(axis=0)) - 2 * change.std(axis=0) / np.sqrt(len(change))
    return float(max(0, beyond_chance.max()))
