"""Members of the flexible family with a *slow factor*: a second autoregression, for the lowest frequencies.

One warp cannot resolve both the lowest few dozen frequencies of a long record and the detail far above them.
The two factors are found in turn, each on the series whitened by the other, and then fitted together.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from armaspec.models import newton
from armaspec.models.flexible.grid import MEMORY_TOLERANCE, Grid, stretch_of, warp_at
from armaspec.models.flexible.joint import joint_mode
from armaspec.models.flexible.search import HIGH_DEGREE, FlexibleSearch, Member
from armaspec.models.likelihood import CompleteLikelihood
from armaspec.models.target import Target
from armaspec.priors import Prior
from armaspec.priors.normaliser import log_prior_integral
from armaspec.process.batch import processes_of
from armaspec.process.differencing import NO_DIFFERENCING
from armaspec.process.families import Flexible
from armaspec.process.families.flexible import SLOW_GROWTH
from armaspec.process.filtering import ar_filter, convolve
from armaspec.process.polynomials import inverse_roots, stable_pacf, step_up
from armaspec.process.warp import laguerre_functions, memory, memory_of, relative_warp, whitening_filter
from armaspec.sampling.modes import Mode
from armaspec.series.regression import Standardised
from armaspec.types import Matrix, Vector

# The prior probability, within the family, that a member has a slow factor.
SLOW_SHARE = 0.25
# Enough for a corner, or a peak and a dip. At 12 the evidence was no higher, and sampling five times as slow.
SLOW_DEGREE = 6
# The slow warp stretches low frequencies by 32, 64, … 1,024. Beyond that, predictions take seconds a draw.
SLOW_WARP_STEPS = range(10, 21, 2)
# For a spectrum that changes there a thousandfold, and severalfold.
SLOW_SCALES = (0.3, 3.0)
# The slow factor may remember this share of what a filter may. The rest is left to the main factor.
MAX_MEMORY_SHARE = 0.75
# The tables grow with the square of the number of columns. This allows a mean, a trend and seven lines.
MAX_COLUMNS = 24
# Each is fitted together with several slow factors, and any pair that carries weight costs a warm-up.
MAIN_FACTORS = 2
# A real root beyond this is within the reach of every slow warp.
MAX_MAIN_ROOT = 0.99


class Fitted(NamedTuple):
    """One factor, at its mode."""

    specification: Flexible
    mode: Mode

    @property
    def pacf(self) -> Vector:
        return np.tanh(self.mode.point)


class SlowFactors(NamedTuple):
    """Each is fitted to the same series. The weights are prior probability × evidence, over those of none."""

    fitted: list[Fitted]
    log_weights: Vector

    @property
    def best(self) -> Fitted:
        return self.fitted[self.log_weights.argmax()]


def family_members(plain: FlexibleSearch, data: Standardised) -> list[Member]:
    """The members that stand for the whole family, after ``plain`` has run on ``data`` or its stand-in."""
    members = plain.members()
    if choices := slow_grid(data, plain.grid):
        members = [member._replace(log_prior=member.log_prior + np.log1p(-SLOW_SHARE)) for member in members]
        members += slow_members(plain, choices)
    return members


def slow_grid(data: Standardised, grid: Grid) -> list[Flexible]:
    """The slow factors that the series has room for. The likelihood with one takes no gaps or segments."""
    if len(data.gaps) or data.max_memory < data.length or len(data.columns) > MAX_COLUMNS:
        return []
    warps = [warp_at(step) for step in SLOW_WARP_STEPS]
    room = MAX_MEMORY_SHARE * grid.max_memory
    return [
        Flexible(SLOW_DEGREE, warp, scale, SLOW_GROWTH)
        for warp in warps
        for scale in SLOW_SCALES
        if memory(SLOW_DEGREE, warp, MEMORY_TOLERANCE) < room
    ]


def slow_members(plain: FlexibleSearch, choices: list[Flexible]) -> list[Member]:
    """Those that stand for all with a slow factor: none, unless one improves on a main factor of low degree.

    A main factor of high degree would have spent itself on the lowest frequencies, and hidden the gain.
    """
    target = plain.target
    rough = Fitted(*plain.rough())
    series = less_regression(target, rough)
    if np.logaddexp.reduce(fit_slow_factors(target, choices, series, rough).log_weights) < 0:
        return []
    rough = off_the_unit_root(rough)
    first = fit_slow_factors(target, choices, series, rough).best
    room = plain.grid.max_memory - memory_of(first.specification, MEMORY_TOLERANCE)
    filtered = target_for(target, without_slow_factor(series, first, rough))
    search = FlexibleSearch(filtered, replace(plain.grid, max_memory=room))
    search.run()
    slow = fit_slow_factors(target, choices, series, Fitted(*search.fitted(search.best)))
    members = []
    for main in search.members(MAIN_FACTORS):
        warps = {own.warp for own in choices if suits(main.specification, own, plain.grid.max_memory)}
        members += [joined(target, main, slow, warp) for warp in sorted(warps)]
    # Rounding can leave the start of a very steep model outside the stable region.
    members = [member for member in members if np.isfinite(member.mode.log_mass)]
    is_dear = any(member.specification.degree >= HIGH_DEGREE for member in members)
    return [heaviest_for_all(members, target.prior)] if is_dear else members


def heaviest_for_all(members: list[Member], prior: Prior) -> Member:
    """With the weight of them all."""
    log_integrals = np.array([log_prior_integral(member.specification, prior)[0] for member in members])
    log_shares = log_softmax([member.log_prior + member.mode.log_mass for member in members] - log_integrals)
    heaviest = members[log_shares.argmax()]
    return heaviest._replace(log_prior=heaviest.log_prior - log_shares.max())


def joined(target: Target, main: Member, slow: SlowFactors, warp: float) -> Member:
    """The main factor times the best slow one of this warp, which stands for the others of that warp too."""
    has_warp = [own.specification.warp == warp for own in slow.fitted]
    log_shares = log_softmax(np.where(has_warp, slow.log_weights, -np.inf))
    factor = slow.fitted[log_shares.argmax()]
    model = main.specification.times(factor.specification)
    mode = joint_mode(target.with_(specification=model), main.mode, factor.mode)
    return Member(model, mode, main.log_prior + np.log(SLOW_SHARE / len(slow.fitted)) - log_shares.max())


def suits(main: Flexible, slow: Flexible, max_memory: int) -> bool:
    """Whether both fit in the series, and the slow factor acts below what the main one resolves.

    Where the two overlap, the posterior is a long curved valley that costs ten times as much to sample.
    """
    is_slower = stretch_of(slow.warp) >= main.degree * stretch_of(main.warp)
    return is_slower and memory_of(main.times(slow), MEMORY_TOLERANCE) < max_memory


def target_for(target: Target, series: Vector) -> Target:
    """The same posterior for another series, without regressors other than the mean."""
    data = Standardised.of_residual(series, target.likelihood.data.has_mean)
    return target.with_(likelihood=CompleteLikelihood(data))


def less_regression(target: Target, fitted: Fitted) -> Vector:
    """The series less its best regression under this model."""
    (factor,) = target.with_(specification=fitted.specification).evaluate(fitted.mode.point[None]).by_product
    return np.r_[factor[-1, :-1], 1.0] @ target.likelihood.data.columns


def off_the_unit_root(main: Fitted) -> Fitted:
    """With any real root near 1 moved away, so that the slow factor takes it over.

    In the main factor it would lie against an edge of the sampler's chart. In the slow one it meets no edge.
    """
    warp = main.specification.warp
    polynomial = ar_filter(step_up(main.pacf))
    limit = relative_warp(MAX_MAIN_ROOT, warp)
    for root in inverse_roots(-polynomial[1:]):
        if root.imag == 0 and root.real > limit:
            polynomial = np.convolve(np.polydiv(polynomial, [1, -root.real])[0], [1, -limit])
    pacf = stable_pacf(-polynomial[None, 1:])[0]
    return main._replace(mode=main.mode._replace(point=np.arctanh(pacf)))


def whitened(rows: Matrix, fitted: Fitted) -> Matrix:
    """The standardised innovations of each row under this model."""
    processes = processes_of(fitted.specification, np.tile(fitted.pacf, (len(rows), 1)))
    predicted = processes.one_step(rows, NO_DIFFERENCING)
    return (rows - predicted.mean) / predicted.sd


def without_slow_factor(series: Vector, slow: Fitted, main: Fitted) -> Vector:
    """The series through the slow factor's filter, less the ringing of that filter's abrupt start."""
    warp = slow.specification.warp
    weights = whitening_filter(step_up(slow.pacf), warp)
    filtered = convolve(weights[None], series[None])[0, : len(series)]
    start = filtered[: len(weights)]
    ringings = np.array(list(laguerre_functions(warp, SLOW_DEGREE, len(start))))
    white = whitened(np.vstack([ringings, start]), main)
    start -= np.linalg.lstsq(white[:-1].T, white[-1])[0] @ ringings
    return filtered


def fit_slow_factors(target: Target, choices: list[Flexible], series: Vector, main: Fitted) -> SlowFactors:
    """To what the main factor leaves of the series."""
    target = target_for(target, whitened(series[None], main)[0])
    log_odds = np.log(SLOW_SHARE / (1 - SLOW_SHARE) / len(choices))
    white = target.with_(specification=choices[0]).evaluate(np.zeros((1, SLOW_DEGREE))).logp[0]
    fitted = []
    log_weights = []
    for choice in choices:
        mode = newton.fit_autoregression(target.with_(specification=choice), np.zeros(SLOW_DEGREE)).mode
        fitted.append(Fitted(choice, mode))
        log_weights.append(log_odds + mode.log_mass - log_prior_integral(choice, target.prior)[0] - white)
    return SlowFactors(fitted, np.array(log_weights))
