"""The logarithm of a density's integral."""

from typing import NamedTuple

import numpy as np

from armaspec.sampling.density import LogDensity
from armaspec.sampling.mixture import Mixture
from armaspec.sampling.proposal import Proposal, effective_count, log_mean, weigh
from armaspec.sampling.samples import Sample
from armaspec.sampling.tuning import TUNING
from armaspec.types import Vector

# Below this the mixture and the posterior have nothing in common, and the variance would underflow.
MIN_OVERLAP = 1e-150
# The fixed-point iteration gains about a digit in each step.
MAX_ITERATIONS = 100
TOLERANCE = 1e-6


class Integral(NamedTuple):
    """Its logarithm, that estimate's standard error, and how it was made."""

    log: float
    error: float
    method: str


def fresh_weights(
    density: LogDensity, mixture: Mixture, efficiency: float, error: float, rng: np.random.Generator
) -> Vector:
    """Log weights of enough fresh draws of the mixture for about this standard error."""
    limit = TUNING.max_offers_precise if error < TUNING.evidence_error else TUNING.max_offers
    if density.is_wide:
        limit = TUNING.min_offers
    count = int(np.clip((1 / efficiency - 1) / error**2, TUNING.min_offers, limit))
    return weigh(density, mixture, mixture.draw(count, rng))


def precise_weights(density: LogDensity, proposal: Proposal, rng: np.random.Generator) -> Vector:
    """A small batch seldom meets the rare large weights, so the first fresh one sizes a second."""
    error = TUNING.precise_evidence_error
    first = fresh_weights(density, proposal.mixture, proposal.efficiency, error, rng)
    wanted = min(len(first) * (by_importance(first).error / error) ** 2, TUNING.max_offers_precise)
    if wanted < len(first) + TUNING.min_offers:
        return first
    more = proposal.mixture.draw(int(wanted) - len(first), rng)
    return np.concatenate([first, weigh(density, proposal.mixture, more)])


def by_importance(log_weights: Vector) -> Integral:
    """The mean of importance weights."""
    variance = 1 / effective_count(log_weights) - 1 / len(log_weights)
    return Integral(log_mean(log_weights), float(np.sqrt(max(variance, 0))), "importance")


def by_bridge_sampling(
    density: LogDensity, drawn: Sample, proposal: Proposal, error: float, rng: np.random.Generator
) -> Integral:
    """Meng and Wong's optimal estimate from posterior draws and fresh draws of a mixture.

    Unlike importance sampling it has a finite variance however thin the mixture is in places. No draw is
    weighed by a mixture that was fitted to it, and neither may ``proposal`` have been.
    """
    proposals = drawn.proposals or (proposal,)
    parts = np.array_split(drawn.chains.points, len(proposals))
    imitated = [own.mixture.log_density(part) for own, part in zip(proposals, parts, strict=True)]
    drawn_weights = drawn.chains.evaluation.logp - np.concatenate(imitated)
    # Each mixture makes equally many offers, as each has weighed equally many draws.
    efficiency = min(own.efficiency for own in proposals)
    error *= np.sqrt(len(proposals))
    offered_weights = np.concatenate(
        [fresh_weights(density, own.mixture, efficiency, error, rng) for own in proposals]
    )

    ess = drawn.convergence.ess
    effective = min(ess, len(drawn_weights)) if np.isfinite(ess) else 1.0
    log_odds = np.log(effective / len(offered_weights))
    level = float(np.median(drawn_weights))
    for _ in range(MAX_ITERATIONS):
        from_mixture = np.exp(-np.logaddexp(log_odds, level - offered_weights))
        from_posterior = np.exp(-np.logaddexp(log_odds + drawn_weights - level, 0))
        if min(from_mixture.mean(), from_posterior.mean()) < MIN_OVERLAP:
            return Integral(float(level), np.inf, "bridge")
        change = np.log(from_mixture.mean() / from_posterior.mean())
        level += change
        if abs(change) < TOLERANCE:
            break
    variance = from_mixture.var() / from_mixture.mean() ** 2 / len(offered_weights)
    variance += from_posterior.var() / from_posterior.mean() ** 2 / effective
    return Integral(float(level), float(np.sqrt(variance)), "bridge")
