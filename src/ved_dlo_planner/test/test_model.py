import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize

from ved_core.errors import DataError
from ved_core.rope import Drag, RopeState
from ved_core.rope_rig import load_rope_rig
from ved_core.rope_scenes import draw_scene
from ved_dlo_planner.model import achievable, simulate
from ved_experiments.rope.physical import physical_fault

RIG = load_rope_rig()
POINT, ARMS = RIG.rules(), RIG.rules(moving_arms=True)
STRAIGHT = RopeState(
    np.stack([np.linspace(-0.3, 0.3, 16), np.full(16, 0.2)], axis=1), np.empty((0, 2))
)
# An arc that is 0.51 m from end to end, with its middle 0.13 m nearer the arms.
_ARC = np.cumsum(np.append(0, 0.04 * np.exp(1j * np.linspace(-0.9, 0.9, 15)))) - 0.255 + 0.25j
SLACK = RopeState(np.stack([_ARC.real, _ARC.imag], axis=1), STRAIGHT.cans)


def drags(state, **moves):
    return {
        side: Drag(keypoint, state.rope[keypoint], state.rope[keypoint] + (dx, dy))
        for side, (keypoint, dx, dy) in moves.items()
    }


def headings(rope):
    return np.unwrap(np.angle(np.diff(rope @ (1, 1j))))


moves = st.tuples(st.integers(0, 15), st.floats(-0.1, 0.1), st.floats(-0.1, 0.1))
actions = st.dictionaries(st.sampled_from(["left", "right"]), moves, min_size=1)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 2**32),
    length=st.sampled_from([0.2, 0.6, 0.7]),
    cans=st.integers(0, 10),
    rules=st.sampled_from([POINT, ARMS]),
    sequence=st.lists(actions, min_size=1, max_size=8),
)
def test_the_rope_stays_physical_under_any_drags(seed, length, cans, rules, sequence):
    rig = RIG.replace(rope=RIG.rope.replace(length=length), cans={"count": cans})
    state = draw_scene(rig, np.random.default_rng(seed))
    # Each action twice, which presses the rope on into whatever it has met.
    for action in np.repeat(sequence, 2):
        before, state = state, simulate(rules, state, drags(state, **action))
        assert physical_fault(rig, before, state) == ""
    links = np.linalg.norm(np.diff(state.rope, axis=0), axis=1)
    np.testing.assert_allclose(links, length / 15, atol=1e-5)
    assert np.abs(np.diff(headings(state.rope))).max() <= rig.rope.max_bend + 1e-4


def test_a_straight_rope_follows_a_pull_along_it():
    after = simulate(POINT, STRAIGHT, drags(STRAIGHT, right=(15, 0.1, 0)))
    np.testing.assert_allclose(after.rope, np.add(STRAIGHT.rope, (0.1, 0)), atol=1e-5)


def test_a_drag_matches_a_general_optimiser_of_friction_work():
    def shape(angles, end):
        links = 0.04 * np.stack([np.cos(angles), np.sin(angles)], axis=1)
        return end + np.vstack([(0, 0), np.cumsum(links, axis=0)])

    angles, move, steps = np.linspace(-0.8, 1.2, 15), np.array([-0.03, 0.07]), 16
    start = RopeState(rope := shape(angles, (0, 0.2)), STRAIGHT.cans)
    limits = {"type": "ineq", "fun": lambda a: RIG.rope.max_bend**2 - np.diff(a) ** 2}
    for _ in range(steps):
        end = rope[0] + move / steps

        def work(angles, end=end, rope=rope):
            return 100 * np.sqrt(((shape(angles, end) - rope) ** 2).sum(axis=1) + 1e-9).sum()

        angles = minimize(work, angles, method="SLSQP", constraints=limits).x
        rope = shape(angles, end)
    ours = simulate(POINT, start, drags(start, left=(0, *move))).rope
    assert np.linalg.norm(ours - rope, axis=1).max() < 0.008


def test_one_arm_never_jams_on_an_empty_table():
    rng = np.random.default_rng(1)
    for _ in range(200):
        state = RopeState(draw_scene(RIG, rng).rope, STRAIGHT.cans)
        angle, keypoint = rng.uniform(0, 2 * np.pi), rng.integers(16)
        action = drags(state, left=(keypoint, 0.1 * np.cos(angle), 0.1 * np.sin(angle)))
        reached = simulate(POINT, state, action).rope[keypoint]
        np.testing.assert_allclose(reached, action["left"].place, atol=1e-4)


def test_a_can_holds_back_a_rope_that_is_dragged_past_it():
    can, action = np.array([[0.0, 0.25]]), drags(STRAIGHT, left=(7, 0.0, 0.1))
    assert simulate(POINT, STRAIGHT, action).rope[7, 1] == pytest.approx(0.3, abs=1e-4)
    stopped = simulate(POINT, RopeState(STRAIGHT.rope, can), action).rope
    assert np.linalg.norm(stopped[7] - can[0]) == pytest.approx(0.038, abs=0.003)
    assert stopped[7, 1] < 0.25


def test_fingers_straighten_the_joint_that_a_point_lets_bend():
    action = drags(STRAIGHT, left=(5, 0.0, 0.08))
    bends = [
        np.diff(headings(simulate(rules, STRAIGHT, action).rope))[4] for rules in (ARMS, POINT)
    ]
    assert abs(bends[0]) < 0.01
    assert abs(bends[1]) > 0.4


def test_real_arms_stop_before_the_rope_is_taut():
    shortened = achievable(ARMS, SLACK, drags(SLACK, left=(0, -0.1, 0), right=(15, 0.1, 0)))
    assert 0.52 < shortened["right"].place[0] - shortened["left"].place[0] < 0.96 * 0.6
    assert achievable(ARMS, STRAIGHT, drags(STRAIGHT, left=(0, -0.1, 0), right=(15, 0.1, 0))) == {}


def test_a_noisy_rope_is_repaired_where_it_lies():
    rng = np.random.default_rng(2)
    for _ in range(100):
        true = draw_scene(RIG, rng)
        # The can is seen 7 mm nearer than the rope allows.
        outward = (true.rope[8] - true.rope[6])[::-1] * (1, -1)
        can = true.rope[7] + 0.031 * outward / np.linalg.norm(outward)
        seen = RopeState(true.rope + rng.normal(0, 0.002, (16, 2)), can[None])
        repaired = simulate(ARMS, seen, {})
        assert physical_fault(RIG, true, repaired) == ""
        assert np.linalg.norm(repaired.rope - true.rope, axis=1).mean() < 0.008


def test_bad_input_is_refused_before_compiled_code_sees_it():
    with pytest.raises(DataError, match="keypoint"):
        simulate(POINT, STRAIGHT, {"left": Drag(16, np.zeros(2), np.ones(2))})
    with pytest.raises(DataError, match="finite"):
        simulate(POINT, STRAIGHT, drags(STRAIGHT, left=(0, np.nan, 0)))
