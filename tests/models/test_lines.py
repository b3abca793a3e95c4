"""Pure tones in the default fit."""

import numpy as np
import pytest
from fits import quiet_fit, sunspots

from armaspec import InputError, Process
from armaspec.fitting import fit_quietly
from armaspec.models.lines import find_lines
from armaspec.models.problem import problem_of
from armaspec.series.regression import standardise


def resonance(modulus, frequency):
    return Process([2 * modulus * np.cos(2 * np.pi * frequency), -(modulus**2)])


def lines_of(y, **options):
    problem = problem_of(y, 0, **options)
    return find_lines(problem.observations, standardise(problem.observations, problem.mean_model))


def test_hum_leaves_the_rhythm_and_all_the_variance():
    rng = np.random.default_rng(0)
    rhythm = resonance(0.985, 0.011).simulate(2000, rng)
    y = rhythm / rhythm.std() + 0.3 * rng.normal(size=2000) + 15 * np.sin(2 * np.pi * 0.06 * np.arange(2000))
    fit = quiet_fit(y, fs=1000)
    assert fit.lines.frequency.values == pytest.approx([60], abs=0.005)
    assert fit.lines.amplitude.values == pytest.approx([15], abs=0.05)
    spectrum = fit.spectrum()
    assert np.trapezoid(spectrum.density, spectrum.freq) == pytest.approx(y.var(), rel=0.02)
    assert fit.peak((5, 20)).frequency.median() == pytest.approx(11, abs=1)


def test_a_tone_in_a_long_record_has_its_power_over_the_floor():
    time = np.arange(100_000) / 10_000
    y = 8**0.5 * np.sin(2 * np.pi * 1234 * time) + np.random.default_rng(1).normal(0, 5**0.5, len(time))
    fit = quiet_fit(y, fs=10_000)
    assert fit.lines.power.values == pytest.approx([4], rel=0.03)
    assert fit.spectrum([500, 1234, 4000]).background.values == pytest.approx(0.001, rel=0.03)


def test_close_tides_are_told_apart():
    hours = np.arange(8760)
    tides = {12.4206: 0.63, 12.0: 0.14, 12.6583: 0.14, 25.8193: 0.05}
    y = sum(height * np.cos(2 * np.pi * hours / period + period) for period, height in tides.items())
    y = y + Process([0.95], sigma=0.03).simulate(len(hours), 1)
    assert sorted(1 / line.frequency for line in lines_of(y)) == pytest.approx(sorted(tides), abs=0.01)


def test_a_tone_keeps_its_power_across_long_gaps():
    y = np.sin(2 * np.pi * 0.1 * np.arange(6000)) + np.random.default_rng(2).normal(0, 0.1, 6000)
    y[1000:2000] = y[2100:3100] = np.nan
    assert quiet_fit(y).lines.power.values == pytest.approx([0.5], abs=0.01)


@pytest.mark.parametrize("n", [300, 2000])
def test_few_series_without_a_line_get_one(n):
    processes = [
        Process(),
        Process([0.9]),
        Process([1.5, -0.98]),
        resonance(0.99, 0.2),
        resonance(0.99, 0.03),
    ]
    found = [bool(lines_of(process.simulate(n, seed))) for process in processes for seed in range(12)]
    assert np.mean(found) <= 0.05


def test_sunspots_have_none():
    assert sunspots("auto").lines.empty


def test_a_season_that_grows_is_no_line():
    months = np.arange(240)
    y = (1 + months / 20) * np.cos(2 * np.pi * months / 12) + np.random.default_rng(3).normal(size=240)
    assert all(abs(line.frequency - 1 / 12) * 240 > 1.5 for line in lines_of(y, period=12))


def test_named_lines_work_at_a_fixed_order_and_none_turns_the_search_off():
    y = 3 * np.cos(2 * np.pi * 0.2 * np.arange(500)) + Process([0.5]).simulate(500, 4)
    assert quiet_fit(y, (1, 0, 0), lines=[0.2]).lines.amplitude.values == pytest.approx([3], abs=0.2)
    assert fit_quietly(y, lines=None, draws=100, seed=1, progressbar=False).lines.empty


def test_tones_without_noise_get_their_lines_or_a_refusal_that_names_them():
    steps = np.arange(1000)
    fit = fit_quietly(np.sin(0.3 * steps).astype(np.float32), seed=1, draws=200, progressbar=False)
    assert fit.lines.frequency.values == pytest.approx([0.3 / 2 / np.pi])
    with pytest.raises(InputError, match=r"pure tones without noise, at 0\.05, 0\.15"):
        quiet_fit(np.sign(np.sin(2 * np.pi * (steps + 0.5) / 20)))
