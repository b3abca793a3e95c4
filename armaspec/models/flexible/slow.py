"""Find a *slow factor*: a local one for the lowest frequencies.

One warp cannot resolve both the lowest few dozen frequencies of a long record and the detail far above them.
"""

import numpy as np
from scipy.special import log_softmax

from armaspec.models import newton
from armaspec.models.flexible.filters import FittedLocal, FittedMain, target_for, whitened
from armaspec.models.flexible.grid import LOCAL_SCALES, local_warps, log_local_prior
from armaspec.models.target import Target
from armaspec.priors.normaliser import log_own_integral
from armaspec.process.families import Flexible, Local
from armaspec.process.families.flexible import LOCAL_GROWTH
from armaspec.process.filtering import ar_filter
from armaspec.process.polynomials import inverse_roots, stable_pacf, step_up
from armaspec.process.warp import relative_warp
from armaspec.types import Vector

# The prior odds that a member has a slow factor.
SLOW_ODDS = 1 / 3
# Enough for a corner, or a peak and a dip. At 12 the evidence was no higher, and sampling five times as slow.
SLOW_DEGREE = 6
# A real root beyond this is within the reach of every slow warp.
MAX_MAIN_ROOT = 0.99


def slow_warps(max_memory: int) -> list[float]:
    """Those that the series has room for."""
    return local_warps(SLOW_DEGREE, max_memory)


def slow_factors(target: Target, series: Vector, main: FittedMain, max_memory: int) -> list[FittedLocal]:
    """Fitted to what the main factor leaves of the series: one for each warp, and the likeliest first."""
    target = target_for(target, whitened(series[None], main)[0])
    warps = slow_warps(max_memory)
    by_warp = []
    for warp in warps:
        log_prior_odds = np.log(SLOW_ODDS) + log_local_prior(warp, warps)
        choices = [Local(SLOW_DEGREE, warp, scale) for scale in LOCAL_SCALES]
        by_warp.append(best_for_all([fit_slow_factor(target, own, log_prior_odds) for own in choices]))
    return sorted(by_warp, key=lambda own: -own.log_odds)


def fit_slow_factor(target: Target, factor: Local, log_prior_odds: float) -> FittedLocal:
    """Alone, it is a flexible model like any other."""
    model = Flexible(factor.degree, factor.warp, factor.scale, LOCAL_GROWTH)
    alone = target.with_(specification=model)
    start = np.zeros(factor.degree)
    (white,) = alone.evaluate(start[None]).logp
    mode = newton.fit_autoregression(alone, start).mode
    return FittedLocal(factor, mode, log_prior_odds, mode.log_mass - log_own_integral(model) - white)


def best_for_all(fitted: list[FittedLocal]) -> FittedLocal:
    """The most probable, with the weight of them all."""
    log_shares = log_softmax([own.log_odds for own in fitted])
    best = fitted[log_shares.argmax()]
    return best._replace(log_prior_odds=best.log_prior_odds - log_shares.max())


def off_the_unit_root(main: FittedMain) -> FittedMain:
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
