import numpy as np
import pytest
from scipy import signal

import armaspec
from armaspec import InputError, Process
from armaspec.diagnostics.bumps import find_bumps
from armaspec.diagnostics.periodogram import modelled_segments, periodogram, welch
from armaspec.diagnostics.power import Power
from armaspec.diagnostics.stop_bands import stop_band_ceiling
from armaspec.fitting import fit_quietly

RED = Process([0.5])


def quick(y, order, **options):
    return fit_quietly(y, order, draws=200, chains=2, seed=1, cores=1, progressbar=False, **options)


def resonances(*frequencies, radius=0.95):
    roots = radius * np.exp(2j * np.pi * np.array(frequencies))
    return Process(-np.poly(np.r_[roots, roots.conj()]).real[1:])


def drawn(shape, length, seed):
    """A Gaussian series of this one-sided density."""
    noise = np.fft.rfft(np.random.default_rng(seed).standard_normal(8 * length))
    return np.fft.irfft(noise * np.sqrt(shape(np.fft.rfftfreq(8 * length)) / 2))[:length]


def bump(freq, centre, width):
    return np.exp(-(((freq - centre) / width) ** 2) / 2)


def test_two_peaks_of_one_height_are_listed_apart():
    process = resonances(0.1, 0.4)
    fit = quick(process.simulate(1000, 1), (4, 0, 0))
    table = fit.peaks(prob=0.99).sort_values("frequency")
    freq = np.linspace(0, 0.5, 5001)
    tops, found = signal.find_peaks(np.log(process.spectrum(freq)), prominence=0)
    assert ((table.frequency_lower < freq[tops]) & (freq[tops] < table.frequency_upper)).all()
    prominences = np.exp(found["prominences"])
    assert ((table.prominence_lower < prominences) & (prominences < table.prominence_upper)).all()
    draws = fit.peak().frequency
    assert draws.max() - draws.min() < 0.03
    assert float(draws.median()) == pytest.approx(fit.peaks().frequency.iloc[0], abs=1e-4)
    assert fit.peaks((0.3, 0.5)).frequency.tolist() == pytest.approx([0.4], abs=0.01)
    assert fit.peak((0.2, 0.3)).probability == 0


def test_the_ripples_of_a_long_order_are_not_peaks():
    fits = [quick(RED.simulate(400, seed), (12, 0, 0)) for seed in range(20)]
    assert all(len(signal.find_peaks(fit.spectrum().density)[0]) for fit in fits)
    assert sum(len(fit.peaks()) > 0 for fit in fits) <= 2
    for fit in fits[:5]:
        assert (fit.peak().probability >= 0.5) == (len(fit.peaks()) > 0) == ("Highest peak" in fit.summary())


def test_a_low_passed_series_has_no_peak():
    for seed in range(4):
        y = signal.lfilter(signal.firwin(41, 0.4), 1, Process([0.8]).simulate(1100, seed))[100:]
        assert quick(y, (20, 0, 0)).peaks().empty


def test_side_lobes_lie_in_a_stop_band_and_weak_resonances_do_not():
    omega = np.linspace(0.001, 3.14, 2000)
    for cutoff, is_low_pass in [(0.3, True), (0.5, False)]:
        response = signal.freqz(signal.firwin(101, cutoff, pass_zero=is_low_pass), worN=omega)[1]
        logs = 2 * np.log(np.abs(response))
        is_stopped = logs < stop_band_ceiling(omega, logs)
        beyond = (omega / np.pi - cutoff) * (1 if is_low_pass else -1)
        assert is_stopped[beyond > 0.05].all()
        assert not is_stopped[beyond < 0].any()
    logs = np.log(resonances(0.01, 0.05, 0.3, radius=0.999).spectrum(omega / (2 * np.pi)))
    assert (logs > stop_band_ceiling(omega, logs))[signal.find_peaks(logs)[0]].all()


def test_bumps_are_rare_on_smooth_spectra_and_common_at_a_weak_peak():
    rng = np.random.default_rng(1)
    freq = np.arange(1, 2000) / 4000

    def found(density, factor=1):
        powers = (factor * rng.standard_normal((100, len(freq))) ** 2).tolist()
        cells = (
            Power(2 * np.pi * freq, np.array(own), np.ones(len(freq)), np.log(density)) for own in powers
        )
        return np.mean([len(find_bumps(own)) > 0 for own in cells])

    assert (
        np.mean([found(shape) for shape in (freq**0, RED.spectrum(freq), 1 / (1 + (4 * freq) ** 30))]) < 0.1
    )
    assert found(RED.spectrum(freq), 1 + 1.5 * bump(freq, 0.25, 0.015)) > 0.75


def welch_score(y, length, by_prominence):
    """The strongest candidate of a Welch estimate, and its frequency."""
    freq, power = (values[1:-1] for values in signal.welch(y, nperseg=length))
    logs = np.log(power)
    if by_prominence:
        places, found = signal.find_peaks(logs, prominence=0)
        scores = np.zeros(len(logs))
        scores[places] = found["prominences"]
    else:
        reach = max(3, length // 16)
        scores = logs - signal.medfilt(np.pad(logs, reach, "edge"), 2 * reach + 1)[reach:-reach]
    return scores.max(), freq[scores.argmax()]


@pytest.mark.study
def test_default_fits_find_more_weak_peaks_than_welch_at_the_same_false_alarm_rate():
    length = 1000
    flat = [np.ones_like, RED.spectrum, lambda freq: (freq + 1e-3) ** -1.5]
    weak = [
        lambda freq: RED.spectrum(freq) * (1 + 1.5 * bump(freq, 0.2, 0.015)),
        lambda freq: RED.spectrum(freq) * (1 + 4 * bump(freq, 0.2, 0.003)),
        lambda freq: 1 + 0.9 * bump(freq, 0.2, 0.025),
    ]
    alarms = np.mean(
        [
            len(quick(drawn(shape, length, 100 * k + seed), "auto").peaks()) > 0
            for k, shape in enumerate(flat)
            for seed in range(20)
        ]
    )
    series = [
        drawn(shape, length, 1000 + 100 * k + seed) for k, shape in enumerate(weak) for seed in range(20)
    ]
    found = np.mean([len(quick(y, "auto").peaks((0.17, 0.23))) > 0 for y in series])
    rivals = []
    for setting in [
        (frame, by_prominence) for frame in (32, 64, 128, 256) for by_prominence in (False, True)
    ]:
        null = [welch_score(drawn(shape, length, seed), *setting)[0] for shape in flat for seed in range(100)]
        threshold = np.quantile(null, 1 - max(alarms, 0.05))
        scores, places = np.transpose([welch_score(y, *setting) for y in series])
        rivals.append(np.mean((scores > threshold) & (np.abs(places - 0.2) < 0.03)))
    print(alarms, found, rivals)
    assert alarms <= 0.1
    assert found > max(rivals)


def test_the_slope_is_that_of_the_background_under_a_peak():
    y = drawn(lambda freq: (freq + 1e-4) ** -1.5 * (1 + 10 * bump(freq, 0.1, 0.01)), 4000, 1)
    slope = quick(y, "flexible", lines=None).slope((0.01, 0.2))
    assert abs(slope.mean() + 1.5) < 3 * slope.std() < 0.25


def test_the_slope_of_each_draw_is_its_least_squares_one():
    fit = quick(Process([0.95]).simulate(300, 2), (1, 0, 0), fs=10)
    freq = np.geomspace(0.2, 2, 200)
    expected = np.polyfit(np.log(freq), np.log(fit.spectrum_draws(freq)[0, 0]), 1)[0]
    assert fit.slope((0.2, 2))[0, 0] == pytest.approx(expected)
    with pytest.raises(InputError, match="band"):
        fit.slope((2, 20))


def test_the_raw_estimates_are_scipy_s_and_do_not_leak():
    y = signal.sosfilt(signal.butter(8, 0.2, output="sos"), Process().simulate(2500, 1))[500:]
    raw = periodogram([y], fs=4)
    np.testing.assert_allclose(raw.power, signal.periodogram(y, 4, "hann", detrend=False)[1][1:-1], rtol=1e-4)
    assert raw.power[-100:].max() < 1e-13 * raw.power.max()
    average = welch([y[:1000], y[1000:]], fs=4)
    each = [
        signal.welch(own, 4, nperseg=average.length, detrend=False)[1][1:-1] for own in (y[:1000], y[1000:])
    ]
    np.testing.assert_allclose(average.power, np.mean(each, axis=0), rtol=1e-4)


def test_gaps_do_not_lift_the_floor_of_the_periodogram():
    process = resonances(0.02, radius=0.97)
    y = process.simulate(2000, 1)
    y[np.random.default_rng(1).choice(2000, 100)] = np.nan
    raw = periodogram(modelled_segments(quick(y, (2, 0, 0))._posterior), fs=1)
    assert np.mean(raw.power / process.spectrum(raw.freq)) == pytest.approx(1, abs=0.15)


def test_the_picture_chooses_its_axis_marks_the_peak_and_holds_its_title():
    name = "A very long name of a column in a table of measurements " * 3
    low = armaspec.read_series("sunspots").rename(name)
    ax = quick(low, (2, 0, 0)).plot_spectrum()
    ax.figure.draw_without_rendering()
    assert ax.get_xscale() == "linear"
    assert ax.figure.bbox.containsx(ax._left_title.get_window_extent().x1)
    assert float(ax.texts[0].get_text()) == pytest.approx(1 / 11, rel=0.1)
    slow = quick(resonances(0.004, radius=0.995).simulate(5000, 1), (2, 0, 0))
    assert slow.plot_spectrum().get_xscale() == "log"
    assert slow.plot_spectrum(logx=False).get_xscale() == "linear"
