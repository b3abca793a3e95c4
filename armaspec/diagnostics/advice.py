"""What a fit's user should know, in sentences."""

from typing import Any

import numpy as np

from armaspec.diagnostics.posterior import Posterior
from armaspec.models.convergence import Convergence

# Both count in units of sampling noise: n(1 − |root|), and n|λ − μ|²/|1 − λμ̄|, about a χ² statistic.
NEAR_BOUNDARY, NEARLY_CANCELLING = 15, 12
HIGH_MODULUS = 0.85


def convergence_of(record: dict[str, Any]) -> Convergence:
    return Convergence(*(record[name] for name in Convergence._fields))


def unconverged(posterior: Posterior) -> list[dict[str, Any]]:
    return [record for record in posterior.settings["convergence"] if not convergence_of(record).converged]


def convergence_advice(posterior: Posterior) -> str:
    records, failures = posterior.settings["convergence"], unconverged(posterior)
    if not failures:
        if posterior.orders is None:
            return f"Converged: {convergence_of(records[0])}."
        return (
            f"Converged within each of the {len(records)} sampled orders. The most probable has "
            f"{convergence_of(records[0])}."
        )
    details = "; ".join(f"ARMA({r['p']},{r['q']}) has {convergence_of(r)}" for r in failures)
    change = (
        'lower the order or use order="auto"' if posterior.orders is None else "leave it out of candidates"
    )
    return (
        f"Not converged, even at the highest effort: {details}. Do not rely on these draws. Try to {change}; "
        "difference the series, or give it a trend or period, if it is not stationary; or ask for more draws."
    )


def boundary_notes(posterior: Posterior) -> list[str]:
    p, d, notes = posterior.ar.shape[1], posterior.structure.d, []
    for kind, roots in [("AR", posterior.roots[:, :p]), ("MA", posterior.roots[:, p:])]:
        if roots.size == 0:
            continue
        low, median, high = np.quantile(np.abs(roots[:, 0]), [0.05, 0.5, 0.95])
        angle = float(np.median(np.abs(np.angle(roots[:, 0]))))
        # A complex pair has twice the information about its modulus, and no mean to bias it.
        near = NEAR_BOUNDARY if angle < 0.1 else NEAR_BOUNDARY / 3
        if median < HIGH_MODULUS or posterior.observed * (1 - median) > near:
            continue
        if kind == "MA" and angle < 0.1:
            advice = "The series may be over-differenced: try " + (
                f"d={d - 1}." if d else "it undifferenced."
            )
        elif kind == "MA":
            advice = (
                "The spectrum nearly vanishes at one frequency, as after a filter or seasonal differencing."
            )
        elif angle < 0.1:
            advice = "The series may have a unit root or a trend: try " + f"differencing (d={d + 1}) or " * (
                d < 2
            )
            advice += 'trend="ct".'
        else:
            advice = f"The cycle may be fixed, not random: try period={2 * np.pi / angle:.3g}."
        digits = int(np.clip(2 - np.log10(1 - median + 1e-12), 3, 9))
        notes.append(
            f"The posterior is near the {'stationarity' if kind == 'AR' else 'invertibility'} boundary: "
            "the largest "
            f"{kind} root has modulus {median:.{digits}f} (90%: {low:.{digits}f} to {high:.{digits}f}). "
            f"{advice}"
        )
    return notes


def cancelling_notes(posterior: Posterior) -> list[str]:
    p, q = posterior.ar.shape[1], posterior.ma.shape[1]
    if posterior.orders is not None or not (p and q):
        return []
    roots = posterior.thinned(1000).roots if len(posterior.sigma) > 4000 else posterior.roots
    ar, ma = roots[:, :p, None], roots[:, None, p:]
    distances = np.abs(ar - ma)
    evidence = posterior.observed * distances**2 / np.abs(1 - ar * ma.conj())
    if np.median(evidence.min(axis=(1, 2))) > NEARLY_CANCELLING:
        return []
    return [
        f"AR and MA roots nearly cancel (the closest are {np.median(distances.min(axis=(1, 2))):.2f} "
        "apart), so "
        f"the spectrum is sound but the coefficients mean little. Try order ({p - 1},{posterior.structure.d},"
        f'{q - 1}) or "auto".'
    ]


def notes(posterior: Posterior) -> list[str]:
    settings, table = posterior.settings, posterior.orders
    found = cancelling_notes(posterior) + boundary_notes(posterior)
    if posterior.structure.d:
        found.append("The spectrum is that of the differenced series; forecasts are on the original scale.")
    if bound := max(record["ma_bound"] or 0 for record in settings["convergence"]):
        found.append(
            f"This prior's posterior would be improper, so even MA partial autocorrelations s obey the bound "
            f"1 + s >= 1/n = {bound:.3g}."
        )
    if table is not None and settings["weighted_under"] != settings["prior"]:
        found.append(
            f"The {settings['prior']} prior gives no evidence, so the orders are weighted under the "
            f"{settings['weighted_under']} prior."
        )
    return found
