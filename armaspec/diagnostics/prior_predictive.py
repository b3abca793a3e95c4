"""Coefficients from a proper prior, and series from them."""

from math import ceil

import numpy as np
import xarray as xr

from armaspec.diagnostics.predictive import BUDGET
from armaspec.diagnostics.window import MAX_BATCH_VALUES, Window, one_step
from armaspec.priors import Prior
from armaspec.priors.draws import draw_parameters
from armaspec.process.batch import processes_of
from armaspec.process.families import Specification
from armaspec.results.layout import dataset_of, merged_coefficients
from armaspec.results.posterior import Posterior, Stream
from armaspec.results.selection import candidate_models
from armaspec.results.tree import SAMPLE_DIMS
from armaspec.types import Seed
from armaspec.validation import whole

MAX_DRAWS = 100_000


def prior_over_models(posterior: Posterior) -> tuple[dict[Specification, float], str]:
    """The models to draw from, with their prior weights, and a note on those that stand in or are absent."""
    orders = posterior.orders
    if orders is None:
        weights = {posterior.heaviest.specification: 1.0}
        absent = []
    else:
        models = candidate_models(posterior, orders)
        weights = {
            model: weight for model, weight in zip(models, orders.prior_probability, strict=True) if model
        }
        absent = [label for model, label in zip(models, orders.label, strict=True) if model is None]
    notes = [
        f"The {model.family} family's draws are from the own prior of its heaviest member, {model}."
        for model in weights
        if model.own_prior is not None
    ]
    notes += [f"The candidate {label} is left out, since no member of it was sampled." for label in absent]
    return weights, " ".join(notes)


def prior_tree(posterior: Posterior, prior: Prior, draws: int, seed: Seed) -> xr.DataTree:
    """The result of `Fit.prior_predictive`. σ and β have improper priors, so they stay at their medians."""
    draws = whole(draws, "draws", 1, MAX_DRAWS)
    rng = posterior.generator(Stream.PRIOR, seed)
    seconds = draws * Window(posterior).work_per_draw
    affordable = int(posterior.axis.length * BUDGET.max_seconds / seconds)
    length = max(min(BUDGET.max_values // draws, affordable), 2 * posterior.differencing.degree + 1)
    window = Window(posterior, max(0, posterior.axis.length - length))
    points = window.predictable(one_step)
    left = posterior.less_mean()[window.start :]
    mean = window.values - left
    sigma = np.median(posterior.sigma)
    series = left / sigma

    weights, note = prior_over_models(posterior)
    shares = np.array(list(weights.values()))
    owners = rng.choice(len(shares), draws, p=shares / shares.sum())
    fresh = np.empty((draws, len(points)))
    drawn = []
    at_once = max(1, MAX_BATCH_VALUES // len(series))
    for index, specification in enumerate(weights):
        if len(members := np.flatnonzero(owners == index)):
            pacf = draw_parameters(specification, prior, len(members), rng)
            for part in np.array_split(np.arange(len(members)), ceil(len(members) / at_once)):
                rows = np.tile(series, (len(part), 1))
                noise = window.replicated(processes_of(specification, pacf[part]), rows, rng)
                fresh[members[part]] = (mean + sigma * noise)[:, points]
            drawn.append((members, specification, pacf))

    sizes = dict(zip(SAMPLE_DIMS, (1, draws), strict=True))
    time = window.labels(points, unique=True)
    groups = {
        "prior": dataset_of(merged_coefficients(drawn), sizes),
        "prior_predictive": dataset_of({"y": fresh}, sizes, {"y": [time["time"]]}).assign_coords(time),
        "observed_data": xr.Dataset({"y": ("time", window.values[points])}, time),
    }
    tree = xr.DataTree.from_dict(groups)
    tree.attrs = {"note": note, "transform": posterior.settings["transform"] or "none"}
    return tree
