"""σ and the regression coefficients as variables of a PyMC model, under the prior dβ dσ/σ.

The free variables are centred and scaled by least squares, so that NUTS starts well in any units.
"""

from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from armaspec.errors import InputError
from armaspec.models.series_variable import bridged
from armaspec.series import Observations
from armaspec.series.mean import MeanModel
from armaspec.series.regression import observed_span, standardise
from armaspec.types import Matrix


class ScaleAndMean(NamedTuple):
    """σ, the mean at each time, and the size of what least squares leaves of the differenced series."""

    sigma: Any
    mu: Any
    typical_step: float


def add_sigma(typical_step: float) -> Any:
    """Flat in its logarithm."""
    return pm.Deterministic("sigma", typical_step * pt.exp(pm.Flat("log_scaled_sigma")))


def add_labelled(name: str, values: Any, **labels: Any) -> Any:
    """Add a deterministic variable on these dimensions, unless it is empty."""
    if not all(map(len, labels.values())):
        return values
    pm.modelcontext(None).add_coords(labels)
    return pm.Deterministic(name, values, dims=tuple(labels))


def flat(name: str, *shape: int) -> Any:
    """A free variable, unless it would be empty."""
    return pm.Flat(name, shape=shape) if all(shape) else pt.zeros(shape)


def add_for_one_series(observations: Observations, mean_model: MeanModel) -> ScaleAndMean:
    """Add ``sigma``, ``mean`` and ``beta``. ``mu`` runs from the first observed value to the last."""
    data = standardise(observations, mean_model)
    span = observed_span(observations.values)
    # A regressor may be missing where the series is.
    exog = np.nan_to_num(observations.exog[span])
    regressors = np.reshape(
        [*mean_model.regressors(exog, len(observations.values), span.start)], (-1, len(exog))
    )
    names = mean_model.names(observations.exog_names)
    typical_step, coefficients = data.original_scale(np.ones(()), flat("scaled_slopes", len(names)))
    means = int(mean_model.has_mean)
    mu = pt.zeros(len(exog))
    if means:
        mu += pm.Deterministic("mean", coefficients[0]) * regressors[0]
    if names[means:]:
        mu += add_labelled("beta", coefficients[means:], regressor=names[means:]) @ regressors[means:]
    return ScaleAndMean(add_sigma(float(typical_step)), mu, float(typical_step))


class SegmentFit(NamedTuple):
    """The user's regressors and the series, each fitted by least squares to one segment's own terms.

    Attributes
    ----------
    regressors
        The segment's own, on (time, term).
    root
        A square root of the covariance of their coefficients, for errors of variance 1.
    slopes, residuals
        On (term, column) and (time, column), with the series last. The residuals are differenced.
    """

    regressors: Matrix
    root: Matrix
    slopes: Matrix
    residuals: Matrix


def fit_segment(segment: Observations, number: int, mean_model: MeanModel) -> SegmentFit:
    """Refuses a segment that would leave a flat direction in the posterior."""
    length = len(segment.values)
    own = np.reshape([*mean_model.regressors(np.zeros((length, 0)), length)], (-1, length))
    seen = ~np.isnan(segment.values)
    needed = np.vstack([own, mean_model.differencing.removed(length)])
    if not seen.any() or (len(needed) and np.linalg.matrix_rank(needed[:, seen]) < len(needed)):
        raise InputError(
            f"Segment {number} has too few values for its own mean, so a PyMC model would be improper. "
            "Leave it out."
        )
    rows = np.array([bridged(row, seen) for row in [*own, *segment.exog.T, segment.values]])
    design, columns = np.split(mean_model.differencing.apply(rows).T, [len(own)], axis=1)
    orthonormal, triangle = np.linalg.qr(design)
    root = np.linalg.inv(triangle)
    slopes = root @ (orthonormal.T @ columns)
    return SegmentFit(own.T, root, slopes, columns - design @ slopes)


def add_for_segments(observations: Observations, mean_model: MeanModel) -> ScaleAndMean:
    """Add ``sigma``, the shared ``beta``, and each segment's ``mean`` and ``segment_beta``."""
    numbers = range(len(observations.segments))
    fits = [fit_segment(observations.segment(number), number, mean_model) for number in numbers]
    residuals = np.vstack([fit.residuals for fit in fits])
    triangle = np.linalg.qr(residuals, mode="r")
    typical_step = float(abs(triangle[-1, -1]) / np.sqrt(len(residuals)))
    shared = triangle[:-1, -1] + typical_step * flat("scaled_slopes", len(observations.exog_names))
    beta = add_labelled("beta", np.linalg.inv(triangle[:-1, :-1]) @ shared, regressor=observations.exog_names)

    terms = mean_model.names(())
    slopes = np.array([fit.slopes for fit in fits])
    roots = typical_step * np.array([fit.root for fit in fits])
    own = (roots * flat("scaled_segment_slopes", len(fits), len(terms))[:, None, :]).sum(axis=-1)
    own += slopes[..., -1] - (slopes[..., :-1] * beta).sum(axis=-1)
    means = int(mean_model.has_mean)
    parts = [add_labelled("mean", own[:, 0], segment=numbers)[:, None]] if means else []
    parts.append(add_labelled("segment_beta", own[:, means:], segment=numbers, term=terms[means:]))
    segment_at = np.repeat(numbers, [len(fit.regressors) for fit in fits])
    mu = (pt.concatenate(parts, axis=1)[segment_at] * np.vstack([fit.regressors for fit in fits])).sum(axis=1)
    mu += (np.nan_to_num(observations.exog) * beta).sum(axis=1)
    return ScaleAndMean(add_sigma(typical_step), mu, typical_step)
