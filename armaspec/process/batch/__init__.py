"""Batches of processes: all that diagnostics know of the draws of any family, or of a mixture of them."""

import numpy as np

from armaspec.process.batch.autoregressive import AutoregressiveProcesses
from armaspec.process.batch.base import Peak, Processes, Roots
from armaspec.process.batch.mixture import mixed
from armaspec.process.batch.product import ProductProcesses
from armaspec.process.batch.rational import RationalProcesses
from armaspec.process.families import Flexible, Specification
from armaspec.process.kernels.ladder import MAX_PACF
from armaspec.process.laws.base import Forecast, Normal, Task
from armaspec.process.laws.whitening import is_long_autoregression
from armaspec.types import Array

__all__ = ["Forecast", "Normal", "Peak", "Processes", "Roots", "Task", "mixed", "processes_of"]


def processes_of(specification: Specification, pacf: Array) -> Processes:
    """The processes of one model, for ``pacf`` of shape (draw, size)."""
    # A draw far out in its free parameter can round to ±1.
    pacf = np.clip(np.asarray(pacf, dtype=float), -MAX_PACF, MAX_PACF)
    if isinstance(specification, Flexible) and specification.local_factors:
        return ProductProcesses.of(specification, pacf)
    kind = AutoregressiveProcesses if is_long_autoregression(specification) else RationalProcesses
    return kind(specification, pacf, specification.polynomials(pacf))
