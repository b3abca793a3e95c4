"""One-sided densities shaped like those of real instruments. Frequencies are in cycles per sample."""

import numpy as np
from scipy import signal

# A series is cut from a circular one this many times as long, so that its ends are all but independent.
OVERSIZE = 8


def gaussian(x, centre, width):
    return np.exp(-0.5 * np.square((x - centre) / width))


def log_gaussian(x, centre, width):
    return gaussian(np.log(np.maximum(x, 1e-9)), np.log(centre), width)


def resonance(f, centre, quality):
    return 1 / ((1 - (f / centre) ** 2) ** 2 + (f / centre / quality) ** 2)


def butterworth(f, order, edges, kind):
    """The power gain of one pass."""
    sections = signal.butter(order, edges, kind, fs=1, output="sos")
    return np.abs(signal.freqz_sos(sections, f, fs=1)[1]) ** 2


def cortex(hertz):
    """A power law with alpha and beta rhythms."""
    rhythms = 12 * gaussian(hertz, 10.2, 0.8) + 1.5 * gaussian(hertz, 20, 3)
    return (1 + rhythms) / (0.5 + hertz**1.7)


def microseism(f):
    hertz = 20 * f
    humps = [(3e3, 0.2, 0.25), (60, 0.07, 0.15), (8, 4, 0.5)]
    return 1 + sum(height * log_gaussian(hertz, centre, width) for height, centre, width in humps)


def sea_waves(f):
    """The JONSWAP spectrum with a peak at 0.1 Hz, sampled at 2 Hz."""
    hertz = np.maximum(2 * f, 1e-3)
    enhancement = 3.3 ** gaussian(hertz, 0.1, np.where(hertz < 0.1, 0.007, 0.009))
    return 3 + enhancement * np.exp(-1.25 * (0.1 / hertz) ** 4) / hertz**5


def machine(f):
    harmonics = sum(200 / k * gaussian(f, 0.047 * k, 0.0012 * k) for k in range(1, 7))
    return (1 + harmonics) / (0.01 + f)


def heart_notched_twice(f):
    """Sampled at 500 Hz, with stop bands at the mains and its second harmonic."""
    hertz = 500 * f
    body = 1e-3 + 1 / (1 + (hertz / 12) ** 3) + 2 * gaussian(hertz, 8, 4)
    stops = butterworth(f, 2, [0.098, 0.102], "stop") * butterworth(f, 2, [0.198, 0.202], "stop")
    return body * stops + 1e-5


def gearbox(f):
    """A meshing tone that wanders with the load, and its two sidebands."""
    tones = [(100, 0.21), (8, 0.185), (8, 0.235)]
    return (1 + sum(height * gaussian(f, centre, 6e-4) for height, centre in tones)) / (0.05 + f)


def hydrophone(f):
    """Wind, distant shipping, and the blade rate of one ship."""
    return 0.2 / (0.01 + f) ** 1.7 + 60 * log_gaussian(f, 0.04, 0.4) + 300 / (1 + ((f - 0.13) / 8e-4) ** 2)


def arma_2_1(f):
    z = np.exp(-2j * np.pi * f)
    return np.abs((1 + 0.4 * z) / (1 - 0.9 * z + 0.5 * z**2)) ** 2


# The flexible family was developed on these.
FAMILIAR = {
    "EEG, 250 Hz": lambda f: cortex(250 * f) + 2e-4,
    "EEG, 1 kHz": lambda f: cortex(1000 * f) / (1 + (10 * f) ** 8) + 1e-4,
    "EEG, band-passed": lambda f: cortex(250 * f) * butterworth(f, 4, [0.004, 0.16], "band") ** 2 + 1e-8,
    "microseism": microseism,
    "sea waves": sea_waves,
    "turbulence": lambda f: np.exp(-np.square(f / 0.3)) / (1 + np.square(500 * f)) ** (5 / 6) + 1e-5,
    "machine": machine,
    "ARMA(2,1)": arma_2_1,
    "muscle, notched": lambda f: (
        1e-4 + f**2 / (f**2 + 0.0036) / (f**2 + 0.0144) ** 2 * butterworth(f, 1, [0.048, 0.052], "stop") / 1e3
    ),
    "ECG, notched twice": heart_notched_twice,
    "gearbox": gearbox,
    "hydrophone": hydrophone,
}

# These were fixed before any risk was measured, and nothing was tuned on them.
FURTHER = {
    "heart rate": lambda f: 0.02 / (0.002 + f) + 12 * gaussian(f, 0.1, 0.015) + 5 * gaussian(f, 0.27, 0.03),
    "bridge": lambda f: 0.05 + sum(resonance(f, mode, 25) * f**2 / mode for mode in (0.03, 0.11, 0.23, 0.37)),
    "solar modes": lambda f: (
        0.01 + 1 / (1 + (f / 0.02) ** 4) + 0.2 * gaussian(f, 0.2, 0.04) * np.cos(np.pi * f / 0.025) ** 4
    ),
    "flicker": lambda f: 1 + 0.05 / (2e-4 + f),
    "ocean current": lambda f: 1e-2 + (1 + 30 * gaussian(f, 0.055, 0.004)) * 1e-2 / (1e-4 + f**2),
}

SHAPES = FAMILIAR | FURTHER


def series(name, n, replication):
    """A Gaussian series of this shape."""
    rng = np.random.default_rng([list(SHAPES).index(name), n, replication])
    gain = np.sqrt(SHAPES[name](np.fft.rfftfreq(OVERSIZE * n)) / 2)
    return np.fft.irfft(gain * np.fft.rfft(rng.standard_normal(OVERSIZE * n)))[:n]
