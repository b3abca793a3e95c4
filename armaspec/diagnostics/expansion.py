"""The Bayesian spectral density to order 1/n, from the MLE and the geometry (Tanaka and Komaki, eq. 6)."""

import numpy as np
from numpy.typing import ArrayLike

from armaspec.errors import InputError
from armaspec.priors import Form, Geometry, Prior, as_prior
from armaspec.priors.laplacian import form_jet, log_h_jet, partial_autocorrelations
from armaspec.process import Process
from armaspec.types import Array
from armaspec.validation import as_vector, positive, whole

# The expansion holds while the posterior is nearly normal: the MLE must lie this many standard errors from
# every edge of the model, and the 1/n term must stay below this share of the plug-in.
LEAST_CLEARANCE, LARGEST_CORRECTION = 3.5, 0.5
BLOCK = 8192
ADVICE = "The expansion does not hold there: sample the posterior with armaspec.fit."


def correction(geometry: Geometry, prior: Prior, omega: Array) -> Array:
    """n × (Bayesian spectrum / plug-in − 1), for a geometry that includes σ.

    Equation 6 is ½ g^ij (∂_i∂_j S − Γ^k_ij ∂_k S) + g^ij (∂_i log h + ½ T_i) ∂_j S with the m-connection,
    which is Levi-Civita's + T/2. Jeffreys' prior in σ is dσ/σ, so h does not depend on σ.
    """
    frame = geometry.frame
    drift = frame @ (log_h_jet(prior, geometry).gradient + geometry.skewness / 4)
    drift += geometry.coordinates.laplacian.astype(float) / 2

    def at(angles: Array) -> Array:
        scores = geometry.scores(angles)
        curvature = scores.traced_second(frame) + np.sum((scores.first @ frame) ** 2, axis=1)
        return curvature / 2 + scores.first @ drift

    return np.concatenate([at(angles) for angles in np.split(omega, range(BLOCK, len(omega), BLOCK))])


def check_clearance(geometry: Geometry, n: int) -> None:
    """Refuse an MLE whose posterior would feel the boundary or the wall."""
    p, q, coordinates = len(geometry.ar), len(geometry.ma), geometry.coordinates
    edges = {}
    # The wall comes first: beside it standard errors are so large that the boundary seems near too.
    if p and q:
        resultant = form_jet(Form(p, np.zeros(p + q), np.zeros(p + q), wall=1.0, cross=1.0), coordinates)
        edges["a process whose AR and MA roots cancel, so the order may be too high"] = [resultant]
    for name, coefficients in {"stationarity": coordinates[:p], "invertibility": -coordinates[p:-1]}.items():
        pacf = partial_autocorrelations(coefficients)
        edges[f"the boundary of {name}"] = [(r * sign + 1).log() for r in pacf for sign in (1, -1)]
    for name, log_gaps in edges.items():
        # A function that vanishes on an edge does so 1/|∇ log| away, to first order.
        clearance = min((np.sqrt(n / float(gap.squared_slope)) for gap in log_gaps), default=np.inf)
        if clearance < LEAST_CLEARANCE:
            raise InputError(
                f"The MLE lies {clearance:.1f} standard errors (under {LEAST_CLEARANCE:g}) from {name}. "
                f"{ADVICE}"
            )


def expanded_spectrum(
    ar: ArrayLike, ma: ArrayLike, sigma: float, n: int, prior: str | Prior, freq: ArrayLike, fs: float = 1.0
) -> Array:
    """The one-sided posterior mean spectrum, with a relative error of O_p(n^(−3/2)).

    ``ar``, ``ma`` and ``sigma`` are the MLE from n observations of a zero-mean series. Where a mean or
    regressors are integrated out, pass the restricted MLE and the residual degrees of freedom: their
    effect at order 1/n is then already in the estimate.

    Examples
    --------
    >>> expanded_spectrum([], [], 1.0, 100, "jeffreys", [0.1]).round(6)  # 2 σ² (1 + 2/n)
    array([2.04])
    """
    prior, n, freq = as_prior(prior), whole(n, "n", 1), as_vector(freq, "freq")
    prior.form(np.size(ar), np.size(ma))
    try:
        geometry = Geometry(ar, ma, sigma)
        _ = geometry.frame
    except InputError as error:
        raise InputError(f"{error} {ADVICE}") from None
    check_clearance(geometry, n)
    # The quadrature's nodes find every peak, so the verdict does not depend on the frequencies asked for.
    omega = np.concatenate([2 * np.pi * freq / positive(fs, "fs"), geometry.omega])
    share = correction(geometry, prior, omega) / n
    if (largest := np.abs(share).max()) > LARGEST_CORRECTION:
        raise InputError(
            f"The 1/n term reaches {largest:.0%} of the plug-in spectrum: n = {n} is too small for this "
            f"order and prior. {ADVICE}"
        )
    return Process(ar, ma, sigma).spectrum(freq, fs) * (1 + share[: len(freq)])
