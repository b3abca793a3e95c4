import dense
import dense_models
import numpy as np
import pytest
from dense_models import (
    DIFFERENCINGS,
    MODELS,
    WITH_LOCAL_FACTORS,
    complete_precision,
    gap_pattern,
    gaps_given_the_rest,
    some_pacf,
)
from scipy import linalg

from armaspec.process.batch import mixed, processes_of
from armaspec.process.differencing import NO_DIFFERENCING, Differencing
from armaspec.process.families import Arma, Flexible, SeasonalArma

PATTERNS = ["complete", "scattered", "ends", "run"]
every_model = pytest.mark.parametrize("specification", WITH_LOCAL_FACTORS.values(), ids=WITH_LOCAL_FACTORS)
every_differencing = pytest.mark.parametrize("differencing", DIFFERENCINGS.values(), ids=DIFFERENCINGS)


def case(specification, differencing, pattern, n, draws=2):
    rng = np.random.default_rng([n, len(pattern), specification.size])
    pacf = some_pacf(specification, draws, rng)
    series = differencing.undo(rng.normal(size=(draws, n))) + 50 * (differencing.degree > 0)
    series[:, gap_pattern(pattern, n, rng)] = np.nan
    return processes_of(specification, pacf), pacf, series


def assert_standard_normal(values):
    """Of shape (variable, draw)."""
    error = values.shape[1] ** -0.5
    np.testing.assert_allclose(values.mean(axis=1), 0, atol=5 * error)
    np.testing.assert_allclose(np.cov(values), np.eye(len(values)), atol=7 * error)


def last_given_the_past(specification, pacf, differencing, series):
    """The mean and standard deviation, or NaN if the past leaves the level open."""
    n = len(series)
    gaps = np.isnan(np.r_[series[:-1], np.nan])
    if n <= differencing.degree:
        return np.nan, np.nan
    free = linalg.null_space(dense_models.difference_matrix(differencing, n)[:, gaps])
    if np.abs(free[-1]).max(initial=0) > 1e-8:
        return np.nan, np.nan
    precision = complete_precision(specification, pacf, differencing, n)
    covariance = np.linalg.inv(precision[np.ix_(gaps, gaps)] + free @ free.T)
    return -covariance[-1] @ precision[np.ix_(gaps, ~gaps)] @ series[~gaps], np.sqrt(covariance[-1, -1])


@every_model
@every_differencing
def test_one_step_matches_dense_algebra(specification, differencing):
    for pattern in PATTERNS:
        batch, pacf, series = case(specification, differencing, pattern, 90)
        times = np.r_[:12, 31, 52, 53, 86, 89]
        expected = [
            last_given_the_past(specification, pacf[1], differencing, series[1, : t + 1]) for t in times
        ]
        laws = np.array(batch.one_step(series, differencing))
        np.testing.assert_allclose(laws[:, 1, times].T, expected, rtol=1e-7, atol=1e-7)


@every_model
@every_differencing
@pytest.mark.parametrize("n", [30, 150])
def test_leave_one_out_matches_dense_algebra(specification, differencing, n):
    for pattern in PATTERNS:
        batch, pacf, series = case(specification, differencing, pattern, n)
        gaps = np.isnan(series[1])
        whole = complete_precision(specification, pacf[1], differencing, n)
        links = whole[np.ix_(~gaps, gaps)]
        precision = whole[np.ix_(~gaps, ~gaps)] - links @ np.linalg.solve(whole[np.ix_(gaps, gaps)], links.T)
        mean, sd = np.array(batch.leave_one_out(series, differencing))[:, 1]
        np.testing.assert_allclose(sd[~gaps] ** -2, np.diag(precision), rtol=1e-7)
        np.testing.assert_allclose(
            ((series[1] - mean) / sd**2)[~gaps], precision @ series[1, ~gaps], atol=1e-6
        )
        assert np.isnan(sd[gaps]).all()


@pytest.mark.parametrize("specification", [Arma(2, 1), SeasonalArma(2, 1, 1, 0, 7)])
@pytest.mark.parametrize("differencing", [NO_DIFFERENCING, Differencing(1), Differencing(1, 1, 4)])
def test_leave_one_out_with_a_few_gaps_in_a_series_much_longer_than_the_memory(specification, differencing):
    rng = np.random.default_rng(11)
    pacf = rng.uniform(-0.5, 0.5, (2, specification.size))
    series = differencing.undo(rng.normal(size=(2, 600)))
    gaps = np.isin(np.arange(600), [0, 3, *range(200, 215), 220, 430, 599])
    series[:, gaps] = np.nan
    batch = processes_of(specification, pacf)
    assert batch._laws()._quicker_for_precision(~gaps, differencing) is not None
    whole = complete_precision(specification, pacf[1], differencing, 600)
    links = whole[np.ix_(~gaps, gaps)]
    precision = whole[np.ix_(~gaps, ~gaps)] - links @ np.linalg.solve(whole[np.ix_(gaps, gaps)], links.T)
    mean, sd = np.array(batch.leave_one_out(series, differencing))[:, 1]
    np.testing.assert_allclose(sd[~gaps] ** -2, np.diag(precision), rtol=1e-8)
    np.testing.assert_allclose(((series[1] - mean) / sd**2)[~gaps], precision @ series[1, ~gaps], atol=1e-7)
    assert np.isnan(sd[gaps]).all()


def test_leave_one_out_with_brief_and_lasting_memories_in_one_batch():
    pacf = np.array([[0.5, 0.97], [0.5, -0.4], [-0.2, 0.0]])
    series = np.random.default_rng(0).normal(size=(3, 300))
    laws = processes_of(Arma(1, 1), pacf).leave_one_out(series, Differencing(1))
    for own, row, mean, sd in zip(pacf, series, *laws, strict=True):
        precision = complete_precision(Arma(1, 1), own, Differencing(1), 300)
        np.testing.assert_allclose(sd**-2, np.diag(precision), rtol=1e-7)
        np.testing.assert_allclose((row - mean) / sd**2, precision @ row, atol=1e-6)


@every_model
@pytest.mark.parametrize("differencing", [NO_DIFFERENCING, Differencing(1, 1, 4)])
@pytest.mark.parametrize("n", [16, 80])
def test_gaps_are_filled_from_their_joint_law(specification, differencing, n):
    batch, pacf, series = case(specification, differencing, "ends", n)
    copies = np.zeros(3000, int)
    filled = batch.take(copies).fill_gaps(series[copies], differencing, np.random.default_rng(1))
    gaps = np.isnan(series[0])
    mean, covariance = gaps_given_the_rest(
        complete_precision(specification, pacf[0], differencing, n), series[0]
    )
    np.testing.assert_array_equal(filled[0, ~gaps], series[0, ~gaps])
    assert_standard_normal(np.linalg.solve(np.linalg.cholesky(covariance), (filled[:, gaps] - mean).T))


@every_model
@pytest.mark.parametrize("differencing", [NO_DIFFERENCING, Differencing(1, 1, 4)])
@pytest.mark.parametrize(("pattern", "n"), [("complete", 8), ("complete", 90), ("ends", 90)])
def test_forecasts_follow_the_joint_law_of_the_future(specification, differencing, pattern, n):
    batch, pacf, series = case(specification, differencing, pattern, n)
    steps = 6
    copies = np.zeros(2000, int)
    forecast = batch.take(copies).forecast(series[copies], differencing, steps, np.random.default_rng(2))
    precision = complete_precision(specification, pacf[0], differencing, n + steps)
    mean, covariance = gaps_given_the_rest(precision, np.r_[series[0], np.full(steps, np.nan)])
    mean = mean[-steps:]
    covariance = covariance[-steps:, -steps:]
    assert_standard_normal(np.linalg.solve(np.linalg.cholesky(covariance), (forecast.path - mean).T))
    # Where the normals differ from draw to draw, their mixture is right only up to Monte Carlo error.
    spread = forecast.mean.std(axis=0)
    assert np.all(np.abs(forecast.mean.mean(axis=0) - mean) < 1e-6 + 0.1 * spread)
    variance = spread**2 + np.mean(forecast.sd**2, axis=0)
    assert np.all(np.abs(variance - np.diag(covariance)) < 1e-6 + 0.15 * spread**2)


@every_model
def test_replicates_are_stationary_and_pass_through_the_first_points(specification):
    differencing = Differencing(1, 1, 4)
    batch, pacf, series = case(specification, differencing, "ends", 70)
    copies = np.zeros(3000, int)
    fresh = batch.take(copies).replicate(series[copies], differencing, np.random.default_rng(3))
    anchors = [1, 4, 5, 7, 10]
    np.testing.assert_allclose(fresh[:, anchors], series[copies][:, anchors])
    root = np.linalg.cholesky(linalg.toeplitz(dense_models.autocovariance(specification, pacf[0], 65)))
    assert_standard_normal(np.linalg.solve(root, differencing.apply(fresh).T))


@every_model
def test_a_season_that_is_never_observed_stays_open(specification):
    differencing = Differencing(0, 1, 4)
    batch, _, series = case(specification, differencing, "complete", 40)
    series[:, 1::4] = np.nan
    rng = np.random.default_rng(4)
    np.testing.assert_array_equal(np.isnan(batch.fill_gaps(series, differencing, rng)), np.isnan(series))
    assert np.isnan(batch.forecast(series, differencing, 4, rng).mean).tolist() == [[0, 1, 0, 0]] * 2


@pytest.mark.parametrize("name", ["arma", "seasonal", "warped"])
@pytest.mark.parametrize("differencing", [NO_DIFFERENCING, Differencing(1, 1, 4)])
@pytest.mark.parametrize("pattern", PATTERNS)
def test_the_history_left_out_does_not_matter(name, differencing, pattern):
    batch, _, series = case(MODELS[name], differencing, pattern, 12_000)
    needed = batch.history_needed(~np.isnan(series[0]), differencing)
    assert needed < 12_000
    ahead = np.pad(series, [(0, 0), (0, 3)], constant_values=np.nan)
    whole = np.array(batch.one_step(ahead, differencing))
    recent = np.array(batch.one_step(ahead[:, -needed - 3 :], differencing))
    np.testing.assert_allclose(recent[..., -3:], whole[..., -3:], rtol=0, atol=1e-6)


@pytest.mark.parametrize("pacf", [[1 - 1e-12], [1 - 1e-12, -1 + 1e-12], [0.3, -1 + 1e-12], [1 - 1e-9, -0.5]])
@pytest.mark.parametrize("ma", [[], [0.4]])
def test_laws_keep_their_digits_next_to_a_unit_root(pacf, ma):
    batch = processes_of(Arma(len(pacf), len(ma)), np.array([pacf + ma]))
    series = 1.05 ** np.arange(40.0)[None]
    mean, sd = batch.one_step(series, NO_DIFFERENCING)
    terms = -(((series - mean) / sd) ** 2 + np.log(2 * np.pi * sd**2)) / 2
    assert terms.sum() == pytest.approx(dense_models.precise_loglik(pacf, ma, series[0]), abs=1e-6)


@pytest.mark.parametrize("specification", [Arma(2, 1), Arma(14, 0), SeasonalArma(1, 1, 1, 0, 4)])
@pytest.mark.parametrize("differencing", [NO_DIFFERENCING, Differencing(1)])
def test_laws_stay_finite_next_to_a_unit_root(specification, differencing):
    rng = np.random.default_rng(5)
    pacf = some_pacf(specification, 50, rng)
    pacf[:, :3] = rng.choice([1 - 1e-12, -1 + 1e-12, 0.5], (50, 3))
    batch = processes_of(specification, pacf)
    series = np.tile(1.05 ** np.arange(200.0), (50, 1))
    series[:, [1, 70, 71, 198]] = np.nan
    seen = np.flatnonzero(~np.isnan(series[0]))[1:]
    for law in (batch.one_step, batch.leave_one_out):
        assert np.isfinite(np.array(law(series, differencing))[..., seen]).all()
    for draw in (batch.fill_gaps, batch.replicate):
        assert np.isfinite(draw(series, differencing, rng)).all()
    assert np.isfinite(batch.forecast(series, differencing, 5, rng)).all()


def test_loose_effects_enter_the_filled_gaps():
    specification = Arma(2, 1)
    pacf = np.array([[1 - 1e-7, -0.5, 0.3]])
    series = np.array([[np.nan, np.nan, 1.0, 2.0, np.nan, 4.0]])
    copies = np.zeros(4000, int)
    batch = processes_of(specification, pacf[copies])
    filled = batch.fill_gaps(series[copies], NO_DIFFERENCING, np.random.default_rng(6))
    ar, ma = specification.polynomials(pacf[0])
    mean, covariance = gaps_given_the_rest(np.linalg.inv(dense.covariance(ar, ma, 6)), series[0])
    assert_standard_normal(np.linalg.solve(np.linalg.cholesky(covariance), (filled[:, [0, 1, 4]] - mean).T))


def test_a_warped_spectrum_of_twelve_decades_keeps_its_digits():
    specification = Flexible(8, 0.6, 1.0, 1.0)
    pacf = np.array([0.99, -0.98, 0.97, -0.95, 0.92, -0.85, 0.6, -0.2])
    batch = processes_of(specification, pacf[None])
    gain = batch.gain(np.linspace(0, np.pi, 500))
    assert gain.max() / gain.min() > 1e12
    series = batch.replicate(np.zeros((1, 40)), NO_DIFFERENCING, np.random.default_rng(7))
    mean, sd = batch.one_step(series, NO_DIFFERENCING)
    terms = -(((series - mean) / sd) ** 2 + np.log(2 * np.pi * sd**2)) / 2
    assert terms.sum() == pytest.approx(dense_models.precise_loglik(pacf, [], series[0], 0.6), abs=1e-3)


def test_leave_one_out_beside_a_long_gap_in_a_spectrum_of_twelve_decades():
    pacf = np.r_[0.99, -0.98, 0.97, -0.95, 0.92, -0.85, 0.6, -0.2]
    batch = processes_of(Flexible(8, -0.3, 1.0, 1.0), pacf[None])
    series = batch.replicate(np.zeros((1, 400)), NO_DIFFERENCING, np.random.default_rng(9))
    series[:, 100:] = np.nan
    # With nothing after it, leaving out the last observation is predicting it.
    mean, sd = np.array(batch.leave_one_out(series, NO_DIFFERENCING))[:, 0, 99]
    expected_mean, expected_sd = np.array(batch.one_step(series, NO_DIFFERENCING))[:, 0, 99]
    assert sd == pytest.approx(expected_sd, rel=1e-2)
    assert mean == pytest.approx(expected_mean, abs=1e-2)


def test_a_long_gap_is_filled_even_when_its_precision_is_singular_to_rounding():
    batch = processes_of(Flexible(16, -0.3, 1.0, 1.0), np.tile([0.9, -0.9], (1, 8)))
    rng = np.random.default_rng(10)
    series = batch.replicate(np.zeros((1, 600)), NO_DIFFERENCING, rng)
    largest = np.abs(series).max()
    series[:, 200:400] = np.nan
    assert np.abs(batch.fill_gaps(series, NO_DIFFERENCING, rng)).max() < 10 * largest


def test_a_mixture_answers_in_the_order_of_its_draws():
    rng = np.random.default_rng(8)
    parts = [
        (np.array(members), processes_of(MODELS[name], some_pacf(MODELS[name], len(members), rng)))
        for name, members in [("arma", [4, 0]), ("warped", [1, 3]), ("white", [2])]
    ]
    mixture = mixed(parts)
    series = rng.normal(size=(5, 30))
    omega = np.array([0.3, 2.0])
    for members, own in parts:
        expected = own.one_step(series[members], NO_DIFFERENCING).mean
        np.testing.assert_array_equal(mixture.one_step(series, NO_DIFFERENCING).mean[members], expected)
        np.testing.assert_array_equal(mixture.gain(omega)[:, members], own.gain(omega))
    chosen = np.array([3, 0, 0, 2])
    np.testing.assert_allclose(mixture.take(chosen).gain(omega), mixture.gain(omega)[:, chosen])
    assert np.count_nonzero(mixture.inverse_roots().ar, axis=1).tolist() == [2, 5, 0, 5, 2]


@pytest.mark.parametrize("name", ["none", "both"])
@pytest.mark.parametrize("model", ["ar", "arma", "long ar", "warped"])
def test_gaps_far_apart_are_filled_from_their_surroundings(model, name):
    rng = np.random.default_rng(1)
    differencing = DIFFERENCINGS[name]
    pacf = dense_models.some_pacf(MODELS[model], 1, rng)
    series = differencing.undo(rng.normal(size=501))
    series[[100, 101, 104, 399, 500]] = np.nan
    precision = dense_models.complete_precision(MODELS[model], pacf[0], differencing, len(series))
    mean, covariance = dense_models.gaps_given_the_rest(precision, series)
    draws = 1000
    processes = processes_of(MODELS[model], pacf.repeat(draws, axis=0))
    filled = processes.fill_gaps(np.tile(series, (draws, 1)), differencing, rng)[:, np.isnan(series)]
    errors = np.linalg.solve(np.linalg.cholesky(covariance), (filled - mean).T)
    np.testing.assert_allclose(errors.mean(axis=1), 0, atol=4 / np.sqrt(draws))
    np.testing.assert_allclose(np.cov(errors), np.eye(len(errors)), atol=6 / np.sqrt(draws))
