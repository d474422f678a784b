"""The executor, with arms that follow their chunks perfectly and a rope that never moves."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from ved_core.errors import DataError, UnsafeMotion
from ved_core.frames import ArmState
from ved_core.rope import Decision, Drag, RopeState, Sighting
from ved_core.rope_rig import load_rope_rig
from ved_dlo_planner.arms.choreography import Choreographer
from ved_dlo_planner.arms.execution import RopeExecutor
from ved_dlo_planner.model import simulate
from ved_robot.kinematics import Kinematics

RIG = load_rope_rig()
KINEMATICS = {side: Kinematics(arm) for side, arm in RIG.arms.items()}
# A straight rope whose right end is too near a can.
STATE = RopeState(np.linspace((-0.24, 0.15), (0.36, 0.2), 16), np.array([[0.0, 0.5], [0.41, 0.2]]))
ALL_SEEN = np.ones(16, bool)


def drag(keypoint, dx, dy, state=STATE):
    return Drag(keypoint, state.rope[keypoint], state.rope[keypoint] + (dx, dy))


@dataclass
class Run:
    progress: object
    poses: dict

    def lowest(self, side):
        return self.poses[side][self.poses[side][:, 2, 3] < 0.003][:, :2, 3]

    @property
    def moved(self):
        return any(np.ptp(poses[:, :3, 3], axis=0).max() > 1e-6 for poses in self.poses.values())


def run(action, look=lambda: Sighting(STATE, ALL_SEEN), held=(0.01, 0.01), shift=0.0, actions=1):
    rig = RIG.replace(dragging=RIG.dragging.replace(max_actions=actions))
    executor = RopeExecutor(rig, lambda *_: Decision(action))
    joints = {side: np.array(arm.home) + shift for side, arm in RIG.arms.items()}
    widths, poses = dict.fromkeys(joints, 0.085), {side: [] for side in joints}
    for now in np.arange(1, 100, 0.1):
        states = {side: ArmState(now, joints[side], widths[side], 0) for side in joints}
        chunks = executor.answer(now, states, look)
        for (side, chunk), between in zip(chunks.items(), held, strict=True):
            poses[side].append(KINEMATICS[side].gripper_pose(joints[side]))
            if len(chunk):
                due = np.abs(chunk.times - now - 0.1).argmin()
                joints[side] = KINEMATICS[side].solve(chunk.poses[due], joints[side])
                widths[side] = max(chunk.widths[due], between)
        if executor.progress.finished:
            return Run(executor.progress, {side: np.array(own) for side, own in poses.items()})
    raise AssertionError("The episode did not end.")


BOTH = {"left": drag(0, 0.03, -0.04), "right": drag(10, 0.03, -0.04)}


def test_both_arms_drag_at_once_with_fingers_across_the_rope_and_go_home():
    result = run(BOTH)
    after = simulate(RIG.rules(moving_arms=True), STATE, BOTH).rope
    along = STATE.rope[1] - STATE.rope[0]
    for side, wanted in BOTH.items():
        poses = result.poses[side]
        np.testing.assert_allclose(
            result.lowest(side)[[0, -1]], [wanted.pick, wanted.place], atol=1e-4
        )
        opening = poses[poses[:, 2, 3] < 0.1][:, :2, 0]
        assert abs(opening[0] @ along) < 1e-4
        assert abs(opening[-1] @ (after[wanted.keypoint + 1] - after[wanted.keypoint])) < 1e-3
        np.testing.assert_allclose(poses[-1], poses[0], atol=1e-6)
        turns = Rotation.from_matrix(poses[1:, :3, :3] @ poses[:-1, :3, :3].swapaxes(1, 2))
        assert turns.magnitude().max() <= 0.1 * RIG.limits.angular_speed
        assert (
            np.linalg.norm(np.diff(poses[:, :3, 3], axis=0), axis=1).max() <= 0.1 * RIG.limits.speed
        )
    left, right = (result.lowest(side) - BOTH[side].pick for side in BOTH)
    np.testing.assert_allclose(left, right, atol=1e-4)
    assert result.progress.cause == "The goal was not reached in 1 actions."


def test_if_one_gripper_misses_neither_drags_and_a_second_miss_ends_the_episode():
    result = run(BOTH, held=(0.01, 0.0), actions=20)
    assert "right gripper missed the rope 2 times" in result.progress.cause
    for side, wanted in BOTH.items():
        assert np.abs(result.lowest(side) - wanted.pick).max() < 1e-4
        np.testing.assert_allclose(result.poses[side][-1], result.poses[side][0], atol=1e-6)


def no_rope():
    raise DataError("No rope is in view.")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"look": no_rope}, "No rope is in view."),
        ({"action": {}}, "No keypoint"),
        ({"action": {"left": drag(0, 0.3, 0)}}, "breaks the rig's rules"),
        ({"action": {"left": drag(0, np.nan, 0)}}, "breaks the rig's rules"),
        ({"look": lambda: Sighting(STATE, ~ALL_SEEN)}, "hidden"),
        ({"shift": 0.1}, "not at home"),
    ],
)
def test_doubt_gives_a_cause_and_no_motion(changes, cause):
    result = run(**{"action": BOTH} | changes)
    assert cause in result.progress.cause
    assert not result.moved


def test_a_solved_rope_ends_the_episode_at_once():
    solved = RopeState(np.linspace((-0.3, 0.2), (0.3, 0.2), 16), STATE.cans)
    result = run(BOTH, lambda: Sighting(solved, ALL_SEEN))
    assert (result.progress.cause, result.progress.decisions, result.moved) == ("", [], False)


def test_a_hidden_pick_moves_to_the_nearest_keypoint_that_is_seen():
    result = run(BOTH, lambda: Sighting(STATE, np.arange(16) > 1))
    np.testing.assert_allclose(result.lowest("left")[0], STATE.rope[2], atol=1e-4)


@pytest.mark.parametrize(
    ("cans", "action", "cause"),
    [
        ([], {"left": drag(6, 0, -0.02), "right": drag(9, 0, -0.02)}, "too near each other"),
        ([(-0.247, 0.23)], {"left": drag(0, 0.02, 0)}, "left arm would touch a can"),
        ([], {"left": drag(15, 0, -0.02)}, "cannot reach"),
    ],
)
def test_real_shapes_refuse_what_points_would_allow(cans, action, cause):
    with pytest.raises(UnsafeMotion, match=cause):
        Choreographer(RIG).plan(RopeState(STATE.rope, np.reshape(cans, (-1, 2))), action)
