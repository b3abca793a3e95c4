import numpy as np
import pytest
from fits import B

from armaspec.diagnostics.power import Power
from armaspec.diagnostics.tones import find_tones

FLAT = Power(np.array([0, np.pi]), np.ones(2), np.ones(2), np.zeros(2))


def test_few_series_without_a_tone_show_one():
    found = [bool(find_tones(y := B.simulate(400, seed), y, FLAT)) for seed in range(300)]
    assert np.mean(found) < 0.05


def test_a_weak_tone_is_found_at_its_frequency():
    y = 0.6 * np.cos(0.9 * np.arange(600)) + np.random.default_rng(1).normal(size=600)
    (tone,) = find_tones(y, y, FLAT)
    assert tone.centre == pytest.approx(0.9, abs=0.005)
