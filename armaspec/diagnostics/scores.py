"""Out-of-sample scores of fits to the same data, from one posterior each, by Pareto-smoothed weights."""

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from armaspec.diagnostics.posterior import Posterior
from armaspec.diagnostics.predictive import conditionals, log_terms
from armaspec.diagnostics.window import Window
from armaspec.process.conditional import leave_one_out, one_step
from armaspec.types import Array

MOST_VALUES, LEAST_DRAWS = 4_000_000, 400


def held_out(terms: Array) -> tuple[Array, float]:
    """Each term's log predictive density under the posterior without that term, and the worst Pareto k."""
    from arviz_stats.base import array_stats

    by_point = np.ascontiguousarray(terms.T)
    log_weights, shapes = array_stats.psislw(by_point)
    return logsumexp(log_weights + by_point, axis=1), float(np.max(shapes))


def pointwise_scores(posterior: Posterior) -> dict[str, tuple[Array, float]]:
    window = Window.bounded(posterior, MOST_VALUES, LEAST_DRAWS)
    laws = {"loo": (leave_one_out, window.seen), "one_step": (one_step, window.seen[window.d :])}
    return {kind: held_out(log_terms(*conditionals(window, *law))) for kind, law in laws.items()}


def predictive_scores(posteriors: dict[str, Posterior]) -> pd.DataFrame:
    scores = [pointwise_scores(posterior) for posterior in posteriors.values()]
    columns: dict[str, Array] = {}
    for kind in ("loo", "one_step"):
        terms = np.array([score[kind][0] for score in scores])
        behind = terms - terms[terms.sum(axis=1).argmax()]
        columns |= {
            f"elpd_{kind}": terms.sum(axis=1),
            f"{kind}_diff": behind.sum(axis=1),
            f"{kind}_se": behind.std(axis=1) * np.sqrt(terms.shape[1]),
            f"{kind}_k": np.array([score[kind][1] for score in scores]),
        }
    return pd.DataFrame(columns, list(posteriors))
