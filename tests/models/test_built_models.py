"""`fit.model` and `models.build_model`, for every family."""

import pickle

import arviz as az
import cloudpickle
import dense_models
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from fits import quiet_fit
from packaging.version import Version
from scipy import linalg, stats
from statsmodels.tsa.statespace.sarimax import SARIMAX

import armaspec
from armaspec import InputError, Process, models
from armaspec.models.natural import model_of
from armaspec.priors import Uniform
from armaspec.process.differencing import Differencing
from armaspec.process.families import Arma, Flexible, Local, SeasonalArma
from armaspec.series import as_observations
from armaspec.series.mean import MeanModel
from armaspec.series.segments import as_segments

# PyTensor's remark that a draw runs in NumPy.
pytestmark = pytest.mark.filterwarnings("default:Numba will use object mode")

N = 120
RAIN = np.random.default_rng(0).normal(size=N)
Y = pd.Series(500 + Process([0.6], [0.3], 2.0).simulate(N, 1), pd.date_range("2000-01", periods=N, freq="MS"))
GAPS = np.isin(np.arange(N), [0, 5, 6, 50, 119])
# The specification, the differencing, and the lengths of the segments.
LAWS = {
    "arma": (Arma(2, 1), Differencing(), [40]),
    "seasonal": (SeasonalArma(1, 1, 1, 1, 4), Differencing(), [40]),
    "overlapping lags": (SeasonalArma(3, 0, 2, 1, 2), Differencing(), [40]),
    "airline": (SeasonalArma(0, 1, 0, 1, 4), Differencing(1, 1, 4), [40]),
    "flexible": (Flexible(4, 0.3, 1.0, 1.0), Differencing(), [90]),
    "flexible differenced": (Flexible(4, -0.2, 1.0, 1.0), Differencing(1), [90]),
    "slow factor": (Flexible(4, -0.2, 1.0, 1.0, 3, 0.6, 1.0), Differencing(), [130]),
    "narrow factor": (Flexible(4, -0.2, 1.0, 1.0, narrow=(Local(2, 0.6, 1.0, 1.2),)), Differencing(), [130]),
    "segments": (Arma(1, 1), Differencing(), [20, 31, 12]),
    "differenced segments": (Arma(1, 1), Differencing(1), [20, 31, 12]),
    "flexible segments": (Flexible(3, 0.2, 1.0, 1.0), Differencing(), [70, 80, 70]),
}


def evaluated(model, outputs, point):
    function = model.compile_fn(
        model.replace_rvs_by_values(outputs),
        inputs=model.value_vars,
        on_unused_input="ignore",
        mode="FAST_COMPILE",
    )
    return function(point)


def some_point(model, rng):
    return {own.name: 0.3 * rng.standard_normal(own.type.shape) for own in model.value_vars}


def trace_at(model, point):
    free = evaluated(model, model.free_RVs, point)
    posterior = {own.name: value[None, None] for own, value in zip(model.free_RVs, free, strict=True)}
    return az.from_dict({"posterior": posterior, "observed_data": pm.backends.arviz.find_observations(model)})


@pytest.mark.parametrize(("specification", "differencing", "lengths"), LAWS.values(), ids=LAWS)
def test_the_likelihood_and_its_pointwise_terms_match_dense_algebra(specification, differencing, lengths):
    rng = np.random.default_rng(1)
    y = rng.normal(size=sum(lengths))
    y[[2, 9, 10, 25]] = np.nan
    pieces = np.split(y, np.cumsum(lengths)[:-1])
    observations = as_segments(pieces, None, None, None) if len(lengths) > 1 else as_observations(y)
    model = model_of(observations, MeanModel(differencing, "n"), specification, Uniform())
    point = some_point(model, rng)
    pacf, sigma = evaluated(model, [model["pacf"], model["sigma"]], point)
    blocks = [dense_models.complete_precision(specification, pacf, differencing, n) for n in lengths]
    precision = linalg.block_diag(*blocks) / sigma**2
    seen = ~np.isnan(y)

    expected = 0.0
    filled = y
    if "scaled_gaps" in point:
        filled = y.copy()
        (filled[~seen],) = evaluated(model, [model["y"].owner.op.dist_params(model["y"].owner)[2]], point)
    for piece in np.split(filled, np.cumsum(lengths)[:-1]):
        steps = (
            piece
            if differencing.degree == 0
            else dense_models.difference_matrix(differencing, len(piece)) @ piece
        )
        covariance = sigma**2 * linalg.toeplitz(dense_models.autocovariance(specification, pacf, len(steps)))
        kept = ~np.isnan(steps)
        expected += stats.multivariate_normal.logpdf(steps[kept], cov=covariance[np.ix_(kept, kept)])
    assert model.compile_logp(model["y"], mode="FAST_COMPILE")(point) == pytest.approx(expected, abs=1e-8)

    across = precision[np.ix_(seen, ~seen)]
    inner = precision[np.ix_(seen, seen)] - across @ np.linalg.solve(
        precision[np.ix_(~seen, ~seen)], across.T
    )
    terms = stats.norm.logpdf(inner @ y[seen] / np.diag(inner), scale=np.diag(inner) ** -0.5)
    found = models.add_log_likelihood(trace_at(model, point), model).log_likelihood.y
    np.testing.assert_allclose(found.squeeze(), terms, atol=1e-7)


def test_a_seasonal_regression_has_the_likelihood_of_statsmodels():
    model = models.build_model(Y, (1, 0, 1), exog=RAIN, seasonal_order=(1, 0, 1, 12))
    point = some_point(model, np.random.default_rng(1))
    named = evaluated(
        model, [model[name] for name in ("mean", "beta", "ar", "ma", "sar", "sma", "sigma")], point
    )
    theirs = SARIMAX(Y.values, np.c_[np.ones(N), RAIN], (1, 0, 1), (1, 0, 1, 12), tolerance=0)
    expected = theirs.loglike(np.r_[*named[:-1], named[-1] ** 2])
    assert model.compile_logp(model["y"], mode="FAST_COMPILE")(point) == pytest.approx(expected, abs=1e-7)


SAMPLED = {
    "mixed": (Y, {"order": (1, 0, 1)}),
    "gaps, regressors and a line": (
        (Y + 3 * RAIN + 5 * np.cos(0.9 * np.arange(N))).mask(GAPS),
        {"order": (2, 0, 0), "exog": {"rain": RAIN}, "trend": "ct", "lines": [12 * 0.9 / (2 * np.pi)]},
    ),
    "seasonal logarithms with gaps": (
        np.exp(Y.cumsum() / 1e4).mask(GAPS),
        {"order": (0, 1, 1), "seasonal_order": (1, 0, 0, 12), "transform": "log"},
    ),
    "segments": (
        np.split(Y.values + 3 * RAIN, [30, 80]),
        {"order": (1, 0, 0), "segments": True, "trend": "ct", "exog": np.split(RAIN + 10, [30, 80])},
    ),
    "flexible": (Y.mask(GAPS), {"order": "flexible"}),
    "white noise": (RAIN, {"order": (0, 0, 0)}),
}
# Each case compiles a model of its own.
SLOWER = {"segments", "flexible", "white noise"}


@pytest.mark.parametrize(
    "case", [pytest.param(name, marks=[pytest.mark.study] * (name in SLOWER)) for name in SAMPLED]
)
def test_pm_sample_agrees_with_fit(case):
    y, options = SAMPLED[case]
    fit = quiet_fit(y, **options, draws=2000)
    trace = pm.sample(1000, tune=400, chains=2, cores=1, model=fit.model, random_seed=1, progressbar=False)
    for name, ours in fit.idata.posterior.data_vars.items():
        if name != "log_spectrum":
            theirs = trace.posterior[name]
            assert theirs.dims == ours.dims
            assert all(theirs[dim].values.tolist() == ours[dim].values.tolist() for dim in ours.dims[2:])
            # Quantiles, since near a unit root the mean has tails too heavy for moments.
            found, expected = (
                own.quantile([0.16, 0.5, 0.84], ("chain", "draw")).values for own in (theirs, ours)
            )
            assert np.all(np.abs(found - expected) < 0.2 * (expected[-1] - expected[0]) / 2), name
    # A flexible fit is an average, and its model only the heaviest member.
    limit = 5e-3 if options["order"] == "flexible" else 3e-4
    assert armaspec.kl_loss(armaspec.Fit.from_trace(trace, fit), fit) < limit


def test_replicates_of_a_differenced_series_start_at_the_data_and_have_its_steps():
    model = models.build_model(Y.cumsum(), (1, 1, 0))
    fixed = pm.do(model, {"ar": np.array([0.5]), "sigma": 2.0, "mean": 3.0})
    draws = pm.draw(fixed["y"], 200, random_seed=1, mode="FAST_COMPILE")
    np.testing.assert_allclose(draws[:, 0], Y.iloc[0])
    steps = np.diff(draws) - 3
    assert np.mean(steps**2) == pytest.approx(4 / 0.75, rel=0.04)
    assert np.mean(steps[:, 1:] * steps[:, :-1]) == pytest.approx(2 / 0.75, rel=0.08)


@pytest.mark.skipif(Version(pm.__version__) < Version("6.5"), reason="PyMC cannot graph a flat prior")
def test_the_graph_leads_from_the_named_parameters_to_the_series():
    model = models.build_model(Y, (1, 1, 1), exog=RAIN, seasonal_order=(1, 0, 0, 12))
    graph = pm.model_to_mermaid(model)
    for name in ("ar", "ma", "sar", "sigma", "mean", "beta"):
        assert f"\n{name} --> y" in graph
    assert "pacf ~ SuperharmonicPrior" in model.str_repr()


def test_a_model_is_sent_to_another_process_without_its_kernels():
    model = models.build_model(Y.cumsum(), (1, 1, 1))
    sent = cloudpickle.dumps(model)
    assert b"numba.core" not in sent
    point = some_point(model, np.random.default_rng(1))
    assert pickle.loads(sent).compile_logp(mode="FAST_COMPILE")(point) == model.compile_logp(
        mode="FAST_COMPILE"
    )(point)


@pytest.mark.parametrize(
    ("y", "options", "cause"),
    [
        (Y, {"order": "auto"}, "one order"),
        (Y[:5], {"order": (2, 0, 1)}, "too short.*at least 7"),
        (Y, {"order": (1, 0, 1), "prior": "tanaka"}, "mixed"),
        (
            [Y.values, np.array([1.0])],
            {"order": (1, 0, 0), "segments": True, "trend": "ct"},
            "Segment 1 has too few",
        ),
    ],
)
def test_refusals(y, options, cause):
    with pytest.raises(InputError, match=cause):
        models.build_model(y, **options)
