"""Conditional laws of ARMA series without gaps, by whitening, for a batch of draws at σ = 1.

They cost a few operations for each point, where the Kalman filter carries a covariance along.
"""

import numpy as np

from armaspec.compiled.caching import allocating, inner, kernel
from armaspec.process.kernels.filters import Filter, divide, whiten
from armaspec.process.kernels.ladder import IGNORED
from armaspec.process.kernels.least_squares import regression_of, sweep_row
from armaspec.process.kernels.presample import Presample, remove_presample
from armaspec.process.kernels.rows import filter_for, presample_for
from armaspec.process.kernels.vectors import add_scaled, fill
from armaspec.types import Matrix, Vector


@inner
def whiten_series(series: Vector, whitener: Filter, room: Vector, white: Vector) -> None:
    """Both ``room`` and ``white`` are q entries longer than the series."""
    q = len(whitener.ma)
    fill(room, 0.0, q)
    for t in range(len(series)):
        room[np.uintp(q + t)] = series[t]
    whiten(room, white, len(white), whitener)


@allocating
def learn_presample(presample: Presample, errors: Vector, variances: Vector) -> None:
    """Turn whitened values into errors of prediction, as the steps so far tell more of the presample."""
    q, early = presample.head.shape
    regression = regression_of(q)
    fill(regression.pivots, IGNORED, q)
    targets = np.zeros(q)
    row = np.empty(q)
    for t in range(presample.length if q else 0):
        for a in range(q):
            row[a] = presample.head[a, t] if t < early else presample.response[presample.lead + t - a]
        errors[t], variances[t] = sweep_row(regression, targets, 0, row, errors[t], 1.0, True)


@kernel
def predict_complete(ar_pacf: Matrix, ma: Matrix, series: Matrix) -> tuple[Matrix, Matrix]:
    """The mean and the standard deviation at each time, given the past."""
    draws, n = series.shape
    p = ar_pacf.shape[1]
    q = ma.shape[1]
    means = np.empty((draws, n))
    sds = np.ones((draws, n))
    room = np.empty((3, q + n))
    errors, variances = room[1], room[2]
    for draw in range(draws):
        whitener = filter_for(ar_pacf[draw], ma[draw])
        presample, _ = presample_for(whitener, 0, n)
        whiten_series(series[draw], whitener, room[0], errors)
        fill(variances, 1.0, presample.length)
        learn_presample(presample, errors, variances)
        for t in range(q, min(p, q + n)):
            errors[t] *= np.sqrt(whitener.table[t, p])
            variances[t] *= whitener.table[t, p]
        for t in range(n):
            means[draw, t] = series[draw, t] - errors[np.uintp(q + t)]
        for t in range(presample.length - q):
            sds[draw, t] = np.sqrt(variances[q + t])
    return means, sds


@inner
def weigh(series: Vector, whitener: Filter, presample: Presample, room: Matrix, weighted: Vector) -> None:
    """Set ``weighted`` to Γ times the series: whiten it, and apply the transpose."""
    table = whitener.table
    p = len(table) - 1
    q = len(whitener.ma)
    length = q + len(series)
    back, white = room[0], room[1, :length]
    whiten_series(series, whitener, back, white)
    remove_presample(presample, white, presample.slopes[0])
    fill(back, 0.0, length + q)
    add_scaled(back[p:], 1.0, white[p:], length - p)
    for j in range(p):
        add_scaled(back[p - 1 - j :], -table[p, j], white[p:], length - p)
    for t in range(min(p, length)):
        scaled = white[t] / np.sqrt(table[t, p])
        back[t] += scaled
        for j in range(t):
            back[t - 1 - j] -= scaled * table[t, j]
    divide(back, whitener, length - 1, -1, length - q)
    for t in range(len(series)):
        weighted[t] = back[np.uintp(q + t)]


@inner
def spread(values: Vector, differences: Vector, mirrored: bool, levels: Vector) -> None:
    """Set ``levels`` to the values convolved with the differences' weights, or with their mirror image."""
    fill(levels, 0.0, len(levels))
    degree = len(differences) - 1
    for lag, weight in enumerate(differences):
        if weight != 0:
            add_scaled(levels[degree - lag if mirrored else lag :], weight, values, len(values))


@kernel
def precision_complete(
    ar_pacf: Matrix, ma: Matrix, differences: Vector, series: Matrix
) -> tuple[Matrix, Matrix]:
    """For the levels whose ``differences`` are the series: their precision times them, and its diagonal.

    By the Gohberg-Semencul formula the diagonal follows from the first column of Γ.
    """
    draws, n = series.shape
    length = n + len(differences) - 1
    weighted = np.empty((draws, length))
    diagonals = np.empty((draws, length))
    room = np.empty((2, n + 2 * ma.shape[1]))
    unit = np.zeros(n)
    unit[0] = 1.0
    column = np.empty(n)
    weights = np.empty(length)
    for draw in range(draws):
        whitener = filter_for(ar_pacf[draw], ma[draw])
        presample, _ = presample_for(whitener, 1, n)
        if length == n:
            weigh(series[draw], whitener, presample, room, weighted[draw])
        else:
            weigh(series[draw], whitener, presample, room, column)
            spread(column, differences, True, weighted[draw])
        # The column dies away within the presample's span, and would go on into slow subnormal numbers.
        span = presample.length - ma.shape[1]
        felt = span + length - n
        weigh(unit[:span], whitener, presample, room, column)
        spread(column[:span], differences, False, weights[:felt])
        changing = min(felt, (length + 1) // 2)
        total = 0.0
        for t in range(changing):
            leaving = weights[length - t] if length - t < felt else 0.0
            total += (weights[t] ** 2 - leaving**2) / column[0]
            diagonals[draw, t] = diagonals[draw, length - 1 - t] = total
        fill(diagonals[draw, changing:], total, length - 2 * changing)
    return weighted, diagonals
