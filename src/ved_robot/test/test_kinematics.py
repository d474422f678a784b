import numpy as np
import pytest

from ved_robot.kinematics import Kinematics


@pytest.mark.parametrize("model", ["ur3", "ur3e", "ur5", "ur5e"])
def test_the_urdf_and_the_analytic_solver_agree(model, rig):
    kinematics = Kinematics(rig.arm.replace(model=model))
    for joints in np.random.default_rng(0).uniform(-3, 3, (20, 6)):
        pose = kinematics.link_poses(joints, 0)[kinematics.links.index("gripper")]
        np.testing.assert_allclose(kinematics.gripper_pose(joints), pose, atol=1e-6)
        solved = kinematics.solve(kinematics.gripper_pose(joints), joints + 0.001)
        np.testing.assert_allclose(solved, joints, atol=1e-5)


@pytest.mark.parametrize("width", [0.0, 0.03, 0.085])
def test_the_drawn_pads_are_as_far_apart_as_the_width(width, rig):
    kinematics = Kinematics(rig.arm)
    poses = dict(zip(kinematics.links, kinematics.link_poses(np.zeros(6), width), strict=True))
    left, right = (
        (np.linalg.inv(poses["gripper"]) @ poses[f"gripper_{side}_inner_finger_pad"])[:3, 3]
        for side in ("left", "right")
    )
    pad_thickness, pad_length = 0.00635, 0.0375
    np.testing.assert_allclose(right - left, (width + pad_thickness, 0, 0), atol=1e-3)
    if width == 0:
        assert left[2] + pad_length / 2 == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize("last", [0, np.pi])
def test_a_last_joint_at_a_round_angle_is_found_quietly(last, rig, capfd):
    kinematics = Kinematics(rig.arm)
    for pan in np.linspace(-3, 3, 50):
        joints = np.array([pan, -1.6, 1.3, -1.270796, -1.570796, last])
        found = kinematics.solve(kinematics.gripper_pose(joints), joints)
        np.testing.assert_allclose(found, joints, atol=1e-6)
    assert capfd.readouterr().out == ""
