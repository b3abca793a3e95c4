import arviz as az
import made_up
import numpy as np
import pandas as pd
import pytest
from fits import B, quiet_fit, sunspots
from scipy import signal

import armaspec
from armaspec import Fit, InputError
from armaspec.process.families import Arma
from armaspec.series.mean import MeanModel


def test_a_mixture_has_each_family_in_proportion_and_marks_absent_coefficients():
    idata = made_up.flexible(beside_arma=True).idata
    owners = idata.sample_stats.component.values
    np.testing.assert_allclose(
        np.bincount(owners.ravel()) / owners.size, [0.42, 0.28, 0.29, 0.01], atol=0.003
    )
    assert np.isnan(idata.posterior.ar.values[owners < 2]).all()
    assert (idata.posterior.ar.values[owners == 2] != 0).all()
    assert (idata.posterior.ar.values[owners == 3, 1] == 0).all()
    assert (idata.sample_stats.p.values[owners == 1] == 14).all()
    assert "ar" not in made_up.flexible(beside_arma=False).idata.posterior


def test_an_average_leads_with_its_log_spectrum():
    posterior = made_up.seasonal_average().idata.posterior
    assert next(iter(posterior.data_vars)) == "log_spectrum"
    for draw in range(8):
        point = posterior.to_dataset().isel(chain=0, draw=draw)
        phi = np.convolve([1, -point.ar.item()], [1, 0, 0, 0, -point.sar.item()])
        _, response = signal.freqz(1, phi, point.freq.values, fs=4)
        np.testing.assert_allclose(
            np.exp(point.log_spectrum), 2 * point.sigma.item() ** 2 * abs(response) ** 2 / 4
        )


def test_arviz_copes_with_draws_that_have_no_coefficients():
    # Both are near white noise, as the series is, so that the draws could be a posterior's.
    level = {"beta": [5.0], "beta_sd": 0.1, "weight": 0.5}
    components = [
        made_up.component(model, np.zeros(model.size), **level) for model in (made_up.FLEXIBLE, Arma(2, 0))
    ]
    fit = made_up.fit_of(components, 5 + armaspec.Process().simulate(100, 1), MeanModel())
    assert az.summary(fit.idata, round_to="none").loc["mean", "mean"] == pytest.approx(5, abs=0.03)
    for plot in (az.plot_trace, az.plot_pair):
        assert plot(fit.idata, var_names=["sigma", "ar"]).viz["figure"].item().axes
    assert az.psense_summary(fit.predictive()).loc["sigma"].notna().all()
    held_out = fit.predictive(leave_one_out=True)
    assert az.loo(held_out).elpd == pytest.approx(
        float(held_out.log_likelihood.y.mean(("chain", "draw")).sum()), rel=0.1
    )


def test_a_selected_order_has_the_posterior_of_a_fixed_one():
    average = sunspots("auto")
    for row in average.orders.query("sampled and family == 'arma'").iloc[[0, -1]].itertuples():
        selected = average.select(row.p, row.q)
        direct = sunspots((row.p, 0, row.q))
        assert selected.title == direct.title
        assert selected.orders is None
        assert selected.idata.posterior.sigma.size >= 196
        assert list(selected.summary().table.index) == list(direct.summary().table.index)
        own, other = (fit.idata.posterior.ar for fit in (selected, direct))
        error = other.std(("chain", "draw")) / np.sqrt(row.ess_bulk)
        assert (abs(own.mean(("chain", "draw")) - other.mean(("chain", "draw"))) < 4 * error).all()
        # A hundred effective draws do not settle the mean of a sharp peak.
        assert armaspec.kl_loss(selected, direct, "median") < 1e-3


def test_families_and_seasonal_orders_are_selected():
    mixture = made_up.flexible(beside_arma=True)
    assert mixture.select("flexible").settings["order"] == "flexible"
    assert mixture.select("flexible").idata.posterior.sigma.size == 280
    assert float(mixture.select(1, 0).idata.posterior.ar.mean()) == pytest.approx(0.5, abs=0.01)
    average = made_up.seasonal_average()
    assert average.select(1, 0, 1, 0).settings["seasonal_order"] == [1, 0, 0, 4]
    assert "sar" not in average.select(1, 0).idata.posterior
    for arguments, cause in [((12, 12), "not sampled"), (("other",), "not sampled"), ((2,), "q must be")]:
        with pytest.raises(InputError, match=cause):
            mixture.select(*arguments)


def trace_of(**variables):
    """Two chains of draws scattered about these values."""
    rng = np.random.default_rng(1)
    draws = {
        name: value + 0.01 * rng.standard_normal((2, 200, *np.shape(value)))
        for name, value in variables.items()
    }
    return az.from_dict({"posterior": draws})


def test_a_trace_gives_what_the_fit_gave():
    y = pd.Series(np.cumsum(B.simulate(80, 1)), pd.period_range("2000-01", periods=80, freq="M"))
    model = {"exog": {"rain": B.simulate(80, 2)}, "period": 12, "harmonics": 1}
    fit = quiet_fit(y, (1, 1, 1), trend="ct", draws=200, **model)
    expected = fit.forecast(3, np.zeros(3))
    for again in (Fit.from_trace(fit.idata, y, d=1, **model), Fit.from_trace(fit.idata, fit)):
        assert again.title == "ARIMA(1,1,1), from a trace"
        np.testing.assert_allclose(again.spectrum([0.1, 1]).density, fit.spectrum([0.1, 1]).density)
        np.testing.assert_allclose(again.forecast(3, np.zeros(3)).upper, expected.upper)


def test_a_trace_may_have_a_prefix_a_season_and_a_mean_that_varies(tmp_path):
    curve = 10 * np.exp(-np.arange(204) / 50)
    y = curve[:200] + armaspec.Process([0.6], sigma=0.5).simulate(200, 1)
    trace = trace_of(noise_ar=[0.6], scale=0.5, curve=curve)
    Fit.from_trace(trace, y, prefix="noise_", sigma="scale", mean="curve", fs=10).save(tmp_path / "fit.nc")
    fit = armaspec.load(tmp_path / "fit.nc")
    expected = curve[200:] + 0.6 ** np.arange(1, 5) * (y[-1] - curve[199])
    np.testing.assert_allclose(fit.forecast(4)["mean"], expected, atol=0.005)
    assert fit.converged
    assert fit.checks().p_value.min() > 0.01
    assert "Unknown" in fit.report(tmp_path / "report.html").read_text()
    with pytest.raises(InputError, match="4 steps past"):
        fit.forecast(5)
    seasonal = Fit.from_trace(trace_of(sar=[0.5], sigma=1.0), y, seasonal_order=(1, 0, 0, 4))
    assert seasonal.spectrum([0.25]).density.item() == pytest.approx(2 / 0.5**2, rel=0.01)


def test_a_trace_whose_chains_disagree_is_not_converged():
    trace = trace_of(ar=[0.5], sigma=1.0, lifetime=3.0)
    trace.posterior.lifetime.values[0] += 1
    assert "Not converged" in Fit.from_trace(trace, B.simulate(50, 1)).summary()


@pytest.mark.parametrize(
    ("variables", "options", "cause"),
    [
        ({"ar": [0.5]}, {}, "positive sigma"),
        ({"ar": [1.5], "sigma": 1.0}, {}, "not stationary"),
        ({"noise_ar": [0.5], "sigma": 1.0}, {}, "prefix"),
        ({"sar": [0.5], "sigma": 1.0}, {}, "seasonal_order"),
        ({"ar": [0.5], "sigma": 1.0, "beta": [1.0]}, {}, "exog"),
        ({"ar": [0.5], "sigma": 1.0, "mean": np.zeros(7)}, {}, "7 values"),
        ({"ar": [0.5], "sigma": 1.0}, {"mean": "mu"}, "must name"),
        ({"ar": [0.5], "sigma": 1.0}, {"transform": "log"}, "positive"),
    ],
)
def test_unusable_traces_are_refused(variables, options, cause):
    with pytest.raises(InputError, match=cause):
        Fit.from_trace(trace_of(**variables), B.simulate(50, 1), **options)
