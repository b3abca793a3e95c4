"""The exact likelihood of a series without gaps, at a cost that does not grow with its length.

The q values of w before the data are integrated out like regressors. With L the filter's memory, the
innovations after the first L equal those of the series wrapped into a circle, whose Gram matrix is the
filter's autocovariance dotted with the data's circular lag products. So only three stretches are filtered:
the first L points from the true start (weight 1), the last L as a run-up (0), and the first L again (−1).
"""

import numpy as np

from armaspec.process.kernels.cache import kernel
from armaspec.process.kernels.filters import memory, whiten, whiten_pullback
from armaspec.process.kernels.levinson import levinson, levinson_pullback
from armaspec.process.kernels.projection import project
from armaspec.process.kernels.vectors import add_scaled, dot
from armaspec.types import Array

# Lag products cancel where the spectrum spans many decades. They are used only while the rounding error
# of the log-likelihood stays under this much for each point; otherwise the whole series is filtered.
ROUNDING_PER_POINT = 1e-9
EPSILON = 2.2e-16


@kernel
def complete_likelihood(
    pacf: Array, p: int, columns: Array, lags: Array, dof: float, pacf_bar: Array, factor: Array, y_bar: Array
) -> float:
    """The log-likelihood, less constants; ``dof`` and ``factor`` are those of `project`.

    ``lags`` comes from `lag_products` and may be empty. Outputs of size 0 are skipped; ``y_bar`` needs
    empty ``lags``.
    """
    q = len(pacf) - p
    k, n = columns.shape
    count, lead = q + k, max(p, q)
    side = max(lead + 1, count)
    small = np.zeros((5, side, side))
    table, table_bar = np.zeros((p + 1, p + 1)), np.zeros((p + 1, p + 1))
    ma_table, ma_table_bar, extra, triangle = small[0], small[1], small[2], small[3]
    levinson(pacf[:p], table)
    levinson(pacf[p:], ma_table)
    theta, theta_bar = ma_table[q, :q], ma_table_bar[q, :q]
    span = memory(theta, small[4, 0], n // 4 + 1) + p + q
    span = span if 4 * span < n else n
    circular = span < n and span <= lags.shape[1]
    lengths = np.empty(count, np.int64)

    while True:
        size = q + (3 * span if circular else n)
        work, spare = np.zeros((3, count, size)), np.zeros((8, size + q))
        w, rows, rows_bar = work[0], work[1], work[2]
        weight, w_bar, impulse, response, mirrored, folded, acov, acov_bar = (
            spare[0], spare[1], spare[2], spare[3], spare[4], spare[5], spare[6], spare[7]
        )  # fmt: skip
        for t in range(q + (span if circular else n)):
            weight[t] = 1.0
        for a in range(q):
            w[a, a], lengths[a] = 1.0, q + span
        for a in range(k):
            lengths[q + a] = size
            add_scaled(w[q + a, q:], 1.0, columns[a], span if circular else n)
            if circular:
                add_scaled(w[q + a, q + span :], 1.0, columns[a, n - span :], span)
                add_scaled(w[q + a, q + 2 * span :], 1.0, columns[a], span)
        for a in range(count):
            whiten(w[a], rows[a], lengths[a], table, theta)
            for b in range(count):
                extra[a, b] = triangle[a, b] = 0.0

        gain, last = 0.0, lead + span - 1
        if circular:
            # Filtering the reversed impulse response gives the autocovariance, reversed.
            impulse[lead] = 1.0
            whiten(impulse, response, last + 1, table, theta)
            for t in range(span):
                mirrored[lead + t] = response[last - t]
                weight[q + 2 * span + t] = -1.0
            whiten(mirrored, folded, last + 1, table, theta)
            for t in range(span):
                acov[t] = folded[last - t]
                gain += abs(acov[t])
            for a in range(k):
                for b in range(a + 1):
                    product = dot(acov, lags[a * (a + 1) // 2 + b], span)
                    extra[q + a, q + b] = extra[q + b, q + a] = product

        value = project(rows, lengths, weight, extra, dof, triangle, rows_bar)
        if not circular:
            break
        rounding = 0.0
        for a in range(k):
            share = lags[a * (a + 3) // 2, 0] / abs(triangle[q + a, q + a])
            rounding += EPSILON * gain * share * (n if a == k - 1 else 1)
        if rounding < ROUNDING_PER_POINT * n and np.isfinite(value):
            break
        circular = False

    for t in range(min(p, q + n)):
        value -= np.log(table[t, p]) / 2
        table_bar[t, p] = -0.5
    for a in range(len(factor)):
        add_scaled(factor[a], 1.0, triangle[q + a, q:], k)
    if len(pacf_bar) + len(y_bar) == 0:
        return value

    for a in range(count):
        whiten_pullback(w[a], rows_bar[a], w_bar, lengths[a], table, theta, table_bar, theta_bar)
    add_scaled(y_bar, 1.0, w_bar[q:], len(y_bar))
    if circular:
        for a in range(k):
            for b in range(a + 1):
                slope = extra[q + b, q + a] * (0.5 if a == b else 1.0)
                add_scaled(acov_bar, slope, lags[a * (a + 1) // 2 + b], span)
        # ``response`` starts with zeros and is no longer needed, so it carries both derivatives.
        for t in range(span):
            response[last - t] = acov_bar[t]
        whiten_pullback(mirrored, response, w_bar, last + 1, table, theta, table_bar, theta_bar)
        for t in range(span):
            response[last - t] = w_bar[lead + t]
        whiten_pullback(impulse, response, w_bar, last + 1, table, theta, table_bar, theta_bar)
    levinson_pullback(pacf[:p], table, table_bar, pacf_bar[:p])
    levinson_pullback(pacf[p:], ma_table, ma_table_bar, pacf_bar[p:])
    return value
