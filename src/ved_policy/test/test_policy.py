import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from ved_core.errors import ConfigError, DataError
from ved_core.poses import HALF_TURN, make_pose, transform
from ved_perception.canonicalize import Canonicalizer
from ved_policy import load_policy
from ved_policy.network.actions import decode_actions, encode_actions
from ved_policy.network.config import ActionConfig
from ved_policy.network.inputs import prepare
from ved_policy.shipped import find_model


@pytest.fixture(scope="module")
def policy():
    return load_policy("rotate_plate")


@pytest.fixture(scope="module")
def cloud(policy, sim, rig):
    """A canonical cloud in the base frame."""
    sim.reset(0, 0)
    return Canonicalizer(policy.card.cloud, rig)(sim.observe())


@pytest.fixture(scope="module")
def points(cloud, rig):
    return transform(np.linalg.inv(rig.camera.base_from_camera.matrix()), cloud)


@pytest.mark.parametrize("rotation", ["rows", "axes"])
def test_actions_survive_encoding(rotation, rig):
    config = ActionConfig(box=rig.workspace, max_width=0.085, rotation=rotation)
    poses = make_pose(np.full((30, 3), 0.3), Rotation.random(30, 0).as_matrix())
    widths = np.linspace(0, 0.085, 30)
    decoded, decoded_widths = decode_actions(encode_actions(poses, widths, config), config)
    if rotation == "axes":
        twins = np.sum(decoded[:, :3, 0] * poses[:, :3, 0], axis=1) < 0
        decoded[twins] = decoded[twins] @ HALF_TURN
    np.testing.assert_allclose(decoded, poses, atol=1e-5)
    np.testing.assert_allclose(decoded_widths, widths, atol=1e-6)


def test_predict_gives_the_graphs_chunk_in_the_cameras_frame(policy, cloud, points, rig):
    chunk = policy.predict(points)
    assert (chunk.poses.shape, chunk.widths.shape) == ((20, 4, 4), (20,))
    in_base = rig.camera.base_from_camera.matrix() @ chunk.poses
    np.testing.assert_allclose(
        in_base[:, :3, 2:], policy.act(cloud, 0, rig).poses[:, :3, 2:], atol=2e-3
    )
    assert np.linalg.norm(in_base[0, :3, 3] - (0.36, 0, 0.18)) < 0.03


def test_a_model_survives_a_recalibration(policy, points, rig):
    old_from_new = make_pose((0.05, 0, 0.02), Rotation.from_euler("y", 0.2).as_matrix())
    moved = policy.predict(
        transform(np.linalg.inv(old_from_new), points),
        base_from_camera=rig.camera.base_from_camera.matrix() @ old_from_new,
    )
    expected = policy.predict(points).poses[:, :, 3]
    np.testing.assert_allclose((old_from_new @ moved.poses)[:, :, 3], expected, atol=2e-3)


def test_a_clouds_readout_does_not_depend_on_its_batch_or_order(policy, cloud):
    def readout(*clouds):
        with torch.no_grad():
            return policy.network.readout(prepare(clouds, policy.card.cloud, policy.network.config))

    together = readout(cloud[:40], cloud[::-1])
    torch.testing.assert_close(
        together, torch.cat([readout(cloud[:40]), readout(cloud)]), atol=1e-4, rtol=0
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda p: p[:, :3], r"\(N, 6\)"),
        (lambda p: p * np.nan, "not finite"),
        (lambda p: p * (1, 1, 1, 255, 255, 255), r"0\.\.1"),
        (lambda p: p * (1000, 1000, 1000, 1, 1, 1), "leaves no points"),
        (lambda p: p[:0], "leaves no points"),
    ],
)
def test_bad_points_are_refused(change, cause, policy, points):
    with pytest.raises(DataError, match=cause):
        policy.predict(change(points))


@pytest.mark.parametrize("size", [0, 100, 1_000_000])
def test_a_truncated_model_is_refused(size, tmp_path):
    (tmp_path / "model").write_bytes(find_model("rotate_plate").read_bytes()[:size])
    with pytest.raises(DataError, match="truncated"):
        load_policy(tmp_path / "model")


def test_an_unknown_model_lists_the_shipped_ones():
    with pytest.raises(ConfigError, match="rotate_plate"):
        load_policy("rotate_plates")
