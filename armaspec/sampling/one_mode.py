"""Sample a posterior with one mode by NUTS, which makes only some of the draws where it is nearly normal."""

import time
from typing import NamedTuple

import numpy as np

from armaspec.sampling.chains import Request, rough_count, run_nuts
from armaspec.sampling.density import LogDensity
from armaspec.sampling.descendants import Descent, Normal, NormalInBlocks, nuts_and_descendants
from armaspec.sampling.detours import likeness_at, plan_detour
from armaspec.sampling.modes import Mode, normal_draws
from armaspec.sampling.samples import Sample, judged
from armaspec.sampling.screening import Screening
from armaspec.sampling.tuning import TUNING, Effort
from armaspec.types import Matrix

# Enough draws to tell whether any is near the wall.
WALL_PROBES = 500


class Approximation(NamedTuple):
    """The normal approximation at the mode, which is the stand-in's if there is one.

    Attributes
    ----------
    rough
        Draws of it, in rows.
    misfit
        The spread of their log weights.
    """

    mode: Mode
    rough: Matrix
    misfit: float

    @property
    def is_close(self) -> bool:
        """Whether NUTS needs only a short warm-up."""
        return bool(self.misfit < TUNING.max_misfit * np.sqrt(len(self.mode.point)))


class Attempt(NamedTuple):
    """Draws, and whether nothing more should be tried."""

    sample: Sample
    is_final: bool


def without_jumps(
    density: LogDensity, mode: Mode, screening: Screening | None, request: Request, rng: np.random.Generator
) -> Attempt:
    """Jumps may follow unless the attempt is final."""
    rough, misfit = normal_draws(density.guide, mode, TUNING.misfit_draws, rng)
    if density.stand_in:
        # Matching a stand-in takes several draws for each dimension.
        noise = rng.standard_normal((rough_count(density), density.size))
        rough = np.vstack([rough, mode.point + noise @ mode.basis.T])
    normal = Approximation(mode, rough, misfit)
    if density.is_wide:
        return in_many_dimensions(density, normal, request, rng)
    found = in_few_dimensions(density, normal, exact_misfit(density, normal, screening), request, rng)
    return Attempt(found, needs_no_jumps(density, found, request))


def exact_misfit(density: LogDensity, normal: Approximation, screening: Screening | None) -> float:
    """The spread of the normal approximation's log weights under the posterior itself."""
    if density.stand_in is None:
        return normal.misfit
    likeness = screening.likeness if screening else likeness_at(density, normal.rough)
    return float(np.hypot(normal.misfit, likeness.spread)) if likeness else np.inf


def in_few_dimensions(
    density: LogDensity, normal: Approximation, misfit: float, request: Request, rng: np.random.Generator
) -> Sample:
    """One run. The lower the `exact_misfit`, the more of its draws are offers of the normal approximation."""
    mode = normal.mode
    effort = TUNING.quick if normal.is_close else TUNING.careful
    request.workers.tell(description="Sampling")
    if not misfit < TUNING.fair_misfit:
        return judged(density, run_nuts(density, normal.rough, mode.basis, effort, request, rng), request)
    descent = Descent(Normal(mode.point, mode.basis, misfit), TUNING.descendants_if_fair, moves=1)
    if misfit < TUNING.close_misfit:
        descent = descent._replace(draws=TUNING.descendants_if_close)
        effort = TUNING.quickest
    return nuts_and_descendants(density, normal.rough, mode.basis, effort, descent, request, rng)


def needs_no_jumps(density: LogDensity, found: Sample, request: Request) -> bool:
    """Where jumps can follow, draws without them are held to more than the standard."""
    allowed = TUNING.max_divergent_share_without_jumps * request.slack.mixing
    is_smooth = density.has_edge or found.chains.statistics["diverging"].mean() <= allowed
    has_its_tails = density.stand_in is None or found.ess_share > TUNING.min_ess_share_by_stand_in
    return bool(is_smooth and has_its_tails) and is_sound(density, found)


def is_sound(density: LogDensity, found: Sample) -> bool:
    """Along the wall runs a ridge, on which chains can agree with each other and all miss its far end."""
    if not found.convergence.converged:
        return False
    points = found.chains.points
    heights = np.exp(density.log_wall(points[:: max(1, len(points) // WALL_PROBES)]))
    return bool(heights.min() > TUNING.min_wall_clearance * np.median(heights))


def in_many_dimensions(
    density: LogDensity, normal: Approximation, request: Request, rng: np.random.Generator
) -> Attempt:
    """Many descendants, then few, and then NUTS alone at one effort after another."""
    effort = TUNING.quick_and_wide if normal.is_close and not density.bent_sizes else TUNING.bent_and_wide
    descents = wide_descents(density, normal, rng)
    for descent in descents:
        found = nuts_and_descendants(density, normal.rough, normal.mode.basis, effort, descent, request, rng)
        if found.convergence.converged:
            return Attempt(found, is_final=True)
    if not (descents or normal.is_close):
        effort = TUNING.careful_and_wide
    rough = normal.rough
    request.workers.tell(description="Sampling")
    for _ in range(TUNING.max_wide_attempts):
        began = time.monotonic()
        found = judged(density, run_nuts(density, rough, normal.mode.basis, effort, request, rng), request)
        if is_sound(density, found):
            return Attempt(found, is_final=True)
        if effort.thinning >= TUNING.max_thinning or not request.has_time_after(began):
            break
        request.workers.tell(description="Sampling with more effort")
        effort = TUNING.careful_and_wide if effort is TUNING.quick_and_wide else raised(effort, found)
        if density.has_edge:
            effort = beside_an_edge(effort, found)
        rough = rng.permutation(found.chains.points)
    # Without a wall there is no ridge for a mixture to find in so many dimensions.
    return Attempt(found, is_final=not density.has_wall)


def raised(effort: Effort, found: Sample) -> Effort:
    """The next effort, aimed at what these draws lack: shorter steps for divergences, and more for mixing."""
    nuts = effort.nuts
    convergence = found.convergence
    divisor = TUNING.rejection_cut_if_smooth if convergence.smooth else TUNING.rejection_cut_if_divergent
    target_accept = min(1 - (1 - nuts.target_accept) / divisor, TUNING.max_target_accept)
    is_cut_short = found.chains.statistics["tree_depth"].mean() > nuts.maxdepth - 0.5
    deepens = bool(is_cut_short or not convergence.smooth) and nuts.maxdepth < TUNING.max_depth
    # A deeper tree doubles the steps, as thinning does.
    doublings = 2 if found.ess_share < TUNING.min_ess_share and not convergence.mixed else 1
    thinning = min(effort.thinning * 2 ** (doublings - deepens), TUNING.max_thinning)
    nuts = nuts._replace(target_accept=target_accept, maxdepth=nuts.maxdepth + deepens)
    return effort._replace(nuts=nuts, thinning=thinning)


def beside_an_edge(effort: Effort, found: Sample) -> Effort:
    """With a low aim for the acceptance rate, if these draws have stepped over the edge."""
    if found.convergence.divergences == 0:
        return effort
    return effort._replace(nuts=effort.nuts._replace(target_accept=TUNING.target_accept_at_edge))


def wide_descents(density: LogDensity, normal: Approximation, rng: np.random.Generator) -> list[Descent]:
    """Moves that lean on the normal approximation and are cheaper than NUTS, the most hopeful first."""
    count = min(density.size // TUNING.size_per_descendant, TUNING.max_descendants)
    if density.has_wall or count < 2 or not np.isfinite(normal.misfit):
        return []
    if density.bent_sizes and density.stand_in is None:
        return descents_in_blocks(density, normal.mode, rng)
    few = Descent(
        Normal(normal.mode.point, normal.mode.basis, normal.misfit), TUNING.few_descendants, moves=1
    )
    if not normal.misfit < TUNING.max_misfit_for_descent:
        return [] if density.stand_in else [few]
    many = many_descendants(density, normal, count)
    return [many, many._replace(draws=few.draws)] if count > few.draws else [many]


def descents_in_blocks(density: LogDensity, mode: Mode, rng: np.random.Generator) -> list[Descent]:
    """For a posterior that is nearly normal given its bent variables."""
    straight = density.size - sum(density.bent_sizes)
    _, misfit = normal_draws(density, mode._replace(basis=mode.basis[:, :straight]), TUNING.misfit_draws, rng)
    blocks = NormalInBlocks(mode.point, mode.basis, misfit, (straight, *density.bent_sizes))
    # A block then gets an offer before three draws in four.
    moves = len(blocks.sizes) + 1
    return [Descent(blocks, draws, moves) for draws in TUNING.descendants_in_blocks]


def many_descendants(density: LogDensity, normal: Approximation, count: int) -> Descent:
    """For a posterior that is nearly normal, or whose stand-in is."""
    mode, rough, misfit = normal
    # So many moves leave an effective sample size of about a third of the draws.
    moves = int(np.ceil(0.5 + misfit**2))
    detour = plan_detour(density, rough, mode.basis, TUNING.quick_and_wide)
    is_tilted = bool(detour.slope.any())
    if detour.is_posterior or (moves == 1 and not is_tilted):
        return Descent(Normal(mode.point, mode.basis, misfit), count, moves)
    # The detour's power narrows the stand-in's mode, and its slope shifts it.
    basis = mode.basis / np.sqrt(detour.power)
    centre = mode.point + basis @ (detour.slope @ basis)
    return Descent(Normal(centre, basis, misfit), count, moves + is_tilted, detour)
