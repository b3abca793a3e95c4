"""Find the members of the flexible family that carry its weight, by normal approximations."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import linalg

from armaspec.interrupts import check_interrupt
from armaspec.models.flexible.grid import GROWTHS, MAX_DEGREE, MIN_ROOM, Grid, Place, reach_at
from armaspec.models.flexible.members import HIGH_DEGREE, Member
from armaspec.models.newton import (
    Quadratic,
    fit_autoregression,
    positive_root,
    with_same_spectrum,
    yule_walker,
)
from armaspec.models.target import Target
from armaspec.priors.normaliser import log_own_integral
from armaspec.process.families import Flexible
from armaspec.sampling.modes import Mode
from armaspec.types import Array, Vector

# Every warp is first tried up to this degree, on every second step.
SCAN_DEGREE = 64
FIRST_REACH_STEP = 7
# A scan this many log units below the best may be stuck at a low reach, as on a steeply filtered series.
MAX_SCAN_DEFICIT = 100.0
# Around a fitted member, others are judged up to this many steps of the reach away.
NEIGHBOURHOOD = 5
# A fit has this many times a member's degree, so that it can judge larger members too.
LOOK_AHEAD = 1.3
MAX_REFITS = 12
# A warp this many log units below the best ends the search on its side.
WARP_MARGIN = 4.0
# Members sampled. Their spectra differ by less than their bands, and each costs its own warm-up.
MEMBERS = 6
MEMBERS_OF_HIGH_DEGREE = 2


def predicted_log_evidence(fitted: Flexible, around: Quadratic, member: Flexible) -> float:
    """Of a member with the same warp and no higher degree, from the quadratic at another's mode."""
    x = around.point
    log_cosh = np.logaddexp(x, -x) - np.log(2)
    fitted_strength = 2 * (fitted.own_prior + 1)
    pull = around.curvature @ x
    slope = around.gradient + fitted_strength * np.tanh(x)
    at_zero = around.logp + fitted_strength @ log_cosh - slope @ x - pull @ x / 2

    # In the free parameters the prior is cosh^−strength. A normal curve that touches it at x takes its place.
    own = slice(member.degree)
    strength = 2 * (member.own_prior + 1)
    precision = strength * np.divide(np.tanh(x), x, out=np.ones_like(x), where=x != 0)[own]
    touching = precision @ x[own] ** 2 / 2 - strength @ log_cosh[own]
    root = positive_root(around.curvature[own, own] + np.diag(precision))
    gain = linalg.solve_triangular(root, (slope + pull)[own], trans="T", check_finite=False)
    log_volume = member.degree * np.log(2 * np.pi) / 2 - np.log(np.diag(root)).sum()
    return float(at_zero + touching + gain @ gain / 2 + log_volume - log_own_integral(member))


def at_even_steps(log_shares: Vector, count: int) -> Array:
    """The indexes at which the running total of the shares passes the middles of ``count`` equal steps."""
    return np.searchsorted(np.cumsum(np.exp(log_shares))[:-1], (np.arange(count) + 0.5) / count)


class Survey(NamedTuple):
    """At one warp: the log of prior × evidence for the members near the best, and the mode last fitted."""

    log_weights: dict[Place, float]
    point: Vector
    warp: float

    @property
    def best(self) -> Place:
        return max(self.log_weights, key=self.log_weights.__getitem__)

    @property
    def height(self) -> float:
        return self.log_weights[self.best]


class FlexibleSearch:
    """``target`` is any posterior of the complete series, or of its stand-in."""

    def __init__(self, target: Target, grid: Grid) -> None:
        self.target = target
        self.grid = grid
        self.surveys: dict[int, Survey] = {}

    def run(self, earlier: Survey | None = None) -> None:
        """Survey the warps outward from the best, for as long as they carry weight.

        ``earlier`` is the best survey of a similar series, from which to start.
        """
        steps = list(self.grid.max_degrees)
        start = earlier.best if earlier else self._scan()
        if start.warp_step not in self.surveys:
            self.surveys[start.warp_step] = self._survey(start, earlier)
        while True:
            highest = max(survey.height for survey in self.surveys.values())
            open_sides = [
                (survey.height, neighbour, survey)
                for step, survey in self.surveys.items()
                for neighbour in steps[max(0, steps.index(step) - 1) : steps.index(step) + 2]
                if neighbour not in self.surveys and survey.height > highest - WARP_MARGIN
            ]
            if not open_sides:
                return
            _, step, beside = max(open_sides, key=lambda side: side[0])
            self.surveys[step] = self._survey(beside.best._replace(warp_step=step), beside)

    @cached_property
    def _scans(self) -> dict[int, Survey]:
        """Of the members of low degree, at every second warp."""
        scans = {}
        place = Place(0, FIRST_REACH_STEP, GROWTHS[1])
        for step in self.grid.max_degrees:
            if step % 2 == 0:
                scans[step] = self._survey(place._replace(warp_step=step), None, SCAN_DEGREE)
                place = scans[step].best
        return scans

    def _scan(self) -> Place:
        """The best member of low degree. Surveys that did not feel that limit are kept."""
        best = max(self._scans.values(), key=lambda scan: scan.height)
        for step, scan in self._scans.items():
            is_sound = scan.height > best.height - MAX_SCAN_DEFICIT
            if is_sound and self.grid.member(scan.best, LOOK_AHEAD).degree <= SCAN_DEGREE:
                self.surveys[step] = scan
        return best.best

    def _survey(self, place: Place, survey: Survey | None, max_degree: int = MAX_DEGREE) -> Survey:
        """Fit a member, judge its neighbours by that fit, and move to the best of them until it stays."""
        allowed = [s for s in self.grid.reach_steps(place.warp_step) if MIN_ROOM * reach_at(s) <= max_degree]
        place = place._replace(reach_step=min(place.reach_step, allowed[-1]))
        # What a fit says of its own member is reliable. What it says of others may be far too hopeful.
        confirmed: dict[Place, float] = {}
        while place not in confirmed and len(confirmed) < MAX_REFITS:
            check_interrupt()
            fitted = self.grid.member(place, LOOK_AHEAD, max_degree)
            around = self._fit(fitted, place, survey)
            log_weights = self._judge_neighbours(place, allowed, fitted, around)
            confirmed[place] = log_weights[place]
            survey = Survey(log_weights | confirmed, around.point, fitted.warp)
            place = survey.best
        assert survey
        highest = max(confirmed.values())
        return survey._replace(log_weights={own: v for own, v in survey.log_weights.items() if v <= highest})

    def _judge_neighbours(
        self, centre: Place, allowed: list[int], fitted: Flexible, around: Quadratic
    ) -> dict[Place, float]:
        """For each growth, walk along the reach in both directions while the weight holds up."""
        log_weights: dict[Place, float] = {}
        for growth in GROWTHS:
            for direction in (-1, 1):
                previous = log_weights.get(Place(centre.warp_step, centre.reach_step, growth), -np.inf)
                for distance in range(direction > 0, NEIGHBOURHOOD + 1):
                    place = Place(centre.warp_step, centre.reach_step + direction * distance, growth)
                    if place.reach_step not in allowed:
                        break
                    member = self.grid.member(place, max_degree=fitted.degree)
                    value = predicted_log_evidence(fitted, around, member) + self.grid.log_prior(place)
                    log_weights[place] = value
                    if value < previous and value < max(log_weights.values()) - WARP_MARGIN:
                        break
                    previous = value
        return log_weights

    def _fit(self, member: Flexible, place: Place, earlier: Survey | None) -> Quadratic:
        """From an ``earlier`` survey's mode, if that is the better start."""
        target = self.target.with_(specification=member)
        starts = [yule_walker(target, min(member.degree, int(reach_at(place.reach_step))))]
        if earlier and earlier.warp == member.warp:
            starts.append(np.pad(earlier.point, (0, member.degree))[: member.degree])
        elif earlier:
            starts.append(with_same_spectrum(target, np.tanh(earlier.point), earlier.warp))
        return fit_autoregression(target, starts[target.evaluate(np.array(starts)).logp.argmax()])

    @property
    def best(self) -> Place:
        """The member of most weight."""
        return max(self.surveys.values(), key=lambda survey: survey.height).best

    def fitted(self, place: Place) -> tuple[Flexible, Mode]:
        """A surveyed member and its mode."""
        member = self.grid.member(place)
        return member, self._fit(member, place, self.surveys[place.warp_step]).mode

    def rough(self, deficit: float = 0.0, max_degree: int = SCAN_DEGREE) -> tuple[Flexible, Mode]:
        """A member of low degree and its mode: the least warped within ``deficit`` log units of the best."""
        highest = max(scan.height for scan in self._scans.values())
        near = [scan for scan in self._scans.values() if scan.height >= highest - deficit]
        scan = min(near, key=lambda own: abs(own.warp))
        member = self.grid.member(scan.best, max_degree=max_degree)
        return member, self._fit(member, scan.best, scan).mode

    def members(self, most: int = MEMBERS) -> list[Member]:
        """A few members that together stand for the family, at even steps of its weight.

        A random choice would make the spectrum at frequency 0 differ severalfold from seed to seed.
        """
        log_weights = {
            place: v for survey in self.surveys.values() for place, v in survey.log_weights.items()
        }
        places = sorted(log_weights, key=lambda place: (place.growth, place.warp_step, place.reach_step))
        logs = np.array([log_weights[place] for place in places])
        count = most if self.grid.member(self.best).degree < HIGH_DEGREE else MEMBERS_OF_HIGH_DEGREE
        total = np.logaddexp.reduce(logs)
        chosen = []
        for index, times in zip(
            *np.unique(at_even_steps(logs - total, count), return_counts=True), strict=True
        ):
            place = places[index]
            log_multiple = np.log(times / count) + total - logs[index]
            chosen.append(Member(*self.fitted(place), self.grid.log_prior(place) + log_multiple))
        return chosen
