"""The marginal likelihood of an order, under a normalised prior and dβ dσ/σ."""

from math import lgamma
from typing import NamedTuple

import numpy as np

from armaspec.models.modes import find_modes
from armaspec.models.proposal import Proposal, adapt, around, effective_count, log_mean, weigh
from armaspec.models.sampling import Sample
from armaspec.models.target import Target
from armaspec.priors.normaliser import log_normaliser
from armaspec.types import Array

OFFERS = (800, 12_000)


class Evidence(NamedTuple):
    log: float
    error: float


def normalised(target: Target, log_integral: float, error: float) -> Evidence:
    """Restore what the compiled density leaves out: constants, the data's scale and the prior's integral."""
    half, scales = target.data.dof / 2, np.log(np.diag(target.data.transform))
    constant = lgamma(half) - half * np.log(np.pi) - np.log(2) + scales[:-1].sum() + 2 * half * scales[-1]
    prior, prior_error = log_normaliser(target.prior, target.p, target.q)
    return Evidence(float(log_integral + constant - prior), float(np.hypot(error, prior_error)))


def offers(target: Target, proposal: Proposal, rng: np.random.Generator) -> Array:
    """Log weights of fresh draws of the mixture: enough for the `aim`, within limits."""
    count = int(np.clip((1 / proposal.efficiency - 1) / aim(target) ** 2, *OFFERS))
    count = count if target.size <= 3 else min(count, OFFERS[1] // 3)
    return weigh(target, proposal.mixture, proposal.mixture.draw(count, rng))


def aim(target: Target) -> float:
    """The standard error sought, which is cheap to make small for up to three coefficients."""
    return 0.011 if target.size <= 3 else 0.045


def by_importance(target: Target, proposal: Proposal, rng: np.random.Generator, rough: bool) -> Evidence:
    log_weights = proposal.log_weights if rough else offers(target, proposal, rng)
    variance = 1 / effective_count(log_weights) - 1 / len(log_weights)
    return normalised(target, log_mean(log_weights), np.sqrt(max(variance, 0)))


def by_bridge(sample: Sample, rng: np.random.Generator) -> Evidence:
    """Meng and Wong's optimal bridge between the posterior draws and fresh draws of a mixture.

    Unlike importance sampling it has a finite variance however thin the mixture is in places.
    """
    target, x = sample.target, sample.x.reshape(-1, sample.target.size)
    proposal = sample.proposal or adapt(target, around(find_modes(target, rng)), 4, OFFERS[0], rng)
    inside = sample.statistics["lp"].ravel() - proposal.mixture.log_density(x)
    outside = offers(target, proposal, rng)
    count = len(outside)
    effective = min(sample.convergence.ess, len(x)) if np.isfinite(sample.convergence.ess) else 1.0
    level, odds = float(np.median(inside)), np.log(effective / count)
    for _ in range(100):
        up = np.exp(-np.logaddexp(odds, level - outside))
        down = np.exp(-np.logaddexp(odds + inside - level, 0))
        change = np.log(up.mean() / down.mean())
        level += change
        if abs(change) < 1e-6:
            break
    variance = up.var() / up.mean() ** 2 / count + down.var() / down.mean() ** 2 / effective
    return normalised(target, level, np.sqrt(variance))
