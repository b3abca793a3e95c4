"""The joint likelihood of segments, against dense algebra."""

from math import lgamma

import dense_models
import made_up
import numpy as np
import pytest
from dense_models import DIFFERENCINGS, MODELS
from scipy import linalg

from armaspec.models import newton, segments
from armaspec.models.segments import LikelihoodOfSegments, NoLikelihood
from armaspec.models.target import Target
from armaspec.priors import Uniform
from armaspec.series.mean import Line, MeanModel
from armaspec.series.segmented import standardise_segments
from armaspec.series.segments import as_segments

LAYOUTS = {
    "equal": lambda rng: [150] * 3,
    "unequal": lambda rng: rng.integers(12, 330, 4),
    "tiny among long": lambda rng: [1, 260, 2, 7, 3, 260],
    "many short": lambda rng: [11] * 30 + [20] * 12,
}


def random_problem(layout, differencing, rng):
    """Segments, regressors and a mean model. Some of the longer segments have gaps."""
    series = []
    gappy = 0.7 * (rng.random() < 0.7)
    for length in LAYOUTS[layout](rng):
        values = 50 * rng.normal() + 3 * differencing.undo(rng.normal(size=length))
        if length > 40 and rng.random() < gappy:
            values[rng.choice(length, rng.integers(1, 8))] = np.nan
            values[rng.choice([0, 1, length - 2])] = np.nan
        series.append(values)
    columns = rng.integers(3)
    exog = [rng.normal(size=(len(values), columns)) for values in series] if columns else None
    lines = (Line(0.13),) if rng.random() < 0.4 else ()
    mean_model = MeanModel(differencing, str(rng.choice(["n", "c", "ct"])), lines=lines)
    return as_segments(series, exog), mean_model


def dense_fit(observations, mean_model, specification, pacf):
    """The log evidence under dβ dσ/σ, and the coefficients' estimate and covariance at σ = 1."""
    degree = mean_model.differencing.degree
    whitened, own_blocks, places = [], [], []
    log_det = 0.0
    for number, segment in enumerate(observations.segments):
        seen = np.flatnonzero(~np.isnan(observations.values[segment]))
        if len(seen) <= degree:
            continue
        span = slice(seen[0], seen[-1] + 1)
        values = observations.values[segment][span]
        differences = dense_models.difference_matrix(mean_model.differencing, len(values))
        covariance = linalg.toeplitz(dense_models.autocovariance(specification, pacf, len(differences)))
        whiten = np.linalg.solve(np.linalg.cholesky(covariance), differences)
        gap_basis, triangle = np.linalg.qr(whiten[:, np.isnan(values)])
        log_det += np.linalg.slogdet(covariance)[1] + 2 * np.log(np.abs(np.diag(triangle))).sum()
        whiten = linalg.null_space(gap_basis.T).T @ whiten
        whitened.append(whiten @ np.c_[observations.exog[segment][span], np.nan_to_num(values)])
        own = list(mean_model.regressors(np.empty((len(values), 0)), segment.stop - segment.start, seen[0]))
        block = whiten @ np.reshape(own, (-1, len(values))).T
        ranks = [np.linalg.matrix_rank(block[:, :count], 1e-9) for count in range(1, len(own) + 1)]
        determined = np.flatnonzero(np.diff(ranks, prepend=0))
        own_blocks.append(block[:, determined])
        places += list(number * len(own) + determined)
    shared = np.vstack(whitened)
    design = np.hstack([shared[:, :-1], linalg.block_diag(*own_blocks)])
    gram = design.T @ design
    estimate = np.linalg.lstsq(design, shared[:, -1])[0]
    half = (len(design) - len(gram)) / 2
    squares = np.sum((shared[:, -1] - design @ estimate) ** 2)
    value = (
        lgamma(half) - np.log(2) - half * np.log(np.pi * squares) - (log_det + np.linalg.slogdet(gram)[1]) / 2
    )
    columns = np.r_[: shared.shape[1] - 1, shared.shape[1] - 1 + np.array(places, int)]
    return value, columns, estimate, np.linalg.inv(gram)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("model", MODELS)
def test_values_gradients_and_coefficients_match_dense_algebra(model, layout, monkeypatch):
    rng = np.random.default_rng([list(MODELS).index(model), list(LAYOUTS).index(layout)])
    specification = MODELS[model]
    for name in ("none", rng.choice(list(DIFFERENCINGS)[1:])):
        observations, mean_model = random_problem(layout, DIFFERENCINGS[name], rng)
        monkeypatch.setattr(segments, "MAX_GAP_REGRESSORS", rng.choice([0, 100]))
        data = standardise_segments(observations, mean_model)
        likelihood = LikelihoodOfSegments(data)
        target = Target(likelihood, specification, Uniform())
        pacf = dense_models.some_pacf(specification, 2, rng)
        points = target.parameters.free(pacf)
        dense = [dense_fit(observations, mean_model, specification, row) for row in pacf]
        prior = target.with_(likelihood=NoLikelihood(data)).evaluate(points).logp
        expected = [found[0] for found in dense] + prior - likelihood.log_constant

        np.testing.assert_allclose(likelihood.evaluate_in_batch(target, points).logp, expected, atol=1e-5)
        if target.has_gradient and specification.size:
            values, gradients = target.compiled.values_and_gradients(points)
            np.testing.assert_allclose(values, expected, atol=1e-5)
            step = 1e-5 * rng.normal(size=specification.size)
            ahead, behind = likelihood.evaluate_in_batch(target, points[0] + np.array([step, -step])).logp
            assert gradients[0] @ step == pytest.approx((ahead - behind) / 2, rel=1e-4, abs=1e-9)

        draws = 300
        factors = likelihood.evaluate_in_batch(target, points[:1]).by_product.repeat(draws, axis=0)
        shared = likelihood.draw_scale_and_mean(factors, rng)
        drawn, _ = likelihood.with_own_coefficients(specification, pacf[[0] * draws], shared, rng)
        _, columns, estimate, covariance = dense[0]
        assert np.isnan(np.delete(drawn, columns, axis=1)).all()
        if len(columns):
            errors = (
                np.linalg.solve(np.linalg.cholesky(covariance), (drawn[:, columns] - estimate).T)
                / shared.sigma
            )
            assert np.abs(errors.mean(axis=1)).max() < 4.5 / np.sqrt(draws)
            assert np.abs(errors.var(axis=1) - 1).max() < 5 * np.sqrt(2 / draws)


@pytest.mark.parametrize(
    "mean_model", [MeanModel(trend="n"), MeanModel(), MeanModel(trend="ct", lines=(Line(0.2, wander=1),))]
)
@pytest.mark.parametrize("model", ["ar", "long ar", "warped"])
def test_the_stand_in_of_an_autoregression_has_the_true_slopes_and_curvature(model, mean_model, monkeypatch):
    monkeypatch.setattr(segments, "COARSE_POINTS_PER_LAG", 100)
    rng = np.random.default_rng(1)
    specification = MODELS[model]
    pacf = dense_models.some_pacf(specification, 1, rng)[0]
    series = [made_up.simulate(specification, pacf, n, seed) for seed, n in enumerate([70] * 45 + [90, 75])]
    data = standardise_segments(as_segments(series), mean_model)
    target = Target(
        LikelihoodOfSegments(data).with_stand_in(specification, pacf, rng), specification, Uniform()
    )
    around = newton.fit_autoregression(target.guide, np.arctanh(pacf))
    step = 0.02 * around.mode.basis @ rng.normal(size=specification.size)
    points = around.point + np.outer([-1, 0, 1, 50], step)

    exact = target.evaluate(points).logp
    values, gradients = target.guide.compiled.values_and_gradients(points)
    np.testing.assert_allclose(values - values[1], exact - exact[1], atol=1e-6)
    assert gradients[1] @ step == pytest.approx((exact[2] - exact[0]) / 2, abs=1e-5)
    assert np.sum((around.root @ step) ** 2) == pytest.approx(2 * exact[1] - exact[0] - exact[2], rel=0.02)
