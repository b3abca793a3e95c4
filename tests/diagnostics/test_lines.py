import numpy as np
import pytest
from fits import sunspots
from made_up import LINE_FS, LINE_HZ, LINE_LENGTH, line_at, with_line

import armaspec
from armaspec import Process
from armaspec.diagnostics.periodogram import modelled_segments, periodogram

# These tests fit low orders on purpose. test_verdict.py tests the warning.
pytestmark = pytest.mark.filterwarnings("ignore::armaspec.ModelWarning")

POWER = 3**2 / 2
NOISE = Process([0.5])


def test_the_table_holds_the_line_as_it_was_made():
    (row,) = with_line().lines.to_dict("records")
    expected = {"frequency": LINE_HZ, "period": 1 / LINE_HZ, "amplitude": 3, "phase": 1, "power": POWER}
    for name, value in expected.items():
        assert row[f"{name}_lower"] < value < row[f"{name}_upper"]
        assert row[name] == pytest.approx(value, rel=0.005)
    assert row["probability"] == 0.98
    without = sunspots((2, 0, 0)).lines
    assert without.empty
    assert list(without) == list(row)


@pytest.mark.parametrize(
    "freq",
    [
        None,
        np.linspace(0, 250, 11),
        np.linspace(0, 250, 257),
        np.linspace(59, 62, 700),
        np.geomspace(1, 250, 90),
        np.random.default_rng(1).uniform(0, 250, 50),
    ],
)
def test_any_grid_integrates_to_the_power_of_the_line(freq):
    spectrum = with_line().spectrum(freq).sortby("freq")
    assert float((spectrum.density - spectrum.background).integrate("freq")) == pytest.approx(
        POWER, rel=0.003
    )
    np.testing.assert_allclose(spectrum.background, NOISE.spectrum(spectrum.freq, LINE_FS), rtol=0.02)
    assert ((spectrum.lower < spectrum.density) & (spectrum.density < spectrum.upper)).all()


def test_a_few_frequencies_are_read_as_points():
    spectrum = with_line().spectrum([11, 50, LINE_HZ])
    extra = (spectrum.density - spectrum.background).values
    np.testing.assert_allclose(extra, [0, 0, POWER * LINE_LENGTH / LINE_FS], rtol=0.003)


@pytest.mark.parametrize("d", [0, 1])
def test_powers_and_autocovariances_count_the_line(d):
    fit = with_line(d)
    power = np.mean(np.diff(line_at(np.arange(100_000)), d) ** 2)
    assert float(fit.band_power(60.29, 60.31).mean()) == pytest.approx(power, rel=0.003)
    assert float(fit.band_power(60.31, 61).mean()) < 0.01
    expected = NOISE.autocovariance(5) + power * np.cos(2 * np.pi * LINE_HZ / LINE_FS * np.arange(6))
    np.testing.assert_allclose(fit.autocovariance(5)["mean"], expected, atol=0.02)


def test_a_line_is_a_peak_at_its_own_uncertain_frequency():
    peak = with_line().peak()
    assert peak.probability == 0.98
    assert float(peak.frequency.mean()) == pytest.approx(LINE_HZ, abs=1e-4)
    assert float(peak.frequency.std()) == pytest.approx(1e-6 / 3 * LINE_FS, rel=0.2)
    assert float(peak.height.mean()) == pytest.approx(float(with_line().spectrum().density.max()), rel=0.1)
    assert with_line().peak((100, 200)).probability == 0


def test_a_forecast_continues_the_line_without_growing():
    steps = 20 * LINE_LENGTH
    forecast = with_line().forecast(steps)["mean"].values
    expected = line_at(LINE_LENGTH + np.arange(steps))
    np.testing.assert_allclose(forecast[20:], expected[20:], atol=0.1)


def test_the_line_is_shown_and_checked_but_is_no_part_of_the_loss():
    fit = with_line()
    raw = periodogram(modelled_segments(fit._posterior), fit.fs)
    assert raw.freq[raw.power.argmax()] == pytest.approx(LINE_HZ, abs=0.5)
    assert fit.checks().p_value.min() > 0.01
    assert "line 1" in fit.summary()
    assert "line1_cos" not in fit.summary()
    assert armaspec.kl_loss(NOISE, fit) < 1e-4
    assert armaspec.compare({"a": fit, "b": fit}).table.line_power["a"] == pytest.approx(POWER, rel=0.003)
