import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp

from ved_core.errors import DataError
from ved_core.motion import interpolate, separation, straight_path
from ved_core.phases import Phase, find_phases
from ved_core.poses import invert, is_rigid, make_pose, pose_from_quaternion, transform


def test_a_quarter_turn_about_z_maps_x_to_y_and_keeps_colour():
    pose = pose_from_quaternion((1, 0, 0), (0, 0, 0.5**0.5, 0.5**0.5))
    point = np.array([[1.0, 0, 0, 0.1, 0.2, 0.3]])
    np.testing.assert_allclose(transform(pose, point), [[1, 1, 0, 0.1, 0.2, 0.3]], atol=1e-12)
    np.testing.assert_allclose(invert(pose), np.linalg.inv(pose), atol=1e-12)


@pytest.mark.parametrize(
    ("position", "quaternion", "cause"),
    [((np.nan, 0, 0), (0, 0, 0, 1), "not finite"), ((0, 0, 0), (0, 0, 0, 0), "length 1")],
)
def test_a_bad_pose_is_refused(position, quaternion, cause):
    with pytest.raises(DataError, match=cause):
        pose_from_quaternion(position, quaternion)


def test_mirrors_and_scalings_are_not_rigid():
    assert is_rigid(np.eye(4))
    assert not is_rigid(np.diag([1.0, 1, -1, 1]))
    assert not is_rigid(np.diag([1.1, 1, 1, 1]))


@pytest.mark.parametrize("angle", [0, 1e-9, 0.3, 2.0, 2.5, np.pi - 1e-7])
def test_interpolation_matches_scipy(angle):
    first = Rotation.from_euler("xyz", (2.0, -0.4, 1.1))
    second = Rotation.from_rotvec(angle * np.array([2, -6, 3]) / 7) * first
    start, end = make_pose((0, 0, 0), first.as_matrix()), make_pose((3, 4, 0), second.as_matrix())
    rotation = Slerp([0, 1], Rotation.concatenate([first, second]))(0.3).as_matrix()
    expected = make_pose((0.9, 1.2, 0), rotation)
    np.testing.assert_allclose(interpolate(start, end, 0.3), expected, atol=1e-7)
    assert separation(start, end) == pytest.approx((5, angle), abs=1e-7)


def test_a_straight_path_takes_as_many_steps_as_its_slower_part_needs():
    end = make_pose((0.05, 0, 0), Rotation.from_euler("z", 1.0).as_matrix())
    path = straight_path(np.eye(4), end, 0.02, 0.15)
    assert len(path) == 7
    np.testing.assert_allclose(path[-1], end, atol=1e-12)


def test_phases_of_a_grasp():
    heights = [0.2, 0.1, 0.04, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0.1]
    widths = np.array([8, 8, 8, 8, 5, 1, 1, 1, 1, 1, 5, 8, 8]) / 100
    phases = find_phases(np.outer(heights, (0, 0, 1)), widths)
    assert phases.tolist() == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6]


def test_a_gripper_that_never_closes_manipulates_while_it_is_low():
    phases = find_phases(np.outer([0.2, 0.03, 0, 0, 0.2], (0, 0, 1)), np.full(5, 0.02))
    assert [Phase(p).name[:3] for p in phases] == ["APP", "PRE", "MAN", "MAN", "RET"]
