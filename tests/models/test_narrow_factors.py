"""The flexible family's factors for notches and sharp peaks."""

import numpy as np
import pytest
from fits import quiet_fit, series_of
from scipy import signal

import armaspec
from armaspec.models.flexible.scan import Choices, Scan

FREQ = (np.arange(5000) + 0.5) / 10_000


def background(freq):
    return (1 + 5 * np.exp(-(((freq - 0.06) / 0.02) ** 2))) / (0.02 + freq)


def notch(freq, centre, quality):
    """The power gain of one pass."""
    return np.abs(signal.freqz(*signal.iirnotch(centre, quality, fs=1), freq, fs=1)[1]) ** 2


def notched(freq):
    return background(freq) * (notch(freq, 0.2, 40) ** 2 + 1e-4)


def humming(freq):
    return background(freq) * (1 + 50 * np.exp(-(((freq - 0.17) / 4e-4) ** 2)))


def centres_in(fit):
    (component,) = fit._posterior.components
    return sorted(factor.centre / (2 * np.pi) for factor in component.specification.narrow)


def loss(density, estimate):
    ratios = density(FREQ) / estimate
    return np.mean(ratios - 1 - np.log(ratios))


def assert_beats_welch_with_honest_bands(fit, density):
    y = fit.idata["observed_data"].y.to_numpy()
    spectrum = fit.spectrum(FREQ)
    welch = [np.interp(FREQ, *signal.welch(y, nperseg=2**k, noverlap=3 * 2 ** (k - 2))) for k in range(6, 12)]
    assert fit.converged
    assert loss(density, spectrum.density.values) < min(loss(density, own) for own in welch) / 2
    assert np.mean((spectrum.lower < density(FREQ)) & (density(FREQ) < spectrum.upper)) > 0.78


@pytest.fixture(scope="module")
def fit():
    return quiet_fit(series_of(notched, 10_000, 1))


def test_the_default_follows_a_mains_notch(fit):
    assert centres_in(fit) == pytest.approx([0.2], abs=1e-3)
    assert_beats_welch_with_honest_bands(fit, notched)
    assert fit.spectrum([0.2]).density.item() < background(0.2) / 50


def test_a_fit_with_a_narrow_factor_answers_every_question(fit, tmp_path):
    y = fit.idata["observed_data"].y.to_numpy()
    assert fit.autocovariance(3)["mean"][0] == pytest.approx(y.var(), rel=0.05)
    assert fit.band_power(0, 0.5).mean() == pytest.approx(y.var(), rel=0.05)
    inside = np.linspace(0.198, 0.202, 401)
    assert fit.band_power(0.198, 0.202).mean() == pytest.approx(
        np.trapezoid(notched(inside), inside), rel=0.5
    )
    assert fit.residuals.std() == pytest.approx(1, abs=0.03)
    assert np.isfinite(fit.forecast(5)["mean"]).all()
    fit.save(tmp_path / "fit.nc")
    opened = armaspec.load(tmp_path / "fit.nc")
    assert "flexible_narrow1_ar" in opened.idata["partial_autocorrelations"]
    np.testing.assert_array_equal(opened.spectrum(FREQ).density, fit.spectrum(FREQ).density)


def test_a_hum_that_wanders_is_a_sharp_peak_and_leaves_the_rest_smooth():
    fit = quiet_fit(series_of(humming, 20_000, 1))
    assert fit.lines.empty
    assert centres_in(fit) == pytest.approx([0.17], abs=3e-3)
    assert_beats_welch_with_honest_bands(fit, humming)
    lower, upper = fit.peak((0.16, 0.18)).frequency.quantile([0.001, 0.999]).values
    assert 0.169 < lower < 0.17 < upper < 0.171


def test_each_harmonic_of_a_notch_gets_one_factor():
    def density(freq):
        return background(freq) * notch(freq, 0.15, 30) * notch(freq, 0.3, 60) + 1e-3

    fit = quiet_fit(series_of(density, 20_000, 1), "flexible")
    assert centres_in(fit) == pytest.approx([0.15, 0.3], abs=1e-3)
    assert_beats_welch_with_honest_bands(fit, density)


def test_white_noise_shows_no_narrow_feature():
    noise = np.random.default_rng(1).normal(size=(20, 10_000))
    assert not any(Scan.of(row, Choices.within(10_000)).best() for row in noise)
