"""Every constant of the sampler, with the case that set it."""

from typing import NamedTuple

from armaspec.compiled.nuts import NutsSettings


class Effort(NamedTuple):
    """One attempt at sampling.

    Attributes
    ----------
    thinning
        Steps of NUTS for each draw kept.
    widening
        A multiple of the usual width of the bridge.
    passes
        The number of jumps offered to each draw, in each pass after NUTS.
    """

    nuts: NutsSettings
    thinning: int = 1
    widening: float = 1.0
    passes: tuple[int, ...] = ()

    @property
    def has_jumps(self) -> bool:
        """Whether jumps follow NUTS."""
        return bool(self.passes)


class Tuning(NamedTuple):
    """The sampler reads the one instance, `TUNING`."""

    # The standard. These are the usual limits for R-hat and the effective sample size.
    max_r_hat_excess: float = 0.01
    min_ess_share: float = 0.1
    # Independent draws give an R-hat up to this much above 1, times the length of a chain.
    r_hat_noise: float = 10.0
    # Jumps make up for a few divergences. Without them hardly any is tolerated.
    max_divergent_share: float = 0.005
    max_divergent_share_without_jumps: float = 0.0005
    # The share of the posterior that may lie in modes whose weight is not yet known: sought, and accepted.
    unsettled_aim: float = 0.02
    max_unsettled: float = 0.1

    # One mode, close to normal, as for a right order: the mass matrix is known, so warm-up is short.
    quick: Effort = Effort(NutsSettings(tune=100, target_accept=0.8, maxdepth=8))
    # The same in many dimensions, where seven steps already cross the posterior.
    quick_and_wide: Effort = Effort(NutsSettings(tune=30, target_accept=0.7, maxdepth=3))
    # Bent in a few of its many dimensions, as with local factors: the steps are half as long.
    bent_and_wide: Effort = Effort(NutsSettings(tune=40, target_accept=0.8, maxdepth=4))
    # From twice this size on, each of NUTS's draws has size/this descendants, up to so many.
    size_per_descendant: int = 24
    max_descendants: int = 16
    # Even if no offer is accepted, NUTS's own draws meet the standard with so many.
    few_descendants: int = 3
    # Beside a few blocks of bent variables, each offer is for one block, and most for the rest are accepted.
    descendants_in_blocks: tuple[int, ...] = (6, 2)
    # Independent offers are accepted often enough up to this misfit. Beyond the second, NUTS is as cheap.
    misfit_for_right_angle: float = 1.1
    max_misfit_for_descent: float = 2.1
    # In few dimensions a close normal is accepted nine times in ten, and a fair one three times in four.
    close_misfit: float = 0.25
    fair_misfit: float = 0.5
    descendants_if_close: int = 4
    descendants_if_fair: int = 2
    quickest: Effort = Effort(NutsSettings(tune=40, target_accept=0.8, maxdepth=2))
    # The main model of an average, if its mixture is this efficient: a short run, and so many descendants.
    # The second count is for a tail that the mixture lacks, which only NUTS's own draws reach.
    min_descent_efficiency: float = 0.3
    brief: Effort = Effort(NutsSettings(tune=50, target_accept=0.9, maxdepth=4))
    descendants_by_mixture: tuple[int, ...] = (8, 3)
    # One mode, skewed, as in a short series or near a unit root.
    careful: Effort = Effort(NutsSettings(tune=200, target_accept=0.92, maxdepth=8))
    # What follows when there are too many dimensions for jumps, as for AR(30) on 300 points.
    careful_and_wide: Effort = Effort(NutsSettings(tune=150, target_accept=0.85, maxdepth=5))
    # After a failure NUTS aims to reject so many times fewer steps. A strong season brings divergences. A
    # short series that trends has none, and mixes slowly at any step size.
    rejection_cut_if_divergent: float = 3.0
    rejection_cut_if_smooth: float = 1.4
    # The last attempt takes up to a hundred times as long as the first.
    max_wide_attempts: int = 6
    max_target_accept: float = 0.99
    # A step over an edge is rejected however short it is, so a higher aim shrinks the steps to nothing.
    target_accept_at_edge: float = 0.65
    max_depth: int = 8
    max_thinning: int = 16
    # Several modes, as for an order above the truth. Short trajectories do, since jumps move the draws.
    ladder: tuple[Effort, ...] = (
        Effort(NutsSettings(tune=200, target_accept=0.92, maxdepth=5), passes=(10, 20, 40, 80, 160)),
        Effort(NutsSettings(tune=400, target_accept=0.98, maxdepth=6), widening=1.5, passes=(20, 80)),
        Effort(
            NutsSettings(tune=600, target_accept=0.995, maxdepth=8),
            thinning=3,
            widening=2.0,
            passes=(40, 160),
        ),
    )
    # Each effort takes about so many times as long as the last. None is started that would end after so many
    # seconds in all. The draws then come back with advice.
    effort_growth: float = 5.0
    patience_seconds: float = 180.0
    # "Close to normal": the log weights of the normal approximation vary by this much, times √size.
    max_misfit: float = 0.25
    misfit_draws: int = 150
    # Beyond this many dimensions a mixture cannot be fitted from a few thousand points.
    mixture_reach: int = 12
    # Enough rough draws for starts, a covariance and a regression: so many, and more for each dimension.
    rough_draws: int = 200
    rough_draws_per_dimension: int = 4
    # The same for matching a stand-in, where each costs an exact evaluation.
    matching_draws: int = 50

    # The bridge's width, as a share of the typical height W. About three draws in four then count fully.
    bridge_width: float = 0.4
    # Where log W varies less than this, the posterior is far from the wall and needs no bridge.
    min_wall_spread: float = 0.15
    # A draw this far below the typical W may be at the mouth of a ridge that every chain has missed.
    min_wall_clearance: float = 0.1
    # Log weights of this spread halve the effective sample size. A worse stand-in also misses the tails.
    max_stand_in_spread: float = 0.85
    # A lower share of effective draws shows a tail that the stand-in lacks, as of an MA root near the circle.
    min_ess_share_by_stand_in: float = 0.4
    min_size_for_any_stand_in: int = 100
    # Up to this spread, over so many draws, a stand-in can take the posterior's place until the last step.
    close_stand_in_spread: float = 0.5
    stand_in_probes: int = 40
    # A chain runs at most this many times as long to make up for uneven weights.
    max_lengthening: float = 4.0

    # A prior alone curves about this much in the free parameters, so a flatter direction is a ridge.
    min_curvature: float = 0.5
    # A mode this many log units below the best carries no weight.
    negligible_mode: float = 12.0
    # ARMA(4,4) on white noise has about as many modes that matter.
    max_modes: int = 24

    # A mixture whose importance weights keep this share of the draws needs no more fitting.
    good_efficiency: float = 0.45
    adaptation_rounds: int = 4
    # For a mixture that starts from an earlier fit.
    refitting_rounds: int = 2
    new_components: int = 12
    max_components: int = 240
    # Points in each round of fitting: enough for a few dozen components, and no slower than NUTS.
    min_batch: int = 800
    max_batch: int = 3000
    # Beside a model's own moves, which do most of the work, the mixture needs few jumps.
    jumps_beside_moves: int = 6

    # Standard errors of the log evidence, and the offers that may be spent on each.
    evidence_error: float = 0.045
    precise_evidence_error: float = 0.012
    min_offers: int = 250
    max_offers: int = 3000
    max_offers_precise: int = 12_000

    # Normal approximations miss the ridges of over-fitted orders by two or three units of log evidence.
    screening_margin: float = 6.5
    screening_margin_without_wall: float = 5.0
    screening_margin_precise: float = 20.0
    screening_batch: int = 400
    # In many dimensions a less efficient mixture misses the mass toward a unit root. Its importance weights
    # then fall short by up to three log units, which is more than the normal approximation does.
    min_wide_efficiency: float = 0.2
    # Bridge sampling finds that mass, unless the posterior and the mixture hardly overlap.
    max_wide_bridge_error: float = 1.0
    # A minor model is resampled from its mixture if that is this efficient, to this effective sample size.
    min_resampling_efficiency: float = 0.1
    resampled_ess_share: float = 0.5
    # A model so slight that it has the most slack gets this many attempts before NUTS is spent on it.
    resampling_attempts: int = 3
    # The modes of an over-fitted order have nearly one spectrum, so their weights move an average little.
    mode_slack_in_average: float = 5.0
    # The weight of the models that are not sampled.
    max_left_out: float = 0.02
    # Below this weight a model's errors matter less in proportion, up to the most slack.
    full_standard_weight: float = 0.25
    max_slack: float = 8.0
    # A heavier model is sampled first, by all the cores, and the others then side by side.
    weight_for_all_cores: float = 0.6
    # R-hat needs two chains of about this length.
    min_chains: int = 2
    min_draws: int = 100
    # Sampling changes the weights a little, and spare draws save a second run.
    spare_draws_factor: float = 1.2
    spare_draws_share: float = 0.02
    # Down to this share of its due, a model repeats some draws and is not run again.
    min_share_of_due: float = 0.75
    # Nor is it if its effective sample size is this share of its due, twice what the standard asks.
    min_ess_share_of_due: float = 0.2


TUNING = Tuning()
