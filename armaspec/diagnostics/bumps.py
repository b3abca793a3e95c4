"""Weak peaks, sought in the series' own power.

A prior that favours smooth curves flattens a weak peak, so the posterior alone finds fewer than it could.
Here the power in each window, of every width, is compared with that on both sides of it.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from armaspec.diagnostics.power import Power
from armaspec.types import Array

# The share of flat spectra that may show a bump. Each width gets an equal part of it.
ALARM = 0.025
# In cells. A narrower peak is a line, and a wider one leaves no room for its flanks.
MIN_WIDTH = 6
MAX_WIDTH_SHARE = 1 / 6
WIDTH_STEP = 1.6
# Each flank is this many windows wide, where the axis allows, and at least one.
FLANK = 2.5
# A window slides through about this many independent tests for each of its own widths. Those of
# neighbouring widths overlap, which is allowed for.
TESTS_PER_WIDTH = 2.0
# The z-score that the fall on each side must have by itself.
MIN_FALL = 2.0
# On the log scale. From this step between the flanks on, the higher one alone is the ground.
SHOULDER_STEP = 3.0
# Elsewhere a bulge of the fit is more often a weak peak that it has half followed. It is steep if it steps
# by this much between flanks that are several times as wide.
STEEP_STEP = 2.0
FAR = 3
# On the log scale. A long record makes any unevenness significant, so it must be 30%.
MIN_CONTRAST = np.log(1.3)


class Bump(NamedTuple):
    """A window of high power.

    Attributes
    ----------
    omega, weights
        The centres that it might have, and their probabilities.
    reach
        Half of its width, in radians.
    level, contrast, error
        Its log density, how far that lies above its flanks', and the standard error.
    score, needed
        Its z-score, and the one that pays for the search.
    """

    omega: Array
    weights: Array
    reach: float
    level: float
    contrast: float
    error: float
    score: float
    needed: float

    @property
    def centre(self) -> float:
        """Its most probable angular frequency."""
        return float(self.omega[self.weights.argmax()])


class Levels(NamedTuple):
    """In some ranges of cells: the log density of the series and of the fit, and the degrees of freedom."""

    observed: Array
    fitted: Array
    dof: Array

    def above(self, other: "Levels") -> Array:
        """The z-score of the series' excess here over that in other ranges."""
        return f_score(self.observed - other.observed, self.dof, other.dof)


class Sums(NamedTuple):
    """Cumulated over the cells from 0: the dof, and with them as weights the rest of `Power`."""

    dof: Array
    whitened: Array
    log_density: Array

    @classmethod
    def of(cls, power: Power) -> "Sums":
        """Of all cells."""
        terms = (power.dof, power.dof * power.whitened, power.dof * power.log_density)
        return cls(*(np.r_[0, np.cumsum(own)] for own in terms))

    def over(self, start: Array, stop: Array) -> Levels:
        """These ranges of cells."""
        dof, whitened, log_density = (own[stop] - own[start] for own in self)
        fitted = log_density / dof
        return Levels(fitted + np.log(np.maximum(whitened / dof, 1e-300)), fitted, dof)


def f_score(log_ratio: Array, first_dof: Array, second_dof: Array) -> Array:
    """The z-score of a ratio of two mean squares: the signed root of twice its log likelihood ratio."""
    total = first_dof + second_dof
    pooled = np.logaddexp(np.log(first_dof / total) + log_ratio, np.log(second_dof / total))
    return np.sign(log_ratio) * np.sqrt(np.maximum(total * pooled - first_dof * log_ratio, 0))


def ground_under(inside: Levels, left: Levels, right: Levels, is_steep: Array) -> Levels:
    """The level that a window would have without a peak.

    A shoulder bulges above the mean of its flanks. So a steep step counts the higher flank more. Where the
    fit ``is_steep`` further out, what it bulges without having a top is ground too.
    """
    share = (1 + np.clip((left.fitted - right.fitted) / SHOULDER_STEP, -1, 1)) / 2
    fitted = share * left.fitted + (1 - share) * right.fitted
    bulge = is_steep * np.maximum(
        np.minimum(inside.fitted, np.maximum(left.fitted, right.fitted)) - fitted, 0
    )
    observed = share * left.observed + (1 - share) * right.observed
    return Levels(observed + bulge, fitted + bulge, 1 / (share**2 / left.dof + (1 - share) ** 2 / right.dof))


def bumps_of_width(power: Power, sums: Sums, width: int, alarm: float) -> list[Bump]:
    """Those that pass, each the best of its neighbourhood."""
    count = len(power.omega)
    start = np.arange(width, count - 2 * width + 1)
    stop = start + width
    flank = round(FLANK * width)
    inside = sums.over(start, stop)
    left = sums.over(np.maximum(start - flank, 0), start)
    right = sums.over(stop, np.minimum(stop + flank, count))
    far_left = sums.over(np.maximum(start - FAR * flank, 0), start)
    far_right = sums.over(stop, np.minimum(stop + FAR * flank, count))
    ground = ground_under(inside, left, right, np.abs(far_left.fitted - far_right.fitted) > STEEP_STEP)
    contrast = inside.observed - ground.observed
    is_top = (contrast > MIN_CONTRAST) & (np.minimum(inside.above(left), inside.above(right)) > MIN_FALL)
    scores = np.where(is_top, inside.above(ground), 0)
    needed = float(-ndtri(alarm / (TESTS_PER_WIDTH * count / width)))
    centres = (power.omega[start] + power.omega[stop - 1]) / 2
    reach = float(power.omega[width] - power.omega[0]) / 2
    found = []
    while scores.max() > needed:
        best = int(scores.argmax())
        near = slice(max(0, best - width), best + width + 1)
        weights = np.exp((np.maximum(scores[near], 0) ** 2 - scores[best] ** 2) / 2)
        error = np.sqrt(2 / inside.dof[best] + 2 / ground.dof[best])
        found.append(
            Bump(
                omega=centres[near],
                weights=weights / weights.sum(),
                reach=reach,
                level=inside.observed[best],
                contrast=contrast[best],
                error=error,
                score=float(scores[best]),
                needed=needed,
            )
        )
        scores[near] = 0
    return found


def find_bumps(power: Power) -> list[Bump]:
    """The clearest of each group that overlap."""
    widest = MAX_WIDTH_SHARE * len(power.omega)
    if widest < MIN_WIDTH:
        return []
    widths = MIN_WIDTH * WIDTH_STEP ** np.arange(1 + int(np.log(widest / MIN_WIDTH) / np.log(WIDTH_STEP)))
    sums = Sums.of(power)
    found = [
        own for width in widths for own in bumps_of_width(power, sums, round(width), ALARM / len(widths))
    ]
    kept: list[Bump] = []
    for bump in sorted(found, key=lambda own: own.needed**2 - own.score**2):
        if all(abs(bump.centre - other.centre) > bump.reach + other.reach for other in kept):
            kept.append(bump)
    return kept
