"""Lag products, which are all that the likelihoods need from the middle of a long series."""

import numpy as np
from scipy import fft

from armaspec.types import Array, Matrix

# Up to this many lags, dot products are quicker than transforms.
MAX_DIRECT_LAGS = 48
# Frequencies × blocks × columns transformed at a time, which keeps the work in the processor's cache.
BLOCK_VALUES = 2**15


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
    """The same by FFT, block by block: a block's products reach only into the block before it."""
    rows, length = columns.shape
    block = fft.next_fast_len(count, real=True)
    # The transform takes two blocks almost as quickly as one.
    at_once = min(max(2, rows, BLOCK_VALUES // (block * rows)), -(-length // block))
    # Fresh memory would cost more than the transforms, so all steps share these.
    padded = np.zeros((rows, at_once, 2 * block))
    spectra = np.zeros((rows, 1 + at_once, block + 1), complex)
    behind = np.empty_like(spectra[:, 1:])
    # Putting a block half a transform earlier only flips the sign of its odd frequencies.
    half_turn = np.resize([1.0, -1.0], block + 1)
    if circular:
        spectra[:, 0] = fft.rfft(columns.take(np.arange(-block, 0), axis=1, mode="wrap"), 2 * block)
    total = np.zeros((rows * (rows + 1) // 2, block + 1), complex)
    for start in range(0, length, at_once * block):
        padded[..., :block] = stretch_of(columns, start, at_once * block).reshape(rows, at_once, block)
        own = np.fft.rfft(padded, out=spectra[:, 1:])
        np.multiply(spectra[:, :-1], half_turn, out=behind)
        behind += own
        add_cross_spectra(np.conjugate(behind, out=behind), own, total)
        spectra[:, 0] = spectra[:, -1]
    return 2 * fft.irfft(total, 2 * block)[:, :count]


def stretch_of(columns: Matrix, start: int, length: int) -> Matrix:
    """With zeros past the end."""
    stretch = columns[:, start : start + length]
    return (
        stretch if stretch.shape[1] == length else np.pad(stretch, [(0, 0), (0, length - stretch.shape[1])])
    )


def add_cross_spectra(earlier: Array, later: Array, total: Array) -> None:
    """For each pair of rows, the mean of both ways round, summed over blocks. ``earlier`` is used up.

    Both have shape (row, block, frequency).
    """
    if len(later) == 1:
        earlier *= later
        total += earlier.sum(axis=1)
        return
    first, second = np.tril_indices(len(later))
    step = max(1, BLOCK_VALUES // len(later) ** 2)
    for start in range(0, later.shape[-1], step):
        part = slice(start, start + step)
        left = np.ascontiguousarray(earlier[..., part].transpose(2, 0, 1))
        matrices = left @ np.ascontiguousarray(later[..., part].transpose(2, 1, 0))
        total[:, part] += (matrices[:, first, second] + matrices[:, second, first]).T / 2
