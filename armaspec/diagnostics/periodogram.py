"""The raw periodogram and autocorrelations of a series less its least-squares mean."""

import numpy as np

from armaspec.diagnostics.posterior import Posterior
from armaspec.diagnostics.window import Window
from armaspec.types import Array

MOST_POINTS = 2000


def residuals(window: Window, series: Array) -> tuple[Array, int]:
    """Rows differenced and detrended as the model does, with 0 in the gaps; and the count outside them."""
    series, regressors = np.diff(series, window.d), np.diff(window.regressors, window.d)
    seen = ~np.isnan(np.diff(window.values, window.d))
    basis = np.linalg.qr(regressors[:, seen].T)[0]
    left = np.zeros(series.shape)
    left[..., seen] = series[..., seen] - (series[..., seen] @ basis) @ basis.T
    return left, max(1, int(seen.sum()))


def ordinates(left: Array, count: int) -> Array:
    """One-sided, per cycle per sample, at the Fourier frequencies between 0 and the Nyquist."""
    return 2 * np.abs(np.fft.rfft(left)[..., 1 : (left.shape[-1] + 1) // 2]) ** 2 / count


def autocorrelations(left: Array, lags: int) -> Array:
    """At lags 1 to ``lags``."""
    products = np.stack(
        [np.vecdot(left[..., lag:], left[..., : left.shape[-1] - lag]) for lag in range(lags + 1)], -1
    )
    return products[..., 1:] / np.maximum(products[..., :1], 1e-300)


def pooled(values: Array, most: int) -> Array:
    """Means of neighbouring values on the last axis, so that at most about ``most`` are left."""
    width = -(-values.shape[-1] // most) or 1
    count = values.shape[-1] // width
    return values[..., : count * width].reshape(*values.shape[:-1], count, width).mean(axis=-1)


def fourier_frequencies(n: int, fs: float) -> Array:
    return np.arange(1, (n + 1) // 2) / n * fs


def periodogram(posterior: Posterior) -> tuple[Array, Array, bool]:
    """Frequencies and ordinates for a picture, and whether neighbours were averaged to keep them few."""
    window, fs = Window.of(posterior), posterior.axis.fs
    left, count = residuals(window, window.values)
    freq = fourier_frequencies(len(left), fs)
    return (
        pooled(freq, MOST_POINTS),
        pooled(ordinates(left, count), MOST_POINTS) / fs,
        len(freq) > MOST_POINTS,
    )
