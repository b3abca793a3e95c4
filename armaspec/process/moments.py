"""Autocovariances and impulse responses. Leading axes are batches."""

import numpy as np

from armaspec.process.polynomials import step_up
from armaspec.types import Array


def impulse_response(ar: Array, ma: Array, steps: int) -> Array:
    response = np.zeros((*ar.shape[:-1], steps + 1))
    response[..., 0] = 1
    response[..., 1 : ma.shape[-1] + 1] = ma[..., :steps]
    for t in range(1, steps + 1):
        reach = min(t, ar.shape[-1])
        response[..., t] += np.vecdot(ar[..., :reach], response[..., t - reach : t][..., ::-1])
    return response


def autocovariance(pacf: Array, p: int, lags: int) -> Array:
    """At σ = 1 and lags 0 to ``lags``: that of the AR part, by Levinson's recursion, smoothed by θ."""
    r, q = pacf[..., :p], pacf.shape[-1] - p
    inner = np.zeros((*pacf.shape[:-1], lags + q + 1))
    inner[..., 0] = 1 / np.prod((1 - r) * (1 + r), axis=-1)
    predictor = r[..., :0]
    for lag in range(1, lags + q + 1):
        if lag <= p:
            predictor = step_up(r[..., :lag])
        inner[..., lag] = np.vecdot(predictor, inner[..., lag - predictor.shape[-1] : lag][..., ::-1])
    theta = np.concatenate([np.ones((*pacf.shape[:-1], 1)), -step_up(pacf[..., p:])], axis=-1)
    total = np.zeros((*pacf.shape[:-1], lags + 1))
    for shift in range(-q, q + 1):
        weight = np.vecdot(theta[..., abs(shift) :], theta[..., : q + 1 - abs(shift)])
        total += weight[..., None] * inner[..., np.abs(np.arange(lags + 1) + shift)]
    return total
