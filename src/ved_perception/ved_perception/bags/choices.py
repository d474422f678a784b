"""Which of a bag's topics are the camera's. Where that is in doubt, the user is asked."""

import re
from pathlib import PurePosixPath

from pydantic import Field

from ved_core.config import Config
from ved_core.errors import DataError
from ved_core.frames import MAX_GRIPPER_WIDTH
from ved_core.topics import BASE_FRAME, CAMERA_INFO, COLOR, DEPTH, Topic
from ved_perception.bags.reader import Bag
from ved_perception.image_messages import COMPRESSED, RAW


class Choices(Config):
    """The options of `ved import bag`. What is None is found in the bag."""

    color: str | None = None
    depth: str | None = None
    info: str | None = None
    aligned: bool = False
    joint_prefix: str | None = None
    flange_frame: str | None = None
    base_frame: str = BASE_FRAME
    width_joint: str | None = None
    width: float | None = Field(None, ge=0, le=MAX_GRIPPER_WIDTH)


def camera_topics(bag: Bag, choices: Choices, purpose: str = "An episode") -> dict[Topic, str]:
    """Return the bag's name for each of the three camera topics."""
    images, infos = bag.named(RAW, COMPRESSED), bag.named(CAMERA_INFO.type)
    if len(images) < 2 or not infos:
        own = any(
            kind == "std_msgs/msg/String" and "camera_info" in n for n, kind in bag.kinds.items()
        )
        raise DataError(
            f"{purpose} needs a colour image, depth aligned to it (each an Image or a "
            f"CompressedImage) and colour's CameraInfo. {bag.describe()}"
            + own
            * "\nThis is RealSense's own recording: play it with camera_file:=."
        )
    # The raw image is better than its own compressed copy.
    best = [name for name in images if name.rpartition("/")[0] not in images]
    depths = [
        name
        for name in best
        if "depth" in name.lower() and not re.search("image_color|/rgb/|/color/image", name)
    ]
    aligned = [name for name in depths if re.search("aligned|registered|to_rgb|to_color", name)]
    colors = [n for n in best if n not in depths and not re.search(r"infra|/ir/|mono|gray", n)]
    color = _one("color", choices.color, colors, images)
    depth = _one("depth", choices.depth, _nearest(aligned or depths, color), images)
    info = _one("info", choices.info, _nearest(infos, color), infos)
    if color == depth:
        raise DataError(f"{color} cannot be both colour and depth.")
    return {COLOR: color, DEPTH: depth, CAMERA_INFO: info}


def _nearest(names: list[str], color: str) -> list[str]:
    """Return the names that share the most of their namespace with colour's."""
    spaces = {*PurePosixPath(color).parents}
    shared = {name: len(spaces & {*PurePosixPath(name).parents}) for name in names}
    return [name for name in names if shared[name] == max(shared.values())]


def _one(option: str, given: str | None, likely: list[str], possible: list[str]) -> str:
    if given is not None:
        if (name := "/" + given.lstrip("/")) in possible or (name := given) in possible:
            return name
        raise DataError(f"--{option} must be one of {', '.join(possible)}; got {given}.")
    if len(likely) != 1:
        raise DataError(f"Choose one of {', '.join(likely or possible)} with --{option}.")
    return likely[0]
