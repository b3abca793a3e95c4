"""The flexible family's second autoregression, for the lowest frequencies of a long series."""

import numpy as np
import pytest
from fits import quiet_fit, series_of

import armaspec


def recorded(freq):
    """Many humps, as an amplifier passes them that blocks the lowest frequencies."""
    return (2 + np.cos(90 * freq)) ** 2 * (1e-4 + 1 / (1 + (0.0015 / np.maximum(freq, 1e-9)) ** 4))


@pytest.fixture(scope="module")
def fit():
    return quiet_fit(series_of(recorded, 15_000, 1))


def test_the_default_follows_the_lowest_frequencies_and_the_detail_far_above_them(fit):
    assert fit.converged
    for freq in (np.geomspace(4e-4, 5e-3, 50), np.linspace(0.01, 0.49, 200)):
        spectrum = fit.spectrum(freq)
        assert np.mean(np.abs(np.log(spectrum.density / recorded(freq)))) < 0.35
        assert np.mean((spectrum.lower < recorded(freq)) & (recorded(freq) < spectrum.upper)) > 0.7


def test_a_fit_with_a_slow_factor_answers_every_question(fit, tmp_path):
    assert "flexible_slow_ar" in fit.idata["partial_autocorrelations"]
    y = fit.idata["observed_data"].y.to_numpy()
    assert fit.autocovariance(3)["mean"][0] == pytest.approx(y.var(), rel=0.05)
    assert fit.band_power(0, 0.5).mean() == pytest.approx(y.var(), rel=0.05)
    assert fit.residuals.std() == pytest.approx(1, abs=0.03)
    assert fit.peak((0.05, 0.09)).frequency.median() == pytest.approx(2 * np.pi / 90, abs=0.003)
    assert np.isfinite(fit.forecast(5)["mean"]).all()
    assert fit.select("flexible").settings["seasonal_order"] is None
    fit.save(tmp_path / "fit.nc")
    opened = armaspec.load(tmp_path / "fit.nc")
    np.testing.assert_array_equal(opened.spectrum().density, fit.spectrum().density)


def test_a_unit_root_goes_to_the_slow_factor():
    def drifting(freq):
        return (2 + np.cos(90 * freq)) ** 2 * (1 + (0.003 / (freq + 1e-6)) ** 2)

    fit = quiet_fit(series_of(drifting, 25_000, 1), "flexible")
    freq = np.geomspace(1e-4, 0.4, 100)
    spectrum = fit.spectrum(freq)
    assert fit.converged
    assert fit.idata["partial_autocorrelations"].flexible_slow_ar[..., 0].median() > 0.5
    assert np.mean((spectrum.lower < drifting(freq)) & (drifting(freq) < spectrum.upper)) > 0.8
