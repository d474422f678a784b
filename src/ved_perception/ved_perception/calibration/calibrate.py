"""`ved calibrate`: each arm's solution with its checks, and the rig's poses from them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from ved_core.errors import DataError
from ved_core.motion import separation
from ved_core.poses import invert
from ved_core.rig import Arm
from ved_core.rope_rig import AnyRig
from ved_perception.calibration.board import SQUARE
from ved_perception.calibration.hand_eye import Estimate, Sight, first_guess, fit, rms
from ved_perception.calibration.surface import refine
from ved_perception.calibration.views import View
from ved_perception.outline import Outliner

MIN_POSES = 8
# The board's turns must spread this far (one deviation) about a second axis.
MIN_TURN = np.radians(4)
MAX_HELD_OUT, MAX_POSITION_DOUBT, MAX_ANGLE_DOUBT = 0.005, 0.005, np.radians(0.5)
# A view is dropped if it misses by this many pixels, and by this many times the median.
_OUTLIER_PX, _OUTLIER_FACTOR = 1.0, 3.0
_FOLDS = 10


@dataclass(frozen=True)
class ArmReport:
    """
    Attributes:
        held_out_px: The RMS miss of the board's corners, in views that their fit did not see.
        doubt_mm: The camera's standard error, from the scatter of those fits.
        mesh_mm: The RMS distance of depth from the robot's mesh, before and after refining.
        refined_mm: How far refining moved the camera.
    """

    poses: int
    dropped: int
    held_out_px: float
    held_out_mm: float
    doubt_mm: float
    doubt_degrees: float
    square_mm: float
    mesh_mm: tuple[float, float] | None
    refined_mm: float

    def __str__(self) -> str:
        mesh = "not used"
        if self.mesh_mm:
            before, after = self.mesh_mm
            mesh = (
                f"{before:.2f} to {after:.2f} mm away, moving the camera {self.refined_mm:.2f} mm"
            )
        return (
            f"  poses           {self.poses} used, {self.dropped} dropped as outliers\n"
            f"  held-out error  {self.held_out_px:.2f} px, {self.held_out_mm:.2f} mm\n"
            f"  standard error  {self.doubt_mm:.2f} mm, {self.doubt_degrees:.3f} degrees\n"
            f"  board squares   {self.square_mm:.2f} mm\n"
            f"  robot's mesh    {mesh}"
        )


@dataclass(frozen=True)
class Calibration:
    """The first arm's mount stays as it is, since that fixes the base frame."""

    base_from_camera: np.ndarray
    mounts: dict[str, np.ndarray]
    reports: dict[str, ArmReport]


def calibrate(views: dict[str, list[View]], rig: AnyRig, *, use_mesh: bool = True) -> Calibration:
    """Nothing depends on the rig's camera or second mount, which may be placeholders."""
    cameras, reports = {}, {}
    for side, arm in rig.arms.items():
        try:
            cameras[side], reports[side] = _solve(views[side], arm, use_mesh)
        except DataError as error:
            raise DataError(f"The {side} arm: {error}" if side else str(error)) from None
    first, *others = rig.arms
    mounts = {s: cameras[first] @ invert(cameras[s]) @ rig.arms[s].mount.matrix() for s in others}
    return Calibration(cameras[first], mounts, reports)


def _solve(views: Sequence[View], arm: Arm, use_mesh: bool) -> tuple[np.ndarray, ArmReport]:
    outliner = Outliner(arm)
    sights = [Sight(view, outliner.kinematics.gripper_pose(view.joints)) for view in views]
    estimate, sights = _fit_without_outliers(sights, arm)
    held_out_px, held_out, position, angle = _cross_validate(estimate, sights)
    if not (held_out <= MAX_HELD_OUT and 0.5 < estimate.scale < 2):
        raise _disagreement(f"The held-out error is {1000 * held_out:.1f} mm", arm)
    if not (position <= MAX_POSITION_DOUBT and angle <= MAX_ANGLE_DOUBT):
        raise DataError(
            f"These poses fix the camera only to {1000 * position:.1f} mm and "
            f"{np.degrees(angle):.2f} degrees. Add poses across the view, near and far, and tilted."
        )
    refined = refine(estimate, sights, outliner) if use_mesh else None
    final = refined[0] if refined else estimate
    report = ArmReport(
        poses=len(sights),
        dropped=len(views) - len(sights),
        held_out_px=held_out_px,
        held_out_mm=1000 * held_out,
        doubt_mm=1000 * position,
        doubt_degrees=float(np.degrees(angle)),
        square_mm=1000 * SQUARE * final.scale,
        mesh_mm=(1000 * refined[1], 1000 * refined[2]) if refined else None,
        refined_mm=1000 * separation(estimate.base_from_camera, final.base_from_camera)[0],
    )
    return final.base_from_camera, report


def _fit_without_outliers(sights: list[Sight], arm: Arm) -> tuple[Estimate, list[Sight]]:
    _refuse_degenerate(sights)
    if (guess := first_guess(sights)) is None:
        raise _disagreement("No camera pose suits the views", arm)
    estimate = fit(guess, sights, robust=True)
    errors = np.array([sight.error_px(estimate) for sight in sights])
    limit = max(_OUTLIER_PX, _OUTLIER_FACTOR * np.median(errors))
    kept = [sight for sight, error in zip(sights, errors, strict=True) if error <= limit]
    if len(kept) < 0.75 * len(sights):
        raise _disagreement(f"{len(sights) - len(kept)} of {len(sights)} poses stand apart", arm)
    _refuse_degenerate(kept)
    return fit(estimate, kept), kept


def _refuse_degenerate(sights: Sequence[Sight]) -> None:
    if len(sights) < MIN_POSES:
        raise DataError(
            f"The board is seen in {len(sights)} different, usable poses, and {MIN_POSES} are "
            "needed. About 15 are good; let the arm rest for a second at each."
        )
    turns = Rotation.from_matrix([sight.base_from_gripper[:3, :3] for sight in sights])
    # Turns about one axis move one direction of the gripper not at all.
    matrices = turns.as_matrix()
    spreads = np.linalg.svd((matrices - matrices.mean(axis=0)).reshape(-1, 3), compute_uv=False)
    if (spread := spreads[-1] / np.sqrt(len(sights))) < MIN_TURN:
        raise DataError(
            f"The poses are degenerate: the board turns about one axis at most, with "
            f"{np.degrees(spread):.1f} degrees about any other, so the camera's position cannot be "
            "told from the board's. Tilt it by 20 degrees or more: left, right, up and down."
        )


def _cross_validate(estimate: Estimate, sights: list[Sight]) -> tuple[float, float, float, float]:
    """Return the held-out error in pixels and in metres, and the camera's jackknife errors."""
    count, errors, moves = min(_FOLDS, len(sights)), [], []
    for fold in range(count):
        other = fit(estimate, [sight for k, sight in enumerate(sights) if k % count != fold])
        errors += [(sight.error_px(other), sight.error(other)) for sight in sights[fold::count]]
        moves.append(separation(estimate.base_from_camera, other.base_from_camera))
    (pixels, metres), (shifts, turns) = np.transpose(errors), np.transpose(moves)
    return (
        rms(pixels),
        rms(metres),
        rms(shifts) * (count - 1) ** 0.5,
        rms(turns) * (count - 1) ** 0.5,
    )


def _disagreement(finding: str, arm: Arm) -> DataError:
    return DataError(
        f"{finding}: the board and the arm do not move as one. Check that the board is flat and "
        f"cannot slip, that the camera stood still, and that the arm is a {arm.model}."
    )
