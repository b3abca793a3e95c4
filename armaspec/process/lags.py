"""Lag products, which are all that the likelihoods need from the middle of a long series."""

import numpy as np
from scipy import fft

from armaspec.types import Array, Matrix

# Up to this many lags, dot products are quicker than transforms.
MAX_DIRECT_LAGS = 48
# Frequencies × blocks × columns transformed at a time, which bounds the memory.
BLOCK_VALUES = 2**18


def lag_products(columns: Matrix, count: int, circular: bool) -> Matrix:
    """For each pair of rows, at lags 0 to ``count`` − 1.

    Row a(a + 1)/2 + b, for b ≤ a, holds Σ_t z_a[t] z_b[t + lag], plus the same with a and b swapped if the
    lag is above 0. If ``circular``, the series is wrapped into a circle; otherwise zeros follow it.
    """
    first, second = np.tril_indices(len(columns))
    products = np.zeros((len(first), count))
    if count == 0:
        return products
    # The mean's column needs no transform, which halves the work for the usual model.
    constant = int(len(columns) > 1 and columns[0].min() == columns[0].max())
    if constant:
        products[second == 0] = columns[0, 0] * sums_in_reach(columns, count, circular)
    varying = columns[constant:]
    if count <= MAX_DIRECT_LAGS and not circular:
        products[second >= constant] = direct_products(varying, count)
    else:
        products[second >= constant] = transformed_products(varying, count, circular)
    products[:, 0] /= 2
    return products


def sums_in_reach(columns: Matrix, count: int, circular: bool) -> Matrix:
    """The products with a row of ones: each column twice, less the ends that a lag leaves out."""
    sums = np.repeat(2 * columns.sum(axis=1, keepdims=True), count, axis=1)
    if not circular:
        sums[:, 1:] -= np.cumsum(columns[:, : count - 1] + columns[:, :-count:-1], axis=1)
    return sums


def direct_products(columns: Matrix, count: int) -> Matrix:
    """With the mirror image added at lag 0 too."""
    length = columns.shape[1]
    products = np.array([columns[:, lag:] @ columns[:, : length - lag].T for lag in range(count)])
    first, second = np.tril_indices(len(columns))
    return (products[:, first, second] + products[:, second, first]).T


def transformed_products(columns: Matrix, count: int, circular: bool) -> Matrix:
    """The same by FFT, block by block: a block's products reach only into the block after it."""
    rows, length = columns.shape
    block = fft.next_fast_len(count, real=True)
    blocks_at_once = max(rows, BLOCK_VALUES // (block * rows))
    first, second = np.tril_indices(rows)
    # Putting the next block half a transform later only flips the sign of its odd frequencies.
    half_turn = (-1.0) ** np.arange(block + 1)
    total = np.zeros((len(first), block + 1), complex)
    for start in range(0, length, blocks_at_once * block):
        blocks = min(blocks_at_once, -(-(length - start) // block))
        stretch = stretch_of(columns, start, (blocks + 1) * block, circular)
        spectra = fft.rfft(stretch.reshape(rows, blocks + 1, block), 2 * block)
        ahead = spectra[:, :-1] + half_turn * spectra[:, 1:]
        own = spectra[:, :-1]
        if circular and start + blocks * block > length:
            own[:, -1] = fft.rfft(columns[:, start + (blocks - 1) * block :], 2 * block)
        total += cross_spectra(own.conj(), ahead, first, second)
    return fft.irfft(total, 2 * block)[:, :count]


def stretch_of(columns: Matrix, start: int, length: int, circular: bool) -> Matrix:
    """It may run past the end."""
    if start + length <= columns.shape[1]:
        return columns[:, start : start + length]
    if circular:
        return columns.take(np.arange(start, start + length), axis=1, mode="wrap")
    return np.pad(columns[:, start:], [(0, 0), (0, start + length - columns.shape[1])])


def cross_spectra(own: Array, ahead: Array, first: Array, second: Array) -> Array:
    """For each pair of rows, both ways round, summed over blocks. Inputs are (row, block, frequency)."""
    if len(own) == 1:
        return 2 * (own * ahead).sum(axis=1)
    products = np.empty((len(first), own.shape[-1]), complex)
    step = max(1, BLOCK_VALUES // len(own) ** 2)
    for start in range(0, own.shape[-1], step):
        part = slice(start, start + step)
        left = np.ascontiguousarray(own[..., part].transpose(2, 0, 1))
        matrices = left @ np.ascontiguousarray(ahead[..., part].transpose(2, 1, 0))
        products[:, part] = (matrices[:, first, second] + matrices[:, second, first]).T
    return products
