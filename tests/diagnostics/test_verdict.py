import itertools
import re

import numpy as np
import pandas as pd
import pytest
from fits import B
from scipy import signal, stats
from statsmodels.tsa.arima.model import ARIMA

import armaspec
from armaspec import ModelWarning, Process
from armaspec.diagnostics import innovations
from armaspec.fitting import fit_quietly

AR = Process([0.7])
QUARTERS = pd.period_range("1950Q1", periods=300, freq="Q")


def quick(y, order=(1, 0, 0), **options):
    return fit_quietly(y, order, draws=100, chains=2, seed=1, cores=1, progressbar=False, **options)


def only_finding(fit):
    (finding,) = fit.verdict.findings
    assert not fit.verdict.fits
    assert finding.text in fit.verdict.fits.reason
    return finding


def words(fit):
    return " ".join(fit.summary().split())


def added(y, where, values):
    y = y.copy()
    y[where] += values
    return y


def test_outliers_are_dated_and_masking_restores_the_spectrum():
    clean = AR.simulate(300, 2)
    y = pd.Series(added(clean, [50, 200], [40, -35]), QUARTERS)
    with pytest.warns(ModelWarning, match='1962Q3 and 2000Q1.*outliers="mask"'):
        fit = armaspec.fit(y, (1, 0, 0), seed=1, progressbar=False)
    share = int(re.search(r"(\d+)% of the variance", only_finding(fit).text)[1])
    assert share == pytest.approx(100 * (1 - clean.var() / y.var(ddof=0)), abs=2)

    masked = quick(y, outliers="mask")
    by_hand = quick(y.mask(y.abs() > 20))
    assert masked.verdict.fits
    pd.testing.assert_series_equal(masked.outliers, y.iloc[[50, 200]], check_names=False, check_freq=False)
    assert armaspec.kl_loss(by_hand, masked) < 1e-3
    assert masked.impute().sizes["time"] == 2


@pytest.mark.parametrize(
    ("where", "sizes", "options"),
    [
        ([0, 299], [14, -14], {}),
        ([100, 101, 102, 103, 104], 30, {}),
        ([100, 105], [30, 30], {}),
        ([20, 250], [1e6, 15], {}),
        ([70], 25, {"order": (1, 1, 0)}),
        ([], 0, {}),
    ],
)
def test_exactly_the_wrong_values_are_masked(where, sizes, options, tmp_path):
    y = AR.simulate(300, 2)
    y = np.cumsum(y) if options else y
    quick(added(y, where, sizes), outliers="mask", **options).save(tmp_path / "fit.nc")
    assert armaspec.load(tmp_path / "fit.nc").outliers.index.tolist() == where


def test_the_nile_has_a_break_which_the_advised_regressor_mends():
    nile = armaspec.read_series("nile")
    for order in [(1, 0, 0), (1, 0, 1)]:
        assert "between 1898 and 1899" in only_finding(quick(nile, order)).text
    assert quick(nile, exog={"after": np.arange(100) >= 28}).verdict.fits


def test_a_jump_in_a_random_walk_is_a_break_and_no_outlier():
    y = added(np.cumsum(Process([0.3]).simulate(300, 2)), slice(100, None), 20)
    finding = only_finding(quick(y, (1, 1, 0)))
    assert (finding.kind, finding.positions) == ("break", (100,))


def test_a_trend_is_not_called_a_break():
    y = Process([0.3]).simulate(300, 2) + np.arange(300) / 60
    assert only_finding(quick(y)).advice == 'Try trend="ct".'
    assert quick(y, trend="ct").verdict.fits


@pytest.mark.parametrize("second", [Process([-0.5]), Process([0.1]), Process([0.7], sigma=3)])
def test_halves_with_different_spectra_are_not_stationary(second):
    y = np.r_[AR.simulate(600, 2), second.simulate(400, 3)]
    change = quick(y).verdict.findings[0]
    assert change.kind == "change"
    (position,) = change.positions
    assert position == pytest.approx(600, abs=50)
    ((low, high, ratio),) = change.bands
    freq = np.linspace(low, high, 50)
    assert ratio == pytest.approx(np.mean(second.spectrum(freq)) / np.mean(AR.spectrum(freq)), rel=0.6)
    assert quick(y[:550]).verdict.fits


def test_a_burst_is_located_and_not_taken_for_outliers():
    y = AR.simulate(2000, 2) * np.where(np.abs(np.arange(2000) - 900) < 60, 30, 1)
    assert only_finding(quick(y)).positions == pytest.approx((840, 960), abs=25)


def test_a_low_order_is_told_where_it_is_off_and_by_how_much():
    y = B.simulate(4000, 2)
    fit = quick(y, fs=100)
    finding = only_finding(fit)
    for low, high, ratio in finding.bands:
        freq = np.linspace(low, high, 100)
        assert ratio == pytest.approx(
            np.mean(B.spectrum(freq, 100) / fit.spectrum(freq).density.values), rel=0.2
        )
    assert finding.advice == 'Try order="auto".'
    assert quick(y, "auto").verdict.fits


def test_a_long_record_does_not_fail_for_a_trifle():
    y = Process([0.7, -0.04]).simulate(400_000, 1) * np.linspace(1, 1.1, 400_000)
    fit = quick(y)
    assert abs(fit.residuals.autocorr(2)) * np.sqrt(len(y)) > 5
    assert fit.verdict.fits


def with_gaps(y, rng):
    return np.where(rng.random(len(y)) < 0.3, np.nan, y)


RIGHT_MODELS = {
    "white": lambda rng: quick(rng.standard_normal(60), (0, 0, 0)),
    "persistent": lambda rng: quick(Process([0.97]).simulate(200, rng)),
    "resonant": lambda rng: quick(Process([1.5, -0.98]).simulate(400, rng), (2, 0, 0)),
    "gappy": lambda rng: quick(with_gaps(AR.simulate(400, rng), rng)),
    "drifting": lambda rng: quick(np.cumsum(0.2 + Process(ma=[-0.5]).simulate(200, rng)), (0, 1, 1)),
    "long": lambda rng: quick(AR.simulate(20_000, rng)),
    "segments": lambda rng: quick([AR.simulate(30 + k, rng) + k for k in range(20)], segments=True),
}


@pytest.mark.parametrize("count", [10, pytest.param(200, marks=pytest.mark.study)])
def test_right_models_seldom_fail(count):
    alarms = {
        name: sum(bool(make(np.random.default_rng(seed)).verdict.findings) for seed in range(count))
        for name, make in RIGHT_MODELS.items()
    }
    print(alarms)
    # A rate of 1% passes, and in the study one of 2% does not.
    assert sum(alarms.values()) <= stats.binom.ppf(0.97, count * len(alarms), 0.01)


@pytest.mark.parametrize("count", [20, pytest.param(200, marks=pytest.mark.study)])
def test_heavy_tails_in_a_short_series_are_seldom_taken_for_a_break_or_a_change(count):
    alarms = 0
    for seed, (ar, n) in itertools.product(range(count), [(0.9, 90), (0.9, 50), (0.3, 50)]):
        shocks = np.random.default_rng([seed, n]).standard_t(5, n + 50)
        findings = quick(signal.lfilter([1], [1, -ar], shocks)[50:]).verdict.findings
        alarms += any(finding.kind in ("break", "change") for finding in findings)
    print(alarms)
    assert alarms <= stats.binom.ppf(0.97, 3 * count, 0.025)


def test_a_short_series_still_shows_a_step_and_a_change_of_variance():
    y = Process([0.3]).simulate(60, 1)
    assert only_finding(quick(added(y, slice(25, None), 5))).positions == (25,)
    change = only_finding(quick(y * np.where(np.arange(60) < 32, 1, 4)))
    assert (change.kind, change.positions) == ("change", (32,))


def test_the_summary_leads_with_the_verdict():
    text = words(quick(B.simulate(300, 1)))
    places = [text.index(part) for part in ("Converged", "does not fit", "to the prior", "peak", "ar[1]")]
    assert places == sorted(places)


def test_a_long_model_prints_few_coefficients():
    summary = quick(B.simulate(500, 1), (12, 0, 0)).summary()
    assert re.findall(r"^ar\[(\d+)\]", summary, re.MULTILINE) == ["1", "2", "3"]
    assert "ar[12]" in summary.table.index


def test_residuals_are_the_standardised_innovations_on_the_series_own_times():
    y = pd.Series(np.cumsum(B.simulate(300, 2)), QUARTERS)
    y.iloc[[40, 41, 150]] = np.nan
    residuals = quick(y, (2, 1, 1), trend="n").residuals
    expected = ARIMA(y, order=(2, 1, 1)).fit().standardized_forecasts_error[0]
    assert residuals.index.equals(QUARTERS)
    assert np.flatnonzero(residuals.isna()).tolist() == [0, 40, 41, 150]
    assert np.sqrt(np.mean((residuals - expected).dropna() ** 2)) < 0.05


def test_no_prediction_crosses_from_one_segment_to_the_next():
    segments = [np.cumsum(AR.simulate(80, k)) + 1000 * k for k in range(4)]
    segments[2][30] += 40
    fit = quick(segments, (1, 1, 0), segments=True)
    assert fit.residuals.index[fit.residuals.isna()].tolist() == [(k, 0) for k in range(4)]
    assert "index 30 of segment 2" in only_finding(fit).text
    masked = quick(segments, (1, 1, 0), segments=True, outliers="mask")
    assert masked.outliers.index.tolist() == [(2, 30)]
    assert masked.checks().p_value.min() > 0.01


def test_a_very_long_series_is_judged_by_its_end_with_the_right_times(monkeypatch):
    monkeypatch.setattr(innovations, "MAX_POINTS", 500)
    fit = quick(added(AR.simulate(2000, 2), [1800], 60))
    assert only_finding(fit).positions == (1800,)
    assert len(fit.residuals) == 2000


def test_a_logarithm_is_advised_only_where_it_can_be_taken_and_helps():
    y = np.exp(AR.simulate(300, 2))
    assert 'transform="log"' in words(quick(y))
    assert "log" not in words(quick(y - 1)).replace("log spectrum", "")
    assert 'transform="log"' not in words(quick(50 + np.log(y)))
    logged = quick(y, transform="log")
    assert logged.verdict.fits
    assert logged.spectrum().widening == 1


@pytest.mark.parametrize("seed", range(4))
def test_no_summary_advises_both_more_and_less_differencing(seed):
    y = np.cumsum(Process().simulate(150, seed)) + np.cumsum(np.cumsum(Process().simulate(150, 9))) / 100
    assert len(set(re.findall(r"d=(\d)", words(quick(y, (1, 1, 1)))))) <= 1


def test_over_differencing_a_trend_leads_back_to_that_trend():
    y = np.arange(200) / 10 + Process().simulate(200, 1)
    assert 'try d=0 with trend="ct"' in words(quick(y, (0, 1, 1)))
    assert "Note" not in words(quick(y, (0, 0, 0), trend="ct"))


def test_a_fixed_cycle_leads_to_a_line_and_never_to_a_made_up_period():
    noise = signal.lfilter([1], [1, -0.3], np.random.default_rng(1).standard_normal(400))
    y = noise + 5 * np.sin(2 * np.pi * np.arange(400) / 16.67)
    advice = words(quick(y, (2, 0, 2)))
    assert 'lines="auto"' in advice
    assert "period=" not in advice
    followed = quick(y, (1, 0, 0), lines="auto")
    assert followed.lines.period.tolist() == pytest.approx([16.67], abs=0.02)
    assert followed.verdict.fits
    assert "Note" not in words(followed)


def test_an_advised_period_is_not_advised_again():
    months = pd.date_range("1990", periods=240, freq="MS")
    y = pd.Series(AR.simulate(240, 2) + 4 * np.sin(np.arange(240) * np.pi / 6), months)
    assert re.findall(r"period=([\d.]*\d)", words(quick(y))) == ["12"]
    assert "period=" not in words(quick(y, period=12))
