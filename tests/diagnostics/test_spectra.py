import tracemalloc

import dense
import made_up
import mpmath
import numpy as np
import pytest
from dense import from_roots
from fits import B, draw_of, quiet_fit, sunspots
from scipy import integrate, optimize, signal

import armaspec
from armaspec import InputError, Process, kl_loss
from armaspec.process.families import Flexible
from armaspec.series.mean import MeanModel

# These tests fit low orders on purpose. test_verdict.py tests the warning.
pytestmark = pytest.mark.filterwarnings("ignore::armaspec.ModelWarning")

SHARP = Process(from_roots(0.9999 * np.exp(0.7j)), [0.3])


@pytest.fixture(scope="module")
def sharp():
    return quiet_fit(SHARP.simulate(20_000, 1), (2, 0, 1), fs=10, draws=100)


def test_the_four_estimators_and_both_bands():
    fit, freq = sunspots((2, 0, 1)), np.linspace(0.01, 0.49, 40)
    draws = fit.spectrum_draws(freq).values.reshape(-1, 40)
    ar, ma, sigma, _ = draw_of(fit)
    response = signal.freqz(np.r_[1, ma], np.r_[1, -ar], freq, fs=1)[1]
    np.testing.assert_allclose(draws[0], 2 * sigma**2 * np.abs(response) ** 2)
    for name, expected in {
        "mean": draws.mean(0),
        "canonical": 1 / (1 / draws).mean(0),
        "geometric": np.exp(np.log(draws).mean(0)),
        "median": np.median(draws, 0),
    }.items():
        table = fit.spectrum(freq, name, prob=0.8, widen=False)
        np.testing.assert_allclose(table.density, expected)
        assert np.all(table.pareto_k < 0.5)
    np.testing.assert_allclose([table.lower, table.upper], np.quantile(draws, [0.1, 0.9], axis=0))
    inside = (draws >= table.band_lower.values) & (draws <= table.band_upper.values)
    assert inside.all(axis=1).mean() == pytest.approx(0.8, abs=0.001)


@pytest.mark.parametrize("estimator", ["mean", "canonical", "geometric", "median"])
def test_mcse_is_the_spread_over_seeds(estimator):
    tables = [
        quiet_fit(B.simulate(100, 1), (2, 0, 0), draws=250, seed=s).spectrum([0.05, 0.15, 0.4], estimator)
        for s in range(20)
    ]
    ratio = np.std([t.density for t in tables], axis=0, ddof=1) / np.mean([t.mcse for t in tables], axis=0)
    assert 0.7 < ratio.mean() < 1.4


def test_pareto_k_warns_at_frequency_zero_near_a_unit_root():
    table = quiet_fit(np.cumsum(Process().simulate(100, 1)), (1, 0, 0)).spectrum([0, 0.25])
    assert table.pareto_k[0] > 0.7 > table.pareto_k[1]


def test_memory_does_not_grow_with_draws_times_frequencies():
    fit = sunspots((2, 0, 1))
    tracemalloc.start()
    fit.spectrum(np.linspace(0.01, 0.49, 3000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000 * 3000 * 8 / 4


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (SHARP, Process([0.5], sigma=3)),
        (B, SHARP),
        (SHARP, Process(from_roots(0.9998 * np.exp(0.7001j)))),
        (B, Process(ma=[-0.9999])),
    ],
)
def test_kl_loss_has_its_closed_form(first, second):
    """The ratio of two ARMA spectra is an ARMA spectrum, whose integral is a variance."""
    phi, theta = (
        np.convolve(np.r_[1, -first.ar], np.r_[1, second.ma]),
        np.convolve(np.r_[1, first.ma], np.r_[1, -second.ar]),
    )
    with mpmath.workdps(50):
        variance = float(dense.precise_autocovariance(-phi[1:], theta[1:], 1)[0])
    ratio = (first.sigma / second.sigma) ** 2
    assert kl_loss(first, second) == pytest.approx((ratio * variance - 1 - np.log(ratio)) / 2, rel=1e-8)


def test_kl_loss_of_a_fit_with_a_sharp_peak(sharp):
    offsets = np.geomspace(1e-8, 1, 6000)
    omega = np.unique(np.clip(np.r_[0.7 - offsets, 0.7 + offsets, np.linspace(0, np.pi, 3000)], 0, np.pi))
    freq = omega / (2 * np.pi) * 10
    ratio = SHARP.spectrum(freq, fs=10) / sharp.spectrum(freq).density.values
    for loss, r in [(kl_loss(SHARP, sharp), ratio), (kl_loss(sharp, SHARP), 1 / ratio)]:
        assert loss == pytest.approx(np.trapezoid(r - 1 - np.log(r), omega) / (2 * np.pi), rel=1e-3)


def test_sharp_peaks_are_located_and_integrated(sharp):
    process = Process(*draw_of(sharp)[:3])
    found = sharp.peak().isel(chain=0, draw=0)
    best = optimize.minimize_scalar(
        lambda f: 1 / process.spectrum(f, 10), bounds=(1, 1.2), options={"xatol": 1e-12}
    )
    assert found.frequency == pytest.approx(best.x, abs=1e-7)
    assert found.height == pytest.approx(1 / best.fun, rel=1e-5)
    assert found.period == pytest.approx(1 / best.x)
    variance = process.sigma**2 * dense.covariance(process.ar, process.ma, 1)[0, 0]
    assert sharp.band_power(0, 5)[0, 0] == pytest.approx(variance, rel=1e-8)
    part = integrate.quad(
        process.spectrum, 1.0, best.x, args=(10,), points=best.x - np.geomspace(1e-6, 0.1, 9)
    )[0]
    assert sharp.band_ratio((1.0, best.x), (0, 5))[0, 0] == pytest.approx(part / variance, rel=1e-6)
    table = sharp.spectrum(estimator="median")
    assert table.density.max() > 0.3 * sharp.peak().height.median()


def test_autocovariance_impulse_response_and_roots():
    fit = quiet_fit(Process([0.6], [0.4], 2).simulate(300, 1), (1, 0, 1))
    ar, ma, sigma = (fit.idata.posterior[name].values.ravel() for name in ("ar", "ma", "sigma"))
    at_two = sigma**2 * ar * (ar + ma) * (1 + ar * ma) / (1 - ar**2)
    assert fit.autocovariance(2)["mean"][2] == pytest.approx(at_two.mean())
    assert fit.impulse_response(3).upper[3] == pytest.approx(np.quantile(ar**2 * (ar + ma), 0.95))
    np.testing.assert_allclose(fit.roots().modulus, [np.median(ar), np.median(ma)])
    np.testing.assert_allclose(fit.roots().frequency, [0, 0.5])


@pytest.mark.parametrize(
    "call",
    [
        lambda fit: fit.spectrum([0.7]),
        lambda fit: fit.spectrum(estimator="mode"),
        lambda fit: fit.spectrum(prob=90),
        lambda fit: fit.peak((0.3, 0.1)),
        lambda fit: fit.band_power(0, 2),
        lambda fit: fit.forecast(0),
        lambda fit: fit.plot_orders(),
        lambda fit: kl_loss(fit, [1, 2]),
        lambda fit: armaspec.compare({"alone": fit}),
    ],
)
def test_bad_questions_are_refused(call):
    with pytest.raises(InputError):
        call(sunspots((2, 0, 1)))


def test_the_grid_and_the_loss_resolve_a_flexible_spectrum_near_frequency_zero():
    specification = Flexible(degree=40, root=0.98, scale=1.0, growth=2.0)
    pacf = np.random.default_rng(1).uniform(-0.3, 0.3, 40)
    own = made_up.component(specification, pacf, count=40, noise=0.01)
    fit = made_up.fit_of([own], Process().simulate(50_000, 1), MeanModel(trend="n"), draws=20)
    freq = np.r_[0, np.geomspace(1e-7, 0.5, 40_000)]
    delay = np.exp(-2j * np.pi * freq)
    fine = np.zeros(len(freq))
    for pacf, sigma in zip(own.pacf, own.sigma, strict=True):
        polynomial = np.polynomial.Polynomial(np.r_[1, -specification.polynomials(pacf).ar])
        fine += (
            2 * sigma**2 * abs(polynomial(-0.98) / polynomial((delay - 0.98) / (1 - 0.98 * delay))) ** 2 / 40
        )
    spectrum = fit.spectrum()
    np.testing.assert_allclose(np.interp(freq, spectrum.freq, spectrum.density), fine, rtol=0.05)
    assert kl_loss(fit, Process()) == pytest.approx(
        np.trapezoid(fine / 2 - 1 - np.log(fine / 2), freq), rel=1e-4
    )
