"""Priors by name, and their values."""

import numpy as np
from numpy.typing import ArrayLike

from armaspec.errors import InputError
from armaspec.priors.base import Form, Prior
from armaspec.priors.fisher import Jeffreys, Superharmonic, Tanaka
from armaspec.priors.independent import Reference, Uniform
from armaspec.process.arma import checked_coefficients
from armaspec.process.families import Specification
from armaspec.process.filtering import as_rows
from armaspec.process.kernels.apart import log_apart
from armaspec.process.polynomials import to_coefficients, to_pacf
from armaspec.process.warp import slow_warp_in_main
from armaspec.types import Array
from armaspec.validation import one_of

NAMED = {prior.name: prior for prior in (Superharmonic(), Jeffreys(), Tanaka(), Reference(), Uniform())}


def as_prior(prior: str | Prior) -> Prior:
    """The prior of this name. ``"superharmonic:0.5"`` sets the power."""
    if isinstance(prior, Prior):
        return prior
    name, _, power = str(prior).partition(":")
    if power and name.lower() == "superharmonic":
        try:
            return Superharmonic(float(power))
        except ValueError:
            raise InputError(f"The power in {prior!r} must be a positive number.") from None
    return NAMED[one_of(prior, "prior", NAMED)]


def is_named(prior: Prior) -> bool:
    """Whether `as_prior` can rebuild it from its name."""
    return type(prior) in {type(named) for named in NAMED.values()}


def log_density_at(prior: Prior, pacf: Array, p: int, base: Form | None = None) -> Array:
    """The log density for each row of ``pacf``, relative to ``base``: by default, in the coefficients."""
    q = pacf.shape[1] - p
    value = (prior.form(p, q) / (base or Form.flat(p, q))).log_density(pacf)
    if prior.term is None:
        return value
    from armaspec.priors.symbolic import batch_function

    return value + batch_function(prior.term, p, q)(*to_coefficients(pacf, p))


def forms_of(specification: Specification, prior: Prior) -> list[Form]:
    """The prior of each pair of a model: the family's own if it has one, and otherwise ``prior``."""
    if (powers := specification.own_prior) is not None:
        return [Form(pair.p, own, own) for pair, own in specification.split(powers)]
    return [prior.form(pair.p, pair.q) for pair in specification.pairs]


def log_apart_of(specification: Specification, pacf: Array) -> Array:
    """For each row: the log of the weight that keeps a slow factor apart from the main one, or else 0."""
    if not specification.local_factors:
        return np.zeros(len(pacf))
    order = specification.pairs[0].p
    warp = slow_warp_in_main(specification)
    return np.array([log_apart(row, order, warp).value for row in as_rows(pacf)])


def log_prior_of(specification: Specification, prior: Prior, pacf: Array) -> Array:
    """For each row: the log density of the coefficients, or under a family's own prior of the ``pacf``."""
    if specification.own_prior is not None:
        parts = zip(forms_of(specification, prior), specification.split(pacf), strict=True)
        return sum((form.log_density(own) for form, (_, own) in parts), log_apart_of(specification, pacf))
    return np.sum([log_density_at(prior, own, pair.p) for pair, own in specification.split(pacf)], axis=0)


def log_density(prior: str | Prior, ar: ArrayLike = (), ma: ArrayLike = ()) -> float:
    """The log prior density of the coefficients, up to a constant.

    Examples
    --------
    >>> round(log_density("jeffreys", ar=[0.6]), 4)  # −log √(1 − 0.6²)
    0.2231
    """
    ar, ma = checked_coefficients(ar, ma)
    return float(log_density_at(as_prior(prior), to_pacf(ar, ma)[None], len(ar))[0])
