"""Estimates that need no model: periodograms, Welch's average, and autocorrelations."""

from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from armaspec.diagnostics.innovations import completed, innovations, line_values
from armaspec.results.posterior import Posterior
from armaspec.types import Array

# More dots than a picture has pixels across only hide the curve.
MAX_POINTS = 1500
# Welch's frames are about this many times √n long, so that both their number and their resolution grow.
FRAME_PER_ROOT = 8
# Half-overlapping frames of at most this share of the series number at least seven.
MAX_FRAME_SHARE = 1 / 4
MIN_FRAME = 8


class Periodogram(NamedTuple):
    """In the units of the spectrum. ``averaged`` says whether neighbours were pooled to keep them few."""

    freq: Array
    power: Array
    averaged: bool


class Welch(NamedTuple):
    """The mean of the periodograms of half-overlapping frames of ``length`` points."""

    freq: Array
    power: Array
    length: int


def ordinates(residuals: Array, count: float) -> Array:
    """One-sided, per cycle per sample, at `fourier_frequencies`. ``count`` values are not gaps."""
    inside = slice(1, (residuals.shape[-1] + 1) // 2)
    return 2 * np.abs(fft.rfft(residuals)[..., inside]) ** 2 / max(count, 1)


def tapered_ordinates(frames: Array) -> Array:
    """Under Hann's taper, without which the strong frequencies leak into the weak ones."""
    taper = np.sin(np.pi * np.arange(frames.shape[-1]) / frames.shape[-1]) ** 2
    return ordinates(frames * taper, float(taper @ taper))


def fourier_frequencies(length: int, fs: float) -> Array:
    """Those strictly between 0 and fs/2."""
    return np.arange(1, (length + 1) // 2) / length * fs


def autocorrelations(residuals: Array, lags: int) -> Array:
    """At lags 1 to ``lags``, along the last axis."""
    products = [np.vecdot(residuals[..., lag:], residuals[..., :-lag]) for lag in range(1, lags + 1)]
    return np.stack(products, -1) / np.maximum(np.vecdot(residuals, residuals), 1e-300)[..., None]


def pooled(values: Array, max_count: int) -> Array:
    """Means of neighbouring values on the last axis, so that at most about ``max_count`` are left."""
    width = max(1, ceil(values.shape[-1] / max_count))
    count = values.shape[-1] // width
    return values[..., : count * width].reshape(*values.shape[:-1], count, width).mean(axis=-1)


def modelled_segments(posterior: Posterior) -> list[Array]:
    """What the spectrum is of: each segment less its mean, lines kept, gaps imputed, and differenced."""
    own = innovations(posterior)
    series = np.nan_to_num(completed(posterior) + line_values(posterior, own.start))
    return [segment for segment in own.differences(series, posterior.differencing) if len(segment)]


def periodogram(segments: list[Array], fs: float, *, logarithmic: bool = False) -> Periodogram:
    """Of every segment, tapered. Ordinates are pooled evenly on a linear or a ``logarithmic`` axis."""
    freq = np.concatenate([fourier_frequencies(len(own), fs) for own in segments])
    power = np.concatenate([tapered_ordinates(own) for own in segments]) / fs
    if len(freq) == 0 or (len(freq) <= MAX_POINTS and len(segments) == 1):
        return Periodogram(freq, power, averaged=False)
    position = np.log(freq) if logarithmic else freq
    groups = ((position - position.min()) / max(np.ptp(position), 1e-300) * MAX_POINTS).astype(int)
    counts = np.bincount(groups)
    freq, power = (np.bincount(groups, own)[counts > 0] / counts[counts > 0] for own in (freq, power))
    return Periodogram(freq, power, averaged=True)


def typical_length(lengths: list[int]) -> int:
    """Half of the points lie in segments at least this long."""
    return int(np.quantile(lengths, 0.5, weights=lengths, method="inverted_cdf"))


def welch(segments: list[Array], fs: float) -> Welch | None:
    """No frame crosses from one segment to the next. None if the series is too short for frames."""
    lengths = [len(own) for own in segments]
    total = sum(lengths)
    longest = min(FRAME_PER_ROOT * np.sqrt(2 * total), MAX_FRAME_SHARE * total, typical_length(lengths))
    if longest < MIN_FRAME:
        return None
    length = 2 ** int(np.log2(longest))
    sums = []
    count = 0
    for own in segments:
        if len(own) >= length:
            frames = sliding_window_view(own, length)[:: length // 2]
            sums.append(tapered_ordinates(frames).sum(axis=0))
            count += len(frames)
    return Welch(fourier_frequencies(length, fs), np.sum(sums, axis=0) / count / fs, length)
