"""The closed-form spectrum against posterior means from dense matrices, its rates, and its refusals."""

import dense
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytensor.tensor as pt
import pytest
from scipy import linalg, optimize

from armaspec.approximate import approximate_spectrum
from armaspec.diagnostics.expansion import expanded_spectrum
from armaspec.errors import InputError
from armaspec.experiments import expansion
from armaspec.experiments.posterior import OMEGA, Simulated, posterior_grid
from armaspec.priors import Custom, Jeffreys
from armaspec.process import Process
from armaspec.tasks import Runner

SERIAL = Runner(cores=1, progressbar=False)
FREQ = np.linspace(0.02, 0.48, 24)


def ar1_posterior_mean(y, regressors, log_prior, freq=FREQ):
    """The one-sided spectrum, with β and σ integrated out, from the tridiagonal precision matrix."""
    ar, columns, dof = (
        np.sin(np.linspace(-1.5, 1.5, 2001)),
        np.vstack([regressors, y]).T,
        len(y) - len(regressors),
    )
    cross, slope = columns[1:].T @ columns[:-1], ar[:, None, None]
    grams = columns.T @ columns - slope * (cross + cross.T) + slope**2 * (columns[1:-1].T @ columns[1:-1])
    pivots = np.diagonal(np.linalg.cholesky(grams), axis1=1, axis2=2)
    logs = (
        np.log1p(-ar * ar) + log_prior(ar) - np.log(pivots[:, :-1]).sum(axis=1) - dof * np.log(pivots[:, -1])
    )
    weights = np.exp(logs - logs.max())
    gains = np.abs(1 - np.outer(ar, np.exp(2j * np.pi * freq))) ** -2
    return 2 * (weights * pivots[:, -1] ** 2) @ gains / (weights.sum() * (dof - 2))


@pytest.mark.parametrize(
    ("prior", "log_prior"),
    [
        ("jeffreys", lambda ar: -np.log1p(-ar * ar) / 2),
        ("superharmonic", lambda ar: 0 * ar),
        (Custom(log_density=lambda ar, ma: 2 * pt.sum(ar)), lambda ar: 2 * ar),
    ],
)
@pytest.mark.parametrize("trend", ["n", "c", "ct", "exog"])
def test_the_whole_first_order_term_is_right(prior, log_prior, trend):
    """Also with a mean or regressors integrated out, each of which moves the spectrum at order 1/n."""
    n = 20_000
    exog = (
        np.column_stack([Process([-0.8]).simulate(n, 2), np.cos(np.arange(n))]) if trend == "exog" else None
    )
    regressors = np.vander(np.linspace(0, 1, n), {"n": 0, "ct": 2}.get(trend, 1)).T
    regressors = regressors if exog is None else np.vstack([regressors, exog.T])
    y = Process([0.6], sigma=3.0).simulate(n, 1) + regressors.sum(axis=0)
    found = approximate_spectrum(y, (1, 0, 0), prior, None if trend == "exog" else trend, exog, freq=FREQ)
    exact = ar1_posterior_mean(y, regressors, log_prior)
    assert np.abs(found.plug_in / exact - 1).max() > 5 / n
    assert np.abs(found.density / exact - 1).max() < 0.15 / n


def test_grid_posterior_is_the_dense_one():
    process, n = Process([0.6], sigma=2.0), 200
    sample, grid = Simulated(process, n, 3), posterior_grid(process, n, Jeffreys())
    y = process.simulate(n, 3)
    exact = ar1_posterior_mean(y, np.zeros((0, n)), lambda ar: -np.log1p(-ar * ar) / 2, OMEGA / (2 * np.pi))
    np.testing.assert_allclose(2 * sample.mean_spectrum(grid, *sample.posterior(grid)), exact, rtol=1e-8)


def test_mle_is_the_dense_maximum():
    process = Process([0.6], [0.3], 2.0)
    mle, y = Simulated(process, 80, 3).mle, process.simulate(80, 3)
    slope = dense.gradient(lambda point: dense.loglik(point[:1], point[1:2], y, point[2]), mle)
    assert linalg.norm(slope) < 1e-5


def test_white_noise_is_the_inverse_chi_square_mean():
    y = Process().simulate(500, 1) + 7
    found = approximate_spectrum(y, (0, 0, 0), freq=[0.1])
    squares = np.sum((y - y.mean()) ** 2)
    assert found.density.item() == pytest.approx(2 * squares / (499 - 2), rel=5 / 499**2)


def test_units_dates_and_differences():
    y = Process([0.6], [0.3]).simulate(1000, 1)
    plain = approximate_spectrum(y, (1, 0, 1), trend="n", freq=FREQ)
    monthly = pd.Series(1e6 * y, pd.date_range("1900", periods=1000, freq="MS"))
    dated = approximate_spectrum(monthly, (1, 0, 1), trend="n", freq=12 * FREQ)
    np.testing.assert_allclose(dated.density, 1e12 / 12 * plain.density, rtol=1e-6)
    summed = approximate_spectrum(np.r_[0, np.cumsum(y)], (1, 1, 1), trend="n", freq=FREQ)
    np.testing.assert_allclose(summed.density, plain.density, rtol=1e-6)
    default = approximate_spectrum(y, (1, 0, 1), fs=4.0)
    assert 0 < default.freq.min() < 0.02
    assert 1.98 < default.freq.max() < 2
    assert np.all(default.density > 0)


def test_plug_in_is_the_restricted_mle_across_gaps():
    y = Process([0.4]).simulate(150, 1) + 5
    y[[30, 31, 100]] = np.nan
    best = optimize.minimize_scalar(
        lambda ar: -dense.marginal([ar], [], 0, np.ones((1, 150)), y),
        bounds=(0, 0.9),
        options={"xatol": 1e-8},
    )
    shape = approximate_spectrum(y, (1, 0, 0), freq=FREQ).plug_in / Process([best.x]).spectrum(FREQ)
    assert shape.std() < 1e-6 * shape.mean()


def test_quick_experiment():
    table = expansion.EXPERIMENT.run(False, 1, SERIAL)
    last = table.groupby(["approximation", "process", "prior"]).last()
    assert np.all(last["slope"] < last["rate"] + 3 * last["slope_se"] + 0.1)
    np.testing.assert_allclose(last.loc["plug-in", "slope"], -1, atol=0.1)
    assert np.all(last.loc["equation 6", "value"] < last.loc["plug-in", "value"] / 5)
    figure = expansion.EXPERIMENT.draw(table)
    assert all(ax.has_data() for ax in figure.axes)
    plt.close(figure)


NOISE = Process().simulate(300, 1)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: expanded_spectrum([0.98], [], 1.0, 100, "jeffreys", FREQ), "stationarity"),
        (lambda: expanded_spectrum([], [0.2, -0.75], 1.0, 100, "jeffreys", FREQ), "invertibility"),
        (lambda: expanded_spectrum([0.5], [-0.45], 1.0, 100, "jeffreys", FREQ), "roots cancel"),
        (lambda: expanded_spectrum([0.5], [-0.5], 1.0, 100, "jeffreys", FREQ), "share a root"),
        (lambda: expanded_spectrum([0.6], [], 1.0, 100, "superharmonic:90", [0.25]), "1/n term"),
        (lambda: expanded_spectrum([0.6], [], -1.0, 100, "jeffreys", FREQ), "sigma"),
        (lambda: approximate_spectrum(np.cumsum(NOISE), (1, 0, 0)), "stationarity"),
        (lambda: approximate_spectrum(NOISE, (0, 1, 1)), "invertib|unit circle"),
        (lambda: approximate_spectrum(NOISE, (1, 0, 1)), "does not hold"),
        (lambda: approximate_spectrum(np.where(NOISE > 1, np.nan, NOISE), (1, 0, 0)), "missing"),
        (lambda: approximate_spectrum(NOISE, (1, 0, 1), "tanaka"), "mixed"),
        (lambda: approximate_spectrum(NOISE, "auto"), "order"),
        (lambda: approximate_spectrum(NOISE, (1, 0, 0), freq=[0.7]), "freq"),
        (lambda: approximate_spectrum(NOISE[:5], (3, 0, 0)), "too short"),
        (lambda: expansion.expansion_error(Process([0.1] * 5), 200, runner=SERIAL), "Lower the order"),
        (lambda: expansion.expansion_error(Process(ma=[0.97]), 50, runner=SERIAL), "boundary"),
    ],
)
def test_refusals(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


def test_rival_maxima_are_refused():
    # Zeros at every other time give equal peaks at 0 and fs/2, and ARMA(1,1) can follow only one.
    y = np.kron(Process([0.7]).simulate(1500, 1), [1, 0])
    with pytest.raises(InputError, match="second maximum"):
        approximate_spectrum(y, (1, 0, 1), trend="n")
