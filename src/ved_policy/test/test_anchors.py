import numpy as np
import pytest
import torch
from scipy.special import softmax

from ved_policy.network.actions import decode_actions
from ved_policy.network.inputs import prepare
from ved_policy.network.model import Network
from ved_policy.sparse.maps import coordinates_of
from ved_policy.training.recipe import make_recipe

RED = np.array([0.423, 0.117, 0.055, 1, 0, 0], np.float32)


@pytest.fixture
def recipe(rig):
    return make_recipe("lite", rig)


def grey_cloud(size, seed=0):
    positions = np.random.default_rng(seed).uniform((0.5, -0.2, 0), (0.7, 0, 0.1), (size, 3))
    return np.hstack([positions, np.full((size, 3), 0.5)]).astype(np.float32)


def test_each_voxel_lies_in_its_tokens_cell(recipe):
    batch = prepare([grey_cloud(500), grey_cloud(30, 1)], recipe.cloud, recipe.network)
    voxels, tokens = coordinates_of(batch.keys), batch.tokens()
    np.testing.assert_array_equal(batch.token_cells[tokens], voxels[:, 1:] // 8 * 8)
    np.testing.assert_array_equal(tokens >= batch.token_counts[0], voxels[:, 0] == 1)
    np.testing.assert_array_equal(batch.voxel_counts(), np.bincount(voxels[:, 0]))


def test_anchors_are_weighted_means_of_their_own_cloud(recipe, rig):
    network = Network(recipe.network).eval().requires_grad_(False)
    batch = prepare([grey_cloud(30), grey_cloud(500, 1)], recipe.cloud, recipe.network)
    encoding, anchors = network.encoder(batch), network.anchors
    scores = 3 * (
        anchors.of_voxel(encoding.voxels) + anchors.of_color(torch.tensor(batch.features[:, 3:]))
    )
    scores += anchors.of_token(encoding.tokens)[batch.tokens()]
    middle = np.add(rig.workspace.low, rig.workspace.high) / 2
    for cloud, described in enumerate(anchors(encoding, batch).numpy()):
        own = coordinates_of(batch.keys)[:, 0] == cloud
        expected = softmax(scores[own].numpy(), axis=0).T @ batch.features[own, :3]
        found = middle + described[:3] + described[3:27].reshape(8, 3) / 15
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_with_no_offset_the_gripper_goes_to_what_the_anchors_mark_but_not_under_the_floor(recipe):
    network = Network(recipe.network).eval().requires_grad_(False)
    network.anchors.of_color.weight[:] = torch.tensor([5.0, -5, 0])
    network.head.out.weight[:] = 0
    network.head.out.bias.view(20, -1)[:, :3] = 0
    batch = prepare([np.vstack([grey_cloud(200), RED])], recipe.cloud, recipe.network)
    values = network.head(network.readout(batch))[0].numpy()
    poses, _ = decode_actions(values, recipe.network.actions)
    np.testing.assert_allclose(poses[:, :3, 3], np.tile(RED[:3], (20, 1)), atol=1e-4)
    network.head.floor[:] = 0.9
    poses, _ = decode_actions(
        network.head(network.readout(batch))[0].numpy(), recipe.network.actions
    )
    np.testing.assert_allclose(poses[:, 2, 3], 0.09, atol=1e-4)
