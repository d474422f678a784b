"""The launch arguments, which `ros2 launch` and `ved launch` share."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from pydantic import Field

from ved_bringup.camera_arguments import EXTERNAL, REALSENSE, SAM2, CameraArguments
from ved_core.chunks import Ensemble
from ved_core.errors import ConfigError


class Arguments(CameraArguments):
    """An argument that is None takes its value from the others."""

    camera: Literal["sim", "realsense", "bag", "external"] = Field(
        "sim", description="Where frames come from."
    )
    bag: str | None = Field(None, description="The bag's folder, to replay or with camera:=bag.")
    loop: bool = Field(False, description="Replay the bag again and again.")
    offset: float = Field(0.0, ge=0, le=1e6, description="Seconds of the bag to skip.")
    rate: float = Field(1.0, ge=0.01, le=100, description="How many times faster to replay.")
    player: Literal["ved", "external"] = Field(
        "ved", description="external leaves the playing to `ros2 bag play --clock`."
    )
    arm: Literal["sim", "ur", "none"] = Field("sim", description="The arm that follows the chunks.")
    robot_ip: str | None = Field(None, description="With arm:=ur, the controller's address.")
    left_ip: str | None = Field(None, description="With arm:=ur and two arms, the left one's.")
    right_ip: str | None = Field(None, description="With arm:=ur and two arms, the right one's.")
    task: str = Field("rotate_plate", description="The simulated scene.")
    policy: str | None = Field(None, description="A shipped model or a path. Default: the task's.")
    planner: str | None = Field(None, description="A rope planner's name or path. Default: search.")
    detector: Literal["trace", "network"] = Field("trace", description="What finds the rope.")
    mask: Literal["urdf", "sam2", "none"] | None = Field(
        None, description="How the robot is removed. Default: as the model was trained."
    )
    rig: str | None = Field(
        None, description="The rig file. Default: the bag's, or the simulator's."
    )
    episodes: int | None = Field(
        None, ge=0, description="Simulate this many and exit; 0 waits for goals. Default: 1."
    )
    seed: int = Field(0, ge=0, lt=2**32, description="Chooses the scenes and the sampling noise.")
    start: Literal["seen", "novel"] = Field("seen", description="Where the simulated arm starts.")
    clock: Literal["lockstep", "realtime"] = Field(
        "lockstep", description="Whether the simulator or the bag waits for each chunk."
    )
    fast: bool = Field(False, description="Sample with fewer steps.")
    replan_period: float | None = Field(None, description="In seconds. Default: the model's.")
    ensemble: Ensemble | None = Field(
        None, description="How overlapping chunks are combined. Default: the model's."
    )
    record: str | None = Field(None, description="A folder for bags and videos, or none.")
    rviz: bool | None = Field(None, description="Default: on where rviz2 and a display exist.")
    discovery: Literal["localhost", "subnet"] = Field(
        "localhost", description="Which machines may join the graph."
    )


class Launch(NamedTuple):
    """
    Attributes:
        setup: A module of `ved_bringup.graph`.
        without: The arguments that are not taken.
        from_bag: The arguments whose defaults are those of a recorded run.
    """

    setup: str
    without: tuple[str, ...]
    from_bag: tuple[str, ...] = ()


_ROPE = ("planner", "detector")
_POLICY = ("policy", "mask", "start", "fast", "replan_period", "ensemble", *SAM2)
_REPLAY = ("loop", "offset", "rate", "player")
_LIVE = ("camera", *REALSENSE, *EXTERNAL, "arm", "robot_ip", "left_ip", "right_ip")
LAUNCHES = {
    "rotate_plate": Launch("policy", ("task", *_ROPE, *_REPLAY)),
    "policy": Launch("policy", (*_ROPE, *_REPLAY)),
    "rope": Launch("rope", ("task", *_POLICY, *_REPLAY)),
    "record": Launch("record", ("bag", "episodes", "clock", *_POLICY, *_ROPE, *_REPLAY)),
    "replay": Launch(
        "replay",
        (*_LIVE, "task", "episodes", "start", "replan_period", "ensemble"),
        from_bag=("seed", "fast", "detector"),
    ),
}


def argument_names(launch: str) -> list[str]:
    return [name for name in Arguments.model_fields if name not in LAUNCHES[launch].without]


def parse_arguments(launch: str, given: Mapping[str, str]) -> Arguments:
    """Check a launch's arguments. An empty value stands for the default."""
    known = argument_names(launch)
    if unknown := sorted(given.keys() - known):
        raise ConfigError(
            f"Unknown launch argument '{unknown[0]}'. {launch} takes: {', '.join(known)}."
        )
    return Arguments.parse({name: text for name, text in given.items() if text}, "Launch argument")
