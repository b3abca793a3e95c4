import re

import arviz as az
import made_up
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from fits import B, awkward, draw_of, quiet_fit, sunspots

import armaspec
from armaspec import Process
from armaspec.diagnostics.sensitivity import prior_shifts
from armaspec.process.differencing import Differencing
from armaspec.process.families import Arma
from armaspec.series.mean import MeanModel

# These tests fit low orders on purpose. test_verdict.py tests the warning.
pytestmark = pytest.mark.filterwarnings("ignore::armaspec.ModelWarning")


def test_comparison_losses_and_scores():
    fits = {"one": sunspots((1, 0, 0)), "two": sunspots((2, 0, 0))}
    comparison = armaspec.compare(fits)
    assert comparison.kl.loc["one", "two"] == pytest.approx(armaspec.kl_loss(fits["one"], fits["two"]))
    few = armaspec.Fit(fits["two"].idata.isel(draw=slice(5), missing_dims="ignore"))
    draws = [Process(*draw_of(few, *at)[:3]) for at in np.ndindex(4, 5)]
    expected = armaspec.compare({"few": few, **fits}).expected_loss.loc["few"]
    for name, estimate in {"few": few, "one": fits["one"]}.items():
        assert expected[name] == pytest.approx(
            np.mean([armaspec.kl_loss(draw, estimate) for draw in draws]), rel=1e-3
        )
    assert comparison.scores.elpd_loo["two"] == pytest.approx(
        az.loo(fits["two"].predictive(True)).elpd, abs=0.1
    )
    assert comparison.scores.one_step_diff["one"] < -50
    ratio = comparison.ratios.sel(fit="two").sel(freq=0.09, method="nearest")
    assert 1 < ratio.band_lower < ratio.lower < ratio.ratio < ratio.upper
    assert len(comparison.plot().axes) == 2
    assert "elpd_loo" in repr(comparison)


def test_a_long_comparison_prints_scores_that_match_smoothing_every_point():
    y = B.simulate(2100, 1)
    y[700] += 2
    fits = {str(q): quiet_fit(y, (2, 0, q), draws=100) for q in (0, 1)}
    comparison = armaspec.compare(fits)
    assert "elpd_loo" in repr(comparison)
    expected = az.loo(fits["1"].predictive(True), reff=1.0, pointwise=True)
    assert comparison.scores.elpd_loo["1"] == pytest.approx(expected.elpd, abs=0.05)
    assert comparison.scores.loo_k["1"] == pytest.approx(float(expected.pareto_k.max()), abs=0.1)


def test_different_series_have_no_scores_and_different_rates_no_comparison():
    assert (
        armaspec.compare({"a": sunspots((1, 0, 0)), "b": quiet_fit(B.simulate(50, 1), (1, 0, 0))}).scores
        is None
    )
    with pytest.raises(armaspec.InputError, match="sampling rates"):
        armaspec.compare({"yearly": sunspots((1, 0, 0)), "monthly": awkward(0)})


def test_the_predicted_shift_under_another_prior_is_the_real_one():
    y, freq = B.simulate(60, 1), (np.arange(128) + 0.5) / 256
    default, other = (quiet_fit(y, (2, 0, 0), prior, draws=10_000) for prior in ("superharmonic", "jeffreys"))
    logs = [np.log(fit.spectrum_draws(freq)).values.reshape(-1, 128) for fit in (default, other)]
    real = np.sqrt(np.mean(((logs[1].mean(0) - logs[0].mean(0)) / logs[0].std(0)) ** 2))
    assert prior_shifts(default._posterior)["jeffreys"] == pytest.approx(real, rel=0.25)


def test_pictures_carry_units_and_use_the_axes_given():
    fit, ax = awkward(1), plt.subplots()[1]
    assert fit.plot_spectrum(ax) is ax
    assert ax.get_xlabel() == "Frequency (cycles per year)"
    assert "differenced once" in ax.get_title("left")
    ax = fit.plot_spectrum(x="period", logy=False)
    assert (ax.get_xlabel(), ax.get_xscale(), ax.get_yscale()) == ("Period (years)", "log", "linear")
    assert len(fit.plot_checks().axes) == 4
    assert fit.plot_forecast(2, {"rain": [0, 1]}).get_ylabel() == "flow"
    assert len(fit.plot_roots().lines) == 3
    assert len(sunspots("auto").plot_orders().patches) > 3


@pytest.mark.parametrize(
    ("fit", "answers"),
    [
        (lambda: sunspots((1, 0, 0)), ["Yes", "No", "No"]),
        (lambda: sunspots("auto"), ["Yes", "Yes", "No"]),
        (lambda: awkward(2), ["Yes", "Yes", "No"]),
        (lambda: quiet_fit(Process().simulate(4, 1), (0, 0, 0)), ["Yes", "Yes", "No"]),
    ],
)
def test_the_report_leads_with_a_verdict_and_stands_alone(fit, answers, tmp_path):
    page = fit().report(tmp_path / "report.html").read_text()
    assert re.findall(r"<strong>(\w+)</strong>", page) == answers
    assert set(re.findall(r'(?:src|href)="(\w+):', page)) == {"data"}


@pytest.mark.parametrize("name", ["<b>x", "=1+1", r"$\frac$", "_hidden"])
def test_names_stay_text(name, tmp_path):
    y = pd.Series(B.simulate(60, 1), name=name)
    fit = quiet_fit(y, (2, 0, 0), exog={name: Process().simulate(60, 2)}, draws=200)
    page = fit.report(tmp_path / "report.html").read_text() + fit._repr_html_()
    assert "<b>" not in page
    assert name in repr(fit)
    figure = armaspec.compare({name: fit, "other": fit}).plot()
    figure.savefig(tmp_path / "figure.png")
    assert len(figure.axes[0].get_legend().texts) == 2


def words(fit):
    return " ".join(fit.summary().split())


def test_every_output_says_what_the_spectrum_is_of(tmp_path):
    fit = made_up.airline()
    subject = "log of passengers, differenced once and once at lag 12"
    assert fit.spectrum().series == fit.peak().series == subject
    assert subject in " ".join(fit.plot_spectrum().get_title("left").split())
    assert "ARIMA(0,1,1)(0,1,1)[12]" in fit.title
    assert "from 1949-01 to 1960-12" in words(fit)
    assert re.search(r"v\[t\] = e\[t\] - 0\.[56]\d+ e\[t-12\]", words(fit))
    assert list(fit.summary().table.index) == ["ma[1]", "sma[1]", "sigma"]
    page = fit.report(tmp_path / "report.html", forecast=2).read_text()
    assert subject in page
    assert "<th>1961-02</th>" in page


def test_seasonal_effects_are_named_by_the_calendar():
    table = made_up.seasonal_average().summary().table.filter(like="season", axis=0)
    assert list(table.index) == [f"season[Q{quarter}]" for quarter in (1, 2, 3, 4)]
    np.testing.assert_allclose(table["mean"], [-1.5, -1.5, 2.5, 0.5], atol=0.03)


@pytest.mark.parametrize(
    ("times", "period", "first", "last"),
    [
        (pd.period_range("2001-04", periods=60, freq="M"), 12, "Jan", "Dec"),
        (pd.Index(1958 + (np.arange(60) + 2.5) / 12), 12, "Jan", "Dec"),
        (pd.date_range("2024-02-01", periods=60), 7, "Mon", "Sun"),
        (pd.bdate_range("2024-02-01", periods=60), 5, "Mon", "Fri"),
        (pd.date_range("2024-02-01 05:00", periods=60, freq="h"), 24, "00:00", "23:00"),
        (pd.date_range("2024-01-01", periods=60), 365.25, "Jan", "Dec"),
        (pd.date_range("2024-02-01", periods=60), 5, "1", "5"),
        (pd.RangeIndex(60), 6, "1", "6"),
    ],
)
def test_seasons_take_the_names_that_fit_them(times, period, first, last):
    own = made_up.component(Arma(0, 0), [], beta=[1.0, 0.0], beta_sd=0.01)
    y = pd.Series(B.simulate(60, 1), times)
    fit = made_up.fit_of([own], y, MeanModel(trend="n", period=period, harmonics=1))
    names = fit.summary().table.index.drop("sigma")
    assert (names[0], names[-1]) == (f"season[{first}]", f"season[{last}]")


@pytest.mark.parametrize(("freq", "period"), [("MS", 12), ("QS", 4), ("D", 7), ("h", 24), ("W", 365.25 / 7)])
def test_a_season_in_the_dates_suggests_its_period(freq, period):
    def summary_of(values):
        y = pd.Series(values, pd.date_range("1990-01-01", periods=len(values), freq=freq))
        return words(made_up.fit_of([made_up.component(Arma(1, 0), [0.5])], y, MeanModel(trend="n")))

    noises = [Process([0.9]).simulate(int(12 * period), seed) for seed in range(5)]
    season = 4 * np.cos(2 * np.pi * np.arange(len(noises[0])) / period)
    assert f"try period={period:.7g}." in summary_of(noises[0] + season)
    assert not any("season" in summary_of(noise) for noise in noises)


def test_the_drift_is_given_in_the_series_own_time():
    own = made_up.component(Arma(0, 0), [], beta=[np.log(1.1) / 4], beta_sd=1e-4)
    y = pd.Series(np.cumsum(B.simulate(40, 1)), pd.period_range("2000Q1", periods=40, freq="Q"))
    fit = made_up.fit_of([own], y, MeanModel(Differencing(1)), transform="log")
    assert re.search(r"Drift: (10\.00|9\.99)\d per cent per year", words(fit))


def test_a_flexible_fit_shows_shares_and_no_coefficients():
    fit = made_up.flexible(beside_arma=True)
    assert "Families: flexible 70.0%, ARMA 30.0%." in words(fit)
    assert list(fit.summary().table.index) == ["sigma", "mean"]


def test_durations_are_drawn_in_a_named_unit():
    y = pd.Series(B.simulate(60, 1), pd.timedelta_range(0, periods=60, freq="10min"))
    ax = quiet_fit(y, (1, 0, 0), draws=100).plot_forecast(6)
    assert ax.get_xlabel() == "Time (hours)"
    np.testing.assert_allclose(ax.lines[1].get_xdata(), np.arange(60, 66) / 6)
