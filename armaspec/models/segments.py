"""The likelihood of several segments of one process, and its stand-in.

The stand-in is the segments less a draw of their regressors, and with a draw in their gaps. For an ARMA model
they are then whitened under a rough model, put end to end, and coloured again, which makes one series with
their innovations. Joining the segments themselves would put a jump at every joint.
"""

from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from armaspec.models.gaps import factor_of, pivot_terms
from armaspec.models.likelihood import (
    NOISE_FLOOR,
    USUAL_ORDER,
    Bound,
    CompleteLikelihood,
    Likelihood,
    ScaleAndMean,
)
from armaspec.models.pilot import MAX_POINTS, Burg, burg
from armaspec.process.batch import processes_of
from armaspec.process.batch.model import evenly_spaced
from armaspec.process.differencing import NO_DIFFERENCING, Differencing
from armaspec.process.families import Specification
from armaspec.process.filtering import as_rows, ma_filter, padded, quotient
from armaspec.process.kernels.no_data import no_marginal
from armaspec.process.kernels.pooled import pooled_marginal
from armaspec.process.kernels.recursions import inverse_memories
from armaspec.process.kernels.segment_kalman import filtered_segments_marginal
from armaspec.process.kernels.segment_whitening import whitened_marginal
from armaspec.process.segments import Group, JointLikelihood
from armaspec.process.segments.pooled import Pool
from armaspec.process.sums import WarpedSums
from armaspec.process.warp import whitening_filter
from armaspec.sampling.density import Evaluation
from armaspec.series.regression import Standardised
from armaspec.series.segmented import Segmented
from armaspec.types import Array, Matrix, Vector

if TYPE_CHECKING:
    from armaspec.models.target import Target

# In shorter segments too much of a stand-in's information would come from its joints.
MIN_SEGMENT_LENGTH = 30
# With lines drawn, log weights had a spread of 0.2 at degree 68 on EEG epochs of 500 points, and of 0.9 at
# degree 49 on 100.
COARSE_POINTS_PER_LAG = 6
# With 4,000 draws, this many own coefficients take 160 MB. Beyond it they are kept for a few draws, in 32 MB
# if possible: so many segments pin the spectrum down, so they hardly depend on the draw.
MAX_OWN_IN_EVERY_DRAW = 5000
FEW_OWN_VALUES = 4_000_000
MIN_OWN_DRAWS = 100
# With more gaps in a typical segment, the Kalman filter's gradient is quicker than a regressor for each.
MAX_GAP_REGRESSORS = 12


class NoLikelihood(Likelihood):
    """It leaves the prior alone."""

    def bound(self, specification: Specification) -> Bound:
        return Bound(no_marginal, {"shared": np.array(len(self.data.columns))})


class SegmentsStandIn(CompleteLikelihood):
    """From the groups' ``residuals``, which are (segment, time) matrices without gaps.

    Autoregressions get the exact likelihood of the residuals that are long enough for them. Each mean is
    integrated out again, since a draw of it would claim to know the spectrum at zero. So are the other own
    regressors, for a model that is fine enough to feel that at their frequencies.
    """

    def __init__(self, data: Segmented, residuals: list[Matrix], model: Specification, pacf: Vector) -> None:
        errors = innovations(residuals, model, pacf)
        ar, ma = model.polynomials(pacf)
        series = quotient(np.convolve(errors, ma_filter(ma)), whitening_filter(ar, model.warp), len(errors))
        size = np.sqrt(np.mean(series**2))
        super().__init__(Standardised.of_zero_mean(series / size))
        groups = [
            Group(group.own, rows[:, None] / size, group.gaps[:0], group.count)
            for group, rows in zip(data.groups, residuals, strict=True)
        ]
        self._fine = Pool(groups)
        self._coarse = Pool([replace(group, own=group.own[: data.own_means]) for group in groups])
        self._max_coarse_order = data.typical_length // COARSE_POINTS_PER_LAG

    def _pool(self, model: Specification) -> Pool | None:
        pool = self._coarse if model.size <= self._max_coarse_order else self._fine
        return (
            pool if model.is_autoregression and model.size and pool.serves(model.warp, model.size) else None
        )

    def sums(self, specification: Specification) -> WarpedSums:
        if (pool := self._pool(specification)) is None:
            return super().sums(specification)
        floor = 0.0 if specification.own_prior is None else NOISE_FLOOR
        return pool.sums(specification.warp, specification.size, floor)

    def bound(self, specification: Specification) -> Bound:
        if self._pool(specification) is None:
            return super().bound(specification)
        warp = {"warp": np.array(float(specification.warp))}
        return Bound(pooled_marginal, self.sums(specification).arrays(specification.size) | warp)


class LikelihoodOfSegments(Likelihood):
    """The own regressors are integrated out with the others, so the factor is of the shared columns alone.

    Gradients come from filtering every point. Values alone come far cheaper.
    """

    data: Segmented

    @cached_property
    def _joint(self) -> JointLikelihood:
        return JointLikelihood(self.data.groups, self.data.differencing, NOISE_FLOOR)

    @cached_property
    def _compressed(self) -> JointLikelihood:
        """It has the same values, but cannot tell each segment's own coefficients."""
        groups = [group.compressed() for group in self.data.groups]
        if groups == self.data.groups:
            return self._joint
        return JointLikelihood(groups, self.data.differencing, NOISE_FLOOR)

    @cached_property
    def _bound(self) -> Bound:
        groups = self._compressed.groups
        sizes = {"shared": np.array(len(self.data.columns)), "dof": np.array(float(self.data.dof))}
        points = [group.shared.size for group in groups]
        if np.average([len(group.gaps) ** 2 for group in groups], weights=points) > MAX_GAP_REGRESSORS**2:
            return Bound(filtered_segments_marginal, kalman_arrays(groups, self.data.differencing) | sizes)
        return Bound(whitened_marginal, whitening_arrays(groups, self.data.differencing) | sizes)

    def bound(self, specification: Specification) -> Bound | None:
        return None if specification.own_prior is not None else self._bound

    def evaluate(self, target: "Target", points: Matrix) -> Evaluation:
        if self.stand_in is None and target.has_gradient:
            return target.evaluate_by_kernel(points)
        return self.evaluate_in_batch(target, points)

    def evaluate_in_batch(self, target: "Target", points: Matrix) -> Evaluation:
        """`evaluate` without filtering, wherever a quicker way is exact."""
        logp, factors = target.with_(likelihood=NoLikelihood(self.data)).evaluate(points)
        inside = np.flatnonzero(np.isfinite(logp))
        with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
            found = self._compressed.marginals(target.specification, target.parameters.pacf(points[inside]))
            factors[inside] = factor_of(found.gram)
            logp[inside] += pivot_terms(factors[inside], self.data.dof) - found.log_det / 2
        return Evaluation(np.where(np.isfinite(logp), logp, -np.inf), factors)

    @cached_property
    def pilot(self) -> Burg:
        """From the longest segments, with a gap after each."""
        differencing = self.data.differencing
        rows = []
        for group in sorted(self.data.groups, key=lambda group: -group.length):
            marks = np.zeros(group.length + differencing.degree)
            marks[group.gaps] = np.nan
            series = group.shared[:MAX_POINTS, -1] + differencing.apply(marks)
            rows.append(np.c_[series, np.full(len(series), np.nan)])
        return burg(np.concatenate(rows, axis=None), USUAL_ORDER)

    @property
    def log_constant(self) -> float:
        scales = 0.0
        for removed in self.data.removed:
            diagonal = np.diag(removed.transform)
            scales += len(removed.segments) * np.log(diagonal[diagonal > 0]).sum()
        return super().log_constant + scales

    def with_own_coefficients(
        self, specification: Specification, pacf: Matrix, drawn: ScaleAndMean, rng: np.random.Generator
    ) -> tuple[Matrix, Array | None]:
        count = self.data.segment_count * len(self.data.groups[0].own)
        is_kept = count <= MAX_OWN_IN_EVERY_DRAW
        draws = len(pacf) if is_kept else min(len(pacf), max(MIN_OWN_DRAWS, FEW_OWN_VALUES // count))
        rows = evenly_spaced(draws, len(pacf)) if draws < len(pacf) else slice(None)
        chosen = ScaleAndMean(drawn.sigma[rows], drawn.beta[rows])
        own = self._draw_own(specification, pacf[rows], chosen, rng)
        joined = np.hstack([chosen.beta, own.reshape(draws, count)])
        return (joined, None) if is_kept else (drawn.beta, joined)

    def _draw_own(
        self, specification: Specification, pacf: Matrix, drawn: ScaleAndMean, rng: np.random.Generator
    ) -> Array:
        """Of shape (draw, segment, term), in the data's units, and NaN where one is not determined."""
        data = self.data
        size = len(data.groups[0].own)
        own = np.full((len(pacf), data.segment_count, size), np.nan)
        if size == 0:
            return own
        weights = np.c_[-drawn.beta, np.ones(len(pacf))]
        scaled = self._joint.draw_own(
            specification, pacf, weights @ np.linalg.inv(data.transform), drawn.sigma, rng
        )
        by_group = np.split(scaled, np.cumsum([group.count for group in data.groups[:-1]]), axis=1)
        for removed, slopes in zip(data.removed, by_group, strict=True):
            slopes = slopes + np.tensordot(weights, removed.slopes, (1, 1))
            transform = np.where(removed.transform.any(axis=1), removed.transform, np.nan)
            own[:, removed.segments] = np.tensordot(slopes, transform, 1)
        return own

    def with_stand_in(self, model: Specification, pacf: Vector, rng: np.random.Generator) -> Self:
        """The same, with a new stand-in drawn under this rough model."""
        data = self.data
        factor = factor_of(self._joint.marginals(model, pacf[None]).gram)[0]
        weights = np.r_[factor[-1, :-1], 1.0]
        sigma = np.sqrt(factor[-1:, -1] / data.dof)
        own = self._joint.draw_own(model, pacf[None], weights[None], sigma, rng)[0]
        by_group = np.split(own, np.cumsum([group.count for group in data.groups[:-1]]))
        residuals = [
            self._filled(group, (weights @ group.shared - slopes @ group.own) / sigma, model, pacf, rng)
            for group, slopes in zip(data.groups, by_group, strict=True)
        ]
        # A copy shares the tables, and leaves the stand-in of any other thread as it is.
        renewed = copy(self)
        renewed.stand_in = SegmentsStandIn(data, residuals, model, pacf)
        return renewed

    def renewed_for(
        self, specification: Specification, pacf: Vector, rng: np.random.Generator
    ) -> Self | None:
        if self.stand_in is None or specification.is_autoregression:
            return None
        limit = self.data.typical_length // 2
        memory = inverse_memories(as_rows(specification.polynomials(pacf).ma), limit)[0]
        return self.with_stand_in(specification, pacf, rng) if memory == limit else None

    def _filled(
        self, group: Group, rows: Matrix, model: Specification, pacf: Vector, rng: np.random.Generator
    ) -> Matrix:
        """A group's residuals with a draw in their gaps."""
        if len(group.gaps) == 0:
            return rows
        differencing = self.data.differencing
        levels = self.data.levels(rows)
        levels[:, group.gaps] = np.nan
        processes = processes_of(model, np.tile(pacf, (len(rows), 1)))
        return differencing.apply(processes.fill_gaps(levels, differencing, rng))


def kalman_arrays(groups: list[Group], differencing: Differencing) -> dict[str, Array]:
    """The groups as `filtered_segments_marginal` takes them."""
    members = [levels for group in groups for levels in group.levels(differencing)]
    return {
        "differences": differencing.polynomial,
        "levels": np.concatenate(members, axis=None),
        "bounds": np.cumsum([0, *(levels.size for levels in members)]),
        "multiples": np.array([group.count / len(group.shared) for group in groups for _ in group.shared]),
        "rows": np.array(len(members[0])),
    }


def whitening_arrays(groups: list[Group], differencing: Differencing) -> dict[str, Array]:
    """The groups as `whitened_marginal` takes them: with regressors for the gaps, and none undetermined."""
    groups = [
        replace(group, own=np.vstack([group.gap_regressors(differencing), group.own[group.own.any(axis=1)]]))
        for group in groups
    ]
    rows = [group.rows() for group in groups]
    return {
        "values": np.concatenate(rows, axis=None),
        "bounds": np.cumsum([0, *(own.size for own in rows)]),
        "lengths": np.array([group.length for group in groups]),
        "own_sizes": np.array([len(group.own) for group in groups]),
        "counts": np.array([float(group.count) for group in groups]),
    }


def innovations(residuals: list[Matrix], model: Specification, pacf: Vector) -> Vector:
    """The standardised errors of predicting each row from its own past, end to end."""
    octaves: dict[int, list[Matrix]] = {}
    for rows in residuals:
        octaves.setdefault(rows.shape[1].bit_length(), []).append(rows)
    errors = []
    # Zeros after its end change nothing before it, so rows of similar lengths go together.
    for similar in octaves.values():
        lengths = np.concatenate([np.full(len(rows), rows.shape[1]) for rows in similar])
        rows = np.vstack([padded(rows, lengths.max()) for rows in similar])
        mean, sd = processes_of(model, np.tile(pacf, (len(rows), 1))).one_step(rows, NO_DIFFERENCING)
        errors.append(((rows - mean) / sd)[np.arange(rows.shape[1]) < lengths[:, None]])
    return np.concatenate(errors)
