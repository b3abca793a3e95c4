"""A Kalman filter for series with gaps, and its derivative.

The state is the last m values of w, summed d times from a zero start; the caller makes up for that start
with d polynomial regressors. States and covariances are stored by time, ``band[t, j]`` being the
covariance of w at t and t − j, so nothing is shifted, and the backward pass recovers each step by undoing
its update. Once the past determines the state, covariances are skipped until the next gap.
"""

import numpy as np

from armaspec.process.kernels.cache import inner, kernel
from armaspec.process.kernels.levinson import levinson, levinson_pullback
from armaspec.process.kernels.projection import project
from armaspec.process.kernels.vectors import add_scaled
from armaspec.types import Array

SETTLED = 1e-14


@inner
def fill_system(pacf: Array, p: int, d: int, tables: Array, theta: Array) -> None:
    """Fill the Levinson tables of φ and θ, φ's times (1 − z)^d, and θ's coefficients from 1 on."""
    table, ma_table, transition = tables[0], tables[1], tables[2]
    levinson(pacf[:p], table)
    levinson(pacf[p:], ma_table)
    q = len(pacf) - p
    theta[0] = 1.0
    for j in range(q):
        theta[j + 1] = -ma_table[q, j]
    for k in range(p + 1):
        for j in range(table.shape[1]):
            transition[k, j] = table[k, j]
        for _ in range(d):
            for j in range(p + d - 1, 0, -1):
                transition[k, j] -= transition[k, j - 1]
            transition[k, 0] += 1.0


@inner
def forward(
    transition: Array,
    p: int,
    d: int,
    theta: Array,
    columns: Array,
    shortcut: bool,
    state: Array,
    band: Array,
    gains: Array,
    predicted: Array,
    variance: Array,
) -> None:
    """Predict every column, and give the variance, at every time. The last of ``gains`` marks a skip."""
    k, n = columns.shape
    q, m = len(theta) - 1, band.shape[1] - 1
    settled = False
    for step in range(q + n):
        t, now, row = step - q, step + m, transition[min(step, p)]
        observed = t >= 0 and not np.isnan(columns[k - 1, t])
        for c in range(k):
            total = 0.0
            for j in range(p + d):
                total += row[j] * state[c, np.uintp(now - 1 - j)]
            state[c, now] = total
            if t >= 0:
                for j in range(1, q + 1):
                    total += theta[j] * state[c, np.uintp(now - j)]
                predicted[c, t] = total
        if settled and observed:
            variance[t] = gains[t, m] = 1.0
            for c in range(k):
                state[c, now] += columns[c, t] - predicted[c, t]
            continue

        settled = False
        spread = row[-1]
        for i in range(m):
            total = 0.0
            for j in range(p + d):
                total += row[j] * band[np.uintp(now - 1 - min(i, j)), np.uintp(abs(i - j))]
            band[now, i + 1] = total
            spread += row[i] * total
        band[now, 0] = spread
        if t < 0:
            continue
        gain, spread = gains[t], 0.0
        for i in range(m):
            total = 0.0
            for j in range(q + 1):
                total += theta[j] * band[np.uintp(now - min(i, j)), np.uintp(abs(i - j))]
            gain[i] = total
        for j in range(q + 1):
            spread += theta[j] * gain[j]
        variance[t] = spread
        if observed:
            left = 0.0
            for i in range(m):
                then, share = np.uintp(now - i), gain[i] / spread
                for c in range(k):
                    state[c, then] += share * (columns[c, t] - predicted[c, t])
                for j in range(m - i):
                    band[then, j] -= share * gain[np.uintp(i + j)]
                left += abs(band[then, 0])
            settled = shortcut and left < SETTLED and step >= p


@inner
def backward(
    transition: Array,
    p: int,
    d: int,
    theta: Array,
    columns: Array,
    states: Array,
    bands: Array,
    gains: Array,
    errors: Array,
    errors_bar: Array,
    variance: Array,
    variance_bar: Array,
    transition_bar: Array,
    theta_bar: Array,
    gain_bar: Array,
) -> None:
    """Run `forward` in reverse. ``errors_bar`` and ``variance_bar`` become total derivatives."""
    k, n = columns.shape
    state, state_bar, band, band_bar = states[0], states[1], bands[0], bands[1]
    q, m = len(theta) - 1, band.shape[1] - 1
    for step in range(q + n - 1, -1, -1):
        t, now = step - q, step + m
        row, row_bar = transition[min(step, p)], transition_bar[min(step, p)]
        skipped = t >= 0 and gains[t, m] == 1.0
        if t >= 0 and not np.isnan(columns[k - 1, t]):
            gain, precision, spread_bar = gains[t], 1 / variance[t], variance_bar[t]
            if skipped:
                for c in range(k):
                    state[c, now] -= errors[c, t]
                    errors_bar[c, t] += state_bar[c, now]
            else:
                for i in range(m):
                    gain_bar[i] = 0.0
                for i in range(m):
                    then, share, share_bar = np.uintp(now - i), gain[i] * precision, 0.0
                    for c in range(k):
                        state[c, then] -= share * errors[c, t]
                        errors_bar[c, t] += share * state_bar[c, then]
                        share_bar += state_bar[c, then] * errors[c, t]
                    for j in range(m - i):
                        other = np.uintp(i + j)
                        band[then, j] += share * gain[other]
                        share_bar -= band_bar[then, j] * gain[other]
                        gain_bar[other] -= band_bar[then, j] * share
                    gain_bar[i] += share_bar * precision
                    spread_bar -= share_bar * share * precision
                variance_bar[t] = spread_bar
                for j in range(q + 1):
                    gain_bar[j] += spread_bar * theta[j]
                for j in range(q + 1):
                    total = spread_bar * gain[j]
                    for i in range(m):
                        then, lag = np.uintp(now - min(i, j)), np.uintp(abs(i - j))
                        band_bar[then, lag] += gain_bar[i] * theta[j]
                        total += gain_bar[i] * band[then, lag]
                    theta_bar[j] += total
            for c in range(k):
                for j in range(q + 1):
                    state_bar[c, np.uintp(now - j)] -= theta[j] * errors_bar[c, t]
                    theta_bar[j] -= state[c, np.uintp(now - j)] * errors_bar[c, t]
        for c in range(k):
            pull = state_bar[c, now]
            for j in range(p + d):
                row_bar[j] += pull * state[c, np.uintp(now - 1 - j)]
                state_bar[c, np.uintp(now - 1 - j)] += pull * row[j]
        if not skipped:
            spread_bar = band_bar[now, 0]
            row_bar[-1] += spread_bar * row[-1]
            for i in range(m):
                pull = band_bar[now, i + 1] + spread_bar * row[i]
                row_bar[i] += spread_bar * band[now, i + 1]
                for j in range(p + d):
                    then, lag = np.uintp(now - 1 - min(i, j)), np.uintp(abs(i - j))
                    row_bar[j] += pull * band[then, lag]
                    band_bar[then, lag] += pull * row[j]


@kernel
def kalman_predictions(pacf: Array, p: int, d: int, columns: Array) -> tuple[Array, Array]:
    """Each column's prediction from its observed past, and the variance at σ = 1, at every time."""
    k, n = columns.shape
    q = len(pacf) - p
    m = max(p + d, q + 1)
    tables, theta = np.zeros((3, m + 1, m + 1)), np.zeros(q + 1)
    fill_system(pacf, p, d, tables, theta)
    predicted, variance = np.zeros((k, n)), np.zeros(n)
    state, band, gains = np.zeros((k, m + q + n)), np.zeros((m + q + n, m + 1)), np.zeros((n, m + 1))
    forward(tables[2], p, d, theta, columns, len(pacf) >= 0, state, band, gains, predicted, variance)
    return predicted, variance


@kernel
def kalman_likelihood(
    pacf: Array, p: int, d: int, columns: Array, dof: float, pacf_bar: Array, factor: Array, smoothed: Array
) -> float:
    """The log-likelihood, less constants, of a series that is NaN at its gaps; see `complete_likelihood`.

    The derivative is also the smoother. ``smoothed``, empty or with rows of q + n, receives the derivatives
    for each observation and for each innovation of w. A third row, which rules out skipping, receives
    those for a noise variance added to each observation.
    """
    k, n = columns.shape
    q = len(pacf) - p
    m = max(p + d, q + 1)
    tables, vectors = np.zeros((6, m + 1, m + 1)), np.zeros((3, m + 1))
    theta, theta_bar = vectors[0, : q + 1], vectors[1]
    fill_system(pacf, p, d, tables, theta)
    work, series, square = np.zeros((3, k, n)), np.zeros((3, n)), np.zeros((2, k, k))
    errors, rows, errors_bar = work[0], work[1], work[2]
    variance, variance_bar, weight = series[0], series[1], series[2]
    states, bands, gains = np.zeros((2, k, m + q + n)), np.zeros((2, m + q + n, m + 1)), np.zeros((n, m + 1))
    forward(tables[2], p, d, theta, columns, len(smoothed) < 3, states[0], bands[0], gains, errors, variance)

    value, product = 0.0, 1.0
    for t in range(n):
        if not np.isnan(columns[k - 1, t]):
            weight[t] = 1 / variance[t]
            product *= variance[t] if variance[t] > 0 else np.nan
            if product > 1e100:
                value, product = value - np.log(product) / 2, 1.0
            for c in range(k):
                rows[c, t] = errors[c, t] = columns[c, t] - errors[c, t]
    lengths = np.empty(k, np.int64)
    for c in range(k):
        lengths[c] = n
    value += project(rows, lengths, weight, square[0], dof, square[1], errors_bar) - np.log(product) / 2
    for c in range(len(factor)):
        add_scaled(factor[c], 1.0, square[1, c], k)
    if len(pacf_bar) + len(smoothed) == 0:
        return value

    for t in range(n):
        total = 1.0
        for c in range(k):
            total += errors_bar[c, t] * errors[c, t]
        variance_bar[t] = -total * weight[t] / 2
    table_bar, ma_table_bar = tables[3], tables[4]
    backward(
        tables[2], p, d, theta, columns, states, bands, gains, errors, errors_bar, variance, variance_bar,
        table_bar, theta_bar, vectors[2],
    )  # fmt: skip
    if len(smoothed):
        add_scaled(smoothed[0, q:], 1.0, errors_bar[k - 1], n)
        add_scaled(smoothed[1], 1.0, states[1, k - 1, m:], q + n)
        if len(smoothed) == 3:
            add_scaled(smoothed[2, q:], 1.0, variance_bar, n)
        return value
    for row in range(p + 1):
        for _ in range(d):
            for j in range(p + d - 1):
                table_bar[row, j] -= table_bar[row, j + 1]
    for j in range(q):
        ma_table_bar[q, j] = -theta_bar[j + 1]
    levinson_pullback(pacf[:p], tables[0], table_bar, pacf_bar[:p])
    levinson_pullback(pacf[p:], tables[1], ma_table_bar, pacf_bar[p:])
    return value


@kernel
def colour(pacf: Array, p: int, d: int, noise: Array, pull: Array) -> Array:
    """A series from q + n standard normal values, each innovation moved by its variance times ``pull``."""
    q = len(pacf) - p
    m = max(p + d, q + 1)
    tables, theta = np.zeros((3, m + 1, m + 1)), np.zeros(q + 1)
    fill_system(pacf, p, d, tables, theta)
    w, series = np.zeros(m + len(noise)), np.zeros(len(noise) - q)
    for step in range(len(noise)):
        row = tables[2, min(step, p)]
        total = np.sqrt(row[m]) * noise[step] + (row[m] * pull[step] if len(pull) else 0.0)
        for j in range(p + d):
            total += row[j] * w[np.uintp(m + step - 1 - j)]
        w[m + step] = total
    for j in range(q + 1):
        add_scaled(series, theta[j], w[m + q - j :], len(series))
    return series
