"""Models of every family, and their covariances by plain means that share no code with the package."""

import dense
import mpmath
import numpy as np
from scipy import linalg

from armaspec.process.differencing import Differencing
from armaspec.process.families import Arma, Flexible, Local, SeasonalArma

MODELS = {
    "white": Arma(0, 0),
    "ar": Arma(2, 0),
    "ma": Arma(0, 2),
    "arma": Arma(2, 1),
    "seasonal": SeasonalArma(1, 1, 1, 1, 4),
    "long ar": Arma(18, 0),
    "warped": Flexible(5, 0.3, 1.0, 1.0),
    "long warped": Flexible(8, -0.8, 1.0, 1.0),
}
# The likelihoods for gaps and segments take no local factor.
WITH_LOCAL_FACTORS = MODELS | {
    "slow factor": Flexible(5, -0.2, 1.0, 1.0, 3, 0.7, 1.0),
    "narrow factors": Flexible(
        4, 0.3, 1.0, 1.0, 1, 0.7, 1.0, (Local(2, 0.7, 1.0, 0.9), Local(1, 0.6, 1.0, 2.2))
    ),
}
DIFFERENCINGS = {
    "none": Differencing(),
    "once": Differencing(1),
    "twice": Differencing(2),
    "seasonal": Differencing(0, 1, 4),
    "both": Differencing(1, 1, 4),
}


def some_pacf(specification, draws, rng, size=0.6):
    shrink = np.minimum(1, 4 / np.arange(1, specification.size + 1))
    return rng.uniform(-size, size, (draws, specification.size)) * shrink


def polynomial_of(pacf):
    weights = np.ones(1, dtype=pacf.dtype)
    for r in pacf:
        weights = np.append(weights, 0)
        weights = weights - r * weights[::-1]
    return weights


def narrow_filter(factor, own, z):
    real, share = np.split(own, 2)
    weights = np.ones(1)
    for r in real + 1j * share * np.sqrt(1 - real**2):
        weights = np.r_[weights, 0] - r * np.r_[0, weights[::-1].conj()]

    def one_side(z):
        turned = z * np.exp(1j * factor.centre)
        return np.polyval(weights[::-1], (turned - factor.warp) / (1 - factor.warp * turned))

    return one_side(z) * one_side(np.conj(z)).conj()


def transfer(specification, pacf, omega):
    """θ/φ, scaled to start with 1."""

    def at(z):
        value = 1.0
        narrow = iter(getattr(specification, "narrow", ()))
        for pair, own in specification.split(pacf):
            if pair.prefix.startswith("narrow"):
                value = value / narrow_filter(next(narrow), own, z)
                continue
            warp = specification.slow_root if pair.prefix == "slow_" else specification.warp
            delay = (z - warp) / (1 - warp * z)
            value = value * np.polyval(polynomial_of(own[pair.p :])[::-1], delay**pair.stride)
            value = value / np.polyval(polynomial_of(own[: pair.p])[::-1], delay**pair.stride)
        return value

    return at(np.exp(-1j * omega)) / at(0.0)


def impulse_response(specification, pacf, size=2**15):
    return np.fft.irfft(transfer(specification, pacf, np.linspace(0, np.pi, size // 2 + 1)))


def autocovariance(specification, pacf, count, size=2**15):
    gain = np.abs(transfer(specification, pacf, np.linspace(0, np.pi, size // 2 + 1))) ** 2
    return np.fft.irfft(gain)[:count]


def difference_matrix(differencing, n):
    matrix = np.eye(n)
    for stride in [1] * differencing.ordinary + [differencing.period] * differencing.seasonal:
        matrix = matrix[stride:] - matrix[:-stride]
    return matrix


def complete_precision(specification, pacf, differencing, n):
    """Of n levels, with a flat prior on what differencing removes."""
    differences = difference_matrix(differencing, n)
    covariance = linalg.toeplitz(autocovariance(specification, pacf, len(differences)))
    return differences.T @ np.linalg.solve(covariance, differences)


def gaps_given_the_rest(precision, series):
    """Their mean and covariance."""
    gaps = np.isnan(series)
    covariance = np.linalg.inv(precision[np.ix_(gaps, gaps)])
    return -covariance @ precision[np.ix_(gaps, ~gaps)] @ series[~gaps], covariance


def gap_pattern(name, n, rng):
    """A mask of the gaps."""
    gaps = np.zeros(n, bool)
    if name == "scattered":
        gaps = rng.random(n) < 0.15
    if name == "ends":
        gaps[[0, 2, 3, 6, n - 4, n - 1]] = True
    if name == "run":
        gaps[n // 3 : n // 3 + n // 4] = True
    return gaps


def precise_loglik(ar_pacf, ma_pacf, series, warp=0.0):
    """In 80 digits, which are enough to multiply a warped model out."""
    with mpmath.workdps(80):
        phi, theta = (
            polynomial_of(np.array([mpmath.mpf(r) for r in own], object)) for own in (ar_pacf, ma_pacf)
        )
        if warp:
            above = np.array([-mpmath.mpf(warp), 1], object)
            phi, weights = phi[-1:], phi[:-1]
            for weight in weights[::-1]:
                theta = np.convolve(theta, above[::-1])
                phi = np.convolve(phi, above) + weight * theta
        return dense.precise_loglik(-phi[1:] / phi[0], theta[1:], series)
