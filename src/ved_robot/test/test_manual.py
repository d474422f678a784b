import numpy as np
import pytest

from ved_core.errors import UnsafeMotion
from ved_core.frames import ArmState
from ved_core.poses import pointing_down
from ved_robot.guard import Guard
from ved_robot.kinematics import Kinematics
from ved_robot.manual import Homing


@pytest.fixture(scope="module")
def kinematics(rig):
    return Kinematics(rig.arm)


def way_home(rig, kinematics, joints, force=lambda position: 0.0):
    homing, way = Homing(rig, kinematics, Guard(rig, kinematics), 0.05), [joints]
    while not homing.done:
        felt = force(kinematics.gripper_pose(way[-1])[:3, 3])
        command = homing.step(ArmState(0.05 * len(way), way[-1], 0.03, felt), 0.01)
        assert command.width == 0.01
        way.append(command.joints)
    return np.array(way)


def at(rig, kinematics, position):
    return kinematics.solve(pointing_down(position, 2.0), np.array(rig.arm.home))


def test_an_arm_pressing_on_the_table_goes_straight_up_and_then_slowly_home(rig, kinematics):
    start = at(rig, kinematics, (0.6, 0.25, -0.002))
    way = way_home(rig, kinematics, start, lambda position: 150.0 * (position[2] < 0))
    positions = np.array([kinematics.gripper_pose(joints)[:3, 3] for joints in way])
    aside = np.abs(positions[:, :2] - (0.6, 0.25)).max(axis=1) > 1e-4
    assert positions[aside, 2].min() > 0.15
    assert np.linalg.norm(np.diff(positions, axis=0), axis=1).max() <= 0.126 * 0.05
    np.testing.assert_allclose(way[-1], rig.arm.home, atol=1e-9)


def test_a_wrist_that_has_wound_up_is_unwound(rig, kinematics):
    wound = np.add(rig.arm.home, (0, 0, 0, 0, 0, 2 * np.pi))
    np.testing.assert_allclose(way_home(rig, kinematics, wound)[-1], rig.arm.home, atol=1e-9)


def test_meeting_something_on_the_way_up_stops_the_arm(rig, kinematics):
    with pytest.raises(UnsafeMotion, match="contact force"):
        way_home(
            rig, kinematics, at(rig, kinematics, (0.5, 0, 0.02)), lambda p: 90.0 * (p[2] > 0.1)
        )


@pytest.mark.parametrize(
    ("change", "cause"),
    [((2.5, 0, 0, 0, 0, 0), "no safe way home"), ((0, 0, 0, 0, 3.0, 0), "bent the other way")],
)
def test_an_unsafe_way_home_is_refused_before_the_first_step(change, cause, rig, kinematics):
    guard = Guard(rig, kinematics)
    with pytest.raises(UnsafeMotion, match=cause):
        Homing(rig, kinematics, guard, 0.05).step(
            ArmState(0, np.add(rig.arm.home, change), 0, 0), 0
        )
    assert cause in guard.fault
