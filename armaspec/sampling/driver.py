"""Draw a posterior, spending more effort until the draws meet the standard."""

import time

import numpy as np

from armaspec.sampling.chains import Request
from armaspec.sampling.density import LogDensity
from armaspec.sampling.ladder import climb_ladder
from armaspec.sampling.modes import Mode
from armaspec.sampling.one_mode import without_jumps
from armaspec.sampling.proposal import Proposal, adapt, batch_for, mixture_at
from armaspec.sampling.resampling import from_stand_in
from armaspec.sampling.samples import Sample, judged, without_parameters
from armaspec.sampling.screening import Screening, screen
from armaspec.sampling.tuning import TUNING


def sample(
    density: LogDensity,
    modes: list[Mode],
    request: Request,
    rng: np.random.Generator,
    screening: Screening | None = None,
) -> Sample:
    """The posterior's draws. A ``screening`` that the caller has made already is not made again.

    With several modes, NUTS is followed by jumps between them. With one, jumps come only if it fails alone.
    """
    if density.size == 0:
        return without_parameters(density, request)
    if len(modes) == 1:
        return around_one_mode(density, modes[0], screening, request, rng)
    screening = screening or screen(density, modes, TUNING.adaptation_rounds, batch_for(request.total), rng)
    if screening.likeness and (
        found := through_stand_in(density, modes[0], screening.proposal, request, rng)
    ):
        return found
    return climb_ladder(density, modes[0], screening.proposal, request, rng)


def around_one_mode(
    density: LogDensity, mode: Mode, screening: Screening | None, request: Request, rng: np.random.Generator
) -> Sample:
    """Draws that fall short without jumps become the start for those."""
    began = time.monotonic()
    attempt = without_jumps(density, mode, screening, request, rng)
    if attempt.is_final or not request.has_time_after(began):
        return attempt.sample
    if screening:
        proposal = screening.proposal
    else:
        batch = batch_for(request.total)
        proposal = adapt(density.guide, mixture_at([mode]), TUNING.adaptation_rounds, batch, rng)
    return climb_ladder(density, mode, proposal, request, rng, earlier=attempt.sample)


def through_stand_in(
    density: LogDensity, mode: Mode, proposal: Proposal, request: Request, rng: np.random.Generator
) -> Sample | None:
    """Jumps need dozens of evaluations for each draw, so they are made on the stand-in and corrected after.

    None if the correction loses too many draws.
    """
    found = climb_ladder(density.guide, mode, proposal, request, rng)
    chains = from_stand_in(density, found.chains, request, rng)
    exact = judged(density, chains, request, found.convergence.unsettled)
    if exact.convergence.ess > TUNING.min_ess_share_by_stand_in * found.convergence.ess:
        return exact._replace(proposals=found.proposals)
    return None
