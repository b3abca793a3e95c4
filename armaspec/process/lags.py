"""Circular lag products, which are all that the likelihood needs from the middle of a long series."""

import numpy as np
from scipy import fft

from armaspec.types import Array

MOST_LAGS = 2**16
MOST_PRODUCTS = 2**23


def lag_products(columns: Array) -> Array:
    """Row a(a + 1)/2 + b, for b ≤ a: Σ_t z_a[t] z_b[t + l] around the circle, plus its mirror for l > 0."""
    count, n = columns.shape
    first, second = np.tril_indices(count)
    most = min(n // 4, MOST_LAGS, MOST_PRODUCTS // len(first))
    if most == 0:
        return np.zeros((len(first), 0))
    # Blocks keep memory bounded. Each is transformed once: shifting by half the transform's length,
    # which puts the next block behind it, only flips the sign of the odd frequencies.
    block = fft.next_fast_len(most, real=True)
    flip = (-1.0) ** np.arange(block + 1)
    total = np.zeros((len(first), block + 1), complex)

    def stretch(start: int) -> Array:
        if start + block <= n:
            return fft.rfft(columns[:, start : start + block], 2 * block)
        return fft.rfft(columns.take(np.arange(start, start + block), axis=1, mode="wrap"), 2 * block)

    following = stretch(0)
    for start in range(0, n, block):
        current, following = following, stretch(start + block)
        ahead = current + flip * following
        own = (current if start + block <= n else fft.rfft(columns[:, start:], 2 * block)).conj()
        total += own[first] * ahead[second] + own[second] * ahead[first]
    lags = fft.irfft(total, 2 * block)[:, :most].copy()
    lags[:, 0] /= 2
    return lags
