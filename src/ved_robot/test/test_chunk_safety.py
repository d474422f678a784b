"""Whatever chunks come, and whenever, what reaches the controller is within the rig's limits."""

from contextlib import suppress

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from ved_core.chunks import ActionChunk
from ved_core.errors import UnsafeMotion
from ved_core.frames import ArmState
from ved_core.poses import make_pose, pointing_down
from ved_robot.execution import Executor
from ved_robot.ur.path import Path

PERIOD, CYCLE = 0.05, 0.008


def wild_chunk(rng, stamp, pose):
    """A random walk from a pose, gentle or violent, and sometimes malformed."""
    count, scale = rng.integers(1, 30), 10 ** rng.uniform(-2.5, -0.5)
    steps = rng.normal(rng.normal(0, scale, 3), scale / 2, (count, 3))
    turns = Rotation.from_rotvec(np.cumsum(rng.normal(0, 4 * scale, (count, 3)), axis=0))
    poses = make_pose(pose[:3, 3] + np.cumsum(steps, axis=0), turns.as_matrix() @ pose[:3, :3])
    times = stamp + np.cumsum(rng.uniform(0.001, 0.2, count))
    widths = rng.uniform(-0.1, 0.3, count)
    if rng.random() < 0.05:
        values = (poses, times, widths)[rng.integers(3)]
        values.flat[rng.integers(values.size)] = rng.choice([np.nan, np.inf, -1e9, 1e300])
    return ActionChunk(stamp, times, poses, widths, symmetric=rng.random() < 0.5)


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize("ensemble", ["newest", "mean"])
def test_no_chunk_gets_past_the_guard_out_of_bounds_or_too_fast(ensemble, rig):
    executor, limits = Executor(rig, PERIOD, 0.2, ensemble=ensemble), rig.limits
    # The URDF's chain, where the guard uses the analytic solver.
    gripper = executor.kinematics.links.index("gripper")
    corners = np.array([(x, y, 0, 1) for x in (-0.007, 0.007) for y in (-0.011, 0.011)])
    faults, fast_steps = set(), 0
    for seed in range(120):
        rng, joints = np.random.default_rng(seed), np.array(rig.arm.home)
        pose = executor.kinematics.link_poses(joints, 0)[gripper]
        executor.start()
        executor.guard.reset()
        with suppress(UnsafeMotion):
            for tick in range(60):
                if rng.random() < 0.3:
                    executor.offer(wild_chunk(rng, PERIOD * tick - rng.uniform(0, 0.3), pose))
                command = executor.step(ArmState(PERIOD * tick, joints, 0.05, 0))
                moved = executor.kinematics.link_poses(command.joints, 0)[gripper]
                speed = np.linalg.norm(moved[:3, 3] - pose[:3, 3]) / PERIOD
                turn = Rotation.from_matrix(moved[:3, :3] @ pose[:3, :3].T).magnitude() / PERIOD
                assert speed <= limits.speed + 1e-4
                assert turn <= limits.angular_speed + 1e-4
                assert np.abs(command.joints - joints).max() <= limits.joint_speed * PERIOD
                assert np.all(
                    np.abs(moved[:3, 3].clip(rig.workspace.low, rig.workspace.high) - moved[:3, 3])
                    < 1e-6
                )
                assert (corners @ moved[2]).min() >= rig.table_height - 1e-6
                assert 0 <= command.width <= 0.085
                joints, pose, fast_steps = command.joints, moved, fast_steps + (speed > 0.24)
        faults.add(executor.guard.fault)
    # The chunks did press against each limit.
    assert fast_steps > 300
    for cause in ("outside the workspace", "into the table", "not finite"):
        assert any(cause in fault for fault in faults)


def test_the_servo_passes_through_each_command_no_faster_however_they_bunch_up():
    rng, path = np.random.default_rng(0), Path(np.zeros(6), PERIOD, 2.0)
    commands, targets = np.cumsum(rng.uniform(0, 0.03, (200, 6)), axis=0), [path.target]
    for command in commands:
        path.add(command)
        targets += [path.advance(CYCLE) for _ in range(rng.choice([0, 0, 6, 20]))]
    assert np.abs(np.diff(targets, axis=0)).max() <= 0.03 * CYCLE / PERIOD
    way = np.vstack([np.zeros(6), commands])
    on_the_way = np.interp(np.array(targets)[:, 0], way[:, 0], way[:, 5])
    np.testing.assert_allclose(np.array(targets)[:, 5], on_the_way, atol=1e-9)
    np.testing.assert_array_equal(path.advance(100), commands[-1])


def test_the_servo_refuses_seven_angles_which_ur_rtde_would_send():
    with pytest.raises(UnsafeMotion, match="six finite angles"):
        Path(np.zeros(6), PERIOD, 2.0).add(np.zeros(7))


def still_chunk(stamp, position=(0.36, 0, 0.18)):
    return ActionChunk.after(
        stamp, np.tile(pointing_down(position, np.pi), (20, 1, 1)), np.zeros(20)
    )


def with_a_jump(chunk):
    chunk.poses[15:, 1, 3] += 0.3
    return chunk


@pytest.mark.parametrize(
    ("chunk", "when", "cause"),
    [
        (still_chunk(0.5), 1.55, "No chunk is newer than limits.chunk_age, 1.0 s. Who knows."),
        (ActionChunk.empty(0.5), 1.05, "No chunk is newer"),
        (still_chunk(30.0), 0.5, "in the future"),
        (still_chunk(0.5, (0.6, 0.2, 0.18)), 0.5, "jumps by 0.31 m"),
        (with_a_jump(still_chunk(0.5)), 0.5, "jumps by 0.30 m"),
    ],
)
def test_a_stale_early_or_jumping_chunk_latches(chunk, when, cause, rig):
    executor = Executor(rig, PERIOD, 0.8, blame=lambda: "Who knows.")
    for tick in range(40):
        if tick == 10:
            executor.offer(chunk)
        with suppress(UnsafeMotion):
            executor.step(ArmState(PERIOD * tick, np.array(rig.arm.home), 0.05, 0))
        assert (cause in executor.guard.fault) == (PERIOD * tick > when - 0.01)
