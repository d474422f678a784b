"""Builds ved's robot and bodies in PyBullet."""

import weakref
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np
import pybullet

from ved_core.poses import invert, make_pose, quaternion_of
from ved_core.rig import Arm
from ved_core.topics import GRIPPER_FRAME
from ved_robot.description import GRIPPER_OPENING, add_joint, describe_arm, text_of
from ved_sim.shapes import Body

PADS = ("left_pad", "right_pad")
_PAD_SIZE = np.array([0.007, 0.022, 0.06])
_PALM_SIZE = np.array([0.12, 0.07, 0.103])
_PAD_MASS = 0.05


class Connection:
    """PyBullet's functions, bound to a physics server of their own.

    pybullet_utils has such a class, but it prints to stdout, which belongs to `--json`.
    """

    def __init__(self) -> None:
        self._id = pybullet.connect(pybullet.DIRECT)
        weakref.finalize(self, pybullet.disconnect, self._id)

    def __getattr__(self, name: str) -> Any:
        return partial(getattr(pybullet, name), physicsClientId=self._id)


def load_robot(client: Connection, arm: Arm) -> int:
    """Load the arm with a plain gripper: a palm, and two pads that slide along x."""
    robot = describe_arm(arm)
    _add_box(robot, "palm", _PALM_SIZE, arm.payload)
    add_joint(robot, GRIPPER_FRAME, "palm", make_pose((0, 0, -_PAD_SIZE[2] - _PALM_SIZE[2] / 2)))
    for name, side in zip(PADS, (-1, 1), strict=True):
        _add_box(robot, name, _PAD_SIZE, _PAD_MASS)
        closed = make_pose((side * _PAD_SIZE[0] / 2, 0, -_PAD_SIZE[2] / 2))
        joint = add_joint(robot, GRIPPER_FRAME, name, closed, "prismatic")
        SubElement(joint, "axis", xyz=f"{side} 0 0")
        travel = str(GRIPPER_OPENING / 2)
        SubElement(joint, "limit", lower="0", upper=travel, effort="100", velocity="1")
    return load_description(client, robot, arm.mount.matrix())


def load_description(client: Connection, robot: Element, mount: np.ndarray) -> int:
    for link in robot.findall("link"):
        # The camera has its own renderer. PyBullet gives a link with no inertia a kilogram.
        link[:] = [element for element in link if element.tag != "visual"]
        if link.find("inertial") is None:
            add_inertia(link, 0.0)
    for mesh in robot.iter("mesh"):
        mesh.set("filename", mesh.attrib["filename"].removeprefix("file://"))
    return load_urdf(client, robot, mount, fixed=True)


def joint_numbers(client: Connection, body: int) -> dict[str, int]:
    """Return the number of each joint, which is also that of its child link."""
    joints = range(client.getNumJoints(body))
    return {client.getJointInfo(body, joint)[1].decode(): joint for joint in joints}


def load_body(client: Connection, body: Body, sliders: Sequence[Body] = ()) -> int:
    """Load a body. Those that slide in it become its links, numbered in order."""
    robot = Element("robot", name="body")
    _add_shapes(robot, "body", body)
    slides = [slider.slide for slider in sliders if slider.slide]
    for link, (slider, slide) in enumerate(zip(sliders, slides, strict=True)):
        _add_shapes(robot, f"slider_{link}", slider)
        closed = invert(body.pose) @ slider.pose
        joint = add_joint(robot, "body", f"slider_{link}", closed, "prismatic")
        SubElement(joint, "axis", xyz="1 0 0")
        SubElement(joint, "limit", lower="0", upper=str(slide.travel), effort="0", velocity="1")
    number = load_urdf(client, robot, body.pose, fixed=not body.mass)
    for link, part in enumerate((body, *sliders), start=-1):
        client.changeDynamics(number, link, lateralFriction=part.friction)
    for link, slide in enumerate(slides):
        client.setJointMotorControl2(
            number, link, pybullet.VELOCITY_CONTROL, targetVelocity=0, force=slide.resistance
        )
    return number


def _add_shapes(robot: Element, name: str, body: Body) -> None:
    # A URDF link takes any number of shapes, where createCollisionShapeArray takes 16.
    link = SubElement(robot, "link", name=name)
    add_inertia(link, body.mass)
    for shape in body.shapes:
        collision = SubElement(link, "collision")
        rpy = pybullet.getEulerFromQuaternion(quaternion_of(shape.pose))
        SubElement(collision, "origin", xyz=text_of(shape.pose[:3, 3]), rpy=text_of(rpy))
        geometry, radius = SubElement(collision, "geometry"), str(shape.size[0] / 2)
        if shape.ball:
            SubElement(geometry, "sphere", radius=radius)
        elif shape.round:
            SubElement(geometry, "cylinder", radius=radius, length=str(shape.size[2]))
        else:
            SubElement(geometry, "box", size=text_of(np.array(shape.size)))


def load_urdf(client: Connection, robot: Element, pose: np.ndarray, *, fixed: bool) -> int:
    with TemporaryDirectory() as folder:
        path = str(Path(folder, "model.urdf"))
        # PyBullet cuts a long line in pieces, even in the middle of a name.
        ElementTree.indent(robot)
        ElementTree.ElementTree(robot).write(path, encoding="utf-8")
        options = {"useFixedBase": fixed, "flags": pybullet.URDF_IGNORE_VISUAL_SHAPES}
        return int(client.loadURDF(path, pose[:3, 3], quaternion_of(pose), **options))


def _add_box(robot: Element, name: str, size: np.ndarray, mass: float) -> None:
    link = SubElement(robot, "link", name=name)
    add_inertia(link, mass)
    SubElement(SubElement(SubElement(link, "collision"), "geometry"), "box", size=text_of(size))


def add_inertia(link: Element, mass: float) -> Element:
    """Give a link its mass. PyBullet works out the moments from its collision shape."""
    inertial = SubElement(link, "inertial")
    SubElement(inertial, "mass", value=str(mass))
    SubElement(inertial, "inertia", dict.fromkeys(("ixx", "ixy", "ixz", "iyy", "iyz", "izz"), "0"))
    return inertial
