"""Posterior draws from the weighted draws of a similar density."""

import numpy as np

from armaspec.sampling.chains import Chains, Request
from armaspec.sampling.density import LogDensity
from armaspec.sampling.detours import resample_in_order
from armaspec.sampling.mixture import Mixture
from armaspec.sampling.proposal import log_mean
from armaspec.sampling.samples import Sample, judged
from armaspec.sampling.tuning import TUNING
from armaspec.types import Vector


def resampled(chains: Chains, log_weights: Vector, request: Request, rng: np.random.Generator) -> Chains:
    """Each chain on its own and in order, so that R-hat and the effective sample size see the repeats."""
    rows = np.arange(len(log_weights)).reshape(request.chains, -1)
    return chains.take(
        np.concatenate([own[resample_in_order(log_weights[own], request.draws, rng)] for own in rows])
    )


def from_mixture(
    density: LogDensity, mixture: Mixture, efficiency: float, request: Request, rng: np.random.Generator
) -> tuple[Sample, Vector]:
    """From as many fresh draws of the mixture as this efficiency asks. Also gives their log weights."""
    offers_per_draw = np.clip(TUNING.resampled_ess_share / efficiency, 1, TUNING.max_lengthening)
    points = mixture.draw(int(offers_per_draw * request.draws) * request.chains, rng)
    evaluation = density.evaluate(points)
    statistics = {"diverging": np.zeros(len(points), bool), "jumped": np.ones(len(points), bool)}
    log_weights = evaluation.logp - mixture.log_density(points)
    # Ionides's cap, which rises with the number of draws, keeps one of them from taking a whole chain.
    cap = log_mean(log_weights) + np.log(len(points)) / 2
    chains = resampled(Chains(points, evaluation, statistics), np.minimum(log_weights, cap), request, rng)
    return judged(density, chains, request, independent=True), log_weights


def from_stand_in(density: LogDensity, chains: Chains, request: Request, rng: np.random.Generator) -> Chains:
    """From draws of the stand-in."""
    exact = chains._replace(evaluation=density.evaluate(chains.points))
    return resampled(exact, exact.evaluation.logp - chains.evaluation.logp, request, rng)
