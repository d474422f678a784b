"""Which nodes run, with which parameters. Launch files and `ved launch` both start this list."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ved_bringup.arguments import Arguments, parse_arguments
from ved_core import topics
from ved_core.cloud_config import Embodiment
from ved_core.episodes import Episode
from ved_core.errors import ConfigError
from ved_core.model_file import read_card
from ved_core.rig import Rig, load_rig
from ved_policy.shipped import find_model
from ved_sim.tasks import check_task
from ved_sim.timing import ARM_PERIOD, LATENCY, LOCKSTEP_TIMEOUT

LAUNCHES = ("rotate_plate", "policy")
CONFIG = Path(__file__).with_name("config")

Parameters = dict[str, str | int | float | bool | list[str]]


@dataclass(frozen=True)
class NodeSpec:
    """A node whose module is `package.nodes.name`. Only one that `finishes` may end by itself."""

    package: str
    name: str
    parameters: Parameters
    finishes: bool = False
    remappings: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Graph:
    """
    Attributes:
        rviz: The arguments for rviz2, or None for no rviz. Closing it does not end the launch.
    """

    nodes: list[NodeSpec]
    environment: dict[str, str]
    rviz: list[str] | None


def make_graph(launch: str, given: Mapping[str, str]) -> Graph:
    """Return a launch's graph, or refuse arguments that do not fit together."""
    if launch not in LAUNCHES:
        raise ConfigError(f"There is no launch '{launch}'. There are: {', '.join(LAUNCHES)}.")
    args = parse_arguments(launch, given)
    _check_devices(args)
    model = find_model(args.policy or args.task)
    card = read_card(model).executed_with(args.replan_period, args.ensemble)
    embodiment = card.cloud.embodiment
    mask = _uses_mask(args, embodiment)
    bag = Episode(Path(args.bag).expanduser().resolve()) if args.bag else None
    if bag:
        bag.require(*topics.observed(gripper=mask or embodiment.has_cer, joints=mask))

    rig = _rig(args, bag)
    if args.arm != "none":
        card.check_tool(rig)

    sim_time, lockstep = args.camera != "external", args.clock == "lockstep"
    episodes = (1 if args.episodes is None else args.episodes) if args.camera == "sim" else 0
    folder = _record_folder(args, by_default=launch == "rotate_plate" and episodes > 0)
    common: Parameters = {"rig": rig.model_dump_json(), "use_sim_time": sim_time}
    nodes: list[NodeSpec] = []

    def add(package: str, name: str, *, finishes: bool = False, **parameters: Any) -> None:
        nodes.append(NodeSpec(package, name, common | parameters, finishes))

    def so_far() -> list[str]:
        return [node.name for node in nodes]

    # Someone else's camera may publish best effort, which a reliable subscriber never hears.
    add("ved_perception", "canonicalizer", model=str(model), mask=mask, reliable=sim_time)
    add("ved_policy", "policy", model=str(model), seed=args.seed, fast=args.fast)
    if folder:
        add("ved_ros", "recorder", folder=str(folder), autostart=not episodes, reliable=sim_time)
    if bag:
        add(
            "ved_perception",
            "bag_camera",
            finishes=True,
            bag=str(bag.path),
            lockstep=lockstep,
            peers=so_far(),
        )
    if args.camera == "sim":
        waiting: dict[str, Any] = (
            {"latency": LATENCY, "timeout": 2 * LOCKSTEP_TIMEOUT} if lockstep else {}
        )
        add(
            "ved_robot",
            "arm",
            period=ARM_PERIOD,
            replan_period=card.replan_period,
            ensemble=card.ensemble,
            **waiting,
        )
        add("ved_sim", "sim", task=args.task, seed=args.seed, lockstep=lockstep, peers=so_far())
    if episodes:
        add(
            "ved_experiments",
            "evaluator",
            finishes=True,
            model=str(model),
            task=args.task,
            episodes=episodes,
            seed=args.seed,
            novel_start=args.start == "novel",
            record=folder is not None,
            peers=so_far(),
        )
    return Graph(nodes, environment(args.discovery), _rviz_arguments(args, sim_time))


def environment(discovery: str) -> dict[str, str]:
    """Return the variables that every process of a graph gets."""
    variables = {
        "ROS_AUTOMATIC_DISCOVERY_RANGE": discovery.upper(),
        # Each node's idle BLAS threads would spin on cores that the others need.
        "OPENBLAS_NUM_THREADS": "1",
        "OMP_NUM_THREADS": "1",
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


def _check_devices(args: Arguments) -> None:
    if (args.camera == "sim") != (args.arm == "sim"):
        fitting = "sim" if args.camera == "sim" else "none"
        raise ConfigError(f"camera:={args.camera} needs arm:={fitting}; got arm:={args.arm}.")
    if (args.camera == "bag") != (args.bag is not None):
        raise ConfigError("camera:=bag and bag:=PATH go together.")
    if args.camera == "sim":
        check_task(args.task)
    elif args.episodes is not None or args.start != "seen":
        raise ConfigError("episodes and start apply only to camera:=sim.")


def _uses_mask(args: Arguments, embodiment: Embodiment) -> bool:
    """A model trained with a mask also runs without one, as in the paper, but not the reverse."""
    if args.mask == "urdf" and not embodiment.masked:
        raise ConfigError(
            f"mask:=urdf contradicts the model, which was trained on '{embodiment}' clouds."
        )
    return embodiment.masked and args.mask != "none"


def _rig(args: Arguments, bag: Episode | None) -> Rig:
    if args.rig or args.camera == "sim":
        return load_rig(args.rig)
    if bag and bag.rig:
        return bag.rig
    raise ConfigError(f"camera:={args.camera} needs rig:=FILE, for the camera's calibration.")


def _record_folder(args: Arguments, *, by_default: bool) -> Path | None:
    if args.record is None and by_default:
        return Path(os.environ.get("ROS_HOME", "~/.ros"), "ved").expanduser().resolve()
    if args.record in (None, "none"):
        return None
    return Path(args.record).expanduser().resolve()


def _rviz_arguments(args: Arguments, sim_time: bool) -> list[str] | None:
    possible = shutil.which("rviz2") and (os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY"))
    if args.rviz and not possible:
        raise ConfigError("rviz:=true needs rviz2 on the PATH, and a display.")
    if args.rviz is False or not possible:
        return None
    clock = f"use_sim_time:={str(sim_time).lower()}"
    return ["-d", str(CONFIG / "policy.rviz"), "--ros-args", "-p", clock]
