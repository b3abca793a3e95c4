"""Find *narrow factors*: local ones for a notch, or for a peak that is too sharp for the main factor.

A main factor pays for one sharp feature with as much detail at every other frequency.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import fft

from armaspec.models.flexible.filters import (
    NO_MAIN,
    WHITE_NOISE,
    FittedLocal,
    FittedMain,
    LocalPart,
    target_for,
    whitened,
    without_local,
)
from armaspec.models.flexible.grid import LOCAL_SCALES
from armaspec.models.flexible.scan import MIN_STRETCH, Choices, Scan, range_of
from armaspec.models.target import Target
from armaspec.priors.normaliser import log_own_integral
from armaspec.process.batch import processes_of
from armaspec.process.families import Local
from armaspec.process.grids import middles
from armaspec.sampling.modes import climbed, distinct_modes
from armaspec.types import Vector

# The mains and two harmonics. Each makes every draw dearer.
MAX_NARROW = 3
# In radians. Two factors that are closer share one feature, and cannot be sampled.
MIN_SEPARATION = 0.08
# In radians: five times the width of a mains filter's notch at a low sampling rate.
MEDIAN_WIDTH = 0.25
# The median is taken over the means of so many bands, or of fewer if they would hold too few ordinates.
MEDIAN_BANDS = 1024
MIN_ORDINATES = 8
# Of the first factor's log odds. A weaker one may only show what the main factor lacks, and can come later.
MIN_FIRST_SHARE = 0.05
# At 0 the roots would coincide, where their derivatives fail.
START = 0.05


def narrow_factors(
    target: Target, residual: Vector, choices: Choices, choose: Callable[[Scan], Local | None] = Scan.best
) -> list[FittedLocal]:
    """Those that improve on white noise for this series, in the order in which they are chosen."""
    found: list[FittedLocal] = []
    while choices.finest_stretch > MIN_STRETCH and len(found) < MAX_NARROW:
        scan = Scan.of(residual, choices)
        for earlier in found:
            is_far = np.abs(scan.centres - earlier.factor.centre) > MIN_SEPARATION
            scan = scan.where(is_far & scan.is_clear_of(earlier.factor))
        factor = choose(scan)
        fitted = factor and fit_narrow_factor(target_for(target, residual), factor, choices)
        if not (fitted and fitted.log_odds > 0):
            break
        found.append(fitted)
        # Left in, its flanks would pass for further features.
        residual = without_local(residual, LocalPart.of([fitted]), NO_MAIN)
    return found


def fit_narrow_factor(target: Target, factor: Local, choices: Choices) -> FittedLocal:
    """With the best of the scales."""
    (white,) = target.with_(specification=WHITE_NOISE).evaluate(np.zeros((1, 0))).logp
    prior_odds = choices.log_prior_odds(factor.warp)
    fitted = []
    for choice in (replace(factor, scale=scale) for scale in LOCAL_SCALES):
        model = WHITE_NOISE.times(choice)
        alone = target.with_(specification=model)
        (mode,) = distinct_modes(alone, climbed(alone, np.full((1, choice.size), START)))
        log_evidence = mode.log_mass - log_own_integral(model) - white
        fitted.append(FittedLocal(choice, mode, prior_odds, log_evidence))
    return max(fitted, key=lambda own: own.log_odds)


def first_narrow_factors(
    target: Target, series: Vector, rough: FittedMain, choices: Choices
) -> list[FittedLocal]:
    """Found in what a rough main factor leaves, and fitted again with the flanks that it has taken."""
    (residual,) = whitened(series[None], rough)
    found = narrow_factors(target, residual, choices)
    if not found:
        return []
    strong = [own.factor for own in found if own.log_odds > MIN_FIRST_SHARE * found[0].log_odds]

    def near_one_found(scan: Scan) -> Local | None:
        is_near = np.any([np.abs(scan.centres - own.centre) < range_of(own.warp) for own in strong], axis=0)
        return scan.where(is_near & scan.is_narrow).best()

    whole = with_flanks(residual, rough, np.array([own.centre for own in strong]))
    return narrow_factors(target, whole, choices, near_one_found)


def with_flanks(residual: Vector, main: FittedMain, centres: Vector) -> Vector:
    """Around these frequencies, a running median takes the place of the main factor's spectrum.

    The series' own transform could leak, so the residual's is coloured again.
    """
    from scipy.ndimage import median_filter

    transform = fft.rfft(residual)
    omega = 2 * np.pi * fft.rfftfreq(len(residual))
    edges = np.linspace(0, np.pi, min(MEDIAN_BANDS, len(omega) // MIN_ORDINATES) + 1)
    places = middles(edges)
    bands = np.digitize(omega, edges[1:-1])
    left = np.bincount(bands, np.abs(transform) ** 2) / np.bincount(bands) / (residual @ residual)
    log_gains = np.log(processes_of(main.specification, main.pacf[None]).gain(places)[:, 0])
    log_medians = median_filter(log_gains + np.log(left), round(MEDIAN_WIDTH / edges[1]))
    # Toward frequency 0 a spectrum is often too steep for a median.
    is_near = np.any(
        np.abs(np.subtract.outer(places, centres)) < np.minimum(MEDIAN_WIDTH, centres) / 2, axis=1
    )
    log_flanks = np.where(is_near, log_gains - log_medians, 0)
    return fft.irfft(transform * np.exp(np.interp(omega, places, log_flanks) / 2), len(residual))
