"""A few hundred draws of the log spectrum on the default grid, from which peaks and slopes are read."""

from typing import NamedTuple

import numpy as np

from armaspec.diagnostics.frequencies import angular, default_frequencies
from armaspec.diagnostics.memory import once_per_posterior
from armaspec.diagnostics.widening import Widener
from armaspec.process.batch.model import evenly_spaced
from armaspec.results.posterior import Posterior
from armaspec.results.tree import one_sided_density
from armaspec.types import Array

# These give a standard deviation to 3%, and the ends of a 90% interval to a tenth of one.
MAX_DRAWS = 600


class LogCurves(NamedTuple):
    """The log background per cycle per sample, of shape (frequency, draw), widened if that is called for."""

    omega: Array
    logs: Array
    mean: Array


@once_per_posterior
def log_curves(posterior: Posterior) -> LogCurves:
    """Of this fit."""
    omega = angular(default_frequencies(posterior), posterior.axis)
    rows = evenly_spaced(min(MAX_DRAWS, len(posterior)), len(posterior))
    logs = np.log(
        one_sided_density(posterior.processes.take(rows).gain(omega), posterior.sigma[rows], fs=1.0)
    )
    if (widener := Widener.of(posterior, rows)) is not None:
        logs = widener.widen_logs(logs)
    return LogCurves(omega, logs, logs.mean(axis=1))
