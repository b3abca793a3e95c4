"""Priors under which every partial autocorrelation has the same distribution."""

from dataclasses import dataclass

import numpy as np

from armaspec.priors.base import Form, Prior


@dataclass(frozen=True)
class Reference(Prior):
    """The arcsine density (1 − r²)^(−1/2) for each partial autocorrelation."""

    def form(self, p: int, q: int) -> Form:
        return Form(p, np.full(p + q, -0.5), np.full(p + q, -0.5))


@dataclass(frozen=True)
class Uniform(Prior):
    """Flat in the partial autocorrelations."""

    def form(self, p: int, q: int) -> Form:
        return Form.uniform(p, q)
