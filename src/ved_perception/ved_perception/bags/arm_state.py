"""An arm's state at a frame's stamp, from whatever a bag has: joint states, tf or a pose."""

import numpy as np

from ved_core import messages, topics
from ved_core.assembly import History, lerp
from ved_core.errors import DataError
from ved_core.frames import GripperState
from ved_core.messages import ARM_JOINTS, Message
from ved_core.motion import interpolate
from ved_core.rig import Arm
from ved_core.transforms import TransformTree
from ved_perception.bags.choices import Choices
from ved_perception.bags.reader import Bag
from ved_robot.description import GRIPPER_OPENING
from ved_robot.kinematics import FINGER_JOINT, Kinematics, finger_angle

# The 2F-85's driven joint, in the two descriptions that people use.
_FINGER_JOINTS = (FINGER_JOINT, "robotiq_85_left_knuckle_joint")
_WIDTHS = np.linspace(GRIPPER_OPENING, 0, 86)
_ANGLES = [finger_angle(width) for width in _WIDTHS]
# Every joint and frame has been published this long after the first of them.
_SURVEY = 5.0


class Survey:
    """The joints and frames that a bag has."""

    def __init__(self, bag: Bag) -> None:
        self.joint_topics = bag.named(topics.JOINT_STATES.type)
        self.tf_topics = bag.named(topics.TF.type)
        self.pose_topics = bag.named(topics.GRIPPER_POSE.type)
        self.joints: dict[str, set[str]] = {}
        self.frames: set[str] = set()
        end = np.inf
        for time, name, message in bag.messages([*self.joint_topics, *self.tf_topics]):
            if time > end:
                break
            if name in self.tf_topics:
                self.frames |= {edge.child_frame_id.lstrip("/") for edge in message.transforms}
            else:
                for joint in message.name:
                    self.joints.setdefault(joint, set()).add(name)
            if not name.endswith("tf_static"):
                end = min(end, time + _SURVEY)

    def topic_of(self, joint: str) -> str:
        """Commands share a joint's name with its state, so the usual topic comes first."""
        return min(self.joints[joint], key=lambda n: (not n.endswith("joint_states"), len(n), n))


class ArmReader:
    """
    Attributes:
        origins: In words, where the joints, the pose and the width come from. Empty with no arm.
        topics: What to pass to `add`.
    """

    def __init__(self, survey: Survey, side: str, arm: Arm, choices: Choices) -> None:
        self._arm, self._choices, self._kinematics = arm, choices, Kinematics(arm)
        self._joints = History(topics.JOINT_STATES, lerp)
        self._widths = History(topics.GRIPPER_WIDTH, lerp)
        self._poses, self._tree = History(topics.GRIPPER_POSE, interpolate), TransformTree()
        self.origins: dict[str, str] = {}
        self._names, self._joint_topic, self._width_topic, self._pose_topic = [], "", "", ""
        self._flange, self._tf_topics = choices.flange_frame, []
        if (prefix := _joint_prefix(survey, side, choices)) is not None:
            self._names = [prefix + name for name in ARM_JOINTS]
            self._joint_topic = self.origins["joints"] = survey.topic_of(self._names[0])
            self.origins["pose"] = "the joints"
        elif (own := topics.GRIPPER_POSE.of(side).absolute_name) in survey.pose_topics:
            self._pose_topic = self.origins["pose"] = own
        elif not side and "tool0" in survey.frames:
            self._flange = self._flange or "tool0"
        if self._flange:
            self._tf_topics = survey.tf_topics
            self.origins["pose"] = f"tf, {choices.base_frame} to {self._flange}"
        if self.origins:
            self._find_width(survey, side, prefix or "")
        self.topics = {self._joint_topic, self._width_topic, self._pose_topic, *self._tf_topics} - {
            ""
        }

    def add(self, topic: str, message: Message) -> None:
        if topic in self._tf_topics:
            self._tree.add(message, static=topic.endswith("tf_static"))
        elif topic == self._pose_topic:
            if (frame := message.header.frame_id) != self._choices.base_frame:
                raise DataError(f"{topic} is in '{frame}'. If the rig is too, pass --base-frame.")
            self._poses.add(messages.stamp_of(message), messages.pose_of(message.pose))
        elif topic in self.topics:
            stamp = messages.stamp_of(message)
            positions = dict(zip(message.name, message.position, strict=False))
            if topic == self._joint_topic and positions.keys() >= set(self._names):
                self._joints.add(stamp, np.array([positions[name] for name in self._names]))
            if topic == self._width_topic and self._width_joint in positions:
                self._widths.add(stamp, np.array(positions[self._width_joint]))

    def at(self, stamp: float) -> tuple[GripperState, np.ndarray | None]:
        joints = self._joints.at(stamp) if self._names else None
        if self._flange:
            flange = self._tree.lookup(self._choices.base_frame, self._flange, stamp)
            pose = flange @ self._arm.flange_from_gripper.matrix()
        else:
            pose = (
                self._poses.at(stamp) if joints is None else self._kinematics.gripper_pose(joints)
            )
        if (width := self._choices.width) is None:
            width = float(self._widths.at(stamp))
            if self._is_angle:
                width = float(np.interp(width, _ANGLES, _WIDTHS))
        return GripperState(pose, width), joints

    def _find_width(self, survey: Survey, side: str, prefix: str) -> None:
        if self._choices.width is not None:
            self.origins["width"] = "--width"
            return
        given = self._choices.width_joint
        known = [p + name for p in (prefix, *[""] * (not side)) for name in _FINGER_JOINTS]
        names = [given] if given else [*["gripper_width"] * (not side), *known]
        if not (found := [name for name in names if name in survey.joints]):
            raise DataError(
                f"The bag has an arm, but no joint {' or '.join(dict.fromkeys(names))} for the "
                f"gripper. Its joints are {', '.join(survey.joints) or 'none'}. "
                "Pass --width-joint or --width."
            )
        self._width_joint, self._width_topic = found[0], survey.topic_of(found[0])
        self._is_angle = found[0].endswith(_FINGER_JOINTS)
        self.origins["width"] = f"{found[0]} in {self._width_topic}"


def _joint_prefix(survey: Survey, side: str, choices: Choices) -> str | None:
    starts = {name.removesuffix(ARM_JOINTS[0]) for name in survey.joints}
    arms = sorted(p for p in starts if all(p + name in survey.joints for name in ARM_JOINTS))
    given = choices.joint_prefix
    fitting = [p for p in arms if side in p.lower() and given in (None, p)]
    if len(fitting) == 1 or not (arms or given):
        return fitting[0] if fitting else None
    advice = f"One must contain '{side}'." if side else "Choose one with --joint-prefix."
    raise DataError(f"The bag's arms have the prefixes {arms}. {advice}")
