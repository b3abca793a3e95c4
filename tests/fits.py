"""Fits that several test files share, and an independent posterior by quadrature."""

from functools import cache, partial

import numpy as np
import pandas as pd
from scipy.special import gammaln, logsumexp

import armaspec

quiet_fit = partial(armaspec.fit, seed=1, progressbar=False)
B = armaspec.Process([0.9, -0.5], [0.4])


@cache
def sunspots(order):
    return quiet_fit(armaspec.read_series("sunspots"), order)


@cache
def awkward(d):
    """Gaps (one right after the first point), a regressor and d-fold differencing, all at once."""
    rng, n = np.random.default_rng(d), 70
    u = armaspec.Process([0.6], [0.3], 2.0).simulate(n, rng)
    for _ in range(d):
        u = np.cumsum(u)
    rain = rng.normal(size=n)
    y = pd.Series(50 + u + 3 * rain, pd.period_range("2000-01", periods=n, freq="M"), name="flow")
    y.iloc[[1, 20, 21, 22, 40, 68]] = np.nan
    return quiet_fit(y, (1, d, 1), exog={"rain": rain}, draws=500)


def draw_of(fit, chain=0, draw=0):
    """One draw's ar, ma, σ and regression mean; for fits with at most a mean and regressors."""
    point = fit.idata.posterior.to_dataset().isel(chain=chain, draw=draw)
    mean = float(point["mean"]) if "mean" in point else 0.0
    if "beta" in point:
        mean = mean + fit.idata.constant_data.exog.values @ point.beta.values
    ar, ma = (point[name].values if name in point else np.zeros(0) for name in ("ar", "ma"))
    return ar, ma, float(point.sigma), mean


def quadrature(y, p, q, side):
    """Under the default prior with a mean: the log evidence and the coefficients' posterior means.

    Dense Cholesky on a midpoint grid in arccos of the partial autocorrelations, with the prior from roots.
    """
    axes = [np.cos(np.pi * (np.arange(side + k) + 0.5) / (side + k)) for k in range(p + q)]
    pacf = np.stack(np.meshgrid(*axes), -1).reshape(-1, p + q)
    log_prior, polynomials, roots = np.log1p(-(pacf**2)).sum(1) / 2, [], []
    for part in (pacf[:, :p], pacf[:, p:]):
        a = part[:, :0]
        for k, r in enumerate(part.T, 1):
            a = np.c_[a - r[:, None] * a[:, ::-1], r]
            log_prior += k // 2 * np.log1p(-r) + (k - 1) // 2 * np.log1p(r)
        companion = np.eye(a.shape[1], k=-1) + np.eye(a.shape[1], 1) * a[:, None, :]
        polynomials.append(a)
        roots.append(np.linalg.eigvals(companion))
    lam, mu = roots[0][:, :, None], roots[1][:, None, :]
    log_prior += np.log(np.abs(lam - mu) / np.abs(1 - lam * mu) ** 2).sum((1, 2))

    m, n, (ar, minus_ma) = max(p, q + 1), len(y), polynomials
    transition = np.tile(np.eye(m, k=1), (len(pacf), 1, 1))
    transition[:, :p, 0] = ar
    loading = np.c_[np.ones(len(pacf)), -minus_ma, np.zeros((len(pacf), m - q - 1))]
    system = np.eye(m * m) - np.einsum("gij,gkl->gikjl", transition, transition).reshape(-1, m * m, m * m)
    noise = np.einsum("gi,gj->gij", loading, loading).reshape(-1, m * m, 1)
    column, gamma = np.linalg.solve(system, noise).reshape(-1, m, m)[:, :, 0], []
    for _ in range(n):
        gamma.append(column[:, 0])
        column = np.matvec(transition, column)
    root = np.linalg.cholesky(np.array(gamma).T[:, np.abs(np.subtract.outer(range(n), range(n)))])
    pivots = np.abs(
        np.diagonal(np.linalg.qr(np.linalg.solve(root, np.c_[np.ones(n), y][None]), "r"), 0, 1, 2)
    )
    half = (n - 1) / 2
    loglik = -np.log(np.diagonal(root, 0, 1, 2)).sum(1) - np.log(pivots) @ [1, n - 1]
    joint = loglik + log_prior + gammaln(half) - half * np.log(np.pi) - np.log(2)
    return logsumexp(joint) - logsumexp(log_prior), np.exp(joint - logsumexp(joint)) @ np.c_[ar, -minus_ma]
