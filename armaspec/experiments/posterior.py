"""The likelihood and the exact posterior of a simulated zero-mean series, free of sampling noise."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from armaspec.errors import InputError
from armaspec.experiments.differences import product_grid
from armaspec.models.maximum import Maximum, likelihood_target, maximum_of
from armaspec.priors import Form, Geometry, Prior
from armaspec.priors.density import log_density_at
from armaspec.priors.geometry.polynomials import partial_autocorrelations
from armaspec.process import Process
from armaspec.process.arma import unit_density
from armaspec.process.grids import midpoints
from armaspec.process.polynomials import to_coefficients, to_pacf
from armaspec.series.regression import Standardised
from armaspec.types import Array, Seed

# In standard errors: the half-width of the grid, and its widest spacing.
REACH = 14.0
SPACING = 0.8
# On each axis, and in all: three coefficients then take about a second for each series.
MIN_NODES = 32
MAX_POINTS = 300_000
OMEGA = midpoints(64)


class Grid(NamedTuple):
    """A quadrature rule for the posterior.

    Attributes
    ----------
    pacf
        The points, in rows.
    log_weight
        Of prior × quadrature weight, on (point,) or (prior, point).
    spectra
        Each point's |θ/φ|², on (frequency, point).
    """

    pacf: Array
    log_weight: Array
    spectra: Array

    @classmethod
    def of(cls, pacf: Array, p: int, log_cells: Array, priors: Prior | list[Prior], omega: Array) -> "Grid":
        """``log_cells`` are the quadrature weights."""
        uniform = Form.uniform(p, pacf.shape[1] - p)
        with np.errstate(divide="ignore"):  # A point may lie on the wall.
            logs = np.array([log_density_at(prior, pacf, p, uniform) for prior in np.ravel(np.array(priors))])
        log_weight = (logs if isinstance(priors, list) else logs[0]) + log_cells
        return cls(pacf, log_weight, unit_density(*to_coefficients(pacf, p), omega))


def posterior_grid(process: Process, n: int, prior: Prior) -> Grid:
    """Gauss-Legendre in arcsin of the partial autocorrelations, wherever the posterior may lie."""
    p = len(process.ar)
    q = len(process.ma)
    if p + q == 0:
        raise InputError("The process needs at least one coefficient.")
    coordinates = Geometry(process.ar, process.ma).coordinates
    pacf = partial_autocorrelations(coordinates[:p]) + partial_autocorrelations(-coordinates[p:])
    slopes = np.array([r.gradient / np.sqrt(n * (1 - r.value**2)) for r in pacf], dtype=float)
    covariance = slopes @ slopes.T
    centre = np.arcsin(process.pacf)
    reach = REACH * np.sqrt(np.diag(covariance))
    low = np.maximum(centre - reach, -np.pi / 2)
    high = np.minimum(centre + reach, np.pi / 2)
    conditional = np.diag(np.linalg.inv(covariance)) ** -0.5
    counts = np.maximum(MIN_NODES, np.ceil(np.pi / 2 * (high - low) / (SPACING * conditional)))
    if counts.prod() > MAX_POINTS:
        raise InputError(f"Quadrature for {process} would take {counts.prod():,.0f} points. Lower the order.")
    nodes, weights = zip(*(np.polynomial.legendre.leggauss(int(count)) for count in counts), strict=True)
    angles = (high + low) / 2 + (high - low) / 2 * product_grid(*nodes)
    log_cells = np.log(product_grid(*weights) * np.cos(angles)).sum(axis=1)
    return Grid.of(np.sin(angles), p, log_cells, prior, OMEGA)


class Simulated:
    """One series from a process. A point is a row (ar, ma, σ)."""

    def __init__(self, process: Process, n: int, seed: Seed) -> None:
        self.process = process
        self.n = n
        self.p = len(process.ar)
        data = Standardised.of_zero_mean(process.simulate(n, seed))
        self.target = likelihood_target(data, self.p, len(process.ma))

    def marginal(self, pacf: Array) -> tuple[Array, Array]:
        """The log-likelihood with σ integrated out, and the sum of squares Q, for each row."""
        found = self.target.evaluate(self.target.parameters.free(pacf))
        return found.logp, found.by_product[:, -1, -1]

    def split(self, points: Array) -> tuple[Array, Array, Array]:
        """``ar``, ``ma`` and σ."""
        return points[..., : self.p], points[..., self.p : -1], points[..., -1]

    def loglik(self, points: Array) -> Array:
        """For each row, up to a constant."""
        ar, ma, sigma = self.split(points)
        marginal, squares = self.marginal(to_pacf(ar, ma))
        return marginal + self.n * np.log(squares / sigma**2) / 2 - squares / (2 * sigma**2)

    @cached_property
    def mle(self) -> Array:
        """The maximum reached from the true process: the consistent root, which the theory is about."""
        found = self.maximum_from(self.process.pacf)
        return np.r_[*to_coefficients(found.pacf, self.p), found.sigma]

    def maximum_from(self, pacf: Array) -> Maximum:
        """The maximum that a climb from this point reaches."""
        return maximum_of(self.target, pacf)

    def posterior(self, grid: Grid) -> tuple[Array, Array]:
        """Each point's posterior probability, and its Q: given the point, σ² is Q/χ²(n)."""
        marginal, squares = self.marginal(grid.pacf)
        return normalised(marginal + grid.log_weight), squares

    def mean_spectrum(self, grid: Grid, weights: Array, squares: Array) -> Array:
        """E[σ² |θ/φ|²] at the grid's frequencies, for each row of weights."""
        return (weights * squares) @ grid.spectra.T / (self.n - 2)


def normalised(log_weights: Array) -> Array:
    """Weights that sum to 1 on the last axis."""
    weights = np.exp(log_weights - log_weights.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)
