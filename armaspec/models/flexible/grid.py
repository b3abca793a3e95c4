"""The prior over the flexible family's members.

A member is a warp, a *reach* and a growth. The reach is the lag at which the prior lets a partial
autocorrelation vary as much as sampling noise does, so it is about the number of parameters in effect.
"""

from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import log_softmax

from armaspec.process.families import Flexible
from armaspec.process.warp import memory

MAX_DEGREE = 1024
# The degree is at most this times √n, which keeps the cost of a steeply filtered series in step with n.
DEGREE_PER_ROOT_LENGTH = 4.0
# A warp stretches low frequencies by (1 + λ)/(1 − λ) = 2^(step/2): from 1/4 to 128.
WARP_STEPS = range(-4, 15)
# The reach is 2^(step/3), from 1 to 1,024.
REACH_STEPS = range(31)
# From a spectrum with sharp corners to a very smooth one.
GROWTHS = (1.5, 2.0, 3.0, 4.5)
# The degree is where the prior variance has fallen this far below sampling noise: more changes nothing.
TAIL_RATIO = 10.0
MIN_DEGREE = 5
# The cost grows with the square of the degree, so a tail ends at this multiple of the reach, plus that.
LONG_TAIL_ROOM = 1.3
SHORT_TAIL = 64
# The prior weight also falls as exp(−(degree/this)²), so that a dear member has to earn its cost.
DEAR_DEGREE = 128
# Gaps within a filter's memory of each other are dear too. The prior weight falls by e for each so many
# seconds that they add to a draw, and to zero at the second figure, at which a fit would take a minute.
DEAR_GAP_SECONDS = 2e-4
MAX_GAP_SECONDS = 0.01
MEMORIES = 2 ** np.arange(3, 17)
# A member whose degree is cut short by the length of the series needs this much room beyond its reach.
MIN_ROOM = 1.2
# The likelihood is exact to this, relative to the last coefficient.
MEMORY_TOLERANCE = 1e-10
# The prior weight halves over this many steps of the warp, and of the reach.
WARP_HALVING = 4.0
REACH_HALVING = 6.0
# Below this length half steps of the warp cannot be told apart.
MIN_LENGTH_FOR_HALF_STEPS = 1000
# A local factor's warp stretches by 32, 64, … 1,024. Beyond that, predictions take seconds a draw.
LOCAL_WARP_STEPS = range(10, 21, 2)
# Predictions cost the square of the stretch, so the prior weight falls as exp(−(stretch/this)²).
DEAR_STRETCH = 400
# The scales of its prior: for a spectrum that changes a thousandfold in its range, and severalfold.
LOCAL_SCALES = (0.3, 3.0)


class Place(NamedTuple):
    """A member's place in the grid."""

    warp_step: int
    reach_step: int
    growth: float


def warp_at(step: int) -> float:
    """The λ of a step of the grid."""
    stretch = 2 ** (step / 2)
    return (stretch - 1) / (stretch + 1)


def stretch_of(warp: Any, omega: Any = 0.0) -> Any:
    """By how much it stretches the frequencies around this one. Either may be an array."""
    return (1 - warp**2) / abs(1 - warp * np.exp(1j * omega)) ** 2


def local_warps(degree: int, max_memory: int) -> list[float]:
    """Those for which a local factor of this degree has room."""
    return [
        warp for warp in map(warp_at, LOCAL_WARP_STEPS) if memory(degree, warp, MEMORY_TOLERANCE) < max_memory
    ]


def log_local_prior(warp: float, warps: list[float]) -> float:
    """Of one scale at this warp, among all the local factors at one centre."""
    costs = (stretch_of(np.array(warps)) / DEAR_STRETCH) ** 2
    return float(log_softmax(-costs)[warps.index(warp)] - np.log(len(LOCAL_SCALES)))


def reach_at(step: int) -> float:
    """The reach of a step of the grid."""
    return 2 ** (step / 3)


@dataclass(frozen=True)
class Grid:
    """The members for a series of ``dof`` degrees of freedom.

    A member's filter may remember ``max_memory`` points, and have ``max_order`` terms. ``gap_seconds`` is
    what the series' gaps add to the cost of a draw, for each of the `MEMORIES`.
    """

    dof: int
    max_memory: int
    max_order: int = MAX_DEGREE
    gap_seconds: tuple[float, ...] = (0.0,) * len(MEMORIES)

    @cached_property
    def _affordable_memory(self) -> int:
        too_dear = MEMORIES[np.array(self.gap_seconds) > MAX_GAP_SECONDS]
        return int(too_dear.min(initial=self.max_memory))

    @cached_property
    def max_degrees(self) -> dict[int, int]:
        """For each step of the warp that has room for any member."""
        highest = min(MAX_DEGREE, self.max_order, self.dof // 3, int(DEGREE_PER_ROOT_LENGTH * self.dof**0.5))
        degrees = range(1, highest + 1)
        steps = WARP_STEPS if self.dof >= MIN_LENGTH_FOR_HALF_STEPS else WARP_STEPS[::2]
        found = {}
        for step in steps:
            warp = warp_at(step)
            found[step] = bisect_right(
                degrees, self._affordable_memory, key=lambda p: memory(p, warp, MEMORY_TOLERANCE) + 1
            )
        return {step: degree for step, degree in found.items() if degree >= MIN_DEGREE}

    def reach_steps(self, warp_step: int) -> list[int]:
        """Those that fit at this warp."""
        return [step for step in REACH_STEPS if MIN_ROOM * reach_at(step) <= self.max_degrees[warp_step]]

    @cached_property
    def places(self) -> list[Place]:
        """All members."""
        return [
            Place(warp_step, reach_step, growth)
            for warp_step in self.max_degrees
            for reach_step in self.reach_steps(warp_step)
            for growth in GROWTHS
        ]

    @cached_property
    def _log_total(self) -> float:
        return float(np.logaddexp.reduce([self._log_weight(place) for place in self.places]))

    def _log_weight(self, place: Place) -> float:
        halvings = abs(place.warp_step) / WARP_HALVING + place.reach_step / REACH_HALVING
        member = self.member(place)
        cost = (member.degree / DEAR_DEGREE) ** 2
        if any(self.gap_seconds):
            cost += (
                np.interp(memory(member.degree, member.warp), MEMORIES, self.gap_seconds) / DEAR_GAP_SECONDS
            )
        return -np.log(2) * halvings - cost

    def log_prior(self, place: Place) -> float:
        """The member's prior probability within the family."""
        return self._log_weight(place) - self._log_total

    def member(self, place: Place, room: float = 1.0, max_degree: int = MAX_DEGREE) -> Flexible:
        """With ``room`` times its degree."""
        reach = reach_at(place.reach_step)
        needed = min(reach * TAIL_RATIO ** (1 / place.growth), LONG_TAIL_ROOM * reach + SHORT_TAIL)
        degree = max(MIN_DEGREE, int(np.ceil(min(room * needed, needed + SHORT_TAIL))))
        degree = min(degree, self.max_degrees[place.warp_step], max_degree)
        return Flexible(degree, warp_at(place.warp_step), self.dof / 2 / reach**place.growth, place.growth)
