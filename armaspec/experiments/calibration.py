"""Simulation-based calibration of `fit`, and the coverage of its bands."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from armaspec.experiments.base import Experiment
from armaspec.experiments.studies import standard_error
from armaspec.fitting import fit_quietly
from armaspec.presentation.style import COLOURS, new_figure
from armaspec.priors import Superharmonic
from armaspec.priors.draws import draw_pacf
from armaspec.process import Process
from armaspec.process.grids import midpoints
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
FREQ = midpoints(64) / (2 * np.pi)
# Indexes of a low, a middle and a high frequency.
RANKED_FREQUENCIES = [6, 32, 57]
BINS = 10
PROB = 0.9
# In each of two chains: enough for the edges of a 90% band.
DRAWS = 400
# Short series test the sampler hardest. At a fixed process the bands need longer ones to be near nominal.
LENGTH = 60
FIXED_LENGTH = 200


class Replications(NamedTuple):
    """One row for each series: the truth's ranks, the two bands' coverage, and whether the fit converged."""

    ranks: Array
    pointwise: Array
    simultaneous: Array
    converged: Array

    @classmethod
    def of(cls, rows: list[Array]) -> "Replications":
        """From the results of `replication`."""
        *ranks, pointwise, simultaneous, converged = np.transpose(rows)
        return cls(np.transpose(ranks), pointwise, simultaneous, converged)


def replication(ar: Array, ma: Array, n: int, draws: int, seed: tuple[int, ...]) -> Array:
    """The truth's rank, as a share, for each quantity; then each band's coverage; then convergence.

    The flat priors of the mean and of log σ are invariant, so fixed true values calibrate exactly.
    """
    process = Process(ar, ma)
    rng = np.random.default_rng(seed)
    order = (len(ar), 0, len(ma))
    result = fit_quietly(
        process.simulate(n, rng), order, draws=draws, chains=2, cores=1, seed=rng, progressbar=False
    )
    posterior = result._posterior
    truth = process.spectrum(FREQ)
    densities = posterior.density(2 * np.pi * FREQ[RANKED_FREQUENCIES]).T
    coefficients = [posterior.rows("posterior", name) for name in ("ar", "ma")]
    drawn = np.column_stack([*coefficients, posterior.sigma, posterior.beta, densities])
    below = (drawn < np.r_[ar, ma, 1.0, 0.0, truth[RANKED_FREQUENCIES]]).sum(axis=0)
    bands = result.spectrum(FREQ, prob=PROB)
    pointwise = ((bands.lower <= truth) & (truth <= bands.upper)).mean()
    simultaneous = ((bands.band_lower <= truth) & (truth <= bands.band_upper)).all()
    return np.r_[
        (below + rng.random(len(below))) / (len(drawn) + 1), pointwise, simultaneous, result.converged
    ]


def calibrate(
    p: int,
    q: int,
    n: int = LENGTH,
    replications: int = 500,
    seed: int = 1,
    runner: Runner | None = None,
    draws: int = DRAWS,
) -> pd.DataFrame:
    """With the truth drawn from the default prior: each quantity's ranks, their uniformity, and coverage."""
    from scipy import stats

    truths = draw_pacf(Superharmonic(), p, q, replications, np.random.default_rng([seed, p, q]))
    tasks = [(*to_coefficients(pacf, p), n, draws, (seed, p, q, index)) for index, pacf in enumerate(truths)]
    results = Replications.of((runner or Runner()).map(replication, tasks, f"Calibrating ARMA({p},{q})"))
    names = [f"ar{k + 1}" for k in range(p)] + [f"ma{k + 1}" for k in range(q)] + ["sigma", "mean"]
    names += [f"S({FREQ[index]:.2f})" for index in RANKED_FREQUENCIES]
    rows = [
        {"quantity": name, "value": ranks.mean(), "expected": 0.5, "se": standard_error(ranks)}
        | {"uniformity_p": stats.kstest(ranks, "uniform").pvalue}
        | {f"bin{k + 1}": count for k, count in enumerate(np.histogram(ranks, BINS, (0, 1))[0])}
        for name, ranks in zip(names, results.ranks.T, strict=True)
    ]
    rows += coverage_rows(results, "")
    return pd.DataFrame([{"order": f"ARMA({p},{q})", "series": replications} | row for row in rows])


def coverage_rows(results: Replications, suffix: str) -> list[dict[str, Any]]:
    """The table's rows for both bands and for convergence. ``suffix`` ends their names."""
    quantities = [
        ("pointwise coverage", results.pointwise, PROB),
        ("simultaneous coverage", results.simultaneous, PROB),
        ("converged", results.converged, 1),
    ]
    return [
        {
            "quantity": name + suffix,
            "value": values.mean(),
            "expected": expected,
            "se": standard_error(values),
        }
        for name, values, expected in quantities
    ]


def frequentist_coverage(
    process: Process, n: int, replications: int, seed: int, runner: Runner
) -> pd.DataFrame:
    """At one fixed process, where a credible band has no guarantee of its nominal coverage."""
    order = f"ARMA({len(process.ar)},{len(process.ma)})"
    tasks = [(process.ar, process.ma, n, DRAWS, (seed, index)) for index in range(replications)]
    results = Replications.of(runner.map(replication, tasks, f"Coverage at one {order}"))
    rows = coverage_rows(results, " at one process")
    return pd.DataFrame([{"order": order, "series": replications} | row for row in rows])


def run(full: bool, seed: int, runner: Runner) -> pd.DataFrame:
    """Calibration at each order, then coverage at each fixed process."""
    count = 500 if full else 20
    tables = [calibrate(p, q, LENGTH, count, seed, runner) for p, q in ORDERS]
    tables += [frequentist_coverage(process, FIXED_LENGTH, count, seed, runner) for process in FIXED]
    return pd.concat(tables, ignore_index=True)


def draw(table: pd.DataFrame) -> Any:
    """Each order's distribution of ranks, less the uniform one."""
    figure, axes = new_figure(1, len(ORDERS), (11, 3.3), sharey=True)
    edges = np.linspace(0, 1, BINS + 1)
    for ax, (order, rows) in zip(axes, table.groupby("order", sort=False), strict=True):
        ranked = rows.dropna(subset="uniformity_p")
        count = rows.series.iloc[0]
        error = 2 * np.sqrt(edges * (1 - edges) / count)
        ax.fill_between(edges, -error, error, color="0.88", label="± 2 standard errors")
        for counts in ranked.filter(like="bin").to_numpy():
            ax.plot(edges, np.r_[0, np.cumsum(counts) / count] - edges, color=COLOURS[0], linewidth=0.9)
        coverage = rows.set_index("quantity").value
        shares = (
            f"{coverage['pointwise coverage']:.1%} pointwise, {coverage['simultaneous coverage']:.1%} whole"
        )
        ax.set_title(f"{order}: 90% bands cover\n{shares}", loc="left", fontsize=10)
        ax.set_xlabel("Rank of the truth")
    axes[0].set_ylabel("Empirical − uniform distribution")
    axes[0].legend(frameon=False, fontsize="small")
    return figure


EXPERIMENT = Experiment(
    "Ranks of the truth, drawn from the prior, and the coverage of both bands.", run, draw
)
