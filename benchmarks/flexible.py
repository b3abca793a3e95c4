"""Spectra of no low order, beside Welch and LogPSplinePSD: ``python -m benchmarks.flexible``."""

import time

import click
import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

from armaspec.diagnostics.loss import pointwise_loss
from armaspec.fitting import fit_quietly
from armaspec.tasks import Runner
from benchmarks.environments import BUILD, HERE, ask_peer
from benchmarks.shapes import FURTHER, SHAPES, series
from benchmarks.welch import welch_estimates

LENGTHS = (2000, 20_000)
# Midpoints of equal steps, fine enough for the narrowest peak of any shape.
FREQ = (np.arange(2000) + 0.5) / 4000
WATCHED = np.geomspace(0.002, 0.45, 16)
OWN_COLUMNS = ["loss", "coverage", "ess", "seconds", "converged", "lines"]


def scaled_loss(name, n, density):
    """2n × the KL loss, which is about the number of parameters for a right model."""
    return 2 * n * pointwise_loss(SHAPES[name](FREQ), density).mean(axis=-1)


def own_measures(name, n, replication):
    y = series(name, n, replication)
    start = time.process_time()
    fit = fit_quietly(y, seed=replication, cores=1, progressbar=False)
    logs = np.log(fit.spectrum_draws(WATCHED).to_numpy())
    seconds = time.process_time() - start
    spectrum = fit.spectrum(FREQ)
    truth = SHAPES[name](FREQ)
    coverage = np.mean((spectrum.lower.to_numpy() <= truth) & (truth <= spectrum.upper.to_numpy()))
    ess = np.median(array_stats.ess(logs, 0, 1))
    loss = scaled_loss(name, n, spectrum.density.to_numpy())
    return np.array([loss, coverage, ess, seconds, fit.converged, len(fit.lines)])


def best_welch_risk(name, n, count):
    """With the setting that is best for this shape and length."""
    losses = [scaled_loss(name, n, welch_estimates(series(name, n, k), FREQ)) for k in range(count)]
    return np.mean(losses, axis=0).min()


def spline_measures(tasks):
    jobs = [(series(*task).tolist(), FREQ.tolist(), WATCHED.tolist()) for task in tasks]
    answers = pd.DataFrame(ask_peer("spline", ["LogPSplinePSD"], jobs))
    table = pd.DataFrame(tasks, columns=["shape", "n", "replication"])
    table["loss"] = [
        scaled_loss(name, n, np.array(d)) for (name, n, _), d in zip(tasks, answers.density, strict=True)
    ]
    table["ess_per_second"] = answers.ess / answers.seconds
    return table.groupby(["n", "shape"], sort=False)[["loss", "ess_per_second"]].mean()


def headline(table):
    ratios = {"Welch ÷ armaspec": table.welch / table.loss}
    if "spline" in table:
        ratios["spline ÷ armaspec"] = table.spline / table.loss
        ratios["draws per second ÷ spline's"] = table.ess_per_second / table.spline_ess_per_second
    rows = {}
    further = table.index.get_level_values("shape").isin(FURTHER)
    for label, chosen in {"all": slice(None), "familiar": ~further, "further": further}.items():
        summary = np.exp(np.log(pd.DataFrame(ratios)[chosen]).groupby("n").mean())
        summary["coverage"] = table.coverage[chosen].groupby("n").mean()
        summary["least coverage"] = table.coverage[chosen].groupby("n").min()
        summary["relative error"] = (
            table.loss_error[chosen].groupby("n").agg(lambda e: np.linalg.norm(e) / len(e))
        )
        rows[label] = summary
    return pd.concat(rows)


@click.command()
@click.option("--series", "count", default=8, help="Series for each shape and length.")
@click.option("--spline-series", default=2, help="Those of them that LogPSplinePSD fits too.")
@click.option("--cores", type=int)
def main(count, spline_series, cores):
    tasks = [(name, n, k) for n in LENGTHS for name in SHAPES for k in range(count)]
    own = pd.DataFrame(tasks, columns=["shape", "n", "replication"])
    own[OWN_COLUMNS] = Runner(cores, checkpoints=BUILD / "flexible").map(own_measures, tasks, "armaspec")
    own["ess_per_second"] = own.ess / own.seconds
    groups = own.groupby(["n", "shape"], sort=False)
    table = groups[["loss", "coverage", "seconds", "ess_per_second", "converged", "lines"]].mean()
    table["loss_error"] = groups.loss.sem() / table.loss
    table["welch"] = [best_welch_risk(name, n, count) for n, name in table.index]
    if spline_series:
        spline = spline_measures([task for task in tasks if task[2] < spline_series])
        table["spline"] = spline.loss
        table["spline_ess_per_second"] = spline.ess_per_second
        table.to_csv(HERE.parent / "docs" / "flexible.csv", float_format="%.4g")
    click.echo(table.to_string(float_format="{:.3g}".format))
    click.echo(headline(table).to_string(float_format="{:.3g}".format))


if __name__ == "__main__":
    main()
