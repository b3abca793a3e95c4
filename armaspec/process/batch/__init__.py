"""Batches of processes: all that diagnostics know of the draws of any family, or of a mixture of them."""

import numpy as np

from armaspec.process.batch.base import Forecast, Normal, Peak, Processes, Roots
from armaspec.process.batch.mixture import mixed
from armaspec.process.batch.rational import RationalProcesses
from armaspec.process.families import Specification
from armaspec.types import Array

__all__ = ["Forecast", "Normal", "Peak", "Processes", "Roots", "mixed", "processes_of"]


def processes_of(specification: Specification, pacf: Array) -> Processes:
    """The processes of one model, for ``pacf`` of shape (draw, size)."""
    return RationalProcesses(specification, np.ascontiguousarray(pacf, dtype=float))
