"""Out-of-sample scores of fits to the same data, from one posterior each, by Pareto-smoothed weights."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from armaspec.diagnostics.curves import blocks
from armaspec.diagnostics.tails import MIN_DRAWS_FOR_TAILS, pareto_k
from armaspec.diagnostics.window import Budget, Law, Window, leave_one_out, one_step
from armaspec.process.batch import Task
from armaspec.results.posterior import Posterior
from armaspec.types import Array

# With 240 draws, Pareto smoothing is reliable up to k = 0.58.
BUDGET = Budget(max_values=2_400_000, max_seconds=3.0, min_draws=240)
# Smoothing is slow, and does nothing to log weights that vary less than this.
MAX_EVEN_SPREAD = 0.1
# The worst Pareto k is sought among at least this many points, whose weights vary most.
MIN_JUDGED = 200
LAWS = {"loo": leave_one_out, "one_step": one_step}


class Score(NamedTuple):
    """Each point's log predictive density, and the worst Pareto k."""

    terms: Array
    pareto_k: float


def smoothed(by_point: Array) -> Score:
    """From log densities of shape (point, draw)."""
    # ArviZ is slow to import, and a long series may have no point that needs it.
    from arviz_stats.base import array_stats

    log_weights, shapes = array_stats.psislw(by_point)
    return Score(logsumexp(log_weights + by_point, axis=1), float(np.max(shapes)))


def held_out(window: Window, law: Law) -> Score:
    """Each point's density under the posterior without that point's own term."""
    log_densities = window.log_densities(law, window.predictable(law))
    draws, points = log_densities.shape
    terms, spreads = np.empty((2, points))
    for part in blocks(points, draws):
        lowest = log_densities[:, part].min(axis=0)
        logs = lowest - log_densities[:, part]
        spreads[part] = np.einsum("dp,dp->p", logs, logs) / draws - logs.mean(axis=0) ** 2
        # With plain weights, the density is the harmonic mean of the draws'.
        terms[part] = lowest - np.log(np.exp(logs, out=logs).mean(axis=0))
    if draws < MIN_DRAWS_FOR_TAILS:
        return Score(terms, np.nan)
    is_uneven = spreads >= MAX_EVEN_SPREAD**2
    worst = np.argsort(spreads)[-MIN_JUDGED:]
    logs = -log_densities[:, worst[~is_uneven[worst]]].T
    shapes = pareto_k(np.sort(np.exp(logs - logs.max(axis=1, keepdims=True)), axis=1))
    if is_uneven.any():
        terms[is_uneven], shape = smoothed(np.ascontiguousarray(log_densities[:, is_uneven].T))
        shapes = np.append(shapes, shape)
    return Score(terms, float(np.fmax.reduce(shapes)))


def are_comparable(posteriors: list[Posterior]) -> bool:
    """Whether all predict the same points: the same data, on the same scale, after the same differences."""
    first = posteriors[0]
    return all(
        other.differencing.strides == first.differencing.strides
        and other.observations.segment_starts == first.observations.segment_starts
        and np.array_equal(other.observations.values, first.observations.values, equal_nan=True)
        for other in posteriors
    )


def predictive_scores(posteriors: dict[str, Posterior]) -> pd.DataFrame:
    """The table of `Comparison.scores`."""
    windows = [Window.bounded(posterior, BUDGET, Task.LEAVE_ONE_OUT) for posterior in posteriors.values()]
    columns: dict[str, Array] = {}
    for kind, law in LAWS.items():
        scores = [held_out(window, law) for window in windows]
        terms = np.array([score.terms for score in scores])
        behind = terms - terms[terms.sum(axis=1).argmax()]
        columns |= {
            f"elpd_{kind}": terms.sum(axis=1),
            f"{kind}_diff": behind.sum(axis=1),
            f"{kind}_se": behind.std(axis=1) * np.sqrt(terms.shape[1]),
            f"{kind}_k": np.array([score.pareto_k for score in scores]),
        }
    return pd.DataFrame(columns, list(posteriors))
