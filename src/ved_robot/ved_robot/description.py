"""One URDF for a rig's arm and gripper, joined from the models in airo-models."""

from copy import deepcopy
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import airo_models
import numpy as np
from scipy.spatial.transform import Rotation

from ved_core.poses import make_pose
from ved_core.rig import Arm
from ved_core.topics import GRIPPER_FRAME, sided

# The 2F-85 from its mounting face to the closed fingertips, and its full opening.
GRIPPER_LENGTH = 0.163
GRIPPER_OPENING = 0.085
# The fastest that its width changes.
GRIPPER_SPEED = 0.15

# airo-models has no CB3 arms. These are their joints' origins, from UR's nominal DH values. The
# e-Series arm of the same size lends its meshes.
_CB3_ORIGINS = {
    "ur3": {
        "shoulder_pan_joint": "0 0 0.1519",
        "elbow_joint": "-0.24365 0 0",
        "wrist_1_joint": "-0.21325 0 0.11235",
        "wrist_2_joint": "0 -0.08535 0",
        "wrist_3_joint": "0 0.0819 0",
    },
    "ur5": {
        "shoulder_pan_joint": "0 0 0.089159",
        "elbow_joint": "-0.425 0 0",
        "wrist_1_joint": "-0.39225 0 0.10915",
        "wrist_2_joint": "0 -0.09465 0",
        "wrist_3_joint": "0 0.0823 0",
    },
}


def gripper_boxes(width: float) -> np.ndarray:
    """Return (3, 2, 3) low and high corners of boxes round the two fingers and the body."""
    inner, outer = width / 2, width / 2 + 0.007
    return np.array(
        [
            [(-outer, -0.011, -0.06), (-inner, 0.011, 0)],
            [(inner, -0.011, -0.06), (outer, 0.011, 0)],
            [(-0.075, -0.038, -GRIPPER_LENGTH), (0.075, 0.038, -0.05)],
        ]
    )


def lowest_point(poses: np.ndarray, width: float) -> float:
    """Return the least z that the gripper reaches at any of (..., 4, 4) poses."""
    up = poses[..., 2, None, None, :3]
    lowest = (gripper_boxes(width) * up).min(axis=-2).sum(axis=-1).min(axis=-1)
    return float((lowest + poses[..., 2, 3]).min())


def describe_arm(arm: Arm) -> Element:
    """Return the bare arm, ending in an empty link at the gripper frame."""
    robot = _load(f"{arm.model}e" if arm.model in _CB3_ORIGINS else arm.model)
    for name, position in _CB3_ORIGINS.get(arm.model, {}).items():
        for origin in robot.findall(f"joint[@name='{name}']/origin"):
            origin.set("xyz", position)
    ElementTree.SubElement(robot, "link", name=GRIPPER_FRAME)
    add_joint(robot, "tool0", GRIPPER_FRAME, arm.flange_from_gripper.matrix())
    return robot


def describe_robot(arm: Arm) -> Element:
    """Return the arm with its gripper, whose links' names start with `gripper_`."""
    robot, gripper = describe_arm(arm), _load(arm.gripper)
    for element in gripper.iter():
        key = {"link": "name", "parent": "link", "child": "link"}.get(element.tag)
        if key:
            element.set(key, f"gripper_{element.attrib[key]}")
    robot.extend(gripper)
    add_joint(robot, GRIPPER_FRAME, "gripper_base_link", make_pose((0, 0, -GRIPPER_LENGTH)))
    return robot


def with_side(robot: Element, side: str) -> Element:
    """Return a copy in which every link and joint has the name of an arm's side."""
    renamed = deepcopy(robot)
    keys = {"link": "name", "joint": "name", "parent": "link", "child": "link", "mimic": "joint"}
    for element in renamed.iter():
        if key := keys.get(element.tag):
            element.set(key, sided(side, element.attrib[key]))
    return renamed


def add_joint(
    robot: Element, parent: str, child: str, parent_from_child: np.ndarray, kind: str = "fixed"
) -> Element:
    joint = ElementTree.SubElement(robot, "joint", name=f"{child}_joint", type=kind)
    ElementTree.SubElement(joint, "parent", link=parent)
    ElementTree.SubElement(joint, "child", link=child)
    rpy = Rotation.from_matrix(parent_from_child[:3, :3]).as_euler("xyz", suppress_warnings=True)
    ElementTree.SubElement(joint, "origin", xyz=text_of(parent_from_child[:3, 3]), rpy=text_of(rpy))
    return joint


def origin_of(element: Element) -> np.ndarray:
    """Return the pose of a joint, visual or collision element in its parent link."""
    rotation = Rotation.from_euler("xyz", numbers_of(element, "origin", "rpy"))
    return make_pose(numbers_of(element, "origin", "xyz"), rotation.as_matrix())


def attribute_of(element: Element, path: str, key: str, default: str = "") -> str:
    child = element.find(path)
    return default if child is None else child.get(key, default)


def numbers_of(element: Element, path: str, key: str, default: str = "0 0 0") -> np.ndarray:
    return np.array(attribute_of(element, path, key, default).split(), float)


def text_of(numbers: np.ndarray) -> str:
    return " ".join(f"{number:.12g}" for number in numbers)


def _load(name: str) -> Element:
    """Return a model's links and joints, with meshes named as rviz needs them."""
    path = Path(airo_models.get_urdf_path(name))
    # The files use Drake's prefix without declaring it.
    text = path.read_text(encoding="utf-8").replace("<robot ", '<robot xmlns:drake="drake" ', 1)
    robot = ElementTree.fromstring(text)
    robot[:] = [element for element in robot if element.tag in ("link", "joint")]
    for element in robot.iter():
        element.attrib = {key: value for key, value in element.items() if "{drake}" not in key}
    for mesh in robot.iter("mesh"):
        mesh.set("filename", f"file://{(path.parent / mesh.attrib['filename']).resolve()}")
    return robot
