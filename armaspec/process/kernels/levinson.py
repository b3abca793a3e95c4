"""Partial autocorrelations to coefficients, with the derivative."""

from armaspec.process.kernels.cache import inner
from armaspec.types import Array


@inner
def levinson(pacf: Array, table: Array) -> None:
    """Fill row k of ``table`` with the k predictor coefficients, and its last column with their variance."""
    order = len(pacf)
    for k in range(order):
        for j in range(k):
            table[k + 1, j] = table[k, j] - pacf[k] * table[k, k - 1 - j]
        table[k + 1, k] = pacf[k]
    table[order, -1] = 1.0
    for k in range(order - 1, -1, -1):
        table[k, -1] = table[k + 1, -1] / ((1 - pacf[k]) * (1 + pacf[k]))


@inner
def levinson_pullback(pacf: Array, table: Array, table_bar: Array, pacf_bar: Array) -> None:
    """Add to ``pacf_bar``. The last column of ``table_bar`` is for the logarithm of the variance."""
    order = len(pacf)
    for k in range(order - 1, -1, -1):
        total = table_bar[k + 1, k]
        for j in range(k):
            total -= table_bar[k + 1, j] * table[k, k - 1 - j]
            table_bar[k, j] += table_bar[k + 1, j] - pacf[k] * table_bar[k + 1, k - 1 - j]
        pacf_bar[k] += total
    earlier = 0.0
    for k in range(order):
        earlier += table_bar[k, -1]
        if earlier != 0:
            pacf_bar[k] += earlier * 2 * pacf[k] / ((1 - pacf[k]) * (1 + pacf[k]))
