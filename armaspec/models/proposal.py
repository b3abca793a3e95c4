"""A mixture that imitates a posterior, ridges and minor modes included.

It serves three ends: screening orders, estimating the evidence, and letting draws jump between modes.
Components are added where importance weights show that mass is being missed, and refitted by EM.
"""

from typing import NamedTuple

import numpy as np

from armaspec.models.mixture import Mixture
from armaspec.models.modes import Mode, local_bases
from armaspec.models.target import Target
from armaspec.types import Array

GOOD_EFFICIENCY = 0.45
NEW_COMPONENTS = 12
MOST_COMPONENTS = 240


class Proposal(NamedTuple):
    """The mixture, and a batch drawn from it with its log importance weights."""

    mixture: Mixture
    x: Array
    log_weights: Array

    @property
    def efficiency(self) -> float:
        return effective_count(self.log_weights) / len(self.log_weights)

    def resample(self, count: int, rng: np.random.Generator) -> Array:
        """Rough posterior draws, good for starting chains and for scales."""
        weights = capped(self.log_weights)
        return rng.choice(self.x, count, p=weights / weights.sum())


def log_mean(log_weights: Array) -> float:
    return float(np.logaddexp.reduce(log_weights) - np.log(len(log_weights)))


def effective_count(log_weights: Array) -> float:
    weights = np.exp(log_weights - log_weights.max())
    return float(weights.sum() ** 2 / (weights @ weights))


def around(modes: list[Mode]) -> Mixture:
    """Square roots of the masses, which are rough, give minor modes a chance to prove themselves."""
    shares = np.exp([(mode.log_mass - modes[0].log_mass) / 2 for mode in modes])
    return Mixture(shares / shares.sum(), np.array([m.x for m in modes]), np.array([m.basis for m in modes]))


def batch_for(draws: int) -> int:
    return int(np.clip(draws, 800, 3000))


def weigh(target: Target, mixture: Mixture, x: Array) -> Array:
    return target.evaluate(x).logp - mixture.log_density(x)


def adapt(
    target: Target,
    mixture: Mixture,
    rounds: int,
    batch: int,
    rng: np.random.Generator,
    anchors: Array | None = None,
) -> Proposal:
    """Improve the mixture for up to ``rounds`` rounds. ``anchors`` are posterior draws that it must cover."""
    pool: list[tuple[Array, Array]] = []
    if anchors is not None:
        anchors = anchors[rng.permutation(len(anchors))[:batch]]
        anchor_logp = target.evaluate(anchors).logp
    for remaining in range(rounds, -1, -1):
        x = mixture.draw(batch, rng)
        proposal = Proposal(mixture, x, weigh(target, mixture, x))
        pool = [*pool[-3:], (x, capped(proposal.log_weights))]
        missed, excess = x, 2 * proposal.log_weights
        level = log_mean(proposal.log_weights)
        covered = True
        if anchors is not None:
            shortfall = anchor_logp - mixture.log_density(anchors) - level
            covered = np.mean(shortfall > 2.5) < 0.01
            missed, excess = np.concatenate([x, anchors]), np.concatenate([excess, shortfall + 2 * level])
        if remaining == 0 or (covered and proposal.efficiency > GOOD_EFFICIENCY):
            break
        # Gumbel noise picks points without replacement, in proportion to their part in the variance.
        chosen = missed[np.argsort(-excess - rng.gumbel(size=len(excess)))[:NEW_COMPONENTS]]
        mixture = mixture.heaviest(MOST_COMPONENTS).joined(patches(target, chosen), 0.25)
        points, weights = (np.concatenate(part) for part in zip(*pool, strict=True))
        if anchors is not None:
            share = np.full(len(anchors), min(0.5, 0.3 * weights.sum() / len(anchors)))
            points, weights = np.concatenate([points, anchors]), np.concatenate([weights, share])
        matter = weights > 0.01
        for _ in range(2):
            mixture = mixture.refitted(points[matter], weights[matter])
    return proposal


def patches(target: Target, points: Array) -> Mixture:
    """A component at each point, shaped by the curvature there, less the wall's."""
    smooth = target.with_(bridge=float(np.exp(np.nanmax(target.log_wall(points), initial=-30))))
    return Mixture(np.full(len(points), 1 / len(points)), points, local_bases(smooth, points))


def capped(log_weights: Array) -> Array:
    """Weights with the few largest cut down, scaled to sum to their effective count."""
    rank = -int(np.sqrt(len(log_weights)) / 2)
    cap = max(np.partition(log_weights, rank)[rank], log_weights.max() - 50)
    weights = np.exp(np.minimum(log_weights - cap, 0))
    return weights * weights.sum() / (weights @ weights)
