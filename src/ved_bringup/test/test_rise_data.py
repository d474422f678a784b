"""RISE's folder layout, written from a known scene and brought back through `ved import`."""

import subprocess
import sys

import numpy as np

from benchmarks import rise_layout
from benchmarks.rise_layout import AUTHORS, BASE_FROM_CAMERA, BASE_FROM_TOOL
from ved_core.episode_folders import find_episodes
from ved_core.poses import make_pose
from ved_policy import load_policy
from ved_policy.training.demonstrations import cache_episodes, load_demonstration
from ved_policy.training.recipe import make_recipe


def write_task(folder, fixed, wrist, counts_per_metre):
    color, depth = np.full((720, 1280, 3), (255, 0, 0), np.uint8), np.zeros((720, 1280), np.uint16)
    depth[300:400, 600:700] = 0.8 * counts_per_metre
    rise_layout.write_task(folder, fixed, wrist, [(color, depth)] * 6, steps=4)


def check(folder):
    (episode,) = find_episodes(folder)
    np.testing.assert_allclose(
        episode.rig.camera.base_from_camera.matrix(), BASE_FROM_CAMERA, atol=1e-6
    )
    config = make_recipe("rise", episode.rig, "raw").cloud
    demo = load_demonstration(cache_episodes([episode], config)[0])
    np.testing.assert_allclose(demo.commands, [0, 0.019, 0.038, 0.057])
    np.testing.assert_allclose(demo.poses[3], make_pose((0.03, 0, 0)) @ BASE_FROM_TOOL, atol=1e-9)
    depths = (demo.scene(0)[:, :3] - BASE_FROM_CAMERA[:3, 3]) @ BASE_FROM_CAMERA[:3, 2]
    np.testing.assert_allclose(depths, 0.8, atol=1e-5)
    assert (demo.scene(0)[:, 3:] == (1, 0, 0)).all()


def test_the_authors_data_needs_no_options_and_trains_the_full_size_model(ved, tmp_path):
    write_task(tmp_path / "task", *AUTHORS, 1000)
    ved("import", "rise-data", tmp_path / "task", "--out", tmp_path / "out")
    check(tmp_path / "out")

    training = ("train", tmp_path / "out", "--out", tmp_path / "model", "--preset", "rise")
    assert "--embodiment raw" in ved(*training, status=2).stderr
    ved(*training, "--embodiment", "raw", "--steps", 2, "--batch-size", 4)
    assert len(load_policy(tmp_path / "model").predict([[0, 0, 0.8, 1, 0, 0]])) == 20


def test_another_labs_data_is_asked_for_what_it_does_not_hold(ved, tmp_path):
    write_task(tmp_path / "task", "f0172289", "1234", 4000)
    command = ["import", "rise-data", tmp_path / "task", "--out", tmp_path / "out"]
    answers = {
        "--intrinsics": (900, 900, 640, 360),
        "--wrist-from-tool": (0, 0.077, 0.2665, 0, 0, 0.5**0.5, 0.5**0.5),
    }
    for option, values in answers.items():
        assert option in ved(*command, status=2).stderr
        command += [option, *values]
    ved(*command)
    check(tmp_path / "out")


def test_a_checkpoint_is_imported_with_changed_constants(ved, reference_data, tmp_path):
    script = reference_data / "rise/make_checkpoint.py"
    subprocess.run([sys.executable, script, "1", tmp_path / "a.ckpt"], check=True)
    box = ("--action-box", -1, -1, 0, 1, 1, 2, "--max-width", 0.055)
    ved("import", "rise-checkpoint", tmp_path / "a.ckpt", "--out", tmp_path / "model", *box)
    expected = np.load(reference_data / "rise/expected_seed1.npz")
    chunk = load_policy(tmp_path / "model").predict(expected["points"], noise=expected["noise"])
    np.testing.assert_allclose(chunk.poses[:, :3, 3], 2 * expected["positions"], atol=2e-4)
    np.testing.assert_allclose(chunk.widths, expected["widths"] / 2, atol=1e-4)
