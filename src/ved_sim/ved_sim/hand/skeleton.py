"""The joints of a hand whose thumb and index tips are a gripper's two pads."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.spatial.transform import Rotation

from ved_core.frames import GripperState
from ved_core.poses import HALF_TURN, transform
from ved_perception.hand.landmarks import COUNT, FINGERS, INDEX_TIP, PALM, radii
from ved_robot.description import GRIPPER_OPENING

# An average right hand that pinches toward z, with its index on the side of x and its little
# finger on the side of y. The origin is between the two tips. In the order of PALM:
_PALM = 0.001 * np.array(
    [(-27, 28, -132), (-36, 8, -99), (29, 2, -71), (33, 23, -69), (28, 42, -73), (18, 58, -81)]
)
# Each finger's three bones, up to the centre of its tip.
_BONES = 0.001 * np.array([(43, 34, 26), (43, 25, 19), (46, 28, 20), (43, 26, 20), (34, 20, 18)])
# The angle from z toward x of each bone of the three spare fingers.
_CURLED = np.radians([[-35, -130, -185]] * 3)
_RAISED = np.radians([[48, 22, 2], [55, 32, 14], [62, 45, 30]])
# A hand opens further than a gripper can, over this last part of the pads' way.
_LAST_OPENING = 0.012
_LIGHT_SKIN, _DARK_SKIN = np.array([0.96, 0.78, 0.68]), np.array([0.36, 0.23, 0.16])


@dataclass(frozen=True)
class Person:
    """
    Attributes:
        scale: Of the bones, and `build` of the flesh on top of that. The average is 1.
        slant: How the palm leans from the gripper's axis, as a rotation vector.
        thumb_share: How much of the opening is the thumb's doing, rather than the index's.
        overshoot: How much wider than the open gripper the open hand is.
        spare: (3, 3) angles of the other fingers' bones, and `fan` the angle between them.
        shoulder: In the base frame, at one side of the table.
    """

    left: bool
    scale: float
    build: float
    skin: np.ndarray
    slant: np.ndarray
    thumb_share: float
    overshoot: float
    spare: np.ndarray
    fan: float
    shoulder: np.ndarray

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        return cls(
            left=bool(rng.random() < 0.5),
            scale=rng.uniform(0.9, 1.12),
            build=rng.uniform(0.93, 1.07),
            skin=_LIGHT_SKIN + rng.random() * (_DARK_SKIN - _LIGHT_SKIN),
            slant=np.radians([rng.uniform(0, 22), rng.uniform(-6, 6), 0]),
            thumb_share=rng.uniform(0.38, 0.5),
            overshoot=rng.uniform(0.008, 0.018),
            spare=_CURLED + np.radians(rng.uniform(-12, 5)),
            fan=0,
            shoulder=rng.uniform((0.25, 0.7, 0.45), (0.65, 0.85, 0.6))
            * (1, int(rng.choice([-1, 1])), 1),
        )

    def showing_fingers(self) -> Self:
        """Return the same person with the spare fingers raised, as a landmark model likes them."""
        slant = np.array([self.slant[0] / 3, np.radians(12), 0])
        return replace(self, slant=slant, spare=_RAISED, fan=np.radians(9))

    @property
    def radii(self) -> np.ndarray:
        return radii(self.scale * self.build)

    def landmarks(self, gripper: GripperState) -> np.ndarray:
        """Return (21, 3) joints in the base frame. The two tips touch what the pads touch."""
        radius = self.radii[INDEX_TIP]
        opened = max(0, 1 - (GRIPPER_OPENING - gripper.width) / _LAST_OPENING)
        gap = gripper.width + opened * self.overshoot
        lean, bones = Rotation.from_rotvec(self.slant).as_matrix(), self.scale * _BONES
        joints = np.empty((COUNT, 3))
        joints[list(PALM)] = self.scale * _PALM @ lean.T
        joints[list(PALM), 0] += (0.5 - self.thumb_share) * gap
        for (root, *rest), lengths, side in zip(FINGERS[:2], bones[:2], (-1, 1), strict=True):
            tip = np.array([side * (gap / 2 + radius), 0, 0])
            joints[rest] = _reach(joints[root], tip, lengths, side)
        for number, (root, *rest) in enumerate(FINGERS[2:]):
            angles, aside = self.spare[number], self.fan * (number + 0.5)
            along = np.stack([np.sin(angles), np.full(3, np.tan(aside)), np.cos(angles)], axis=1)
            steps = bones[2 + number, :, None] * np.cos(aside) * along
            joints[rest] = joints[root] + np.cumsum(steps @ lean.T, axis=0)
        mirrored = joints * (1, -1 if self.left else 1, 1)
        return transform(gripper.pose, mirrored - (0, 0, radius))

    def facing(self, poses: np.ndarray) -> np.ndarray:
        """Return a gripper's poses, or all of them half turned if that is easier on the wrist."""

        def stretch(candidates: np.ndarray) -> float:
            wrists = [self.landmarks(GripperState(pose, 0))[0] for pose in candidates[::5]]
            return float(np.linalg.norm(wrists - self.shoulder, axis=1).sum())

        return min(poses, poses @ HALF_TURN, key=stretch)


def _reach(root: np.ndarray, tip: np.ndarray, bones: np.ndarray, side: int) -> np.ndarray:
    """Return a finger's last three joints. It bows outward, with both joints equally bent."""
    distance = np.linalg.norm(tip - root)
    along = (tip - root) / distance
    outward = side * (np.array([1.0, 0, 0]) - along[0] * along)
    # As complex numbers in the finger's plane, for every bend from a right angle to none.
    bends = np.linspace(np.pi / 2, 0, 200)
    spans = np.abs(np.exp(-1j * bends[:, None] * np.arange(3)) @ bones)
    chain = np.cumsum(bones * np.exp(-1j * np.interp(distance, spans, bends) * np.arange(3)))
    chain *= distance / chain[-1]
    across = outward / np.linalg.norm(outward)
    return np.asarray(root + np.outer(chain.real, along) + np.outer(chain.imag, across))
