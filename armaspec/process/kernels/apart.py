"""The part of the prior that keeps a main factor A out of its slow factor's range of frequencies.

Without it a root near 1 could belong to either factor, and the posterior would be a long ridge along which
the spectrum does not change. A is flat over that range if A(1) is near A(m), where m is the slow warp in A's
delay. The weight is a normal curve in the logarithm of their ratio. It is at most 1 and is not normalised,
so it can only count against a slow factor.
"""

import numpy as np

from armaspec.compiled.caching import kernel
from armaspec.process.kernels.parameters import LogPrior
from armaspec.types import Vector

# A root five times as far from 1 as the slow warp costs half a log unit, and one as far costs six.
SPREAD = 0.2


@kernel
def log_apart(pacf: Vector, main_order: int, relative_warp: float) -> LogPrior:
    """By Levinson's recursion at the single point m."""
    # At m: each order's mirrored polynomial over the polynomial itself, times m.
    mirrored = np.empty(main_order + 1)
    mirrored[0] = relative_warp
    log_ratio = 0.0
    for k in range(main_order):
        step = 1 - pacf[k] * mirrored[k]
        log_ratio += np.log((1 - pacf[k]) / step)
        mirrored[k + 1] = relative_warp * (mirrored[k] - pacf[k]) / step

    ratio_bar = -log_ratio / SPREAD**2
    pacf_bar = np.zeros(len(pacf))
    mirrored_bar = 0.0
    for k in range(main_order - 1, -1, -1):
        step = 1 - pacf[k] * mirrored[k]
        step_bar = -(ratio_bar + mirrored_bar * mirrored[k + 1]) / step
        difference_bar = mirrored_bar * relative_warp / step
        pacf_bar[k] = -ratio_bar / (1 - pacf[k]) - step_bar * mirrored[k] - difference_bar
        mirrored_bar = difference_bar - step_bar * pacf[k]
    return LogPrior(-((log_ratio / SPREAD) ** 2) / 2, pacf_bar)
