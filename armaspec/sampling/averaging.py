"""Weigh several densities by their integrals, and sample those that carry the weight."""

from dataclasses import dataclass, field, replace

import numpy as np

from armaspec.sampling.chains import Request
from armaspec.sampling.density import LogDensity
from armaspec.sampling.driver import Sample, sample
from armaspec.sampling.evidence import Integral, by_bridge_sampling, by_importance, fresh_weights
from armaspec.sampling.modes import Mode
from armaspec.sampling.proposal import Proposal, adapt, mixture_at
from armaspec.sampling.tuning import TUNING
from armaspec.threads import Workers
from armaspec.types import Vector


@dataclass
class Candidate:
    """One model. Its weight is its density's integral times exp(log_multiplier).

    The integral starts as that of the modes' normal approximations, and improves as far as the weight merits.
    """

    density: LogDensity
    modes: list[Mode]
    log_multiplier: float
    rng: np.random.Generator
    integral: Integral = field(init=False)
    proposal: Proposal | None = None
    drawn: Sample | None = None

    def __post_init__(self) -> None:
        mass = float(np.logaddexp.reduce([mode.log_mass for mode in self.modes]))
        self.integral = (
            Integral(mass, np.nan, "laplace") if self.density.size else Integral(mass, 0.0, "exact")
        )

    @property
    def is_small(self) -> bool:
        """Whether a precise integral costs next to nothing."""
        return self.density.size <= TUNING.small_size and not self.density.stand_in

    def screen(self, weight: float) -> None:
        """Fit a mixture, and estimate the integral by importance sampling."""
        density = self.density
        # One mode without a wall is close enough to normal, unless the dimensions are so few that it is cheap.
        normal = len(self.modes) == 1 and not density.has_wall and not self.is_small
        wide = density.size > TUNING.mixture_reach
        rounds = 0 if normal else TUNING.adaptation_rounds
        self.proposal = adapt(density, mixture_at(self.modes), rounds, TUNING.screening_batch, self.rng)
        rough = wide or (weight < TUNING.max_left_out and not self.is_small)
        log_weights = (
            self.proposal.log_weights if rough else fresh_weights(density, self.proposal, 1.0, self.rng)
        )
        found = by_importance(log_weights)
        # In many dimensions a few weights can carry the mean, which then falls far short.
        self.integral = found._replace(log=max(found.log, self.integral.log - 1)) if wide else found

    def draw(self, request: Request) -> None:
        """Sample it, and improve the integral with the draws."""
        self.drawn = sample(self.density, self.modes, request, self.rng, self.proposal)
        if self.proposal and self.integral.method != "bridge":
            self.integral = by_bridge_sampling(self.density, self.drawn, self.proposal, self.rng)


def probabilities(candidates: list[Candidate]) -> Vector:
    """The weights, which sum to 1."""
    logs = np.array([candidate.log_multiplier + candidate.integral.log for candidate in candidates])
    return np.exp(logs - np.logaddexp.reduce(logs))


def average(candidates: list[Candidate], request: Request) -> None:
    """Screen the candidates that may matter, and sample those that do, each in proportion to its weight."""
    workers = request.workers

    def draw(candidate: Candidate, weight: float) -> None:
        candidate.draw(share_of(request, weight))
        workers.tell(advance=1)

    # Each step sharpens some weights, which can call for more draws or for another candidate.
    while True:
        if due := due_for_screening(candidates):
            workers.map(Candidate.screen, *zip(*due, strict=True))
        elif due := due_for_sampling(candidates, request):
            workers.tell(description="Sampling models", total=len(due), completed=0)
            workers.map(draw, *zip(*due, strict=True))
        else:
            return


def share_of(request: Request, weight: float) -> Request:
    """A model gets draws in proportion to its weight, and a standard in proportion to its effect."""
    chains = min(request.chains, max(TUNING.min_chains, round(weight * request.chains)))
    share = min(1.0, TUNING.spare_draws_factor * weight + TUNING.spare_draws_share)
    draws = max(int(np.ceil(share * request.draws * request.chains / chains)), TUNING.min_draws)
    slack = float(np.clip(TUNING.full_standard_weight / weight, 1, TUNING.max_slack))
    return replace(request, draws=draws, chains=chains, workers=Workers(), slack=slack)


def due_for_screening(candidates: list[Candidate]) -> list[tuple[Candidate, float]]:
    """With their weights."""
    due = []
    for candidate, weight in zip(candidates, probabilities(candidates), strict=True):
        margin = TUNING.screening_margin_small if candidate.is_small else TUNING.screening_margin
        if candidate.integral.method == "laplace" and weight > np.exp(-margin):
            due.append((candidate, float(weight)))
    return due


def due_for_sampling(candidates: list[Candidate], request: Request) -> list[tuple[Candidate, float]]:
    """Those that lack draws for their share of the mixture, heaviest first, with that share."""
    weights = probabilities(candidates)
    ranked = np.argsort(-weights, kind="stable")
    needed = np.searchsorted(np.cumsum(weights[ranked]), 1 - TUNING.max_left_out) + 1
    wanted = [index for rank, index in enumerate(ranked) if rank < needed or candidates[index].drawn]
    total = request.draws * request.chains
    due = []
    for index in wanted:
        share = float(weights[index] / weights[wanted].sum())
        drawn = candidates[index].drawn
        if drawn is None or len(drawn.chains.points) < min(total, share * total + 1):
            due.append((candidates[index], share))
    return due
