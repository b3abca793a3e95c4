"""The twelve processes of the accuracy benchmark, and the loss against each."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from armaspec import Process
from armaspec.diagnostics.loss import Curve, divergence, process_curve
from armaspec.process.grids import gauss_rule, graded_edges


@dataclass(frozen=True)
class Truth:
    """``line`` is the angular frequency and the variance of a sinusoid on top of the continuous spectrum."""

    curve: Curve
    simulate: Callable
    coefficients: int | None = None
    line: tuple[float, float] = (1.0, 0.0)

    def loss(self, estimate: Curve) -> float:
        omega, variance = self.line
        return divergence(self.curve, estimate) + variance / float(estimate.density(np.array([omega]))[0])


def arma(ar=(), ma=()):
    process = Process(ar, ma)
    return Truth(process_curve(process), process.simulate, len(ar) + len(ma))


def gaussian(autocovariance):
    return lambda n, rng: (
        linalg.cholesky(linalg.toeplitz(autocovariance(n)), lower=True) @ rng.standard_normal(n)
    )


def long_memory(d):
    def density(omega):
        return 2 * (2 * np.sin(omega / 2)) ** (-2 * d)

    def autocovariance(n):
        from math import gamma

        lags = np.arange(1, n)
        return gamma(1 - 2 * d) / gamma(1 - d) ** 2 * np.r_[1, np.cumprod((lags - 1 + d) / (lags - d))]

    return Truth(Curve(density, np.array([1.0]), 1e-5), gaussian(autocovariance))


def bump():
    def density(omega):
        return 2 + 16 * np.exp(-((omega - 1.3) ** 2) / (2 * 0.25**2))

    def autocovariance(n):
        omega, weights = gauss_rule(graded_edges(np.zeros(0), n // 2))
        return np.cos(np.outer(np.arange(n), omega)) @ (weights * density(omega)) / 2

    return Truth(Curve(density, np.zeros(0), 1e-5), gaussian(autocovariance))


def sinusoid(omega=0.9):
    def simulate(n, rng):
        return np.sqrt(2) * np.cos(omega * np.arange(n) + rng.uniform(0, 2 * np.pi)) + rng.standard_normal(n)

    return Truth(process_curve(Process()), simulate, line=(omega, 1.0))


TRUTHS = {
    "white noise": arma(),
    "AR(1)": arma([0.7]),
    "AR(2)": arma([0.9, -0.5]),
    "AR(4)": arma([0.9, -0.9, 0.9, -0.9]),
    "MA(1)": arma(ma=[-0.6]),
    "MA(2)": arma(ma=[0.5, 0.3]),
    "ARMA(1,1)": arma([0.6], [0.3]),
    "ARMA(2,1)": arma([0.9, -0.5], [0.4]),
    "ARMA(2,2)": arma([1.2, -0.7], [-0.3, 0.4]),
    "long memory": long_memory(0.3),
    "smooth bump": bump(),
    "sinusoid": sinusoid(),
}


def series(name, n, replication):
    return TRUTHS[name].simulate(n, np.random.default_rng([list(TRUTHS).index(name), n, replication]))
