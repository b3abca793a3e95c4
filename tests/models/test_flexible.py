"""The flexible family, as the default fit uses it."""

import numpy as np
import pytest
from fits import B, quiet_fit, series_of
from scipy import signal, stats
from statsmodels.datasets import macrodata

import armaspec
from armaspec.fitting import fit_quietly
from armaspec.models import newton
from armaspec.models.flexible import FlexibleSearch, Grid
from armaspec.models.likelihood import CompleteLikelihood
from armaspec.models.target import Target
from armaspec.priors import Superharmonic
from armaspec.priors.draws import draw_parameters
from armaspec.priors.normaliser import log_prior_integral
from armaspec.process.batch import processes_of
from armaspec.process.differencing import NO_DIFFERENCING
from armaspec.process.families import Flexible
from armaspec.sampling.modes import gradients
from armaspec.series.regression import Standardised

FREQ = (np.arange(400) + 0.5) / 800


def hump(f):
    """A narrow hump at a low frequency, on a power law: no ARMA model of low order."""
    return (1 + 30 * np.exp(-(((f - 0.02) / 0.003) ** 2))) / (1e-4 + f**1.5)


def target_of(y, member):
    return Target(CompleteLikelihood(Standardised.of_zero_mean(y / y.std())), member, Superharmonic())


def loss(truth, estimate):
    return np.mean(truth / estimate - np.log(truth / estimate) - 1) / 2


def test_the_default_has_half_the_loss_of_welch_and_honest_bands():
    own, welch, covered = [], [], []
    for seed in range(3):
        y = series_of(hump, 8000, seed)
        fit = quiet_fit(y)
        spectrum = fit.spectrum(FREQ)
        own.append(loss(hump(FREQ), spectrum.density.values))
        estimates = [np.interp(FREQ, *signal.welch(y, nperseg=2**k, nfft=4096)) for k in range(6, 12)]
        welch.append([loss(hump(FREQ), estimate) for estimate in estimates])
        covered.append(np.mean((spectrum.lower < hump(FREQ)) & (hump(FREQ) < spectrum.upper)))
    assert np.mean(own) < np.mean(welch, axis=0).min() / 2
    assert 0.78 < np.mean(covered) < 0.98


def test_the_family_is_weighed_unless_candidates_are_given():
    y = B.simulate(3000, 1)
    shares = quiet_fit(y).orders.groupby("family").probability.sum()
    assert shares["flexible"] < 0.2 < shares["arma"]
    assert set(quiet_fit(y, candidates=[(2, 0), (2, 1)]).orders.family) == {"arma"}
    assert set(quiet_fit(y, "flexible").orders.family) == {"flexible"}


def test_the_curvature_at_the_mode_is_exact():
    target = target_of(series_of(hump, 1500, 1), Flexible(25, 0.6, 0.3, 2.5))
    point = newton.fit_autoregression(target, newton.yule_walker(target, 10)).point
    for _ in range(3):
        around = newton.quadratic_at(target, point)
        point = point + np.linalg.solve(around.root.T @ around.root, around.gradient)
    basis = around.mode.basis
    steps = 1e-4 * basis.T
    numerical = (gradients(target, point - steps) - gradients(target, point + steps)) @ basis / 2e-4
    np.testing.assert_allclose(numerical, np.eye(25), atol=2e-3)


@pytest.mark.parametrize("seed", range(3))
def test_the_search_finds_the_evidence_of_the_whole_grid(seed):
    target = target_of(series_of(hump, 400, seed), Flexible(5, 0.0, 1.0, 2.0))
    grid = Grid(400, 400)
    search = FlexibleSearch(target, grid)

    def log_weight(member, mode):
        return mode.log_mass - log_prior_integral(member, target.prior)[0]

    everything = [
        log_weight(member := grid.member(place), search._fit(member, place, None).mode)
        + grid.log_prior(place)
        for place in grid.places
    ]
    search.run()
    chosen = [log_weight(m.specification, m.mode) + m.log_prior for m in search.members()]
    assert np.logaddexp.reduce(chosen) == pytest.approx(np.logaddexp.reduce(everything), abs=0.5)


def test_a_root_beside_the_circle_does_not_stall_a_high_order():
    rng = np.random.default_rng(0)
    y = signal.sosfilt(signal.butter(8, 0.2, output="sos"), rng.normal(size=20_000))
    y += 1e-4 * rng.normal(size=len(y))
    fit = fit_quietly(y, (40, 0, 0), seed=1, progressbar=False)
    assert fit.converged
    assert fit.spectrum([0.05, 0.45]).density.values == pytest.approx([2, 2e-8], rel=0.2)


def test_a_unit_root_that_the_series_allows_is_sampled():
    y = np.cumsum(series_of(lambda f: 1 + 50 * np.exp(-(((f - 0.2) / 0.01) ** 2)), 5000, 2))
    assert fit_quietly(y, "flexible", seed=1, progressbar=False).converged


def test_intervals_of_band_power_cover_a_weak_autoregression():
    process = armaspec.Process([0.15])
    low = np.linspace(0, 0.1, 201)
    share = np.trapezoid(process.spectrum(low), low) * (1 - 0.15**2)
    covered = 0
    for seed in range(20):
        fit = fit_quietly(process.simulate(100, seed), seed=seed, draws=250, cores=1, progressbar=False)
        lower, upper = fit.band_ratio((0, 0.1), (0, 0.5)).quantile([0.05, 0.95]).values
        covered += lower < share < upper
    assert covered >= 15


@pytest.mark.study
def test_calibration_by_simulation():
    n = 200
    grid = Grid(n - 1, n)
    weights = np.exp([grid.log_prior(place) for place in grid.places])
    freq = np.array([0.02, 0.1, 0.25, 0.45])
    ranks = []
    for seed in range(300):
        rng = np.random.default_rng(seed)
        member = grid.member(grid.places[rng.choice(len(weights), p=weights / weights.sum())])
        truth = processes_of(member, draw_parameters(member, Superharmonic(), 1, rng))
        y = truth.replicate(np.zeros((1, n)), NO_DIFFERENCING, rng)[0]
        fit = fit_quietly(
            y, "flexible", lines=None, draws=400, chains=2, cores=1, seed=rng, progressbar=False
        )
        ranks.append(
            (fit.spectrum_draws(freq) < 2 * truth.gain(2 * np.pi * freq)[:, 0]).mean(["chain", "draw"])
        )
    ranks = np.array(ranks)
    uniformity = [stats.kstest(column, "uniform").pvalue for column in ranks.T]
    print("Uniformity", uniformity, "coverage", np.mean(np.abs(ranks - 0.5) < 0.45, axis=0))
    assert min(uniformity) > 0.01 / len(freq)


def test_the_density_at_zero_is_steady_from_seed_to_seed_near_a_unit_root():
    growth = 400 * np.diff(np.log(macrodata.load_pandas().data.realgdp.to_numpy()))[99:]
    spectra = [fit_quietly(growth, seed=seed, progressbar=False).spectrum([0.0]) for seed in range(4)]
    densities = [spectrum.density.item() for spectrum in spectra]
    assert max(densities) < 1.5 * min(densities)
    assert all(own.lower < own.density < own.upper for own in spectra)


def test_an_order_that_only_mimics_a_long_series_does_not_take_all_the_weight():
    def turbulence(f):
        return np.exp(-np.square(f / 0.3)) / (1 + np.square(500 * f)) ** (5 / 6) + 1e-5

    freq = np.linspace(0.001, 0.499, 200)
    covered = []
    for seed in range(8):
        spectrum = fit_quietly(series_of(turbulence, 20_000, seed), seed=1, progressbar=False).spectrum(freq)
        covered.append((spectrum.lower < turbulence(freq)) & (turbulence(freq) < spectrum.upper))
    assert np.mean(covered) > 0.78


def test_a_long_series_that_is_a_mixed_order_still_gets_it():
    y = armaspec.Process([1.5, -0.9], [0.3, 0.8]).simulate(20_000, 1)
    orders = fit_quietly(y, seed=1, progressbar=False).orders
    assert orders.label[0] == "ARMA(2,2)"
    assert orders.prior_probability.sum() == pytest.approx(1)
