"""Slow, plain references that share no code with the package."""

from pathlib import Path

import mpmath
import numpy as np
import pandas as pd
import pytest
from scipy import linalg

SHARED = Path(__file__).parents[2] / "shared" / "data"
needs_reference_data = pytest.mark.skipif(not SHARED.exists(), reason="the reference data are absent")


def reference_series(name):
    return pd.read_csv(SHARED / f"{name}.csv")["value"].to_numpy(float)


def from_roots(*roots):
    """The a of 1 − Σ a_k z^k = Π (1 − λ z); a complex root brings its conjugate."""
    return -np.poly([*roots, *(np.conj(root) for root in roots if np.iscomplex(root))]).real[1:]


def precise_autocovariance(ar, ma, n):
    """From the Yule-Walker equations, in the current mpmath precision."""
    phi, theta = [mpmath.mpf(a) for a in ar], [mpmath.mpf(b) for b in [1, *ma]]
    p, q = len(ar), len(ma)
    psi = []
    for j in range(q + 1):
        psi.append(theta[j] + sum(phi[i] * psi[j - 1 - i] for i in range(min(p, j))))
    forcing = [sum(theta[j] * psi[j - k] for j in range(k, q + 1)) for k in range(max(n, p + 1))]
    system = mpmath.eye(p + 1)
    for k in range(p + 1):
        for i in range(p):
            system[k, abs(k - 1 - i)] -= phi[i]
    gamma = list(mpmath.lu_solve(system, forcing[: p + 1]))
    for k in range(p + 1, n):
        gamma.append(forcing[k] + sum(phi[i] * gamma[k - 1 - i] for i in range(p)))
    return gamma[:n]


def covariance(ar, ma, n):
    with mpmath.workdps(40):
        return linalg.toeplitz([float(value) for value in precise_autocovariance(ar, ma, n)])


def loglik(ar, ma, y, sigma=1.0):
    seen = np.isfinite(y)
    root = sigma * np.linalg.cholesky(covariance(ar, ma, len(y))[np.ix_(seen, seen)])
    white = linalg.solve_triangular(root, y[seen], lower=True)
    return -np.log(np.diag(root)).sum() - white @ white / 2 - seen.sum() * np.log(2 * np.pi) / 2


def precise_loglik(ar, ma, y):
    """Dense Cholesky in 50 digits, for matrices that double precision cannot factor well."""
    with mpmath.workdps(50):
        gamma, n = precise_autocovariance(ar, ma, len(y)), len(y)
        root = mpmath.cholesky(mpmath.matrix([[gamma[abs(i - j)] for j in range(n)] for i in range(n)]))
        white = []
        for i in range(n):
            white.append(
                (mpmath.mpf(float(y[i])) - sum(root[i, j] * white[j] for j in range(i))) / root[i, i]
            )
        terms = (mpmath.log(2 * mpmath.pi * root[i, i] ** 2) + white[i] ** 2 for i in range(n))
        return float(-sum(terms) / 2)


def level_covariance(ar, ma, d, n):
    """Of the process summed d times from zero."""
    summing = np.linalg.matrix_power(np.tril(np.ones((n, n))), d)
    return summing @ covariance(ar, ma, n) @ summing.T


def marginal(ar, ma, d, regressors, y):
    """The log-likelihood with β and σ integrated out, less constants. Regressors are rows."""
    seen = np.isfinite(y)
    root = np.linalg.cholesky(level_covariance(ar, ma, d, len(y))[np.ix_(seen, seen)])
    white = linalg.solve_triangular(root, np.vstack([regressors, y])[:, seen].T, lower=True)
    pivots = np.log(np.abs(np.diag(np.linalg.qr(white, mode="r"))))
    return -np.log(np.diag(root)).sum() - pivots[:-1].sum() - (seen.sum() - len(regressors)) * pivots[-1]


def precision(ar, ma, d, seen):
    """Of the observed points at σ = 1, with a flat prior on the d starting values."""
    inverse = np.linalg.inv(level_covariance(ar, ma, d, len(seen))[np.ix_(seen, seen)])
    start = np.vander(np.flatnonzero(seen), d).astype(float)
    return inverse - inverse @ start @ np.linalg.solve(start.T @ inverse @ start, start.T @ inverse)


def gradient(function, point, step=1e-6):
    return np.array(
        [(function(point + e) - function(point - e)) / (2 * step) for e in step * np.eye(len(point))]
    )
