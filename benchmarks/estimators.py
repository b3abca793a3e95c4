"""The losses of armaspec and of the usual estimators on one simulated series. All estimate the mean."""

import warnings

import numpy as np
from scipy import signal
from statsmodels.regression.linear_model import burg
from statsmodels.tsa.arima.model import ARIMA
from statsmodels.tsa.stattools import pacf_burg

from armaspec.diagnostics.loss import Curve, posterior_curve
from armaspec.fitting import fit_quietly
from armaspec.process.arma import unit_density
from armaspec.process.polynomials import inverse_roots
from benchmarks.truths import TRUTHS, series

PEERS = ["ML, AIC", "ML, BIC", "Burg, AIC", "Welch", "multitaper 4", "multitaper 8"]
ML_ORDERS = [(p, q) for p in range(5) for q in range(3)]
PADDED = 2**14


def plug_in(ar, ma, variance):
    roots = np.concatenate([inverse_roots(ar), inverse_roots(-ma)])
    return Curve(lambda omega: 2 * variance * unit_density(ar, ma, omega), roots, 1e-5)


def maximum_likelihood(y, orders):
    """statsmodels warns of its own starting values and convergence; its result counts as it comes."""
    fits = []
    for p, q in orders:
        with warnings.catch_warnings(action="ignore"):
            try:
                fits.append(ARIMA(y, order=(p, 0, q)).fit(cov_type="none", low_memory=True))
            except np.linalg.LinAlgError:
                continue
    return fits


def burg_by_aic(y):
    variances = pacf_burg(y, int(10 * np.log10(len(y))))[1]
    order = int(np.argmin(len(y) * np.log(variances) + 2 * np.arange(len(variances))))
    ar, variance = burg(y, order) if order else (np.zeros(0), y.var())
    return plug_in(ar, np.zeros(0), variance)


def interpolated(two_sided):
    grid = 2 * np.pi * np.arange(PADDED) / PADDED
    return Curve(lambda omega: 2 * np.interp(omega, grid, two_sided), np.zeros(0), 1e-4)


def welch(y):
    length = round(2 * np.sqrt(len(y)))
    return interpolated(signal.welch(y, nperseg=length, nfft=PADDED, detrend=False, return_onesided=False)[1])


def multitaper(y, half_width):
    tapers = signal.windows.dpss(len(y), half_width, 2 * half_width - 1)
    return interpolated(np.mean(np.abs(np.fft.fft(tapers * y, PADDED)) ** 2, axis=0))


def peer_losses(name, n, replication):
    y = series(name, n, replication)
    fits, centred = maximum_likelihood(y, ML_ORDERS), y - y.mean()
    chosen = [min(fits, key=lambda fit: getattr(fit, criterion)) for criterion in ("aic", "bic")]
    curves = [plug_in(fit.arparams, fit.maparams, fit.params[-1]) for fit in chosen]
    curves += [burg_by_aic(centred), welch(centred), multitaper(centred, 4), multitaper(centred, 8)]
    return np.array([TRUTHS[name].loss(curve) for curve in curves])


def curve_of(fit):
    """The estimate, with any lines spread over their resolution."""
    if fit.lines.empty:
        return posterior_curve(fit._posterior, "mean")
    spectrum = fit.spectrum()
    roots = 0.999 * np.exp(2j * np.pi * fit.lines.frequency.to_numpy())
    return Curve(lambda omega: np.interp(omega / (2 * np.pi), spectrum.freq, spectrum.density), roots, 1e-4)


def own_loss(name, n, replication):
    """The default fit's loss, and whether it converged."""
    fit = fit_quietly(series(name, n, replication), seed=replication, cores=1, progressbar=False)
    return np.array([TRUTHS[name].loss(curve_of(fit)), fit.converged])
