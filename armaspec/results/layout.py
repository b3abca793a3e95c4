"""The draws of several models, merged into the variables of one group."""

import numpy as np
import pandas as pd
import xarray as xr

from armaspec.process.families import Specification
from armaspec.results.components import has_coefficients
from armaspec.types import Array


def merged(parts: list[tuple[Array, dict[str, Array]]]) -> dict[str, Array]:
    """From each model's places and its named (draw,) or (draw, column) arrays. What one lacks is 0."""
    count = sum(len(places) for places, _ in parts)
    variables = {}
    for name in dict.fromkeys(name for _, named in parts for name in named):
        holders = [(places, named[name]) for places, named in parts if name in named]
        widest = max(values.shape[1:] for _, values in holders)
        variables[name] = np.zeros((count, *widest), np.result_type(*(values for _, values in holders)))
        for places, values in holders:
            variables[name].reshape(count, -1)[places, : values[0].size] = values.reshape(len(places), -1)
    return variables


def merged_coefficients(parts: list[tuple[Array, Specification, Array]]) -> dict[str, Array]:
    """From each model's places and ``pacf``: 0 beyond a draw's order, and NaN in a family that has none."""
    variables = merged([(places, specification.coefficients(pacf)) for places, specification, pacf in parts])
    for places, specification, _ in parts:
        if not has_coefficients(specification):
            for values in variables.values():
                values[places] = np.nan
    return variables


def dataset_of(
    variables: dict[str, Array], sizes: dict[str, int], columns: dict[str, list[pd.Index]] | None = None
) -> xr.Dataset:
    """With the rows spread over the dimensions in ``sizes``, and without the variables that are empty.

    A matrix's columns are lags, unless ``columns`` has named indexes to spread them over.
    """
    coordinates = {dim: np.arange(size) for dim, size in sizes.items()}
    labelled = {}
    for name, values in variables.items():
        if values.size == 0:
            continue
        lags = [pd.Index(np.arange(1, width + 1), name=f"{name}_lag") for width in values.shape[1:]]
        axes = {str(labels.name): labels.to_numpy() for labels in (columns or {}).get(name, lags)}
        coordinates |= axes
        labelled[name] = ([*sizes, *axes], values.reshape(*sizes.values(), *map(len, axes.values())))
    return xr.Dataset(labelled, coordinates)
