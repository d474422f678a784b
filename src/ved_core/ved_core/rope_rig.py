"""The rig of a cell with two arms, a rope and cans. Its base frame is the table's."""

from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from ved_core.config import Config, Metres, read_yaml
from ved_core.errors import ConfigError
from ved_core.rig import Arm, Cell, Rig, parse_rig_file, rig_path
from ved_core.rope import Region, Rules

SIMULATED_ROPE_RIG = Path(__file__).with_name("rigs") / "simulated_rope.yaml"
MAX_CANS = 12

Byte = Annotated[int, Field(ge=0, le=255)]


class Table(Config):
    low: tuple[Metres, Metres]
    high: tuple[Metres, Metres]


class Rope(Config):
    """`color` is the RGB of a sample of the rope, as the camera sees it."""

    length: float = Field(0.6, ge=0.1, le=3)
    radius: float = Field(0.005, ge=0.001, le=0.02)
    keypoints: int = Field(16, ge=4, le=64)
    max_bend: float = Field(np.pi / 6, gt=0, le=np.pi / 2)
    color: tuple[Byte, Byte, Byte]


class Cans(Config):
    """Each can has a marker of ArUco's DICT_4X4_50 in the middle of its top, numbered from 0."""

    count: int = Field(2, ge=0, le=MAX_CANS)
    radius: float = Field(0.033, gt=0, le=0.2)
    height: float = Field(0.12, gt=0, le=0.5)


class Dragging(Config):
    """The task's rules, which treat a gripper as a point."""

    inner_reach: float = Field(0.15, ge=0, le=2)
    outer_reach: float = Field(0.45, gt=0, le=2)
    clearance: float = Field(0.04, ge=0, le=0.5)
    max_drag: float = Field(0.1, ge=0.01, le=0.5)
    separation: float = Field(0.1, ge=0, le=1)
    max_actions: int = Field(20, ge=1, le=200)


class Margins(Config):
    """What moving arms add to the rules, for their shapes and for errors of perception."""

    inner_reach: float = Field(0.05, ge=0, le=0.5)
    clearance: float = Field(0.004, ge=0, le=0.5)
    span: float = Field(0.033, ge=0, le=0.5)
    separation: float = Field(0.1, ge=0, le=1)
    goal: float = Field(0.005, ge=0, le=0.05)


class RopeRig(Cell):
    left: Arm
    right: Arm
    table: Table
    rope: Rope
    cans: Cans = Cans()
    dragging: Dragging = Dragging()
    margins: Margins = Margins()

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not all(np.less(self.table.low, self.table.high)):
            raise ValueError("table.low must be below table.high on both axes")
        if not self.dragging.inner_reach + self.margins.inner_reach < self.dragging.outer_reach:
            raise ValueError("inner_reach, with its margin, must be less than outer_reach")
        if not self.left.mount.position[0] < self.right.mount.position[0]:
            raise ValueError("left.mount must be at a smaller x than right.mount")
        return self

    @property
    def arms(self) -> dict[str, Arm]:
        return {"left": self.left, "right": self.right}

    def with_one_arm(self, side: str) -> Rig:
        """Return the cell as one arm's guard and driver see it."""
        shared = {name: getattr(self, name) for name in Cell.model_fields}
        return Rig(**shared, arm=self.arms[side])

    def rules(self, *, moving_arms: bool = False) -> Rules:
        task, table = self.dragging, self.table
        margins = self.margins if moving_arms else Margins(**dict.fromkeys(Margins.model_fields, 0))
        can_distance, inset = self.cans.radius + task.clearance, margins.goal
        return Rules(
            bases=(self.left.mount.position[:2], self.right.mount.position[:2]),
            grasp=Region(
                table.low,
                table.high,
                task.inner_reach + margins.inner_reach,
                task.outer_reach,
                can_distance + margins.clearance,
            ),
            goal=Region(
                (table.low[0] + inset, table.low[1] + inset),
                (table.high[0] - inset, table.high[1] - inset),
                task.inner_reach + inset,
                task.outer_reach - inset,
                can_distance + inset,
            ),
            max_drag=task.max_drag,
            separation=task.separation + margins.separation,
            span=margins.span,
            clamped=moving_arms,
            rope_radius=self.rope.radius,
            max_bend=self.rope.max_bend,
            can_radius=self.cans.radius,
        )


AnyRig = Rig | RopeRig


def parse_any_rig(values: object, source: object) -> AnyRig:
    return (RopeRig if _has_two_arms(values) else Rig).parse(values, source)


def load_any_rig(path: Path | str) -> AnyRig:
    values = read_yaml(rig_path(path))
    return RopeRig.parse(values, path) if _has_two_arms(values) else parse_rig_file(values, path)


def load_rope_rig(path: Path | str | None = None) -> RopeRig:
    """Load a two-arm rig file, or by default the simulated one."""
    rig = load_any_rig(path or SIMULATED_ROPE_RIG)
    if not isinstance(rig, RopeRig):
        raise ConfigError(f"{path} describes one arm; the rope needs `left` and `right`.")
    return rig


def _has_two_arms(values: object) -> bool:
    return isinstance(values, dict) and not values.keys().isdisjoint({"left", "right"})
