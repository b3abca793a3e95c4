"""The likelihood of one series, with σ and the regression coefficients integrated out.

The choice of kernel is made here, once.
"""

import threading
from abc import ABC, abstractmethod
from functools import cached_property
from math import lgamma
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from armaspec.errors import InputError
from armaspec.models.pilot import Burg, burg, observed_series
from armaspec.process.families import Specification
from armaspec.process.kernels.autoregression import autoregression_marginal
from armaspec.process.kernels.marginal import complete_marginal
from armaspec.process.kernels.product import product_marginal
from armaspec.process.lags import lag_products
from armaspec.process.local import layout_arrays, tables_of
from armaspec.process.product_sums import ProductSums
from armaspec.process.sums import WarpedSums
from armaspec.process.warp import memory, memory_of
from armaspec.sampling.density import Evaluation
from armaspec.series.regression import Standardised
from armaspec.types import Array, Matrix, Vector

if TYPE_CHECKING:
    from armaspec.models.target import Target

# Lag products are kept up to this lag, and to this many values over all pairs of columns.
MAX_LAGS = 2**16
MAX_LAG_VALUES = 2**24
# Beyond this, lag products leave a plain autoregression's likelihood too few digits, and it is filtered.
MAX_CONDITION = 1e9
# A warped one cannot be filtered cheaply, so its spectrum is floored this far below the variance.
NOISE_FLOOR = 1e-13
# As a share of the variance. Below it a partial autocorrelation cannot be told from ±1.
MIN_NOISE = 1e-14
# The orders of the pilot, and of the sums first computed: those of the default candidates.
USUAL_ORDER = 40
# The flexible family's search goes on to longer memories, so its lag products reach this many times as far.
LAG_ROOM = 4
# A mean, three lines and the series. So many columns make a flexible member only twice as dear as two do.
MAX_CHEAP_COLUMNS = 11


class Bound(NamedTuple):
    """A kernel, and its arguments that come from the data."""

    kernel: Any
    arrays: dict[str, Array]


class ScaleAndMean(NamedTuple):
    """For each draw: σ and the regression coefficients."""

    sigma: Vector
    beta: Matrix


class Likelihood(ABC):
    """``stand_in`` is the likelihood of a similar series that is cheaper to evaluate, if there is one."""

    def __init__(self, data: Standardised, stand_in: "CompleteLikelihood | None" = None) -> None:
        self.data = data
        self.stand_in = stand_in

    @abstractmethod
    def bound(self, specification: Specification) -> Bound | None:
        """The kernel that gives the value and the gradient for this model, if any does."""

    def is_cheap_for(self, specification: Specification) -> bool:
        """Whether the stand-in would save this model too little to be worth its correction."""
        return False

    def evaluate(self, target: "Target", points: Matrix) -> Evaluation:
        """The posterior's values alone, for which there may be a quicker way than the kernel."""
        return target.evaluate_by_kernel(points)

    @cached_property
    def pilot(self) -> Burg:
        """A rough autoregression."""
        return burg(observed_series(self.data), USUAL_ORDER)

    @property
    def log_constant(self) -> float:
        """What the kernels leave out of the marginal likelihood: constants, and the scale of the data."""
        half = self.data.dof / 2
        scales = np.log(np.diag(self.data.transform))
        return float(
            lgamma(half) - half * np.log(np.pi) - np.log(2) + scales[:-1].sum() + 2 * half * scales[-1]
        )

    def draw_scale_and_mean(self, factors: Array, rng: np.random.Generator) -> ScaleAndMean:
        """Exact draws, in the data's own units, given each draw's factor."""
        dof = self.data.dof
        squares = factors[:, -1, -1]
        if np.median(squares) < MIN_NOISE * dof:
            raise noise_free()
        sigma = np.sqrt(squares / rng.chisquare(dof, len(factors)))
        return ScaleAndMean(*self.data.original_scale(sigma, draw_slopes(factors, sigma, rng)))

    def renewed_for(
        self, specification: Specification, pacf: Vector, rng: np.random.Generator
    ) -> "Likelihood | None":
        """The same with a stand-in drawn under this model, if a rough one would miss its memory."""
        return None

    def with_own_coefficients(
        self, specification: Specification, pacf: Matrix, drawn: ScaleAndMean, rng: np.random.Generator
    ) -> tuple[Matrix, Array | None]:
        """The ``beta`` and ``few_own`` of a `Component`, which hold each segment's own coefficients."""
        return drawn.beta, None


def draw_slopes(factors: Array, sigma: Vector, rng: np.random.Generator) -> Matrix:
    """The coefficients of the standardised regressors, given each draw's factor and σ."""
    pivots = np.diagonal(factors, axis1=1, axis2=2)[:, :-1]
    noise = sigma[:, None] * rng.standard_normal(pivots.shape) / np.sqrt(pivots)
    return noise + np.vecmat(noise, np.tril(factors[:, :-1, :-1], -1)) - factors[:, -1, :-1]


def max_lags(data: Standardised) -> int:
    """How far lag products reach."""
    count = len(data.columns)
    return min(MAX_LAGS, MAX_LAG_VALUES // (count * (count + 1) // 2))


def noise_free() -> InputError:
    """The refusal of a series whose spectrum cannot be computed."""
    return InputError(
        f"The series is predictable to within {MIN_NOISE**0.5:.0e} of its size, so its spectrum is beyond "
        "double precision. A noise-free signal has lines, not a density; a steep trend needs differencing; "
        "a steeply filtered series should be resampled to its pass band."
    )


class CompleteLikelihood(Likelihood):
    """For a series without gaps. Its sums are computed when first needed, and kept."""

    def __init__(self, data: Standardised, stand_in: "CompleteLikelihood | None" = None) -> None:
        super().__init__(data, stand_in)
        self._lock = threading.RLock()
        self._plain_lags = np.zeros((0, 0))
        self._sums: dict[tuple[float, float], WarpedSums] = {}
        self._product_sums: dict[Specification, ProductSums] = {}

    @cached_property
    def circular_lags(self) -> Matrix:
        """As far as the ARMA kernel can use them."""
        return lag_products(self.data.columns, min(self.data.length // 4, max_lags(self.data)), circular=True)

    def bound(self, specification: Specification) -> Bound:
        dof = {"dof": np.array(float(self.data.dof))}
        warp = {"warp": np.array(float(specification.warp))}
        if specification.local_factors:
            tables = layout_arrays(specification) | tables_of(specification)._asdict()
            sums = self._sums_for_product(specification)._asdict()
            return Bound(product_marginal, tables | sums | warp | dof)
        if self.uses_sums(specification):
            return Bound(
                autoregression_marginal, self.sums(specification).arrays(specification.size) | warp | dof
            )
        return Bound(complete_marginal, {"columns": self.data.columns, "lags": self.circular_lags} | dof)

    def is_cheap_for(self, specification: Specification) -> bool:
        return specification.own_prior is not None and len(self.data.columns) <= MAX_CHEAP_COLUMNS

    def uses_sums(self, specification: Specification) -> bool:
        """Whether the model is an autoregression whose likelihood can come from `sums`."""
        if specification.own_prior is not None or specification.warp:
            return True
        return specification.is_autoregression and self._conditions[min(specification.size, USUAL_ORDER)]

    @cached_property
    def _conditions(self) -> list[bool]:
        highest = self.pilot.condition(USUAL_ORDER)
        return [
            highest < MAX_CONDITION or self.pilot.condition(p) < MAX_CONDITION for p in range(USUAL_ORDER + 1)
        ]

    def sums(self, specification: Specification) -> WarpedSums:
        """For the first polynomial. They have room to spare, since a search asks for higher orders next."""
        floor = 0.0 if specification.own_prior is None else NOISE_FLOOR
        key = (specification.warp, floor)
        degree = specification.pairs[0].p
        with self._lock:
            if key not in self._sums or self._sums[key].order < degree:
                order = min(max(USUAL_ORDER, int(1.5 * degree)), self.data.length - 1)
                lags = self._lags_to(memory(order, specification.warp), LAG_ROOM if floor else 1)
                self._sums[key] = WarpedSums.of(self.data.columns, lags, specification.warp, order, floor)
            return self._sums[key]

    def _sums_for_product(self, specification: Specification) -> ProductSums:
        with self._lock:
            if specification not in self._product_sums:
                lags = self._lags_to(memory_of(specification), room=1)
                sums = ProductSums.of(self.data.columns, lags, self.sums(specification), specification)
                self._product_sums[specification] = sums
            return self._product_sums[specification]

    def _lags_to(self, lag: int, room: int) -> Matrix:
        """Plain lag products. If they have to be computed, then ``room`` times as far."""
        reach = min(lag + 1, self.data.length)
        if self._plain_lags.shape[1] < reach:
            count = min(room * reach, max(reach, max_lags(self.data)), self.data.length)
            self._plain_lags = lag_products(self.data.columns, count, circular=False)
        return self._plain_lags
