"""The warped delay D = (z − λ)/(1 − λz), an all-pass filter, and polynomials in it. λ is the ``warp``."""

from collections.abc import Iterator
from itertools import islice
from math import ceil

import numpy as np

from armaspec.process.filtering import ar_filter, as_rows
from armaspec.process.kernels.recursions import delay_rows
from armaspec.types import Array

# D^P delays no frequency by more than P (1 + |λ|)/(1 − |λ|). These margins take its response below 1e-13.
DELAY_MARGIN = 1.15
DECAY_TIMES = 40
# Bounds the memory that the responses of the powers of D take at once.
MAX_RESPONSE_VALUES = 2**22


def warped_frequency(omega: Array, warp: float) -> Array:
    """The ν with D = exp(−iν) at z = exp(−iω). The opposite warp is the inverse."""
    return omega + 2 * np.arctan2(warp * np.sin(omega), 1 - warp * np.cos(omega))


def plain_roots(roots: Array, warp: float) -> Array:
    """The inverse roots in z of a polynomial with these inverse roots in D."""
    return (roots + warp) / (1 + warp * roots)


def memory(degree: int, warp: float) -> int:
    """The last lag at which a polynomial in D still responds."""
    if warp == 0:
        return degree
    return ceil((DELAY_MARGIN * degree * (1 + abs(warp)) + DECAY_TIMES) / (1 - abs(warp)))


def delayed(values: Array, warp: float, degree: int) -> Iterator[Array]:
    """The rows of ``values`` (row, time) through D⁰, D¹, … D^degree, each from a start of zeros."""
    if warp == 0:
        padded = np.pad(values, [(0, 0), (degree, 0)])
        yield from (padded[:, degree - power : padded.shape[1] - power] for power in range(degree + 1))
        return
    yield values
    for _ in range(degree):
        values = delay_rows(as_rows(values), warp)
        yield values


def polynomial_response(polynomial: Array, warp: float, length: int) -> Array:
    """The impulse response of Σ polynomial_k D^k at the first ``length`` lags. Leading axes are batches."""
    response = np.zeros((*polynomial.shape[:-1], length))
    count = polynomial.shape[-1]
    if warp == 0:
        response[..., :count] = polynomial[..., :length]
        return response
    powers = delayed(np.eye(1, length), warp, count - 1)
    size = max(1, MAX_RESPONSE_VALUES // length)
    for start in range(0, count, size):
        response += polynomial[..., start : start + size] @ np.vstack(list(islice(powers, size)))
    return response


def leading_weight(ar: Array, warp: float) -> Array:
    """A(−λ), the response of A(D) = 1 − Σ ar_k D^k at lag 0."""
    return 1 - ar @ (-warp) ** np.arange(1, ar.shape[-1] + 1)


def whitening_filter(ar: Array, warp: float, max_lag: int | None = None) -> Array:
    """The impulse response of π = A(D)/A(−λ), from lag 0 to its `memory` or, if less, ``max_lag``."""
    lags = memory(ar.shape[-1], warp)
    response = polynomial_response(ar_filter(ar), warp, 1 + (lags if max_lag is None else min(lags, max_lag)))
    return response / response[..., :1]
