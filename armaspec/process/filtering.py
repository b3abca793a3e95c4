"""Products and quotients of power series. Weights run from lag 0 on the last axis, after any batch axes."""

import numpy as np
from scipy import fft

from armaspec.process.kernels.recursions import convolve_rows, divide_rows
from armaspec.types import Array

# Up to this length a filter is quicker to apply directly than by FFT.
MAX_DIRECT = 128


def ma_filter(ma: Array) -> Array:
    """The weights of 1 + Σ ma_k z^k."""
    return np.concatenate([np.ones((*ma.shape[:-1], 1)), ma], axis=-1)


def ar_filter(ar: Array) -> Array:
    """The weights of 1 − Σ ar_k z^k."""
    return ma_filter(-ar)


def as_rows(values: Array) -> Array:
    """A matrix that a kernel can take, with the batch axes joined."""
    return np.require(values, float, ["C", "W"]).reshape(int(np.prod(values.shape[:-1])), values.shape[-1])


def padded(values: Array, length: int) -> Array:
    """The first entries of the last axis, with zeros after them if they are too few."""
    result = np.zeros((*values.shape[:-1], length))
    result[..., : values.shape[-1]] = values[..., :length]
    return result


def convolve(filters: Array, values: Array) -> Array:
    """The whole convolution of each row of ``values`` (draw, time) with its own filter."""
    if filters.shape[1] <= MAX_DIRECT:
        return convolve_rows(as_rows(filters), as_rows(values))
    length = filters.shape[1] + values.shape[1] - 1
    size = fft.next_fast_len(length, real=True)
    return fft.irfft(fft.rfft(filters, size) * fft.rfft(values, size), size)[:, :length]


def quotient(numerator: Array, denominator: Array, terms: int) -> Array:
    """The first terms of the ratio, for a denominator that starts with 1."""
    values = np.zeros((*numerator.shape[:-1], terms))
    values[..., : numerator.shape[-1]] = numerator[..., :terms]
    divide_rows(as_rows(denominator[..., :terms]), values.reshape(-1, terms), 0)
    return values
