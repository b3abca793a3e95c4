"""The prior's density at the draws, and how much the spectrum depends on it."""

import numpy as np

from armaspec.priors import Prior, as_prior
from armaspec.priors.density import log_prior_of
from armaspec.process.grids import midpoints
from armaspec.results.posterior import Part, Posterior
from armaspec.types import Array

RIVALS = ("jeffreys", "superharmonic", "reference")
# Enough for a root mean square to two digits.
FREQUENCIES = 128
MAX_DRAWS = 4000
# In posterior standard deviations: a smaller shift leaves a 90% band covering over 85%.
SENSITIVE = 0.5


def log_prior_in(posterior: Posterior, part: Part, rival: Prior | None) -> Array:
    """Of the coefficients of one component, under the fit's prior or a rival."""
    if part.specification.own_prior is not None:
        # No named prior bears on this family, so any will do.
        return log_prior_of(part.specification, as_prior(RIVALS[0]), part.pacf)
    stored = posterior.rows("sample_stats", "log_prior").ravel()
    if rival is None and stored.size:
        return stored[part.members]
    return log_prior_of(part.specification, rival or as_prior(posterior.settings["prior"]), part.pacf)


def log_prior(posterior: Posterior, rival: Prior | None = None) -> Array:
    """The joint density of the coefficients, β and σ, within each draw's component and up to a constant."""
    joint = -np.log(posterior.sigma)
    for part in posterior.parts:
        joint[part.members] += log_prior_in(posterior, part, rival)
        if len(posterior.components) > 1:
            # Each component's constant is arbitrary. Centring keeps it from moving weight between them.
            joint[part.members] -= joint[part.members].mean()
    return joint


def prior_shifts(posterior: Posterior) -> dict[str, float]:
    """How far the log spectrum would move under each rival prior, in posterior standard deviations.

    To first order a posterior mean moves by its covariance with the log ratio of the priors. The result is
    the root mean square of that over frequency. The weights of the components are held fixed.
    """
    posterior = posterior.thinned(MAX_DRAWS)
    logs = np.log(posterior.density(midpoints(FREQUENCIES)))
    logs = (logs - logs.mean(axis=1, keepdims=True)) / logs.std(axis=1, keepdims=True)
    own = log_prior(posterior)
    shifts = {}
    for name in RIVALS:
        if name != posterior.settings["prior"]:
            covariance = logs @ (log_prior(posterior, as_prior(name)) - own) / len(posterior)
            shifts[name] = float(np.sqrt(np.mean(covariance**2)))
    return shifts
