"""Integrals, peaks and sharp features of a batch of spectra, at any degree and warp."""

from collections.abc import Iterator

import numpy as np
from scipy import fft

from armaspec.process.families.base import Polynomials
from armaspec.process.filtering import ar_filter, ma_filter
from armaspec.process.grids import NODES, WEIGHTS
from armaspec.process.kernels import walks
from armaspec.process.warp import warped_frequency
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


def taylor_tables(polynomials: Polynomials) -> Iterator[tuple[Array, Array]]:
    """The tables of φ and of θ, a few draws at a time."""
    ar, ma = polynomials
    intervals = intervals_for(max(ar.shape[1], ma.shape[1]))
    size = max(1, TABLE_VALUES // (TERMS * intervals))
    for start in range(0, len(ar), size):
        part = slice(start, start + size)
        yield taylor_table(ar_filter(ar[part]), intervals), taylor_table(ma_filter(ma[part]), intervals)


def warped_band(low: float, high: float, warp: float) -> list[float]:
    """Both edges, kept within [0, π]."""
    return np.clip(warped_frequency(np.array([low, high], dtype=float), warp), 0, np.pi).tolist()


def band_integrals(polynomials: Polynomials, warp: float, low: float, high: float) -> Array:
    """Each draw's ∫|θ/φ|² dω, for polynomials in the warped delay."""
    band = warped_band(low, high, warp)
    parts = [
        walks.band_integrals(ar, ma, float(warp), *band, NODES, WEIGHTS)
        for ar, ma in taylor_tables(polynomials)
    ]
    return np.concatenate(parts)


def highest_peaks(polynomials: Polynomials, warp: float, low: float, high: float) -> tuple[Array, Array]:
    """The frequency and |θ/φ|² of each draw's highest local maximum in the band, or NaN."""
    band = warped_band(low, high, warp)
    omega, height = np.hstack([walks.highest_peaks(ar, ma, *band) for ar, ma in taylor_tables(polynomials)])
    return warped_frequency(omega, -warp), height


def nearest_roots(ar: Array) -> Array:
    """Roughly, the inverse roots of one AR polynomial that are near the upper half of the circle."""
    return walks.nearest_roots(taylor_table(ar_filter(ar), intervals_for(len(ar))))
