from xml.etree import ElementTree

import numpy as np
import pybullet
import pytest

from ved_core.cloud_config import CloudConfig
from ved_core.frames import ArmCommand
from ved_core.poses import pointing_down
from ved_perception.canonicalize import Canonicalizer
from ved_perception.masks import RobotMasker
from ved_perception.raster import rasterize
from ved_robot.mesh import robot_mesh
from ved_sim.camera import INTRINSICS, Camera, Imperfection
from ved_sim.physics import Connection
from ved_sim.simulation import Start

PERFECT = Imperfection(0, 0, 0, 0, 0)


def capture(sim, imperfection):
    rng = np.random.default_rng(0)
    return Camera(sim.world, rng, imperfection).capture(rng)


def test_scenes_are_drawn_from_the_tasks_ranges(sim):
    poses = []
    for index in range(60):
        sim.reset(0, index)
        poses.append(sim.world.pose_of("dish"))
    poses = np.array(poses)
    from_goal = np.degrees(np.arctan2(-poses[:, 1, 0], -poses[:, 0, 0]))
    assert 0.09 < np.abs(poses[:, :2, 3] - (0.5, 0)).max() <= 0.1
    assert 45 <= np.abs(from_goal).min() < 55
    assert from_goal.min() < -100
    assert 100 < from_goal.max() <= np.abs(from_goal).max() <= 120


def test_an_idle_arm_leaves_the_dish_alone_and_runs_out_of_time(sim):
    sim.reset(0, 0)
    start = sim.world.pose_of("dish")
    while not sim.finished:
        sim.step({})
    assert sim.stages == {"grasp": False, "rotate": False}
    np.testing.assert_allclose(sim.world.pose_of("dish"), start, atol=2e-3)


def test_novel_starts_are_open_clear_and_away_from_home(sim, rig):
    for index in range(10):
        sim.reset(0, index, Start.NOVEL)
        state = sim.world.arm_state()
        assert np.abs(state.joints - rig.arm.home).max() > 0.3
        sim.step({})
        assert (state.width, sim.world.arm_state().force) == (0.085, 0)


def test_pressing_on_the_table_is_felt(sim, rig):
    sim.reset(0, 0)
    for height in np.linspace(0.18, -0.01, 40):
        joints = sim.kinematics.solve(pointing_down((0.25, 0.25, height), np.pi), rig.arm.home)
        sim.step({"": ArmCommand(joints, 0.085)})
    assert sim.world.arm_state().force > rig.limits.force


def test_the_camera_sees_the_table_where_geometry_puts_it(sim):
    sim.reset(0, 0)
    depth = capture(sim, PERFECT).depth
    below_axis, tilt = (470 - 239.5) / 615, np.radians(50)
    expected = 0.8 * np.sin(tilt) / (np.sin(tilt) + below_axis * np.cos(tilt))
    np.testing.assert_allclose(depth[470], 1000 * expected, atol=0.6)


def test_the_camera_has_its_stated_faults(sim):
    sim.reset(0, 0)
    exact = capture(sim, PERFECT).depth.astype(float)
    depth = capture(sim, Imperfection(position_error=0, angle_error=0)).depth
    errors = (depth - exact)[depth > 0]
    assert np.mean(depth[exact > 0] == 0) == pytest.approx(0.02, abs=0.002)
    assert errors[np.abs(errors) < 10].std() == pytest.approx(2, abs=0.1)
    assert np.sum(np.abs(errors) > 15) > 50


def test_the_mask_matches_pybullets_rendering_of_the_full_meshes(sim, rig, tmp_path):
    sim.reset(0, 0, Start.NOVEL)
    joints, camera = sim.world.arm_state().joints, rig.camera.base_from_camera.matrix()
    mask = RobotMasker(rig.arm)(capture(sim, PERFECT), camera, joints, 0.085)
    links = np.linalg.inv(camera) @ sim.kinematics.link_poses(joints, 0.085)
    drawn = rasterize(robot_mesh(rig.arm), links, INTRINSICS).nearness > 0

    urdf = ElementTree.tostring(sim.kinematics.description, encoding="unicode")
    (tmp_path / "robot.urdf").write_text(urdf.replace("file://", ""))
    client = Connection()
    robot = client.loadURDF(str(tmp_path / "robot.urdf"))
    infos = [client.getJointInfo(robot, index) for index in range(client.getNumJoints(robot))]
    turning = [info[0] for info in infos if info[2] == pybullet.JOINT_REVOLUTE]
    for joint, angle in zip(turning, joints, strict=False):
        client.resetJointState(robot, joint, angle)
    view = client.computeViewMatrix(camera[:3, 3], camera[:3, 3] + camera[:3, 2], -camera[:3, 1])
    lens = client.computeProjectionMatrixFOV(np.degrees(2 * np.arctan(240 / 615)), 4 / 3, 0.05, 3)
    expected = np.reshape(client.getCameraImage(640, 480, view, lens)[4], (480, 640)) == robot
    assert (drawn & expected).sum() / (drawn | expected).sum() > 0.93
    assert mask[expected].mean() > 0.95


def test_the_robot_leaks_into_the_scene_only_at_rare_calibration_errors(sim, rig):
    config = CloudConfig(frame="base", crop=rig.workspace, voxel_size=0.01, table_margin=0.008)
    canonicalizer, leaks = Canonicalizer(config, rig), 0
    for index in range(40):
        sim.reset(1, index, Start.NOVEL)
        observation = sim.observe()
        points = canonicalizer.scene(observation).points
        from_dish = np.linalg.norm(points[:, :2] - sim.world.pose_of("dish")[:2, 3], axis=1)
        assert np.sum(from_dish < 0.16) > 50
        leaks += points[:, 2].max() > 0.035 or np.sum(from_dish > 0.18) > 5
    assert leaks <= 1
    assert Canonicalizer(config, rig, mask=False).scene(observation).points[:, 2].max() > 0.1
