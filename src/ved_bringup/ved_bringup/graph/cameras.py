"""The `camera` argument: where frames come from, and which rig describes them."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from ved_bringup.arguments import Arguments
from ved_bringup.graph.spec import Builder
from ved_core.episodes import Episode
from ved_core.errors import ConfigError
from ved_core.rig import Rig
from ved_core.rope_rig import RopeRig

R = TypeVar("R", Rig, RopeRig)


def open_bag(args: Arguments) -> Episode | None:
    if (args.camera == "bag") != (args.bag is not None):
        raise ConfigError("camera:=bag and bag:=PATH go together.")
    return Episode(Path(args.bag).expanduser().resolve()) if args.bag else None


def choose_rig(
    args: Arguments, bag: Episode | None, kind: type[R], load: Callable[[str | None], R]
) -> R:
    if args.rig or args.camera == "sim":
        return load(args.rig)
    if bag and isinstance(bag.any_rig, kind):
        return bag.any_rig
    raise ConfigError(f"camera:={args.camera} needs rig:=FILE, for the camera's calibration.")


def add_camera(graph: Builder, bag: Episode | None) -> None:
    """Add the source of frames, unless it is the simulator, which comes with the arms."""
    if bag:
        graph.add(
            "ved_perception",
            "bag_camera",
            finishes=True,
            bag=str(bag.path),
            lockstep=graph.lockstep,
            peers=graph.so_far(),
        )
