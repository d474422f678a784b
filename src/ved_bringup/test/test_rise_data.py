"""RISE's folder layout, written from a known scene and brought back through `ved import`."""

import json
import subprocess
import sys

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from ved_core.episodes import find_episodes
from ved_core.poses import make_pose
from ved_policy import load_policy
from ved_policy.training.demonstrations import cache_episodes, load_demonstration
from ved_policy.training.recipe import make_recipe

BASE_FROM_CAMERA, BASE_FROM_MARKER, BASE_FROM_TOOL = make_pose(
    [(1, 0.1, 0.6), (0.5, 0, 0), (0.4, 0.1, 0.3)], Rotation.random(3, 1).as_matrix()
)
AUTHORS = ("750612070851", "043322070878")
WRIST_FROM_TOOL = make_pose((0, 0.077, 0.2665), [[0, -1, 0], [1, 0, 0], [0, 0, 1]])


def tcp(pose):
    return np.array([*pose[:3, 3], *np.roll(Rotation.from_matrix(pose[:3, :3]).as_quat(), 1)])


def write_task(folder, fixed, wrist, counts_per_metre):
    inverse = np.linalg.inv
    markers = {
        fixed: (inverse(BASE_FROM_CAMERA) @ BASE_FROM_MARKER)[None],
        wrist: WRIST_FROM_TOOL @ inverse(BASE_FROM_TOOL) @ BASE_FROM_MARKER,
    }
    (folder / "calib/17").mkdir(parents=True)
    np.save(folder / "calib/17/extrinsics.npy", markers)
    np.save(folder / "calib/17/tcp.npy", tcp(BASE_FROM_TOOL))
    episode = folder / "train/scene_0001"
    for kind in ("color", "depth", "tcp", "gripper_command"):
        (episode / f"cam_{fixed}" / kind).mkdir(parents=True)
    (episode / "timestamp.txt").write_text("17\r\n")
    (episode / "metadata.json").write_text(json.dumps({"finish_time": 1700000002100}))
    for step in range(6):
        camera, name = episode / f"cam_{fixed}", 1700000000000 + 700 * step
        cv2.imwrite(
            str(camera / f"color/{name}.png"), np.full((720, 1280, 3), (0, 0, 255), np.uint8)
        )
        depth = np.zeros((720, 1280), np.uint16)
        depth[300:400, 600:700] = 0.8 * counts_per_metre
        cv2.imwrite(str(camera / f"depth/{name}.png"), depth)
        np.save(
            camera / f"tcp/{name}.npy", [*tcp(make_pose((0.01 * step, 0, 0)) @ BASE_FROM_TOOL), 9]
        )
        np.save(camera / f"gripper_command/{name}.npy", [200 * step, 0])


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
