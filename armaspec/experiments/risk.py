"""Theorem 1 of Tanaka and Komaki: n² × (Jeffreys' risk − a prior's risk), against its limit.

Two devices remove most of the noise. Every prior sees the same series and the same NUTS draws, reweighted.
And the score at the truth and its square, centred to a mean of exactly zero, serve as control variates.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from armaspec.diagnostics.loss import pointwise_loss, process_curve
from armaspec.errors import InputError
from armaspec.experiments.base import Experiment
from armaspec.experiments.posterior import normalised
from armaspec.experiments.studies import (
    MARKERS,
    checked_process,
    process_label,
    replicated,
    sample_sizes,
    stacked,
)
from armaspec.models.likelihood import CompleteLikelihood
from armaspec.models.orders import sample_model
from armaspec.models.parameters import layout_of
from armaspec.models.target import Target
from armaspec.presentation.style import COLOURS, new_figure
from armaspec.priors import Jeffreys, Prior, as_prior, risk_gain
from armaspec.priors.density import log_density_at
from armaspec.process import Process
from armaspec.process.arma import unit_density
from armaspec.process.families import Arma
from armaspec.process.grids import gauss_rule, graded_edges
from armaspec.process.kernels.marginal import complete_marginal
from armaspec.process.polynomials import to_coefficients
from armaspec.sampling.chains import Request
from armaspec.sampling.convergence import Slack
from armaspec.series.regression import Standardised
from armaspec.tasks import Runner
from armaspec.threads import one_blas_thread
from armaspec.types import Array
from armaspec.validation import whole

DRAWS = 2000
# Each control variate costs a fitted slope, so with fewer series for each a study keeps to the score.
SERIES_PER_CONTROL = 20
# Series beyond the coefficients, and points too, that leave the controls and σ² some degrees of freedom.
SPARE = 5
# Errors of single series average out over the replications.
SLACK = 2.0
# For the score's derivative: about the square root of the rounding error.
DIFFERENCE_STEP = 1e-7
CASES = [
    (Process([0.6]), ["superharmonic"]),
    (Process([0.5, -0.3]), ["superharmonic", "tanaka"]),
    (Process([0.5, -0.3, 0.2]), ["superharmonic", "tanaka"]),
    (Process(ma=[0.5, 0.3]), ["superharmonic"]),
    (Process([0.6], [0.3]), ["superharmonic"]),
    (Process([0.9, -0.5], [0.4]), ["superharmonic"]),
]


def controls_at(process: Process, y: Array) -> Array:
    """Bartlett's identities: the score s for the partial autocorrelations and log σ, then ss' + ∂s."""
    layout = layout_of(Arma(len(process.ar), len(process.ma)))
    arguments = {**layout, "columns": y[None], "lags": np.zeros((1, 0)), "max_memory": 0}

    def score(point: Array) -> Array:
        pacf = point[:-1]
        variance = np.exp(2 * point[-1])
        squares = complete_marginal(pacf, **arguments, dof=1.0, with_gradient=False).factor[0, 0] / variance
        # With Q/σ² degrees of freedom, the integrated likelihood has the slope of that at this σ.
        slopes = complete_marginal(pacf, **arguments, dof=squares, with_gradient=True).pacf_bar
        return np.append(slopes, squares - len(y))

    truth = np.append(process.pacf, np.log(process.sigma))
    step = DIFFERENCE_STEP * (1 - np.abs(process.pacf).max())
    first = score(truth)
    second = np.array([(score(truth + shift) - first) / step for shift in step * np.eye(len(truth))])
    return np.append(
        first / np.sqrt(len(y)), (np.outer(first, first) + second)[np.triu_indices(len(truth))] / len(y)
    )


def risk_replications(process: Process, priors: list[Prior], draws: int, n: int, seeds: list[Any]) -> Array:
    """For each seed: Jeffreys' loss, each prior's loss, and the control variates."""
    curve = process_curve(process)
    p = len(process.ar)
    q = len(process.ma)
    omega, weights = gauss_rule(graded_edges(curve.roots, closeness=1.0 if n < 200 else 1.5))
    truth = curve.density(omega)
    base = Jeffreys().form(p, q)
    rows = []
    with one_blas_thread():
        for rng in map(np.random.default_rng, seeds):
            y = process.simulate(n, rng)
            target = Target(CompleteLikelihood(Standardised.of_zero_mean(y)), Arma(p, q), Jeffreys())
            drawn = sample_model(target, Request(draws, chains=1, slack=Slack(mixing=SLACK)), rng)
            chains = drawn.sample.chains
            pacf = drawn.target.parameters.pacf(chains.points)
            ratios = np.array([np.zeros(draws), *(log_density_at(prior, pacf, p, base) for prior in priors)])
            # E[σ²] given the coefficients averages with less noise than draws of σ² would.
            variances = chains.evaluation.by_product[:, -1, -1] / (n - 2)
            densities = 2 * variances * unit_density(*to_coefficients(pacf, p), omega)
            losses = pointwise_loss(truth, normalised(ratios) @ densities.T) @ weights
            rows.append(np.r_[losses, controls_at(process, y)])
    return np.array(rows)


def controlled_mean(values: Array, controls: Array) -> tuple[Array, Array]:
    """The intercepts of each column of values on controls of mean zero, with robust standard errors."""
    design = np.column_stack([np.ones(len(values)), controls])
    solver = np.linalg.pinv(design)
    leverage = np.vecdot(design, solver.T)[:, None]
    residuals = (values - design @ (solver @ values)) / (1 - leverage)
    return solver[0] @ values, np.sqrt(solver[0] ** 2 @ residuals**2)


def gains(
    process: Process,
    sizes: list[int],
    priors: Sequence[str | Prior],
    replications: int,
    seed: int,
    runner: Runner | None,
    draws: int,
) -> xr.Dataset:
    """`risk_difference` on (n, prior), with all priors sharing the series and the draws."""
    chosen = [as_prior(prior) for prior in priors]
    size = len(process.pacf)
    if size == 0:
        raise InputError("White noise has no coefficients for a prior to act on. Give ar or ma.")
    predicted = [risk_gain(prior, process.ar, process.ma) for prior in chosen]
    arguments = (process, chosen, whole(draws, "draws", 100))
    replications = whole(replications, "replications", size + SPARE)
    results = []
    studies = replicated(risk_replications, arguments, sizes, replications, seed, runner, batch=10)
    for n, rows in zip(sizes, studies, strict=True):
        losses, controls = np.split(rows, [1 + len(chosen)], axis=1)
        if replications < SERIES_PER_CONTROL * controls.shape[1]:
            controls = controls[:, : size + 1]
        results.append(controlled_mean(n**2 * (losses[:, :1] - losses[:, 1:]), controls))
    gain, error = np.array(results).swapaxes(0, 1)
    columns = {"gain": gain, "gain_se": error, "predicted": np.tile(predicted, (len(sizes), 1))}
    labels = {"n": sizes, "prior": [prior.name for prior in chosen]}
    return xr.Dataset({name: (("n", "prior"), values) for name, values in columns.items()}, labels)


def risk_difference(
    process: Process,
    n: ArrayLike = 800,
    prior: str | Prior = "superharmonic",
    replications: int = 1000,
    seed: int = 1,
    *,
    client: Any = None,
    runner: Runner | None = None,
    draws: int = DRAWS,
) -> xr.Dataset:
    """gain, gain_se and predicted: each n² × (Jeffreys' risk − the prior's risk), for a known zero mean.

    Several ``n`` give a dimension. Replications run on all cores, on a Dask ``client``, or by ``runner``.
    """
    sizes = sample_sizes(n, len(checked_process(process).pacf) + SPARE)
    runner = runner or Runner(client=client)
    result = gains(process, sizes, [prior], replications, seed, runner, draws).isel(prior=0)
    return result.isel(n=0) if np.ndim(n) == 0 else result


def run(full: bool, seed: int, runner: Runner) -> pd.DataFrame:
    """The gain for each of the `CASES`."""
    sizes, replications = ([200, 800, 2000, 3200], 400) if full else ([200, 2000], 20)
    tables = {}
    for process, priors in CASES:
        found = gains(process, sizes, priors, replications, seed, runner, DRAWS)
        tables[process_label(process)] = found.to_dataframe().reset_index()
    return stacked(tables, "process")


def draw(table: pd.DataFrame) -> Any:
    """A panel for each process."""
    figure, axes = new_figure(2, 3, (10.5, 6), sharex=True)
    for ax, (process, rows) in zip(axes.flat, table.groupby("process", sort=False), strict=True):
        for index, (prior, own) in enumerate(rows.groupby("prior", sort=False)):
            style = {"color": COLOURS[index], "marker": MARKERS[index], "linestyle": "", "capsize": 3}
            ax.errorbar(own.n, own.gain, own.gain_se, label=prior, **style)
            ax.axhline(
                own.predicted.iloc[0], color=COLOURS[index], linestyle="--", linewidth=1, label="its limit"
            )
        ax.set_title(process, loc="left", fontsize=10)
        ax.set_xscale("log")
        ax.set_ylim(bottom=min(0, ax.get_ylim()[0]))
        ax.set_xticks(rows.n.unique(), map(str, rows.n.unique()))
        ax.minorticks_off()
    axes[0, 1].legend(frameon=False, fontsize="small", ncols=2)
    figure.supxlabel("n", fontsize="medium")
    figure.supylabel("n² × (Jeffreys' risk − the prior's risk), ± 1 standard error", fontsize="medium")
    return figure


EXPERIMENT = Experiment(
    "n² × the gain in KL risk over Jeffreys' prior, against the theorem's limit.", run, draw
)
