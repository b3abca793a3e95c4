"""The integral of a proper prior over the stationary and invertible region."""

import json
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from armaspec.priors.base import Form, Prior
from armaspec.priors.draws import POOL, log_beta_integral, weighted_draws
from armaspec.priors.fisher import Superharmonic
from armaspec.process.families import Specification

TABLE = Path(__file__).with_name("superharmonic_integrals.json")
TABLE_ORDER = 4
# Outside the table: an error well below that of an evidence, and about a second of work.
AIMED_ERROR = 0.02
MAX_BATCHES = 16


def estimate(prior: Prior, p: int, q: int, error: float, max_batches: int) -> tuple[float, float]:
    """The log integral by importance sampling, and its standard error, which aims for ``error``."""
    rng = np.random.default_rng([p, q])
    log_total = -np.inf
    log_squares = -np.inf
    for batches in range(1, max_batches + 1):
        _, log_weights = weighted_draws(prior, p, q, POOL, rng)
        log_total = np.logaddexp(log_total, np.logaddexp.reduce(log_weights))
        log_squares = np.logaddexp(log_squares, np.logaddexp.reduce(2 * log_weights))
        reached = np.sqrt(max(np.exp(log_squares - 2 * log_total) - 1 / (batches * POOL), 0))
        if reached < error:
            break
    return float(log_total - np.log(batches * POOL)), float(reached)


@cache
def tabulated() -> dict[str, list[float]]:
    """The default prior's log integral and its error, by "p,q"."""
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
    return estimate(prior, p, q, AIMED_ERROR, MAX_BATCHES)


def log_own_integral(specification: Specification) -> float:
    """Of a family's own prior, which the posterior's density leaves unnormalised."""
    powers = specification.own_prior
    assert powers is not None
    return log_beta_integral(Form(specification.size, powers, powers))


def log_prior_integral(specification: Specification, prior: Prior) -> tuple[float, float]:
    """`log_normaliser` for a whole model."""
    if specification.own_prior is not None:
        return log_own_integral(specification), 0.0
    values, errors = np.transpose([log_normaliser(prior, pair.p, pair.q) for pair in specification.pairs])
    return float(values.sum()), float(np.linalg.norm(errors))


if __name__ == "__main__":
    # Rewrites the table. The prior treats the two polynomials alike, so p ≥ q is enough.
    orders = [(p, q) for p in range(1, TABLE_ORDER + 1) for q in range(1, p + 1)]
    table = {f"{p},{q}": np.round(estimate(Superharmonic(), p, q, 0.001, 200), 5).tolist() for p, q in orders}
    TABLE.write_text(json.dumps(table) + "\n")
