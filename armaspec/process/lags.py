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
    lags = np.zeros((len(first), most))
    if most == 0:
        return lags
    # The mean's column is the same at every lag, which halves the work for the usual model.
    level = int(count > 1 and columns[0].min() == columns[0].max())
    if level:
        lags[second == 0] = 2 * columns[0, 0] * columns.sum(axis=1)[:, None]
    lags[second >= level] = transformed_products(columns[level:], most)
    lags[:, 0] /= 2
    return lags


def transformed_products(columns: Array, most: int) -> Array:
    """By FFT, in blocks, which keeps memory bounded. Each block is transformed once."""
    count, n = columns.shape
    first, second = np.tril_indices(count)
    size = fft.next_fast_len(2 * most, real=True)
    size += size % 2
    block, total = size // 2, np.zeros((len(first), size // 2 + 1), complex)

    def transform(start: int, wrap: bool) -> Array:
        stretch = columns[:, start : start + block]
        if wrap and start + block > n:
            stretch = columns.take(np.arange(start, start + block), axis=1, mode="wrap")
        return fft.rfft(stretch, size)

    following = transform(0, True)
    for start in range(0, n, block):
        ahead, following = following, transform(start + block, True)
        own = (ahead if start + block <= n else transform(start, False)).conj()
        # Putting the next block half a transform later only flips the sign of its odd frequencies.
        ahead[:, ::2] += following[:, ::2]
        ahead[:, 1::2] -= following[:, 1::2]
        for row, (a, b) in enumerate(zip(first, second, strict=True)):
            total[row] += 2 * own[a] * ahead[a] if a == b else own[a] * ahead[b] + own[b] * ahead[a]
    return fft.irfft(total, size)[:, :most]
