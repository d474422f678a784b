"""The camera's pose beside one arm, from the board's corners."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from ved_core.lens import camera_matrix, project
from ved_core.poses import invert, is_rigid, make_pose, transform
from ved_perception.calibration.views import View

_GUESSES, _VIEWS_PER_GUESS = 40, 5


@dataclass(frozen=True)
class Estimate:
    """`scale` is the board's size over its design, since printers shrink pages."""

    base_from_camera: np.ndarray
    gripper_from_board: np.ndarray
    scale: float = 1.0

    def moved(self, step: np.ndarray) -> "Estimate":
        """Apply thirteen numbers: a shift and a turn for each pose, and a change of scale."""
        shifts, turns = step[:12].reshape(2, 2, 3).swapaxes(0, 1)
        camera, board = make_pose(shifts, Rotation.from_rotvec(turns).as_matrix())
        return Estimate(
            self.base_from_camera @ camera, self.gripper_from_board @ board, self.scale + step[12]
        )


@dataclass(frozen=True)
class Sight:
    """A view, with the gripper's pose at its joints."""

    view: View
    base_from_gripper: np.ndarray

    def corners(self, estimate: Estimate) -> np.ndarray:
        """Return where the estimate has the corners, in the optical frame."""
        base_from_board = self.base_from_gripper @ estimate.gripper_from_board
        camera_from_board = invert(estimate.base_from_camera) @ base_from_board
        return transform(camera_from_board, self.view.corners * estimate.scale)

    def misses(self, estimate: Estimate) -> np.ndarray:
        """Return (N, 2) pixels from where each corner was seen to where it is predicted."""
        return project(self.corners(estimate), self.view.frame.intrinsics) - self.view.pixels

    def error_px(self, estimate: Estimate) -> float:
        return rms(np.linalg.norm(self.misses(estimate), axis=1))

    def error(self, estimate: Estimate) -> float:
        """Return that error in metres, across the line of sight."""
        distance = np.abs(self.corners(estimate)[:, 2]).mean()
        return float(self.error_px(estimate) * distance / self.view.frame.intrinsics.fx)


def rms(values: np.ndarray | list[float]) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def first_guess(sights: Sequence[Sight]) -> Estimate | None:
    """Solve small sets of views in closed form, and take what suits most views best."""
    boards = np.array([_camera_from_board(sight.view) for sight in sights])
    # With the camera fixed, the base plays the part that the gripper has for a wrist camera.
    bases = np.array([invert(sight.base_from_gripper) for sight in sights])
    rng, guesses = np.random.default_rng(0), []
    for _ in range(_GUESSES):
        some = rng.choice(len(sights), _VIEWS_PER_GUESS, replace=False)
        parts = [list(part) for p in (bases, boards) for part in (p[some, :3, :3], p[some, :3, 3])]
        rotation, position = cv2.calibrateHandEye(*parts, method=cv2.CALIB_HAND_EYE_PARK)  # type: ignore[call-overload]
        if is_rigid(camera := make_pose(position.ravel(), rotation)):
            guesses.append(Estimate(camera, bases[some[0]] @ camera @ boards[some[0]]))
    return min(guesses, key=lambda g: np.median([s.error_px(g) for s in sights]), default=None)


def fit(
    start: Estimate,
    sights: Sequence[Sight],
    *,
    robust: bool = False,
    also: Callable[[Estimate], np.ndarray] | None = None,
) -> Estimate:
    """Minimise the corners' misses in pixels, and `also` any other residuals."""

    def residuals(step: np.ndarray) -> np.ndarray:
        estimate = start.moved(step)
        misses = [sight.misses(estimate).ravel() for sight in sights]
        return np.concatenate([*misses, also(estimate) if also else []])

    loss = "cauchy" if robust else "linear"
    solution = least_squares(residuals, np.zeros(13), loss=loss, ftol=1e-5, max_nfev=50)
    return start.moved(solution.x)


def _camera_from_board(view: View) -> np.ndarray:
    matrix = camera_matrix(view.frame.intrinsics)
    _, turn, position = cv2.solvePnP(
        view.corners, view.pixels, matrix, np.zeros(5), flags=cv2.SOLVEPNP_IPPE
    )
    return make_pose(position.ravel(), cv2.Rodrigues(turn)[0])
