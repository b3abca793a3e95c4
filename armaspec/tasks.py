"""Independent tasks on a standard executor: this process, local processes or a Dask cluster."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import cloudpickle
import loky
import numpy as np

from armaspec.files import replacing
from armaspec.progress import progress_bar
from armaspec.types import Array
from armaspec.validation import whole
from armaspec.version import __version__

ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


def core_count(cores: int | None) -> int:
    return loky.cpu_count() if cores is None else whole(cores, "cores", 1)


@dataclass(frozen=True)
class Runner:
    """Where tasks run, and where their results are kept.

    Parameters
    ----------
    cores
        Local worker processes; by default one for each core. With 1, tasks run in this process.
    client
        A Dask ``Client`` or any ``concurrent.futures.Executor``, in place of local processes.
    checkpoints
        A folder in which `map` keeps each finished result, so that an interrupted study resumes.
    """

    cores: int | None = None
    client: Any = None
    checkpoints: str | os.PathLike[str] | None = None
    progressbar: bool = True

    def as_completed(
        self, function: Callable[..., Any], tasks: Iterable[tuple[Any, tuple[Any, ...]]]
    ) -> Iterator[tuple[Any, Any]]:
        """For each (key, arguments), yield (key, result). Few tasks are in flight, which bounds memory."""
        workers, waiting = core_count(self.cores), iter(tasks)
        if self.client is None and workers == 1:
            yield from ((key, function(*arguments)) for key, arguments in waiting)
            return
        if hasattr(self.client, "get_executor"):
            executor = self.client.get_executor(pure=False)
            workers = max(workers, sum(self.client.nthreads().values()))
        else:
            executor = self.client or loky.get_reusable_executor(workers, timeout=60, env=ONE_THREAD)
        running: dict[Future[Any], Any] = {}
        try:
            while True:
                for key, arguments in islice(waiting, 4 * workers - len(running)):
                    running[executor.submit(function, *arguments)] = key
                if not running:
                    return
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    yield running.pop(future), future.result()
        finally:
            for future in running:
                future.cancel()

    def map(
        self, function: Callable[..., Array], tasks: Sequence[tuple[Any, ...]], label: str
    ) -> list[Array]:
        """``function(*task)`` for each task, in order. Each brings its own seed and returns an array."""
        files = [self._checkpoint(function, task) for task in tasks]
        results = {index: np.load(file) for index, file in enumerate(files) if file and file.exists()}
        left = [(index, task) for index, task in enumerate(tasks) if index not in results]
        with progress_bar(label, len(tasks), self.progressbar) as update:
            update(completed=len(results))
            for index, result in self.as_completed(function, left):
                results[index] = np.asarray(result)
                if file := files[index]:
                    with replacing(file) as scratch, scratch.open("wb") as stream:
                        np.save(stream, results[index], allow_pickle=False)
                update(advance=1)
        return [results[index] for index in range(len(tasks))]

    def _checkpoint(self, function: Callable[..., Array], task: tuple[Any, ...]) -> Path | None:
        if self.checkpoints is None:
            return None
        identity = cloudpickle.dumps((__version__, function, task))
        return Path(self.checkpoints) / f"{hashlib.sha256(identity).hexdigest()[:32]}.npy"
