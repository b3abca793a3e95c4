"""Draw a posterior, spending more effort until the draws meet the standard."""

import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from armaspec.sampling.chains import Chains, Request, run_nuts
from armaspec.sampling.convergence import Convergence, assess
from armaspec.sampling.density import LogDensity
from armaspec.sampling.descendants import Descent, Normal, with_descendants
from armaspec.sampling.detours import plan_detour, stand_in_ratios
from armaspec.sampling.jumps import passes
from armaspec.sampling.modes import Mode, normal_draws
from armaspec.sampling.proposal import Proposal, adapt, batch_for, mixture_at
from armaspec.sampling.resampling import from_stand_in
from armaspec.sampling.tuning import TUNING, Effort
from armaspec.types import Matrix

# The share of the main mode's covariance that keeps that of rough draws regular.
REGULARISATION = 0.05
# Enough draws to tell whether any is near the wall.
WALL_PROBES = 500


class Sample(NamedTuple):
    """Unweighted posterior draws. After jumps, each half of them has a proposal that was not fitted to it."""

    chains: Chains
    convergence: Convergence
    proposals: tuple[Proposal, ...] = ()


def sample(
    density: LogDensity,
    modes: list[Mode],
    request: Request,
    rng: np.random.Generator,
    proposal: Proposal | None = None,
) -> Sample:
    """A density with one mode tries plain NUTS first. The others, and its failures, get jumps as well."""
    if density.size == 0:
        return without_parameters(density, request)
    plain = None
    if len(modes) == 1:
        began = time.monotonic()
        plain, enough = plain_nuts(density, modes[0], request, rng)
        if enough or not request.has_time_after(began):
            return plain
    batch = batch_for(request.draws * request.chains)
    proposal = proposal or adapt(density.guide, mixture_at(modes), TUNING.adaptation_rounds, batch, rng)
    probes = proposal.resample(TUNING.stand_in_probes, rng)
    if plain is None and stand_in_ratios(density, probes) is not None:
        # Jumps need dozens of evaluations for each draw, so they are made on the stand-in.
        found = climb_ladder(density.guide, modes[0], proposal, None, request, rng)
        chains = from_stand_in(density, found.chains, request, rng)
        exact = judged(density, chains, request, found.convergence.unsettled)
        if exact.convergence.ess > TUNING.min_ess_share_by_stand_in * found.convergence.ess:
            return exact._replace(proposals=found.proposals)
    if density.stand_in:
        proposal = adapt(density, proposal.mixture, TUNING.adaptation_rounds // 2, batch, rng)
    return climb_ladder(density, modes[0], proposal, plain, request, rng)


def without_parameters(density: LogDensity, request: Request) -> Sample:
    """There is nothing to move, so the draws are perfect."""
    total = request.draws * request.chains
    point = np.zeros((1, 0))
    chains = Chains(point, density.evaluate(point), {"diverging": np.zeros(1, bool)}).take(
        np.zeros(total, int)
    )
    return Sample(chains, Convergence(1.0, float(total), 0, 0.0, mixed=True, smooth=True))


def judged(density: LogDensity, chains: Chains, request: Request, unsettled: float = 0.0) -> Sample:
    """With their convergence."""
    shape = (request.chains, request.draws)
    watched = density.watched(chains.points).reshape(*shape, -1)
    diverging = chains.statistics["diverging"].reshape(shape)
    convergence = assess(watched, diverging, request.slack, unsettled, request.mode_slack)
    # A step over an edge is turned back like any other rejected one, and says nothing of curvature.
    return Sample(chains, convergence._replace(smooth=convergence.smooth or density.has_edge))


def rough_count(density: LogDensity) -> int:
    """How many rough draws to make."""
    return TUNING.rough_draws + TUNING.rough_draws_per_dimension * density.size


def basis_for(rough: Matrix, mode: Mode) -> Matrix:
    """A square root of the covariance of rough draws."""
    return np.linalg.cholesky(np.atleast_2d(np.cov(rough.T)) + REGULARISATION * mode.basis @ mode.basis.T)


def plain_nuts(
    density: LogDensity, mode: Mode, request: Request, rng: np.random.Generator
) -> tuple[Sample, bool]:
    """The draws, and whether nothing more should be tried."""
    rough, misfit = normal_draws(density.guide, mode, TUNING.misfit_draws, rng)
    if density.stand_in:
        # Matching a stand-in takes several draws for each dimension.
        noise = rng.standard_normal((rough_count(density), density.size))
        rough = np.vstack([rough, mode.point + noise @ mode.basis.T])
    nearly_normal = misfit < TUNING.max_misfit * np.sqrt(density.size)
    wide = density.size > TUNING.mixture_reach
    if wide:
        efforts = [TUNING.quick_and_wide] if nearly_normal else []
        efforts += TUNING.careful_and_wide
    else:
        efforts = [TUNING.quick if nearly_normal else TUNING.careful]
    if density.stand_in and not wide:
        ratios = stand_in_ratios(density, rough)
        misfit = np.inf if ratios is None else float(np.hypot(misfit, ratios.std()))
    descendants = min(density.size // TUNING.size_per_descendant, TUNING.max_descendants)
    if wide and not density.has_wall and descendants > 1 and misfit < TUNING.max_misfit_for_descent:
        descent = descent_by_normal(density, mode, misfit, rough, descendants)
        found = nuts_and_descendants(density, rough, mode.basis, TUNING.quick_and_wide, descent, request, rng)
        if found.convergence.converged:
            return found, True
    for effort in efforts:
        began = time.monotonic()
        request.workers.tell(description="Sampling" if effort is efforts[0] else "Sampling with more effort")
        if not wide and misfit < TUNING.fair_misfit:
            is_close = misfit < TUNING.close_misfit
            count = TUNING.descendants_if_close if is_close else TUNING.descendants_if_fair
            descent = Descent(Normal(mode.point, mode.basis, misfit), count, moves=1)
            own_effort = TUNING.quickest if is_close else effort
            found = nuts_and_descendants(density, rough, mode.basis, own_effort, descent, request, rng)
        else:
            found = judged(density, run_nuts(density, rough, mode.basis, effort, request, rng), request)
        divergent = float(found.chains.statistics["diverging"].mean())
        clean = (
            wide or density.has_edge or divergent <= TUNING.max_divergent_share_without_jumps * request.slack
        )
        if density.stand_in and not wide:
            clean = clean and found.convergence.ess > TUNING.min_ess_share_by_stand_in * len(
                found.chains.points
            )
        if clean and found.convergence.converged and far_from_wall(density, found.chains.points):
            return found, True
        if not request.has_time_after(began):
            break
        if wide:
            rough = rng.permutation(found.chains.points)
    # Without a wall there is no ridge for a mixture to find in so many dimensions.
    return found, wide and not density.has_wall


def descent_by_normal(density: LogDensity, mode: Mode, misfit: float, rough: Matrix, count: int) -> Descent:
    """The mode and its misfit are the stand-in's, if there is one."""
    # So many moves leave an effective sample size of about a third of the draws.
    moves = int(np.ceil(0.5 + misfit**2))
    detour = plan_detour(density, rough, mode.basis, TUNING.quick_and_wide)
    if detour.is_posterior or (moves == 1 and not detour.slope.any()):
        return Descent(Normal(mode.point, mode.basis, misfit), count, moves)
    basis = mode.basis / np.sqrt(detour.power)
    centre = mode.point + basis @ (detour.slope @ basis)
    return Descent(Normal(centre, basis, misfit), count, moves + int(detour.slope.any()), detour)


def nuts_and_descendants(
    density: LogDensity,
    rough: Matrix,
    basis: Matrix,
    effort: Effort,
    descent: Descent,
    request: Request,
    rng: np.random.Generator,
) -> Sample:
    """NUTS makes a few of the draws, and cheaper moves make the rest from those."""
    request.workers.tell(description="Sampling")
    fewer = replace(request, draws=-(-request.draws // descent.draws))
    chains = run_nuts(density, rough, basis, effort, fewer, rng, descent.detour)
    chains = with_descendants(density, chains, descent, request.workers, rng)
    rows = np.arange(len(chains.points)).reshape(request.chains, -1)[:, : request.draws]
    return judged(density, chains.take(rows.ravel()), request)


def far_from_wall(density: LogDensity, points: Matrix) -> bool:
    """Along the wall runs a ridge, on which chains can agree with each other and all miss its far end."""
    heights = np.exp(density.log_wall(points[:: max(1, len(points) // WALL_PROBES)]))
    return bool(heights.min() > TUNING.min_wall_clearance * np.median(heights))


def climb_ladder(
    density: LogDensity,
    mode: Mode,
    proposal: Proposal,
    plain: Sample | None,
    request: Request,
    rng: np.random.Generator,
) -> Sample:
    """NUTS and jumps at one effort after another. Smooth ``plain`` draws serve as the first NUTS run."""
    rough = proposal.resample(rough_count(density), rng)
    for effort in TUNING.ladder:
        began = time.monotonic()
        first = effort is TUNING.ladder[0]
        if first and plain and plain.convergence.smooth:
            found = plain
        else:
            request.workers.tell(description="Sampling" if first else "Sampling with more effort")
            chains = run_nuts(density, rough, basis_for(rough, mode), effort, request, rng)
            found = judged(density, chains, request)
        found = with_jumps(density, found, proposal, effort, request, rng)
        # More NUTS cannot find the weight of modes that it does not pass between.
        hopeless = found.convergence.unsettled > TUNING.max_unsettled * request.mode_slack
        if found.convergence.converged or hopeless or not request.has_time_after(began):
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
    trusted = density.size > TUNING.mixture_reach and start.convergence.mixed
    request.workers.tell(description="Jumping between modes", completed=0, total=len(effort.passes))
    began = time.monotonic()
    for done in passes(density, proposal.mixture, start.chains.points, effort.passes, request.workers, rng):
        unsettled = 0.0 if trusted else done.unsettled
        statistics = start.chains.statistics | {"jumped": done.moved}
        found = judged(
            density, Chains(done.points, density.evaluate(done.points), statistics), request, unsettled
        )
        request.workers.tell(advance=1)
        is_settled = found.convergence.mixed and unsettled < TUNING.unsettled_aim * request.mode_slack
        if is_settled or not request.has_time_after(began):
            break
        began = time.monotonic()
    return found._replace(proposals=tuple(done.proposals))
