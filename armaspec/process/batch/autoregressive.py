"""Long autoregressions, in the plain or the warped delay. They are never expanded into ``ar`` and ``ma``."""

import numpy as np

from armaspec.process import curves, moments
from armaspec.process.batch.base import Roots
from armaspec.process.batch.model import ModelProcesses, evenly_spaced, sharpest
from armaspec.process.differencing import Differencing
from armaspec.process.filtering import as_rows, quotient
from armaspec.process.laws.base import Laws, Task
from armaspec.process.laws.whitening import WhiteningLaws, whitening_seconds
from armaspec.process.polynomials import inverse_roots, largest_first
from armaspec.process.warp import memory, plain_roots, whitening_filter
from armaspec.types import Array

# Across gaps the past is felt beyond the filter's memory, but each further memory weakens it severalfold.
MEMORIES_ACROSS_GAPS = 16


class AutoregressiveProcesses(ModelProcesses):
    """The draws of one long autoregression."""

    def _filters(self, max_lag: int | None = None) -> Array:
        """Each draw's whitening filter."""
        return whitening_filter(self.polynomials.ar, self.specification.warp, max_lag)

    def _known_pacf(self) -> Array | None:
        """The partial autocorrelations of those filters, if they are at hand."""
        return None if self.specification.warp else as_rows(self.pacf)

    def _laws(self) -> Laws:
        return WhiteningLaws(as_rows(self._filters()), self._known_pacf())

    def _values_per_draw(self) -> int:
        return memory(self.specification.size, self.specification.warp)

    def _memory(self, limit: int) -> int:
        return self._values_per_draw()

    def _memory_across_gaps(self, memory: int) -> float:
        return MEMORIES_ACROSS_GAPS * memory

    def inverse_roots(self) -> Roots:
        warp = self.specification.warp
        poles = largest_first(plain_roots(inverse_roots(self.polynomials.ar), warp))
        return Roots(poles, np.full(poles.shape if warp else (len(self), 0), warp, complex))

    def sharp_features(self, *, typical: int = 5, sharpest_poles: int = 0, sharpest_zeros: int = 0) -> Array:
        chosen = np.unique(np.r_[evenly_spaced(typical, len(self)), sharpest(self.pacf, sharpest_poles)])
        # The warp takes the origin to the place of the zeros.
        roots = np.concatenate([[0j], *(curves.nearest_roots(ar) for ar in self.polynomials.ar[chosen])])
        return plain_roots(roots, self.specification.warp)

    def autocovariance(self, lags: int) -> Array:
        return moments.ar_autocovariance(self.pacf, self.specification.warp, lags)

    def impulse_response(self, steps: int) -> Array:
        return quotient(np.ones((len(self), 1)), self._filters(max_lag=steps), steps + 1)

    def work_per_draw(self, seen: Array, differencing: Differencing, task: Task = Task.ONE_STEP) -> float:
        return whitening_seconds(seen, self._values_per_draw(), differencing.degree, task)
