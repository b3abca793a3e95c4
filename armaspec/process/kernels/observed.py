"""The likelihood as a function of the coefficients and the series, for users' own models."""

import numpy as np

from armaspec.process.kernels.cache import inner, kernel
from armaspec.process.kernels.complete import complete_likelihood
from armaspec.process.kernels.linking import Linked
from armaspec.process.kernels.state_space import colour
from armaspec.process.kernels.vectors import add_scaled
from armaspec.types import Array


@inner
def step_down(coefficients: Array, table: Array, pacf: Array) -> bool:
    """Levinson's table from its last row. False unless every root is stable."""
    order = len(coefficients)
    add_scaled(table[order], 1.0, coefficients, order)
    for k in range(order - 1, -1, -1):
        last = pacf[k] = table[k + 1, k]
        if not abs(last) < 1:
            return False
        for j in range(k):
            table[k, j] = (table[k + 1, j] + last * table[k + 1, k - 1 - j]) / ((1 - last) * (1 + last))
    return True


@inner
def step_down_pullback(table: Array, pacf_bar: Array, out: Array) -> None:
    """Turn ``out``, zero at first, into the derivative for the coefficients, one row after another."""
    for k in range(len(out)):
        last, total = table[k + 1, k], pacf_bar[k]
        shrink = 1 / ((1 - last) * (1 + last))
        for j in range(k):
            total += out[j] * shrink * (table[k + 1, k - 1 - j] + 2 * last * table[k, j])
        for j in range((k + 1) // 2):
            own, mirror = out[j], out[k - 1 - j]
            out[j], out[k - 1 - j] = shrink * (own + last * mirror), shrink * (mirror + last * own)
        out[k] = total


@kernel
def series_loglik(
    phi: Array, theta: Array, y: Array, phi_bar: Array, theta_bar: Array, y_bar: Array
) -> float:
    """``phi`` is ar, ``theta`` is −ma and ``y`` has one row. Outside the stable region the value is −inf."""
    p, q = len(phi), len(theta)
    tables, nothing = np.zeros((2, p + q + 1, p + q + 1)), np.zeros((0, 0))
    pacf, pacf_bar = np.zeros(p + q), np.zeros(p + q)
    if not (step_down(phi, tables[0], pacf[:p]) and step_down(theta, tables[1], pacf[p:])):
        return -np.inf
    value = complete_likelihood(pacf, p, y, nothing, 0.0, pacf_bar, nothing, y_bar)
    step_down_pullback(tables[0], pacf_bar[:p], phi_bar)
    step_down_pullback(tables[1], pacf_bar[p:], theta_bar)
    return value if np.isfinite(value) else -np.inf


@kernel
def series_draw(phi: Array, theta: Array, noise: Array) -> Array:
    """A series from q + n standard normal values."""
    p, q = len(phi), len(theta)
    tables, pacf = np.zeros((2, p + q + 1, p + q + 1)), np.zeros(p + q)
    if not (step_down(phi, tables[0], pacf[:p]) and step_down(theta, tables[1], pacf[p:])):
        raise ValueError("An ARMA series cannot be drawn unless it is stationary and invertible.")
    return colour(pacf[:p], -theta, noise)


SERIES = Linked(series_loglik, (1, 1, 2, 1, 1, 1))
