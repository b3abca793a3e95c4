"""Draw one order's posterior, spending more effort until the draws meet the standard."""

from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np

from armaspec.errors import InputError
from armaspec.models.bridge import WIDTH, kept_draws, run_length
from armaspec.models.convergence import UNSETTLED_SHARE, Convergence, assess
from armaspec.models.jumps import passes
from armaspec.models.modes import Mode, find_modes
from armaspec.models.nuts import Workers, run_chains
from armaspec.models.proposal import Proposal, adapt, around, batch_for
from armaspec.models.target import Target
from armaspec.process.polynomials import to_coefficients
from armaspec.types import Array


class Effort(NamedTuple):
    """NUTS's settings, the bridge's relative width, and the sweeps of jumps in each pass after NUTS."""

    tune: int
    thinning: int
    target_accept: float
    maxdepth: int
    widening: float = 1.0
    passes: tuple[int, ...] = ()


# For one mode: if it is close to normal, if not, and again if it has too many coefficients for a mixture.
QUICK, CAREFUL, FINE = Effort(150, 1, 0.8, 8), Effort(200, 1, 0.92, 8), Effort(400, 2, 0.97, 9)
MIXTURE_REACH = 12
# As a share of the variance. Below it a partial autocorrelation cannot be told from ±1.
LEAST_NOISE = 1e-14
LADDER = [
    Effort(200, 1, 0.92, 5, 1.0, (10, 20, 40, 80, 160)),
    Effort(400, 1, 0.98, 6, 1.5, (20, 80)),
    Effort(600, 3, 0.995, 8, 2.0, (40, 160)),
]
# Without jumps nothing makes up for a divergence, so hardly any is tolerated.
PLAIN_DIVERGENT_SHARE = 0.0005
ROUGH_DRAWS, ROUNDS, UNSETTLED_AIM = 200, 4, 0.02


@dataclass(frozen=True, eq=False)
class Sample:
    """Unweighted draws; the first two axes are chain and draw. ``beta`` includes the mean.

    ``variance`` is E[σ² | coefficients], which averages with less noise than the draws of σ² do.
    """

    target: Target
    x: Array
    sigma: Array
    variance: Array
    beta: Array
    statistics: dict[str, Array]
    convergence: Convergence
    proposal: Proposal | None

    @property
    def pacf(self) -> Array:
        return self.target.pacf(self.x)


@dataclass(frozen=True)
class Request:
    draws: int
    chains: int
    workers: Workers
    slack: float = 1.0


def sample_order(
    target: Target,
    request: Request,
    rng: np.random.Generator,
    modes: list[Mode] | None = None,
    proposal: Proposal | None = None,
) -> Sample:
    """A posterior with one mode tries plain NUTS first. The others, and its failures, climb the ladder."""
    if target.size == 0:
        shape = (request.chains, request.draws)
        return completed(
            target, np.zeros((*shape, 0)), {"diverging": np.zeros(shape, bool)}, None, request, rng
        )
    modes, sample = modes or find_modes(target, rng), None
    if len(modes) == 1:
        sample, enough = plain_nuts(target, modes[0], proposal, request, rng)
        if enough:
            return sample
    proposal = proposal or adapt(
        target, around(modes), ROUNDS, batch_for(request.draws * request.chains), rng
    )
    rough = proposal.resample(ROUGH_DRAWS + 20 * target.size, rng)
    for effort in LADDER:
        if not (effort is LADDER[0] and sample and sample.convergence.smooth):
            drawn = exact_nuts(target, rough, spread_of(rough, modes[0]), effort, request, rng)
            sample = completed(target, *drawn, proposal, request, rng)
        sample = with_jumps(sample, proposal, effort, request, rng)
        # More NUTS cannot find the weight of modes that it does not pass between.
        if sample.convergence.converged or sample.convergence.unsettled > UNSETTLED_SHARE * request.slack:
            break
        proposal, rough = sample.proposal or proposal, rng.permutation(sample.x.reshape(-1, target.size))
    return cast(Sample, sample)


def plain_nuts(
    target: Target, mode: Mode, proposal: Proposal | None, request: Request, rng: np.random.Generator
) -> tuple[Sample, bool]:
    """The draws, and whether they need nothing more."""
    noise = rng.standard_normal((ROUGH_DRAWS, target.size))
    rough = mode.x + noise @ mode.basis.T
    with np.errstate(invalid="ignore"):
        misfit = np.std(target.evaluate(rough).logp + np.vecdot(noise, noise) / 2)
    first = QUICK if misfit < 0.25 * np.sqrt(target.size) else CAREFUL
    for effort in [first] if target.size <= MIXTURE_REACH else [first, FINE]:
        sample = completed(
            target, *exact_nuts(target, rough, mode.basis, effort, request, rng), proposal, request, rng
        )
        clean = (
            effort is FINE or sample.statistics["diverging"].mean() <= PLAIN_DIVERGENT_SHARE * request.slack
        )
        if clean and sample.convergence.converged and far_from_wall(sample):
            return sample, True
    return sample, False


def with_jumps(
    sample: Sample, proposal: Proposal, effort: Effort, request: Request, rng: np.random.Generator
) -> Sample:
    target, statistics = sample.target, sample.statistics
    # A poor mixture says nothing against chains that mixed on their own.
    trusted = target.size > MIXTURE_REACH and sample.convergence.mixed
    request.workers.tell(description="Jumping between modes", completed=0, total=len(effort.passes))
    for done in passes(target, proposal.mixture, sample.x, effort.passes, request.workers, rng):
        unsettled = 0.0 if trusted else done.unsettled
        sample = completed(
            target, done.x, statistics | {"jumped": done.moved}, done.proposal, request, rng, unsettled
        )
        request.workers.tell(advance=1)
        if sample.convergence.mixed and unsettled < UNSETTLED_AIM * request.slack:
            break
    return sample


def far_from_wall(sample: Sample) -> bool:
    """Whether the draws keep clear of cancelling roots, where a ridge leads away from the mode.

    On a ridge the chains can agree with each other and still all miss its far end.
    """
    if 0 in (sample.target.p, sample.target.q):
        return True
    x = sample.x.reshape(-1, sample.target.size)
    wall = np.exp(sample.target.log_wall(x[:: max(1, len(x) // 500)]))
    return bool(wall.min() > 0.1 * np.median(wall))


def spread_of(rough: Array, mode: Mode) -> Array:
    """A square root of the covariance, kept regular by a little of the main mode's."""
    return np.linalg.cholesky(np.atleast_2d(np.cov(rough.T)) + 0.05 * mode.basis @ mode.basis.T)


def exact_nuts(
    target: Target, rough: Array, basis: Array, effort: Effort, request: Request, rng: np.random.Generator
) -> tuple[Array, dict[str, Array]]:
    """NUTS from rough draws, over a bridge if they come near the wall, with the bridge then undone."""
    width, length = 0.0, request.draws * effort.thinning
    if target.has_wall:
        log_wall = np.nan_to_num(target.log_wall(rough))
        if effort.passes or np.std(log_wall) > 0.15:
            width = WIDTH * effort.widening * float(np.exp(np.median(log_wall)))
            length = run_length(log_wall, width, length)
    starts = sound_starts(target, rough, request.chains)
    settings = {name: getattr(effort, name) for name in ("tune", "target_accept", "maxdepth")}
    request.workers.tell(description="Sampling with more effort" if effort in LADDER[1:] else "Sampling")
    while True:
        chains = run_chains(
            target.with_(bridge=width), starts, basis, length, rng, request.workers, **settings
        )
        picks = [
            kept_draws(
                target.evaluate(x).logp - stats["lp"] if width else np.zeros(length), request.draws, rng
            )
            for x, stats in chains
        ]
        if all(pick is not None for pick in picks):
            break
        width, length = width / 2, int(1.3 * length)
    x = np.array([chain.x[pick] for chain, pick in zip(chains, picks, strict=True)])
    return x, {
        name: np.array([chain.statistics[name][pick] for chain, pick in zip(chains, picks, strict=True)])
        for name in chains[0].statistics
    }


def sound_starts(target: Target, rough: Array, chains: int) -> Array:
    """Rough draws that are not far below the best, which a normal approximation's tails can be."""
    candidates = rough[: 8 + 2 * chains]
    logp = target.evaluate(candidates).logp
    return np.resize(candidates[logp > logp.max() - 5 - target.size], (chains, target.size))


def completed(
    target: Target,
    x: Array,
    statistics: dict[str, Array],
    proposal: Proposal | None,
    request: Request,
    rng: np.random.Generator,
    unsettled: float = 0.0,
) -> Sample:
    """Draw σ and β exactly, given each draw of the coefficients, and judge the whole."""
    shape = x.shape[:2]
    logp, factor = (
        np.concatenate(part) for part in zip(*request.workers.map(target.evaluate, x), strict=True)
    )
    pivots = np.diagonal(factor, axis1=1, axis2=2)
    if target.data.d == 0 and np.median(pivots[:, -1]) < LEAST_NOISE * target.data.dof:
        raise InputError(
            f"The series is predictable to within {LEAST_NOISE**0.5:.0e} of its size, so its spectrum is "
            "beyond "
            "double precision. A noise-free signal has lines, not a density; a steep trend needs "
            "differencing."
        )
    sigma = np.sqrt(pivots[:, -1] / rng.chisquare(target.data.dof, len(logp)))
    noise = sigma[:, None] * rng.standard_normal(pivots[:, :-1].shape) / np.sqrt(pivots[:, :-1])
    slopes = noise + np.vecmat(noise, np.tril(factor[:, :-1, :-1], -1)) - factor[:, -1, :-1]
    # Judged before the original scale is restored, so that units cannot change what happens next.
    judged = [*to_coefficients(target.pacf(x), target.p), sigma.reshape(*shape, 1)]
    judged.append(slopes[:, target.data.d :][:, :1].reshape(*shape, -1))
    convergence = assess(np.concatenate(judged, axis=-1), statistics["diverging"], request.slack, unsettled)
    sigma, beta = target.data.original_scale(sigma, slopes)
    variance = pivots[:, -1].reshape(shape) / (target.data.dof - 2) / target.data.transform[-1, -1] ** 2
    statistics = statistics | {"lp": logp.reshape(shape)}
    return Sample(
        target, x, sigma.reshape(shape), variance, beta.reshape(*shape, -1), statistics, convergence, proposal
    )
