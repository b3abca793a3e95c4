"""Find *narrow factors*: local ones for a notch, or for a peak that is too sharp for the main factor.

A main factor pays for one sharp feature with as much detail at every other frequency.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import fft

from armaspec.models.flexible.filters import WHITE_NOISE, FittedLocal, FittedMain, target_for, whitened
from armaspec.models.flexible.grid import LOCAL_SCALES, local_warps, stretch_of
from armaspec.models.target import Target
from armaspec.priors.normaliser import log_prior_integral
from armaspec.process.families import Local
from armaspec.process.filtering import padded
from armaspec.process.lags import lag_products
from armaspec.process.warp import delay_responses, memory
from armaspec.sampling.modes import climbed, distinct_modes
from armaspec.types import Vector

# The prior odds for each narrow factor, wherever it lies. They are low, since each costs about a second.
NARROW_ODDS = 1e-3
# On a notch the evidence hardly changed from 2 to 6. A peak on a broad foot needs more than 2.
NARROW_DEGREE = 4
# The mains and two harmonics. Each makes every draw dearer.
MAX_NARROW = 3
# A feature that a lower stretch fits best is wide enough for the main factor.
MIN_STRETCH = 100
# Over the whole circle, which puts five centres in each half width, 1 − warp.
CENTRES_PER_STRETCH = 16
# In half widths: how far a factor's range reaches. Ranges stay clear of each other, and of 0 and π.
RANGE = 6.0
# At 0 the roots would coincide, where their derivatives fail.
START = 0.05


class Scan(NamedTuple):
    """Narrow factors in arrays, with a rough value of each one's posterior log odds."""

    warps: Vector
    centres: Vector
    log_odds: Vector


def narrow_factors(
    target: Target, series: Vector, main: FittedMain, max_memory: int, lowest: float = 0.0
) -> list[FittedLocal]:
    """Those that improve on what the main factor leaves of the series, above the ``lowest`` frequency."""
    warps = local_warps(NARROW_DEGREE, max_memory)
    if stretch_of(max(warps)) < MIN_STRETCH:
        return []
    (residual,) = whitened(series[None], main)
    target = target_for(target, residual)
    fitted = [
        fit_narrow_factor(target, own, len(warps)) for own in promising(scan_of(residual, warps), lowest)
    ]
    return [own for own in fitted if own.log_odds > 0]


def log_prior_odds(warp: float, choices: int) -> float:
    """Of one among so many choices at a centre, which stands for the other centres within a half width."""
    return float(np.log(NARROW_ODDS * (1 - warp) / np.pi / choices))


def scan_of(residual: Vector, warps: list[float]) -> Scan:
    """Every centre at every warp, by Yule and Walker's estimate and with Schwarz's penalty."""
    length = len(residual)
    count = min(length, memory(NARROW_DEGREE, max(warps)))
    (lags,) = lag_products((residual - residual.mean())[None], count, circular=False)
    autocorrelation = np.r_[1, lags[1:] / (2 * lags[0])]
    scans = []
    for warp in warps:
        gains = length * np.log(variance_ratios(autocorrelation, warp))
        cost = NARROW_DEGREE * np.log(length / stretch_of(warp)) - log_prior_odds(warp, len(warps))
        scans.append(Scan(np.full(len(gains), warp), np.linspace(0, np.pi, len(gains)), gains - cost))
    return Scan(*np.hstack(scans))


def variance_ratios(autocorrelation: Vector, warp: float) -> Vector:
    """At even steps from 0 to π: by how much the best complex filter centred there divides the variance."""
    centres = CENTRES_PER_STRETCH * round(stretch_of(warp))
    laps = memory(NARROW_DEGREE, warp) // centres + 1
    responses = np.vstack(list(delay_responses(warp, NARROW_DEGREE, laps * centres)))
    weighted = responses * padded(autocorrelation, laps * centres)
    # The products of the series with each power of the delay, at each centre.
    moments = fft.rfft(weighted.reshape(-1, laps, centres).sum(axis=1)).T
    powers = np.arange(NARROW_DEGREE + 1)
    offsets = np.subtract.outer(powers, powers)
    products = np.where(offsets >= 0, moments[:, abs(offsets)], moments[:, abs(offsets)].conj())
    at_lag_zero = responses[:, 0]
    return np.abs(np.linalg.solve(products, at_lag_zero) @ at_lag_zero)


def promising(scan: Scan, lowest: float) -> list[Local]:
    """The best factor for each feature, unless that is wide or reaches an end of the spectrum."""
    ranges = RANGE * (1 - scan.warps)
    is_inside = np.minimum(scan.centres - lowest, np.pi - scan.centres) > ranges
    left = scan.log_odds > 0
    found: list[Local] = []
    while left.any() and len(found) < MAX_NARROW:
        best = np.where(left, scan.log_odds, -np.inf).argmax()
        left &= np.abs(scan.centres - scan.centres[best]) > ranges + ranges[best]
        if is_inside[best] and stretch_of(scan.warps[best]) > MIN_STRETCH:
            found.append(Local(NARROW_DEGREE, float(scan.warps[best]), 0.0, float(scan.centres[best])))
    return found


def fit_narrow_factor(target: Target, factor: Local, warp_count: int) -> FittedLocal:
    """With the best of the scales."""
    (white,) = target.with_(specification=WHITE_NOISE).evaluate(np.zeros((1, 0))).logp
    prior_odds = log_prior_odds(factor.warp, warp_count * len(LOCAL_SCALES))
    fitted = []
    for choice in (replace(factor, scale=scale) for scale in LOCAL_SCALES):
        alone = target.with_(specification=WHITE_NOISE.times(choice))
        (mode,) = distinct_modes(alone, climbed(alone, np.full((1, choice.size), START)))
        log_evidence = mode.log_mass - log_prior_integral(alone.specification, target.prior)[0] - white
        fitted.append(FittedLocal(choice, mode, prior_odds, log_evidence))
    return max(fitted, key=lambda own: own.log_odds)
