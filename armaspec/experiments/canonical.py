"""Jeffreys' prior, alone, puts the canonical parameter's posterior mean within O(1/n²) of its MLE."""

from typing import Any

import numpy as np
import pandas as pd

from armaspec.experiments.base import Experiment
from armaspec.experiments.families import Binomial, Family, Gamma, Normal, Poisson, Whittle
from armaspec.experiments.gap import CanonicalPrior, Conjugate, canonical_gap
from armaspec.experiments.losses import estimator_risks
from armaspec.experiments.partition import LogPartition
from armaspec.experiments.studies import draw_rates, mean_and_error, process_label, with_slopes
from armaspec.presentation.style import COLOURS, new_figure
from armaspec.process import Process
from armaspec.tasks import Runner
from armaspec.types import Array

__all__ = [
    "EXPERIMENT",
    "Binomial",
    "Conjugate",
    "Family",
    "Gamma",
    "LogPartition",
    "Normal",
    "Poisson",
    "Whittle",
    "canonical_gap",
    "estimator_risks",
]


def gamma_log_partition(eta: Any) -> Any:
    """Shape and rate both unknown: t = (log y, y) and η = (shape, −rate)."""
    import pytensor.tensor as pt

    return pt.gammaln(eta[0]) - eta[0] * pt.log(-eta[1])


# Each case: the family, the sample mean, the conjugate prior's mean, and the smallest n.
CASES: dict[str, tuple[Family, list[float], list[float], int]] = {
    "Poisson": (Poisson(), [2.0], [1.0], 10),
    "binomial": (Binomial(5), [1.5], [3.0], 10),
    "gamma, known shape": (Gamma(2.0), [3.0], [1.0], 10),
    "normal": (Normal(), [1.0, 3.0], [0.0, 1.0], 10),
    "Whittle AR(1)": (Whittle(), [1.0, 0.5], [1.0, 0.0], 40),
    # Jeffreys' posterior is improper for this family, and the pole is negligible only at larger n.
    "Whittle AR(2)": (Whittle(), [1.0, 0.4, -0.1], [1.0, 0.0, 0.0], 320),
    "gamma, from ψ alone": (
        LogPartition(gamma_log_partition, ((0, np.inf), (-np.inf, 0))),
        [0.4, 2.0],
        [-0.6, 1.0],
        10,
    ),
}
PROCESSES = [Process(ar=[0.6]), Process(ar=[-0.2]), Process(ar=[0.5, -0.3])]
LOSS_LENGTH = 50


def first_component(family: Family, mean: list[float], sizes: list[int], prior: CanonicalPrior) -> Array:
    found = canonical_gap(family, mean, sizes, prior)
    return np.array(
        [found[name].values.reshape(len(sizes), -1)[:, 0] for name in ("gap", "error", "predicted")]
    )


def poisson_batch(rate: float, n: int, seeds: list[Any]) -> Array:
    means = [np.random.default_rng(seed).poisson(rate * n) / n for seed in seeds]
    return np.array([canonical_gap("poisson", mean, n).gap.item() for mean in means])


def simulated_table(doublings: int, replications: int, seed: int, runner: Runner) -> pd.DataFrame:
    """Corollary 6.1: Jeffreys' rate survives when the sample mean is random."""
    _, (rate,), _, least = CASES["Poisson"]
    sizes = [least * 2**k for k in range(doublings)]
    gap, error = mean_and_error(poisson_batch, (rate,), sizes, replications, seed, runner, batch=100)
    columns = {"case": "Poisson", "quantity": "corollary", "n": sizes, "value": gap, "se": error}
    return with_slopes(pd.DataFrame(columns).assign(predicted=0.0, rate=-2.0), ["case", "quantity"])


def gap_table(doublings: int, runner: Runner) -> pd.DataFrame:
    tasks: dict[tuple[str, str], tuple[Any, ...]] = {}
    for case, (family, mean, earlier, least) in CASES.items():
        sizes = [least * 2**k for k in range(doublings)]
        for name, prior in {
            "jeffreys": "jeffreys",
            "flat": "flat",
            "conjugate": Conjugate(earlier, 2.0),
        }.items():
            tasks[case, name] = (family, mean, sizes, prior)
    results = runner.map(first_component, list(tasks.values()), "gaps")
    table = pd.concat(
        pd.DataFrame({"case": case, "quantity": name, "n": task[2], "value": gap, "se": error}).assign(
            predicted=predicted, rate=-2.0 if name == "jeffreys" else -1.0
        )
        for ((case, name), task), (gap, error, predicted) in zip(tasks.items(), results, strict=True)
    )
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
    doublings, replications = (8, 8000) if full else (4, 250)
    gaps = [gap_table(doublings, runner), simulated_table(doublings, 200 if full else 40, seed, runner)]
    tables = {"gap": pd.concat(gaps), "loss": loss_table(replications, seed, runner)}
    return pd.concat(tables, names=["study"]).reset_index("study").reset_index(drop=True)


def draw_losses(ax: Any, table: pd.DataFrame) -> None:
    for index, (loss, rows) in enumerate(table.groupby("quantity", sort=False)):
        style = {"color": COLOURS[3 + index], "hatch": "//" * index, "capsize": 2}
        ax.barh(np.arange(len(rows)), rows["value"], 0.45, xerr=2 * rows["se"], label=f"{loss} loss", **style)
    for place, case in enumerate(rows["case"]):
        ax.text(0, place + 0.3, case, ha="center", fontsize=8)
    ax.set(yticks=[], ylim=(-0.4, len(rows) + 0.3), xlabel="n² × (mean − canonical)")
    ax.set_title(f"Risk of two spectra at n = {LOSS_LENGTH}", fontsize=10)
    ax.legend(fontsize=7, ncols=2, loc="upper center")


def draw(table: pd.DataFrame) -> Any:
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
