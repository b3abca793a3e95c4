"""A known ARMA process."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from armaspec.errors import InputError
from armaspec.process.differencing import NO_DIFFERENCING
from armaspec.process.kernels.kalman import kalman_marginal
from armaspec.process.kernels.kalman_sweeps import KNOWN_SIGMA
from armaspec.process.kernels.state_space import colour
from armaspec.process.moments import autocovariance, impulse_response
from armaspec.process.polynomials import squared_gain, step_down, to_pacf
from armaspec.types import Array, Seed
from armaspec.validation import as_vector, generator, positive, whole


def checked_coefficients(ar: ArrayLike, ma: ArrayLike) -> tuple[Array, Array]:
    """Both as float vectors, if they are stationary and invertible."""
    ar = as_vector(ar, "ar")
    ma = as_vector(ma, "ma")
    if not np.all(np.abs(step_down(ar)) < 1):
        raise InputError(f"ar = {ar.tolist()} is not stationary: a root is on or inside the unit circle.")
    if not np.all(np.abs(step_down(-ma)) < 1):
        raise InputError(f"ma = {ma.tolist()} is not invertible: a root is on or inside the unit circle.")
    return ar, ma


def unit_density(ar: Array, ma: Array, omega: Array) -> Array:
    """|θ/φ|² at angular frequencies, which take the first axis."""
    if ar.shape[-1] == 0:
        return squared_gain(-ma, omega)
    gain = squared_gain(ar, omega)
    return np.divide(squared_gain(-ma, omega) if ma.shape[-1] else 1.0, gain, out=gain)


@dataclass(frozen=True, init=False, eq=False)
class Process:
    """The Gaussian process y_t = Σ ar_k y_{t−k} + ε_t + Σ ma_k ε_{t−k}, with ε of standard deviation σ.

    Examples
    --------
    >>> Process(ar=[0.5]).spectrum([0.0, 0.5]).round(3)
    array([8.   , 0.889])
    """

    ar: Array
    ma: Array
    sigma: float

    def __init__(self, ar: ArrayLike = (), ma: ArrayLike = (), sigma: float = 1.0) -> None:
        for name, coefficients in zip(("ar", "ma"), checked_coefficients(ar, ma), strict=True):
            coefficients.flags.writeable = False
            object.__setattr__(self, name, coefficients)
        object.__setattr__(self, "sigma", positive(sigma, "sigma"))

    def __repr__(self) -> str:
        return f"Process(ar={self.ar.tolist()}, ma={self.ma.tolist()}, sigma={self.sigma})"

    @property
    def pacf(self) -> Array:
        """The partial autocorrelations of the AR polynomial, then those of the MA polynomial."""
        return to_pacf(self.ar, self.ma)

    def spectrum(self, freq: ArrayLike, fs: float = 1.0) -> Any:
        """The one-sided density 2σ²|θ/φ|²/fs, whose integral over [0, fs/2] is the variance."""
        omega = 2 * np.pi * as_vector(np.ravel(freq), "freq") / positive(fs, "fs")
        return (2 * self.sigma**2 / fs * unit_density(self.ar, self.ma, omega)).reshape(np.shape(freq))[()]

    def autocovariance(self, lags: int) -> Array:
        """The autocovariance at lags 0 to ``lags``."""
        return self.sigma**2 * autocovariance(step_down(self.ar), self.ma, whole(lags, "lags", 0))

    def impulse_response(self, steps: int) -> Array:
        """The response to a unit innovation, at steps 0 to ``steps``."""
        return impulse_response(self.ar, self.ma, whole(steps, "steps", 0))

    def loglik(self, y: ArrayLike) -> float:
        """The exact log-likelihood of a zero-mean series. NaN marks a missing value."""
        series = as_vector(y, "y", gaps=True)[None] / self.sigma
        observed = int(np.isfinite(series).sum())
        if observed == 0:
            raise InputError("y is empty: it has no observed value.")
        marginal = kalman_marginal(
            step_down(self.ar), self.ma.copy(), NO_DIFFERENCING.polynomial, series, KNOWN_SIGMA, False
        )
        return float(marginal.value - observed * (np.log(self.sigma) + np.log(2 * np.pi) / 2))

    def simulate(self, n: int, seed: Seed = None) -> Array:
        """An exact draw of n values, stationary from the first."""
        noise = generator(seed).standard_normal(whole(n, "n", 1) + len(self.ma))
        return self.sigma * colour(step_down(self.ar), self.ma.copy(), noise)
