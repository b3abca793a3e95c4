"""Integrals, peaks and sharp features of a batch of spectra, at any degree and warp."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import fft

from armaspec.process.families.base import Polynomials
from armaspec.process.filtering import ar_filter, ma_filter
from armaspec.process.grids import NODES, WEIGHTS
from armaspec.process.kernels import walks
from armaspec.process.warp import relative_warp, warped_frequency
from armaspec.types import Array

# No frequency is further than π/4 over the degree from a centre, where 16 terms leave an error of 1e-15.
CENTRES_PER_DEGREE = 2
TERMS = 16
# Low orders still need short steps, or a shallow peak is stepped over.
MIN_CENTRES = 8
# Tables of this many values stay in the cache.
TABLE_VALUES = 2**16


def intervals_for(degree: int) -> int:
    """How many times the spacing of the centres goes into π."""
    return fft.next_fast_len(max(CENTRES_PER_DEGREE * degree, MIN_CENTRES), real=True)


def taylor_table(polynomial: Array, intervals: int) -> Array:
    """Of shape (..., term, centre): the Taylor coefficients of Σ a_k exp(−ikω), in powers of −i δω."""
    lags = np.arange(polynomial.shape[-1], dtype=float)
    terms = np.arange(TERMS if lags.any() else 1)[:, None]
    factors = lags**terms / np.cumprod(np.maximum(terms, 1.0), axis=0)
    return fft.rfft(polynomial[..., None, :] * factors, 2 * intervals)


@dataclass(frozen=True, eq=False)
class Curves:
    """``scale`` × |θ/φ|² for each draw, where φ has the coefficients ``ar`` in the delay of ``warp``.

    Further inverse roots in that delay may multiply it: each draw's own ``poles``, and as many ``zeros``.
    """

    ar: Array
    ma: Array
    warp: float
    scale: Array
    poles: Array
    zeros: Array

    @classmethod
    def of(cls, polynomials: Polynomials, warp: float, scale: Array) -> "Curves":
        """Without further roots."""
        return cls(*polynomials, warp, scale, np.zeros((len(scale), 0), complex), np.zeros(0, complex))

    def with_roots(self, poles: Array, zeros: Array) -> "Curves":
        """Times |Π (1 − zero × z)/(1 − pole × z)|², for inverse roots in the plain z."""
        sizes = np.abs(1 - self.warp * zeros) / np.abs(1 - self.warp * poles)
        return replace(
            self,
            scale=self.scale * np.prod(sizes**2, axis=1),
            poles=relative_warp(poles, self.warp),
            zeros=relative_warp(zeros, self.warp),
        )

    def _tables(self) -> Iterator[walks.Curve]:
        """For a few draws at a time."""
        intervals = intervals_for(max(self.ar.shape[1], self.ma.shape[1]))
        own_intervals = intervals_for(self.ma.shape[1])
        size = max(1, TABLE_VALUES // (TERMS * intervals))
        for start in range(0, len(self.ar), size):
            part = slice(start, start + size)
            below = taylor_table(ar_filter(self.ar[part]), intervals)
            above = taylor_table(ma_filter(self.ma[part]), own_intervals)
            yield walks.Curve(below, above, self.poles[part], self.zeros)

    def _warped_band(self, low: float, high: float) -> list[float]:
        """Both edges, kept within [0, π]."""
        return np.clip(warped_frequency(np.array([low, high], dtype=float), self.warp), 0, np.pi).tolist()

    def band_integrals(self, low: float, high: float) -> Array:
        """Each draw's integral over plain frequency."""
        band = self._warped_band(low, high)
        parts = [
            walks.band_integrals(*tables, float(self.warp), *band, NODES, WEIGHTS)
            for tables in self._tables()
        ]
        return self.scale * np.concatenate(parts)

    def highest_peaks(self, low: float, high: float) -> tuple[Array, Array]:
        """The frequency and the height of each draw's highest local maximum in the band, or NaN."""
        band = self._warped_band(low, high)
        omega, height = np.hstack([walks.highest_peaks(*tables, *band) for tables in self._tables()])
        return warped_frequency(omega, -self.warp), self.scale * height


def nearest_roots(ar: Array) -> Array:
    """Roughly, the inverse roots of one AR polynomial that are near the upper half of the circle."""
    return walks.nearest_roots(taylor_table(ar_filter(ar), intervals_for(len(ar))))
