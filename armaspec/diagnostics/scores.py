"""Out-of-sample scores of fits to the same data, from one posterior each, by Pareto-smoothed weights."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import log_softmax, logsumexp

from armaspec.diagnostics.tails import MIN_DRAWS_FOR_TAILS
from armaspec.diagnostics.window import Budget, Law, Window, leave_one_out, one_step
from armaspec.process.batch import Task
from armaspec.results.posterior import Posterior
from armaspec.types import Array

# With 400 draws, Pareto smoothing is reliable up to k = 0.6.
BUDGET = Budget(max_values=4_000_000, max_seconds=3.0, min_draws=400)
# Smoothing is slow, and does nothing to log weights that vary less than this. So many points always get it.
MAX_EVEN_SPREAD = 0.1
MIN_SMOOTHED = 200
LAWS = {"loo": leave_one_out, "one_step": one_step}


class Score(NamedTuple):
    """Each point's log predictive density, and the worst Pareto k."""

    terms: Array
    pareto_k: float


def held_out(window: Window, law: Law) -> Score:
    """Each point's density under the posterior without that point's own term."""
    from arviz_stats.base import array_stats

    by_point = np.ascontiguousarray(window.errors(law, window.predictable(law)).log_densities().T)
    log_weights = log_softmax(-by_point, axis=1)
    pareto_k = np.nan
    if len(window.posterior) >= MIN_DRAWS_FOR_TAILS:
        spreads = by_point.std(axis=1)
        uneven = spreads >= min(MAX_EVEN_SPREAD, np.sort(spreads)[-min(MIN_SMOOTHED, len(spreads))])
        log_weights[uneven], shapes = array_stats.psislw(by_point[uneven])
        pareto_k = float(np.max(shapes))
    return Score(logsumexp(log_weights + by_point, axis=1), pareto_k)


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
