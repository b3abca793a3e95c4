"""Fits of several segments, as a user makes and reads them."""

import io
from functools import cache

import arviz as az
import dense
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from fits import B, quiet_fit
from scipy import signal, stats

import armaspec
from armaspec import InputError, Process
from armaspec.models.lines.segments import find_segment_lines
from armaspec.models.segments import LikelihoodOfSegments
from armaspec.models.target import Target
from armaspec.series import read_table
from armaspec.series.mean import MeanModel
from armaspec.series.segmented import standardise_segments
from armaspec.series.segments import as_segments

LENGTHS = (40, 25, 40, 1, 33)
LEVELS = 100.0 * np.arange(len(LENGTHS))


def epochs_of(process, count, length, seed=0):
    return np.array([process.simulate(length, [seed, number]) for number in range(count)])


def hum(frequency, count, length, rng, wander=0.0):
    frequencies = frequency + wander * rng.normal(size=(count, 1))
    return np.cos(2 * np.pi * (frequencies * np.arange(length) + rng.random((count, 1))))


def lines_in(segments):
    return find_segment_lines(standardise_segments(as_segments(segments), MeanModel()))


@cache
def ragged():
    series = [
        level + B.simulate(n, seed) for seed, (level, n) in enumerate(zip(LEVELS, LENGTHS, strict=True))
    ]
    series[2][[0, 11, 12]] = np.nan
    series[-1][-1] = np.nan
    return series, quiet_fit(series, (2, 0, 1), segments=True, draws=300)


def draw_of(fit, chain, draw):
    point = fit.idata.posterior.to_dataset().isel(chain=chain, draw=draw)
    return point.ar.values, point.ma.values, float(point.sigma), point["mean"].values


def test_the_posterior_matches_quadrature():
    series = [5 * n + Process([0.6]).simulate(n, n) for n in (35, 12, 50, 35)]
    grid = np.linspace(-0.995, 0.995, 400)
    logs = []
    for ar in grid:
        determinants = squares = 0.0
        for values in series:
            precision = dense.precision([ar], [], 0, np.ones(len(values), bool))
            determinants += np.linalg.slogdet(precision)[1] - np.log(precision.sum())
            squares += values @ precision @ values - (precision @ values).sum() ** 2 / precision.sum()
        logs.append(determinants / 2 - sum(len(values) - 1 for values in series) / 2 * np.log(squares))
    weights = np.exp(logs - np.max(logs))
    mean = np.average(grid, weights=weights)
    sd = np.sqrt(np.average((grid - mean) ** 2, weights=weights))
    draws = quiet_fit(series, (1, 0, 0), "uniform", segments=True, draws=2500).idata.posterior.ar.values
    assert draws.mean() == pytest.approx(mean, abs=0.06 * sd)
    assert draws.std() == pytest.approx(sd, rel=0.05)


def test_levels_do_not_matter_and_are_reported():
    series, fit = ragged()
    np.testing.assert_allclose(fit.idata.posterior["mean"].median(("chain", "draw")), LEVELS, atol=5)
    level = quiet_fit(
        [own - at for own, at in zip(series, LEVELS, strict=True)], (2, 0, 1), segments=True, draws=300
    )
    np.testing.assert_allclose(level.spectrum().density, fit.spectrum().density, rtol=0.25)


def test_pointwise_terms_match_the_dense_normal_of_each_segment():
    series, fit = ragged()
    ar, ma, sigma, means = draw_of(fit, 1, 7)
    held_out, totals = [], []
    for values, mean in zip(series, means, strict=True):
        if len(values) > 1:
            seen = np.isfinite(values)
            precision = dense.precision(ar, ma, 0, seen) / sigma**2
            errors = values[seen] - mean
            spread = np.diag(precision) ** -0.5
            held_out += list(stats.norm.logpdf(precision @ errors * spread**2, scale=spread))
            totals.append(stats.multivariate_normal(cov=np.linalg.inv(precision)).logpdf(errors))
    tree = fit.predictive(leave_one_out=True)
    np.testing.assert_allclose(tree.log_likelihood.y[1, 7], held_out, atol=1e-6)
    np.testing.assert_allclose(fit.predictive().log_likelihood.y[1, 7].groupby("segment").sum(), totals)
    assert np.isfinite(az.loo(tree).elpd)


def test_a_forecast_continues_the_last_segment():
    series, fit = ragged()
    few = armaspec.Fit(fit.idata.isel(draw=slice(3), missing_dims="ignore"))
    seen = np.r_[np.isfinite(series[-1]), True]
    centres = []
    for chain, draw in np.ndindex(4, 3):
        ar, ma, _, means = draw_of(few, chain, draw)
        row = dense.precision(ar, ma, 0, seen)[-1]
        centres.append(means[-1] - row[:-1] @ (series[-1][seen[:-1]] - means[-1]) / row[-1])
    forecast = few.forecast(1)
    assert forecast["mean"].item() == pytest.approx(np.mean(centres))
    assert forecast.time.item() == LENGTHS[-1]


def test_imputations_say_where_they_belong():
    imputed = ragged()[1].impute()
    assert list(zip(imputed.segment.values, imputed.time.values, strict=True)) == [
        (2, 0),
        (2, 11),
        (2, 12),
        (4, 32),
    ]
    np.testing.assert_allclose(imputed["median"], LEVELS[imputed.segment], atol=6)


def test_a_blank_segment_changes_nothing_and_is_not_forecast():
    data = epochs_of(B, 4, 50)
    fit = quiet_fit(np.vstack([data, np.full(50, np.nan)]), (2, 0, 1), segments=True, draws=100)
    without = quiet_fit(data, (2, 0, 1), segments=True, draws=100)
    np.testing.assert_allclose(fit.idata.posterior.ar, without.idata.posterior.ar)
    assert fit.idata.posterior["mean"][..., -1].isnull().all()
    assert fit.impute()["median"].isnull().all()
    with pytest.raises(InputError, match="last segment"):
        fit.forecast(2)


def test_very_many_segments_keep_a_few_draws_of_their_own_coefficients(monkeypatch, tmp_path):
    data = (
        epochs_of(B, 30, 60) + 100 * np.arange(30)[:, None] + 2 * hum(0.3, 30, 60, np.random.default_rng(1))
    )
    options = {"segments": True, "lines": [0.3], "candidates": [(2, 1), (3, 0)], "draws": 200}
    options["exog"] = 1000 + epochs_of(B, 30, 60, seed=1)
    whole = quiet_fit(data, **options)
    monkeypatch.setattr("armaspec.models.segments.MAX_OWN_IN_EVERY_DRAW", 0)
    monkeypatch.setattr("armaspec.models.segments.FEW_OWN_VALUES", 0)
    quiet_fit(data, **options).save(tmp_path / "fit.nc")
    few = armaspec.load(tmp_path / "fit.nc")
    assert "mean" not in few.idata.posterior
    assert few.idata.segment_coefficients.coefficient.shape == (100, 30, 3)
    np.testing.assert_allclose(few.lines.amplitude, whole.lines.amplitude, rtol=0.01)
    np.testing.assert_allclose(few.residuals.std(), whole.residuals.std(), atol=0.02)
    np.testing.assert_allclose(
        few.select(2, 1).forecast(3, [1000] * 3)["mean"],
        whole.select(2, 1).forecast(3, [1000] * 3)["mean"],
        atol=0.15,
    )
    terms = [fit.predictive(leave_one_out=True).log_likelihood.y.mean() for fit in (few, whole)]
    np.testing.assert_allclose(*terms, atol=0.01)


def test_a_long_table_gives_segments_and_their_regressors():
    rows = ["b,2020-01-01,1,5", "b,2020-01-02,2,6", "a,2021-05-01,3,7", "a,2021-05-02,,8", "b,2020-01-04,4,9"]
    text = "\n".join(["run,day,flow,rain", *rows])
    series, tables = read_table(io.StringIO(text), exog="rain", segments="run")
    np.testing.assert_array_equal(series[0], [1, 2, np.nan, 4])
    assert tables[1].rain.to_dict() == {pd.Timestamp("2021-05-01"): 7, pd.Timestamp("2021-05-02"): 8}
    with pytest.raises(InputError, match=r"segment 'b'.*Duplicate"):
        read_table(io.StringIO(text + "\nb,2020-01-04,5,1"), "flow", time="day", segments="run")


def test_every_form_of_segments_gives_the_same_draws():
    data = epochs_of(B, 3, 40)
    table = pd.DataFrame(
        {"trial": np.repeat(["b", "a", "c"], 40), "t": np.tile(np.arange(40), 3), "v": data.ravel()}
    )
    read = armaspec.read_series(io.StringIO(table.to_csv(index=False)), "v", segments="trial")
    assert [series.name for series in read] == ["v"] * 3
    forms = [data, data.tolist(), dict(enumerate(data)), xr.DataArray(data.T, dims=("time", "trial")), read]
    first, *others = (quiet_fit(y, (2, 0, 1), segments=True, draws=50).idata.posterior.ar for y in forms)
    for other in others:
        np.testing.assert_allclose(other, first, atol=1e-6)


def test_a_running_counter_is_not_taken_for_years():
    series = [
        pd.Series(B.simulate(40, start), pd.Index(start + np.arange(40), name="t")) for start in (0, 1900)
    ]
    assert as_segments(series).axis.unit == "sample"


@pytest.mark.parametrize("zone", [None, "Europe/Oslo"])
def test_dated_segments_keep_their_rate_and_their_dates(zone, tmp_path):
    series = [
        pd.Series(B.simulate(90, day), pd.date_range(f"2020-03-{day}", periods=90, freq="10min", tz=zone))
        for day in (20, 10, 29)
    ]
    fit = quiet_fit(series, (2, 0, 1), segments=True, draws=50)
    alone = quiet_fit(series[-1], (2, 0, 1), draws=50)
    assert fit.fs == alone.fs
    fit.save(tmp_path / "fit.nc")
    loaded = armaspec.load(tmp_path / "fit.nc")
    np.testing.assert_array_equal(loaded.forecast(3).time, alone.forecast(3).time)
    assert list(loaded.residuals.index.get_level_values(1)) == [time for own in series for time in own.index]


def test_the_model_of_flexible_segments_has_their_posterior_density():
    fit = quiet_fit(
        [B.simulate(150, 1), B.simulate(6, 2), B.simulate(150, 3)], "flexible", segments=True, draws=50
    )
    model = fit.model
    target = target_of(fit)
    start = model.initial_point()
    flat = ["scaled_segment_slopes", "scaled_gaps"]
    logp = model.compile_logp()
    slopes = model.compile_dlogp([model[name] for name in flat])

    def integrated(free):
        """The density is normal in the means and in what follows the short segment, and σ is then a gamma."""
        point = start | {"pacf_free__": free}
        sizes = [point[name].size for name in flat]

        def at(values):
            parts = np.split(values, sizes[:1])
            return point | {
                name: part.reshape(point[name].shape) for name, part in zip(flat, parts, strict=True)
            }

        pull = slopes(at(np.zeros(sum(sizes))))
        precision = np.array([pull - slopes(at(unit)) for unit in np.eye(sum(sizes))])
        best = at(np.linalg.solve(precision, pull))
        dof = 306 - 3
        wider = best | {"log_scaled_sigma": best["log_scaled_sigma"] + 1}
        squares = 2 * (logp(wider) - logp(best) + dof + sum(sizes)) / (1 - np.exp(-2))
        return logp(best) + (squares - dof * np.log(squares) - np.linalg.slogdet(precision)[1]) / 2

    points = 0.2 * np.random.default_rng(1).normal(size=(2, target.size))
    np.testing.assert_allclose(
        np.diff([*map(integrated, points)]), np.diff(target.evaluate(points).logp), atol=1e-5
    )


def target_of(fit):
    posterior = fit._posterior
    likelihood = LikelihoodOfSegments(standardise_segments(posterior.observations, posterior.mean_model))
    return Target(likelihood, posterior.heaviest.specification, armaspec.priors.Uniform())


def dated(length, step):
    return pd.Series(B.simulate(length, 1), pd.date_range("2020", periods=length, freq=step))


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (np.ones((3, 50)), {"segments": False}, r"segments=True.*fit_many"),
        ([np.ones(5), np.ones(7)], {"segments": False}, r"segments=True.*fit_many"),
        (pd.DataFrame(np.ones((9, 2))), {"segments": False}, r"segments=True.*fit_many"),
        (np.arange(50.0), {}, "list of series"),
        (np.ones((2, 3, 50)), {}, r"shape \(2, 3, 50\)"),
        (pd.DataFrame(np.ones((9, 2))), {}, "each column"),
        ([], {}, "no segments"),
        ([np.arange(9.0), []], {}, "segment 1.*empty"),
        ([np.arange(9.0), [1, np.inf]], {}, "segment 1.*infinite"),
        (np.full((2, 30), np.nan), {}, "too short"),
        (np.arange(30.0)[:, None], {}, "too short"),
        (np.outer([1, 2], np.ones(30)), {}, "constant"),
        ([dated(30, "D"), dated(30, "h")], {}, "one rate"),
        (epochs_of(B, 2, 30), {"segments": "trial"}, "True or False"),
        (epochs_of(B, 2, 30), {"exog": np.ones(60)}, "for each of the 2"),
        (epochs_of(B, 2, 30), {"exog": np.outer([1, 2], np.ones(30))}, "collinear"),
    ],
)
def test_bad_segments_are_refused(y, options, message):
    with pytest.raises(InputError, match=message):
        quiet_fit(y, (1, 0, 0), **{"segments": True} | options)


def test_the_default_fit_of_epochs_with_hum_agrees_with_the_truth_and_with_welch():
    rng = np.random.default_rng(1)
    data = epochs_of(B, 40, 200) + 4 * hum(0.3, 40, 200, rng, wander=1e-4) + 50 * rng.normal(size=(40, 1))
    fit = quiet_fit(data, segments=True, draws=200)
    (line,) = fit.lines.itertuples()
    assert line.frequency == pytest.approx(0.3, abs=1e-4)
    assert line.amplitude == pytest.approx(4, rel=0.02)
    frequencies, power = signal.welch(data, nperseg=200)
    away = (frequencies > 0.01) & (frequencies < 0.49) & (abs(frequencies - 0.3) > 0.03)
    ratios = power.mean(axis=0)[away] / fit.spectrum(frequencies[away]).density.values
    assert ratios.mean() == pytest.approx(1, abs=0.05)
    response = signal.freqz([1, 0.4], [1, -0.9, 0.5], [0.29, 0.3, 0.31], fs=1)[1]
    np.testing.assert_allclose(fit.spectrum([0.29, 0.3, 0.31]).background, 2 * abs(response) ** 2, rtol=0.15)


def test_hum_that_is_a_little_off_its_named_frequency_leaves_no_peak():
    data = epochs_of(B, 40, 200) + 20 * hum(0.3003, 40, 200, np.random.default_rng(1))
    fit = quiet_fit(data, segments=True, lines=[0.3], draws=100)
    assert fit.lines.amplitude.item() == pytest.approx(20, rel=0.01)
    near = [0.295, 0.3, 0.305]
    response = signal.freqz([1, 0.4], [1, -0.9, 0.5], near, fs=1)[1]
    np.testing.assert_allclose(fit.spectrum(near).background, 2 * abs(response) ** 2, rtol=0.15)


def test_a_named_line_that_is_absent_gets_next_to_no_power():
    fit = quiet_fit(epochs_of(B, 100, 60), (2, 0, 1), segments=True, lines=[0.3], draws=200)
    # Each segment's estimate of it holds the background's power in one bin.
    one_bin = fit.spectrum([0.3]).background.item() / 60
    assert fit.lines.power.item() < 0.3 * one_bin


@pytest.mark.parametrize(("count", "length"), [(2, 2000), (10, 300), (150, 100)])
def test_lines_are_told_from_resonances(count, length):
    rng = np.random.default_rng(count)
    # The second forgets its phase four times in a segment.
    radius = np.exp(-4 / length)
    for process in (B, Process([1.5 * radius, -(radius**2)]), Process()):
        assert sum(len(lines_in(epochs_of(process, count, length, seed))) for seed in range(4)) == 0
    data = epochs_of(B, count, length) + hum(0.25, count, length, rng) + 0.5 * hum(0.41, count, length, rng)
    data[0, 20:30] = np.nan
    found = [line.frequency for line in lines_in(data)]
    np.testing.assert_allclose(found, [0.25, 0.41], atol=0.05 / length)


@pytest.mark.parametrize("trend", ["c", "ct"])
def test_a_trace_of_segments_becomes_the_fit_that_made_it(trend):
    epochs = epochs_of(B, 3, 60) + LEVELS[:3, None]
    fit = quiet_fit(epochs, (2, 0, 1), segments=True, trend=trend, draws=100)
    again = armaspec.Fit.from_trace(fit.idata, epochs, segments=True)
    np.testing.assert_allclose(again.residuals, fit.residuals, atol=1e-9)
    with pytest.raises(InputError, match="do not suit 2 segments"):
        armaspec.Fit.from_trace(fit.idata, epochs[:2], segments=True)


def test_segments_of_a_trace_may_share_their_mean():
    epochs = epochs_of(Process(), 3, 60)
    draws = np.random.default_rng(0).normal(size=(2, 2, 50)) / 100
    trace = xr.Dataset(
        {"mean": (("chain", "draw"), 2 + draws[0]), "sigma": (("chain", "draw"), 1 + draws[1])}
    )
    fit = armaspec.Fit.from_trace(trace, epochs + 2, segments=True)
    np.testing.assert_allclose(fit.residuals, epochs.ravel(), atol=0.02)
