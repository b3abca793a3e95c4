"""KL loss of the default fit beside the usual estimators: ``python -m benchmarks.accuracy``.

An interrupted run resumes. Delete benchmarks/build/accuracy to measure afresh.
"""

from pathlib import Path

import click
import numpy as np
import pandas as pd

from armaspec.tasks import Runner
from benchmarks.estimators import PEERS, own_loss, peer_losses
from benchmarks.truths import TRUTHS

SERIES = {100: 100, 2000: 30}
HERE = Path(__file__).parent
ESTIMATORS = ["armaspec", *PEERS]


def tasks_for(scale=1.0):
    return [
        (name, n, index)
        for n, count in SERIES.items()
        for index in range(int(scale * count))
        for name in TRUTHS
    ]


def summarise(losses):
    """Each estimator's mean and median loss; the median's standard error is bootstrapped."""
    rows, rng = [], np.random.default_rng(0)
    for (n, name), group in losses.groupby(["n", "process"], sort=False):
        for estimator in ESTIMATORS:
            values = group[estimator].to_numpy()
            medians = np.median(rng.choice(values, (500, len(values))), axis=1)
            error = values.std(ddof=1) / np.sqrt(len(values))
            rows.append(
                (n, name, estimator, len(values), values.mean(), error, np.median(values), medians.std())
            )
    return pd.DataFrame(
        rows, columns=["n", "process", "estimator", "series", "mean", "mean_se", "median", "median_se"]
    )


def ratios(losses, statistic):
    """For each n, geometric means over the processes of peer ÷ armaspec, with bootstrap standard errors."""
    rng, rows = np.random.default_rng(0), {}
    for n, group in losses.groupby("n"):
        values = np.array([own[ESTIMATORS].to_numpy() for _, own in group.groupby("process", sort=False)])
        picks = rng.integers(values.shape[1], size=(500, *values.shape[:2]))
        limits = [
            (TRUTHS[name].coefficients + 1) / (2 * n) if TRUTHS[name].coefficients is not None else np.nan
            for name in group.process.unique()
        ]

        def compared(sample, limits=limits):
            risks = statistic(sample, axis=1)
            return np.exp(np.log(np.c_[risks[:, 1:] / risks[:, :1], risks[:, 0] / limits]).mean(axis=0))

        errors = np.std(
            [np.log(compared(np.take_along_axis(values, pick[..., None], 1))) for pick in picks], axis=0
        )
        rows[n] = [
            f"{value:.3g} ± {error:.0%}" for value, error in zip(compared(values), errors, strict=True)
        ]
    return pd.DataFrame(rows, [*PEERS, "armaspec ÷ (d + 1)/2n"]).T.replace("nan ± nan%", "")


@click.command()
@click.option("--scale", default=1.0, help="Multiplies the number of series.")
@click.option("--cores", type=int)
def main(scale, cores):
    runner, tasks = Runner(cores, checkpoints=HERE / "build" / "accuracy"), tasks_for(scale)
    values = np.hstack([runner.map(own_loss, tasks, "armaspec"), runner.map(peer_losses, tasks, "Peers")])
    losses = pd.DataFrame(tasks, columns=["process", "n", "index"])
    losses[["armaspec", "converged", *PEERS]] = values
    table = summarise(losses)
    table.to_csv(HERE.parent / "docs" / "accuracy.csv", index=False, float_format="%.4g")
    is_arma = losses.process.map(lambda name: TRUTHS[name].coefficients is not None)
    for label, chosen in [("ARMA", losses[is_arma]), ("other", losses[~is_arma])]:
        for statistic in (np.mean, np.median):
            print(
                f"\nPeer ÷ armaspec, {statistic.__name__} loss, {label} "
                f"processes\n{ratios(chosen, statistic).to_string()}"
            )
    means = table.pivot_table("mean", ["n", "process"], "estimator", sort=False)
    print(
        f"\nMean loss\n{means.to_string(float_format='{:.3g}'.format)}\nConverged: "
        f"{losses.converged.mean():.1%}"
    )


if __name__ == "__main__":
    main()
