"""The rig: one YAML file that describes a lab's arm, camera, table and limits."""

from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ved_core.config import Box, Config, Metres, Position, read_yaml
from ved_core.errors import ConfigError, DataError
from ved_core.poses import pose_from_quaternion

SIMULATED_RIG = Path(__file__).with_name("rigs") / "simulated_ur5e.yaml"
SIMULATED_UR3E_RIG = SIMULATED_RIG.with_stem("simulated_ur3e")
MOVED_CAMERA_RIG = SIMULATED_RIG.with_stem("simulated_moved_camera")
_SHIPPED_RIGS = {path.stem: path for path in (SIMULATED_RIG, SIMULATED_UR3E_RIG, MOVED_CAMERA_RIG)}

Angle = Annotated[float, Field(ge=-2 * np.pi, le=2 * np.pi)]


class Pose(Config):
    position: Position
    quaternion_xyzw: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 1.0)

    @model_validator(mode="after")
    def _is_rigid(self) -> Self:
        try:
            self.matrix()
        except DataError as error:
            raise ValueError(str(error)) from None
        return self

    def matrix(self) -> np.ndarray:
        return pose_from_quaternion(self.position, self.quaternion_xyzw)


class Camera(Config):
    base_from_camera: Pose


class Arm(Config):
    """
    Attributes:
        mount: Where the arm's own base is in the rig's base frame.
        payload_centre: The payload's centre of mass, in the flange's frame.
        gripper_counts: The positions that a real gripper reports when fully open and closed.
        grip_force: What a real gripper squeezes with, in newtons.
    """

    model: Literal["ur3", "ur3e", "ur5", "ur5e"]
    mount: Pose = Pose(position=(0, 0, 0))
    gripper: Literal["robotiq_2f_85"] = "robotiq_2f_85"
    flange_from_gripper: Pose
    payload: float = Field(gt=0, le=5)
    home: tuple[Angle, Angle, Angle, Angle, Angle, Angle]
    payload_centre: Position = (0.0, 0.0, 0.06)
    gripper_counts: tuple[
        Annotated[int, Field(ge=0, le=60)], Annotated[int, Field(ge=180, le=255)]
    ] = (3, 228)
    grip_force: float = Field(40.0, ge=20, le=235)


class Limits(Config):
    speed: float = Field(0.25, gt=0, le=1)
    angular_speed: float = Field(1.6, gt=0, le=np.pi)
    joint_speed: float = Field(2.0, gt=0, le=np.pi)
    force: float = Field(80.0, gt=0, le=250)
    chunk_age: float = Field(1.0, gt=0, le=5)
    jump: float = Field(0.2, gt=0, le=2)
    arm_gap: float = Field(0.02, ge=0.005, le=1)

    def force_from(self, force: float) -> float:
        """Return the force limit for drawing back from a contact that may be above it."""
        return max(self.force, force + 10.0)


class Cell(Config):
    """What rigs with one arm and with two have in common."""

    version: Literal[1]
    simulated: bool = False
    camera: Camera
    table_height: Metres = 0.0
    workspace: Box
    limits: Limits = Limits()


class Rig(Cell):
    arm: Arm

    @property
    def arms(self) -> dict[str, Arm]:
        """The arms by side. The only one has no side."""
        return {"": self.arm}

    def with_one_arm(self, side: str) -> "Rig":
        return self


def rig_path(name: Path | str) -> Path:
    path = Path(name).expanduser()
    return path if path.is_file() else _SHIPPED_RIGS.get(str(path), path)


def load_rig(path: Path | str | None = None) -> Rig:
    """Load a rig file or a shipped rig by its name. The default is the simulated UR5e."""
    path = rig_path(path or SIMULATED_RIG)
    values = read_yaml(path)
    if isinstance(values, dict) and "left" in values:
        raise ConfigError(f"{path} describes two arms, which only the rope uses.")
    return parse_rig_file(values, path)


def parse_rig_file(values: object, path: Path | str) -> Rig:
    rig = Rig.parse(values, path)
    if not (rig.simulated or np.allclose(rig.arm.mount.matrix(), np.eye(4))):
        raise ConfigError(f"{path}: a real arm's base is the base frame, so it takes no mount.")
    return rig
