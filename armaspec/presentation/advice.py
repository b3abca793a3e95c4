"""What a fit's user should know, in sentences."""

import numpy as np

from armaspec.diagnostics.boundary import PROB, BoundaryRoot, boundary_roots, cancelling_distance
from armaspec.diagnostics.seasons import Season, missed_season
from armaspec.diagnostics.spectra import subject
from armaspec.results.components import has_coefficients
from armaspec.results.posterior import Posterior

MAX_DIFFERENCES = 2


def convergence_advice(posterior: Posterior) -> str:
    """The diagnostics in a sentence and, if they are poor, what to change."""
    components = posterior.components
    if posterior.converged:
        if posterior.orders is None and len(components) == 1:
            return f"Converged: {posterior.heaviest.convergence}."
        has_orders_only = all(has_coefficients(component.specification) for component in components)
        noun = "orders" if has_orders_only else "models"
        return (
            f"Converged within each of the {len(components)} sampled {noun}. "
            f"The most probable has {posterior.heaviest.convergence}."
        )
    if posterior.is_from_trace:
        return (
            f"Not converged: the trace has {posterior.heaviest.convergence}. Do not rely on these draws. "
            "Sample for longer, or with armaspec.models.sample."
        )
    failures = [component for component in components if not component.convergence.converged]
    details = "; ".join(f"{own.specification.label} has {own.convergence}" for own in failures)
    if not all(has_coefficients(failure.specification) for failure in failures):
        change = "fix an order, or give candidates"
    elif posterior.orders is None:
        change = 'lower the order or use order="auto"'
    else:
        change = "leave it out of candidates"
    return (
        f"Not converged, even at the highest effort: {details}. Do not rely on these draws. Try to {change}; "
        "difference the series, or give it a trend or period, if it is not stationary; or ask for more draws."
    )


def boundary_advice(posterior: Posterior, root: BoundaryRoot, season: Season | None) -> str:
    """What a root near the unit circle suggests. ``season`` is one that the model lacks, if any."""
    d = posterior.differencing.ordinary
    if root.stride > 1 and root.kind == "MA":
        return "The season may be fixed, so that a seasonal difference is one too many."
    if root.stride > 1:
        return "The season may wander: try a seasonal difference, as D in seasonal_order."
    if root.kind == "MA" and root.is_real:
        return "The series may be over-differenced: try " + (f"d={d - 1}." if d else "it undifferenced.")
    if root.kind == "MA":
        return "The spectrum nearly vanishes at one frequency, as after a filter or seasonal differencing."
    if root.is_real:
        differencing = f"differencing (d={d + 1}) or " if d < MAX_DIFFERENCES else ""
        return f'The series may have a unit root or a trend: try {differencing}trend="ct".'
    if season is not None:
        return "The cycle may be fixed, not random."
    return f"The cycle may be fixed, not random: try period={2 * np.pi / root.angle:.3g}."


def boundary_note(posterior: Posterior, root: BoundaryRoot, season: Season | None) -> str:
    """How near the root is, and what to try."""
    digits = int(np.clip(2 - np.log10(1 - min(root.modulus.median, 1) + 1e-12), 3, 9))
    median, lower, upper = (f"{value:.{digits}f}" for value in root.modulus)
    boundary = "stationarity" if root.kind == "AR" else "invertibility"
    polynomial = root.kind if root.stride == 1 else f"seasonal {root.kind}"
    return (
        f"The posterior is near the {boundary} boundary: the largest {polynomial} root has modulus {median} "
        f"({PROB:.0%}: {lower} to {upper}). {boundary_advice(posterior, root, season)}"
    )


def cancelling_notes(posterior: Posterior) -> list[str]:
    """For a fixed order with a spare pair of roots."""
    distance = cancelling_distance(posterior)
    if distance is None:
        return []
    p, d, q = posterior.settings["order"]
    return [
        f"AR and MA roots nearly cancel (the closest are {distance:.2f} apart), so the spectrum is sound but "
        f'the coefficients mean little. Try order ({p - 1},{d},{q - 1}) or "auto".'
    ]


def scale_notes(posterior: Posterior) -> list[str]:
    """What the spectrum is of, unless it is of the series itself."""
    if posterior.is_logarithm:
        return [
            f"The spectrum and the parameters are of the {subject(posterior)}. Forecasts and imputations are "
            "in the series' own units."
        ]
    if posterior.differencing.degree:
        return ["The spectrum is that of the differenced series; forecasts are on the original scale."]
    return []


def prior_notes(posterior: Posterior) -> list[str]:
    """Where the prior was not used as it was given."""
    found = []
    if bound := max(component.ma_bound or 0 for component in posterior.components):
        found.append(
            "This prior's posterior would be improper, so even MA partial autocorrelations s obey the bound "
            f"1 + s >= 1/n = {bound:.3g}."
        )
    prior = posterior.settings["prior"]
    weighted_under = posterior.settings["weighted_under"]
    if weighted_under not in (None, prior):
        found.append(
            f"The {prior} prior gives no evidence, so the orders are weighted under the {weighted_under} "
            "prior."
        )
    return found


def notes(posterior: Posterior) -> list[str]:
    """All that the summary and the report remark on."""
    season = missed_season(posterior)
    found = []
    if season is not None:
        found.append(
            f"The series has a season that repeats every {season.cycle}, and the model has no period: try "
            f"period={season.period:.7g}."
        )
    found += cancelling_notes(posterior)
    found += [boundary_note(posterior, root, season) for root in boundary_roots(posterior)]
    return found + scale_notes(posterior) + prior_notes(posterior)
