import dense_models
import numpy as np
import pytest
from dense_models import WITH_LOCAL_FACTORS, some_pacf, transfer
from scipy import integrate, optimize

from armaspec.process.batch import processes_of
from armaspec.process.families import Arma, Flexible, SeasonalArma
from armaspec.process.grids import gauss_rule, graded_edges, midpoints
from armaspec.process.warp import memory, warped_frequency, whitening_filter

WIDER = WITH_LOCAL_FACTORS | {
    "very slow factor": Flexible(30, 0.4, 1.0, 1.0, 12, 0.98, 1.0),
    "weekly": SeasonalArma(1, 1, 1, 1, 52),
    "strong warp": Flexible(40, 0.95, 1.0, 1.0),
}
every_model = pytest.mark.parametrize("specification", WIDER.values(), ids=WIDER)


def case(specification):
    pacf = some_pacf(specification, 3, np.random.default_rng(specification.size))
    return processes_of(specification, pacf), pacf[2]


def sharp_resonance(warp, gap):
    """Two draws of degree 20 whose peaks are much narrower than the distance between them."""
    pacf = np.zeros((2, 20))
    pacf[:, 0] = [0.3, 0.31]
    pacf[:, 1] = gap - 1
    return processes_of(Flexible(20, warp, 1.0, 1.0), pacf), pacf


@every_model
def test_gain_and_moments_match_the_transfer_function(specification):
    batch, pacf = case(specification)
    omega = midpoints(50)
    np.testing.assert_allclose(batch.gain(omega)[:, 2], np.abs(transfer(specification, pacf, omega)) ** 2)
    expected = dense_models.autocovariance(specification, pacf, 201, 2**18)
    np.testing.assert_allclose(batch.autocovariance(200)[2], expected, atol=1e-10)
    np.testing.assert_allclose(batch.autocovariance(0)[2], expected[:1])
    expected = dense_models.impulse_response(specification, pacf, 2**18)[:201]
    np.testing.assert_allclose(batch.impulse_response(200)[2], expected, atol=1e-10)


@every_model
def test_roots_multiply_out_to_the_gain(specification):
    batch, _ = case(specification)
    omega = midpoints(7)
    ar, ma = (np.abs(1 - np.exp(-1j * omega)[:, None, None] * roots) ** 2 for roots in batch.inverse_roots())
    np.testing.assert_allclose(ma.prod(axis=-1) / ar.prod(axis=-1), batch.gain(omega), rtol=1e-7)


@every_model
@pytest.mark.parametrize("band", [(0.0, np.pi), (0.01, 0.4), (2.0, 3.0)])
def test_band_integrals_and_peaks_match_a_fine_grid(specification, band):
    batch, pacf = case(specification)
    omega = np.linspace(*band, 2**17 + 1)
    gain = np.abs(transfer(specification, pacf, omega)) ** 2
    assert batch.band_integral(*band)[2] == pytest.approx(integrate.simpson(gain, x=omega), rel=1e-9)
    tops = 1 + np.flatnonzero((gain[1:-1] > gain[:-2]) & (gain[1:-1] > gain[2:]))
    peak = batch.highest_peak(*band)
    if len(tops) == 0:
        assert np.isnan([peak.omega[2], peak.gain[2]]).all()
        return
    top = tops[gain[tops].argmax()]
    assert peak.omega[2] == pytest.approx(omega[top], abs=omega[1] - omega[0])
    assert peak.gain[2] == pytest.approx(gain[top], rel=1e-3)


@pytest.mark.parametrize("warp", [0.0, 0.99, -0.9])
def test_no_peak_is_too_sharp(warp):
    batch, pacf = sharp_resonance(warp, 1e-9)
    np.testing.assert_allclose(
        batch.band_integral(0, np.pi) / np.pi, batch.autocovariance(0)[:, 0], rtol=1e-6
    )
    expected = warped_frequency(np.arccos(pacf[:, 0]), -warp)
    np.testing.assert_allclose(batch.highest_peak(0, np.pi).omega, expected, rtol=1e-9)


def test_a_weak_band_beside_a_strong_peak_keeps_its_digits():
    batch, pacf = sharp_resonance(0.5, 1e-12)
    expected, _ = integrate.quad(lambda omega: abs(transfer(batch.specification, pacf[0], omega)) ** 2, 2, 3)
    assert batch.band_integral(2, 3)[0] == pytest.approx(expected, rel=1e-10)


def test_a_peak_between_a_pole_and_a_zero_is_placed_exactly():
    pacf = np.array([0.5, -0.999, 0.501, -0.99])
    peak = processes_of(Arma(2, 2), pacf[None]).highest_peak(0, np.pi)
    best = optimize.minimize_scalar(
        lambda omega: -abs(transfer(Arma(2, 2), pacf, omega)), bounds=(1.04, 1.055), options={"xatol": 1e-10}
    )
    assert peak.omega[0] == pytest.approx(best.x, abs=1e-7)


@pytest.mark.parametrize("warp", [0.0, 0.99, -0.9])
def test_sharp_features_grade_a_grid_that_integrates_the_draws(warp):
    batch, _ = sharp_resonance(warp, 1e-6)
    omega, weights = gauss_rule(graded_edges(batch.sharp_features(), closeness=0.5))
    np.testing.assert_allclose(weights @ batch.gain(omega), batch.autocovariance(0)[:, 0], rtol=1e-7)


@pytest.mark.parametrize("closeness", [0.5, 1.0])
def test_every_graded_panel_is_narrower_than_its_distance_to_a_root(closeness):
    rng = np.random.default_rng(1)
    roots = (1 - 10 ** rng.uniform(-8, 0, 30)) * np.exp(1j * rng.uniform(0, np.pi, 30))
    edges = graded_edges(roots, closeness=closeness)
    distances = np.abs(np.exp(0.5j * (edges[1:] + edges[:-1]))[:, None] - roots).min(axis=1)
    assert np.all(np.diff(edges) <= closeness * distances)
    assert np.all(np.diff(edges) > closeness * distances / 4)


@pytest.mark.parametrize(("degree", "warp"), [(1, 0.5), (3, -0.99), (30, 0.1), (100, 0.9), (300, -0.5)])
def test_the_whitening_filter_ends_within_its_memory(degree, warp):
    specification = Flexible(degree, warp, 1.0, 1.0)
    pacf = some_pacf(specification, 1, np.random.default_rng(2))[0]
    expected = np.fft.irfft(1 / transfer(specification, pacf, np.linspace(0, np.pi, 2**13 + 1)))
    filter_ = whitening_filter(specification.polynomials(pacf).ar, warp)
    assert len(filter_) == memory(degree, warp) + 1
    np.testing.assert_allclose(np.pad(filter_, (0, len(expected) - len(filter_))), expected, atol=1e-12)
