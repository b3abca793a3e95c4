"""Which tops of the fitted curve are real.

A flexible curve wiggles, so nearly every draw has local maxima. A top of the mean log spectrum counts only if
the spectrum surely falls from it on both sides before it rises higher. How surely is a z-score, and the more
the curves can wiggle, the higher it must be.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtri

from armaspec.diagnostics.log_curves import LogCurves
from armaspec.diagnostics.power import Power
from armaspec.diagnostics.runs import run_around
from armaspec.diagnostics.stop_bands import stop_band_ceiling
from armaspec.types import Array

# The share of flat spectra in which some wiggle may pass for a peak, if the wiggles were independent.
ALARM = 0.05
# A peak is listed if it is more likely than not.
MIN_PROBABILITY = 0.5
# On the log scale. A long record makes any ripple significant, so only a rise beyond 10% counts.
RIPPLE = np.log(1.1)
# Enough to count the wiggles of a draw.
DRAWS_FOR_WIGGLES = 32
# The series is consulted where the curve is within this share of a fall from its top, and from its bottom,
FLAT_SHARE = 1 / 3
# if that holds a few frequencies. It overrules the model from this many standard errors on.
MIN_DOF = 4
CLEARLY = 2.0


class Top(NamedTuple):
    """A local maximum of the mean log spectrum. Places are indexes of the grid.

    Attributes
    ----------
    col
        The higher of the two lowest places on its way to higher ground.
    start, stop
        The ends of the stretch that belongs to it alone.
    """

    place: int
    col: int
    start: int
    stop: int
    significance: float
    probability: float


def local_maxima(curves: Array) -> Array:
    """Whether each inner point on the first axis is one."""
    return (curves[1:-1] > curves[:-2]) & (curves[1:-1] >= curves[2:])


def needed_score(deviations: Array) -> float:
    """The z-score at which a top is as likely real as not, given how often a draw wiggles about the mean."""
    wiggles = local_maxima(deviations[:, :: max(1, deviations.shape[1] // DRAWS_FOR_WIGGLES)]).sum(axis=0)
    return float(-ndtri(ALARM / (1 + wiggles.mean())))


def probability_of(score: float, needed: float) -> float:
    """A z-score is worth odds of exp(z²/2) against noise. The search is paid for by those of ``needed``."""
    return float(expit((max(score, 0) ** 2 - needed**2) / 2))


def confirmed(score: float, curves: LogCurves, power: Power, top: int, valley: int, *, is_off: bool) -> float:
    """The score of a fall, or the series' own if its fall is clearly smaller or the model ``is_off``.

    A model that is too stiff for the spectrum ripples about it, and is sure of its ripples.
    """
    mean = curves.mean
    margin = FLAT_SHARE * (mean[top] - mean[valley])
    fall = surplus = variance = 0.0
    for sign, place in [(1, top), (-1, valley)]:
        flat = run_around(np.abs(mean - mean[place]) <= margin, place)
        cells = slice(*np.searchsorted(power.omega, curves.omega[[flat.start, flat.stop - 1]]))
        if power.dof[cells].sum() < MIN_DOF or not power.whitened[cells].any():
            return score
        fall += sign * power.log_density[cells].mean()
        surplus += sign * np.log(power.whitened[cells].mean())
        variance += 2 / power.dof[cells].sum()
    if not is_off and surplus > -CLEARLY * np.sqrt(variance):
        return score
    return min(score, float((fall + surplus - RIPPLE) / np.sqrt(variance)))


def find_tops(curves: LogCurves, power: Power, *, is_off: bool) -> list[Top]:
    """All of them outside stop bands, in the order of frequency."""
    mean = curves.mean
    deviations = curves.logs - mean[:, None]
    variances = np.vecdot(deviations, deviations)
    needed = needed_score(deviations)
    is_passed = mean > stop_band_ceiling(curves.omega, mean)
    tops = []
    for place in (np.flatnonzero(local_maxima(mean) & is_passed[1:-1]) + 1).tolist():
        reach = run_around(mean <= mean[place], place)
        falls = mean[place] - mean[reach]
        spread = variances[place] + variances[reach] - 2 * deviations[reach] @ deviations[place]
        scores = (falls - RIPPLE) / np.sqrt(np.maximum(spread / deviations.shape[1], 1e-24))
        own = place - reach.start
        surest = [int(scores[:own].argmax()), own + 1 + int(scores[own + 1 :].argmax())]
        score = float(scores[surest].min())
        for valley in surest if score > 0 else ():
            score = confirmed(score, curves, power, place, reach.start + valley, is_off=is_off)
        score = max(score, 0.0)
        lowest = [int(falls[:own].argmax()), own + int(falls[own:].argmax())]
        col = reach.start + min(lowest, key=falls.__getitem__)
        upper_half = run_around((mean >= (mean[place] + mean[col]) / 2) & (mean <= mean[place]), place)
        start = max(upper_half.start - 1, 0)
        stop = min(upper_half.stop, len(mean) - 1)
        tops.append(Top(place, col, start, stop, score, probability_of(score, needed)))
    return parted(tops, mean)


def parted(tops: list[Top], mean: Array) -> list[Top]:
    """With the stretches of real neighbours cut at the lowest place between them."""
    real = [index for index, top in enumerate(tops) if top.probability >= MIN_PROBABILITY]
    for left, right in pairwise(real):
        lowest = tops[left].place + int(mean[tops[left].place : tops[right].place].argmin())
        tops[left] = tops[left]._replace(stop=min(tops[left].stop, lowest))
        tops[right] = tops[right]._replace(start=max(tops[right].start, lowest))
    return tops
