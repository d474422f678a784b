import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from ved_core.errors import UnsafeMotion
from ved_core.frames import ArmCommand, ArmState
from ved_core.poses import make_pose, pointing_down
from ved_robot.guard import Guard
from ved_robot.kinematics import Kinematics

PERIOD = 0.05


@pytest.fixture(scope="module")
def kinematics(rig):
    return Kinematics(rig.arm)


def step(guard, joints, pose, width=0.05, force=0.0):
    joints = np.array(joints)
    state = ArmState(0, joints, 0.05, force)
    return guard.step(state, ArmCommand(joints, 0.05), pose, width, PERIOD).joints


def test_a_far_target_is_approached_at_the_speed_limit(rig, kinematics):
    joints = step(Guard(rig, kinematics), rig.arm.home, pointing_down((0.7, 0, 0.18), np.pi))
    np.testing.assert_allclose(kinematics.gripper_pose(joints)[:3, 3], (0.3725, 0, 0.18), atol=1e-4)


def test_joints_are_slowed_near_a_singularity(rig, kinematics):
    anywhere = rig.replace(workspace={"low": (-2, -2, 0), "high": (2, 2, 2)})
    joints = np.array([0, -1.5, 1.5, -1.5, 0.01, 0])
    turn = make_pose((0, 0, 0), Rotation.from_euler("xy", (0.03, 0.03)).as_matrix())
    target = kinematics.gripper_pose(joints) @ turn
    assert np.abs(kinematics.solve(target, joints) - joints).max() > 0.5
    moved = np.abs(step(Guard(anywhere, kinematics), joints, target) - joints).max()
    assert 0 < moved <= rig.limits.joint_speed * PERIOD


TILTED = make_pose((0, 0, 0), Rotation.from_euler("y", 0.5).as_matrix())


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"pose": pointing_down((np.nan, 0, 0.2), 0)}, "not finite"),
        ({"width": np.inf}, "not finite"),
        ({"pose": pointing_down((1.5, 0, 0.2), 0)}, "out of reach"),
        ({"pose": pointing_down((0.4, 0.5, 0.2), 0)}, "outside the workspace"),
        ({"pose": pointing_down((0.4, 0, -0.002), 0)}, "2.0 mm into the table"),
        ({"pose": pointing_down((0.4, 0, 0.01), 0) @ TILTED}, "into the table"),
        ({"force": 81.0}, "contact force is 81 N"),
        ({"force": np.nan}, "contact force"),
    ],
)
def test_the_guard_stops_and_latches(changes, cause, rig, kinematics):
    guard, safe = Guard(rig, kinematics), {"pose": pointing_down((0.4, 0, 0.2), np.pi)}
    for arguments in (safe | changes, safe):
        with pytest.raises(UnsafeMotion, match=cause):
            step(guard, rig.arm.home, **arguments)
    guard.reset()
    assert np.abs(step(guard, rig.arm.home, **safe) - rig.arm.home).max() > 0


def test_an_elbow_in_the_table_is_refused(rig, kinematics):
    elbow_down = np.array([-0.3793, 0.3, -2.2176, 0.3468, -1.5708, 1.1915])
    with pytest.raises(UnsafeMotion, match="elbow"):
        Guard(rig, kinematics).check_joints(elbow_down, 0.05)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.tuples(*[st.floats(-0.35, 0.45)] * 3), st.tuples(*[st.floats(-2, 2)] * 3))
def test_no_target_gets_past_out_of_bounds_or_too_fast(rig, kinematics, shift, turn):
    guard, joints, limits = Guard(rig, kinematics), np.array(rig.arm.home), rig.limits
    home = kinematics.gripper_pose(joints)
    target = make_pose(home[:3, 3] + shift, Rotation.from_rotvec(turn).as_matrix() @ home[:3, :3])
    for _ in range(40):
        try:
            moved = step(guard, joints, target)
        except UnsafeMotion:
            return
        before, after = kinematics.gripper_pose(joints), kinematics.gripper_pose(moved)
        angle = Rotation.from_matrix(after[:3, :3] @ before[:3, :3].T).magnitude()
        assert np.linalg.norm(after[:3, 3] - before[:3, 3]) <= limits.speed * PERIOD + 1e-6
        assert angle <= limits.angular_speed * PERIOD + 1e-6
        assert np.abs(moved - joints).max() <= limits.joint_speed * PERIOD
        assert np.all((rig.workspace.low <= after[:3, 3]) & (after[:3, 3] <= rig.workspace.high))
        joints = moved
