"""One posterior: a series, an order and a prior, as the data of the compiled model."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from armaspec.models.compiled import SETTINGS, address_table, compiled_logp
from armaspec.priors import Prior
from armaspec.process.arma import NO_MATRIX
from armaspec.process.kernels.callbacks import evaluate
from armaspec.process.kernels.density import LONGEST_MEMORY, VALUE_ONLY
from armaspec.process.kernels.resultants import log_resultants
from armaspec.process.lags import lag_products
from armaspec.process.polynomials import to_coefficients
from armaspec.series.regression import Standardised
from armaspec.types import Array


class Evaluation(NamedTuple):
    logp: Array
    factor: Array


def form_array(prior: Prior, p: int, q: int, n: int) -> Array:
    form = prior.form(p, q)
    return np.array([prior.lower_bounds(p, q, n), form.upper, form.lower], dtype=float)


def settings_array(prior: Prior, p: int, q: int, bridge: float = 0.0, d: int = 0, dof: int = 0) -> Array:
    form = prior.form(p, q)
    return np.array([p, d, dof, form.wall, form.cross, bridge, 0, 0], dtype=float)


@dataclass(frozen=True, eq=False)
class Target:
    """The log density of the free parameters x, or of z where ``affine`` gives x = shift + basis z.

    A ``bridge`` of some width fills in the wall where the prior vanishes. That density lies above the
    posterior everywhere, so rejection undoes it. ``longest_memory``, for searches only, rules out points
    whose MA roots are so near the unit circle that the likelihood is slow there.
    """

    data: Standardised
    lags: Array
    prior: Prior
    p: int
    q: int
    bridge: float = 0.0
    affine: Array | None = None
    longest_memory: int = 0

    @classmethod
    def of(cls, data: Standardised, prior: Prior, p: int, q: int) -> "Target":
        return cls(data, NO_MATRIX if data.has_gaps else lag_products(data.columns), prior, p, q)

    def with_(self, **changes: Any) -> "Target":
        return replace(self, **changes)

    @property
    def size(self) -> int:
        return self.p + self.q

    @property
    def has_wall(self) -> bool:
        return self.p > 0 and self.q > 0 and self.prior.form(self.p, self.q).wall > 0

    @cached_property
    def form(self) -> Array:
        return form_array(self.prior, self.p, self.q, self.data.observed - self.data.d)

    @cached_property
    def settings(self) -> Array:
        settings = settings_array(self.prior, self.p, self.q, self.bridge, self.data.d, self.data.dof)
        settings[LONGEST_MEMORY] = self.longest_memory
        return settings

    @cached_property
    def table(self) -> Array:
        """Holds addresses only: the arrays live as long as this target does."""
        affine = NO_MATRIX if self.affine is None else self.affine
        return address_table(self.settings, self.form, self.data.columns, self.lags, affine)

    @property
    def function(self) -> Any:
        term = self.prior.term
        return compiled_logp(self.data.has_gaps, (term, self.p, self.q) if term else None)

    def evaluate(self, points: Array) -> Evaluation:
        """The log density and the likelihood's factor at each row."""
        settings = self.settings.copy()
        settings[VALUE_ONLY] = 1
        logp, _, factor = self._run(points, settings)
        return Evaluation(logp, factor)

    def gradient(self, points: Array) -> Array:
        return self._run(points, self.settings)[1]

    def _run(self, points: Array, settings: Array) -> tuple[Array, Array, Array]:
        count, side = len(points), len(self.data.columns)
        logp, gradient, factor = np.empty(count), np.empty((count, self.size)), np.empty((count, side, side))
        table = self.table.copy()
        table[SETTINGS] = settings.ctypes.data
        evaluate(
            self.function.address, table, np.array(points, dtype=float, order="C"), gradient, logp, factor
        )
        return logp, gradient, factor

    def pacf(self, x: Array) -> Array:
        lower = self.form[0]
        return ((1 + lower) + (1 - lower) * np.tanh(x)) / 2

    def free(self, pacf: Array) -> Array:
        lower = self.form[0]
        return np.arctanh(np.clip((2 * pacf - (1 + lower)) / (1 - lower), -1 + 1e-15, 1 - 1e-15))

    def log_wall(self, x: Array) -> Array:
        """log W for each row of x: −inf where an AR and an MA root cancel, and at most 0."""
        ar, ma = to_coefficients(self.pacf(x), self.p)
        log_r, log_c = log_resultants(ar, -ma)
        return log_r - log_c
