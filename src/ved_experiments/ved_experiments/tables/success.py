"""Cells that count a policy's successes, and tables of them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import Field

from ved_core.cloud_config import Cer, CerShape, Embodiment
from ved_core.config import Config
from ved_core.errors import ConfigError
from ved_core.rig import SIMULATED_RIG, Rig, load_rig
from ved_experiments.collect import Demonstrator
from ved_experiments.evaluate import evaluate
from ved_experiments.tables.steps import Cell, Demonstrations, Model
from ved_experiments.trial import Trial
from ved_policy.training.recipe import make_recipe
from ved_sim.simulation import Start


class Budget(Config):
    """What every cell gets. `seed` draws the scenes of the evaluation alone."""

    episodes: int = Field(100, ge=1, le=100_000)
    demonstrations: int = Field(50, ge=1, le=10_000)
    steps: int | None = Field(None, ge=1)
    seed: int = Field(0, ge=0)


class SuccessCell(Cell):
    rig: Rig
    start: Start
    mask: bool | None
    episodes: int
    seed: int

    def measure(self, work: Path, jobs: int | None) -> dict[str, Any]:
        task, model = self.model.demonstrations.task, self.model.path(work)
        trial = Trial(task, model, self.rig, self.seed, self.start, mask=self.mask)
        figures = evaluate(trial, self.episodes, jobs).as_json()
        return figures | {"failures": [failure["episode"] for failure in figures["failures"]]}


@dataclass(frozen=True)
class Variant:
    """How a model is trained, and then how it is deployed."""

    name: str
    meaning: str
    demonstrator: Demonstrator = "hand"
    embodiment: Embodiment = Embodiment.MASK_AND_CER
    shape: CerShape = "gripper"
    decorrelate: bool = True
    rig: Path = SIMULATED_RIG
    mask: bool | None = None


@dataclass(frozen=True)
class Row:
    """`paper` has the paper's percentages on a real robot, by stage or as "success"."""

    task: str
    variant: Variant
    start: Start = Start.SEEN
    paper: dict[str, int] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return f"{self.task}.{self.variant.name}.{self.start}"

    def cell(self, budget: Budget) -> SuccessCell:
        rig, variant = load_rig(), self.variant
        shown = Demonstrations(
            task=self.task,
            demonstrator=variant.demonstrator,
            rig=rig,
            episodes=budget.demonstrations,
        )
        recipe = make_recipe(
            "lite",
            rig,
            variant.embodiment,
            cer=Cer.named(variant.shape, rig),
            decorrelate=variant.decorrelate,
            steps=budget.steps,
        )
        return SuccessCell(
            name=self.name,
            model=Model(demonstrations=shown, recipe=recipe),
            rig=load_rig(variant.rig),
            start=self.start,
            mask=variant.mask,
            episodes=budget.episodes,
            seed=budget.seed,
        )


@dataclass(frozen=True)
class Table:
    """`means` names the variants to average over their tasks, with the paper's mean if any."""

    name: str
    title: str
    rows: list[Row]
    means: dict[str, int | None] = field(default_factory=dict)

    def chosen(self, tasks: list[str], variants: list[str]) -> list[Row]:
        """Return the rows of these tasks and variants. An empty list stands for all."""
        for kind, given, known in (
            ("task", tasks, [row.task for row in self.rows]),
            ("variant", variants, [row.variant.name for row in self.rows]),
        ):
            if unknown := [name for name in given if name not in known]:
                names = ", ".join(dict.fromkeys(known))
                raise ConfigError(f"{self.name} has no {kind} '{unknown[0]}'. It has: {names}.")
        rows = [row for row in self.rows if not tasks or row.task in tasks]
        rows = [row for row in rows if not variants or row.variant.name in variants]
        if not rows:
            raise ConfigError(f"{self.name} has no cell for that --task with that --variant.")
        return rows
