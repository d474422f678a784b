"""A graph as plain values, and the parts that every set-up has."""

import os
import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path

from ved_bringup.arguments import Arguments
from ved_bringup.camera_arguments import SAM2
from ved_core.errors import ConfigError
from ved_core.files import sha256_of
from ved_core.launch_note import LaunchNote
from ved_core.rope_rig import AnyRig

CONFIG = Path(__file__).parents[1] / "config"
# The arguments that a recording keeps: those that decide what a frame's answer is.
_NOTED = (
    *("camera", "arm", "clock", "task", "seed", "policy", "planner", "detector"),
    *("mask", "fast", "ensemble", *SAM2),
)

Parameter = str | int | float | bool | list[str]


@dataclass(frozen=True)
class NodeSpec:
    """A node whose module is `package.nodes.program`. Only one that `finishes` may end itself."""

    package: str
    program: str
    parameters: dict[str, Parameter]
    finishes: bool = False
    remappings: dict[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """The name that the node takes, which starts with its arm's side if it has one."""
        side = self.parameters.get("side")
        return f"{side}_{self.program}" if side else self.program


@dataclass(frozen=True)
class Graph:
    """
    Attributes:
        rviz: The arguments for rviz2, or None for no rviz. Closing it does not end the launch.
    """

    nodes: list[NodeSpec]
    environment: dict[str, str]
    rviz: list[str] | None


class Builder:
    """Gathers a launch's nodes, and gives each the rig and the clock."""

    def __init__(self, args: Arguments, rig: AnyRig) -> None:
        self.args, self.rig = args, rig
        self.sim_time = args.camera in ("sim", "bag")
        self.lockstep = args.clock == "lockstep"
        # How many an evaluator runs. With none, the graph waits for goals.
        self.episodes = 0
        if args.camera == "sim":
            self.episodes = 1 if args.episodes is None else args.episodes
        elif args.episodes is not None or args.start != "seen":
            raise ConfigError("episodes and start apply only to camera:=sim.")
        self._nodes: list[NodeSpec] = []

    def add(self, package: str, program: str, /, finishes: bool = False, **own: Parameter) -> None:
        own = {"rig": self.rig.model_dump_json(), "use_sim_time": self.sim_time, **own}
        self._nodes.append(NodeSpec(package, program, own, finishes))

    def remap(self, names: dict[str, str]) -> None:
        """Rename topics of the node that was added last."""
        self._nodes[-1] = replace(self._nodes[-1], remappings=names)

    def so_far(self) -> list[str]:
        return [node.name for node in self._nodes]

    def add_recorder(
        self,
        *,
        by_default: bool,
        on_request: bool = False,
        model: Path | None = None,
        replan_period: float | None = None,
    ) -> bool:
        """Add a recorder if the arguments ask for one, and return whether they do.

        It records from start-up on, unless an evaluator or a person will start each episode.
        """
        folder = self.args.record
        if folder is None and by_default:
            folder = str(Path(os.environ.get("ROS_HOME", "~/.ros"), "ved"))
        if folder is None or folder == "none":
            return False
        self.add(
            "ved_ros",
            "recorder",
            folder=str(Path(folder).expanduser().resolve()),
            autostart=not (self.episodes or on_request or self.args.arm == "ur"),
            reliable=self.args.camera != "external",
            note=self._note(model, replan_period).model_dump_json(),
        )
        return True

    def _note(self, model: Path | None, replan_period: float | None) -> LaunchNote:
        values = self.args.model_dump(include=set(_NOTED), exclude_none=True)
        for name in ("policy", "planner"):
            if model and name in values and Path(values[name]).expanduser().resolve() == model:
                values[name] = model
        return LaunchNote(
            arguments={name: str(value) for name, value in values.items()},
            model_sha256=sha256_of(model) if model else None,
            replan_period=replan_period,
        )

    def finish(self, rviz_file: str) -> Graph:
        variables = environment(self.args.discovery) | {"VED_NODES": " ".join(self.so_far())}
        return Graph(self._nodes, variables, self._rviz(rviz_file))

    def _rviz(self, file: str) -> list[str] | None:
        possible = shutil.which("rviz2") and (os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY"))
        if self.args.rviz and not possible:
            raise ConfigError("rviz:=true needs rviz2 on the PATH, and a display.")
        if self.args.rviz is False or not possible:
            return None
        clock = f"use_sim_time:={str(self.sim_time).lower()}"
        return ["-d", str(CONFIG / file), "--ros-args", "-p", clock]


def environment(discovery: str) -> dict[str, str]:
    """Return the variables that every process of a graph gets."""
    variables = {
        "ROS_AUTOMATIC_DISCOVERY_RANGE": discovery.upper(),
        # Each node's idle BLAS threads would spin on cores that the others need.
        "OPENBLAS_NUM_THREADS": "1",
        "OMP_NUM_THREADS": "1",
        # glibc would hand each image's memory back, and every frame would fault it in again.
        "MALLOC_MMAP_THRESHOLD_": str(32 * 2**20),
        "MALLOC_TRIM_THRESHOLD_": str(64 * 2**20),
    }
    if discovery == "localhost":
        middleware = os.getenv("RMW_IMPLEMENTATION") or "rmw_fastrtps_cpp"
        variables |= {"ROS_STATIC_PEERS": "", "RMW_IMPLEMENTATION": middleware}
        if middleware.startswith("rmw_fastrtps"):
            # With LOCALHOST, Fast DDS still listens on every interface. The profile binds it to
            # loopback, and takes effect only where ROS leaves discovery to the middleware.
            variables["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(CONFIG / "loopback.xml")
            variables["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SYSTEM_DEFAULT"
    return variables


def private_environment() -> dict[str, str]:
    """Return variables that keep a test's graph on this machine, and out of the usual domains."""
    return environment("localhost") | {"ROS_DOMAIN_ID": str(20 + os.getpid() % 80)}
