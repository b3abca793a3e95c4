"""Weigh several densities by their integrals, and sample those that carry the weight."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from armaspec.sampling.candidate import Candidate
from armaspec.sampling.chains import Request
from armaspec.sampling.convergence import Slack
from armaspec.sampling.samples import Sample
from armaspec.sampling.tuning import TUNING
from armaspec.threads import Workers
from armaspec.types import Vector


class Due(NamedTuple):
    """A candidate that lacks draws, and its share of the mixture."""

    candidate: Candidate
    weight: float


def probabilities(candidates: list[Candidate]) -> Vector:
    """The weights, which sum to 1."""
    logs = np.array([candidate.log_multiplier + candidate.integral.log for candidate in candidates])
    return np.exp(logs - np.logaddexp.reduce(logs))


def average(candidates: list[Candidate], request: Request) -> None:
    """Screen the candidates that may matter, and sample those that do, each in proportion to its weight."""
    # Each step sharpens some weights, which can call for more draws or for another candidate.
    while True:
        if unscreened := due_for_screening(candidates):
            request.workers.map(Candidate.screen, unscreened)
        elif due := due_for_sampling(candidates, request):
            sample_each(due, candidates[probabilities(candidates).argmax()], request)
        else:
            return


def sample_each(due: list[Due], heaviest: Candidate, request: Request) -> None:
    """Side by side, each on one core, but for a model that has most of the weight."""
    workers = request.workers
    first, *others = due
    if first.candidate is heaviest and first.weight > TUNING.weight_for_all_cores:
        own_request = replace(share_of(request, first.weight), workers=workers)
        heaviest.draw(own_request, first.weight, is_heaviest=True)
        due = others

    def draw(own: Due) -> None:
        own.candidate.draw(share_of(request, own.weight), own.weight, own.candidate is heaviest)
        workers.tell(advance=1)

    workers.tell(description="Sampling models", total=len(due), completed=0)
    workers.map(draw, due)


def share_of(request: Request, weight: float) -> Request:
    """A model gets draws in proportion to its weight, and a standard in proportion to its effect."""
    chains = min(request.chains, max(TUNING.min_chains, round(weight * request.chains)))
    share = min(1.0, TUNING.spare_draws_factor * weight + TUNING.spare_draws_share)
    draws = max(int(np.ceil(share * request.total / chains)), TUNING.min_draws)
    return replace(request, draws=draws, chains=chains, workers=Workers(), slack=slack_for(weight))


def slack_for(weight: float) -> Slack:
    """A light model's errors move the average less."""
    mixing = float(np.clip(TUNING.full_standard_weight / weight, 1, TUNING.max_slack))
    return Slack(mixing, modes=max(mixing, TUNING.mode_slack_in_average))


def due_for_screening(candidates: list[Candidate]) -> list[Candidate]:
    """Those whose normal approximations leave open that they matter."""
    due = []
    for candidate, weight in zip(candidates, probabilities(candidates), strict=True):
        margin = (
            TUNING.screening_margin if candidate.density.has_wall else TUNING.screening_margin_without_wall
        )
        if candidate.precise:
            margin = TUNING.screening_margin_precise
        if not candidate.is_screened and weight > np.exp(-margin):
            due.append(candidate)
    return due


def due_for_sampling(candidates: list[Candidate], request: Request) -> list[Due]:
    """Those that lack draws for their share of the mixture, heaviest first."""
    weights = probabilities(candidates)
    ranked = np.argsort(-weights, kind="stable")
    needed = np.searchsorted(np.cumsum(weights[ranked]), 1 - TUNING.max_left_out) + 1
    wanted = [index for rank, index in enumerate(ranked) if rank < needed or candidates[index].drawn]
    due = []
    for index in wanted:
        share = float(weights[index] / weights[wanted].sum())
        drawn = candidates[index].drawn
        if drawn is None or not is_enough(drawn, share, request):
            due.append(Due(candidates[index], share))
    return due


def is_enough(drawn: Sample, weight: float, request: Request) -> bool:
    """Whether draws that were made for another weight can serve this one, with some of them repeated."""
    count = len(drawn.chains.points)
    due = weight * request.total
    if count >= TUNING.min_share_of_due * due:
        return True
    slack = slack_for(weight).mixing
    convergence = drawn.convergence
    return (
        convergence.converged
        and convergence.ess >= TUNING.min_ess_share_of_due * due
        and convergence.r_hat <= 1 + TUNING.max_r_hat_excess * slack
        and convergence.divergences <= TUNING.max_divergent_share * slack * count
    )
