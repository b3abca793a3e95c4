"""Draws, data and settings as one DataTree. This layout is the saved format.

=========================  ==================================================================================
attributes                 ``armaspec_format``, ``name``, and JSON ``settings``, ``time_axis``, ``versions``
posterior                  the draws that users read
partial_autocorrelations   the parameters of each draw's process, 0 beyond its sizes
sample_stats               each draw's ``component``, ``p`` and ``q``, and the sampler's statistics
observed_data              ``y`` with its gaps, and segments end to end; logarithms under a transform
constant_data              ``exog``
orders                     the table of candidates
minor_orders               more draws of the orders that have few in the average, for `Fit.select`
segment_coefficients       a few draws of the segments' own coefficients, if they are too many for all
=========================  ==================================================================================

Readers ignore groups and settings that they do not know, so either can be added within a format.
"""

import json
from collections import Counter
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from math import ceil
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from armaspec.process.batch import processes_of
from armaspec.results.components import Component, stored_sizes, to_settings
from armaspec.results.layout import dataset_of, merged, merged_coefficients
from armaspec.series import Observations, TimeAxis
from armaspec.series.mean import MeanModel
from armaspec.types import Array
from armaspec.version import __version__

FORMAT_VERSION = 2
SAMPLE_DIMS = ("chain", "draw")
FEW_OWN = "segment_coefficients"
# In cycles per sample: few enough for a pair plot, and closer together at the low end, where spectra vary.
SHOWN_FREQUENCIES = np.array([0.01, 0.05, 0.125, 0.25, 0.4])
# What every sampled order has at least, and enough for a 90% interval.
MIN_DRAWS_OF_AN_ORDER = 200


class Placed(NamedTuple):
    """A component with one draw for each of its places among the rows of a group."""

    places: Array
    component: Component


def one_sided_density(gain: Array, sigma: Array, fs: float) -> Array:
    """2σ² × gain / fs, whose integral from 0 to fs/2 is the variance. Draws take the last axis."""
    return gain * (2 * sigma**2 / fs)


def time_coordinate(axis: TimeAxis, index: pd.Index | None = None) -> pd.Index:
    """The axis' times, or some of its future ones, as the coordinate ``time``."""
    return axis.coordinate(index).rename("time")


def time_labels(observations: Observations, positions: Array | slice = slice(None)) -> dict[str, Any]:
    """The coordinates of these positions: ``time``, and for segments also ``segment``, counted from 0."""
    labels: dict[str, Any] = {"time": time_coordinate(observations.axis)[positions]}
    if len(starts := observations.segment_starts) > 1:
        numbers = np.repeat(np.arange(len(starts)), np.diff([*starts, len(observations.values)]))
        labels["segment"] = ("time", numbers[positions])
    return labels


@cache
def library_versions() -> dict[str, str]:
    """Of the libraries on which the draws depend."""
    libraries = ("pymc", "pytensor", "nutpie", "numba", "numpy")
    return {"armaspec": __version__} | {name: version(name) for name in libraries}


def build_tree(
    components: list[Component],
    chains: int,
    draws: int,
    observations: Observations,
    mean_model: MeanModel,
    settings: dict[str, Any],
    orders: pd.DataFrame | None,
    rng: np.random.Generator,
) -> xr.DataTree:
    """A sample of ``chains`` × ``draws`` from the mixture of the components, with all that describes it.

    The components are interleaved at random, each in its own sequence and in proportion to its weight.
    ``settings`` holds order, seasonal_order, prior, weighted_under, seed and transform.
    """
    total = chains * draws
    weights = np.array([component.weight for component in components])
    evenly_spaced = (np.arange(total) + rng.random()) / total
    owners = np.searchsorted(np.cumsum(weights / weights.sum())[:-1], evenly_spaced)
    owners = rng.permutation(owners).reshape(chains, draws)
    return arranged_tree(components, owners, observations, mean_model, settings, orders)


def arranged_tree(
    components: list[Component],
    owners: Array,
    observations: Observations,
    mean_model: MeanModel,
    settings: dict[str, Any],
    orders: pd.DataFrame | None,
) -> xr.DataTree:
    """Like `build_tree`, given the index of the component of each (chain, draw)."""
    placed = place(components, owners)
    sizes = dict(zip(SAMPLE_DIMS, owners.shape, strict=True))
    fs = observations.axis.fs
    variables = {} if orders is None else gather(placed, lambda own: log_spectrum(own, fs))
    variables |= gather(placed, lambda own: scale_and_mean(own, observations, mean_model))
    variables |= merged_coefficients([(places, own.specification, own.pacf) for places, own in placed])
    columns = {"log_spectrum": [pd.Index(SHOWN_FREQUENCIES * fs, name="freq")]}
    columns |= regression_labels(observations, mean_model)
    groups = {
        "posterior": dataset_of(variables, sizes, columns),
        "sample_stats": dataset_of({"component": owners.ravel()} | gather(placed, statistics), sizes),
        "partial_autocorrelations": dataset_of(gather(placed, named_pacf), sizes),
        **data_groups(observations),
    }
    if (few_own := max(components, key=lambda component: component.weight).few_own) is not None:
        groups[FEW_OWN] = few_own_group(few_own, observations, mean_model)
    if orders is not None:
        groups["orders"] = xr.Dataset({name: ("candidate", orders[name].to_numpy()) for name in orders})
        groups |= minor_orders(components, owners)
    described = settings | {"mean_model": mean_model.to_record()} | to_settings(components)
    attributes = {
        "armaspec_format": FORMAT_VERSION,
        "name": observations.name,
        "settings": json.dumps(described, default=lambda number: number.item()),
        "time_axis": observations.axis.to_json(),
        "versions": json.dumps(library_versions()),
    }
    children = {name: xr.DataTree(dataset) for name, dataset in groups.items()}
    return xr.DataTree(xr.Dataset(attrs=attributes), children)


def place(components: list[Component], owners: Array) -> list[Placed]:
    """Each component that owns a place, with a draw for each of them."""
    placed = []
    for index in np.unique(owners):
        places = np.flatnonzero(owners == index)
        placed.append(Placed(places, components[index].resampled(len(places))))
    return placed


def gather(placed: list[Placed], named: Callable[[Component], dict[str, Array]]) -> dict[str, Array]:
    """Each component's named draws, put in their places."""
    return merged([(places, named(component)) for places, component in placed])


def scale_and_mean(
    component: Component, observations: Observations, mean_model: MeanModel
) -> dict[str, Array]:
    """``sigma``, ``mean`` if there is one, and the other regressors' ``beta``.

    Segments each have a ``mean``. They share ``beta``, and their other coefficients are ``segment_beta``.
    """
    means = int(mean_model.has_mean)
    count = len(observations.segment_starts)
    if count == 1:
        mean = {"mean": component.beta[:, 0]} if means else {}
        return {"sigma": component.sigma} | mean | {"beta": component.beta[:, means:]}
    shared, own = np.split(component.beta, [len(observations.exog_names)], axis=1)
    own = own.reshape(len(own), count, own.shape[1] // count)
    return {
        "sigma": component.sigma,
        "mean": own[..., :means].reshape(len(own), -1),
        "beta": shared,
        "segment_beta": own[..., means:].reshape(len(own), -1),
    }


def regression_labels(observations: Observations, mean_model: MeanModel) -> dict[str, list[pd.Index]]:
    """Of the axes of the variables of `scale_and_mean`."""
    means = int(mean_model.has_mean)
    if len(observations.segment_starts) == 1:
        names = mean_model.names(observations.exog_names)[means:]
        return {"beta": [pd.Index(names, dtype=object, name="regressor")]}
    segment = pd.RangeIndex(len(observations.segment_starts), name="segment")
    return {
        "mean": [segment],
        "beta": [pd.Index(observations.exog_names, dtype=object, name="regressor")],
        "segment_beta": [segment, pd.Index(mean_model.names(())[means:], dtype=object, name="term")],
    }


def named_pacf(component: Component) -> dict[str, Array]:
    """The partial autocorrelations of each polynomial."""
    sizes = stored_sizes(component.specification)
    parts = np.split(component.pacf, np.cumsum(list(sizes.values()), dtype=int), axis=1)
    return dict(zip(sizes, parts, strict=False))


def statistics(component: Component) -> dict[str, Array]:
    """Each draw's order, and the sampler's statistics."""
    p, q = component.specification.order
    count = len(component.sigma)
    return {"p": np.full(count, p), "q": np.full(count, q)} | component.statistics


def log_spectrum(component: Component, fs: float) -> dict[str, Array]:
    """Unlike a coefficient, this means the same in every draw of an average. It leaves out the lines."""
    gain = processes_of(component.specification, component.pacf).gain(2 * np.pi * SHOWN_FREQUENCIES)
    return {"log_spectrum": np.log(one_sided_density(gain, component.sigma, fs)).T}


def data_groups(observations: Observations) -> dict[str, xr.Dataset]:
    """``observed_data``, and ``constant_data`` if there are regressors."""
    time = time_labels(observations)
    groups = {"observed_data": xr.Dataset({"y": ("time", observations.values)}, time)}
    if observations.exog_names:
        columns = {"column": np.array(observations.exog_names, dtype=object)}
        exog = (("time", "column"), observations.exog)
        groups["constant_data"] = xr.Dataset({"exog": exog}, time | columns)
    return groups


def few_own_group(few_own: Array, observations: Observations, mean_model: MeanModel) -> xr.Dataset:
    """Each segment's ``coefficient`` of each term, and the shared ``beta`` of the same draws."""
    shared, own = np.split(few_own, [len(observations.exog_names)], axis=1)
    labels = regression_labels(observations, mean_model)
    terms = pd.Index(mean_model.names(()), dtype=object, name="term")
    labels["coefficient"] = [*labels["mean"], terms]
    return dataset_of({"coefficient": own, "beta": shared}, {"row": len(own)}, labels)


def minor_orders(components: list[Component], owners: Array) -> dict[str, xr.Dataset]:
    """The group of that name, if an order has too few draws in the average to be read alone."""
    drawn: Counter[str] = Counter()
    weights: dict[str, float] = {}
    for index, component in enumerate(components):
        label = component.specification.label
        drawn[label] += int(np.count_nonzero(owners == index))
        weights[label] = weights.get(label, 0.0) + component.weight
    counts = np.zeros(len(components), int)
    for index, component in enumerate(components):
        label = component.specification.label
        if drawn[label] < MIN_DRAWS_OF_AN_ORDER and component.weight > 0:
            wanted = ceil(MIN_DRAWS_OF_AN_ORDER * (component.weight / weights[label]))
            counts[index] = min(wanted, len(component.sigma))
    if not counts.any():
        return {}
    spare_owners = np.repeat(np.arange(len(components)), counts)
    placed = place(components, spare_owners)
    variables = gather(placed, lambda own: {"sigma": own.sigma, "beta": own.beta} | named_pacf(own))
    variables |= {"component": spare_owners} | gather(placed, statistics)
    columns = {"beta": [pd.RangeIndex(variables["beta"].shape[1], name="regressor")]}
    return {"minor_orders": dataset_of(variables, {"row": len(spare_owners)}, columns)}
