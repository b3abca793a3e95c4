"""The threads of one fit."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from armaspec.interrupts import stopped_by


@dataclass(frozen=True)
class Workers:
    """How many threads a fit may use, and the function that updates its progress bar."""

    cores: int = 1
    report: Callable[..., Any] | None = None

    def tell(self, **changes: Any) -> None:
        """Update the progress bar, if there is one."""
        if self.report:
            self.report(**changes)

    def map(self, function: Callable[..., Any], *iterables: Any) -> list[Any]:
        """Like ``map``. An error or Ctrl-C stops the other threads at their next `check_interrupt`."""
        if self.cores == 1:
            return list(map(function, *iterables))
        stop = threading.Event()

        def run(*arguments: Any) -> Any:
            with stopped_by(stop):
                return function(*arguments)

        pool = ThreadPoolExecutor(self.cores)
        try:
            return list(pool.map(run, *iterables))
        finally:
            stop.set()
            pool.shutdown(wait=False, cancel_futures=True)


@cache
def _thread_pools() -> Any:
    import scipy.linalg  # noqa: F401  The controller sees only the libraries that are loaded.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@dataclass
class _SharedLimit:
    users: int = 0
    limiter: Any = None


_limit = _SharedLimit()
_limit_lock = threading.Lock()


def _in_a_passing_thread(function: Callable[[], Any]) -> Any:
    """threadpoolctl lets only the thread that set a limit undo it, for as long as that thread lives."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """More threads would only spin on matrices this small, and let the last bits depend on the machine.

    The setting belongs to the whole process, so the first fit to start makes it and the last one undoes it.
    """
    limit = partial(_thread_pools().limit, limits=1, user_api="blas")
    with _limit_lock:
        if _limit.users == 0:
            _limit.limiter = _in_a_passing_thread(limit)
        _limit.users += 1
    try:
        # Some builds of BLAS have a setting for each thread instead.
        with limit():
            yield
    finally:
        with _limit_lock:
            _limit.users -= 1
            if _limit.users == 0:
                _in_a_passing_thread(_limit.limiter.restore_original_limits)
