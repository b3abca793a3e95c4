"""Which posterior summary of a spectrum wins depends on which way the Kullback-Leibler loss points."""

from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from armaspec.diagnostics.loss import pointwise_loss
from armaspec.experiments.posterior import OMEGA, Simulated, posterior_grid
from armaspec.experiments.studies import checked_process, mean_and_error, replicated, sample_sizes
from armaspec.priors import Prior, as_prior
from armaspec.process import Process
from armaspec.process.arma import unit_density
from armaspec.tasks import Runner
from armaspec.types import Array


def loss_batch(process: Process, prior: Prior, n: int, seeds: list[Any]) -> Array:
    """For each series and direction: the loss of E[S], that of 1/E[1/S], and the first less the second."""
    grid = posterior_grid(process, n, prior)
    rows = []
    truth = process.sigma**2 * unit_density(process.ar, process.ma, OMEGA)
    reciprocals = 1 / grid.spectra
    for seed in seeds:
        sample = Simulated(process, n, seed)
        weights, squares = sample.posterior(grid)
        estimates = np.array(
            [sample.mean_spectrum(grid, weights, squares), 1 / (reciprocals @ (weights * n / squares))]
        )
        losses = np.mean([pointwise_loss(truth, estimates), pointwise_loss(estimates, truth)], axis=-1)
        rows.append(np.column_stack([losses, losses[:, 0] - losses[:, 1]]))
    return np.array(rows)


def estimator_risks(
    process: Process,
    n: ArrayLike,
    prior: str | Prior = "superharmonic",
    replications: int = 1000,
    seed: int = 1,
    runner: Runner | None = None,
) -> xr.Dataset:
    """The risks of the ``mean`` spectrum E[S] and the ``canonical`` one 1/E[1/S], on the same series.

    The posterior comes from quadrature, for up to three coefficients, and the loss from 64 frequencies.
    With an MA part, E[1/S] has poles at both ends, so that grid understates the canonical forward loss.

    Returns
    -------
    xarray.Dataset
        ``risk`` and ``risk_se`` on ``n``, ``loss`` and ``estimator``. The "forward" loss is
        D(truth ‖ estimate) and the "reversed" one D(estimate ‖ truth). ``difference`` is mean − canonical,
        with ``difference_se``.
    """
    sizes = sample_sizes(n, 20)
    arguments = (checked_process(process), as_prior(prior))
    risk, error = mean_and_error(
        replicated(loss_batch, arguments, sizes, replications, seed, runner, batch=250)
    )
    dims = ("n", "loss")
    return xr.Dataset(
        {
            "risk": ((*dims, "estimator"), risk[..., :-1]),
            "risk_se": ((*dims, "estimator"), error[..., :-1]),
            "difference": (dims, risk[..., -1]),
            "difference_se": (dims, error[..., -1]),
        },
        {"n": sizes, "loss": ["forward", "reversed"], "estimator": ["mean", "canonical"]},
    )
