"""Fit sinusoids to a series by least squares, after whitening its background."""

from typing import NamedTuple

import numpy as np
from scipy import fft, linalg

from armaspec.series.mean import Line
from armaspec.series.regression import Standardised, bridge_gaps
from armaspec.types import Array, Matrix, Vector

# The background is a running median over this many Fourier frequencies, which a line does not move.
BACKGROUND_BINS = 32
WHITENING_ORDER = 24
# Relative to its peak. A deeper background would make the whitening filter singular.
MIN_BACKGROUND = 1e-13
# Blackman and Harris's window, whose side lobes lie 92 dB down.
TAPER = (0.35875, -0.48829, 0.14128, -0.01168)
MAX_NEWTON_STEPS = 6
# In Fourier frequencies: a longer step could leave the line's main lobe.
MAX_SHIFT = 0.4
# A frequency is settled once a step would explain less than this share of one point's noise variance.
SETTLED = 0.01
# The regressors may not explain this share of any sinusoid within so many Fourier frequencies of a line.
APART_BINS = 1.5
MAX_EXPLAINED_SHARE = 0.5


class Tone(NamedTuple):
    """a cos x + b sin x, with x as for a `Line`, in the units of the standardised series."""

    frequency: float
    a: float
    b: float

    @property
    def line(self) -> Line:
        """With the regressor for its frequency."""
        return Line(self.frequency, float(np.arctan2(-self.b, self.a)))


class Frame:
    """A standardised series, and the linear steps by which any signal becomes part of it.

    ``from_middle`` are the times of its levels, counted from the middle of the whole series.
    """

    def __init__(self, data: Standardised, from_middle: Vector) -> None:
        self.data = data
        self.from_middle = from_middle
        self.taps = np.ones(1)

    def standardised(self, levels: Vector) -> Vector:
        """With its gaps bridged, differenced, and less its regression on the other columns."""
        data = self.data
        values = data.differencing.apply(bridge_gaps(levels, data.gaps))
        return values - (data.columns[:-1] @ values / data.length) @ data.columns[:-1]

    def signal(self, tone: Tone) -> Vector:
        """The tone's part of the standardised series."""
        cosine, sine = Line(tone.frequency).regressors(self.from_middle)
        return self.standardised(tone.a * cosine + tone.b * sine)

    def stands_apart(self, tone: Tone) -> bool:
        """False beside a season's harmonic, where it would only imitate a season that changes."""
        data = self.data
        period = data.differencing.period if data.differencing.seasonal else 1
        if abs(tone.frequency - round(tone.frequency * period) / period) * data.length < APART_BINS:
            return False
        if len(data.columns) <= 1 + data.has_mean:
            return True
        nearby = tone.frequency + np.linspace(-APART_BINS, APART_BINS, 7) / data.length
        waves = (np.exp(2j * np.pi * frequency * np.arange(data.length)) for frequency in nearby)
        shares = [np.linalg.norm(data.columns[:-1] @ wave / data.length) ** 2 for wave in waves]
        return bool(max(shares) < MAX_EXPLAINED_SHARE)

    def whitened(self, values: Vector) -> Vector:
        """Filtered so that the background is roughly flat. The first few values are lost."""
        return np.convolve(values, self.taps, "valid")

    def learn_background(self, residual: Vector) -> None:
        """Set the whitening filter from a smooth spectrum that ignores lines."""
        phase = np.cos(2 * np.pi * (np.arange(len(residual)) + 0.5) / len(residual))
        power = periodogram(residual * np.polynomial.chebyshev.chebval(phase, TAPER), padding=1)
        background = running_median(power, BACKGROUND_BINS)
        autocovariance = fft.irfft(np.maximum(background, MIN_BACKGROUND * background.max()))
        order = min(WHITENING_ORDER, len(residual) // BACKGROUND_BINS)
        self.taps = np.r_[1, -linalg.solve_toeplitz(autocovariance[:order], autocovariance[1 : order + 1])]

    def refined(self, tones: list[Tone], series: Vector) -> list[Tone]:
        """The best fit of these tones together, by Gauss-Newton steps from their frequencies."""
        target = self.whitened(series)
        max_shift = MAX_SHIFT / self.data.length
        for _ in range(MAX_NEWTON_STEPS):
            rows = np.array(
                [self.whitened(self.standardised(row)) for tone in tones for row in self._terms(tone)]
            )
            slopes = solve_normal_equations(rows, target)
            a, b, a_drift, b_drift = slopes.reshape(-1, 4).T
            shifts = np.clip((b * a_drift - a * b_drift) / (a**2 + b**2) / (2 * np.pi), -max_shift, max_shift)
            tones = [
                Tone(tone.frequency + shift, *own)
                for tone, shift, *own in zip(tones, shifts, a, b, strict=True)
            ]
            explained = (2 * np.pi * shifts) ** 2 * (a**2 + b**2) * np.vecdot(rows[2::4], rows[2::4])
            if explained.sum() < SETTLED * np.mean((target - slopes @ rows) ** 2):
                break
        return tones

    def _terms(self, tone: Tone) -> list[Vector]:
        """Its cosine and sine, and both times the time, which a change of frequency adds."""
        cosine, sine = Line(tone.frequency).regressors(self.from_middle)
        return [cosine, sine, self.from_middle * cosine, self.from_middle * sine]


def solve_normal_equations(rows: Matrix, target: Vector) -> Vector:
    """Least squares for rows of very different sizes, which may be nearly collinear."""
    gram = rows @ rows.T
    sizes = np.sqrt(np.diag(gram))
    return np.linalg.lstsq(gram / np.outer(sizes, sizes), rows @ target / sizes, rcond=1e-10)[0] / sizes


def periodogram(values: Vector, padding: int) -> Vector:
    """At even steps from 0 to half the sampling rate, at least ``padding`` to each Fourier frequency."""
    transform = fft.rfft(values, 2 * fft.next_fast_len(padding * len(values) // 2 + 1, real=True))
    return transform.real**2 + transform.imag**2


def running_median(values: Vector, width: int) -> Array:
    """Medians of blocks that overlap by half, joined by straight lines on a logarithmic scale."""
    width = min(width, len(values))
    blocks = np.lib.stride_tricks.sliding_window_view(values, width)[:: width // 2]
    middles = np.arange(len(blocks)) * (width // 2) + (width - 1) / 2
    logs = np.log(np.maximum(np.median(blocks, axis=1), np.finfo(float).tiny))
    return np.exp(np.interp(np.arange(len(values)), middles, logs))
