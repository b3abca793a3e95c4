"""Draws from a proper prior."""

import numpy as np
from scipy.special import betaln

from armaspec.errors import InputError
from armaspec.priors.base import Form, Prior, lags_of
from armaspec.priors.density import forms_of, log_apart_of, log_density_at
from armaspec.process.families import Specification
from armaspec.types import Array

# Points weighed at a time, and for each draw resampled from them: then few draws repeat.
POOL = 2**16
POOL_PER_DRAW = 400
# A beta draw can round to an end of its range.
MAX_PACF = 1 - 1e-12
# Powers of 1 ± r in the law with heavy edges. Jeffreys' prior has its pole at the lower end of even lags.
EDGE_POWER = -0.5
POLE_POWER = -0.7


def log_beta_integral(form: Form) -> float:
    """Of a form that factorises."""
    return float(np.sum((form.upper + form.lower + 1) * np.log(2) + betaln(form.upper + 1, form.lower + 1)))


def beta_draws(form: Form, count: int, rng: np.random.Generator) -> Array:
    """Of shape (count, size), from a form that factorises."""
    draws = 2 * rng.beta(form.lower + 1, form.upper + 1, (count, len(form.upper))) - 1
    return np.clip(draws, -MAX_PACF, MAX_PACF)


def weighted_draws(prior: Prior, p: int, q: int, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Partial autocorrelations, and log weights whose exponentials average to the prior's integral.

    Half come from the prior's independent part and half from a law with heavier edges than Jeffreys'
    times any h ≤ 1 needs for a finite variance.
    """
    form = prior.form(p, q)
    even = lags_of(p, q) % 2 == 0
    edges = Form(p, np.full(p + q, EDGE_POWER), np.where(even, POLE_POWER, EDGE_POWER))
    middle = Form(p, np.maximum(form.upper / 2, EDGE_POWER), np.maximum(form.lower / 2, EDGE_POWER))
    pacf = np.concatenate([beta_draws(part, count // 2, rng) for part in (edges, middle)])
    offered = np.logaddexp(*(part.log_density(pacf) - log_beta_integral(part) for part in (edges, middle)))
    with np.errstate(all="ignore"):
        wanted = log_density_at(prior, pacf, p, base=Form.uniform(p, q))
    return pacf, np.where(np.isfinite(wanted), wanted - offered + np.log(2), -np.inf)


def draw_pacf(prior: Prior, p: int, q: int, count: int, rng: np.random.Generator) -> Array:
    """Exact where the partial autocorrelations are independent; otherwise resampled from a large pool."""
    if not prior.is_proper(p, q):
        raise InputError(
            f"The {prior.name} prior is improper at order ({p}, {q}), so nothing can be drawn from it. "
            "Use a proper one, such as superharmonic."
        )
    form = prior.form(p, q)
    if form.factorises and prior.term is None:
        return beta_draws(form, count, rng)
    batches = []
    for start in range(0, count, POOL // POOL_PER_DRAW):
        pacf, log_weights = weighted_draws(prior, p, q, POOL, rng)
        weights = np.exp(log_weights - log_weights.max())
        batches.append(rng.choice(pacf, min(POOL // POOL_PER_DRAW, count - start), p=weights / weights.sum()))
    return np.concatenate(batches)


def draw_own_prior(specification: Specification, prior: Prior, count: int, rng: np.random.Generator) -> Array:
    """Independent Beta laws. With a slow factor, a draw is kept as often as its weight for staying apart."""
    forms = forms_of(specification, prior)
    kept = np.zeros((0, specification.size))
    while len(kept) < count:
        pacf = np.hstack([beta_draws(form, count, rng) for form in forms])
        if specification.local_factors:
            pacf = pacf[log_apart_of(specification, pacf) > -rng.exponential(size=count)]
        kept = np.vstack([kept, pacf])
    return kept[:count]


def draw_parameters(
    specification: Specification, prior: Prior, count: int, rng: np.random.Generator
) -> Array:
    """A model's partial autocorrelations, of shape (count, size)."""
    if specification.own_prior is not None:
        return draw_own_prior(specification, prior, count, rng)
    return np.hstack([draw_pacf(prior, pair.p, pair.q, count, rng) for pair in specification.pairs])
