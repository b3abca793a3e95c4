"""One order of an average, as the tree of a fit of its own."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from armaspec.errors import InputError
from armaspec.process.differencing import Differencing
from armaspec.process.families import Arma, SeasonalArma, Specification
from armaspec.results.components import Component, has_coefficients
from armaspec.results.posterior import Posterior, Stream, joined_pacf
from armaspec.results.tree import build_tree
from armaspec.validation import whole

# Fewer in a chain, and ArviZ computes no R-hat.
MIN_DRAWS_IN_A_CHAIN = 4
ADDED_BY_THE_TREE = ("component", "p", "q")


def sizes_of(specification: Specification) -> tuple[int, int, int, int]:
    """p, q, and the seasonal P and Q, which are 0 without a season."""
    ordinary = specification.pairs[0]
    seasonal = specification.seasonal_pair
    return ordinary.p, ordinary.q, seasonal.p, seasonal.q


def arma_of(p: int, q: int, seasonal_p: int, seasonal_q: int, period: int) -> Specification:
    """The model of these sizes, which is a plain ARMA model if the seasonal ones are 0."""
    return SeasonalArma(p, q, seasonal_p, seasonal_q, period) if seasonal_p or seasonal_q else Arma(p, q)


def candidate_models(posterior: Posterior, orders: pd.DataFrame) -> list[Specification | None]:
    """A model for each row of ``orders``.

    A row with several components takes its heaviest. None stands for one that its row alone does not
    describe, and that was not sampled.
    """
    lightest_first = sorted(posterior.components, key=lambda component: component.weight)
    sampled = {component.specification.label: component.specification for component in lightest_first}
    period = round(posterior.mean_model.period or posterior.differencing.period)
    models = []
    for row in orders.itertuples():
        by_sizes = arma_of(int(row.p), int(row.q), int(row.seasonal_p), int(row.seasonal_q), period)
        models.append(sampled.get(row.label, by_sizes if by_sizes.label == row.label else None))
    return models


def order_settings(specification: Specification, differencing: Differencing) -> dict[str, Any]:
    """``order`` and ``seasonal_order``, as a fit of this model alone would have them."""
    p, q, seasonal_p, seasonal_q = sizes_of(specification)
    period = max(differencing.period, *(pair.stride for pair in specification.pairs))
    seasonal = [seasonal_p, differencing.seasonal, seasonal_q]
    return {
        "order": [p, differencing.ordinary, q] if has_coefficients(specification) else specification.family,
        "seasonal_order": [*seasonal, period] if any(seasonal) else None,
    }


def matching_components(posterior: Posterior, p: Any, q: Any, seasonal_p: Any, seasonal_q: Any) -> list[int]:
    """The indexes of the components of this order. ``p`` may instead name a family without coefficients."""
    wanted: Any
    if isinstance(p, str):
        wanted = p.strip().lower()
        name = f"The family {p!r}"
    else:
        sizes = {"p": p, "q": q, "seasonal_p": seasonal_p, "seasonal_q": seasonal_q}
        wanted = tuple(whole(size, label, 0) for label, size in sizes.items())
        name = f"The order ({p},{q})" + (f"({seasonal_p},{seasonal_q})" if seasonal_p or seasonal_q else "")
    models = [component.specification for component in posterior.components]
    keys = [sizes_of(model) if has_coefficients(model) else model.family for model in models]
    if wanted not in keys:
        sampled = ", ".join(dict.fromkeys(model.label for model in models))
        raise InputError(f"{name} was not sampled. Choose from {sampled}, or pass the order to fit.")
    return [index for index, key in enumerate(keys) if key == wanted]


def component_with_draws(posterior: Posterior, index: int) -> Component:
    """With its draws in the average, or those kept for a minor order if they are more."""
    tree = posterior.tree
    statistic_names = [str(name) for name in tree["sample_stats"].data_vars]
    statistics = {name: posterior.rows("sample_stats", name).ravel() for name in statistic_names}
    group = "partial_autocorrelations"
    stored = {str(name): posterior.rows(group, str(name)) for name in tree[group].data_vars}
    stored |= {"sigma": posterior.sigma, "beta": posterior.flat_beta}
    if "minor_orders" in tree.children:
        spare = {str(name): values.values for name, values in tree["minor_orders"].data_vars.items()}
        if np.sum(spare["component"] == index) > np.sum(statistics["component"] == index):
            statistics = {name: spare[name] for name in statistic_names if name in spare}
            stored = {"beta": np.empty((len(spare["sigma"]), 0))} | spare
    members = np.flatnonzero(statistics["component"] == index)
    description = posterior.components[index]
    return Component(
        pacf=joined_pacf(description.specification, stored, members),
        sigma=stored["sigma"][members],
        beta=stored["beta"][members],
        statistics={
            name: values[members] for name, values in statistics.items() if name not in ADDED_BY_THE_TREE
        },
        few_own=posterior.few_own,
        **description._asdict(),
    )


def selected_tree(posterior: Posterior, p: Any, q: Any, seasonal_p: Any, seasonal_q: Any) -> xr.DataTree:
    """The tree of `Fit.select`."""
    indexes = matching_components(posterior, p, q, seasonal_p, seasonal_q)
    if posterior.orders is None:
        return posterior.tree
    specification = posterior.components[indexes[0]].specification
    components = [component_with_draws(posterior, index) for index in indexes]
    components = [component for component in components if len(component.sigma)]
    count = sum(len(component.sigma) for component in components)
    if count < MIN_DRAWS_IN_A_CHAIN:
        raise InputError(
            f"This fit holds only {count} draws of {specification.label}. Pass the order to fit."
        )
    total_weight = sum(component.weight for component in components)
    components = [component._replace(weight=component.weight / total_weight) for component in components]
    chains = min(posterior.shape[0], count // MIN_DRAWS_IN_A_CHAIN)
    settings = posterior.settings | {"weighted_under": None}
    settings |= order_settings(specification, posterior.differencing)
    tree = build_tree(
        components,
        chains,
        count // chains,
        posterior.observations,
        posterior.mean_model,
        settings,
        orders=None,
        rng=posterior.generator(Stream.SELECT),
    )
    tree.attrs["versions"] = posterior.tree.attrs["versions"]
    return tree
