"""The series' own power by frequency, as its fitted spectrum times the power of its innovations.

Whitening first keeps a steep spectrum from leaking, and makes each cell a χ² over its degrees of freedom.
"""

from typing import NamedTuple

import numpy as np

from armaspec.diagnostics.departures.cosines import even_starts, spectrum_cells
from armaspec.diagnostics.innovations import innovations
from armaspec.diagnostics.memory import once_per_posterior
from armaspec.diagnostics.widening import widening
from armaspec.results.posterior import Posterior
from armaspec.results.tree import one_sided_density
from armaspec.types import Array

# Within one of this many cells a spectrum counts as constant.
MAX_CELLS = 4096


class Power(NamedTuple):
    """By cell, without frequency 0: the innovations' mean power, and the log density that whitened them."""

    omega: Array
    whitened: Array
    dof: Array
    log_density: Array


@once_per_posterior
def series_power(posterior: Posterior) -> Power:
    """The density is per cycle per sample. Bursts of volatility lower the degrees of freedom."""
    own = innovations(posterior)
    cells = spectrum_cells(own.values, own.segments)
    count = len(cells.power)
    starts = 1 + even_starts(count - 1, min(count - 1, MAX_CELLS))
    omega = np.pi * (starts + (np.diff(starts, append=count) - 1) / 2) / count
    dof = np.add.reduceat(cells.dof, starts)
    whitened = np.add.reduceat(cells.power, starts) / dof
    density = one_sided_density(own.processes.gain(omega), np.array(own.sigma), fs=1.0)
    return Power(omega, whitened, dof / widening(posterior).clustering, np.log(density).mean(axis=1))
