"""Where tasks run: on local processes, on a Dask cluster or on the caller's own executor."""

import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import loky
from loky.process_executor import TerminatedWorkerError

from armaspec.tasks.code import last_edit
from armaspec.validation import whole

# Far longer than the thread that feeds a closed queue takes to end.
FEEDER_SECONDS = 0.3

# There is a worker for each core, so more threads would only compete.
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
# A worker takes seconds to start, so it waits this long for the next part of a study.
IDLE_SECONDS = 60


def core_count(cores: int | None) -> int:
    """The number given, or else the cores that this process may use."""
    return loky.cpu_count() if cores is None else whole(cores, "cores", 1)


class Workers:
    """The caller's own ``concurrent.futures.Executor``.

    Attributes
    ----------
    count
        How many tasks run at once.
    deaths
        The errors which say that a worker died while it held a task, and that others will take its place.
    """

    deaths: tuple[type[Exception], ...] = ()

    def __init__(self, executor: Any, count: int) -> None:
        self.executor = executor
        self.count = count

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        """Start a task."""
        return self.executor.submit(function, *arguments)

    def abandon(self, unfinished: Iterable[Future[Any]]) -> None:
        """Stop tasks whose results are no longer wanted."""
        for future in unfinished:
            future.cancel()


class DaskWorkers(Workers):
    """The workers of a Dask ``Client``."""

    def __init__(self, client: Any, cores: int) -> None:
        from distributed import KilledWorker

        super().__init__(client.get_executor(pure=False), max(cores, sum(client.nthreads().values())))
        self.deaths = (KilledWorker,)


class LocalWorkers(Workers):
    """Processes on this machine, which end when this one does."""

    deaths = (TerminatedWorkerError,)

    def __init__(self, count: int) -> None:
        super().__init__(None, count)
        self._last_edit = last_edit()

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        # loky replaces its pool if that is broken, or if these arguments have changed. So workers that
        # imported a user's module are not used again after it is edited.
        self.executor = loky.get_reusable_executor(
            self.count,
            timeout=IDLE_SECONDS,
            env=ONE_THREAD,
            initializer=start_worker,
            initargs=(lifeline()[0], self._last_edit),
        )
        try:
            with interrupts_deferred():
                return super().submit(function, *arguments)
        except TerminatedWorkerError as error:  # The pool has broken just now.
            failed: Future[Any] = Future()
            failed.set_exception(error)
            return failed

    def abandon(self, unfinished: Iterable[Future[Any]]) -> None:
        self.executor.shutdown(kill_workers=True)
        # This daemon thread frees the queue's semaphores as it ends, unless an exit cuts it off.
        for thread in threading.enumerate():
            if thread.name == "QueueFeederThread":
                thread.join(FEEDER_SECONDS)


def workers_for(client: Any, cores: int) -> Workers:
    """The client's workers, or without one, local processes."""
    if client is None:
        return LocalWorkers(cores)
    return DaskWorkers(client, cores) if hasattr(client, "get_executor") else Workers(client, cores)


@cache
def lifeline() -> tuple[Any, Any]:
    """A pipe whose writing end only this process holds, so that it closes however this process ends."""
    return loky.backend.get_context().Pipe(duplex=False)


def start_worker(reading_end: Any, _last_edit: int) -> None:
    """Leave Ctrl-C to the parent, and exit when the parent is gone."""

    def exit_with_parent() -> None:
        with suppress(EOFError, OSError):
            reading_end.recv_bytes()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()


@contextmanager
def interrupts_deferred() -> Iterator[None]:
    """Workers started in this block inherit a blocked Ctrl-C, which covers their imports."""
    if not hasattr(signal, "pthread_sigmask"):  # Windows
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
