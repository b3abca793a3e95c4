"""The likelihood's moments against their limits, and the bias of the MLE (Lemma 3 and Appendix A)."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from armaspec.experiments.base import Experiment
from armaspec.experiments.differences import central_derivative
from armaspec.experiments.posterior import Simulated
from armaspec.experiments.studies import (
    checked_process,
    draw_points,
    draw_rates,
    mean_and_error,
    process_label,
    replicated,
    sample_sizes,
    stacked,
    with_slopes,
)
from armaspec.experiments.traces import likelihood_moments, parameter_names
from armaspec.presentation.style import new_figure
from armaspec.priors import Geometry
from armaspec.process import Process
from armaspec.tasks import Runner
from armaspec.types import Array

PROCESSES = [Process(ar=[0.6]), Process(ar=[0.5, -0.3]), Process(ar=[0.6], ma=[0.3])]
MOMENTS = {"m_ij": "m_ij", "m_ijk": "m_ijk", "m_ij_k": "n m_ij,k"}
# In standard errors.
SCORE_STEP = 1e-3


def bias_batch(process: Process, frame: Array, n: int, seeds: list[Any]) -> Array:
    """MLE − truth, less its linear term g⁻¹ score / n, whose mean is exactly zero."""
    truth = np.concatenate([process.ar, process.ma, [process.sigma]])
    scale = frame / np.sqrt(n)

    def remainder(sample: Simulated) -> Array:
        score = central_derivative(lambda z: sample.loglik(truth + z @ scale.T), len(truth), 1, SCORE_STEP)
        return sample.mle - truth - scale @ score

    return np.array([remainder(Simulated(process, n, seed)) for seed in seeds])


def mle_bias(
    process: Process, n: ArrayLike, replications: int = 1000, seed: int = 1, runner: Runner | None = None
) -> xr.Dataset:
    """The bias of the exact MLE of a zero-mean series, with the score as a control variate.

    Returns
    -------
    xarray.Dataset
        On ``n`` and ``parameter``: ``bias``, ``bias_se`` and ``predicted`` = −g^jk Γ(m)^i_jk / 2n, which is
        −2 ar/n for AR(1).
    """
    sizes = sample_sizes(n, 20)
    geometry = Geometry(checked_process(process).ar, process.ma, process.sigma)
    inverse = geometry.inverse_metric
    predicted = np.outer(1 / np.array(sizes), -inverse @ np.tensordot(geometry.connection("m"), inverse) / 2)
    remainders = replicated(
        bias_batch, (process, geometry.frame), sizes, replications, seed, runner, batch=500
    )
    bias, error = mean_and_error(remainders)
    columns = {"bias": bias, "bias_se": error, "predicted": predicted}
    return xr.Dataset(
        {name: (("n", "parameter"), values) for name, values in columns.items()},
        {"n": sizes, "parameter": parameter_names(process)},
    )


def distances_to_limits(process: Process, n: int) -> Array:
    """For each moment, the norm of exact − limit over that of the limit."""
    moments = likelihood_moments(process, n)
    return np.array(
        [
            np.linalg.norm(moments[name].diff("source")) / np.linalg.norm(moments[name].sel(source="limit"))
            for name in MOMENTS
        ]
    )


def run(full: bool, seed: int, runner: Runner) -> pd.DataFrame:
    """The moments' distances to their limits, and the MLE's bias."""
    cases = [(process, 25 * 2**k) for process in PROCESSES for k in range(6 if full else 4)]
    rows = [
        (process_label(process), quantity, n, distance)
        for (process, n), distances in zip(
            cases, runner.map(distances_to_limits, cases, "traces"), strict=True
        )
        for quantity, distance in zip(MOMENTS.values(), distances, strict=True)
    ]
    traces = pd.DataFrame(rows, columns=["process", "quantity", "n", "value"]).assign(se=0.0, rate=-1.0)
    tables = {"distance to limit": with_slopes(traces, ["process", "quantity"])}
    sizes, replications = ([100, 400, 1600], 8000) if full else ([100, 400], 400)
    studies = [mle_bias(process, sizes, replications, seed, runner) for process in PROCESSES]
    tables["n × bias"] = pd.concat(
        (study * study["n"]).to_dataframe().reset_index().assign(process=process_label(process))
        for process, study in zip(PROCESSES, studies, strict=True)
    ).rename(columns={"parameter": "quantity", "bias": "value", "bias_se": "se"})
    return stacked(tables, "study")


def draw(table: pd.DataFrame) -> Any:
    """A column for each process: distances above, and biases below."""
    figure, axes = new_figure(2, len(PROCESSES), (10.5, 6.6), sharey="row")
    for (top, bottom), (process, rows) in zip(axes.T, table.groupby("process", sort=False), strict=True):
        biases = rows["study"] == "n × bias"
        draw_rates(top, rows[~biases].drop(columns="predicted"), "quantity")
        top.set_title(process, fontsize=10)
        for index, (name, own) in enumerate(rows[biases].groupby("quantity", sort=False)):
            colour = draw_points(bottom, own, index, str(name))
            bottom.axhline(own["predicted"].iloc[0], color=colour, linewidth=0.8)
        bottom.legend(fontsize=7, ncols=3, loc="upper right")
        bottom.margins(y=0.15)
    axes[0, 0].set_ylabel("relative distance, exact moment to limit")
    axes[1, 0].set_ylabel("n × bias of the MLE (± 2 standard errors)")
    figure.suptitle(
        "Likelihood moments and the bias of the MLE. Lines are the theory: slope −1, and the limit."
    )
    return figure


EXPERIMENT = Experiment("Exact likelihood moments against their limits, and the bias of the MLE.", run, draw)
