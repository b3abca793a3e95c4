"""Draws, data and settings as one DataTree. This layout is the saved format."""

import json
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from armaspec.models.sampling import Sample
from armaspec.priors.density import log_density_at
from armaspec.process.polynomials import to_coefficients
from armaspec.series import Observations
from armaspec.series.regression import Structure
from armaspec.types import Array
from armaspec.version import __version__

FORMAT_VERSION = 1
SAMPLE_DIMS = ("chain", "draw")


@cache
def library_versions() -> dict[str, str]:
    libraries = ("pymc", "pytensor", "nutpie", "numba", "numpy")
    return {"armaspec": __version__} | {name: version(name) for name in libraries}


def flatten(sample: Sample, with_log_prior: bool) -> dict[str, Array]:
    """One row for each draw."""
    target, count = sample.target, sample.sigma.size
    pacf = sample.pacf.reshape(count, target.size)
    rows = {
        "ar_pacf": pacf[:, : target.p],
        "ma_pacf": pacf[:, target.p :],
        "sigma": sample.sigma.ravel(),
        "beta": sample.beta.reshape(count, -1),
        "p": np.full(count, target.p),
        "q": np.full(count, target.q),
    }
    if with_log_prior:
        rows["log_prior"] = log_density_at(target.prior, pacf, target.p)
    return rows | {name: values.ravel() for name, values in sample.statistics.items()}


def mix(
    parts: list[dict[str, Array]], weights: Array, total: int, rng: np.random.Generator
) -> dict[str, Array]:
    """Interleave the orders' draws at random, each in its own sequence. A coefficient that one lacks is 0."""
    owners = np.searchsorted(
        np.cumsum(weights / weights.sum())[:-1], (np.arange(total) + rng.random()) / total
    )
    owners, mixed = rng.permutation(owners), {}
    present = {index: parts[index] for index in np.unique(owners)}
    for name in dict.fromkeys(name for part in present.values() for name in part):
        holders = {index: part[name] for index, part in present.items() if name in part}
        widest = max(holders.values(), key=lambda values: values.shape[1:])
        mixed[name] = np.zeros((total, *widest.shape[1:]), widest.dtype)
        for index, values in holders.items():
            slots = np.flatnonzero(owners == index)
            picked = values[np.linspace(0, len(values) - 1, len(slots)).round().astype(int)]
            mixed[name].reshape(total, -1)[slots, : picked[0].size] = picked.reshape(len(slots), -1)
    return mixed


def build_tree(
    rows: dict[str, Array],
    chains: int,
    observations: Observations,
    structure: Structure,
    settings: dict[str, Any],
    orders: pd.DataFrame | None,
) -> xr.DataTree:
    draws = len(rows["sigma"]) // chains
    rest = {name: values.reshape(chains, draws, *values.shape[1:]) for name, values in rows.items()}
    ar_pacf, ma_pacf, sigma, beta = (rest.pop(name) for name in ("ar_pacf", "ma_pacf", "sigma", "beta"))
    ar, ma = to_coefficients(np.concatenate([ar_pacf, ma_pacf], axis=-1), ar_pacf.shape[-1])
    names, has_mean = structure.names(observations.exog_names), int(structure.trend != "n")
    labels = {
        "chain": np.arange(chains),
        "draw": np.arange(draws),
        "ar_lag": np.arange(1, ar.shape[-1] + 1),
        "ma_lag": np.arange(1, ma.shape[-1] + 1),
        "regressor": np.array(names[has_mean:], dtype=object),
    }

    def group(**variables: tuple[Any, ...]) -> xr.Dataset:
        kept = {name: ((*SAMPLE_DIMS, *dims), v) for name, (v, *dims) in variables.items() if v.size}
        used = {*SAMPLE_DIMS, *(dim for dims, _ in kept.values() for dim in dims)}
        return xr.Dataset(kept, {dim: values for dim, values in labels.items() if dim in used})

    time = {"time": observations.axis.coordinate().rename("time")}
    mean = beta[..., 0] if has_mean else beta[..., :0]
    groups = {
        "posterior": group(
            ar=(ar, "ar_lag"),
            ma=(ma, "ma_lag"),
            sigma=(sigma,),
            mean=(mean,),
            beta=(beta[..., has_mean:], "regressor"),
        ),
        "sample_stats": group(**{name: (values,) for name, values in rest.items()}),
        "partial_autocorrelations": group(ar=(ar_pacf, "ar_lag"), ma=(ma_pacf, "ma_lag")),
        "observed_data": xr.Dataset({"y": ("time", observations.values)}, time),
    }
    if observations.exog_names:
        columns = {"column": np.array(observations.exog_names, dtype=object)}
        groups["constant_data"] = xr.Dataset(
            {"exog": (("time", "column"), observations.exog)}, time | columns
        )
    if orders is not None:
        groups["orders"] = xr.Dataset({name: ("candidate", orders[name].to_numpy()) for name in orders})
    attributes = {
        "armaspec_format": FORMAT_VERSION,
        "name": observations.name,
        "settings": json.dumps(settings),
        "time_axis": observations.axis.to_json(),
        "versions": json.dumps(library_versions()),
    }
    children = {name: xr.DataTree(dataset) for name, dataset in groups.items()}
    return xr.DataTree(xr.Dataset(attrs=attributes), children)
