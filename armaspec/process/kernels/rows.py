"""Whiten whole rows without gaps under one ARMA model."""

from typing import NamedTuple

import numpy as np

from armaspec.compiled.caching import allocating, inner
from armaspec.process.kernels.filters import Filter, list_far_lags, memory, whiten
from armaspec.process.kernels.levinson import levinson
from armaspec.process.kernels.presample import Presample, fill_presample, presample_room, remove_presample
from armaspec.process.kernels.vectors import add_scaled
from armaspec.types import Matrix, Vector


class WhiteRows(NamedTuple):
    """Rows divided by θ and then whitened, less the presample, and the log-determinant of a covariance."""

    presample: Presample
    divided: Matrix
    white: Matrix
    log_det: float


@allocating
def filter_for(ar_pacf: Vector, ma: Vector) -> Filter:
    """The whitening filter of these polynomials."""
    whitener = Filter(np.zeros((len(ar_pacf) + 1, len(ar_pacf) + 1)), ma, list_far_lags(ma))
    levinson(ar_pacf, whitener.table)
    return whitener


@inner
def log_determinant_by(whitener: Filter, presample: Presample, n: int) -> float:
    """log|Σ| for n points. It fills the ``presample`` on the way."""
    total = -2 * fill_presample(whitener, presample)
    for t in range(min(len(whitener.table) - 1, len(whitener.ma) + n)):
        total += np.log(whitener.table[t, -1])
    return total


@allocating
def presample_for(whitener: Filter, rows: int, n: int) -> tuple[Presample, float]:
    """For this many rows of n points, as far as it is felt. Also gives log|Σ|."""
    p = len(whitener.table) - 1
    q = len(whitener.ma)
    presample = presample_room(p, q, rows, q + min(n, memory(whitener.ma, np.zeros(q + 1), n) + p + q))
    return presample, log_determinant_by(whitener, presample, n)


@allocating
def whiten_rows(whitener: Filter, rows: Matrix) -> WhiteRows:
    """Each from its own stationary start."""
    count, n = rows.shape
    q = len(whitener.ma)
    presample, log_det = presample_for(whitener, count, n)
    divided = np.zeros((count, q + n))
    white = np.empty((count, q + n))
    for a in range(count):
        add_scaled(divided[a, q:], 1.0, rows[a], n)
        whiten(divided[a], white[a], q + n, whitener)
        remove_presample(presample, white[a], presample.slopes[a])
    return WhiteRows(presample, divided, white, log_det)
