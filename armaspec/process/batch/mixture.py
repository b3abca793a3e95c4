"""A batch whose draws come from several models."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

import numpy as np

from armaspec.process.batch.base import Peak, Processes, Roots
from armaspec.process.differencing import NO_DIFFERENCING, Differencing
from armaspec.process.laws.base import Forecast, Normal, Task
from armaspec.types import Array


class Part(NamedTuple):
    """The draws of one model, and their places in the mixture."""

    members: Array
    processes: Processes


def mixed(parts: Sequence[tuple[Array, Processes]]) -> Processes:
    """One batch from (members, processes) pairs, whose members together are 0, 1, 2, … in any order."""
    kept = tuple(Part(np.asarray(members), processes) for members, processes in parts if len(processes))
    if len(kept) == 1:
        return kept[0].processes.take(np.argsort(kept[0].members))
    return MixedProcesses(kept)


@dataclass(frozen=True, eq=False)
class MixedProcesses(Processes):
    """Asks each part, and puts the answers in the order of the draws."""

    parts: tuple[Part, ...]

    def __len__(self) -> int:
        return sum(len(part.members) for part in self.parts)

    def _merge(self, answers: Sequence[Array]) -> Array:
        """One array from each part's, all with the draw first. Shorter last axes are padded with zeros."""
        shape = max(answer.shape[1:] for answer in answers)
        merged = np.zeros((len(self), *shape), answers[0].dtype)
        for part, answer in zip(self.parts, answers, strict=True):
            corner = merged[:, : answer.shape[1]] if shape else merged
            corner[part.members] = answer
        return merged

    def _array(self, ask: Callable[[Array, Processes], Array]) -> Array:
        return self._merge([ask(*part) for part in self.parts])

    def _fields(self, ask: Callable[[Array, Processes], tuple[Array, ...]]) -> list[Array]:
        answers = [ask(*part) for part in self.parts]
        return [self._merge(field) for field in zip(*answers, strict=True)]

    def take(self, indexes: Array | slice) -> Processes:
        chosen = np.arange(len(self))[indexes]
        owner = self._merge([np.full(len(part.members), number) for number, part in enumerate(self.parts)])
        place = self._array(lambda members, _: np.arange(len(members)))
        parts = []
        for number, part in enumerate(self.parts):
            members = np.flatnonzero(owner[chosen] == number)
            parts.append((members, part.processes.take(place[chosen[members]])))
        return mixed(parts)

    def gain(self, omega: Array) -> Array:
        by_part = np.concatenate([part.processes.gain(omega) for part in self.parts], axis=-1)
        order = np.argsort(np.concatenate([part.members for part in self.parts]))
        return by_part.take(order, axis=-1)

    def inverse_roots(self) -> Roots:
        return Roots(*self._fields(lambda _, own: own.inverse_roots()))

    def sharp_features(self, *, typical: int = 5, sharpest_poles: int = 0, sharpest_zeros: int = 0) -> Array:
        features = []
        for members, own in self.parts:
            share = len(members) / len(self)
            features.append(
                own.sharp_features(
                    typical=ceil(share * typical),
                    sharpest_poles=ceil(share * sharpest_poles),
                    sharpest_zeros=ceil(share * sharpest_zeros),
                )
            )
        return np.concatenate(features)

    def band_integral(self, low: float, high: float) -> Array:
        return self._array(lambda _, own: own.band_integral(low, high))

    def highest_peak(self, low: float, high: float) -> Peak:
        return Peak(*self._fields(lambda _, own: own.highest_peak(low, high)))

    def autocovariance(self, lags: int) -> Array:
        return self._array(lambda _, own: own.autocovariance(lags))

    def impulse_response(self, steps: int) -> Array:
        return self._array(lambda _, own: own.impulse_response(steps))

    def history_needed(self, seen: Array, differencing: Differencing = NO_DIFFERENCING) -> int:
        return max(own.history_needed(seen, differencing) for _, own in self.parts)

    def work_per_draw(self, seen: Array, differencing: Differencing, task: Task = Task.ONE_STEP) -> float:
        return sum(len(own) * own.work_per_draw(seen, differencing, task) for _, own in self.parts) / len(
            self
        )

    def one_step(self, series: Array, differencing: Differencing) -> Normal:
        return Normal(*self._fields(lambda members, own: own.one_step(series[members], differencing)))

    def leave_one_out(self, series: Array, differencing: Differencing) -> Normal:
        return Normal(*self._fields(lambda members, own: own.leave_one_out(series[members], differencing)))

    def fill_gaps(self, series: Array, differencing: Differencing, rng: np.random.Generator) -> Array:
        return self._array(lambda members, own: own.fill_gaps(series[members], differencing, rng))

    def replicate(self, series: Array, differencing: Differencing, rng: np.random.Generator) -> Array:
        return self._array(lambda members, own: own.replicate(series[members], differencing, rng))

    def forecast(
        self, series: Array, differencing: Differencing, steps: int, rng: np.random.Generator
    ) -> Forecast:
        fields = self._fields(lambda members, own: own.forecast(series[members], differencing, steps, rng))
        return Forecast(*fields)
