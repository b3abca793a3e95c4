"""The likelihood of no data, with which a compiled model gives its prior alone."""

import numpy as np

from armaspec.compiled.caching import kernel
from armaspec.process.kernels.projection import Marginal
from armaspec.types import Vector


@kernel
def no_marginal(pacf: Vector, shared: int) -> Marginal:
    """Its factor has this many columns."""
    return Marginal(0.0, np.zeros(len(pacf)), np.zeros((shared, shared)))
