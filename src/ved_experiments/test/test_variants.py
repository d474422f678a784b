import numpy as np
import pytest
import trimesh
from scipy.spatial import KDTree

from ved_core.cloud_config import Cer, CloudConfig
from ved_core.errors import ConfigError, DataError
from ved_core.model_file import read_card, write_model
from ved_core.poses import make_pose, pointing_down, transform
from ved_core.rig import load_rig
from ved_perception.canonicalize import Canonicalizer, append_cer
from ved_perception.cer import cer_points
from ved_perception.templates import read_template
from ved_policy.training.recipe import make_recipe
from ved_sim.simulation import Start

NOTHING = np.empty((0, 6), np.float32)


def bounds(points):
    return [points[:, :3].min(axis=0), points[:, :3].max(axis=0)]


@pytest.mark.parametrize(
    ("shape", "expected"),
    [("point", [[-5, -5, -5], [5, 5, 5]]), ("axes", [[-5, -5, -70], [50, 30, 5]])],
)
def test_coarse_shapes_have_their_size_and_hide_the_width(shape, expected):
    shut, wide = (cer_points(np.eye(4), width, 0.001, Cer(shape=shape)) for width in (0, 0.08))
    np.testing.assert_allclose(np.multiply(bounds(shut), 1000), expected, atol=1)
    np.testing.assert_array_equal(shut, wide)
    assert not shut[:, 3:].any()


def test_the_oracle_draws_what_the_camera_sees_of_the_robot(sim, rig):
    config = make_recipe("lite", rig, cer=Cer.named("robot", rig)).cloud
    sim.reset(0, 0, Start.NOVEL)
    seen = sim.observe()
    raw = Canonicalizer(config.without_cer(), rig, mask=False)(seen)
    drawn = append_cer(NOTHING, seen.gripper.pose, seen.gripper.width, config)
    assert len(drawn) > 200
    assert np.mean(KDTree(raw[:, :3]).query(drawn[:, :3])[0] < 0.015) > 0.9
    assert np.mean(KDTree(drawn[:, :3]).query(raw[raw[:, 2] > 0.05, :3])[0] < 0.015) > 0.6

    # Training shifts the whole sample, and the robot's base with it.
    moved = make_pose((0.05, -0.03, 0))
    shifted = append_cer(NOTHING, moved @ seen.gripper.pose, seen.gripper.width, config, moved)
    np.testing.assert_allclose(bounds(shifted), bounds(transform(moved, drawn)), atol=1e-3)


def test_out_of_reach_the_oracle_is_the_gripper_alone():
    rig = load_rig("simulated_ur3e")
    config = make_recipe("lite", rig, cer=Cer.named("robot", rig)).cloud
    low, high = bounds(append_cer(NOTHING, pointing_down((0.72, 0.1, 0.02), 0), 0.08, config))
    np.testing.assert_allclose((low + high) / 2, (0.72, 0.1, 0.1), atol=0.02)


@pytest.mark.parametrize("suffix", ["stl", "obj", "ply", "glb", "npy"])
def test_a_template_travels_in_the_model_and_its_fingers_open(suffix, rig, tmp_path):
    box, path = (
        trimesh.creation.box(bounds=[(0, -0.01, -0.1), (0.02, 0.01, 0)]),
        tmp_path / f"a.{suffix}",
    )
    if suffix == "npy":
        np.save(path, trimesh.sample.sample_surface(box, 5000, seed=0)[0])
    else:
        box.export(path)
    cer = Cer(shape="template", finger=read_template(path, 0.01))
    write_model(tmp_path / "model", make_recipe("lite", rig, cer=cer).card(rig), {})
    path.unlink()
    cloud = append_cer(NOTHING, np.eye(4), 0.06, read_card(tmp_path / "model").cloud)
    np.testing.assert_allclose(bounds(cloud), [(-0.05, -0.01, -0.1), (0.05, 0.01, 0)], atol=0.004)
    assert np.abs(cloud[:, 0]).min() == pytest.approx(0.03, abs=0.004)
    assert len(cloud) > 80


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        ([[0, 0, 0], [10, 10, -60]], "millimetres"),
        ([[0, 0, 0], [1e-5, 0, 6e-5]], "mm across"),
        ([[0, 0, np.nan]], "not finite"),
        ([0, 0, 0.1], r"\(N, 3\)"),
        ([["a", "b", "c"]], "not a readable"),
    ],
)
def test_a_wrong_template_is_named(points, cause, tmp_path):
    np.save(tmp_path / "tool.npy", points)
    with pytest.raises(DataError, match=cause):
        read_template(tmp_path / "tool.npy", 0.01)


@pytest.mark.parametrize("suffix", ["stl", "obj", "ply", "off", "glb", "npy"])
def test_a_file_that_is_no_shape_is_named(suffix, tmp_path):
    (path := tmp_path / f"tool.{suffix}").write_text("a suction cup")
    with pytest.raises(DataError, match=r"tool\."):
        read_template(path, 0.01)


def test_variants_share_a_scene_only_if_they_share_the_mask(rig):
    def scene(embodiment, **options):
        return make_recipe("lite", rig, embodiment, **options).cloud.without_cer()

    assert scene("raw") == scene("cer") != scene("mask") == scene("mask+cer", cer=Cer(shape="axes"))
    with pytest.raises(ConfigError, match="have no CER"):
        scene("mask", cer=Cer(shape="axes"))


def test_settings_from_before_the_shapes_mean_the_gripper(rig):
    config = CloudConfig.parse({"frame": "base", "crop": rig.workspace, "voxel_size": 0.01}, "")
    assert config.cer.shape == "gripper"


def test_the_moved_camera_is_5_cm_away(rig):
    moved = load_rig("simulated_moved_camera")
    shift = moved.camera.base_from_camera.matrix() - rig.camera.base_from_camera.matrix()
    assert np.linalg.norm(shift) == pytest.approx(0.05)
    assert moved.replace(camera=rig.camera) == rig
