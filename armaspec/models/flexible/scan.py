"""A quick look for narrow features at every frequency, which needs no compiled model."""

from typing import Any, NamedTuple

import numpy as np
from scipy import fft

from armaspec.models.flexible.grid import local_warps, log_local_prior, stretch_of
from armaspec.process.families import Local
from armaspec.process.filtering import padded
from armaspec.process.lags import lag_products
from armaspec.process.warp import delay_responses, memory
from armaspec.types import Array, Vector

# The prior odds for each narrow factor, wherever it lies.
NARROW_ODDS = 0.05
# On a notch the evidence hardly changed from 2 to 6. A peak on a broad foot needs more than 2.
NARROW_DEGREE = 4
# A feature that needs a lower stretch is wide enough for the main factor.
USUAL_STRETCH = 100
# A series that has no room for that may use the highest stretch that fits, if it is above this.
MIN_STRETCH = 50
# Over the whole circle, which puts five centres in each half width, 1 − warp.
CENTRES_PER_STRETCH = 16
# In half widths: how far a factor's range reaches. Ranges stay clear of each other, and of 0 and π.
RANGE = 6.0
# A factor that may not be used claims a feature if this share of its log odds is still the highest.
HANDICAP = 0.9


class Choices(NamedTuple):
    """The narrow factors for which a series has room."""

    warps: list[float]

    @classmethod
    def within(cls, max_memory: int) -> "Choices":
        """For a filter that may remember so many points."""
        return cls(local_warps(NARROW_DEGREE, max_memory))

    @property
    def finest_stretch(self) -> float:
        return stretch_of(max(self.warps))

    def log_prior_odds(self, warp: float) -> float:
        """Of one factor, which stands for the other centres within its half width."""
        at_centre = float(np.log(NARROW_ODDS * (1 - warp) / np.pi))
        return at_centre + log_local_prior(warp, self.warps)


def range_of(warp: Any) -> Any:
    """How far a factor reaches on each side of its centre."""
    return RANGE * (1 - warp)


class Scan(NamedTuple):
    """Factors at every centre and warp, with a rough value of each one's posterior log odds.

    One ``is_narrow`` if its stretch is high enough, and its range reaches neither end of the spectrum.
    """

    warps: Vector
    centres: Vector
    log_odds: Vector
    is_narrow: Array

    @classmethod
    def of(cls, residual: Vector, choices: Choices) -> "Scan":
        """Against white noise, by Yule and Walker's estimate and with Schwarz's penalty."""
        warps = choices.warps
        length = len(residual)
        count = min(length, memory(NARROW_DEGREE, max(warps)))
        (lags,) = lag_products((residual - residual.mean())[None], count, circular=False)
        autocorrelation = np.r_[1, lags[1:] / (2 * lags[0])]
        parts = []
        for warp in warps:
            gains = length * np.log(variance_ratios(autocorrelation, warp))
            log_odds = (
                gains - NARROW_DEGREE * np.log(length / stretch_of(warp)) + choices.log_prior_odds(warp)
            )
            centres = np.linspace(0, np.pi, len(gains))
            is_inside = np.minimum(centres, np.pi - centres) > range_of(warp)
            is_fine = stretch_of(warp) > USUAL_STRETCH or warp == max(warps)
            parts.append((np.full(len(gains), warp), centres, log_odds, is_inside & is_fine))
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def where(self, kept: Array) -> "Scan":
        """With the others ruled out."""
        return self._replace(log_odds=np.where(kept, self.log_odds, -np.inf))

    def is_clear_of(self, factor: Local) -> Array:
        """Which of them have a range apart from its own."""
        return np.abs(self.centres - factor.centre) > range_of(self.warps) + range_of(factor.warp)

    def best(self, allowed: Array | bool = True) -> Local | None:
        """For the strongest feature that a narrow and ``allowed`` factor can draw. Its scale is left at 0."""
        is_usable = self.is_narrow & allowed
        scores = np.where(is_usable, 1, HANDICAP) * self.log_odds
        while np.any(scores > 0):
            index = scores.argmax()
            factor = Local(NARROW_DEGREE, float(self.warps[index]), 0.0, float(self.centres[index]))
            if is_usable[index]:
                return factor
            scores = np.where(self.is_clear_of(factor), scores, 0)
        return None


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
