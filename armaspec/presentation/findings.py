"""How a series contradicts its model, and the one change that would help, in sentences."""

from typing import NamedTuple

from armaspec.diagnostics.departures import Break, Change, Misfit, Outliers, departures
from armaspec.diagnostics.seasons import Season, missed_season
from armaspec.diagnostics.transforms import logarithm_helps
from armaspec.diagnostics.widening import widening, widening_factor
from armaspec.presentation.numbers import band_text, factor_text
from armaspec.presentation.text import listing
from armaspec.presentation.times import position_text
from armaspec.results.posterior import Posterior
from armaspec.types import Array

# As many as fit in a line or two.
MAX_TIMES_SHOWN = 6
# The innovations' share is worth telling too if it exceeds that of the variance by this much.
DIFFERENT_SHARE = 0.2
MASK = 'outliers="mask" (--outliers mask)'
LOGARITHM = 'The scatter grows with the level: try transform="log" (--log).'
SPLIT = "Fit the two parts separately, and compare them."


class Finding(NamedTuple):
    """One way in which the series contradicts the model.

    Attributes
    ----------
    kind
        "outliers", "break", "trend", "change" or "misfit".
    text, advice
        What was seen, and what to do about it.
    positions
        Where in the series, counting from 0: each outlier, or the first point after a break or a change.
        A burst has two.
    bands
        For each band of frequencies concerned: its ends, and the factor by which the power is off.
    """

    kind: str
    text: str
    advice: str
    positions: tuple[int, ...] = ()
    bands: tuple[tuple[float, float, float], ...] = ()


def times_text(posterior: Posterior, positions: Array) -> str:
    """The first few of these positions, in the order of time."""
    shown = sorted(positions[:MAX_TIMES_SHOWN].tolist())
    return listing([position_text(posterior, position) for position in shown], len(positions))


def outlier_text(posterior: Posterior, found: Outliers) -> str:
    """Their times and their share."""
    count = len(found.positions)
    where = times_text(posterior, found.positions)
    if count == 1:
        text = f"An outlier at {where} holds"
    else:
        text = f"{'' if found.is_complete else 'At least '}{count:,} outliers, at {where}, hold"
    text += f" {f'{found.share:.0%}' if found.share >= 0.01 else 'under 1%'} of the variance"
    if found.innovation_share > found.share + DIFFERENT_SHARE:
        text += f", and {found.innovation_share:.0%} of that of the innovations"
    return f"{text}."


def outlier_finding(posterior: Posterior, found: Outliers) -> Finding:
    """With the advice to mask them, unless that was tried or a logarithm would remove them."""
    if logarithm_helps(posterior):
        advice = LOGARITHM
    elif "masked" in posterior.settings:
        advice = "Masking does not exhaust them, so the series may not be of one process."
    else:
        advice = f"Refit with {MASK}, which turns outliers into gaps."
    return Finding(
        "outliers", outlier_text(posterior, found), advice, tuple(sorted(found.positions.tolist()))
    )


def break_finding(posterior: Posterior, found: Break, *, of_drift: bool) -> Finding:
    """A step or a trend, in the level or, if ``of_drift``, in the differences."""
    what = "mean of the differences" if of_drift else "level"
    if posterior.is_logarithm:
        what += " of the logarithm"
    size = f"{float(f'{abs(found.size):.3g}'):,g}"
    moves = f"{what} {'rises' if found.size > 0 else 'falls'} by {size}"
    if found.position is None:
        return Finding("trend", f"There is a trend: the {moves} over the series.", 'Try trend="ct".')
    before, after = (position_text(posterior, found.position + step) for step in (-1, 0))
    advice = (
        f"Add a regressor (exog) that is 0 before {after} and 1 from then on, or fit the parts separately."
    )
    return Finding(
        "break",
        f"There is a break between {before} and {after}: the {moves}.",
        SPLIT if of_drift else advice,
        (found.position,),
    )


def change_finding(posterior: Posterior, found: Change) -> Finding:
    """When, at which frequencies, and by how much."""
    axis = posterior.axis
    band = (found.low * axis.fs, found.high * axis.fs)
    if found.stop is not None:
        first, last = (position_text(posterior, position) for position in (found.position, found.stop))
        text = (
            f"The series is not stationary: from about {first} to {last}, the variance is "
            f"{factor_text(found.ratio)} times that of the rest."
        )
        advice = LOGARITHM if logarithm_helps(posterior) else "Fit that burst alone, or set it to NaN."
        return Finding("change", text, advice, (found.position, found.stop), ((*band, found.ratio),))
    what = "variance" if found.is_of_level else f"power {band_text(axis, *band)}"
    text = (
        f"The series is not stationary: from about {position_text(posterior, found.position)} on, "
        f"the {what} is {factor_text(found.ratio)} times what it was."
    )
    advice = LOGARITHM if found.is_of_level and logarithm_helps(posterior) else SPLIT
    return Finding("change", text, advice, (found.position,), ((*band, found.ratio),))


def season_advice(season: Season) -> str:
    """For a season that the model lacks."""
    return (
        f"The series has a season that repeats every {season.cycle}, and the model has no period: try "
        f"period={season.period:.7g}."
    )


def misfit_advice(posterior: Posterior, worst: Misfit) -> str:
    """The steps that the user has not yet taken."""
    settings = posterior.settings
    if posterior.is_from_trace:
        return 'Give the model a higher order, or compare it with armaspec.fit(y, order="auto").'
    steps = []
    if settings.get("has_candidates"):
        steps.append("Leave out candidates.")
    elif not isinstance(settings["order"], str):
        d = posterior.differencing.ordinary
        steps.append('Try order="auto"' + (f" with d={d}." if d else "."))
    elif worst.ratio > 1 and not settings.get("searched_for_lines", True):
        steps.append('Try lines="auto".')
    if (season := missed_season(posterior)) is not None:
        steps.append(season_advice(season))
    return " ".join(steps) or "Do not rely on the spectrum there."


def misfit_finding(posterior: Posterior, found: tuple[Misfit, ...]) -> Finding:
    """Each band with its factor."""
    axis = posterior.axis
    bands = tuple((own.low * axis.fs, own.high * axis.fs, own.ratio) for own in found)
    (low, high, ratio), *others = bands
    parts = [f"{factor_text(ratio)} times the model's power {band_text(axis, low, high)}"]
    parts += [f"{factor_text(own)} times {band_text(axis, *ends, with_unit=False)}" for *ends, own in others]
    text = f"The spectrum is off at some frequencies: the series has {listing(parts)}."
    return Finding("misfit", text, misfit_advice(posterior, found[0]), bands=bands)


def findings(posterior: Posterior) -> list[Finding]:
    """All that matter, the most basic first."""
    found = departures(posterior)
    listed = []
    if found.outliers is not None and found.outliers.matter:
        listed.append(outlier_finding(posterior, found.outliers))
    if found.jump is not None:
        listed.append(break_finding(posterior, found.jump, of_drift=False))
    if found.level_break is not None:
        listed.append(break_finding(posterior, found.level_break, of_drift=posterior.differencing.degree > 0))
    if found.change is not None:
        listed.append(change_finding(posterior, found.change))
    if any(misfit.matters for misfit in found.misfits):
        listed.append(misfit_finding(posterior, found.misfits))
    return listed


def contradiction(posterior: Posterior) -> str:
    """The text of a `ModelWarning`, or nothing if the model fits."""
    sentences = [f"{finding.text} {finding.advice}" for finding in findings(posterior)]
    return " ".join(["The model does not fit.", *sentences]) if sentences else ""


def widening_sentence(posterior: Posterior) -> str:
    """Why the bands were widened and by how much, or nothing."""
    needed = widening(posterior)
    if not needed.is_needed:
        return ""
    cause = "come in bursts" if needed.clustering > 1 else "have heavy tails"
    return (
        f"The innovations {cause} (kurtosis {needed.kurtosis:.1f}), so the bands were widened by "
        f"{widening_factor(posterior) - 1:.0%}."
    )
