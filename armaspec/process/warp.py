"""The warped delay D = (z − λ)/(1 − λz), an all-pass filter, and polynomials in it. λ is the ``warp``."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from armaspec.process.families import Flexible, Specification
from armaspec.process.filtering import ar_filter, as_rows
from armaspec.process.kernels.recursions import FORGOTTEN
from armaspec.process.kernels.warping import delay_rows
from armaspec.types import Array

# Cauchy's bound is tried on circles of radius |λ| to minus these powers. The best is near 0 for a long
# polynomial, and near 1 for a short one.
RADIUS_POWERS = 1 / (1 + np.geomspace(0.002, 500, 60))
# Bounds the memory that the responses of the powers of D take at once.
MAX_RESPONSE_VALUES = 2**22


def warped_frequency(omega: Array, warp: float) -> Array:
    """The ν with D = exp(−iν) at z = exp(−iω). The opposite warp is the inverse."""
    return omega + 2 * np.arctan2(warp * np.sin(omega), 1 - warp * np.cos(omega))


def plain_roots(roots: Array, warp: float) -> Array:
    """The inverse roots in z of a polynomial with these inverse roots in D."""
    return (roots + warp) / (1 + warp * roots)


def memory(degree: int, warp: float, tolerance: float = FORGOTTEN) -> int:
    """The lag beyond which the impulse responses of D⁰ … D^degree are under ``tolerance``.

    By Cauchy's bound, a response at lag t is at most the largest |D|^degree on a circle, over its radius^t.
    """
    if warp == 0:
        return degree
    radii = abs(warp) ** -RADIUS_POWERS
    largest = (radii - abs(warp)) / (1 - abs(warp) * radii)
    return int(np.min((degree * np.log(largest) - np.log(tolerance)) / np.log(radii)))


def memory_of(model: Specification, tolerance: float = FORGOTTEN) -> int:
    """The `memory` of an autoregression with its local factors, by the same bound on all their delays.

    Each delay is largest at its own frequency, so this is far less than the sum of their memories.
    """
    if not model.local_factors:
        return memory(model.size, model.warp, tolerance)
    chain = [(model.pairs[0].p, model.warp)]
    for factor in model.local_factors:
        root = factor.warp * np.exp(1j * factor.centre)
        chain += [(factor.degree, root), (factor.size - factor.degree, root.conjugate())]
    degrees, roots = map(np.array, zip(*chain, strict=True))
    radii = np.abs(roots).max() ** -RADIUS_POWERS
    points = np.multiply.outer(radii, np.exp(-1j * np.angle(roots)))[..., None]
    log_largest = np.max(np.log(np.abs((points - roots.conj()) / (1 - roots * points))) @ degrees, axis=1)
    return int(np.min((log_largest - np.log(tolerance)) / np.log(radii)))


def local_memory(model: Flexible) -> int:
    """That of its local factors alone."""
    return memory_of(replace(model, degree=0, root=0.0))


def relative_warp[Root: (float, Array)](warp: Root, base: float) -> Root:
    """A warp or inverse roots in z, as seen in the delay of ``base``. The inverse of `plain_roots`."""
    return (warp - base) / (1 - warp * base)


def slow_warp_in_main(model: Specification) -> float:
    """The `relative_warp` of a model's slow factor, or else 1, at which `log_apart` is 0."""
    slow = (factor.warp for factor in model.local_factors if not factor.is_narrow)
    return relative_warp(next(slow, 1.0), model.warp)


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


def laguerre_functions(warp: float, count: int, length: int) -> Iterator[Array]:
    """The impulse responses of √(1 − λ²) D^k/(1 − λz) for k under ``count``, which are orthonormal."""
    first = np.sqrt(1 - warp**2) * warp ** np.arange(length, dtype=float)
    return (rows[0] for rows in islice(delayed(first[None], warp, count), count))


def delay_responses(warp: float, degree: int, length: int) -> Iterator[Array]:
    """The impulse responses of D⁰ … D^degree, in blocks of shape (power, lag)."""
    powers = delayed(np.eye(1, length), warp, degree)
    while block := list(islice(powers, max(1, MAX_RESPONSE_VALUES // length))):
        yield np.vstack(block)


def polynomial_response(polynomial: Array, warp: float, length: int) -> Array:
    """The impulse response of Σ polynomial_k D^k at the first ``length`` lags. Leading axes are batches."""
    response = np.zeros((*polynomial.shape[:-1], length))
    count = polynomial.shape[-1]
    if warp == 0:
        response[..., :count] = polynomial[..., :length]
        return response
    start = 0
    for block in delay_responses(warp, count - 1, length):
        response += polynomial[..., start : start + len(block)] @ block
        start += len(block)
    return response


def leading_weight(ar: Array, warp: float) -> Array:
    """A(−λ), the response of A(D) = 1 − Σ ar_k D^k at lag 0."""
    return 1 - ar @ (-warp) ** np.arange(1, ar.shape[-1] + 1)


def whitening_filter(ar: Array, warp: float, max_lag: int | None = None) -> Array:
    """The impulse response of π = A(D)/A(−λ), from lag 0 to its `memory` or, if less, ``max_lag``."""
    lags = memory(ar.shape[-1], warp)
    response = polynomial_response(ar_filter(ar), warp, 1 + (lags if max_lag is None else min(lags, max_lag)))
    return response / response[..., :1]
