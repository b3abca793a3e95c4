import numpy as np
import pytest
from scipy import signal

from armaspec import Process
from armaspec.diagnostics.widening import widening_for
from armaspec.fitting import fit_quietly

AR = [0.9, -0.5]
FREQ = np.linspace(0.01, 0.49, 25)
LENGTH = 1000
BURN_IN = 200


def student(rng):
    return rng.standard_t(5, LENGTH + BURN_IN) * np.sqrt(3 / 5)


def garch(rng):
    errors = rng.standard_normal(LENGTH + BURN_IN)
    variance = 1.0
    for time, shock in enumerate(errors):
        errors[time] = np.sqrt(variance) * shock
        variance = 0.05 + 0.1 * errors[time] ** 2 + 0.85 * variance
    return errors


def fit_with(innovations, seed):
    y = signal.lfilter([1], np.r_[1, -np.array(AR)], innovations(np.random.default_rng(seed)))[BURN_IN:]
    return fit_quietly(y, (2, 0, 0), draws=250, chains=2, seed=1, cores=1, progressbar=False)


@pytest.mark.parametrize("count", [40, pytest.param(200, marks=pytest.mark.study)])
@pytest.mark.parametrize(("innovations", "target"), [(student, 0.85), (garch, 0.8)])
def test_widened_bands_cover(innovations, target, count):
    truth = Process(AR).spectrum(FREQ)
    covered = []
    for seed in range(count):
        fit = fit_with(innovations, seed)
        tables = [fit.spectrum(FREQ, widen=widen) for widen in (False, True)]
        covered.append(
            [np.mean((table.lower.values < truth) & (truth < table.upper.values)) for table in tables]
        )
    exact, widened = np.mean(covered, axis=0)
    error = np.std(covered, axis=0)[1] / np.sqrt(count)
    assert exact < target - 0.04
    assert target - error < widened < 0.96


def test_the_stated_widening_is_the_real_one_and_the_estimate_stays():
    fit = fit_with(student, 1)
    exact, widened = (fit.spectrum(FREQ, widen=widen) for widen in (False, True))
    widths = np.log(widened.upper / widened.lower) / np.log(exact.upper / exact.lower)
    assert widened.widening == pytest.approx(float(widths.median()), rel=0.1)
    assert f"widened by {widened.widening - 1:.0%}" in fit.verdict.fits.reason
    np.testing.assert_array_equal(widened.density, exact.density)
    assert fit.band_power(0.1, 0.2).std() > 1.05 * fit.band_power(0.1, 0.2, widen=False).std()
    # Independent heavy tails leave the shape as certain as it was.
    shares = [fit.band_ratio((0.1, 0.2), (0, 0.5), widen=widen) for widen in (False, True)]
    np.testing.assert_allclose(*shares)


def test_the_added_variance_is_that_of_the_mean_square():
    rng = np.random.default_rng(1)
    # A Laplace law has kurtosis 6, so its squares have variance 5 where normal ones have 2.
    assert widening_for(rng.laplace(size=100_000)).level_sd == pytest.approx(np.sqrt(3 / 100_000), rel=0.05)


@pytest.mark.parametrize("length", [30, 100, 1000, 10_000])
def test_normal_innovations_are_left_alone(length):
    rng = np.random.default_rng(length)
    assert np.mean([widening_for(rng.standard_normal(length)).is_needed for _ in range(500)]) < 0.015
