"""Whether the logarithm of a series would suit the model better."""

import numpy as np

from armaspec.diagnostics.innovations import innovations
from armaspec.results.posterior import Posterior

# In log likelihood: beyond doubt, and in a long series also worth the change of scale.
MIN_GAIN = 8.0
MIN_GAIN_PER_POINT = 0.02
# A logarithm shrinks a high outlier too, but is no cure if it leaves tails this heavy.
MAX_KURTOSIS = 6.0


def logarithm_helps(posterior: Posterior) -> bool:
    """Box and Cox's comparison, with the fit's own predictions standing in for those of the logarithm."""
    own = innovations(posterior)
    known = ~np.isnan(own.values)
    values = posterior.observations.values[own.start :][known]
    if posterior.is_logarithm or not known.any() or np.nanmin(posterior.observations.values) <= 0:
        return False
    errors = own.sigma * own.known
    log_errors = np.log(values / np.maximum(values - errors, values.min()))
    log_errors -= log_errors.mean()
    if not log_errors.any():
        return False
    gain = np.log(errors.std() / log_errors.std()) - np.log(values).mean()
    kurtosis = np.mean(log_errors**4) / log_errors.var() ** 2
    return bool(gain > max(MIN_GAIN / len(values), MIN_GAIN_PER_POINT) and kurtosis < MAX_KURTOSIS)
