"""One model of an average: its integral, and the cheapest way to its draws."""

import math
from dataclasses import dataclass, field

import numpy as np

from armaspec.sampling.chains import Request, basis_for, rough_count
from armaspec.sampling.density import LogDensity
from armaspec.sampling.descendants import Descent, nuts_and_descendants
from armaspec.sampling.driver import sample
from armaspec.sampling.evidence import Integral, by_bridge_sampling, by_importance, precise_weights
from armaspec.sampling.modes import Mode
from armaspec.sampling.proposal import Proposal, adapt, efficiency_of
from armaspec.sampling.resampling import from_mixture
from armaspec.sampling.samples import Sample, without_parameters
from armaspec.sampling.screening import Screening, screen
from armaspec.sampling.tuning import TUNING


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
    screening: Screening | None = None
    drawn: Sample | None = None

    def __post_init__(self) -> None:
        mass = float(np.logaddexp.reduce([mode.log_mass for mode in self.modes]))
        is_exact = self.density.size == 0
        self.integral = Integral(mass, 0.0, "exact") if is_exact else Integral(mass, np.nan, "laplace")

    @property
    def is_screened(self) -> bool:
        """A model without parameters needs no screening."""
        return self.screening is not None or self.density.size == 0

    def screen(self) -> Screening:
        """Fit a mixture, and estimate the integral by importance sampling."""
        density = self.density
        # In many dimensions nothing better than the normal approximation can be fitted.
        rounds = 0 if density.is_wide else TUNING.adaptation_rounds
        batch = TUNING.min_offers if density.is_wide else TUNING.screening_batch
        proposal, likeness = screen(density, self.modes, rounds, batch, self.rng)
        if likeness:
            log_weights = proposal.log_weights + likeness.log_ratio
        elif density.stand_in:
            proposal = adapt(density, proposal.mixture, min(rounds, TUNING.refitting_rounds), batch, self.rng)
            log_weights = proposal.log_weights
        else:
            log_weights = (
                precise_weights(density, proposal, self.rng) if self.precise else proposal.log_weights
            )
        if self._tells_integral(proposal):
            self.integral = by_importance(log_weights)
        self.screening = Screening(proposal, likeness)
        return self.screening

    def draw(self, request: Request, weight: float, is_heaviest: bool) -> None:
        """Sample it in the cheapest way that meets the standard, and improve the integral with the draws."""
        if self.density.size == 0:
            self.drawn = without_parameters(self.density, request)
            return
        screening = self.screening or self.screen()
        proposal = screening.proposal
        # A model with a move of its own has narrow modes that a mixture misses.
        trusts_mixture = (
            len(self.modes) == 1 or self.density.move is None or weight < TUNING.full_standard_weight
        )
        if trusts_mixture and not is_heaviest and (resampled := self._resampled(proposal, request)):
            self.drawn = resampled
            return
        quick = self._with_descendants(proposal, request) if trusts_mixture and is_heaviest else None
        self.drawn = quick or sample(self.density, self.modes, request, self.rng, screening)
        if self.integral.method != "bridge":
            error = TUNING.precise_evidence_error if self.precise else TUNING.evidence_error
            bridged = by_bridge_sampling(self.density, self.drawn, proposal, error, self.rng)
            if bridged.error < (TUNING.max_wide_bridge_error if self.density.is_wide else np.inf):
                self.integral = bridged

    def _tells_integral(self, proposal: Proposal) -> bool:
        """Whether the mixture's weights say more of it than the normal approximation does."""
        return not self.density.is_wide or proposal.efficiency > TUNING.min_wide_efficiency

    def _with_descendants(self, proposal: Proposal, request: Request) -> Sample | None:
        """A short run of NUTS, and jumps to the mixture from each of its draws. None if they fall short."""
        density = self.density
        # The driver gives so large a model even more descendants.
        is_large = density.size > max(TUNING.descendants_by_mixture) * TUNING.size_per_descendant
        if is_large or proposal.efficiency < TUNING.min_descent_efficiency:
            return None
        moves = math.ceil(TUNING.resampled_ess_share / proposal.efficiency)
        rough = proposal.resample(rough_count(density), self.rng)
        basis = self.modes[0].basis if density.is_wide else basis_for(rough, self.modes[0])
        for count in TUNING.descendants_by_mixture:
            descent = Descent(proposal.mixture, count, moves)
            found = nuts_and_descendants(density, rough, basis, TUNING.brief, descent, request, self.rng)
            if found.convergence.converged:
                return found
        return None

    def _resampled(self, proposal: Proposal, request: Request) -> Sample | None:
        """Weighted draws of the mixture, which also improve the integral. None if they fall short."""
        is_slight = request.slack.mixing == TUNING.max_slack
        efficiency = proposal.efficiency
        if not (is_slight or efficiency > TUNING.min_resampling_efficiency):
            return None
        for _ in range(TUNING.resampling_attempts if is_slight else 1):
            found, log_weights = from_mixture(self.density, proposal.mixture, efficiency, request, self.rng)
            if self._tells_integral(proposal):
                self.integral = min(by_importance(log_weights), self.integral, key=lambda own: own.error)
            if found.convergence.converged:
                return found
            # The mixture is thin somewhere, so each draw needs more offers.
            efficiency = efficiency_of(log_weights)
        return None
