import numpy as np
import pytest

from ved_core.rope import SIDES, Drag, RopeState
from ved_core.rope_rig import load_rope_rig
from ved_core.rope_rules import is_allowed, is_solved

RIG = load_rope_rig()
ROPE = np.stack([np.linspace(-0.3, 0.3, 16), np.full(16, 0.2)], axis=1)
NO_CANS = np.empty((0, 2))


def drag(keypoint, dx, dy):
    return Drag(keypoint, ROPE[keypoint], ROPE[keypoint] + (dx, dy))


def by_sampling(rules, state, action):
    """The least slack of any rule, over many instants and many points of the footprint."""
    times, slacks, paths = np.linspace(0, 1, 101)[:, None], [], {}
    for side, move in action.items():
        path = paths[side] = move.pick + times * (move.place - move.pick)
        radius = np.linalg.norm(path - rules.bases[SIDES.index(side)], axis=1)
        along = state.rope[min(move.keypoint + 1, 15)] - state.rope[max(move.keypoint - 1, 0)]
        across = np.array([-along[1], along[0]]) / np.linalg.norm(along)
        footprint = path[:1, None] + np.linspace(-1, 1, 21)[:, None] * rules.span * across
        slacks += [
            radius - rules.grasp.inner,
            rules.grasp.outer - radius,
            path - rules.grasp.low,
            rules.grasp.high - path,
            np.linalg.norm(footprint[:, :, None] - state.cans, axis=-1) - rules.grasp.can_distance,
            np.linalg.norm(path[:, None] - state.cans, axis=-1) - rules.grasp.can_distance,
            rules.max_drag - np.linalg.norm(move.place - move.pick),
        ]
    if len(paths) == 2:
        gap = paths["right"] - paths["left"]
        slacks += [np.linalg.norm(gap, axis=1) - rules.separation, gap[:, 0]]
    return min(np.min(slack) for slack in slacks)


@pytest.mark.parametrize("moving_arms", [False, True])
def test_the_rules_agree_with_dense_sampling(moving_arms):
    rules, rng, verdicts = RIG.rules(moving_arms=moving_arms), np.random.default_rng(0), []
    for _ in range(1500):
        angle, middle = rng.normal(0, 0.7), rng.normal((0, 0.17), 0.07)
        rope = middle + ROPE[:, :1] * (np.cos(angle), np.sin(angle))
        state = RopeState(rope, rng.uniform((-0.4, 0), (0.4, 0.4), (2, 2)))
        picks = {"left": rng.integers(0, 9), "right": rng.integers(7, 16)}
        action = {
            side: Drag(picks[side], rope[picks[side]], rope[picks[side]] + rng.normal(0, 0.05, 2))
            for side in (SIDES, SIDES[:1], SIDES[1:])[rng.integers(3)]
        }
        if abs(slack := by_sampling(rules, state, action)) > 1e-4:
            verdicts.append(slack > 0)
            assert is_allowed(rules, state, action) == (slack > 0)
    assert 100 < sum(verdicts) < len(verdicts) - 100


@pytest.mark.parametrize(
    "action",
    [
        {},
        {"left": drag(0, np.nan, 0)},
        {"left": drag(0, 0.101, 0)},
        {"left": Drag(0, ROPE[1], ROPE[2])},
        {"left": Drag(-16, ROPE[0], ROPE[1])},
        {"left": Drag(16, ROPE[0], ROPE[1])},
        {"right": drag(0, 0.05, 0)},
        {"left": drag(9, -0.02, -0.02), "right": drag(6, 0.02, -0.02)},
    ],
)
def test_a_malformed_action_is_refused(action):
    state = RopeState(ROPE, NO_CANS)
    assert is_allowed(RIG.rules(), state, {"left": drag(0, 0.1, 0), "right": drag(15, 0, 0.1)})
    assert not is_allowed(RIG.rules(), state, action)


def test_a_can_that_is_not_finite_forbids_every_drag():
    state = RopeState(ROPE, np.array([[np.nan, 0.5]]))
    assert not is_allowed(RIG.rules(), state, {"left": drag(0, 0.05, 0)})
    assert not is_solved(RIG.rules(), ROPE, state.cans)


def test_the_goal_needs_a_different_arm_for_each_end():
    rules = RIG.rules()
    assert is_solved(rules, ROPE, NO_CANS)
    assert is_solved(rules, ROPE[::-1].copy(), NO_CANS)
    assert not is_solved(rules, ROPE[:4].copy(), NO_CANS)
    assert is_solved(rules, ROPE, np.array([[0.3, 0.274]]))
    assert not is_solved(rules, ROPE, np.array([[0.3, 0.272]]))
