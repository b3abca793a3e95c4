"""Choose a series' likelihood, and give it a stand-in where that pays.

A stand-in is the series with its regressors subtracted and its gaps filled, both by a draw under a rough
model. Its likelihood is much like the true one, and as cheap as that of a complete series with only a mean.
"""

from dataclasses import replace

import numpy as np

from armaspec.models.aliases import alias_turns
from armaspec.models.gaps import LikelihoodWithGaps
from armaspec.models.likelihood import USUAL_ORDER, CompleteLikelihood, Likelihood, draw_slopes
from armaspec.models.pilot import burg
from armaspec.models.segments import MIN_SEGMENT_LENGTH, LikelihoodOfSegments
from armaspec.process.batch import processes_of
from armaspec.process.families import Arma, Specification
from armaspec.process.kernels.autoregression import autoregression_marginal
from armaspec.series.regression import Standardised
from armaspec.series.segmented import Segmented
from armaspec.types import Vector

# With fewer regressors the true likelihood is about as cheap.
MIN_REGRESSORS = 4
# With fewer points for each regressor, or fewer in all, it is cheap too, and a stand-in would be poor.
MIN_POINTS_PER_REGRESSOR = 100
MIN_POINTS_PER_REGRESSOR_IF_DEAR = 25
MIN_POINTS_WITH_GAPS = 60
# Up to this many values a filled series is cheap with its regressors, and with them it is a closer stand-in.
MAX_VALUES_WITH_REGRESSORS = 15_000
# Scattered gaps can be filled faithfully up to this share, and a few long ones up to that.
MAX_SCATTERED_SHARE = 0.4
MAX_SHARE_IN_LONG_GAPS = 0.6
# Filling and refitting the pilot settles in so many rounds, and so many more times the share missing.
FILLING_ROUNDS = 2
FILLING_ROUNDS_PER_SHARE = 20


def likelihood_of(data: Standardised, rng: np.random.Generator) -> Likelihood:
    """The likelihood that suits these data."""
    if isinstance(data, Segmented):
        likelihood: Likelihood = LikelihoodOfSegments(data)
        pays = can_be_filled(data)
    elif len(data.gaps) == 0:
        likelihood = CompleteLikelihood(data)
        regressors = len(data.columns) - 1
        is_dear = data.columns.size > MAX_VALUES_WITH_REGRESSORS
        needed = MIN_POINTS_PER_REGRESSOR_IF_DEAR if is_dear else MIN_POINTS_PER_REGRESSOR
        pays = MIN_REGRESSORS <= regressors <= data.length / needed
    else:
        likelihood = LikelihoodWithGaps(data)
        pays = can_be_filled(data)
    if not pays:
        return likelihood
    pacf = likelihood.pilot.shrunk
    rounds = FILLING_ROUNDS + round(FILLING_ROUNDS_PER_SHARE * len(data.gaps) / data.length)
    for _ in range(rounds if len(data.gaps) else 1):
        likelihood = with_stand_in(likelihood, Arma(len(pacf), 0), pacf, rng)
        assert likelihood.stand_in
        pacf = burg(likelihood.stand_in.data.columns[-1], min(USUAL_ORDER, data.dof // 4)).shrunk
    return likelihood


def can_be_filled(data: Standardised) -> bool:
    """Whether the observed points tell enough of the process for filled gaps to resemble it."""
    share = len(data.gaps) / data.length
    runs = 1 + np.count_nonzero(np.diff(data.gaps) > 1)
    few_runs = runs * USUAL_ORDER <= data.observed / 2
    limit = MAX_SHARE_IN_LONG_GAPS if few_runs else MAX_SCATTERED_SHARE
    too_short = isinstance(data, Segmented) and data.typical_length < MIN_SEGMENT_LENGTH
    # Filling would settle on one alias, and hide the others.
    return (
        data.dof >= MIN_POINTS_WITH_GAPS and share <= limit and len(alias_turns(data)) == 0 and not too_short
    )


def with_stand_in(
    likelihood: Likelihood, autoregression: Specification, pacf: Vector, rng: np.random.Generator
) -> Likelihood:
    """The same likelihood, with a stand-in drawn under this autoregression."""
    if isinstance(likelihood, LikelihoodOfSegments):
        return likelihood.with_stand_in(autoregression, pacf, rng)
    data = likelihood.data
    # Gaps keep their last fillers while the regressors are drawn, and are then filled anew.
    filled = CompleteLikelihood(replace(data, gaps=data.gaps[:0])) if len(data.gaps) else likelihood
    assert isinstance(filled, CompleteLikelihood)
    arrays = filled.sums(autoregression).arrays(len(pacf))
    factor = autoregression_marginal(
        pacf, autoregression.warp, **arrays, dof=float(data.dof), with_gradient=False
    ).factor
    usable = bool(np.all(np.diag(factor) > 0))
    sigma = np.sqrt(factor[-1:, -1] / data.dof) if usable else np.sqrt(np.prod(1 - pacf**2, keepdims=True))
    slopes = draw_slopes(factor[None], sigma, rng)[0] if usable else np.zeros(len(factor) - 1)
    regression = slopes @ data.columns[:-1]
    residual = data.columns[-1] - regression
    if len(data.gaps):
        levels = data.levels(residual) / sigma
        levels[data.gaps] = np.nan
        levels = processes_of(autoregression, pacf[None]).fill_gaps(levels[None], data.differencing, rng)[0]
        residual = sigma * data.differencing.apply(levels)
        # Any fillers give the same exact likelihood, but plausible ones keep its digits.
        data = replace(data, columns=np.vstack([data.columns[:-1], regression + residual]))
        likelihood = LikelihoodWithGaps(data)
        if data.columns.size <= MAX_VALUES_WITH_REGRESSORS:
            likelihood.stand_in = CompleteLikelihood(replace(data, gaps=data.gaps[:0]))
            return likelihood
    likelihood.stand_in = CompleteLikelihood(Standardised.of_residual(residual, data.has_mean))
    return likelihood
