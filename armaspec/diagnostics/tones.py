"""Narrow peaks too weak to be told from a resonance, by Thomson's harmonic F-test.

Such a peak is not fitted as a line, and a smooth curve passes under it. The test asks whether a sinusoid
explains what several tapers see around one frequency, so it needs no estimate of the background there.
"""

from typing import NamedTuple

import numpy as np
from scipy import fft

from armaspec.diagnostics.bumps import Bump
from armaspec.diagnostics.power import Power
from armaspec.models.pilot import burg
from armaspec.process.polynomials import step_up
from armaspec.types import Array

# Sine tapers, which reach about five Fourier frequencies to each side.
TAPERS = 9
# A filter of this order levels a steep spectrum, and is too smooth to follow a tone as the fit half does.
LEVELLING_ORDER = 4
# The share of flat spectra that may show a tone.
ALARM = 0.025
# The statistic has sharp tops, so it is taken at so many steps in each Fourier frequency, and by simulation
# each of those counts as so many tests.
PADDING = 8
TESTS_PER_FREQUENCY = 4.0
# A chance lull around a frequency also raises the statistic, so a tone must stand this far above the fit.
MIN_POWER = 2.5
# A shorter series has no room for the tapers. In a longer one, a tone that matters is found as a line.
MIN_POINTS = 64
MAX_POINTS = 20_000
# With more gaps, their pattern would echo a strong frequency at others.
MAX_MISSING_SHARE = 0.1


class Sinusoid(NamedTuple):
    """At each frequency of a fine grid: the power that a sinusoid explains, and what it leaves."""

    explained: Array
    left: Array


def best_sinusoids(values: Array, size: int) -> Sinusoid:
    """In units of the variance of ``values``, in which NaN marks a gap. The transform has this ``size``."""
    length = len(values)
    tapers = np.sin(np.pi * np.outer(np.arange(1, TAPERS + 1), np.arange(1, length + 1)) / (length + 1))
    tapers = np.linalg.qr((tapers * ~np.isnan(values)).T).Q.T
    transforms = fft.rfft(tapers * np.nan_to_num(values / np.nanstd(values)), size)
    sums = tapers.sum(axis=1)
    explained = np.abs(sums @ transforms) ** 2 / (sums @ sums)
    return Sinusoid(explained, np.maximum(np.sum(np.abs(transforms) ** 2, axis=0) - explained, 1e-12))


def find_tones(series: Array, innovations: Array, power: Power) -> list[Bump]:
    """In one segment, differenced and less its mean. ``innovations`` are the fit's."""
    length = len(series)
    if not MIN_POINTS <= length <= MAX_POINTS:
        return []
    levelled = np.convolve(series, np.r_[1, -step_up(burg(series, LEVELLING_ORDER).pacf)], "valid")
    if np.isnan(levelled).mean() > MAX_MISSING_SHARE:
        return []
    size = fft.next_fast_len(PADDING * length)
    explained, left = best_sinusoids(levelled, size)
    over_fit = best_sinusoids(innovations, size).explained
    # Without a tone, the square of this score is a χ² with two degrees of freedom.
    scores = np.sqrt(2 * (TAPERS - 1) * np.log1p(explained / left))
    needed = float(np.sqrt(2 * np.log(TESTS_PER_FREQUENCY * length / 2 / ALARM)))

    omega = 2 * np.pi * np.arange(len(scores)) / size
    reach = 2 * np.pi / length
    is_inside = np.minimum(omega, np.pi - omega) > (TAPERS + 1) / 2 * reach
    scores = np.where(is_inside & (over_fit > MIN_POWER), scores, 0)
    found = []
    while scores.max() > needed:
        best = int(scores.argmax())
        level = np.interp(omega[best], power.omega, power.log_density) + np.log(over_fit[best])
        found.append(
            Bump(
                omega=omega[best : best + 1],
                weights=np.ones(1),
                reach=reach,
                level=float(level),
                contrast=float(np.log(explained[best] * (TAPERS - 1) / left[best])),
                error=float(np.sqrt(2 * left[best] / explained[best] / (TAPERS - 1))),
                score=float(scores[best]),
                needed=needed,
            )
        )
        scores[np.abs(omega - omega[best]) < 2 * reach] = 0
    return found
