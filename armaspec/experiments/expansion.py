"""How fast the expansions of the posterior approach it (Tanaka and Komaki, Lemmas 1, 2 and 4)."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from armaspec.diagnostics.expansion import correction
from armaspec.errors import InputError
from armaspec.experiments.base import Experiment
from armaspec.experiments.differences import central_derivative
from armaspec.experiments.posterior import OMEGA, Simulated, posterior_grid
from armaspec.experiments.studies import (
    checked_process,
    draw_rates,
    mean_and_error,
    process_label,
    replicated,
    sample_sizes,
    with_slopes,
)
from armaspec.presentation.style import new_figure
from armaspec.priors import Geometry, Prior, as_prior
from armaspec.priors.density import log_density_at
from armaspec.process import Process
from armaspec.process.arma import unit_density
from armaspec.process.polynomials import to_coefficients, to_pacf
from armaspec.tasks import Runner
from armaspec.types import Array

# The power of n that the paper states as a bound on each error.
RATES = {"plug-in": -1.0, "equation 6": -1.5, "Lemma 2": -1.5, "Lemma 1": -2.0}
PROCESSES = [Process(ar=[0.5, -0.3]), Process(ma=[0.5, 0.3]), Process(ar=[0.6], ma=[0.3])]
# In Fisher length. Shorter differences would let the likelihood's rounding show in its third derivative.
STEP = 2e-3
# An MLE with a partial autocorrelation beyond this lies on the boundary.
MAX_PACF = 0.999


def spectra_at(sample: Simulated, points: Array) -> Array:
    """σ² |θ/φ|² on (point, frequency)."""
    ar, ma, sigma = sample.split(points)
    return (sigma**2 * unit_density(ar, ma, OMEGA)).T


def observed_expansion(sample: Simulated, prior: Prior, scale: Array) -> tuple[Array, Array]:
    """Lemma 1's posterior mean of (ar, ma, σ) and Lemma 2's spectrum, from this series' own likelihood."""

    def log_prior(points: Array) -> Array:
        ar, ma, sigma = sample.split(points)
        return log_density_at(prior, to_pacf(ar, ma), sample.p) - np.log(sigma)

    def spectrum(points: Array) -> Array:
        return spectra_at(sample, points)

    def derivative(function: Any, order: int) -> Array:
        return central_derivative(lambda z: function(sample.mle + z @ scale.T), len(scale), order, STEP)

    covariance = np.linalg.inv(-derivative(sample.loglik, 2))
    shift = covariance @ (
        np.tensordot(derivative(sample.loglik, 3), covariance) / 2 + derivative(log_prior, 1)
    )
    bend = shift @ derivative(spectrum, 1) + np.tensordot(covariance, derivative(spectrum, 2)) / 2
    return sample.mle + scale @ shift, spectrum(sample.mle[None])[0] + bend


def expansion_batch(process: Process, prior: Prior, n: int, seeds: list[Any]) -> Array:
    """For each seed, the error of each approximation in `RATES`."""
    grid = posterior_grid(process, n, prior)
    errors = []
    coefficients = np.hstack(to_coefficients(grid.pacf, len(process.ar)))
    for seed in seeds:
        sample = Simulated(process, n, seed)
        weights, squares = sample.posterior(grid)
        exact = sample.mean_spectrum(grid, weights, squares)
        plug_in = spectra_at(sample, sample.mle[None])[0]
        ar, ma, sigma = sample.split(sample.mle)
        if np.abs(to_pacf(ar, ma)).max() > MAX_PACF:
            raise InputError(f"At n = {n} an MLE lies on the boundary, where no expansion holds. Raise n.")
        geometry = Geometry(ar, ma, float(sigma))
        mean, observed = observed_expansion(sample, prior, geometry.frame)
        spectra = np.array([plug_in, plug_in * (1 + correction(geometry, prior, OMEGA) / n), observed])
        miss = mean[:-1] - weights @ coefficients
        # Fisher length is ∫ (δS/S)² dω/4π, so twice it is on the scale of the other three.
        squared = [*np.mean((spectra / exact - 1) ** 2, axis=1), 2 * miss @ geometry.metric[:-1, :-1] @ miss]
        errors.append(np.sqrt(squared))
    return np.array(errors)


def expansion_error(
    process: Process,
    n: ArrayLike,
    prior: str | Prior = "superharmonic",
    replications: int = 100,
    seed: int = 1,
    runner: Runner | None = None,
) -> xr.Dataset:
    """Each approximation's error against the exact posterior mean, for up to three coefficients.

    Returns
    -------
    xarray.Dataset
        On ``n`` and ``approximation``: ``error``, the root mean square over frequency of the relative error,
        averaged over series; ``error_se``; and ``rate``, the stated power of n. Lemma 2 uses the derivatives
        of the series' own likelihood, equation 6 the geometry in their place, and Lemma 1 is the posterior
        mean of the coefficients.
    """
    sizes = sample_sizes(n, 50)
    arguments = (checked_process(process), as_prior(prior))
    error, error_se = mean_and_error(
        replicated(expansion_batch, arguments, sizes, replications, seed, runner, batch=50)
    )
    dims = ("n", "approximation")
    columns = {
        "error": (dims, error),
        "error_se": (dims, error_se),
        "rate": ("approximation", list(RATES.values())),
    }
    return xr.Dataset(columns, {"n": sizes, "approximation": list(RATES)})


def run(full: bool, seed: int, runner: Runner) -> pd.DataFrame:
    """The errors for each process under two priors, with their fitted slopes."""
    sizes, replications = (200 * 2 ** np.arange(7), 200) if full else ([200, 800, 3200], 12)
    tables = [
        expansion_error(process, sizes, prior, replications, seed, runner)
        .expand_dims(process=[process_label(process)], prior=[prior])
        .to_dataframe(["process", "prior", "approximation", "n"])
        for prior in ("superharmonic", "jeffreys")
        for process in PROCESSES
    ]
    table = pd.concat(tables).reset_index().rename(columns={"error": "value", "error_se": "se"})
    return with_slopes(table, ["process", "prior", "approximation"])


def draw(table: pd.DataFrame) -> Any:
    """A panel for each process and prior."""
    figure, axes = new_figure(2, len(PROCESSES), (10.5, 6.6), sharex=True, sharey=True)
    for ax, ((prior, process), rows) in zip(
        axes.flat, table.groupby(["prior", "process"], sort=False), strict=True
    ):
        draw_rates(ax, rows, "approximation")
        ax.set_title(f"{process}: {prior}", fontsize=10)
        ax.set_ylabel("relative error")
        ax.label_outer()
    figure.suptitle(
        "Error against the exact posterior mean (± 2 standard errors). Lines fall at the stated rate."
    )
    return figure


EXPERIMENT = Experiment("The closed-form Bayesian spectrum against the exact posterior mean.", run, draw)
