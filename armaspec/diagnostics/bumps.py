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
ALARM = 0.04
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
SHOULDER_STEP = 1.1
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

    def level(self, start: Array, stop: Array) -> tuple[Array, Array]:
        """The series' log density in these ranges of cells, and their degrees of freedom."""
        dof, whitened, log_density = (own[stop] - own[start] for own in self)
        return log_density / dof + np.log(np.maximum(whitened / dof, 1e-300)), dof


def f_score(log_ratio: Array, first_dof: Array, second_dof: Array) -> Array:
    """The z-score of a ratio of two mean squares: the signed root of twice its log likelihood ratio."""
    total = first_dof + second_dof
    pooled = np.logaddexp(np.log(first_dof / total) + log_ratio, np.log(second_dof / total))
    return np.sign(log_ratio) * np.sqrt(np.maximum(total * pooled - first_dof * log_ratio, 0))


def bumps_of_width(power: Power, sums: Sums, width: int, alarm: float) -> list[Bump]:
    """Those that pass, each the best of its neighbourhood."""
    count = len(power.omega)
    start = np.arange(width, count - 2 * width + 1)
    stop = start + width
    flank = round(FLANK * width)
    level, dof = sums.level(start, stop)
    left, left_dof = sums.level(np.maximum(start - flank, 0), start)
    right, right_dof = sums.level(stop, np.minimum(stop + flank, count))
    # A shoulder bulges above the mean of its flanks, the more the steeper it is, up to the higher of them.
    share = (1 + np.clip((left - right) / SHOULDER_STEP, -1, 1)) / 2
    ground = share * left + (1 - share) * right
    ground_dof = 1 / (share**2 / left_dof + (1 - share) ** 2 / right_dof)
    contrast = level - ground
    falls = np.minimum(f_score(level - left, dof, left_dof), f_score(level - right, dof, right_dof))
    is_top = (contrast > MIN_CONTRAST) & (falls > MIN_FALL)
    scores = np.where(is_top, f_score(contrast, dof, ground_dof), 0)
    needed = float(-ndtri(alarm / (TESTS_PER_WIDTH * count / width)))
    centres = (power.omega[start] + power.omega[stop - 1]) / 2
    reach = float(power.omega[width] - power.omega[0]) / 2
    found = []
    while scores.max() > needed:
        best = int(scores.argmax())
        near = slice(max(0, best - width), best + width + 1)
        weights = np.exp((np.maximum(scores[near], 0) ** 2 - scores[best] ** 2) / 2)
        error = np.sqrt(2 / dof[best] + 2 / ground_dof[best])
        measures = map(float, (level[best], contrast[best], error, scores[best]))
        found.append(Bump(centres[near], weights / weights.sum(), reach, *measures, needed))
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
