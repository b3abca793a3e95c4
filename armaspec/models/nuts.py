"""Run nutpie's NUTS on a target, each chain from its own point."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from armaspec.models.compiled import compiled_expand
from armaspec.models.target import Target
from armaspec.types import Array

# nutpie's names for its statistics, and ArviZ's.
STATISTICS = {
    "diverging": "diverging",
    "energy": "energy",
    "logp": "lp",
    "n_steps": "n_steps",
    "step_size": "step_size",
    "depth": "tree_depth",
    "mean_tree_accept": "acceptance_rate",
}


class Chain(NamedTuple):
    """The draws of x after warm-up, and nutpie's statistics for them."""

    x: Array
    statistics: dict[str, Array]


@dataclass(frozen=True)
class Workers:
    """Threads for one fit, and its progress bar, which ``report`` updates."""

    cores: int = 1
    report: Callable[..., Any] | None = None

    def tell(self, **changes: Any) -> None:
        if self.report:
            self.report(**changes)

    def map(self, function: Callable[..., Any], *iterables: Any) -> list[Any]:
        if self.cores == 1:
            return list(map(function, *iterables))
        pool = ThreadPoolExecutor(self.cores)
        try:
            return list(pool.map(function, *iterables))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def nutpie_model(target: Target, start: Array) -> Any:
    from nutpie.compile_pymc import CompiledPyMCModel

    return CompiledPyMCModel(
        dims={},
        compiled_logp_func=target.function,
        compiled_expand_func=compiled_expand(),
        initial_point_func=lambda seed: start,
        shared_data={},
        shared_var_keys={},
        user_data=target.table,
        n_expanded=target.size,
        shape_info=(["z"], [slice(0, target.size)], [(target.size,)]),
        # nutpie keeps this model alive while it samples, and so the arrays that the table points to.
        logp_func=target,
        expand_func=None,
        _n_dim=target.size,
        _shapes={"z": (target.size,)},
        _coords={},
    )


def run_chains(
    target: Target,
    starts: Array,
    basis: Array,
    draws: int,
    rng: np.random.Generator,
    workers: Workers,
    **settings: Any,
) -> list[Chain]:
    """One sampler for each chain, seeded on its own, so that the draws do not depend on the cores."""
    import nutpie

    tune, finished = settings["tune"], np.zeros(len(starts), dtype=int)
    seeds = rng.integers(2**63, size=len(starts))

    def launch(index: int) -> Any:
        def count(progress: list[Any]) -> None:
            finished[index] = progress[0].finished_draws
            workers.tell(completed=int(finished.sum()), total=len(starts) * (tune + draws))

        moved = target.with_(affine=np.vstack([basis, starts[index]]).copy(order="C"))
        return nutpie.sample(
            nutpie_model(moved, np.zeros(target.size)),
            draws=draws,
            chains=1,
            cores=1,
            seed=int(seeds[index]),
            blocking=False,
            progress_bar=False,
            progress_callback=count if workers.report else None,
            return_raw_trace=True,
            **settings,
        )

    def collect(index: int, sampler: Any) -> Chain:
        (values,), (statistics,) = sampler.wait().get_arrow_trace()
        z = arrow_matrix(values.column("z"))[tune:]
        kept = {name: statistics.column(own).to_numpy()[tune:] for own, name in STATISTICS.items()}
        return Chain(starts[index] + z @ basis.T, kept)

    chains: list[Chain] = []
    running: deque[Any] = deque()
    try:
        for index in range(len(starts)):
            if len(running) == workers.cores:
                chains.append(collect(len(chains), running[0]))
                running.popleft()
            running.append(launch(index))
        while running:
            chains.append(collect(len(chains), running[0]))
            running.popleft()
    except KeyboardInterrupt:
        for sampler in running:
            sampler.cancel()
        raise
    return chains


def arrow_matrix(column: Any) -> Array:
    import pyarrow

    return pyarrow.array(column).flatten().to_numpy().reshape(len(column), -1)
