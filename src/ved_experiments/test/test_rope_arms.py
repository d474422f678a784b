"""The rope cell in PyBullet, with moving arms."""

from contextlib import suppress

import numpy as np
import pytest

from ved_core.errors import UnsafeMotion
from ved_core.frames import ArmCommand, ArmState
from ved_core.poses import pointing_down
from ved_core.rope import RopeState
from ved_core.rope_rig import load_rope_rig
from ved_dlo_planner.planner_file import SHIPPED
from ved_experiments.rope.pybullet_world import RopeRollout, RopeTrial
from ved_robot.clearance import robot_hull
from ved_robot.guard import Guard
from ved_robot.kinematics import Kinematics
from ved_robot.partner import Partner
from ved_sim.rope.referee import Referee

RIG = load_rope_rig()
START = RopeState(np.linspace((-0.24, 0.15), (0.3, 0.41), 16), np.array([[0.0, 0.5], [0.45, 0.1]]))
KINEMATICS = {side: Kinematics(arm) for side, arm in RIG.arms.items()}


@pytest.fixture(scope="module")
def rollout():
    return RopeRollout(RopeTrial(RIG, "search", SHIPPED))


def test_the_fingers_bring_each_end_within_an_arms_reach(rollout):
    outcome = rollout.run(0, START)
    assert (outcome.success, outcome.collisions) == (True, 0)
    reach = np.linalg.norm(outcome.states[-1][[0, -1]] - [(-0.3, -0.1), (0.3, -0.1)], axis=1)
    assert ((reach >= 0.15) & (reach <= 0.45)).all()
    for before, after, action in zip(
        outcome.states, outcome.states[1:], outcome.actions, strict=False
    ):
        for drag in action.values():
            held = np.linalg.norm(before - drag.pick, axis=1).argmin()
            assert np.linalg.norm(after[held] - drag.place) < 0.015


def test_a_wrong_calibration_is_a_missed_grasp_and_the_rope_stays(rollout, monkeypatch):
    see = rollout._look

    def misled():
        sighting = see()
        sighting.state.rope[:, 1] += 0.06
        return sighting

    monkeypatch.setattr(rollout, "_look", misled)
    outcome = rollout.run(0, START)
    assert "missed the rope" in outcome.cause
    np.testing.assert_allclose(outcome.states[-1], START.rope, atol=0.002)


@pytest.mark.parametrize("guarded", [True, False])
def test_arms_sent_to_one_place_touch_unless_each_guard_knows_the_other(guarded):
    sides = {"left": "right", "right": "left"}
    partners = {side: Partner(RIG.with_one_arm(side), RIG.arms[sides[side]]) for side in sides}
    guards = {
        side: Guard(RIG.with_one_arm(side), KINEMATICS[side], partners[side] if guarded else None)
        for side in sides
    }
    states = {side: ArmState(0, np.array(arm.home), 0.03, 0) for side, arm in RIG.arms.items()}
    referee, seen = Referee(RIG), set()
    with suppress(UnsafeMotion):
        for x, y in [(0.3, 0.25)] * 40 + [(0, 0.2)] * 40:
            for side, state in dict(states).items():
                partners[side].state = states[sides[side]]
                target = pointing_down((x if side == "right" else -x, y, 0.16), 0)
                command = guards[side].step(
                    state, ArmCommand(state.joints, 0.03), target, 0.03, 0.05
                )
                states[side] = ArmState(0, command.joints, 0.03, 0)
            seen.add(referee.collision(states))
    assert seen == ({""} if guarded else {"", "The arms touched."})
    assert any("mm apart" in guard.fault for guard in guards.values()) == guarded


def test_the_planners_gap_to_a_can_agrees_with_pybullet():
    kinematics, referee, rng = KINEMATICS["left"], Referee(RIG), np.random.default_rng(0)
    joints = kinematics.solve(
        pointing_down((-0.3, 0.25, 0.002), 0.4), np.array([1.2, -1.2, 1.5, -2, -1.6, 0])
    )
    states = {side: ArmState(0, np.array(arm.home), 0.03, 0) for side, arm in RIG.arms.items()}
    states["left"], verdicts = ArmState(0, joints, 0.03, 0), set()
    for centre in rng.uniform((-0.42, 0.13), (-0.18, 0.37), (150, 1, 2)):
        links = kinematics.link_poses(joints, 0.03)
        gap = robot_hull(RIG.left).gap_to_cylinders(links, centre, 0.033, 0.12)
        referee.place_cans(centre)
        if gap == 0 or gap >= 0.004:
            verdicts.add((gap == 0, bool(referee.collision(states))))
    assert verdicts == {(True, True), (False, False)}
