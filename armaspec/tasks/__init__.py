"""Independent tasks: where they run, and how an interrupted set of them resumes."""

from armaspec.tasks.runner import Runner
from armaspec.tasks.workers import core_count

__all__ = ["Runner", "core_count"]
