"""Weigh several densities by their integrals, and sample those that carry the weight."""

from dataclasses import dataclass, field, replace

import numpy as np

from armaspec.sampling.chains import Request
from armaspec.sampling.convergence import assess_resampled
from armaspec.sampling.density import LogDensity
from armaspec.sampling.descendants import Descent
from armaspec.sampling.detours import stand_in_ratios
from armaspec.sampling.driver import Sample, basis_for, nuts_and_descendants, rough_count, sample
from armaspec.sampling.evidence import (
    Integral,
    by_bridge_sampling,
    by_importance,
    precise_weights,
)
from armaspec.sampling.modes import Mode
from armaspec.sampling.proposal import Proposal, adapt, log_mean, mixture_at
from armaspec.sampling.resampling import from_proposal
from armaspec.sampling.tuning import TUNING
from armaspec.threads import Workers
from armaspec.types import Vector


@dataclass
class Candidate:
    """One model. Its weight is its density's integral times exp(log_multiplier).

    The integral starts as that of the modes' normal approximations, and improves as far as the weight merits.
    If it is ``precise``, which suits a model that costs next to nothing, it improves at any weight.
    """

    density: LogDensity
    modes: list[Mode]
    log_multiplier: float
    rng: np.random.Generator
    precise: bool = False
    integral: Integral = field(init=False)
    proposal: Proposal | None = None
    drawn: Sample | None = None

    def __post_init__(self) -> None:
        mass = float(np.logaddexp.reduce([mode.log_mass for mode in self.modes]))
        self.integral = (
            Integral(mass, np.nan, "laplace") if self.density.size else Integral(mass, 0.0, "exact")
        )

    @property
    def error_sought(self) -> float:
        """The standard error of the log integral."""
        return TUNING.precise_evidence_error if self.precise else TUNING.evidence_error

    def screen(self) -> None:
        """Fit a mixture, and estimate the integral by importance sampling."""
        density = self.density
        wide = density.size > TUNING.mixture_reach
        # In many dimensions nothing better than the normal approximation can be fitted.
        rounds = 0 if wide else TUNING.adaptation_rounds
        batch = TUNING.min_offers if wide else TUNING.screening_batch
        self.proposal = adapt(density.guide, mixture_at(self.modes), rounds, batch, self.rng)
        ratios = stand_in_ratios(density, self.proposal.resample(TUNING.stand_in_probes, self.rng))
        if density.stand_in and ratios is None:
            self.proposal = adapt(density, self.proposal.mixture, rounds // 2, batch, self.rng)
        log_weights = self.proposal.log_weights
        if ratios is not None:
            log_weights = log_weights + log_mean(ratios)
        elif self.precise:
            log_weights = precise_weights(density, self.proposal, self.rng)
        if self._has_useful_mixture:
            self.integral = by_importance(log_weights)

    @property
    def _has_useful_mixture(self) -> bool:
        if self.proposal is None:
            return False
        return (
            self.density.size <= TUNING.mixture_reach or self.proposal.efficiency > TUNING.min_wide_efficiency
        )

    @property
    def is_screened(self) -> bool:
        """A model without parameters needs no screening."""
        return self.proposal is not None or self.density.size == 0

    def draw(self, request: Request, weight: float, is_heaviest: bool) -> None:
        """Sample it in the cheapest way that meets the standard, and improve the integral with the draws."""
        self.drawn = None
        if not self.is_screened:
            self.screen()
        # A model with a move of its own has narrow modes that a mixture misses.
        if len(self.modes) == 1 or self.density.move is None or weight < TUNING.full_standard_weight:
            self.drawn = self._with_descendants(request) if is_heaviest else self._resampled(request)
        if self.drawn is None or not self.drawn.convergence.converged:
            self.drawn = sample(self.density, self.modes, request, self.rng, self.proposal)
        elif not is_heaviest:
            return
        if self.proposal and self._has_useful_mixture and self.integral.method != "bridge":
            self.integral = by_bridge_sampling(
                self.density, self.drawn, self.proposal, self.error_sought, self.rng
            )

    def _with_descendants(self, request: Request) -> Sample | None:
        """A short run of NUTS, and jumps to the mixture from each of its draws."""
        proposal = self.proposal
        if proposal is None or proposal.efficiency < TUNING.min_descent_efficiency:
            return None
        if self.density.size > TUNING.descendants_by_mixture * TUNING.size_per_descendant:
            # The driver gives so large a model even more descendants.
            return None
        moves = int(np.ceil(TUNING.resampled_ess_share / proposal.efficiency))
        descent = Descent(proposal.mixture, TUNING.descendants_by_mixture, moves)
        rough = proposal.resample(rough_count(self.density), self.rng)
        basis = self.modes[0].basis
        if self.density.size <= TUNING.mixture_reach:
            basis = basis_for(rough, self.modes[0])
        return nuts_and_descendants(self.density, rough, basis, TUNING.brief, descent, request, self.rng)

    def _resampled(self, request: Request) -> Sample | None:
        """Weighted draws of the mixture, without NUTS."""
        proposal = self.proposal
        is_slight = request.slack == TUNING.max_slack
        if proposal is None or not (is_slight or proposal.efficiency > TUNING.min_resampling_efficiency):
            return None
        for _ in range(TUNING.resampling_attempts if is_slight else 1):
            chains, log_weights = from_proposal(self.density, proposal, request, self.rng)
            if self._has_useful_mixture:
                self.integral = min(by_importance(log_weights), self.integral, key=lambda found: found.error)
            watched = self.density.watched(chains.points).reshape(request.chains, request.draws, -1)
            convergence = assess_resampled(watched, request.slack)
            if convergence.converged:
                break
            # The mixture is thin somewhere, so each draw needs more offers.
            proposal = proposal._replace(log_weights=log_weights)
        return Sample(chains, convergence)


def probabilities(candidates: list[Candidate]) -> Vector:
    """The weights, which sum to 1."""
    logs = np.array([candidate.log_multiplier + candidate.integral.log for candidate in candidates])
    return np.exp(logs - np.logaddexp.reduce(logs))


def average(candidates: list[Candidate], request: Request) -> None:
    """Screen the candidates that may matter, and sample those that do, each in proportion to its weight."""
    workers = request.workers

    def draw(candidate: Candidate, weight: float) -> None:
        candidate.draw(share_of(request, weight), weight, candidate is heaviest)
        workers.tell(advance=1)

    # Each step sharpens some weights, which can call for more draws or for another candidate.
    while True:
        if unscreened := due_for_screening(candidates):
            workers.map(Candidate.screen, unscreened)
        elif due := due_for_sampling(candidates, request):
            heaviest = candidates[probabilities(candidates).argmax()]
            if due[0][0] is heaviest and due[0][1] > TUNING.weight_for_all_cores:
                _, weight = due.pop(0)
                heaviest.draw(replace(share_of(request, weight), workers=workers), weight, is_heaviest=True)
            workers.tell(description="Sampling models", total=len(due), completed=0)
            workers.map(draw, [candidate for candidate, _ in due], [weight for _, weight in due])
        else:
            return


def share_of(request: Request, weight: float) -> Request:
    """A model gets draws in proportion to its weight, and a standard in proportion to its effect."""
    chains = min(request.chains, max(TUNING.min_chains, round(weight * request.chains)))
    share = min(1.0, TUNING.spare_draws_factor * weight + TUNING.spare_draws_share)
    draws = max(int(np.ceil(share * request.draws * request.chains / chains)), TUNING.min_draws)
    slack = float(np.clip(TUNING.full_standard_weight / weight, 1, TUNING.max_slack))
    mode_slack = max(slack, TUNING.mode_slack_in_average)
    return replace(request, draws=draws, chains=chains, workers=Workers(), slack=slack, mode_slack=mode_slack)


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
        if drawn is None or len(drawn.chains.points) < TUNING.min_share_of_due * share * total:
            due.append((candidates[index], share))
    return due
