"""How much of a frame the robot's mask takes, and whether the robot is really there."""

from dataclasses import dataclass

import numpy as np

from ved_core.rope_rig import AnyRig
from ved_experiments.bag_diagnosis.samples import Sample
from ved_perception.masks import RobotMasker
from ved_perception.outline import Outliner
from ved_perception.rig_check import agreement
from ved_perception.table import levelled, sample_points


@dataclass(frozen=True)
class Masking:
    """
    Attributes:
        mask: (H, W), for all arms.
        on_robot, behind: The shares of the depth inside the robot's outline that lie on its model
            and behind it, for the arm that agrees least. NaN if none is in view.
    """

    mask: np.ndarray
    on_robot: float
    behind: float


class MaskCheck:
    def __init__(self, rig: AnyRig) -> None:
        self._rig = rig
        self._arms = {side: (RobotMasker(arm), Outliner(arm)) for side, arm in rig.arms.items()}

    def __call__(self, sample: Sample) -> Masking | None:
        """Return None if no arm's joints and width are known."""
        rig, frame, masks, shares = self._rig, sample.frame, [], []
        given = rig.camera.base_from_camera.matrix()
        # As the canonicalizer does, let the table correct the calibration.
        pose, _ = levelled(given, sample_points(frame), rig.table_height, rig.workspace)
        for side, (masker, outliner) in self._arms.items():
            joints, gripper = sample.arms[side].joints, sample.arms[side].gripper
            if joints is not None and gripper is not None:
                masks.append(masker(frame, pose, joints, gripper.width))
                outline = outliner(frame.intrinsics, pose, joints, gripper.width)
                shares.append(agreement(outline, frame))
        if not masks:
            return None
        worst = min(filter(None, shares), default=(np.nan, np.nan))
        return Masking(np.any(masks, axis=0), *worst)
