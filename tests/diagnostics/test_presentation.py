import re

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from fits import B, awkward, draw_of, quiet_fit, sunspots

import armaspec
from armaspec import Process
from armaspec.diagnostics.sensitivity import prior_shifts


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
        (lambda: sunspots("auto"), ["Yes", "Partly", "No"]),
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
