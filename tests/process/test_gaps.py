from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from dense_models import DIFFERENCINGS, MODELS, complete_precision, gap_pattern, some_pacf

from armaspec.process import gaps as gaps_module
from armaspec.process.differencing import NO_DIFFERENCING, Differencing
from armaspec.process.families import Arma, Flexible, SeasonalArma
from armaspec.process.gaps import GappyLikelihood
from armaspec.process.kernels.kalman import kalman_marginal


@pytest.fixture
def at_any_cost(monkeypatch):
    monkeypatch.setattr(gaps_module, "kalman_seconds", lambda *_: np.inf)


@pytest.mark.usefixtures("at_any_cost")
@pytest.mark.parametrize("specification", MODELS.values(), ids=MODELS)
@pytest.mark.parametrize("differencing", DIFFERENCINGS.values(), ids=DIFFERENCINGS)
def test_corrections_match_dense_algebra(specification, differencing):
    rng = np.random.default_rng([specification.size, differencing.degree])
    n = 330
    pacf = some_pacf(specification, 3, rng, size=0.5)
    levels = rng.normal(size=(3, n))
    precision = complete_precision(specification, pacf[2], differencing, n)
    patterns = [gap_pattern(name, n, rng) for name in ("complete", "scattered", "ends", "run")]
    for missing in [*patterns, np.any(patterns, axis=0), rng.random(n) < 0.01]:
        gaps = np.flatnonzero(missing)
        likelihood = GappyLikelihood(differencing.apply(levels), gaps, differencing, specification.warp)
        corrections = likelihood.corrections(specification, pacf)
        inner = precision[np.ix_(gaps, gaps)]
        pulls = precision[gaps] @ levels.T
        assert corrections.usable.all()
        assert corrections.log_det[2] == pytest.approx(np.linalg.slogdet(inner)[1], abs=1e-7)
        np.testing.assert_allclose(corrections.gram[2], pulls.T @ np.linalg.solve(inner, pulls), atol=1e-7)


@pytest.mark.parametrize("specification", [Arma(2, 1), SeasonalArma(0, 1, 0, 1, 12)])
def test_a_long_series_agrees_with_the_kalman_filter(specification):
    rng = np.random.default_rng(1)
    differencing = Differencing(1)
    series = np.cumsum(rng.normal(size=(1, 20_000)), axis=1)
    gaps = np.unique(np.r_[0, 5000:5150, rng.integers(20_000, size=30), 19_999])
    pacf = some_pacf(specification, 1, rng, size=0.4)
    terms = GappyLikelihood(differencing.apply(series), gaps, differencing, 0.0).corrections(
        specification, pacf
    )
    columns = np.vstack([np.ones(20_000), series])
    arguments = (pacf[0, : specification.p], specification.polynomials(pacf[0]).ma, differencing.polynomial)
    complete = kalman_marginal(*arguments, columns, 0.0, False).value
    columns[-1, gaps] = np.nan
    expected = kalman_marginal(*arguments, columns, 0.0, False).value
    assert complete - terms.log_det[0] / 2 + terms.gram[0, 0, 0] / 2 == pytest.approx(expected, abs=1e-6)


def test_draws_that_remember_too_long_are_left_to_the_kalman_filter():
    columns = np.random.default_rng(2).normal(size=(1, 1000))
    gaps = np.array([3, 500])
    terms = GappyLikelihood(columns, gaps, NO_DIFFERENCING, 0.0).corrections(
        Arma(0, 1), np.array([[0.3], [0.99]])
    )
    assert terms.usable.tolist() == [True, False]
    assert np.isnan(terms.log_det[1])
    warped = GappyLikelihood(columns, gaps, NO_DIFFERENCING, 0.9)
    assert not warped.corrections(Flexible(100, 0.9, 1.0, 1.0), np.zeros((1, 100))).usable.any()


@pytest.mark.usefixtures("at_any_cost")
def test_a_gap_too_long_to_keep_its_digits_is_left_to_the_kalman_filter():
    likelihood = GappyLikelihood(np.ones((1, 5000)), np.arange(1000, 4000), Differencing(2), 0.0)
    assert not likelihood.corrections(Arma(1, 0), np.array([[0.5]])).usable.any()


def test_threads_get_the_same_answers():
    rng = np.random.default_rng(3)
    arguments = (rng.normal(size=(2, 9000)), np.arange(400, 9000, 97), NO_DIFFERENCING, 0.0)
    batches = rng.uniform(-0.7, 0.7, (8, 20, 3))
    shared = GappyLikelihood(*arguments)
    with ThreadPoolExecutor(4) as pool:
        grams = list(pool.map(lambda pacf: shared.corrections(Arma(2, 1), pacf).gram, batches))
    expected = GappyLikelihood(*arguments).corrections(Arma(2, 1), np.vstack(batches))
    assert expected.usable.all()
    np.testing.assert_allclose(np.vstack(grams), expected.gram, rtol=1e-10)


@pytest.mark.usefixtures("at_any_cost")
@pytest.mark.parametrize("specification", [Arma(3, 0), Arma(2, 1), Flexible(8, 0.3, 1.0, 2.0)], ids=str)
@pytest.mark.parametrize("differencing", DIFFERENCINGS.values(), ids=DIFFERENCINGS)
def test_lone_runs_match_dense_algebra(specification, differencing):
    rng = np.random.default_rng(3)
    n = 900
    pacf = some_pacf(specification, 1, rng, size=0.4)
    levels = rng.normal(size=(2, n))
    gaps = np.r_[2, 200:230, 420:620, 880:897]
    likelihood = GappyLikelihood(differencing.apply(levels), gaps, differencing, specification.warp)
    corrections = likelihood.corrections(specification, pacf)
    assert all(len(tables.runs.lengths) == 2 for tables in likelihood._tables.values())
    precision = complete_precision(specification, pacf[0], differencing, n)
    inner = precision[np.ix_(gaps, gaps)]
    pulls = precision[gaps] @ levels.T
    assert corrections.log_det[0] == pytest.approx(np.linalg.slogdet(inner)[1], abs=1e-6)
    np.testing.assert_allclose(corrections.gram[0], pulls.T @ np.linalg.solve(inner, pulls), atol=1e-6)
