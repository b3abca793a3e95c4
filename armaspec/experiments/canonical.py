"""Jeffreys' prior, alone, puts the canonical parameter's posterior mean within O(1/n²) of its MLE."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from armaspec.experiments.base import Experiment
from armaspec.experiments.families import Binomial, Family, Gamma, Normal, Poisson, Whittle
from armaspec.experiments.gap import CanonicalPrior, Conjugate, canonical_gap
from armaspec.experiments.losses import estimator_risks
from armaspec.experiments.partition import LogPartition
from armaspec.experiments.studies import (
    draw_rates,
    mean_and_error,
    process_label,
    replicated,
    stacked,
    with_slopes,
)
from armaspec.presentation.style import COLOURS, new_figure
from armaspec.process import Process
from armaspec.tasks import Runner
from armaspec.types import Array


def gamma_log_partition(eta: Any) -> Any:
    """Shape and rate both unknown: t = (log y, y) and η = (shape, −rate)."""
    import pytensor.tensor as pt

    return pt.gammaln(eta[0]) - eta[0] * pt.log(-eta[1])


class Case(NamedTuple):
    """A family, its sample mean, the conjugate prior's mean, and the smallest n."""

    family: Family
    mean: list[float]
    prior_mean: list[float]
    first_size: int = 10

    def sizes(self, count: int) -> list[int]:
        """Each twice the last."""
        return [self.first_size * 2**k for k in range(count)]


CASES = {
    "Poisson": Case(Poisson(), mean=[2.0], prior_mean=[1.0]),
    "binomial": Case(Binomial(5), mean=[1.5], prior_mean=[3.0]),
    "gamma, known shape": Case(Gamma(2.0), mean=[3.0], prior_mean=[1.0]),
    "normal": Case(Normal(), mean=[1.0, 3.0], prior_mean=[0.0, 1.0]),
    "Whittle AR(1)": Case(Whittle(), mean=[1.0, 0.5], prior_mean=[1.0, 0.0], first_size=40),
    # Jeffreys' posterior is improper for this family, and the pole is negligible only at larger n.
    "Whittle AR(2)": Case(Whittle(), mean=[1.0, 0.4, -0.1], prior_mean=[1.0, 0.0, 0.0], first_size=320),
    "gamma, from ψ alone": Case(
        LogPartition(gamma_log_partition, ((0, np.inf), (-np.inf, 0))),
        mean=[0.4, 2.0],
        prior_mean=[-0.6, 1.0],
    ),
}
PROCESSES = [Process(ar=[0.6]), Process(ar=[-0.2]), Process(ar=[0.5, -0.3])]
LOSS_LENGTH = 50


def first_component(family: Family, mean: list[float], sizes: list[int], prior: CanonicalPrior) -> Array:
    """Three rows, with a column for each size: the gap, its error and its prediction."""
    found = canonical_gap(family, mean, sizes, prior)
    return np.array(
        [found[name].values.reshape(len(sizes), -1)[:, 0] for name in ("gap", "error", "predicted")]
    )


def poisson_batch(rate: float, n: int, seeds: list[Any]) -> Array:
    """Jeffreys' gap at the mean of a random sample, for each seed."""
    means = [np.random.default_rng(seed).poisson(rate * n) / n for seed in seeds]
    return np.array([canonical_gap("poisson", mean, n).gap.item() for mean in means])


def simulated_table(doublings: int, replications: int, seed: int, runner: Runner) -> pd.DataFrame:
    """Corollary 6.1: Jeffreys' rate survives when the sample mean is random."""
    case = CASES["Poisson"]
    sizes = case.sizes(doublings)
    gaps = replicated(poisson_batch, tuple(case.mean), sizes, replications, seed, runner, batch=100)
    gap, error = mean_and_error(gaps)
    columns = {"case": "Poisson", "quantity": "corollary", "n": sizes, "value": gap, "se": error}
    return with_slopes(pd.DataFrame(columns).assign(predicted=0.0, rate=-2.0), ["case", "quantity"])


def gap_table(doublings: int, runner: Runner) -> pd.DataFrame:
    """The gap of every case under each of three priors."""
    tasks = {}
    for label, case in CASES.items():
        priors = {"jeffreys": "jeffreys", "flat": "flat", "conjugate": Conjugate(case.prior_mean, size=2.0)}
        for name, prior in priors.items():
            tasks[label, name] = (case.family, case.mean, case.sizes(doublings), prior)
    results = runner.map(first_component, list(tasks.values()), "gaps")
    tables = []
    for (label, name), (gap, error, predicted) in zip(tasks, results, strict=True):
        columns = {
            "case": label,
            "quantity": name,
            "n": CASES[label].sizes(doublings),
            "value": gap,
            "se": error,
        }
        tables.append(
            pd.DataFrame(columns).assign(predicted=predicted, rate=-2.0 if name == "jeffreys" else -1.0)
        )
    table = pd.concat(tables)
    return with_slopes(table, ["case", "quantity"])


def loss_table(replications: int, seed: int, runner: Runner) -> pd.DataFrame:
    """n² × (risk of mean − risk of canonical). The theory gives only its sign."""
    tables = []
    for process in PROCESSES:
        study = estimator_risks(process, LOSS_LENGTH, "superharmonic", replications, seed, runner).isel(n=0)
        scaled = {
            "value": study["difference"] * LOSS_LENGTH**2,
            "se": study["difference_se"] * LOSS_LENGTH**2,
        }
        columns = {"case": process_label(process), "quantity": study["loss"], "n": LOSS_LENGTH, **scaled}
        tables.append(pd.DataFrame({**columns, "predicted_sign": [-1, 1]}))
    return pd.concat(tables)


def run(full: bool, seed: int, runner: Runner) -> pd.DataFrame:
    """The gaps, and the risks of the two spectra."""
    doublings, replications = (8, 8000) if full else (4, 250)
    gaps = [gap_table(doublings, runner), simulated_table(doublings, 200 if full else 40, seed, runner)]
    tables = {"gap": pd.concat(gaps), "loss": loss_table(replications, seed, runner)}
    return stacked(tables, "study")


def draw_losses(ax: Any, table: pd.DataFrame) -> None:
    """One bar for each process and direction of the loss."""
    for index, (loss, rows) in enumerate(table.groupby("quantity", sort=False)):
        style = {"color": COLOURS[3 + index], "hatch": "//" * index, "capsize": 2}
        ax.barh(np.arange(len(rows)), rows["value"], 0.45, xerr=2 * rows["se"], label=f"{loss} loss", **style)
    for place, case in enumerate(rows["case"]):
        ax.text(0, place + 0.3, case, ha="center", fontsize=8)
    ax.set(yticks=[], ylim=(-0.4, len(rows) + 0.3), xlabel="n² × (mean − canonical)")
    ax.set_title(f"Risk of two spectra at n = {LOSS_LENGTH}", fontsize=10)
    ax.legend(fontsize=7, ncols=2, loc="upper center")


def draw(table: pd.DataFrame) -> Any:
    """A panel for each case, and one for the losses."""
    figure, axes = new_figure(2, 4, (12.5, 6.6))
    gaps = table[table["study"] == "gap"].groupby("case", sort=False)
    for ax, (case, rows) in zip(axes.flat[:-1], gaps, strict=True):
        draw_rates(ax, rows, "quantity")
        ax.set_title(case, fontsize=10)
    for ax in axes[:, 0]:
        ax.set_ylabel("|posterior mean − MLE| of the first η")
    draw_losses(axes[-1, -1], table[table["study"] == "loss"])
    figure.suptitle("The canonical parameter. Lines are the predicted 1/n term, and slope −2 under Jeffreys.")
    return figure


EXPERIMENT = Experiment("Posterior mean against MLE of a canonical parameter, and the two losses.", run, draw)
