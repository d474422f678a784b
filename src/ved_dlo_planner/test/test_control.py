import numpy as np

from ved_core.rope_rig import load_rope_rig
from ved_dlo_planner.control import aligned, drag_at_random, lead_and_follow
from ved_dlo_planner.features import state_features
from ved_dlo_planner.moves import MIN_DRAG, resting

RIG = load_rope_rig()
ROPE = np.stack([np.linspace(-0.3, 0.3, 16), np.full(16, 0.2)], axis=1)
# The left end is to go (0.09, 0.12), and the right one (0, -0.05).
SUBGOAL = ROPE + np.linspace((0.09, 0.12), (0, -0.05), 16)


def control(cans):
    moves = resting()
    lead_and_follow(RIG.rules(), ROPE, np.reshape(cans, (-1, 2)), SUBGOAL, moves, MIN_DRAG)
    return moves


def test_the_leader_takes_the_worst_keypoint_and_the_follower_the_farthest():
    np.testing.assert_allclose(control([]), [(0, 0.06, 0.08), (15, 0, -0.05)], atol=1e-6)


def test_the_leader_moves_along_the_rope_from_a_keypoint_by_a_can():
    assert control([(-0.33, 0.2)])[0, 0] == 2


def test_one_arm_acts_alone_when_the_other_can_grasp_nothing():
    moves = control([(x, 0.19) for x in (0.0, 0.1, 0.2, 0.3)])
    assert moves[:, 0].tolist() == [0, -1]


def test_random_control_picks_evenly_among_the_allowed_keypoints():
    rng, picks = np.random.default_rng(0), []
    for _ in range(1800):
        moves, draws = resting(), np.append(rng.random(2), 0.9)
        drag_at_random(
            RIG.rules(), ROPE, np.empty((0, 2)), ROPE - (0, 0.05), moves, MIN_DRAG, draws
        )
        picks.append(int(moves[0, 0]))
    # The left arm reaches to x = 0.035 at y = 0.2, which is nine keypoints.
    np.testing.assert_allclose(np.bincount(picks), np.full(9, 200), atol=50)


def test_a_subgoal_takes_the_ropes_length_and_direction():
    np.testing.assert_allclose(aligned((ROPE * (0.5, 1))[::-1], ROPE), ROPE, atol=1e-12)


def test_features_take_any_cans_in_any_order():
    cans = np.array([(0.1, 0.3), (-0.2, 0.1), (0.0, 0.26)])
    features = state_features(RIG, ROPE, cans)
    with_a_far_one = state_features(RIG, ROPE, np.vstack([cans[::-1], (5, 5)]))
    np.testing.assert_allclose(with_a_far_one, features, atol=1e-6)
    assert np.abs(state_features(RIG, ROPE, cans[:2]) - features).max() > 0.5
