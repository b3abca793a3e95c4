"""`Runner`: runs independent tasks, skips those already saved, and outlasts one that kills its worker."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from armaspec.progress import progress_bar
from armaspec.tasks.checkpoints import Checkpoint, Checkpoints, array_bytes, load_array, run_confirmed
from armaspec.tasks.workers import Workers, core_count, workers_for
from armaspec.types import Array

# One task running and one waiting keep a worker busy. More would cost memory, and reruns after a death.
TASKS_PER_WORKER = 2


class Task(NamedTuple):
    """One call: the caller's key for it, its arguments, and where its result belongs if it is to be kept."""

    key: Any
    arguments: tuple[Any, ...]
    checkpoint: Checkpoint | None = None


class Outcome(NamedTuple):
    """How a task ended.

    ``result`` is what the function returned or, if ``resumed``, what the checkpoint held. ``death`` is the
    error of a task that killed its worker even when it ran alone.
    """

    task: Task
    result: Any = None
    resumed: bool = False
    death: BaseException | None = None

    @property
    def file(self) -> Path | None:
        """Where the result belongs."""
        return None if self.task.checkpoint is None else self.task.checkpoint.file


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

    def outcomes(
        self, function: Callable[..., Any], tasks: Iterable[Task], saved: Checkpoints | None = None
    ) -> Generator[Outcome, None, None]:
        """The outcome of each task, as it ends. Closing the generator stops the tasks that are left."""
        cores = core_count(self.cores)
        steps = (resumed(task, saved) or task for task in tasks)
        if self.client is None and cores == 1:
            for step in steps:
                yield step if isinstance(step, Outcome) else Outcome(step, function(*step.arguments))
            return
        workers = workers_for(self.client, cores)
        suspects: list[Task] = []
        with closing(run_on(workers, function, steps, TASKS_PER_WORKER * workers.count)) as together:
            for outcome in together:
                if outcome.death is None:
                    yield outcome
                else:
                    suspects.append(outcome.task)
        # A death takes the tasks beside it along. Only running alone shows which one was the cause.
        yield from run_on(workers, function, iter(suspects), 1)

    def map(
        self, function: Callable[..., Array], tasks: Sequence[tuple[Any, ...]], label: str
    ) -> list[Array]:
        """``function(*task)`` for each task, in order. Each brings its own seed and returns an array."""
        saved = None
        if self.checkpoints is not None:
            saved = Checkpoints(self.checkpoints, ".npy", load_array, function)
        numbered = [
            Task(index, arguments, saved.locate("task", arguments) if saved else None)
            for index, arguments in enumerate(tasks)
        ]
        results = {}
        with (
            progress_bar(label, len(tasks), self.progressbar) as update,
            closing(self.outcomes(function, numbered, saved)) as outcomes,
        ):
            for outcome in outcomes:
                if outcome.death is not None:
                    raise outcome.death
                result = np.asarray(outcome.result)
                if saved and outcome.file and not outcome.resumed:
                    saved.save(outcome.file, array_bytes(result))
                results[outcome.task.key] = result
                update(advance=1)
        return [results[index] for index in range(len(tasks))]


def resumed(task: Task, saved: Checkpoints | None) -> Outcome | None:
    """The outcome of a task whose result is saved and undamaged."""
    if saved is None or task.checkpoint is None:
        return None
    result = saved.find(task.checkpoint.file)
    return None if result is None else Outcome(task, result, resumed=True)


def run_on(
    workers: Workers, function: Callable[..., Any], steps: Iterator[Task | Outcome], max_running: int
) -> Generator[Outcome, None, None]:
    """Run the tasks among the steps, a few at a time, and pass on the outcomes that are already known."""
    running: dict[Future[Any], Task] = {}

    def next_finished() -> Outcome:
        future = wait(running, return_when=FIRST_COMPLETED).done.pop()
        task = running.pop(future)
        if isinstance(future.exception(), workers.deaths):
            return Outcome(task, death=future.exception())
        return Outcome(task, future.result())

    try:
        for step in steps:
            if isinstance(step, Outcome):
                yield step
                continue
            readings = step.checkpoint.readings if step.checkpoint else []
            running[workers.submit(run_confirmed, function, readings, *step.arguments)] = step
            if len(running) >= max_running:
                yield next_finished()
        while running:
            yield next_finished()
    finally:
        if running:
            workers.abandon(running)
