"""The Laplace-Beltrami operator on h = prior / Jeffreys, and the risk that a prior saves."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from armaspec.errors import InputError
from armaspec.priors.base import Form, Prior, SymbolicTerm
from armaspec.priors.custom import Custom
from armaspec.priors.density import as_prior
from armaspec.priors.fisher import Jeffreys
from armaspec.priors.geometry import Geometry, Jet
from armaspec.priors.geometry.polynomials import log_resultant, partial_autocorrelations, with_leading_one
from armaspec.types import Array

type PriorOrLogH = str | Prior | SymbolicTerm

# About fifty times the machine's precision, and the share of Δh/h that rounding may reach.
ROUNDING = 1e-14
MAX_ROUNDING_SHARE = 0.01


def prior_from(prior: PriorOrLogH) -> Prior:
    """A bare function of (ar, ma) is log h."""
    return Custom(log_h=prior) if callable(prior) else as_prior(prior)


def form_jet(form: Form, coordinates: Jet) -> Jet:
    """`Form.log_density`, differentiated."""
    ar = coordinates[: form.p]
    ma = coordinates[form.p : len(form.upper)]
    total = Jet(np.zeros(coordinates.parts.shape[-1]))
    pacf = partial_autocorrelations(ar) + partial_autocorrelations(-ma)
    for r, upper, lower in zip(pacf, form.upper, form.lower, strict=True):
        total += (-r + 1).log() * upper + (r + 1).log() * lower
    if form.factorises:
        return total
    phi = with_leading_one(-ar)
    theta = with_leading_one(ma)
    log_cross = log_resultant(phi, theta[::-1])
    return total + log_resultant(phi, theta) * form.wall + log_cross * (form.cross - form.wall)


def log_h_jets(prior: Prior, points: Sequence[Geometry]) -> Jet:
    """log (prior / Jeffreys) at each of several processes of one order."""
    p = len(points[0].ar)
    q = len(points[0].ma)
    form = prior.form(p, q) / Jeffreys().form(p, q)
    total = Jet(np.stack([form_jet(form, point.coordinates).parts for point in points]).astype(float))
    if prior.term is None or p + q == 0:
        return total
    from armaspec.priors.symbolic import term_jets

    coordinates = np.stack([point.coordinates.parts[: p + q] for point in points])
    term = term_jets(prior.term, p, Jet(coordinates.astype(float)))
    for point, parts in zip(points, term.parts, strict=True):
        if not np.isfinite(parts).all():
            raise InputError(
                f"The prior is not positive and twice differentiable at ar = {point.ar.tolist()}, "
                f"ma = {point.ma.tolist()}."
            )
    return total + term


def log_h_jet(prior: PriorOrLogH, point: Geometry) -> Jet:
    """`log_h_jets` at one process."""
    return log_h_jets(prior_from(prior), [point])[0]


def ratio_rounding(log_h: Jet, margin: Array | float, separation: Array | float) -> Array:
    """A generous size for the error in Δh/h, in which two terms as large as |∇ log h|² cancel."""
    return ROUNDING * (1 / margin + 1 / separation**2) * (1 + log_h.squared_slope)


def laplace_beltrami(function: PriorOrLogH, ar: ArrayLike = (), ma: ArrayLike = ()) -> float:
    """Δf, for a PyTensor function f of (ar, ma). For a prior, f is log h = log (prior / Jeffreys).

    σ is orthogonal to the coefficients, so including it would change nothing.
    """
    return float(log_h_jet(function, Geometry(ar, ma)).laplacian)


def laplacian_ratio(prior: PriorOrLogH, ar: ArrayLike = (), ma: ArrayLike = ()) -> float:
    """Δh/h = Δ log h + |∇ log h|², for a prior or its log h. A superharmonic h keeps it at or below 0.

    Examples
    --------
    >>> round(laplacian_ratio("tanaka", ar=[0.5, -0.3, 0.2]), 6)  # −p(p − 1)/2
    -3.0
    """
    point = Geometry(ar, ma)
    log_h = log_h_jet(prior, point)
    ratio = float(log_h.laplacian + log_h.squared_slope)
    if ratio_rounding(log_h, point.margin, point.separation) > MAX_ROUNDING_SHARE * (1 + abs(ratio)):
        raise InputError(
            f"Rounding would swamp Δh/h here: a root is within {point.margin:.0e} of the unit circle, and "
            f"the separation of AR from MA roots is {point.separation:.0e}."
        )
    return ratio


def risk_gain(prior: PriorOrLogH, ar: ArrayLike = (), ma: ArrayLike = ()) -> float:
    """The limit of n² × (Jeffreys' risk − this prior's risk), which is ½ |∇ log h|² − Δh/h.

    Examples
    --------
    >>> round(risk_gain("superharmonic", ar=[0.6], ma=[0.3]), 3)
    2.873
    """
    log_h = log_h_jet(prior, Geometry(ar, ma))
    return float(0.0 - log_h.laplacian - log_h.squared_slope / 2)
