"""NUTS followed by jumps, at one effort after another."""

import time

import numpy as np

from armaspec.sampling.chains import Chains, Request, basis_for, rough_count, run_nuts
from armaspec.sampling.density import LogDensity
from armaspec.sampling.jumps import passes
from armaspec.sampling.modes import Mode
from armaspec.sampling.proposal import Proposal, adapt, batch_for
from armaspec.sampling.samples import Sample, judged
from armaspec.sampling.tuning import TUNING, Effort


def climb_ladder(
    density: LogDensity,
    mode: Mode,
    proposal: Proposal,
    request: Request,
    rng: np.random.Generator,
    earlier: Sample | None = None,
) -> Sample:
    """``earlier`` draws of NUTS serve as its first run, unless they have too many divergences."""
    if density.stand_in:
        # The mixture has been fitted to the stand-in.
        proposal = adapt(density, proposal.mixture, TUNING.refitting_rounds, batch_for(request.total), rng)
    rough = proposal.resample(rough_count(density), rng)
    for effort in TUNING.ladder:
        began = time.monotonic()
        is_first = effort is TUNING.ladder[0]
        if is_first and earlier and earlier.convergence.smooth:
            found = earlier
        else:
            request.workers.tell(description="Sampling" if is_first else "Sampling with more effort")
            chains = run_nuts(density, rough, basis_for(rough, mode), effort, request, rng)
            found = judged(density, chains, request)
        found = with_jumps(density, found, proposal, effort, request, rng)
        # More NUTS cannot find the weight of modes that it does not pass between.
        is_hopeless = found.convergence.unsettled > TUNING.max_unsettled * request.slack.modes
        if found.convergence.converged or is_hopeless or not request.has_time_after(began):
            break
        # These draws are discarded, so what they have taught may be used in full.
        proposal = found.proposals[-1]
        rough = rng.permutation(found.chains.points)
    return found


def with_jumps(
    density: LogDensity,
    start: Sample,
    proposal: Proposal,
    effort: Effort,
    request: Request,
    rng: np.random.Generator,
) -> Sample:
    """Passes of jumps, until the weights of the modes have settled."""
    # A poor mixture says nothing against chains that mixed on their own.
    is_trusted = density.is_wide and start.convergence.mixed
    request.workers.tell(description="Jumping between modes", completed=0, total=len(effort.passes))
    began = time.monotonic()
    for done in passes(density, proposal.mixture, start.chains.points, effort.passes, request.workers, rng):
        unsettled = 0.0 if is_trusted else done.unsettled
        statistics = start.chains.statistics | {"jumped": done.moved}
        chains = Chains(done.points, density.evaluate(done.points), statistics)
        found = judged(density, chains, request, unsettled)
        request.workers.tell(advance=1)
        is_settled = found.convergence.mixed and unsettled < TUNING.unsettled_aim * request.slack.modes
        if is_settled or not request.has_time_after(began):
            break
        began = time.monotonic()
    return found._replace(proposals=tuple(done.proposals))
