"""Functions of a polynomial's coefficients, as jets.

These repeat `process.polynomials` and the resultant kernels, which cannot carry second derivatives.
"""

import numpy as np

from armaspec.priors.geometry.jets import Jet


def partial_autocorrelations(coefficients: Jet) -> list[Jet]:
    """Those of 1 − Σ a_k z^k, from lag 1 on."""
    pacf: list[Jet] = []
    while len(coefficients):
        last = coefficients[-1]
        rest = coefficients[:-1]
        coefficients = (rest + rest[::-1] * last) * ((-last + 1) * (last + 1)).reciprocal()
        pacf.insert(0, last)
    return pacf


def with_leading_one(weights: Jet) -> Jet:
    """The polynomial 1 + Σ weights_k z^k, from its constant term on."""
    return Jet(np.vstack([np.eye(1, weights.parts.shape[-1]), weights.parts]))


def log_resultant(first: Jet, second: Jet) -> Jet:
    """The log determinant of Sylvester's matrix, for two polynomials with their constant terms."""
    size = len(first) + len(second) - 2
    parts = np.zeros((size, size, first.parts.shape[-1]))
    shifts = [(one, shift) for one in (first, second) for shift in range(size + 1 - len(one))]
    for row, (polynomial, shift) in enumerate(shifts):
        parts[row, shift : shift + len(polynomial)] = polynomial.parts
    return Jet(parts).log_determinant()
