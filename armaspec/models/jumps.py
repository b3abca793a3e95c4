"""Let NUTS's draws jump between modes.

An over-fitted ARMA posterior has a narrow mode wherever a cancelling pair of roots can fit a bump of the
periodogram, and NUTS needs thousands of steps to pass from one to another. A Metropolis move to a point
drawn from a fitted mixture passes at once, and leaves the posterior exactly as it is.
"""

from typing import NamedTuple

import numpy as np

from armaspec.models.mixture import Mixture
from armaspec.models.modes import climbed
from armaspec.models.nuts import Workers
from armaspec.models.proposal import NEW_COMPONENTS, Proposal, patches, weigh
from armaspec.models.target import Target
from armaspec.types import Array


class Jumps(NamedTuple):
    """``unsettled`` is the share of the posterior that the sweeps were too few to bring to its true weight.

    R-hat cannot see that share, since every chain misses it alike. ``mixture`` has been patched there.
    """

    x: Array
    moved: Array
    unsettled: float
    mixture: Mixture


def jump(
    target: Target, mixture: Mixture, x: Array, sweeps: int, rng: np.random.Generator
) -> tuple[Array, ...]:
    """Returns the draws after ``sweeps`` offers each, which moved, their log weights and the offers'."""
    x, current, moved = x.copy(), weigh(target, mixture, x), np.zeros(len(x), dtype=bool)
    offered = np.empty((sweeps, len(x)))
    # Short chains take several sweeps' offers in one call, which costs less.
    for rows in np.array_split(offered, -(-offered.size // max(len(x), 2000))):
        offers = mixture.draw(rows.size, rng)
        rows[:] = weigh(target, mixture, offers).reshape(rows.shape)
        for points, weights in zip(offers.reshape(*rows.shape, x.shape[1]), rows, strict=True):
            taken = weights - current > -rng.exponential(size=len(x))
            x[taken], current[taken], moved[taken] = points[taken], weights[taken], True
    return x, moved, current, offered


def jump_chains(
    target: Target, proposal: Proposal, x: Array, sweeps: int, workers: Workers, rng: np.random.Generator
) -> Jumps:
    sweeps, mixture = sweeps // 2 if proposal.efficiency > 0.45 else sweeps, proposal.mixture
    results = workers.map(lambda chain, own: jump(target, mixture, chain, sweeps, own), x, rng.spawn(len(x)))
    x, moved, current, offered = (np.array(part) for part in zip(*results, strict=True))
    # A point of relative weight w is left, or reached, about once in w sweeps.
    weights = np.exp(offered - offered.max())
    weights /= weights.mean()
    unsettled = max(float(np.mean(weights * np.exp(-sweeps / np.maximum(weights, 1e-9)))), 1 - moved.mean())
    worst = x.reshape(-1, target.size)[np.argsort(-current.ravel())[: NEW_COMPONENTS // 2]]
    seeds = np.concatenate([worst, climbed(target, worst)[0]])
    return Jumps(x, moved, unsettled, mixture.joined(patches(target, seeds), 0.15))
