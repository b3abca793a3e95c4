"""Posteriors of up to three coefficients by quadrature, which shares no code with the package.

The likelihood comes from dense Cholesky factors, and each prior from the roots of the polynomials.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import digamma, gammaln, logsumexp

FREQ = np.array([0.02, 0.1, 0.25, 0.45])
# Covariance entries held at a time.
BLOCK_VALUES = 2_000_000


class Reference(NamedTuple):
    """``means`` has the coefficients, ``log_sigma``, and ``log_density`` at `FREQ`."""

    log_evidence: float
    means: dict[str, np.ndarray]


def midpoint_grid(size, side):
    """Even in arccos of the partial autocorrelations. Unequal sides keep the points off the wall."""
    axes = [np.cos(np.pi * (np.arange(side + k) + 0.5) / (side + k)) for k in range(size)]
    pacf = np.stack(np.meshgrid(*axes), -1).reshape(-1, size)
    return pacf, np.log1p(-(pacf**2)).sum(1) / 2


def polynomial(pacf):
    """Rows (1, −a₁, −a₂, ...), and the log Jacobian of the map to them."""
    a = pacf[:, :0]
    log_jacobian = np.zeros(len(pacf))
    for k, r in enumerate(pacf.T, 1):
        a = np.c_[a - r[:, None] * a[:, ::-1], r]
        log_jacobian += k // 2 * np.log1p(-r) + (k - 1) // 2 * np.log1p(r)
    return np.c_[np.ones(len(a)), -a], log_jacobian


def roots(weights):
    order = weights.shape[1] - 1
    return np.linalg.eigvals(np.eye(order, k=-1) - np.eye(order, 1) * weights[:, None, 1:])


def log_prior(name, phi, theta):
    """In the coefficients."""
    lam = roots(phi)
    mu = roots(theta)

    def log_cross(first, second):
        return np.log(np.abs(1 - first[:, :, None] * second[:, None])).sum((1, 2))

    log_h = (log_cross(lam, lam) + log_cross(mu, mu)) / 2 - log_cross(lam, mu)
    jeffreys = np.log(np.abs(lam[:, :, None] - mu[:, None])).sum((1, 2)) - 2 * log_cross(lam, mu) - log_h
    if name == "tanaka":
        both = np.c_[lam, mu]
        return jeffreys + (log_cross(both, both) - np.log(np.abs(1 - both**2)).sum(1)) / 2
    return jeffreys + {"jeffreys": 0, "superharmonic": 1}[name] * log_h


def multiplied(first, second, stride):
    product = np.zeros((len(first), first.shape[1] + stride * (second.shape[1] - 1)))
    for k, weight in enumerate(second.T):
        product[:, k * stride : k * stride + first.shape[1]] += weight[:, None] * first
    return product


def autocovariances(phi, theta, n):
    """Those of the AR part from the Yule-Walker equations, then filtered by the MA part."""
    p = phi.shape[1] - 1
    q = theta.shape[1] - 1
    system = np.zeros((len(phi), p + 1, p + 1))
    for k, i in np.ndindex(p + 1, p + 1):
        system[:, k, abs(k - i)] += phi[:, i]
    gamma = np.zeros((len(phi), n + p + q + 1))
    gamma[:, : p + 1] = np.linalg.solve(system, np.eye(p + 1)[0])
    for k in range(p + 1, gamma.shape[1]):
        gamma[:, k] = -np.vecdot(phi[:, :0:-1], gamma[:, k - p : k])
    return sum(
        np.vecdot(theta[:, abs(lag) :], theta[:, : q + 1 - abs(lag)])[:, None]
        * gamma[:, abs(np.arange(n) + lag)]
        for lag in range(-q, q + 1)
    )


def log_pivots(phi, theta, columns):
    """log √det Σ, and the logs of the whitened columns' QR pivots. NaN in the last column is a gap."""
    times = np.flatnonzero(np.isfinite(columns[:, -1]))
    root = np.linalg.cholesky(autocovariances(phi, theta, len(columns))[:, abs(times - times[:, None])])
    triangle = np.linalg.qr(np.linalg.solve(root, columns[times][None]), "r")
    return np.log(np.c_[np.diagonal(root, 0, 1, 2).prod(1), np.abs(np.diagonal(triangle, 0, 1, 2))])


def quadrature(y, p, q, side, prior="superharmonic", *, mean=True, seasonal=(0, 0, 1)):
    """``y`` is already differenced, and ``seasonal`` is (P, Q, s). The grid has ``side`` points an axis."""
    seasonal_p, seasonal_q, period = seasonal
    pacf, log_weights = midpoint_grid(p + q + seasonal_p + seasonal_q, side)
    parts = np.split(pacf, np.cumsum([p, q, seasonal_p]), axis=1)
    (ar, ma, sar, sma), log_jacobians = zip(*map(polynomial, parts), strict=True)
    log_weights += sum(log_jacobians) + log_prior(prior, ar, ma) + log_prior(prior, sar, sma)
    phi = multiplied(ar, sar, period)
    theta = multiplied(ma, sma, period)

    columns = np.c_[np.ones((len(y), int(mean))), y]
    dof = np.isfinite(y).sum() - mean
    blocks = np.array_split(np.arange(len(pacf)), 1 + len(pacf) * len(y) ** 2 // BLOCK_VALUES)
    logs = np.vstack([log_pivots(phi[rows], theta[rows], columns) for rows in blocks])
    constant = gammaln(dof / 2) - dof / 2 * np.log(np.pi) - np.log(2)
    joint = log_weights + constant - logs[:, :-1].sum(1) - dof * logs[:, -1]

    def log_gain(weights):
        return 2 * np.log(np.abs(weights @ np.exp(2j * np.pi * np.outer(range(weights.shape[1]), FREQ))))

    log_sigma = logs[:, -1:] - (digamma(dof / 2) + np.log(2)) / 2
    values = {"ar": -ar[:, 1:], "ma": ma[:, 1:], "sar": -sar[:, 1:], "sma": sma[:, 1:]}
    values["log_sigma"] = log_sigma
    values["log_density"] = np.log(2) + 2 * log_sigma + log_gain(theta) - log_gain(phi)
    weights = np.exp(joint - logsumexp(joint))
    means = {name: weights @ own for name, own in values.items() if own.size}
    return Reference(logsumexp(joint) - logsumexp(log_weights), means)


def assert_means(draws, expected, slack=0.0):
    """Each within four Monte Carlo errors, and the ``slack`` of the reference itself."""
    import arviz as az

    for name, values in expected.items():
        error = az.mcse(draws[[name]])[name].values
        miss = np.abs(draws[name].mean(("chain", "draw")).values - values)
        assert np.all(miss < 4 * error + slack), (name, miss, error)
