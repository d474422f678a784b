from dataclasses import replace

import numpy as np
import pytest
import torch

from ved_core.episode_folders import find_episodes
from ved_core.errors import ConfigError
from ved_core.frames import Frame, Intrinsics
from ved_core.model_file import read_tensors
from ved_policy import load_policy
from ved_policy.baselines.batches import ImageBatches, shifted
from ved_policy.baselines.images import cache_footage, load_footage, shrink
from ved_policy.baselines.network import BaselineNetwork
from ved_policy.baselines.policy import ImagePolicy
from ved_policy.baselines.recipe import BASELINES, baseline_recipe
from ved_policy.training import trainer
from ved_policy.training.optimization import Optimization


@pytest.fixture(scope="module")
def episodes(demonstrations):
    return find_episodes(demonstrations)[:1]


@pytest.fixture(scope="module")
def footage(episodes):
    return load_footage(cache_footage(episodes, (128, 96), 1)[0])


def frame_of(value, stamp):
    color, depth = np.full((48, 64, 3), value, np.uint8), np.zeros((48, 64), np.uint16)
    return Frame(stamp, color, depth, Intrinsics(64, 48, 1, 1, 0, 0))


@pytest.mark.parametrize("preset", BASELINES)
def test_training_lowers_the_loss_and_gives_a_model_file(preset, episodes, rig, tmp_path):
    losses = {}
    for steps in (1, 40):
        recipe = baseline_recipe(preset, rig, steps=steps, batch_size=2)
        losses[steps] = trainer.train(episodes, recipe, tmp_path / "model", 1).loss
    assert losses[40] < 0.8 * losses[1]
    assert ImagePolicy.load(tmp_path / "model").act(frame_of(0, 0)).poses.shape == (20, 4, 4)
    with pytest.raises(ConfigError, match="image baseline"):
        load_policy(tmp_path / "model")


def test_an_interrupted_run_resumes_exactly(episodes, rig, tmp_path, monkeypatch):
    recipe, step = baseline_recipe("act", rig, steps=4, batch_size=2), Optimization.step
    trainer.train(episodes, recipe, tmp_path / "whole", 1)
    with monkeypatch.context() as patch:
        patch.setattr(trainer, "FIRST_CHECKPOINT", 2)
        patch.setattr(Optimization, "step", lambda self, b, n: step(self, b, n) if n < 3 else 1 / 0)
        with pytest.raises(ZeroDivisionError):
            trainer.train(episodes, recipe, tmp_path / "resumed", 1)
    assert trainer.train(episodes, recipe, tmp_path / "resumed", 1).resumed_at >= 2
    np.testing.assert_equal(read_tensors(tmp_path / "resumed"), read_tensors(tmp_path / "whole"))


def test_a_shifted_image_shows_the_dish_where_the_simulator_would(sim, footage):
    def tab(image):
        redness = (image[..., 0].astype(float) - 2.0 * image[..., 1]).clip(0)
        return (np.indices(redness.shape) * redness).sum(axis=(1, 2)) / redness.sum()

    sim.reset(0, 1)
    before, poses = shrink(sim.capture().color, (128, 96)), sim.world.scene_state()
    poses[-1, :2, 3] += (0.04, -0.03)
    sim.world.restore_scene(poses)
    after = shrink(sim.capture().color, (128, 96))
    assert np.linalg.norm(tab(after) - tab(before)) > 4
    warped = shifted(before, footage.pixel_from_table, 0.04, -0.03)
    np.testing.assert_allclose(tab(warped), tab(after), atol=0.6)


def test_ranks_share_out_the_same_samples(footage, rig):
    recipe = baseline_recipe("bc-rnn", rig, batch_size=4)
    whole, second = ImageBatches([footage], recipe)[3], ImageBatches([footage], recipe, 1, 2)[3]
    np.testing.assert_equal(vars(second), {name: a[1::2] for name, a in vars(whole).items()})


def test_bc_rnn_remembers_the_same_however_often_it_is_asked(rig):
    recipe = baseline_recipe("bc-rnn", rig)
    torch.manual_seed(0)
    policy = ImagePolicy(recipe.card(rig), BaselineNetwork(recipe.network))
    frames = [frame_of(10 * step, 1000 + 0.1 * step) for step in range(25)]

    def last_answer(shown):
        policy.reset()
        return [policy.act(frame) for frame in shown][-1].poses

    alone = last_answer(frames[-1:])
    np.testing.assert_array_equal(last_answer(frames), last_answer(frames[::8]))
    assert not np.array_equal(last_answer(frames), alone)
    # A new episode starts long after the last, or before it.
    for stamp in (2000.0, 0.0):
        np.testing.assert_array_equal(
            last_answer([*frames, replace(frames[-1], stamp=stamp)]), alone
        )
