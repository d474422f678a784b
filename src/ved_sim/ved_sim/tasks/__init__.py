"""A task is one module in this folder, with a class named `Task` that fits the protocol here."""

import pkgutil
from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Protocol

from ved_core.errors import ConfigError

if TYPE_CHECKING:
    import numpy as np

    from ved_sim.script import Script
    from ved_sim.shapes import Body
    from ved_sim.world import World


class Task(Protocol):
    """One scene of a task. Heights are measured from a table at z = 0."""

    bodies: Mapping[str, "Body"]

    def __init__(self, rng: "np.random.Generator") -> None:
        """Draw the scene."""

    def demonstrate(self, script: "Script", rng: "np.random.Generator") -> None:
        """Add the moves that solve the scene."""

    def score(self, world: "World") -> dict[str, bool]:
        """Return whether each stage holds now. The last one is success."""


def task_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(__path__)]


def check_task(name: str) -> None:
    if name not in task_names():
        raise ConfigError(f"There is no task '{name}'. The tasks are: {', '.join(task_names())}.")


def load_task(name: str) -> type[Task]:
    check_task(name)
    task: type[Task] = import_module(f"{__name__}.{name}").Task
    return task
