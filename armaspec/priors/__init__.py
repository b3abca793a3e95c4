"""Priors on the ARMA coefficients, and the Fisher geometry that they come from."""

from armaspec.priors.base import Form, Prior
from armaspec.priors.custom import Custom
from armaspec.priors.density import as_prior, log_density
from armaspec.priors.fisher import Jeffreys, Superharmonic, Tanaka
from armaspec.priors.geometry import Geometry, fisher_metric
from armaspec.priors.independent import Reference, Uniform
from armaspec.priors.laplacian import laplace_beltrami, laplacian_ratio, risk_gain
from armaspec.priors.violations import Violation, find_violation

__all__ = [
    "Custom",
    "Form",
    "Geometry",
    "Jeffreys",
    "Prior",
    "Reference",
    "Superharmonic",
    "Tanaka",
    "Uniform",
    "Violation",
    "as_prior",
    "find_violation",
    "fisher_metric",
    "laplace_beltrami",
    "laplacian_ratio",
    "log_density",
    "risk_gain",
]
