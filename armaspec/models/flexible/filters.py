"""A series with some of a model's factors taken out, on which the others are then sought."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from armaspec.models.likelihood import CompleteLikelihood
from armaspec.models.target import Target
from armaspec.process.batch import processes_of
from armaspec.process.batch.product import ProductProcesses
from armaspec.process.differencing import NO_DIFFERENCING
from armaspec.process.families import Flexible, Local
from armaspec.process.filtering import convolve
from armaspec.process.local import basis_of
from armaspec.sampling.modes import Mode
from armaspec.series.regression import Standardised
from armaspec.types import Matrix, Vector

WHITE_NOISE = Flexible(degree=0, root=0.0, scale=1.0, growth=1.0)


class FittedMain(NamedTuple):
    """A main factor, at its mode."""

    specification: Flexible
    mode: Mode

    @property
    def pacf(self) -> Vector:
        return np.tanh(self.mode.point)


NO_MAIN = FittedMain(WHITE_NOISE, Mode.at(np.zeros(0), 0.0, np.zeros((0, 0))))


class FittedLocal(NamedTuple):
    """A local factor, at its mode. Its prior odds and its evidence are against a member without it."""

    factor: Local
    mode: Mode
    log_prior_odds: float
    log_evidence: float

    @property
    def log_odds(self) -> float:
        return self.log_prior_odds + self.log_evidence


def product_of(main: Flexible, local: list[FittedLocal]) -> Flexible:
    """The model with all these factors."""
    return reduce(Flexible.times, [own.factor for own in local], main)


class LocalPart(NamedTuple):
    """Local factors as a model without a main factor, and their free parameters."""

    model: Flexible
    point: Vector

    @classmethod
    def of(cls, local: list[FittedLocal]) -> "LocalPart":
        """Each at its own mode."""
        return cls(product_of(WHITE_NOISE, local), np.concatenate([own.mode.point for own in local]))

    @classmethod
    def within(cls, model: Flexible, mode: Mode) -> "LocalPart":
        """At the mode of all factors together."""
        return cls(reduce(Flexible.times, model.local_factors, WHITE_NOISE), mode.point[model.degree :])


def target_for(target: Target, series: Vector) -> Target:
    """The same posterior for another series, without regressors other than the mean."""
    data = Standardised.of_residual(series, target.likelihood.data.has_mean)
    return target.with_(likelihood=CompleteLikelihood(data))


def less_regression(target: Target, main: FittedMain) -> Vector:
    """The series less its best regression under this model."""
    (factor,) = target.with_(specification=main.specification).evaluate(main.mode.point[None]).by_product
    return np.r_[factor[-1, :-1], 1.0] @ target.likelihood.data.columns


def whitened(rows: Matrix, main: FittedMain) -> Matrix:
    """The standardised innovations of each row under this model."""
    processes = processes_of(main.specification, np.tile(main.pacf, (len(rows), 1)))
    predicted = processes.one_step(rows, NO_DIFFERENCING)
    return (rows - predicted.mean) / predicted.sd


def without_local(series: Vector, local: LocalPart, main: FittedMain) -> Vector:
    """The series through the local factors' filter, less the ringing of that filter's abrupt start."""
    weights = ProductProcesses.of(local.model, np.tanh(local.point)[None]).local_filters()
    filtered = convolve(weights, series[None])[0, : len(series)]
    start = filtered[: weights.shape[1]]
    ringings = basis_of(local.model).responses(len(start))
    white = whitened(np.vstack([ringings, start]), main)
    start -= np.linalg.lstsq(white[:-1].T, white[-1])[0] @ ringings
    return filtered
