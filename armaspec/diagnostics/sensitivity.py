"""How much the spectrum depends on the prior, without fitting again."""

import numpy as np

from armaspec.diagnostics.posterior import Posterior
from armaspec.diagnostics.predictive import log_prior
from armaspec.priors import as_prior

RIVALS = ("jeffreys", "superharmonic", "reference")
GRID, DRAWS = 128, 4000
SENSITIVE = 0.5


def prior_shifts(posterior: Posterior) -> dict[str, float]:
    """How far the log spectrum would move under each rival prior, in posterior standard deviations.

    To first order a posterior mean moves by its covariance with the log ratio of the priors. The result is
    the root mean square of that over frequency. The weights of orders are held fixed.
    """
    posterior = posterior.thinned(DRAWS)
    logs = np.log(posterior.density(np.pi * (np.arange(GRID) + 0.5) / GRID))
    logs = (logs - logs.mean(axis=1, keepdims=True)) / logs.std(axis=1, keepdims=True)
    own = log_prior(posterior)
    ratios = {
        name: log_prior(posterior, as_prior(name)) - own
        for name in RIVALS
        if name != posterior.settings["prior"]
    }
    return {name: float(np.sqrt(np.mean((logs @ ratio / len(ratio)) ** 2))) for name, ratio in ratios.items()}
