"""The likelihood of a series with gaps."""

import threading
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from armaspec.models.likelihood import Bound, CompleteLikelihood, Likelihood
from armaspec.process.families import Specification
from armaspec.process.gaps import GappyLikelihood
from armaspec.process.kernels.filtered import filtered_marginal
from armaspec.sampling.density import Evaluation
from armaspec.series.regression import Standardised
from armaspec.types import Array, Matrix

if TYPE_CHECKING:
    from armaspec.models.target import Target


class LikelihoodWithGaps(Likelihood):
    """A Kalman filter gives values and gradients, at a cost that grows with the length of the series.

    Values alone also come from the filled series, with each gap as a regressor of its own. That costs the
    same at any length, and is used beside a stand-in, which then serves for the gradients.
    """

    def __init__(self, data: Standardised, stand_in: CompleteLikelihood | None = None) -> None:
        super().__init__(data, stand_in)
        self._lock = threading.Lock()
        self._by_warp: dict[float, GappyLikelihood] = {}

    @cached_property
    def _kalman_arrays(self) -> dict[str, Array]:
        """The filter takes levels. Their starting values are regressors, one for each point used up."""
        data = self.data
        degree = data.differencing.degree
        starts = data.differencing.undo(np.eye(degree, data.length + degree))
        columns = np.vstack([starts, data.levels(data.columns)])
        columns[-1, data.gaps] = np.nan
        return {
            "differences": data.differencing.polynomial,
            "columns": columns,
            "dof": np.array(float(data.dof)),
        }

    def bound(self, specification: Specification) -> Bound | None:
        return None if specification.own_prior is not None else Bound(filtered_marginal, self._kalman_arrays)

    @cached_property
    def _filled(self) -> CompleteLikelihood:
        return CompleteLikelihood(Standardised(self.data.columns, self.data.transform))

    def _gap_terms(self, warp: float) -> GappyLikelihood:
        with self._lock:
            if warp not in self._by_warp:
                self._by_warp[warp] = GappyLikelihood(
                    self.data.columns, self.data.gaps, self.data.differencing, warp
                )
            return self._by_warp[warp]

    def evaluate(self, target: "Target", points: Matrix) -> Evaluation:
        if self.stand_in is None:
            return target.evaluate_by_kernel(points)
        specification = target.specification
        terms = self._gap_terms(specification.warp).corrections(specification, target.parameters.pacf(points))
        count = len(self.data.columns)
        logp = np.full(len(points), -np.inf)
        factors = np.zeros((len(points), count, count))
        if terms.usable.any():
            filled = target.with_(likelihood=self._filled).evaluate(points[terms.usable])
            inside = np.isfinite(filled.logp)
            rows = np.flatnonzero(terms.usable)[inside]
            before = filled.by_product[inside]
            factors[rows] = after = factor_of(gram_of(before) - terms.gram[rows])
            with np.errstate(invalid="ignore", divide="ignore"):
                change = pivot_terms(after, self.data.dof) - pivot_terms(before, self._filled.data.dof)
            change = np.nan_to_num(change - terms.log_det[rows] / 2, nan=-np.inf, neginf=-np.inf)
            logp[rows] = filled.logp[inside] + change
        if not terms.usable.all() and target.has_gradient:
            logp[~terms.usable], factors[~terms.usable] = target.evaluate_by_kernel(points[~terms.usable])
        return Evaluation(logp, factors)


def pivot_terms(factors: Array, dof: int) -> Array:
    """`projected_loglik` for a batch."""
    logs = np.log(np.diagonal(factors, axis1=1, axis2=2))
    return -(logs[:, :-1].sum(axis=1) + dof * logs[:, -1]) / 2


def gram_of(factors: Array) -> Array:
    """The Gram matrices behind a batch of factors."""
    inverse = np.linalg.inv(np.tril(factors, -1) + np.eye(factors.shape[-1]))
    return inverse * np.diagonal(factors, axis1=1, axis2=2)[:, None] @ inverse.mT


def factor_of(grams: Array) -> Array:
    """The inverse of `gram_of`, by elimination. NumPy's Cholesky would raise an error for one bad draw."""
    count = grams.shape[-1]
    work = np.concatenate([grams, np.broadcast_to(np.eye(count), grams.shape)], axis=-1)
    for a in range(count - 1):
        work[:, a + 1 :] -= work[:, a + 1 :, a, None] / work[:, a, None, a, None] * work[:, a, None]
    return np.tril(work[..., count:], -1) + work[..., :count] * np.eye(count)
