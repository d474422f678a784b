"""The `camera` argument: where frames come from, and which rig describes them."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from ved_bringup.arguments import Arguments
from ved_bringup.camera_arguments import EXTERNAL, REALSENSE
from ved_bringup.graph.spec import Builder
from ved_core.episodes import Episode
from ved_core.errors import ConfigError
from ved_core.extras import require_extra
from ved_core.rig import Rig
from ved_core.rope_rig import RopeRig
from ved_perception.realsense.settings import RealSenseSettings

R = TypeVar("R", Rig, RopeRig)


def open_bag(args: Arguments) -> Episode | None:
    """Return the bag to play, if any, and refuse arguments that are for another camera."""
    for camera, names in (("realsense", REALSENSE), ("external", EXTERNAL)):
        if args.camera != camera and (stray := args.given(names)):
            raise ConfigError(f"{stray[0]} goes with camera:={camera}.")
    if args.camera_file and args.arm != "none":
        raise ConfigError("A recording must not drive an arm: camera_file needs arm:=none.")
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
    elif (args := graph.args).camera == "realsense":
        settings = _realsense_settings(args).model_dump_json()
        require_extra("realsense")
        # With no peers, a file would wait for the default one.
        peers = graph.so_far() or ["realsense"]
        ends = args.camera_file is not None
        graph.add("ved_perception", "realsense", ends, settings=settings, peers=peers)
    elif args.camera == "external":
        names = {name: getattr(args, name) for name in args.given(EXTERNAL)}
        for argument, name in names.items():
            if not re.fullmatch(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", name, re.ASCII):
                raise ConfigError(f"{argument}: '{name}' is not a topic's name.")
        graph.add("ved_perception", "external_camera", False, **names)


def _realsense_settings(args: Arguments) -> RealSenseSettings:
    if args.camera_file:
        if args.camera_serial or args.camera_profile:
            raise ConfigError("camera_file is played as it was recorded: no serial or profile.")
        if not (file := Path(args.camera_file).expanduser().resolve()).is_file():
            raise ConfigError(f"camera_file: {file} is not a file.")
        return RealSenseSettings(file=file)
    # realsense-ros has its users type an underscore first, and takes commas in a profile.
    values = {"serial": args.camera_serial and args.camera_serial.lstrip("_")}
    if args.camera_profile:
        if len(numbers := re.split(r"[xX,]", args.camera_profile)) != 3:
            raise ConfigError(f"camera_profile is WIDTHxHEIGHTxFPS; got '{args.camera_profile}'.")
        values |= dict(zip(("width", "height", "fps"), numbers, strict=True))
    return RealSenseSettings.parse(values, "camera_profile")
