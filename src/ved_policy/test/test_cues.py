"""The measure, on a pick and place whose answers can be worked out by hand."""

from itertools import pairwise

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from ved_core.phases import Phase
from ved_core.poses import HALF_TURN, make_pose, pointing_down
from ved_policy.diagnostics.cues import find_cues
from ved_policy.diagnostics.distance import pose_distance
from ved_policy.diagnostics.tracks import Track

HOME, PICK, PLACE = (0.3, -0.1, 0.2), (0.5, -0.2, 0.02), (0.5, 0.3, 0.02)


def path(*corners, step=0.01):
    legs = [
        np.linspace(a, b, round(np.linalg.norm(np.subtract(b, a)) / step) + 1)[1:]
        for a, b in pairwise(corners)
    ]
    return np.array([pointing_down(point, 0) for point in np.concatenate(legs)])


def above(point, height=0.12):
    return (*point[:2], height)


@pytest.fixture(scope="module")
def track():
    closing = np.linspace(0.07, 0.03, 4)
    parts = [
        (path(HOME, above(PICK), PICK), 0.085),
        ([pointing_down(PICK, 0)] * 4, closing),
        (path(PICK, above(PICK), above(PLACE), PLACE), 0.03),
        ([pointing_down(PLACE, 0)] * 4, [*closing[-2::-1], 0.085]),
        (path(PLACE, above(PLACE)), 0.085),
    ]
    widths = [np.broadcast_to(width, len(poses)) for poses, width in parts]
    return Track("", np.concatenate([poses for poses, _ in parts]), np.concatenate(widths))


@pytest.fixture(scope="module")
def cues(track):
    """The object is still at its start, and the empty gripper is half way to the goal."""
    arm = int(np.argmin(pose_distance(track.poses, pointing_down((0.5, 0.05, 0.12), 0))))
    return find_cues(track, 3, arm, [], holding=False)


def test_action_distance_is_translation_plus_weighted_geodesic_rotation():
    turns, places = Rotation.random(50, 0), np.random.default_rng(0).random((50, 3))
    poses = make_pose(places, turns.as_matrix())
    expected = np.linalg.norm(places - places[0], axis=1)
    expected += 0.06 * (turns[0].inv() * turns).magnitude()
    np.testing.assert_allclose(pose_distance(poses[0], poses), expected, atol=1e-7)
    twins = np.minimum(expected, pose_distance(poses[0], poses @ HALF_TURN))
    np.testing.assert_allclose(pose_distance(poses[0], poses, symmetric=True), twins, atol=1e-7)


def test_progress_is_the_distance_gained_on_a_gripper_at_rest(cues):
    onward = path((0.5, 0.05, 0.12), above(PLACE))[:20]
    # At rest it would be 1, 2, ... 20 cm from that path.
    assert cues.progress(onward).arm == pytest.approx(0.105)
    assert cues.progress(onward).scene < 0


@pytest.mark.parametrize("step", [0.005, 0.01, 0.025])
@pytest.mark.parametrize("length", [2, 8, 20, 100])
def test_speed_and_length_do_not_decide_the_cue(cues, step, length):
    here = (0.5, 0.05, 0.12)
    assert cues.progress(path(here, above(PLACE), step=step)[:length]).followed == "arm"
    assert cues.progress(path(here, above(PICK), PICK, step=step)[:length]).followed == "scene"


def test_the_scenes_own_chunk_follows_the_scene_and_stillness_nothing(track, cues):
    assert cues.progress(track.poses[4:]).followed == "scene"
    assert cues.progress(cues.gripper[None]).followed == "neither"
    assert cues.progress(path((0.5, 0.05, 0.12), (0.8, 0.05, 0.4))).followed == "neither"


def test_only_a_symmetric_chunk_may_be_half_a_turn_off(cues):
    twins = path((0.5, 0.05, 0.12), above(PLACE)) @ HALF_TURN
    assert cues.progress(twins, symmetric=True).followed == "arm"
    assert cues.progress(twins).followed == "neither"


def test_cues_that_ask_for_the_same_motion_are_no_conflict(track):
    # The object is done with, and the gripper is on its way there in any case.
    carrying = track.steps_of(Phase.MANIPULATE_LATE)[0]
    assert find_cues(track, len(track.poses) - 1, carrying, [], holding=False) is None
