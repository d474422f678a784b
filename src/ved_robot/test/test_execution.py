import numpy as np
import pytest

from ved_core.chunks import ActionChunk
from ved_core.errors import ConfigError, UnsafeMotion
from ved_core.frames import ArmState
from ved_core.poses import pointing_down
from ved_robot.execution import Executor


class PerfectArm:
    def __init__(self, rig, **options):
        self.executor = Executor(rig, 0.05, replan_period=0.8, **options)
        self.joints, self.time = np.array(rig.arm.home), 0.0

    def run_until(self, time):
        """Return the gripper's y at `time`."""
        while self.time < time - 1e-6:
            self.joints = self.executor.step(ArmState(self.time, self.joints, 0.05, 0)).joints
            self.time += 0.05
        return self.executor.kinematics.gripper_pose(self.joints)[1, 3]


def drift(stamp, speed, yaw=np.pi, **options):
    """Return a chunk along which y is `speed` times the time."""
    times = stamp + 0.1 * np.arange(1, 21)
    poses = np.array([pointing_down((0.36, speed * time, 0.18), yaw) for time in times])
    return ActionChunk(stamp, times, poses, np.full(20, 0.05), **options)


def near(value):
    return pytest.approx(value, abs=1e-4)


def test_the_arm_holds_until_there_is_a_chunk_and_then_keeps_its_times(rig):
    arm = PerfectArm(rig)
    assert arm.run_until(0.2) == near(0)
    assert arm.executor.holding
    arm.executor.offer(drift(0.2, 0.02))
    assert arm.run_until(0.75) == near(0.015)


def test_late_actions_are_dropped(rig):
    arm, chunk = PerfectArm(rig), drift(0.0, 0.01)
    chunk.poses[:5, 1, 3] = -0.2
    arm.run_until(0.6)
    arm.executor.offer(chunk)
    assert arm.run_until(0.65) == near(0.0065)


def test_the_arm_holds_when_no_chunk_is_fresh_and_goes_on_with_the_next(rig):
    arm = PerfectArm(rig)
    arm.executor.offer(drift(0.0, 0.02))
    assert [arm.run_until(1.1), arm.run_until(3.0)] == near([0.021, 0.021])
    arm.executor.offer(drift(1.5, 0.02))
    assert arm.run_until(3.2) == near(0.021)
    arm.executor.offer(drift(3.2, 0.02))
    assert arm.run_until(4.0) == near(0.08)


def test_a_chunk_is_followed_for_the_replan_period(rig):
    arm = PerfectArm(rig)
    arm.executor.offer(drift(0.0, 0.02))
    arm.run_until(0.4)
    arm.executor.offer(drift(0.4, -0.02))
    assert arm.run_until(0.8) == near(0.016)
    arm.executor.offer(drift(0.8, -0.02))
    assert arm.run_until(1.2) == near(-0.024)


def test_latency_delays_a_chunk_that_came_early(rig):
    arm = PerfectArm(rig, latency=0.1)
    arm.executor.offer(drift(0.0, 0.02))
    assert arm.run_until(0.1) == near(0)
    assert arm.run_until(0.15) == near(0.003)


@pytest.mark.parametrize(("symmetric", "turns"), [(True, False), (False, True)])
def test_only_a_symmetric_chunk_is_spared_its_half_turn(symmetric, turns, rig):
    arm = PerfectArm(rig)
    arm.executor.offer(drift(0.0, 0, yaw=0.001, symmetric=symmetric))
    arm.run_until(0.5)
    assert (abs(arm.joints[5] - rig.arm.home[5]) > 0.1) == turns


def test_a_nan_anywhere_in_a_chunk_stops_the_arm_at_once(rig):
    arm, chunk = PerfectArm(rig), drift(0.0, 0.02)
    chunk.poses[-1, 0, 3] = np.nan
    arm.executor.offer(chunk)
    with pytest.raises(UnsafeMotion, match="not finite"):
        arm.run_until(0.05)


def test_a_home_outside_the_workspace_is_refused(rig):
    with pytest.raises(ConfigError, match=r"arm\.home"):
        PerfectArm(rig.replace(workspace={"low": (0.5, -1, 0), "high": (1, 1, 1)}))


def test_overlapping_chunks_are_ensembled(rig):
    arm = PerfectArm(rig, ensemble="mean")
    arm.executor.offer(drift(0.0, 0.02))
    arm.run_until(0.8)
    arm.executor.offer(drift(0.8, 0.04))
    assert arm.run_until(1.0) == near(0.03)
