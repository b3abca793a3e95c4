"""The sampled models that make up a fit, with and without their draws."""

from typing import Any, NamedTuple

import numpy as np

from armaspec.process.families import Specification
from armaspec.sampling.convergence import Convergence
from armaspec.types import Array


class Description(NamedTuple):
    """A `Component` without its draws."""

    specification: Specification
    weight: float
    convergence: Convergence
    ma_bound: float | None


class Component(NamedTuple):
    """One sampled model. Arrays have one row for each draw, chain after chain.

    Attributes
    ----------
    weight
        Its share of the mixture.
    pacf, sigma, beta
        Of shapes (draw, size), (draw,) and (draw, regressor), the last in the order of `MeanModel.names`.
        For segments ``beta`` has the user's regressors, and then each segment's own, segment after segment.
    statistics
        NUTS's, ``jumped``, and ``log_prior`` for a prior that has no name.
    ma_bound
        The bound 1 + s ≥ ``ma_bound`` on the MA partial autocorrelations, if the prior needed one.
    few_own
        If the segments' own coefficients are too many for ``beta``: a few rows of what it would be.
    """

    specification: Specification
    weight: float
    pacf: Array
    sigma: Array
    beta: Array
    statistics: dict[str, Array]
    convergence: Convergence
    ma_bound: float | None
    few_own: Array | None = None

    def resampled(self, count: int) -> "Component":
        """With this many draws, evenly spaced in their sequence."""
        rows = np.linspace(0, len(self.sigma) - 1, count).round().astype(int)
        return self._replace(
            pacf=self.pacf[rows],
            sigma=self.sigma[rows],
            beta=self.beta[rows],
            statistics={name: np.ravel(values)[rows] for name, values in self.statistics.items()},
        )


def to_settings(components: list[Component]) -> dict[str, Any]:
    """Two lists of plain values, each with an entry for every component. The keys are a stored format."""
    models = []
    convergence = []
    for component in components:
        specification = component.specification
        p, q = specification.order
        models.append({"specification": specification.to_record(), "weight": component.weight})
        convergence.append({"p": p, "q": q, "ma_bound": component.ma_bound} | component.convergence._asdict())
    return {"components": models, "convergence": convergence}


def convergence_from(record: dict[str, Any]) -> Convergence:
    """From one entry of the settings' ``convergence``."""
    return Convergence(**{name: record[name] for name in Convergence._fields})


def from_settings(settings: dict[str, Any]) -> list[Description]:
    """The inverse of `to_settings`."""
    return [
        Description(
            Specification.from_record(model["specification"]),
            model["weight"],
            convergence_from(record),
            record["ma_bound"],
        )
        for model, record in zip(settings["components"], settings["convergence"], strict=True)
    ]


def has_coefficients(specification: Specification) -> bool:
    """Whether the family has coefficients that users can read."""
    return bool(specification.coefficients(np.zeros((0, specification.size))))


def stored_sizes(specification: Specification) -> dict[str, int]:
    """The name and length of each polynomial's partial autocorrelations, in the order of ``pacf``.

    They take the name of their coefficients, or that of the family if it has none.
    """
    family = "" if has_coefficients(specification) else f"{specification.family}_"
    sizes = {}
    for pair in specification.pairs:
        sizes[f"{family}{pair.prefix}ar"] = pair.p
        sizes[f"{family}{pair.prefix}ma"] = pair.q
    return {name: size for name, size in sizes.items() if size}
