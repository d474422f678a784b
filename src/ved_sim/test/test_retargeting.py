"""Retargeting and slowing, on a hand that follows a known motion."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from ved_core.errors import DataError
from ved_core.frames import GripperState
from ved_core.motion import separation, turned
from ved_core.phases import Phase, find_phases
from ved_core.poses import HALF_TURN, pointing_down
from ved_perception.hand.retarget import Motion, retarget
from ved_perception.hand.slowing import slow_down
from ved_robot.description import lowest_point
from ved_sim.hand.labels import noisy_landmarks
from ved_sim.hand.skeleton import Person
from ved_sim.script import Script

OPEN = 0.085


def tilted(pose, degrees, axis="x"):
    return turned(Rotation.from_euler(axis, degrees, degrees=True).as_matrix(), pose)


def pick(width=0.04, height=0.02, lean=0, pour=0):
    """Return the poses and widths of a pick and place."""
    start, goal = (tilted(pointing_down((0.5, y, height), 0), lean) for y in (-0.1, 0.1))
    above = np.zeros((4, 4))
    above[2, 3] = 0.12
    script = Script(pointing_down((0.4, 0, 0.25), 0.6))
    script.move(start + above)
    script.move(start, speed=0.08)
    script.grip(width)
    script.move(start + above)
    script.move(tilted(goal + above, -pour))
    script.move(goal)
    script.grip(OPEN)
    script.move(goal + above)
    return np.array(script.poses), np.array(script.widths)


def perform(poses, widths, seed=0, **traits):
    rng = np.random.default_rng(seed)
    person = replace(Person.draw(rng), **traits)
    exact = [person.landmarks(GripperState(*state)) for state in zip(poses, widths, strict=True)]
    return 0.1 * np.arange(len(poses)), noisy_landmarks(np.array(exact), rng)


def errors(motion, poses, widths):
    """Return the mean errors in millimetres, degrees and millimetres. A flip would count."""
    poses = poses if poses[0, :3, 0] @ motion.poses[0, :3, 0] > 0 else poses @ HALF_TURN
    distance, angle = np.mean([*map(separation, motion.poses, poses)], axis=0)
    return np.array([1000 * distance, np.degrees(angle), 1000 * abs(motion.widths - widths).mean()])


@pytest.mark.parametrize("left", [False, True])
@pytest.mark.parametrize(
    "task", [{}, {"width": 0.005}, {"width": 0.07, "height": 0.065, "lean": 70, "pour": 115}]
)
def test_noisy_landmarks_give_the_pads_and_clean_phases(rig, task, left):
    poses, widths = pick(**task)
    motions = [retarget(*perform(poses, widths, seed, left=left), rig) for seed in range(3)]
    assert (np.mean([errors(motion, poses, widths) for motion in motions], axis=0) < 2.2).all()
    for motion in motions:
        phases = find_phases(motion.poses[:, :3, 3], motion.widths)
        assert (np.diff(phases) >= 0).all()
        assert set(phases) == set(Phase)


def test_an_open_hand_is_fully_open_and_a_holding_one_squeezes(rig):
    poses, widths = pick()
    narrow = np.minimum(widths, 0.065)
    motion = retarget(*perform(poses, narrow), rig)
    held = np.flatnonzero(np.isclose(widths, 0.04))[4:-4]
    assert motion.widths[0] == motion.widths[-1] == motion.commands[0] == OPEN
    np.testing.assert_allclose(motion.widths[held], 0.04, atol=0.003)
    assert (motion.commands[held] == 0).all()

    pushing = retarget(*perform(poses, narrow), rig, squeeze=False)
    np.testing.assert_array_equal(pushing.commands, motion.widths)


def test_a_closed_hand_stays_closed_and_keeps_its_direction(rig):
    poses, widths = pick()
    motion = retarget(*perform(poses, 0 * widths), rig)
    assert motion.commands.max() == 0
    assert (errors(motion, poses, 0 * widths) < (2.5, 5, 3)).all()


def test_a_hand_that_never_closes_never_grasps(rig):
    poses, widths = pick(OPEN)
    for seed in range(5):
        assert (retarget(*perform(poses, widths, seed), rig).commands == OPEN).all()


def test_two_grasps_of_different_widths_are_both_read(rig):
    poses, widths = map(np.concatenate, zip(pick(0.02), (v[::-1] for v in pick(0.06)), strict=True))
    motion = retarget(*perform(poses, widths), rig)
    for width in (0.02, 0.06):
        assert np.median(motion.widths[np.isclose(widths, width)]) == pytest.approx(
            width, abs=0.003
        )


def test_fingers_that_hover_half_closed_do_not_grip_yet(rig):
    poses, widths = pick(0.02)
    touch = np.argmax(np.isclose(widths, 0.02))
    widths[touch - 20 : touch] = widths[touch - 20 : touch].clip(0, 0.045)
    motion = retarget(*perform(poses, widths), rig)
    assert (motion.commands[: touch - 2] > 0.02).all()
    assert motion.commands[touch + 3] < 0.005


def test_a_steep_slant_near_the_table_and_a_wobble_become_upright(rig):
    poses, widths = pick()
    wobbling = [tilted(pose, 2 * np.sin(i / 3), "y") for i, pose in enumerate(poses)]
    motion = retarget(*perform(wobbling, widths, slant=np.radians([55, 0, 0])), rig)
    np.testing.assert_allclose(motion.poses[:, :3, 2], [(0, 0, -1)] * len(poses), atol=0.01)


@pytest.mark.parametrize("left", [False, True])
def test_a_grasp_from_the_side_is_told_at_any_simulated_slant(rig, left):
    poses, widths = pick(height=0.065, lean=70)
    motion = retarget(*perform(poses, widths, left=left, slant=np.radians([22, 0, 0])), rig)
    assert errors(motion, poses, widths)[1] < 3


def test_outliers_gaps_and_restless_fingers_do_little_harm(rig):
    poses, widths = pick()
    stamps, landmarks = perform(poses, widths)
    landmarks[:, 18:] += 0.02 * np.sin(2 * stamps)[:, None, None]
    landmarks[[12, 47]] += 0.15
    landmarks[5::9, 8, 2] -= 0.1
    landmarks[::4, 4] = landmarks[55:58] = np.nan
    motion = retarget(stamps, landmarks, rig)
    assert (errors(motion, poses, widths) < 3).all()
    assert np.abs(motion.poses - poses)[[12, 47], :3, 3].max() < 0.008


def test_the_gripper_rests_until_the_hand_comes_and_stays_off_the_table(rig):
    poses, widths = pick(height=-0.01)
    stamps, landmarks = perform(poses, widths)
    landmarks[:6] = np.nan
    motion = retarget(stamps + 1.8e9, landmarks, rig)
    assert (motion.poses[:6] == motion.poses[6]).all()
    lowest = min(map(lowest_point, motion.poses, motion.widths))
    assert lowest == pytest.approx(0.004)


def test_three_frames_are_enough_and_unusable_landmarks_are_refused(rig):
    stamps, landmarks = perform(*pick())
    assert np.isfinite(retarget(stamps[:3], landmarks[:3], rig).poses).all()
    for arguments, message in [
        ((stamps, landmarks * np.nan), "in 0 of"),
        ((stamps, landmarks * 1000), "in metres"),
        ((stamps[::-1], landmarks), "must rise"),
        ((stamps, landmarks[:, :20]), "must be"),
    ]:
        with pytest.raises(DataError, match=message):
            retarget(*arguments, rig)


def test_a_fast_hand_is_slowed_to_the_limits(rig):
    poses, widths = (values[::3] for values in pick(pour=100))
    stamps = 0.1 * np.arange(len(poses))
    shown, slowed = slow_down(stamps, Motion(poses, widths, widths), rig.limits)
    steps = np.array([separation(*pair) for pair in pairwise(slowed.poses)])
    assert (steps.max(axis=0) <= (0.025 + 1e-6, 0.16 + 1e-6)).all()
    assert np.abs(np.diff(slowed.widths)).max() <= 0.015 + 1e-6
    assert set(np.diff(shown)) == {0, 1}
    assert len(shown) < 3 * len(poses)
    np.testing.assert_allclose(slowed.poses[[0, -1]], poses[[0, -1]], atol=1e-9)


def test_a_slow_hand_at_30_hz_keeps_every_third_frame(rig):
    poses = np.array([pointing_down((0.4 + 0.002 * i, 0, 0.1), 0) for i in range(31)])
    widths, stamps = np.full(31, OPEN), np.arange(31) / 30 + 0.002 * np.sin(np.arange(31))
    shown, slowed = slow_down(stamps, Motion(poses, widths, widths), rig.limits)
    assert shown.tolist() == list(range(0, 31, 3))
    np.testing.assert_allclose(slowed.poses, poses[::3], atol=1e-12)
