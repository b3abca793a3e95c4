"""The likelihood and the exact posterior of a simulated zero-mean series, free of sampling noise."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from armaspec.approximate import likelihood_target, polished
from armaspec.errors import InputError
from armaspec.experiments.differences import product_grid
from armaspec.models.modes import climbed, distinct_modes
from armaspec.priors import Geometry, Prior, Uniform
from armaspec.priors.density import log_density_at
from armaspec.priors.laplacian import partial_autocorrelations
from armaspec.process import Process
from armaspec.process.arma import unit_density
from armaspec.process.polynomials import to_coefficients, to_pacf
from armaspec.series.regression import Standardised
from armaspec.types import Array, Seed

# In standard errors: the half-width of the grid, and its widest spacing.
REACH, SPACING = 14.0, 0.8
LEAST_NODES, MOST_POINTS = 32, 300_000
# Midpoints leave out both ends, where the posterior mean of an AR spectrum is infinite.
OMEGA = np.pi * (np.arange(64) + 0.5) / 64


class Grid(NamedTuple):
    """Partial autocorrelations in rows, the log of prior × quadrature weight, and each row's |θ/φ|²."""

    pacf: Array
    log_weight: Array
    spectra: Array


def posterior_grid(process: Process, n: int, prior: Prior) -> Grid:
    """Gauss-Legendre in arcsin of the partial autocorrelations, wherever the posterior may lie."""
    p, q = len(process.ar), len(process.ma)
    if p + q == 0:
        raise InputError("The process needs at least one coefficient.")
    coordinates = Geometry(process.ar, process.ma).coordinates
    pacf = partial_autocorrelations(coordinates[:p]) + partial_autocorrelations(-coordinates[p:])
    slopes = np.array([r.gradient / np.sqrt(n * (1 - r.value**2)) for r in pacf], dtype=float)
    covariance = slopes @ slopes.T
    centre, reach = np.arcsin(process.pacf), REACH * np.sqrt(np.diag(covariance))
    low, high = np.maximum(centre - reach, -np.pi / 2), np.minimum(centre + reach, np.pi / 2)
    conditional = np.diag(np.linalg.inv(covariance)) ** -0.5
    counts = np.maximum(LEAST_NODES, np.ceil(np.pi / 2 * (high - low) / (SPACING * conditional)))
    if counts.prod() > MOST_POINTS:
        raise InputError(f"Quadrature for {process} would take {counts.prod():,.0f} points. Lower the order.")
    nodes, weights = zip(*(np.polynomial.legendre.leggauss(int(count)) for count in counts), strict=True)
    angles = (high + low) / 2 + (high - low) / 2 * product_grid(*nodes)
    points = np.sin(angles)
    log_weight = np.log(product_grid(*weights) * np.cos(angles)).sum(axis=1)
    log_weight += log_density_at(prior, points, p, Uniform().form(p, q))
    return Grid(points, log_weight, unit_density(*to_coefficients(points, p), OMEGA))


class Simulated:
    """One series from a process. A point is a row (ar, ma, σ)."""

    def __init__(self, process: Process, n: int, seed: Seed) -> None:
        self.process, self.n, self.p = process, n, len(process.ar)
        data = Standardised(process.simulate(n, seed)[None], np.eye(1), 0, n)
        self.target = likelihood_target(data, self.p, len(process.ma))

    def marginal(self, pacf: Array) -> tuple[Array, Array]:
        """The log-likelihood with σ integrated out, and the sum of squares Q, for each row."""
        found = self.target.evaluate(self.target.free(pacf))
        return found.logp, found.factor[:, -1, -1]

    def split(self, points: Array) -> tuple[Array, Array, Array]:
        return points[..., : self.p], points[..., self.p : -1], points[..., -1]

    def loglik(self, points: Array) -> Array:
        ar, ma, sigma = self.split(points)
        marginal, squares = self.marginal(to_pacf(ar, ma))
        return marginal + self.n * np.log(squares / sigma**2) / 2 - squares / (2 * sigma**2)

    @cached_property
    def mle(self) -> Array:
        """The maximum reached from the true process: the consistent root, which the theory is about."""
        start = self.target.free(self.process.pacf)[None]
        pacf = self.target.pacf(
            polished(self.target, distinct_modes(self.target, *climbed(self.target, start))[0])
        )
        return np.concatenate(
            [*to_coefficients(pacf, self.p), np.sqrt(self.marginal(pacf[None])[1] / self.n)]
        )

    def posterior(self, grid: Grid) -> tuple[Array, Array]:
        """Each row's posterior probability, and its Q: given the row, σ² is Q/χ²(n)."""
        marginal, squares = self.marginal(grid.pacf)
        logs = marginal + grid.log_weight
        weights = np.exp(logs - logs.max())
        return weights / weights.sum(), squares

    def mean_spectrum(self, grid: Grid, weights: Array, squares: Array) -> Array:
        """E[σ² |θ/φ|²] at `OMEGA`."""
        return grid.spectra @ (weights * squares) / (self.n - 2)
