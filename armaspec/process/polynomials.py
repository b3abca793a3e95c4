"""The one map between partial autocorrelations and the two polynomials. Leading axes are batches."""

import numpy as np

from armaspec.process.filtering import as_rows
from armaspec.process.kernels.ladder import filters_from_pacf
from armaspec.types import Array

# Up to this order NumPy is quick enough, and spares a caller the loading of a kernel.
MAX_NUMPY_ORDER = 16


def step_up(pacf: Array) -> Array:
    """The coefficients of 1 − Σ a_k z^k with these partial autocorrelations."""
    coefficients = np.array(pacf, dtype=float)
    if coefficients.shape[-1] > MAX_NUMPY_ORDER:
        return -filters_from_pacf(as_rows(coefficients))[:, 1:].reshape(coefficients.shape)
    for k in range(1, coefficients.shape[-1]):
        coefficients[..., :k] -= coefficients[..., k, None] * coefficients[..., k - 1 :: -1]
    return coefficients


def step_down(coefficients: Array) -> Array:
    """The inverse of `step_up`. Some entry is outside (−1, 1), or NaN, unless every root is stable."""
    # Each step divides by 1 − r², so extra digits pay near a unit root.
    pacf = np.array(coefficients, dtype=np.longdouble)
    with np.errstate(all="ignore"):
        for k in range(pacf.shape[-1] - 1, 0, -1):
            last = pacf[..., k, None]
            pacf[..., :k] = (pacf[..., :k] + last * pacf[..., k - 1 :: -1]) / ((1 - last) * (1 + last))
        return pacf.astype(float)


def stable_pacf(coefficients: Array) -> Array:
    """`step_down` for (draw, order) products of stable polynomials, which rounding may have left unstable.

    The roots of such a row move inwards by the least power of ten that makes it stable again.
    """
    pacf = step_down(coefficients)
    lags = np.arange(1, coefficients.shape[1] + 1)
    for shrinkage in np.logspace(-15, 0, 16):
        unstable = ~np.all(np.abs(pacf) < 1, axis=1)
        if not unstable.any():
            break
        pacf[unstable] = step_down(coefficients[unstable] * (1 - shrinkage) ** lags)
    return pacf


def multiply(first: Array, second: Array, stride: int = 1) -> Array:
    """The c of 1 − Σ c_k z^k = (1 − Σ first_k z^k)(1 − Σ second_k z^(k × stride))."""
    order = first.shape[-1]
    batch = np.broadcast_shapes(first.shape[:-1], second.shape[:-1])
    product = np.zeros((*batch, order + stride * second.shape[-1]))
    product[..., :order] = first
    for k in range(second.shape[-1]):
        lag = (k + 1) * stride
        product[..., lag - 1] += second[..., k]
        product[..., lag : lag + order] -= second[..., k, None] * first
    return product


def to_coefficients(pacf: Array, p: int) -> tuple[Array, Array]:
    """``ar`` and ``ma``, from the p partial autocorrelations of φ and then those of θ."""
    return step_up(pacf[..., :p]), -step_up(pacf[..., p:])


def to_pacf(ar: Array, ma: Array) -> Array:
    """The inverse of `to_coefficients`."""
    return np.concatenate([step_down(ar), step_down(-ma)], axis=-1)


def inverse_roots(coefficients: Array) -> Array:
    """The λ of 1 − Σ a_k z^k = Π (1 − λ z), largest modulus first."""
    order = coefficients.shape[-1]
    if order == 0:
        return coefficients.astype(complex)
    companion = np.zeros((*coefficients.shape, order))
    companion[..., 0, :] = coefficients
    companion[..., 1:, :-1] = np.eye(order - 1)
    return largest_first(np.linalg.eigvals(companion).astype(complex))


def largest_first(roots: Array) -> Array:
    """Sorted by modulus along the last axis, and in a conjugate pair the upper root first."""
    return np.take_along_axis(roots, np.lexsort((-roots.imag, -np.abs(roots)), axis=-1), axis=-1)


def squared_gain(coefficients: Array, omega: Array) -> Array:
    """|1 − Σ a_k exp(−ikω)|², with frequencies on the first axis and the batch after it."""
    angles = np.multiply.outer(omega, np.arange(1, coefficients.shape[-1] + 1))
    real = np.cos(angles) @ coefficients.T
    imaginary = np.sin(angles) @ coefficients.T
    real -= 1
    real *= real
    imaginary *= imaginary
    real += imaginary
    return real
