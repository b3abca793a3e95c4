"""Trees for ArviZ's predictive checks, model comparison and prior sensitivity."""

from collections.abc import Callable

import numpy as np
import xarray as xr

from armaspec.diagnostics.posterior import Posterior
from armaspec.diagnostics.window import Window
from armaspec.models.tree import SAMPLE_DIMS
from armaspec.priors import Prior, as_prior
from armaspec.priors.density import log_density_at
from armaspec.priors.draws import draw_pacf
from armaspec.process import conditional
from armaspec.process.polynomials import to_coefficients
from armaspec.types import Array, Seed
from armaspec.validation import whole

MOST_VALUES = 20_000_000
LEAST_DRAWS = 100


def log_prior(posterior: Posterior, other: Prior | None = None) -> Array:
    """The joint density of the coefficients, β and σ, within each draw's order and up to a constant."""
    values = posterior.rows("sample_stats", "log_prior")
    if other or values.size == 0:
        prior, values = other or as_prior(posterior.settings["prior"]), np.empty((len(posterior.sigma), 1))
        for p, _, members, pacf in posterior.by_order():
            values[members, 0] = log_density_at(prior, pacf, p)
    joint = values[:, 0] - np.log(posterior.sigma)
    if posterior.orders is not None:
        # Each order's constant is arbitrary. Centring keeps it from moving weight between orders.
        for _, _, members, _ in posterior.by_order():
            joint[members] -= joint[members].mean()
    return joint


def conditionals(
    window: Window, law: Callable[..., tuple[Array, Array]], points: Array
) -> tuple[Array, Array]:
    """Each draw's standardised errors at these points under ``law``, and their standard deviations."""
    errors, spreads = np.empty((2, len(window.posterior.sigma), len(points)))
    for index, series, _, sigma in window.each():
        centre, spread = law(*series)
        errors[index], spreads[index] = ((series[-1] - centre) / spread)[points], sigma * spread[points]
    return errors, spreads


def replicates(window: Window, points: Array, rng: np.random.Generator) -> Array:
    fresh = np.empty((len(window.posterior.sigma), len(points)))
    for index, series, mean, sigma in window.each():
        fresh[index] = (mean + sigma * conditional.replicate(*series, rng))[points]
    return fresh


def log_terms(errors: Array, spreads: Array) -> Array:
    """Normal log densities, in the place of ``errors``."""
    errors *= errors
    errors += np.log(2 * np.pi)
    errors /= -2
    errors -= np.log(spreads)
    return errors


def predictive_tree(posterior: Posterior, leave_one_out: bool, seed: Seed) -> xr.DataTree:
    window, rng = Window.bounded(posterior, MOST_VALUES, LEAST_DRAWS), posterior.generator(2, seed)
    posterior, points = window.posterior, window.seen[0 if leave_one_out else window.d :]
    law = conditional.leave_one_out if leave_one_out else conditional.one_step
    errors, spreads = conditionals(window, law, points)
    if leave_one_out:
        fresh = window.values[points] + spreads * (rng.standard_normal(errors.shape) - errors)
    else:
        fresh = replicates(window, points, rng)
    time = window.times(points)
    groups = {name: posterior.tree[name].to_dataset() for name in ("posterior", "sample_stats")} | {
        "posterior_predictive": xr.Dataset({"y": posterior.labelled(fresh, time=time)}),
        "log_likelihood": xr.Dataset({"y": posterior.labelled(log_terms(errors, spreads), time=time)}),
        "log_prior": xr.Dataset({"joint": posterior.labelled(log_prior(posterior))}),
        "observed_data": xr.Dataset({"y": ("time", window.values[points])}, {"time": time}),
    }
    tree = xr.DataTree.from_dict(groups)
    tree.attrs = {
        "terms": "leave-one-out" if leave_one_out else "one step ahead",
        "thinning": window.note or "Nothing was thinned.",
    }
    return tree


def prior_tree(posterior: Posterior, prior: Prior, draws: int, seed: Seed) -> xr.DataTree:
    """σ and β have improper priors, so they stay at their posterior medians."""
    draws, rng = whole(draws, "draws", 1, 100_000), posterior.generator(3, seed)
    window = Window.of(posterior, max(0, posterior.axis.length - MOST_VALUES // draws))
    table, points = posterior.orders, window.seen[window.d :]
    if table is None:
        orders, counts = posterior.draw_orders[:1], np.array([draws])
    else:
        orders, counts = table[["p", "q"]].to_numpy(), rng.multinomial(draws, table.prior_probability)
    mean, sigma = np.median(posterior.beta, axis=0) @ window.regressors, np.median(posterior.sigma)
    series, slots = (window.values - mean) / sigma, iter(rng.permutation(draws))
    ar, ma, fresh = (np.zeros((1, draws, width)) for width in (*orders.max(axis=0), len(points)))
    for (p, q), count in zip(orders.tolist(), counts, strict=True):
        for pacf, slot in zip(draw_pacf(prior, p, q, count, rng), slots, strict=False):
            ar[0, slot, :p], ma[0, slot, :q] = to_coefficients(pacf, p)
            fresh[0, slot] = (mean + sigma * conditional.replicate(pacf, p, window.d, series, rng))[points]
    labels, time = {"chain": [0], "draw": np.arange(draws)}, {"time": window.times(points)}
    drawn = {name: values for name, values in {"ar": ar, "ma": ma}.items() if values.size}
    lags = {f"{name}_lag": np.arange(1, values.shape[-1] + 1) for name, values in drawn.items()}
    coefficients = {name: ((*SAMPLE_DIMS, f"{name}_lag"), values) for name, values in drawn.items()}
    groups = {
        "prior": xr.Dataset(coefficients, labels | lags),
        "prior_predictive": xr.Dataset({"y": ((*SAMPLE_DIMS, "time"), fresh)}, labels | time),
        "observed_data": xr.Dataset({"y": ("time", window.values[points])}, time),
    }
    return xr.DataTree.from_dict(groups)
