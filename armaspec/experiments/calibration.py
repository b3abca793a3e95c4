"""Simulation-based calibration of `fit`, and the coverage of its bands."""

from typing import Any

import numpy as np
import pandas as pd

from armaspec.experiments.base import Experiment
from armaspec.fitting import fit_quietly
from armaspec.presentation.style import COLOURS, new_figure
from armaspec.priors import Superharmonic
from armaspec.priors.draws import draw_pacf
from armaspec.process import Process
from armaspec.process.polynomials import to_coefficients
from armaspec.tasks import Runner
from armaspec.types import Array

ORDERS = [(2, 0), (0, 2), (1, 1), (2, 2)]
FIXED = [
    Process([0.9, -0.5]),
    Process(ma=[0.5, 0.3]),
    Process([0.6], [0.3]),
    Process([1.2, -0.7], [-0.3, 0.4]),
]
FREQ = (np.arange(64) + 0.5) / 128
RANKED_FREQUENCIES = [6, 32, 57]
BINS, PROB = 10, 0.9


def replication(ar: Array, ma: Array, n: int, draws: int, seed: tuple[int, ...]) -> Array:
    """The truth's rank, as a share, for each quantity; then each band's coverage; then convergence.

    The flat priors of the mean and of log σ are invariant, so fixed true values calibrate exactly.
    """
    process, rng = Process(ar, ma), np.random.default_rng(seed)
    order = (len(ar), 0, len(ma))
    result = fit_quietly(
        process.simulate(n, rng), order, draws=draws, chains=2, cores=1, seed=rng, progressbar=False
    )
    posterior, truth = result._posterior, process.spectrum(FREQ)
    densities = posterior.density(2 * np.pi * FREQ[RANKED_FREQUENCIES]).T
    coefficients = [posterior.rows("posterior", name) for name in ("ar", "ma")]
    drawn = np.column_stack([*coefficients, posterior.sigma, posterior.beta, densities])
    below = (drawn < np.r_[ar, ma, 1.0, 0.0, truth[RANKED_FREQUENCIES]]).sum(axis=0)
    bands = result.spectrum(FREQ, prob=PROB)
    pointwise = ((bands.lower <= truth) & (truth <= bands.upper)).mean()
    whole = ((bands.band_lower <= truth) & (truth <= bands.band_upper)).all()
    return np.r_[(below + rng.random(len(below))) / (len(drawn) + 1), pointwise, whole, result.converged]


def calibrate(
    p: int,
    q: int,
    n: int = 60,
    replications: int = 500,
    seed: int = 1,
    runner: Runner | None = None,
    draws: int = 400,
) -> pd.DataFrame:
    """With the truth drawn from the default prior: each quantity's ranks, their uniformity, and coverage."""
    from scipy import stats

    truths = draw_pacf(Superharmonic(), p, q, replications, np.random.default_rng([seed, p, q]))
    tasks = [(*to_coefficients(pacf, p), n, draws, (seed, p, q, index)) for index, pacf in enumerate(truths)]
    results = np.array((runner or Runner()).map(replication, tasks, f"Calibrating ARMA({p},{q})"))
    names = [f"ar{k + 1}" for k in range(p)] + [f"ma{k + 1}" for k in range(q)] + ["sigma", "mean"]
    names += [f"S({FREQ[index]:.2f})" for index in RANKED_FREQUENCIES]
    rows = [
        {"quantity": name, "value": ranks.mean(), "expected": 0.5, "se": ranks.std() / np.sqrt(replications)}
        | {"uniformity_p": stats.kstest(ranks, "uniform").pvalue}
        | {f"bin{k + 1}": count for k, count in enumerate(np.histogram(ranks, BINS, (0, 1))[0])}
        for name, ranks in zip(names, results.T, strict=False)
    ]
    rows += coverage_rows(results, "")
    return pd.DataFrame([{"order": f"ARMA({p},{q})", "series": replications} | row for row in rows])


def coverage_rows(results: Array, suffix: str) -> list[dict[str, Any]]:
    names = {"pointwise coverage": PROB, "simultaneous coverage": PROB, "converged": 1}
    return [
        {
            "quantity": name + suffix,
            "value": values.mean(),
            "expected": expected,
            "se": values.std() / np.sqrt(len(values)),
        }
        for (name, expected), values in zip(names.items(), results.T[-3:], strict=True)
    ]


def frequentist_coverage(
    process: Process, n: int, replications: int, seed: int, runner: Runner
) -> pd.DataFrame:
    """At one fixed process, where a credible band has no guarantee of its nominal coverage."""
    order = f"ARMA({len(process.ar)},{len(process.ma)})"
    tasks = [(process.ar, process.ma, n, 400, (seed, index)) for index in range(replications)]
    rows = coverage_rows(
        np.array(runner.map(replication, tasks, f"Coverage at one {order}")), " at one process"
    )
    return pd.DataFrame([{"order": order, "series": replications} | row for row in rows])


def run(full: bool, seed: int, runner: Runner) -> pd.DataFrame:
    count = 500 if full else 20
    tables = [calibrate(p, q, 60, count, seed, runner) for p, q in ORDERS]
    tables += [frequentist_coverage(process, 200, count, seed, runner) for process in FIXED]
    return pd.concat(tables, ignore_index=True)


def draw(table: pd.DataFrame) -> Any:
    figure, axes = new_figure(1, len(ORDERS), (11, 3.3), sharey=True)
    edges = np.linspace(0, 1, BINS + 1)
    for ax, (order, rows) in zip(axes, table.groupby("order", sort=False), strict=True):
        ranked, count = rows.dropna(subset="uniformity_p"), rows.series.iloc[0]
        error = 2 * np.sqrt(edges * (1 - edges) / count)
        ax.fill_between(edges, -error, error, color="0.88", label="± 2 standard errors")
        for counts in ranked.filter(like="bin").to_numpy():
            ax.plot(edges, np.r_[0, np.cumsum(counts) / count] - edges, color=COLOURS[0], linewidth=0.9)
        coverage = rows.set_index("quantity").value
        ax.set_title(
            f"{order}: 90% bands cover\n{coverage['pointwise coverage']:.1%} pointwise, "
            f"{coverage['simultaneous coverage']:.1%} whole", loc="left", fontsize=10,
        )  # fmt: skip
        ax.set_xlabel("Rank of the truth")
    axes[0].set_ylabel("Empirical − uniform distribution")
    axes[0].legend(frameon=False, fontsize="small")
    return figure


EXPERIMENT = Experiment(
    "Ranks of the truth, drawn from the prior, and the coverage of both bands.", run, draw
)
