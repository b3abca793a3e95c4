"""Autocovariances and impulse responses at σ = 1. Leading axes are batches."""

import numpy as np

from armaspec.process.filtering import ar_filter, ma_filter, quotient
from armaspec.process.polynomials import step_up
from armaspec.process.warp import memory, polynomial_response
from armaspec.types import Array


def impulse_response(ar: Array, ma: Array, steps: int) -> Array:
    """Of θ/φ, at steps 0 to ``steps``."""
    return quotient(ma_filter(ma), ar_filter(ar), steps + 1)


def ar_autocovariance(pacf: Array, warp: float, lags: int) -> Array:
    """Of an autoregression in the warped delay, at lags 0 to ``lags``.

    With B the polynomial of the opposite partial autocorrelations, 1/|A|² is the real part of B/A over
    Π(1 − r²). So the autocovariances are the terms of one quotient, and no equations are solved.
    """
    length = 1 + min(lags, memory(pacf.shape[-1], warp))
    below = polynomial_response(ar_filter(step_up(pacf)), warp, length)
    above = polynomial_response(ar_filter(step_up(-pacf)), warp, length)
    leading = below[..., :1]
    terms = quotient(above, below / leading, lags + 1)
    terms[..., 1:] /= 2
    return terms * leading / np.prod((1 - pacf) * (1 + pacf), axis=-1, keepdims=True)


def autocovariance(ar_pacf: Array, ma: Array, lags: int) -> Array:
    """At lags 0 to ``lags``: that of the AR part, smoothed by θ."""
    q = ma.shape[-1]
    unsmoothed = ar_autocovariance(ar_pacf, 0.0, lags + q)
    theta = ma_filter(ma)
    total = np.zeros((*ma.shape[:-1], lags + 1))
    for shift in range(-q, q + 1):
        weight = np.vecdot(theta[..., abs(shift) :], theta[..., : q + 1 - abs(shift)])
        total += weight[..., None] * unsmoothed[..., np.abs(np.arange(lags + 1) + shift)]
    return total
