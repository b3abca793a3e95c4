"""Priors on the ARMA coefficients, and the Fisher geometry that they come from."""

from armaspec.priors.base import Form, Prior
from armaspec.priors.custom import Custom
from armaspec.priors.density import as_prior, log_density
from armaspec.priors.fisher import Jeffreys, Superharmonic, Tanaka
from armaspec.priors.independent import Reference, Uniform

__all__ = [
    "Custom",
    "Form",
    "Jeffreys",
    "Prior",
    "Reference",
    "Superharmonic",
    "Tanaka",
    "Uniform",
    "as_prior",
    "log_density",
]
