import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from ved_core.episode_folders import find_episodes
from ved_core.seeds import Stream
from ved_policy.training.batches import Batches
from ved_policy.training.decorrelation import Decorrelator
from ved_policy.training.demonstrations import cache_episodes, load_demonstration
from ved_policy.training.recipe import Decorrelation, make_recipe


@pytest.fixture(scope="module")
def demo(demonstrations, rig):
    config = make_recipe("lite", rig).cloud
    return load_demonstration(cache_episodes(find_episodes(demonstrations)[:1], config)[0])


@pytest.fixture(scope="module")
def decorrelator(demo, rig):
    return Decorrelator(demo, rig, Decorrelation())


def angles(first, second):
    return Rotation.from_matrix(
        first[..., :3, :3] @ second[..., :3, :3].swapaxes(-1, -2)
    ).magnitude()


def test_only_free_steps_are_eligible(demo, decorrelator):
    eligible = np.array([decorrelator.is_eligible(step) for step in range(len(demo))])
    first_closing = np.argmax(demo.widths < 0.08)
    assert eligible[: first_closing - 1].all()
    assert not eligible[demo.widths < 0.075].any()
    assert eligible[-1]


def test_detours_keep_the_papers_limits_and_clear_the_real_dish(demo, decorrelator, sim, rig):
    # The simulator, which the augmentation never sees, is the judge of collisions.
    sim.reset(0, 0, stream=Stream.DEMONSTRATION)
    rng, pre_grasp = np.random.default_rng(0), int(np.argmax(demo.widths < 0.08)) - 2
    detours = [detour for _ in range(60) if (detour := decorrelator.detour(pre_grasp, rng))]
    collisions = 0
    for detour in detours:
        path = np.concatenate([[detour.pose], detour.recovery])
        assert angles(detour.pose, demo.poses[pre_grasp]) <= np.radians(60)
        assert np.linalg.norm(np.diff(path[:, :3, 3], axis=0), axis=1).max() <= 0.02 + 1e-9
        assert angles(path[1:], path[:-1]).max() <= 0.15 + 1e-9
        assert rig.workspace.contains(path[:, :3, 3]).all()
        np.testing.assert_allclose(path[-1], demo.poses[pre_grasp], atol=1e-9)
        for pose in path:
            sim.world.arms[""].place(sim.kinematics.solve(pose, np.array(rig.arm.home)))
            collisions += not all(sim.world.is_clear_of(name, 0) for name in ("dish", "table"))
    assert len(detours) > 50
    assert collisions == 0


def test_the_shadow_moves_with_the_cer(demo, decorrelator):
    rng = np.random.default_rng(0)
    sizes = [len(detour.scene) for _ in range(100) if (detour := decorrelator.detour(12, rng))]
    assert max(sizes) >= len(demo.scene(0))
    assert min(sizes) < 0.7 * max(sizes)


@pytest.mark.parametrize(("decorrelate", "share"), [(True, 0.5), (False, 0)])
def test_half_of_the_eligible_samples_are_moved(decorrelate, share, demo, rig):
    recipe = make_recipe("lite", rig, decorrelate=decorrelate)
    batches = Batches([demo], rig, recipe.replace(jitter={"shift": (0, 0, 0)}))
    rng = np.random.default_rng(0)
    samples = [batches.sample(0, 5, rng) for _ in range(400)]
    moved = [not np.allclose(sample.poses, demo.poses[6:26]) for sample in samples]
    assert np.mean(moved) == pytest.approx(share, abs=0.08)
    for sample in samples:
        # The CER's middle is about 4 cm behind the fingertips, and the first pose is one step on.
        cer = sample.cloud[~sample.cloud[:, 3:].any(axis=1), :3].mean(axis=0)
        assert np.linalg.norm(cer - sample.poses[0][:3] @ (0, 0, -0.045, 1)) < 0.04


def test_detours_from_other_steps_reach_further_and_turn_the_short_way(demo, decorrelator, rig):
    def largest_turn(decorrelator):
        rng = np.random.default_rng(0)
        detours = [detour for _ in range(150) if (detour := decorrelator.detour(0, rng))]
        for detour in detours:
            turn = angles(detour.pose, demo.poses[0])
            assert turn <= angles(detour.pose @ np.diag([-1, -1, 1, 1]), demo.poses[0])
            np.testing.assert_allclose(detour.recovery[-1], demo.poses[0], atol=1e-9)
        return max(angles(detour.pose, demo.poses[0]) for detour in detours)

    further = Decorrelator(demo, rig, Decorrelation(from_other_steps=1))
    assert largest_turn(decorrelator) <= np.radians(60) < largest_turn(further)


def test_a_half_turned_dish_is_grasped_again(demo, rig):
    decorrelator, rng = (
        Decorrelator(demo, rig, Decorrelation(regrasp=True)),
        np.random.default_rng(0),
    )
    held = np.flatnonzero(demo.widths < 0.01)
    assert not decorrelator.is_eligible(held[-1])
    detour = decorrelator.detour(step := held[len(held) // 3], rng)
    assert detour.width > 0.08
    closing = detour.commands < 0.08
    np.testing.assert_allclose(detour.recovery[closing] - demo.poses[step], 0, atol=1e-9)
    assert not closing[0]
    assert detour.commands[-1] < 0.005
