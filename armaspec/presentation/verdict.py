"""Can this fit be trusted? Three questions, each answered with its reason."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from armaspec.diagnostics.innovations import innovations
from armaspec.diagnostics.sensitivity import SENSITIVE, prior_shifts
from armaspec.presentation import advice, models
from armaspec.presentation.findings import Finding, contradiction, findings, widening_sentence
from armaspec.presentation.text import wrapped
from armaspec.results.posterior import Posterior


@dataclass(frozen=True)
class Answer:
    """Yes or no, as which it also counts in an ``if``, with the reason. None stands for unknown."""

    answer: bool | None
    reason: str

    def __bool__(self) -> bool:
        return bool(self.answer)

    def __str__(self) -> str:
        return self.reason


class Verdict(NamedTuple):
    """The result of `Fit.verdict`.

    Attributes
    ----------
    converged
        Whether the draws meet the standard.
    fits
        False if the series plainly contradicts the model. ``findings`` then says how.
    sensitive
        Whether another named prior would move the spectrum.
    """

    converged: Answer
    fits: Answer
    sensitive: Answer
    findings: tuple[Finding, ...]

    def __repr__(self) -> str:
        return wrapped([self.converged.reason, self.fits.reason, self.sensitive.reason])

    def to_dict(self) -> dict[str, Any]:
        """Plain values, as ``--json`` prints them."""
        answers = {"converged": self.converged, "fits": self.fits, "sensitive": self.sensitive}
        plain: dict[str, Any] = {name: vars(answer).copy() for name, answer in answers.items()}
        return plain | {"findings": [finding._asdict() for finding in self.findings]}


def fit_answer(posterior: Posterior) -> Answer:
    """With how far the bands were widened, if they were."""
    if trouble := contradiction(posterior):
        return Answer(False, trouble)
    judged = innovations(posterior)
    where = f"the last {len(judged.values):,} points" if judged.start else "the series"
    reason = f"The model fits: nothing in {where} plainly contradicts it."
    return Answer(True, f"{reason} {widening_sentence(posterior)}".strip())


def prior_answer(posterior: Posterior) -> Answer:
    """From the shift that another named prior would cause."""
    if posterior.is_from_trace:
        return Answer(None, "The sensitivity to the prior is unknown: a trace does not hold its prior.")
    if models.has_own_prior(posterior):
        return Answer(False, "Not sensitive to the prior: no named prior bears on the flexible family.")
    shifts = prior_shifts(posterior)
    rival = max(shifts, key=shifts.__getitem__)
    sensitive = shifts[rival] > SENSITIVE
    return Answer(
        sensitive,
        f"{'Sensitive' if sensitive else 'Not sensitive'} to the prior: {rival} would move the log spectrum "
        f"most, by {shifts[rival]:.2f} standard deviations.",
    )


def verdict(posterior: Posterior) -> Verdict:
    """Of this fit."""
    return Verdict(
        converged=Answer(posterior.converged, advice.convergence_advice(posterior)),
        fits=fit_answer(posterior),
        sensitive=prior_answer(posterior),
        findings=tuple(findings(posterior)),
    )
