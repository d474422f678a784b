"""A hand's landmarks as a gripper's motion. Simulated and real recordings both come here."""

from dataclasses import dataclass

import numpy as np

from ved_core.errors import DataError
from ved_core.phases import Phase, find_phases
from ved_core.poses import HALF_TURN, make_pose
from ved_core.rig import Rig
from ved_perception.hand.grip import grip_commands, grip_widths
from ved_perception.hand.landmarks import (
    COUNT,
    FINGERS,
    FINGERTIP_RADIUS,
    INDEX_TIP,
    PLAUSIBLE_SCALES,
    THUMB_TIP,
    hand_scale,
    is_tracked,
)
from ved_perception.hand.orientation import regularised
from ved_perception.hand.smoothing import Agility, smooth
from ved_perception.hand.tracking import Track, track
from ved_robot.description import GRIPPER_OPENING, lowest_point
from ved_robot.kinematics import Kinematics

MOVING = Agility(speed=0.1, acceleration=0.13)
# The gripper stays this far above the table, which leaves a policy room for its own error.
TABLE_CLEARANCE = 0.004
LEAST_FRAMES = 3
# A grasp's direction is the pinch's over this long, before the hand can have turned.
_GRASP_TIME = 0.5


@dataclass(frozen=True)
class Motion:
    """(T, 4, 4) gripper poses in the base frame, (T,) widths, and (T,) widths to ask for."""

    poses: np.ndarray
    widths: np.ndarray
    commands: np.ndarray


def retarget(
    stamps: np.ndarray, landmarks: np.ndarray, rig: Rig, *, squeeze: bool = True
) -> Motion:
    """Return a gripper's motion for a left or right hand's.

    Args:
        stamps: (T,) rising seconds, at any rate.
        landmarks: (T, 21, 3) in the base frame, NaN where missing. Gaps are bridged, and before
            the first hand and after the last, the gripper rests.
        squeeze: Whether fingers that stop short of each other hold something. Landmarks cannot
            tell that from pushing with two fingers apart.
    """
    _check(stamps, landmarks)
    first, last = np.flatnonzero(is_tracked(landmarks))[[0, -1]]
    frames = np.arange(len(stamps)).clip(first, last) - first
    stamps, landmarks = stamps[first : last + 1] - stamps[first], landmarks[first : last + 1]

    hand = track(stamps, landmarks)
    radius = FINGERTIP_RADIUS * hand_scale(hand.shapes)
    widths = grip_widths(stamps, hand.apertures - 2 * radius, 1.2 * hand.noise)
    between_tips = hand.shapes[:, [THUMB_TIP, INDEX_TIP]].mean(axis=1)
    rough = hand.origins + (hand.rotations @ between_tips[..., None])[..., 0]
    positions = smooth(stamps, rough, 1.3 * hand.noise / np.sqrt(COUNT), MOVING)

    pinches = hand.rotations @ _hand_from_pinch(hand, widths)
    grasping = _grasping(stamps, positions, widths)
    rotations = regularised(pinches, grasping, positions[grasping][-1, 2] - rig.table_height)
    # The gripper's origin is at the end of its fingers, and a landmark is inside a fingertip.
    poses = make_pose(positions + radius * rotations[:, :, 2], rotations)
    home = Kinematics(rig.arm).gripper_pose(np.array(rig.arm.home))
    if poses[0, :3, 0] @ home[:3, 0] < 0:
        poses = poses @ HALF_TURN
    poses = above_table(poses, widths, rig.table_height)
    commands = grip_commands(stamps, widths) if squeeze else widths
    return Motion(poses[frames], widths[frames], commands[frames])


def above_table(poses: np.ndarray, widths: np.ndarray, table_height: float) -> np.ndarray:
    """Return the poses, each raised as far as keeps the whole gripper off the table."""
    lowest = np.array([lowest_point(*state) for state in zip(poses, widths, strict=True)])
    raised = poses.copy()
    raised[:, 2, 3] += np.maximum(0, table_height + TABLE_CLEARANCE - lowest)
    return raised


def _check(stamps: np.ndarray, landmarks: np.ndarray) -> None:
    if landmarks.shape != (len(stamps), COUNT, 3):
        raise DataError(
            f"Landmarks for {len(stamps)} frames must be ({len(stamps)}, {COUNT}, 3); "
            f"got {landmarks.shape}."
        )
    if not (np.isfinite(stamps).all() and (np.diff(stamps) > 0).all()):
        raise DataError("The frames' stamps must rise.")
    tracked = landmarks[is_tracked(landmarks)]
    if len(tracked) < LEAST_FRAMES:
        raise DataError(
            f"A hand is in {len(tracked)} of {len(stamps)} frames, and {LEAST_FRAMES} are needed."
        )
    known = np.isfinite(tracked).all(axis=2)
    if not (known.any(axis=0).all() and known[:, [THUMB_TIP, INDEX_TIP]].all(axis=1).any()):
        never = np.flatnonzero(~known.any(axis=0)).tolist() or [THUMB_TIP, INDEX_TIP]
        raise DataError(f"No frame has the landmarks {never}.")
    if not PLAUSIBLE_SCALES[0] <= (scale := hand_scale(tracked)) <= PLAUSIBLE_SCALES[1]:
        raise DataError(
            f"The hand is {scale:.3g} times an adult's size. Landmarks are in metres: "
            "check the depth's units."
        )


def _hand_from_pinch(hand: Track, widths: np.ndarray) -> np.ndarray:
    """Return the pinch's axes in the hand's frame: x from thumb to index, z out of the fingers.

    They are fixed in the hand, since the line between two tips that touch is mostly noise.
    """
    thumb, index = hand.shapes[:, FINGERS[0]], hand.shapes[:, FINGERS[1]]
    spans = index - thumb
    # A line counts by its length. The last joints' line helps where the tips never part.
    lines = spans[:, -1] * np.linalg.norm(spans[:, -1], axis=1, keepdims=True)
    lines += FINGERTIP_RADIUS * spans[:, -2]
    x = np.where(widths < GRIPPER_OPENING, 2.0, 1.0) @ lines
    x /= np.linalg.norm(x)
    z = (thumb[:, -1] + index[:, -1] - thumb[:, 1] - index[:, 0]).mean(axis=0)
    y = np.cross(z, x) / np.linalg.norm(np.cross(z, x))
    return np.stack([x, y, np.cross(x, y)], axis=1)


def _grasping(stamps: np.ndarray, positions: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Return which frames lead up to the first grasp or push."""
    holding = find_phases(positions, widths) >= Phase.MANIPULATE_EARLY
    moment = stamps[np.argmax(holding)]
    return np.asarray((stamps <= moment) & (stamps >= moment - _GRASP_TIME))
