"""Finite-sample risk over the AR(2) triangle and the ARMA(1,1) square, where asymptotics say little.

With two coefficients each posterior mean is a sum over a grid, which is free of sampling noise.
"""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from armaspec.diagnostics.loss import divergence, pointwise_loss, process_curve
from armaspec.experiments.base import Experiment
from armaspec.experiments.differences import product_grid
from armaspec.experiments.posterior import Grid, Simulated
from armaspec.experiments.studies import replicated, standard_error
from armaspec.models.candidates import accepts
from armaspec.presentation.style import new_figure
from armaspec.priors import Prior
from armaspec.priors.density import NAMED
from armaspec.process import Process
from armaspec.process.arma import unit_density
from armaspec.process.families import Arma
from armaspec.process.grids import gauss_rule, graded_edges, midpoints
from armaspec.process.polynomials import to_coefficients
from armaspec.tasks import Runner
from armaspec.types import Array

# Nodes on each axis: several to a posterior standard deviation at these sizes.
SIDE = 64
SIZES = [30, 100]
# The AR order of each.
MODELS = {"AR(2)": 2, "ARMA(1,1)": 1}
PLUG_IN = "ML plug-in"
BASELINES = {"to_jeffreys": "jeffreys", "to_default": "superharmonic"}
# The corners of each model's stationary and invertible region, as x and y.
OUTLINES = {"AR(2)": ([-2, 2, 0, -2], [-1, -1, 1, -1]), "ARMA(1,1)": ([-1, 1, 1, -1, -1], [-1, -1, 1, 1, -1])}
OMEGA, WEIGHTS = gauss_rule(graded_edges(np.array([0.995, -0.995]), 40))


def priors_for(p: int) -> dict[str, Prior]:
    """The named priors that the order (p, 2 − p) has."""
    return {name: prior for name, prior in NAMED.items() if accepts(prior, Arma(p, 2 - p))}


@cache
def grid_of(p: int) -> Grid:
    """Points evenly spaced in arccos r. Unequal sides keep them off the wall."""
    pacf = np.cos(product_grid(midpoints(SIDE), midpoints(SIDE + 1)))
    return Grid.of(pacf, p, np.log1p(-(pacf**2)).sum(axis=1) / 2, list(priors_for(p).values()), OMEGA)


def map_losses(process: Process, n: int, seeds: list[Any]) -> Array:
    """For each seed, each prior's loss and then the plug-in's."""
    p = len(process.ar)
    grid = grid_of(p)
    curve = process_curve(process)
    truth = process.sigma**2 * unit_density(process.ar, process.ma, OMEGA)
    rows = []
    for seed in seeds:
        series = Simulated(process, n, seed)
        weights, squares = series.posterior(grid)
        losses = pointwise_loss(truth, series.mean_spectrum(grid, weights, squares)) @ WEIGHTS
        best = series.maximum_from(grid.pacf[series.marginal(grid.pacf)[0].argmax()])
        plug_in = Process(*to_coefficients(best.pacf, p), best.sigma)
        rows.append(np.r_[losses, divergence(curve, process_curve(plug_in))])
    return np.array(rows)


def risks_at(process: Process, replications: int, seed: int, runner: Runner) -> list[dict[str, Any]]:
    """Ratios to Jeffreys' risk and to the default's have paired standard errors."""
    names = [*priors_for(len(process.ar)), PLUG_IN]
    studies = replicated(map_losses, (process,), SIZES, replications, seed, runner, batch=25)
    rows = []
    for n, losses in zip(SIZES, studies, strict=True):
        by_name = dict(zip(names, losses.T, strict=True))
        for name, own in by_name.items():
            row = {"n": n, "estimator": name, "risk": own.mean(), "risk_se": standard_error(own)}
            row |= {"median_loss": np.median(own), "asymptotic_risk": (len(process.pacf) + 1) / (2 * n)}
            for label, baseline in BASELINES.items():
                other = by_name[baseline]
                row[label] = own.mean() / other.mean()
                row[f"{label}_se"] = standard_error(own - row[label] * other) / other.mean()
            rows.append(row)
    return rows


def run(full: bool, seed: int, runner: Runner) -> pd.DataFrame:
    """The risks on a grid of partial autocorrelations, for each model."""
    levels = np.array([-0.9, -0.55, -0.2, 0.2, 0.55, 0.9] if full else [-0.8, 0.0, 0.8])
    rows = []
    for model, p in MODELS.items():
        for pacf in product_grid(levels, levels):
            process = Process(*to_coefficients(pacf, p))
            first, second = np.r_[process.ar, process.ma]
            place = {"model": model, "first": first, "second": second}
            rows += [place | row for row in risks_at(process, 200 if full else 25, seed, runner)]
    return pd.DataFrame(rows)


def draw(table: pd.DataFrame) -> Any:
    """A row for each model and size, and a column for each estimator."""
    from matplotlib.colors import LogNorm

    names = ["superharmonic", "tanaka", "reference", "uniform", PLUG_IN]
    figure, axes = new_figure(4, len(names), (12, 9), sharex="row", sharey="row")
    for row, ((model, n), panel) in zip(axes, table.groupby(["model", "n"], sort=False), strict=True):
        beaten = panel.assign(beaten=panel.to_default + 2 * panel.to_default_se < 1)
        for ax, name in zip(row, names, strict=True):
            own = beaten[beaten.estimator == name]
            if own.empty:
                ax.set_axis_off()
                continue
            ax.plot(*OUTLINES[str(model)], color="0.6", linewidth=0.8)
            colours = {"c": own.to_jeffreys, "cmap": "RdBu_r", "norm": LogNorm(0.5, 2)}
            dots = ax.scatter(own["first"], own["second"], s=75, edgecolors="0.5", linewidths=0.4, **colours)
            ax.plot(own["first"][own.beaten], own["second"][own.beaten], "k+", markersize=5)
            ax.set_title(f"{name}\n{model}, n = {n}", loc="left", fontsize=9)
            ax.grid(False)
            ax.set_xlabel("ar₁")
        row[0].set_ylabel("ar₂" if model == "AR(2)" else "ma₁")
    bar = figure.colorbar(dots, ax=axes, shrink=0.5, extend="both", ticks=[0.5, 0.7, 1, 1.4, 2], format="%g")
    bar.minorticks_off()
    bar.set_label("Risk ÷ Jeffreys' risk.  + beats the default by two standard errors")
    return figure


EXPERIMENT = Experiment(
    "The risk of each prior and of the ML plug-in over AR(2) and ARMA(1,1), at small n.", run, draw
)
