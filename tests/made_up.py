"""Fits whose draws are scattered about a known model, so that tests of results need no sampler."""

from functools import cache

import numpy as np
import pandas as pd

import armaspec
from armaspec.process.batch import processes_of
from armaspec.process.differencing import NO_DIFFERENCING, Differencing
from armaspec.process.families import Arma, Flexible, SeasonalArma
from armaspec.results.selection import order_settings, sizes_of
from armaspec.results.tree import Component, build_tree
from armaspec.sampling.convergence import Convergence
from armaspec.series import as_observations
from armaspec.series.mean import Line, MeanModel

CONVERGED = Convergence(r_hat=1.001, ess=900.0, divergences=0, unsettled=0.0, mixed=True, smooth=True)
CHAINS = 2


def component(specification, pacf, *, beta=(), beta_sd=0.0, sigma=1.0, weight=1.0, noise=0.03, count=400):
    """Draws about these values. ``noise`` is the relative scatter of σ, and that of artanh(pacf)."""
    rng = np.random.default_rng(specification.size)
    return Component(
        specification=specification,
        weight=weight,
        pacf=np.tanh(np.arctanh(pacf) + noise * rng.standard_normal((count, specification.size))),
        sigma=sigma * np.exp(noise * rng.standard_normal(count)),
        beta=np.array(beta) + np.array(beta_sd) * rng.standard_normal((count, len(beta))),
        statistics={"diverging": np.zeros(count, bool)},
        convergence=CONVERGED,
        ma_bound=None,
    )


def orders_table(components):
    rows = [
        dict(zip(("p", "q", "seasonal_p", "seasonal_q"), sizes_of(own.specification), strict=True))
        | {"label": own.specification.label, "family": own.specification.family, "probability": own.weight}
        for own in components
    ]
    rules = dict.fromkeys(rows[0], "first") | {"probability": "sum"}
    table = pd.DataFrame(rows).groupby("label").agg(rules).reset_index(drop=True)
    table = table.sort_values("probability", ascending=False, ignore_index=True)
    return table.assign(sampled=True, prior_probability=1 / len(table))


def fit_of(components, y, mean_model, *, transform=None, fs=None, draws=200):
    """``y`` is the series as modelled. Components with several labels make an average."""
    settings = order_settings(components[0].specification, mean_model.differencing)
    settings |= {"prior": "superharmonic", "weighted_under": None, "seed": 1, "transform": transform}
    orders = None
    if len({own.specification.label for own in components}) > 1:
        orders = orders_table(components)
        settings["order"] = "auto"
    observations = as_observations(y, fs=fs)
    rng = np.random.default_rng(1)
    return armaspec.Fit(
        build_tree(components, CHAINS, draws, observations, mean_model, settings, orders, rng)
    )


def simulate(specification, pacf, length, seed=1):
    processes = processes_of(specification, np.array([pacf], float))
    return processes.replicate(np.zeros((1, length)), NO_DIFFERENCING, np.random.default_rng(seed))[0]


# A line of amplitude 3 and phase 1 at the first time, at 60.3 Hz, over AR(1) noise sampled at 500 Hz.
LINE_HZ = 60.3
LINE_FS = 500
LINE_LENGTH = 1000


def line_at(positions):
    return 3 * np.cos(2 * np.pi * LINE_HZ / LINE_FS * positions + 1)


@cache
def with_line(d=0):
    """The regressors sit a fiftieth of the resolution below the line, which the shift term makes up."""
    frequency = LINE_HZ / LINE_FS
    shift = 0.02 / LINE_LENGTH
    phase = 1 + 2 * np.pi * frequency * (LINE_LENGTH - 1) / 2
    differencing = Differencing(d)
    y = differencing.undo(simulate(Arma(1, 0), [0.5], LINE_LENGTH)) + line_at(np.arange(LINE_LENGTH))
    beta = [3 * np.cos(phase), -3 * np.sin(phase), 3 * shift]
    own = component(Arma(1, 0), [0.5], beta=beta, beta_sd=[0.03, 0.03, 1e-6])
    lines = (Line(frequency - shift, phase, probability=0.98),)
    return fit_of([own], y, MeanModel(differencing, "n", lines=lines), fs=LINE_FS)


FLEXIBLE = Flexible(degree=12, root=0.7, scale=1.0, growth=2.0)
FLEXIBLE_PACF = 0.7 * np.cos(np.arange(12) * 2.0) / np.arange(1, 13) ** 0.5


@cache
def flexible(*, beside_arma):
    """Two members of the flexible family, alone or with a major and a minor ARMA order."""
    share = 0.7 if beside_arma else 1.0
    other = Flexible(degree=14, root=0.7, scale=2.0, growth=2.0)
    level = {"beta": [5.0], "beta_sd": 0.1}
    components = [
        component(FLEXIBLE, FLEXIBLE_PACF, weight=0.6 * share, **level),
        component(other, np.r_[FLEXIBLE_PACF, 0, 0], weight=0.4 * share, **level),
    ]
    if beside_arma:
        components.append(component(Arma(2, 1), [0.6, -0.3, 0.2], weight=0.29, **level))
        components.append(component(Arma(1, 0), [0.5], weight=0.01, **level))
    y = 5 + simulate(FLEXIBLE, FLEXIBLE_PACF, 500)
    y[[7, 300]] = np.nan
    return fit_of(components, y, MeanModel())


@cache
def airline():
    """The logarithm of a monthly series in decimal years, differenced once and seasonally."""
    specification = SeasonalArma(0, 1, 0, 1, 12)
    differencing = Differencing(1, 1, 12)
    months = np.arange(144)
    noise = 0.03 * differencing.undo(simulate(specification, [0.4, 0.6], len(months)))
    logs = 5 + 0.01 * months + 0.2 * np.sin(np.pi * months / 6) + noise
    y = pd.Series(logs, pd.Index(1949 + months / 12, name="year"), name="passengers")
    y.iloc[50] = np.nan
    own = component(specification, [0.4, 0.6], sigma=0.03)
    return fit_of([own], y, MeanModel(differencing, "n"), transform="log")


@cache
def seasonal_average():
    """Seasonal factors beside an ordinary order, both around a fixed quarterly season."""
    specification = SeasonalArma(1, 0, 1, 0, 4)
    season = {"beta": [10.0, 2.0, 1.0, 0.5], "beta_sd": 0.1}
    components = [
        component(specification, [0.5, 0.4], weight=0.8, **season),
        component(Arma(1, 0), [0.5], weight=0.2, **season),
    ]
    values = 10 + np.tile([2.5, 0.5, -1.5, -1.5], 30) + simulate(specification, [0.5, 0.4], 120)
    y = pd.Series(values, pd.period_range("1990Q3", periods=120, freq="Q"), name="sales")
    return fit_of(components, y, MeanModel(period=4.0, harmonics=2))
