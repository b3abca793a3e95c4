"""What a fit's user should know, in sentences."""

import numpy as np

from armaspec.diagnostics.boundary import PROB, BoundaryRoot, boundary_roots, cancelling_distance
from armaspec.diagnostics.departures import departures
from armaspec.diagnostics.lines import span
from armaspec.diagnostics.quantiles import central_interval
from armaspec.diagnostics.seasons import missed_season
from armaspec.diagnostics.spectra import subject
from armaspec.diagnostics.transforms import logarithm_helps
from armaspec.presentation.findings import (
    LOGARITHM,
    findings,
    misfit_finding,
    outlier_text,
    season_advice,
    times_text,
)
from armaspec.results.components import has_coefficients
from armaspec.results.posterior import Posterior

MAX_DIFFERENCES = 2
# Fewer cycles cannot show whether their phase holds.
MIN_CYCLES_OF_A_LINE = 4


def convergence_advice(posterior: Posterior) -> str:
    """The diagnostics in a sentence and, if they are poor, what to change."""
    components = posterior.components
    if posterior.converged:
        if len(components) == 1:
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


def differencing_advice(posterior: Posterior, root: BoundaryRoot, roots: list[BoundaryRoot]) -> str:
    """For a real root. ``roots`` are all those near the boundary."""
    d = posterior.differencing.ordinary
    trend = posterior.mean_model.trend
    if {own.kind for own in roots if own.is_real and own.stride == 1} == {"AR", "MA"}:
        return "The AR and the MA root there nearly cancel, so neither says to change the differencing."
    if not root.reaches_circle:
        return "It is probably inside, so the differencing can stay."
    if root.kind == "MA" and d == 0:
        return "The spectrum nearly vanishes at frequency 0, as after differencing or a high-pass filter."
    if root.kind == "MA":
        # A drift becomes a trend, and without it the series would seem to need the difference again.
        trend_option = ' with trend="ct"' if d == 1 and trend != "n" and has_clear_mean(posterior) else ""
        return f"The series may be over-differenced: try d={d - 1}{trend_option}."
    if d == MAX_DIFFERENCES:
        return "The series may have a further unit root, or be explosive."
    return f"The series may have a unit root: try differencing (d={d + 1})."


def has_clear_mean(posterior: Posterior) -> bool:
    """Whether the mean's interval leaves out 0."""
    mean = central_interval(posterior.beta[:, 0], PROB)
    return bool(mean.lower > 0 or mean.upper < 0)


def boundary_advice(posterior: Posterior, root: BoundaryRoot, roots: list[BoundaryRoot]) -> str:
    """What a root near the unit circle suggests. ``roots`` are all such."""
    if root.stride > 1:
        if {own.kind for own in roots if own.stride > 1} == {"AR", "MA"}:
            return "The seasonal AR and MA roots nearly cancel, as for a season that changes slowly."
        if root.kind == "MA":
            return "The season may be fixed, so that a seasonal difference is one too many."
        if posterior.differencing.seasonal:
            return "The season wanders even after its difference."
        return "The season may wander: try a seasonal difference, as D in seasonal_order, without period."
    if root.is_real:
        return differencing_advice(posterior, root, roots)
    if root.kind == "MA":
        return "The spectrum nearly vanishes at one frequency, as after a filter or seasonal differencing."
    if root.cycles(span(posterior)) < MIN_CYCLES_OF_A_LINE:
        return "The series holds too few of these cycles to tell whether they are regular."
    has_searched = posterior.settings.get("searched_for_lines", False) or posterior.is_from_trace
    if root.reaches_circle and not has_searched and missed_season(posterior) is None:
        return 'The cycle may be fixed, not random: try lines="auto", which keeps a line only if it is one.'
    return "The cycle is nearly regular over the whole series."


def boundary_note(posterior: Posterior, root: BoundaryRoot, roots: list[BoundaryRoot]) -> str:
    """How near the root is, and what to try."""
    digits = int(np.clip(2 - np.log10(1 - min(root.modulus.median, 1) + 1e-12), 3, 9))
    median, lower, upper = (f"{value:.{digits}f}" for value in root.modulus)
    boundary = "stationarity" if root.kind == "AR" else "invertibility"
    polynomial = root.kind if root.stride == 1 else f"seasonal {root.kind}"
    return (
        f"The posterior is near the {boundary} boundary: the largest {polynomial} root has modulus {median} "
        f"({PROB:.0%}: {lower} to {upper}). {boundary_advice(posterior, root, roots)}"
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


def outlier_notes(posterior: Posterior) -> list[str]:
    """Of the outliers that were masked, and of those that are too small to fail the fit."""
    found = []
    if (masked := posterior.settings.get("masked")) is not None:
        positions = np.array(masked["positions"], int)
        if len(positions):
            were = "outlier was masked as a gap" if len(positions) == 1 else "outliers were masked as gaps"
            found.append(f"{len(positions):,} {were}, at {times_text(posterior, positions)}.")
        else:
            found.append("There was no outlier to mask.")
    elif (minor := departures(posterior).outliers) is not None and not minor.matter:
        found.append(f"{outlier_text(posterior, minor)} That is too little to distort the spectrum.")
    return found


def misfit_notes(posterior: Posterior) -> list[str]:
    """Of a misfit at the lowest frequencies, which are too few to fail the fit."""
    misfits = departures(posterior).misfits
    if not misfits or misfits[0].matters:
        return []
    return [
        f"{misfit_finding(posterior, misfits).text} That is too small a part of the axis to fail the fit."
    ]


def model_notes(posterior: Posterior) -> list[str]:
    """Changes worth trying. Roots mean little until a contradiction is mended, so they wait for that."""
    found = []
    advised = " ".join(finding.advice for finding in findings(posterior))
    season = missed_season(posterior)
    if season is not None and "period=" not in advised:
        found.append(season_advice(season))
    if LOGARITHM not in advised and logarithm_helps(posterior):
        found.append(LOGARITHM)
    kinds = {finding.kind for finding in findings(posterior)}
    if not kinds:
        found += cancelling_notes(posterior)
    if kinds <= {"misfit"}:
        roots = boundary_roots(posterior)
        found += [boundary_note(posterior, root, roots) for root in roots]
    return found


def notes(posterior: Posterior) -> list[str]:
    """All that the summary and the report remark on, after the verdict."""
    kinds = (outlier_notes, misfit_notes, model_notes, scale_notes, prior_notes)
    return [note for kind in kinds for note in kind(posterior)]
