"""The density that `fit` samples, for each family, against dense algebra and statsmodels."""

import dense
import dense_models
import numpy as np
import pytest
from dense_models import DIFFERENCINGS, MODELS, some_pacf
from scipy import linalg
from statsmodels.tsa.statespace.sarimax import SARIMAX

from armaspec import Process
from armaspec.models.gaps import LikelihoodWithGaps
from armaspec.models.likelihood import CompleteLikelihood
from armaspec.models.target import Target
from armaspec.priors import Uniform
from armaspec.process.families import SeasonalArma
from armaspec.series import as_observations
from armaspec.series.mean import MeanModel
from armaspec.series.regression import Standardised, standardise

N = 400
EXOG = np.random.default_rng(1).normal(size=N)
Y = 3 + 2 * EXOG + Process([0.6], [0.3]).simulate(N, 1)


def dense_density(specification, differencing, y, free):
    """Of the free parameters, up to a constant. Each gap is a regressor of its own."""
    pacf = np.tanh(free)
    gaps = np.isnan(y)
    columns = (
        dense_models.difference_matrix(differencing, len(y))
        @ np.c_[np.eye(len(y))[:, gaps], EXOG[: len(y)], np.nan_to_num(y)]
    )
    columns = np.c_[np.ones(len(columns)), columns]
    covariance = linalg.toeplitz(dense_models.autocovariance(specification, pacf, len(columns), 2**13))
    root = np.linalg.cholesky(covariance)
    pivots = np.log(np.abs(np.diag(np.linalg.qr(linalg.solve_triangular(root, columns, lower=True), "r"))))
    dof = len(columns) - (len(pivots) - 1)
    powers = 0 if specification.own_prior is None else specification.own_prior
    log_prior = np.sum((1 + powers) * np.log1p(-(pacf**2)))
    return log_prior - np.log(np.diag(root)).sum() - pivots[:-1].sum() - dof * pivots[-1]


@pytest.mark.parametrize(
    ("model", "differencing", "n", "gaps"),
    [
        ("seasonal", "none", 60, []),
        ("seasonal", "both", N, []),
        ("seasonal", "none", 60, [3, 4, 30]),
        ("seasonal", "both", 60, [1, 9, 10, 57]),
        ("long ar", "once", 100, []),
        ("warped", "none", 100, []),
        ("warped", "seasonal", 100, []),
        ("long warped", "none", N, []),
    ],
)
def test_value_and_gradient(model, differencing, n, gaps):
    specification = MODELS[model]
    y = Y[:n].copy()
    y[gaps] = np.nan
    data = standardise(as_observations(y, EXOG[:n]), MeanModel(DIFFERENCINGS[differencing]))
    target = Target((LikelihoodWithGaps if gaps else CompleteLikelihood)(data), specification, Uniform())
    points = np.arctanh(some_pacf(specification, 3, np.random.default_rng(n), size=0.5))

    def expected(free):
        return dense_density(specification, DIFFERENCINGS[differencing], y, free)

    values, gradients = target.compiled.values_and_gradients(points)
    assert np.ptp(values - [expected(point) for point in points]) < 1e-6
    np.testing.assert_allclose(target.evaluate(points).logp, values, atol=1e-7)
    np.testing.assert_allclose(gradients[0], dense.gradient(expected, points[0], 1e-5), atol=1e-5)


@pytest.mark.parametrize("gaps", [[], [5, 17, 18, 200]])
def test_a_seasonal_likelihood_is_that_of_statsmodels(gaps):
    specification = SeasonalArma(2, 1, 1, 1, 12)
    y = Y.copy()
    y[gaps] = np.nan
    data = Standardised(np.nan_to_num(y)[None], np.eye(1), np.array(gaps, int))
    target = Target((LikelihoodWithGaps if gaps else CompleteLikelihood)(data), specification, Uniform())
    theirs = SARIMAX(y, None, (2, 0, 1), (1, 0, 1, 12), concentrate_scale=True, tolerance=0)

    def expected(free):
        pacf = np.tanh(free)
        coefficients = np.concatenate(list(specification.coefficients(pacf).values()))
        return theirs.loglike(coefficients) + np.log1p(-(pacf**2)).sum()

    points = np.arctanh(some_pacf(specification, 3, np.random.default_rng(1)))
    values, gradients = target.compiled.values_and_gradients(points)
    assert np.ptp(values - [expected(point) for point in points]) < 1e-7
    np.testing.assert_allclose(gradients[0], dense.gradient(expected, points[0], 1e-5), atol=1e-5)
