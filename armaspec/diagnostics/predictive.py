"""Trees for ArviZ's predictive checks, model comparison and prior sensitivity."""

import numpy as np
import xarray as xr

from armaspec.diagnostics import window as windows
from armaspec.diagnostics.sensitivity import log_prior
from armaspec.diagnostics.window import Budget, Window
from armaspec.process.batch import Task
from armaspec.process.kernels.terms import write_redrawn
from armaspec.results.posterior import Posterior, Stream
from armaspec.types import Seed

# 160 MB for each variable, and enough draws for Pareto smoothing.
BUDGET = Budget(max_values=20_000_000, max_seconds=10.0, min_draws=100)


def predictive_tree(posterior: Posterior, leave_one_out: bool, seed: Seed) -> xr.DataTree:
    """The result of `Fit.predictive`. It is of the series as it was modelled, so of its logarithm if any."""
    rng = posterior.generator(Stream.PREDICTIVE, seed)
    window = Window.bounded(posterior, BUDGET, Task.LEAVE_ONE_OUT if leave_one_out else Task.ONE_STEP)
    posterior = window.posterior
    law = windows.leave_one_out if leave_one_out else windows.one_step
    points = window.predictable(law)
    observed = window.values[points]
    fresh = np.empty((len(posterior), len(points)))
    log_densities = np.empty(fresh.shape)
    for batch in window.batches():
        laws = window.predicted(law, batch.processes, batch.series)
        batch.write_log_densities(laws, points, log_densities)
        if leave_one_out:
            noise = rng.standard_normal((len(batch.rows), len(points)))
            write_redrawn(
                observed, batch.series, *laws, batch.sigma.ravel(), noise, points, batch.rows, fresh
            )
        else:
            fresh[batch.rows] = window.replicates_of(batch, points, rng)
    labels = window.labels(points, unique=True)
    time = labels["time"]
    groups = {name: posterior.tree[name].to_dataset() for name in ("posterior", "sample_stats")} | {
        "posterior_predictive": xr.Dataset({"y": posterior.labelled(fresh, time=time)}, labels),
        "log_likelihood": xr.Dataset({"y": posterior.labelled(log_densities, time=time)}, labels),
        "observed_data": xr.Dataset({"y": ("time", observed)}, labels),
    }
    if not posterior.is_from_trace:
        groups["log_prior"] = xr.Dataset({"joint": posterior.labelled(log_prior(posterior))})
    tree = xr.DataTree(children={name: xr.DataTree(group) for name, group in groups.items()})
    tree.attrs = {
        "terms": "leave-one-out" if leave_one_out else "one step ahead",
        "thinning": window.note or "Nothing was thinned.",
        "transform": posterior.settings["transform"] or "none",
    }
    return tree
