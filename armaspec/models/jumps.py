"""Let NUTS's draws jump between modes.

An over-fitted ARMA posterior has a narrow mode wherever a cancelling pair of roots can fit a bump of the
periodogram, and NUTS needs thousands of steps to pass from one to another. A Metropolis move to a point
drawn from a fitted mixture passes at once, and leaves the posterior exactly as it is.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from armaspec.models import pairs
from armaspec.models.mixture import Mixture
from armaspec.models.modes import climbed
from armaspec.models.nuts import Workers
from armaspec.models.proposal import (
    GOOD_EFFICIENCY,
    NEW_COMPONENTS,
    Proposal,
    adapt,
    batch_for,
    patches,
    weigh,
)
from armaspec.models.target import Target
from armaspec.process.polynomials import to_coefficients
from armaspec.types import Array

SWEEPS_BESIDE_PAIRS = 6


class Pass(NamedTuple):
    """``unsettled`` is the share of the posterior that the sweeps were too few to bring to its true weight.

    R-hat cannot see that share, since every chain misses it alike.
    """

    x: Array
    moved: Array
    unsettled: float
    proposal: Proposal


def passes(
    target: Target,
    mixture: Mixture,
    x: Array,
    lengths: tuple[int, ...],
    workers: Workers,
    rng: np.random.Generator,
) -> Iterator[Pass]:
    """Passes of so many sweeps each, learning in between, for as long as the caller asks for more."""
    shape, x, paired = x.shape[:2], x.reshape(-1, target.size), pairs.applies(target)
    start = x
    for number, sweeps in enumerate(lengths):
        before = x
        if paired:
            x = stir_pairs(target, x, sweeps, workers, rng)
        proposal = adapt(target, mixture, 2 if paired else 4, batch_for(len(x)), rng, x)
        if proposal.efficiency > GOOD_EFFICIENCY:
            sweeps //= 2
        sweeps = min(sweeps, SWEEPS_BESIDE_PAIRS) if paired else sweeps
        results = workers.map(
            lambda half, own, mixture=proposal.mixture, sweeps=sweeps: jump(
                target, mixture, half, sweeps, own
            ),
            np.array_split(x, 2),
            rng.spawn(2),
        )
        x, current, offered = (np.concatenate(part) for part in zip(*results, strict=True))
        unsettled = out_of_reach(offered, sweeps)
        if paired and number > 0:
            # The pairs' move reaches what the mixture cannot, so the test is whether anything still changes.
            unsettled = min(unsettled, drift(target, before, x))
        moved = np.any(x != start, axis=1)
        yield Pass(
            x.reshape(*shape, -1), moved.reshape(shape), max(unsettled, 1 - float(moved.mean())), proposal
        )
        worst = x[np.argsort(-current)[: NEW_COMPONENTS // 2]]
        mixture = proposal.mixture.joined(
            patches(target, np.concatenate([worst, climbed(target, worst)[0]])), 0.15
        )


def jump(
    target: Target, mixture: Mixture, x: Array, sweeps: int, rng: np.random.Generator
) -> tuple[Array, ...]:
    """Returns the draws after ``sweeps`` offers each, their log weights and the offers'."""
    x, current = x.copy(), weigh(target, mixture, x)
    offered = np.empty((sweeps, len(x)))
    # Few draws take several sweeps' offers in one call, which costs less.
    for rows in np.array_split(offered, -(-offered.size // max(len(x), 2000))):
        offers = mixture.draw(rows.size, rng)
        rows[:] = weigh(target, mixture, offers).reshape(rows.shape)
        for points, weights in zip(offers.reshape(*rows.shape, x.shape[1]), rows, strict=True):
            taken = weights - current > -rng.exponential(size=len(x))
            x[taken], current[taken] = points[taken], weights[taken]
    return x, current, offered.ravel()


def stir_pairs(target: Target, x: Array, sweeps: int, workers: Workers, rng: np.random.Generator) -> Array:
    """Each half of the draws gets offers learnt from the other: learning from itself would bias it."""
    halves = np.array_split(x, 2)
    return np.concatenate(
        workers.map(pairs.move_pairs, [target] * 2, halves, halves[::-1], [sweeps] * 2, rng.spawn(2))
    )


def out_of_reach(log_weights: Array, sweeps: int) -> float:
    """A point of relative importance weight w is left, or reached, about once in w sweeps."""
    weights = np.exp(log_weights - log_weights.max())
    weights /= weights.mean()
    return float(np.mean(weights * np.exp(-sweeps / np.maximum(weights, 1e-9))))


def drift(target: Target, before: Array, after: Array) -> float:
    """The largest change of a mean, in posterior standard deviations, beyond what chance explains."""
    first, second = (
        np.column_stack([*to_coefficients(target.pacf(x), target.p), target.evaluate(x).logp])
        for x in (before, after)
    )
    change = (second - first) / second.std(axis=0)
    return float(max(0, np.max(np.abs(change.mean(axis=0)) - 2 * change.std(axis=0) / np.sqrt(len(change)))))
