"""A simulated recording for `ved calibrate`: each arm in turn shows the board and pauses."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from ved_core import messages, topics
from ved_core.episodes import EpisodeWriter
from ved_core.errors import ConfigError
from ved_core.poses import invert, make_pose, transform
from ved_core.rope_rig import AnyRig
from ved_perception.calibration.board import CELLS_PER_SQUARE, SQUARE, find_corners, pattern
from ved_robot.mesh import Mesh
from ved_sim.camera import Camera, Imperfection
from ved_sim.world import World

# The fingers pinch the middle of the board's top edge.
GRIPPER_FROM_BOARD = make_pose((0, 0, 0.1), [[0, 0, 1], [1, 0, 0], [0, 1, 0]])


@dataclass(frozen=True)
class Showing:
    """
    Attributes:
        tilts: The most that the board is turned about its x, y and z, from facing the camera.
        scale: The printed board's size over its design.
        joint_error: One deviation of a fixed error in each joint's reading, as a real arm has.
    """

    poses: int = 15
    tilts: tuple[float, float, float] = (0.55, 0.55, 0.6)
    scale: float = 1.0
    joint_error: float = 0.0
    imperfection: Imperfection = Imperfection()


def record_board(path: Path, rig: AnyRig, seed: int, showing: Showing = Showing()) -> np.ndarray:
    """Write the episode, and return the `base_from_camera` that the camera really had."""
    rng, world = np.random.default_rng(seed), World(rig)
    world.reset({}, 0)
    camera, bare = Camera(world, rng, showing.imperfection), world.mesh
    errors = {side: rng.normal(0, showing.joint_error, 6) for side in rig.arms}
    time, first_part, previous = 1.0, 0, camera.capture(rng)
    with EpisodeWriter(path, rig) as episode:
        for side, arm in rig.arms.items():
            links = world.kinematics[side].links
            board = _board(first_part + links.index(topics.GRIPPER_FRAME), showing.scale)
            world.mesh, first_part, shown = Mesh.join([bare, board]), first_part + len(links), 0
            for _ in range(200 * showing.poses):
                joints = _draw_joints(world, side, camera.base_from_camera, showing, rng)
                if joints is None:
                    continue
                world.arms[side].place(joints)
                if find_corners((frame := camera.capture(rng)).color) is None:
                    continue
                for stamp in time + np.arange(10) / 10:
                    _write_state(episode, world, stamp, errors)
                # The camera lags, so the first frame of a pause still shows the pose before.
                for stamp, image in ((time + 0.1, previous), (time + 0.5, frame)):
                    episode.write(stamp, messages.frame_messages(replace(image, stamp=stamp)))
                time, shown, previous = time + 1, shown + 1, frame
                if shown == showing.poses:
                    break
            else:
                raise ConfigError("The arm cannot show the board to this rig's camera.")
            world.arms[side].place(np.array(arm.home))
    return camera.base_from_camera


def _draw_joints(
    world: World,
    side: str,
    base_from_camera: np.ndarray,
    showing: Showing,
    rng: np.random.Generator,
) -> np.ndarray | None:
    arm, kinematics = world.rig.arms[side], world.kinematics[side]
    height = base_from_camera[2, 3] - world.rig.table_height
    position = np.append(rng.uniform(-1, 1, 2) * (0.3, 0.22), 1) * rng.uniform(0.5, height + 0.1)
    turn = Rotation.from_rotvec(rng.uniform(-1, 1, 3) * showing.tilts).as_matrix()
    board = base_from_camera @ make_pose(position, turn)
    # The board's top edge is toward the arm's base.
    if (board[:3, 3] - arm.mount.position) @ board[:3, 1] < 0 and side:
        board = board @ np.diag([-1.0, -1, 1, 1])
    joints = kinematics.solve(board @ invert(GRIPPER_FROM_BOARD), np.array(arm.home))
    if joints is None or board[2, 3] < world.rig.table_height + 0.12:
        return None
    above = kinematics.link_poses(joints, 0)[:, 2, 3].min() >= arm.mount.position[2] - 1e-6
    return joints if above else None


def _write_state(
    episode: EpisodeWriter, world: World, stamp: float, errors: dict[str, np.ndarray]
) -> None:
    for side, error in errors.items():
        state, names = world.arm_state(side), [topics.sided(side, n) for n in messages.ARM_JOINTS]
        joints = messages.joints_message(stamp, names, list(state.joints + error))
        width = messages.width_message(stamp, state.width)
        episode.write(
            stamp, {topics.JOINT_STATES.of(side): joints, topics.GRIPPER_WIDTH.of(side): width}
        )


def _board(part: int, scale: float) -> Mesh:
    """Return two triangles for each cell of the pattern and its white margin."""
    white = np.pad(pattern(), 3, constant_values=True)
    corners = np.argwhere(np.ones_like(white))[:, None] + [(0, 0), (0, 1), (1, 1), (1, 0)]
    flat = (corners.reshape(-1, 2) - np.divide(white.shape, 2))[:, ::-1]
    points = np.pad(flat * scale * SQUARE / CELLS_PER_SQUARE, ((0, 0), (0, 1)))
    faces = (4 * np.arange(white.size)[:, None, None] + [(0, 1, 2), (0, 2, 3)]).reshape(-1, 3)
    colors = np.repeat(np.where(white, 0.95, 0.08), 6).reshape(-1, 3)
    return Mesh(transform(GRIPPER_FROM_BOARD, points), np.full(len(points), part), faces, colors)
