"""A mixture that imitates a posterior, ridges and minor modes included.

It serves three ends: screening models, estimating the evidence, and letting draws jump between modes.
Components are added where importance weights show that mass is being missed, and refitted by EM.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from armaspec.sampling.density import LogDensity
from armaspec.sampling.mixture import Mixture
from armaspec.sampling.modes import Mode, local_bases
from armaspec.sampling.tuning import TUNING
from armaspec.types import Matrix, Vector

# Earlier batches still tell where the mass is, so EM sees the last few.
POOLED_BATCHES = 4
EM_STEPS = 2
# The weight with which new components enter.
NEW_SHARE = 0.25
# A known posterior draw is missed if its log weight is this far above the mean. So few may be.
MISSED_LOG_WEIGHT = 2.5
MAX_MISSED_SHARE = 0.01
# Known draws count this much beside the weighted batches, and each at most as half a point.
EXAMPLES_SHARE = 0.3
MAX_EXAMPLE_WEIGHT = 0.5
# Lighter points would only slow EM down.
MIN_WEIGHT = 0.01


class Proposal(NamedTuple):
    """The mixture, and a batch drawn from it with its log importance weights."""

    mixture: Mixture
    points: Matrix
    log_weights: Vector

    @property
    def efficiency(self) -> float:
        """The share of the batch that the weights leave."""
        return efficiency_of(self.log_weights)

    def resample(self, count: int, rng: np.random.Generator) -> Matrix:
        """Rough posterior draws, good for starting chains and for scales."""
        weights = capped(self.log_weights)
        return rng.choice(self.points, count, p=weights / weights.sum())


def log_mean(log_weights: Vector) -> float:
    """The logarithm of the mean weight."""
    largest = log_weights.max()
    return float(largest + np.log(np.mean(np.exp(log_weights - largest))))


def effective_count(log_weights: Vector) -> float:
    """How many equal weights would be as good."""
    weights = np.exp(log_weights - log_weights.max())
    return float(weights.sum() ** 2 / (weights @ weights))


def efficiency_of(log_weights: Vector) -> float:
    """The share of the draws that their weights leave."""
    return effective_count(log_weights) / len(log_weights)


def mixture_at(modes: list[Mode]) -> Mixture:
    """Square roots of the masses, which are rough, give minor modes a chance to prove themselves."""
    shares = np.exp([(mode.log_mass - modes[0].log_mass) / 2 for mode in modes])
    centres = np.array([mode.point for mode in modes])
    return Mixture(shares / shares.sum(), centres, np.array([mode.basis for mode in modes]))


def batch_for(draws: int) -> int:
    """How many points a round of fitting takes."""
    return int(np.clip(draws, TUNING.min_batch, TUNING.max_batch))


def weigh(density: LogDensity, mixture: Mixture, points: Matrix) -> Vector:
    """Log importance weights."""
    return density.evaluate(points).logp - mixture.log_density(points)


def adapt(
    density: LogDensity,
    mixture: Mixture,
    rounds: int,
    batch: int,
    rng: np.random.Generator,
    examples: Matrix | None = None,
) -> Proposal:
    """Improve the mixture for up to ``rounds`` rounds. ``examples`` are posterior draws to cover."""
    pool: deque[tuple[Matrix, Vector]] = deque(maxlen=POOLED_BATCHES)
    examples = np.empty((0, density.size)) if examples is None else rng.permutation(examples)[:batch]
    example_logp = density.evaluate(examples).logp
    while True:
        points = mixture.draw(batch, rng)
        proposal = Proposal(mixture, points, weigh(density, mixture, points))
        if rounds == 0:
            return proposal
        level = log_mean(proposal.log_weights)
        shortfall = example_logp - mixture.log_density(examples) - level if len(examples) else example_logp
        covered = np.sum(shortfall > MISSED_LOG_WEIGHT) <= MAX_MISSED_SHARE * len(examples)
        if covered and proposal.efficiency > TUNING.good_efficiency:
            return proposal
        rounds -= 1
        # Each point's log share of the weights' variance. Gumbel noise then picks without replacement.
        blame = np.concatenate([2 * (proposal.log_weights - level), shortfall])
        worst = np.argsort(-blame - rng.gumbel(size=len(blame)))[: TUNING.new_components]
        added = patches(density, np.concatenate([points, examples])[worst])
        pool.append((points, capped(proposal.log_weights)))
        mixture = refit(mixture.heaviest(TUNING.max_components).joined(added, NEW_SHARE), pool, examples)


def refit(mixture: Mixture, pool: deque[tuple[Matrix, Vector]], examples: Matrix) -> Mixture:
    """To weighted batches and to unweighted posterior draws."""
    weights = np.concatenate([weights for _, weights in pool])
    example_weight = min(MAX_EXAMPLE_WEIGHT, EXAMPLES_SHARE * weights.sum() / max(len(examples), 1))
    weights = np.concatenate([weights, np.full(len(examples), example_weight)])
    points = np.concatenate([*(points for points, _ in pool), examples])
    heavy = weights > MIN_WEIGHT
    for _ in range(EM_STEPS):
        mixture = mixture.refitted(points[heavy], weights[heavy])
    return mixture


def patches(density: LogDensity, points: Matrix) -> Mixture:
    """A component at each point, shaped by the curvature there, less the wall's."""
    smooth = density.guide
    if smooth.has_wall:
        smooth = smooth.bridged(float(np.exp(np.nanmax(smooth.log_wall(points), initial=-np.inf))))
    return Mixture(np.full(len(points), 1 / len(points)), points, local_bases(smooth, points))


def capped(log_weights: Vector) -> Vector:
    """Weights with the largest √count/2 cut down to the next, scaled to sum to their effective count."""
    rank = -int(np.sqrt(len(log_weights)) / 2)
    cap = max(np.partition(log_weights, rank)[rank], log_weights[np.isfinite(log_weights)].min())
    weights = np.exp(np.minimum(log_weights - cap, 0))
    return weights * weights.sum() / (weights @ weights)
