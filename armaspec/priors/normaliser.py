"""The integral of a proper prior over the stationary and invertible region."""

import json
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from armaspec.priors.base import Prior
from armaspec.priors.density import forms_of
from armaspec.priors.draws import POOL, log_beta_integral, weighted_draws
from armaspec.priors.fisher import Superharmonic
from armaspec.process.families import Specification

TABLE = Path(__file__).with_name("superharmonic_integrals.json")
TABLE_ORDER = 4


def estimate(prior: Prior, p: int, q: int, error: float, most_batches: int) -> tuple[float, float]:
    """The log integral by importance sampling, and its standard error, which aims for ``error``."""
    rng, total, squares = np.random.default_rng([p, q]), -np.inf, -np.inf
    for batches in range(1, most_batches + 1):
        log_weights = weighted_draws(prior, p, q, POOL, rng)[1]
        total = np.logaddexp(total, np.logaddexp.reduce(log_weights))
        squares = np.logaddexp(squares, np.logaddexp.reduce(2 * log_weights))
        reached = np.sqrt(max(np.exp(squares - 2 * total) - 1 / (batches * POOL), 0))
        if reached < error:
            break
    return float(total - np.log(batches * POOL)), float(reached)


@cache
def tabulated() -> dict[str, list[float]]:
    return json.loads(TABLE.read_text())


@lru_cache(maxsize=1024)
def log_normaliser(prior: Prior, p: int, q: int) -> tuple[float, float]:
    """The log integral and its standard error: closed form, from the default prior's table, or estimated."""
    form = prior.form(p, q)
    if form.factorises and prior.term is None:
        return log_beta_integral(form), 0.0
    if prior == Superharmonic() and max(p, q) <= TABLE_ORDER:
        value, error = tabulated()[f"{max(p, q)},{min(p, q)}"]
        return value, error
    return estimate(prior, p, q, 0.02, 16)


def log_prior_integral(specification: Specification, prior: Prior) -> tuple[float, float]:
    """`log_normaliser` for a whole model."""
    if specification.own_prior is not None:
        (form,) = forms_of(specification, prior)
        return log_beta_integral(form), 0.0
    values, errors = np.transpose([log_normaliser(prior, pair.p, pair.q) for pair in specification.pairs])
    return float(values.sum()), float(np.linalg.norm(errors))


if __name__ == "__main__":
    # Rewrites the table. The prior treats the two polynomials alike, so p ≥ q is enough.
    orders = [(p, q) for p in range(1, TABLE_ORDER + 1) for q in range(1, p + 1)]
    table = {f"{p},{q}": np.round(estimate(Superharmonic(), p, q, 0.001, 200), 5).tolist() for p, q in orders}
    TABLE.write_text(json.dumps(table) + "\n")
