"""The steps behind a table: demonstrations, a model trained on them, and a cell that measures it.

Each is a frozen description. Equal descriptions share their files in the work folder.
"""

import fcntl
import hashlib
import shutil
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import Field

from ved_core.config import Config
from ved_core.episode_folders import episode_path, find_episodes
from ved_core.model_file import read_card
from ved_core.rig import Rig
from ved_experiments.collect import Demonstrator, collect
from ved_experiments.reports import write_files
from ved_policy.baselines.images import cache_footage
from ved_policy.baselines.recipe import BaselineRecipe
from ved_policy.shipped import shipped_models
from ved_policy.training.demonstrations import cache_episodes
from ved_policy.training.recipe import Recipe
from ved_policy.training.trainer import train

# The tasks whose shipped models learned from hands. The others learned from the robot.
HAND_TASKS = ("collect_block", "push_block", "open_drawer", "pour_balls")


class Demonstrations(Config):
    """What `ved collect` records with these options."""

    task: str
    demonstrator: Demonstrator
    rig: Rig
    episodes: int = Field(50, ge=1, le=10_000)
    seed: int = Field(0, ge=0)

    def make(self, work: Path, jobs: int | None) -> Path:
        """Return their folder, after recording those that it lacks."""
        folder = work / "demonstrations" / f"{self.task}-{self.demonstrator}-{_digest(self)}"
        with _locked(folder):
            paths = [episode_path(folder, number) for number in range(self.episodes)]
            if not all(map(Path.exists, paths)):
                # Collecting goes on from the highest number, so it would leave a killed run's gaps.
                done = [path.exists() for path in paths].index(False)
                for path in filter(Path.exists, paths[done:]):
                    shutil.rmtree(path)
                missing = self.episodes - done
                collect(self.task, self.rig, missing, folder, self.seed, jobs, self.demonstrator)
        return folder


class Model(Config):
    demonstrations: Demonstrations
    recipe: Recipe | BaselineRecipe

    def path(self, work: Path) -> Path:
        """Return where the model is, or will be."""
        name = f"{self.demonstrations.task}-{_digest(self)}.safetensors"
        return self.shipped() or work / "models" / name

    def shipped(self) -> Path | None:
        """Return the task's shipped model, if it was made in just this way."""
        shown = self.demonstrations
        usual = "hand" if shown.task in HAND_TASKS else "robot"
        path = shipped_models().get(shown.task)
        if path is None or (shown.demonstrator, shown.seed) != (usual, 0):
            return None
        card = read_card(path)
        values = card.model_dump() | card.training
        recipe = Recipe.parse({key: values[key] for key in Recipe.model_fields}, path)
        made = (recipe, card.rig, card.training["episodes"])
        return path if made == (self.recipe, shown.rig, shown.episodes) else None

    def prepare(self, work: Path, jobs: int | None) -> None:
        """Do, on every core, the work that models share."""
        folder = self.demonstrations.make(work, jobs)
        with _locked(folder):
            if isinstance(self.recipe, Recipe):
                cache_episodes(find_episodes(folder), self.recipe.cloud, jobs)
            else:
                cache_footage(find_episodes(folder), self.recipe.network.image.size_px, jobs)

    def train(self, work: Path, commit: str) -> None:
        """Train or resume, on one thread, so that the weights do not depend on the cores."""
        with _locked(path := self.path(work)):
            if not path.exists():
                write_files(path.parent, {path.with_suffix(".commit").name: commit})
                train(find_episodes(self.demonstrations.make(work, 1)), self.recipe, path, 1)

    def origin(self, work: Path) -> str:
        """Return "shipped", or the commit that trained it."""
        if self.shipped():
            return "shipped"
        return self.path(work).with_suffix(".commit").read_text().strip()


class Cell(Config):
    """One measurement of a model. Its fields are all that decides the result.

    Attributes:
        name: That of its record. Tables that use the same name share the cell.
    """

    name: str = Field(pattern=r"^[\w+-][\w.+-]*$")
    model: Model

    @abstractmethod
    def measure(self, work: Path, jobs: int | None) -> dict[str, Any]:
        """Return the result as JSON's types. The model is at `self.model.path(work)`."""


def _digest(step: Config) -> str:
    return hashlib.sha256(step.model_dump_json().encode()).hexdigest()[:12]


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Wait for any other run that is making `path`, or for a killed run's last worker."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_name(f".{path.name}.lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
