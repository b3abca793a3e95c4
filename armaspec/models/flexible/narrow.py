"""Find *narrow factors*: local ones for a notch, or for a peak that is too sharp for the main factor.

A main factor pays for a sharp feature with as much detail at every other frequency.
"""

import os
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import fft

from armaspec.models.flexible.filters import WHITE_NOISE, FittedLocal, FittedMain, target_for, whitened
from armaspec.models.flexible.grid import local_warps, stretch_of
from armaspec.models.target import Target
from armaspec.priors.normaliser import log_prior_integral
from armaspec.process.families import Local
from armaspec.process.warp import delayed, memory
from armaspec.sampling.modes import climbed, distinct_modes
from armaspec.types import Vector

NARROW_ODDS = 0.05
NARROW_DEGREE = int(os.environ.get("ND", 4))
NARROW_SCALES = (0.3, 3.0)
MAX_NARROW = 3
MIN_STRETCH = 100
CENTRES_PER_STRETCH = 16
CLEARANCE = 3.0
START = 0.05


class Scan(NamedTuple):
    """Narrow factors in arrays, with a rough value of the log of each one's posterior odds."""

    warps: Vector
    centres: Vector
    log_odds: Vector


def log_prior_odds(warp: float, choices: int) -> float:
    """Of one factor, which stands for those within its half width."""
    return float(np.log(NARROW_ODDS * (1 - warp) / np.pi / choices))


def scan_at(autocorrelation: Vector, length: int, warp: float, choices: int) -> Scan:
    """At every centre, by Yule and Walker's estimate and Schwarz's penalty."""
    stretch = round(stretch_of(warp))
    count = CENTRES_PER_STRETCH * stretch
    lags = autocorrelation[: memory(NARROW_DEGREE, warp)]
    responses = np.vstack(list(delayed(np.eye(1, len(lags)), warp, NARROW_DEGREE)))
    wrapped = np.pad(responses * lags, [(0, 0), (0, -len(lags) % count)]).reshape(len(responses), -1, count)
    moments = fft.rfft(wrapped.sum(axis=1)).T
    powers = np.arange(NARROW_DEGREE + 1)
    offsets = np.subtract.outer(powers, powers)
    products = np.where(offsets >= 0, moments[:, abs(offsets)], moments[:, abs(offsets)].conj())
    at_lag_zero = (-warp) ** powers
    precisions = np.abs(np.linalg.solve(products, at_lag_zero) @ at_lag_zero)
    log_odds = (
        length * np.log(precisions) - NARROW_DEGREE * np.log(length / stretch) + log_prior_odds(warp, choices)
    )
    return Scan(np.full(len(log_odds), warp), np.linspace(0, np.pi, len(log_odds)), log_odds)


def promising(residual: Vector, warps: list[float]) -> list[Local]:
    """The best factor for each feature."""
    length = len(residual)
    size = fft.next_fast_len(length + memory(NARROW_DEGREE, max(warps)), real=True)
    autocovariance = fft.irfft(np.abs(fft.rfft(residual - residual.mean(), size)) ** 2, size)[:length]
    scans = [scan_at(autocovariance / autocovariance[0], length, warp, len(warps)) for warp in warps]
    scan = Scan(*np.hstack(scans))
    ranges = CLEARANCE * (1 - scan.warps)
    left = (scan.log_odds > 0) & (np.minimum(scan.centres, np.pi - scan.centres) > 2 * ranges)
    found = []
    while left.any() and len(found) < MAX_NARROW:
        best = np.where(left, scan.log_odds, -np.inf).argmax()
        left &= np.abs(scan.centres - scan.centres[best]) > ranges + ranges[best]
        if os.environ.get("V"):
            print(
                "   scan",
                round(stretch_of(scan.warps[best])),
                round(scan.centres[best] / 2 / np.pi, 5),
                round(scan.log_odds[best]),
            )
        if stretch_of(scan.warps[best]) > MIN_STRETCH:
            found.append(Local(NARROW_DEGREE, float(scan.warps[best]), 0.0, float(scan.centres[best])))
    return found


def fit_narrow_factor(target: Target, factor: Local, choices: int) -> FittedLocal:
    """With the best scale."""
    fitted = []
    for scale in NARROW_SCALES:
        own = replace(factor, scale=scale)
        alone = target.with_(specification=WHITE_NOISE.times(own))
        (white,) = target.with_(specification=WHITE_NOISE).evaluate(np.zeros((1, 0))).logp
        mode, *_ = distinct_modes(alone, climbed(alone, np.full((1, own.size), START)))
        log_evidence = mode.log_mass - log_prior_integral(alone.specification, target.prior)[0] - white
        fitted.append(
            FittedLocal(own, mode, log_prior_odds(own.warp, choices * len(NARROW_SCALES)), log_evidence)
        )
    return max(fitted, key=lambda own: own.log_odds)


def narrow_factors(target: Target, series: Vector, main: FittedMain, max_memory: int) -> list[FittedLocal]:
    """Those that improve on the main factor."""
    warps = local_warps(NARROW_DEGREE, max_memory)
    if not warps or stretch_of(max(warps)) < MIN_STRETCH:
        return []
    (residual,) = whitened(series[None], main)
    target = target_for(target, residual)
    fitted = [fit_narrow_factor(target, factor, len(warps)) for factor in promising(residual, warps)]
    return [own for own in fitted if own.log_odds > 0]
