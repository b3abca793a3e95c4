import numpy as np
import pytest
from scipy import integrate, stats

import armaspec
from armaspec import InputError, Process
from armaspec.diagnostics.shapes import Bands, log_evidence
from armaspec.fitting import fit_quietly

FIRST = Process([0.9, -0.5])
SHARPER = Process([0.9, -0.75])
BAND = (0.1, 0.2)


def quick(y, order=(2, 0, 0), **options):
    return fit_quietly(y, order, draws=150, chains=2, seed=1, cores=1, progressbar=False, **options)


def compared(second, seed, lengths=(300, 500)):
    rng = np.random.default_rng(seed)
    return armaspec.compare(
        {"a": quick(FIRST.simulate(lengths[0], rng)), "b": quick(second.simulate(lengths[1], rng))}
    )


def test_different_spectra_are_told_apart_where_they_differ():
    comparison = compared(SHARPER, 1, (2000, 2000))
    truth = integrate.quad(SHARPER.spectrum, *BAND)[0] / integrate.quad(FIRST.spectrum, *BAND)[0]
    ratio = comparison.band_ratio(BAND).sel(fit="b")
    assert abs(ratio.draws.mean() - truth) < 3 * ratio.draws.std()
    assert ratio.probability == 1
    assert comparison.same_shape["b"] < -10
    assert len(comparison.differences)
    for row in comparison.differences.itertuples():
        middle = (row.low + row.high) / 2
        assert (row.ratio > 1) == (SHARPER.spectrum(middle) > FIRST.spectrum(middle))
    assert "b has a different spectral shape from a" in repr(comparison)


def test_scale_changes_the_ratio_and_not_the_shape():
    plain, tripled = (compared(Process(FIRST.ar, sigma=sigma), 1) for sigma in (1, 3))
    assert tripled.same_shape["b"] == pytest.approx(plain.same_shape["b"], abs=0.05)
    assert tripled.band_ratio(BAND)["median"].item() == pytest.approx(
        9 * plain.band_ratio(BAND)["median"].item(), rel=0.03
    )
    swapped = armaspec.compare(dict(reversed(plain.fits.items())))
    assert swapped.same_shape["a"] == pytest.approx(plain.same_shape["b"], abs=1e-3)


@pytest.mark.parametrize("count", [30, pytest.param(200, marks=pytest.mark.study)])
def test_equal_spectra_seldom_seem_to_differ(count):
    comparisons = [compared(FIRST, seed) for seed in range(count)]
    probabilities = [own.band_ratio(BAND).probability.item() for own in comparisons]
    alarms = sum(len(own.differences) > 0 for own in comparisons)
    factors = np.array([own.same_shape["b"] for own in comparisons])
    print(
        np.mean(np.abs(np.array(probabilities) - 0.5) < 0.45),
        alarms / count,
        np.mean(factors < 0),
        np.mean(factors < -3),
    )
    assert stats.kstest(probabilities, "uniform").pvalue > 0.01
    assert alarms <= stats.binom.ppf(0.99, count, 0.1)
    assert np.median(factors) > 1
    assert np.mean(factors < -3) < 0.05


def test_the_evidence_is_the_integral_of_the_f_laws():
    rng = np.random.default_rng(1)
    omega = np.linspace(0.1, 3, 20)
    ratios = rng.f(10, 6, 20) * np.exp(1 + 0.8 * np.cos(omega))
    bands = Bands(omega, np.log(ratios), np.full(20, 3.0), np.full(20, 5.0), np.zeros(20))
    levels = np.linspace(-1, 3, 201)[:, None, None]
    sizes = np.linspace(-3, 3, 301)
    likelihood = stats.f.pdf(ratios, 10, 6, scale=np.exp(levels + sizes[:, None] * np.cos(omega))).prod(
        axis=-1
    )
    two = np.trapezoid(likelihood.sum(axis=0) * stats.norm.pdf(sizes), sizes)
    factor = log_evidence(bands, np.empty((20, 0))) - log_evidence(bands, np.cos(omega)[:, None])
    assert factor == pytest.approx(np.log(likelihood[:, 150].sum() / two), abs=0.03)


def test_fits_of_the_same_data_are_refused():
    y = 50 + FIRST.simulate(400, 1)
    whole = quick(y)
    gappy = np.where(np.arange(400) % 7, y, np.nan)
    for other in [quick(y, (1, 0, 0)), quick(y[150:300]), quick(gappy), quick(y, transform="log")]:
        comparison = armaspec.compare({"whole": whole, "other": other})
        for question in (
            lambda own: own.band_ratio(BAND),
            lambda own: own.same_shape,
            lambda own: own.differences,
        ):
            with pytest.raises(InputError, match="same data"):
                question(comparison)
    counts = np.random.default_rng(1).poisson(0.1, 400)
    assert armaspec.compare({"first": quick(counts[:200]), "second": quick(counts[200:])}).is_independent
