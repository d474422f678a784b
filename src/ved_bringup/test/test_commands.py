import json
import time
from dataclasses import replace

import cv2
import numpy as np
import psutil
import pytest
import trimesh
from scipy.ndimage import distance_transform_edt
from scipy.spatial import KDTree

from ved_core.config import Box
from ved_core.model_file import read_card, read_tensors
from ved_perception.image_files import read_camera, read_frame
from ved_perception.voxels import frame_to_rise_voxels
from ved_policy.shipped import find_model

POSE = (-0.2, 0.1, 0.4, 0, 0, 0, 1)


def canonicalize(ved, files, out, *more, pose=POSE, status=0):
    options = [word for name, path in files.items() for word in (f"--{name}", path)]
    return ved(
        "canonicalize",
        *options,
        "--pose",
        *pose,
        "--width",
        0.04,
        "--out",
        out,
        *more,
        status=status,
    )


@pytest.mark.parametrize("number", [0, 1])
def test_real_frames_lose_the_arm_and_agree_with_open3d(number, ved, xarm, tmp_path):
    peer = pytest.importorskip("benchmarks.open3d_peer", exc_type=ImportError)
    files, crop = xarm[number], Box(low=(-1, -1, 0), high=(1, 1, 1.6))
    canonicalize(ved, files, tmp_path / "cloud.npy", "--crop", *crop.low, *crop.high)
    cloud = np.load(tmp_path / "cloud.npy")
    is_cer = np.linalg.norm(cloud[:, :3] - POSE[:3], axis=1) < 0.1
    scene = cloud[~is_cer]
    assert is_cer.sum() > 300
    assert not cloud[is_cer, 3:].any()

    frame = read_frame(files["color"], files["depth"], read_camera(files["camera-info"]))
    arm = cv2.imread(str(files["mask"]), cv2.IMREAD_GRAYSCALE) > 0
    without_arm = replace(frame, depth=frame.depth * (distance_transform_edt(~arm) > 10))
    expected = peer.voxels(without_arm, np.eye(4), crop, 0.005, crop_first=True)
    for these, those in ((scene, expected), (expected, scene)):
        distances, nearest = KDTree(those[:, :3]).query(these[:, :3], p=np.inf)
        assert distances.max() <= 0.005
        assert np.abs(these[:, 3:] - those[nearest, 3:]).mean() < 0.03

    fx, fy, cx, cy = frame.intrinsics.pinhole
    u, v = np.rint(scene[:, :2] / scene[:, 2:3] * (fx, fy) + (cx, cy)).astype(int).T
    assert not arm[v, u].any()


def test_a_ply_holds_the_same_cloud(ved, frame_files, tmp_path):
    for name in ("cloud.ply", "cloud.npy"):
        canonicalize(ved, frame_files, tmp_path / name)
    ply, points = trimesh.load(tmp_path / "cloud.ply"), np.load(tmp_path / "cloud.npy")
    np.testing.assert_allclose(
        np.hstack([ply.vertices, ply.colors[:, :3] / 255]), points, atol=1e-6
    )


def test_bad_frames_and_poses_get_a_message_and_no_file(ved, frame_files, tmp_path):
    def message(*more, **options):
        return canonicalize(
            ved, frame_files, tmp_path / "out.npy", *more, status=2, **options
        ).stderr

    assert "leaves no points" in message("--crop", 0, 0, 2, 1, 1, 3)
    assert "not finite" in message(pose=("nan", 0, 0, 0, 0, 0, 1))
    cv2.imwrite(str(frame_files["depth"]), np.full((24, 32), 500, np.uint16))
    assert "Depth is 32x24 but colour is 64x48" in message()
    frame_files["color"].unlink()
    assert "color.png" in message()
    assert not (tmp_path / "out.npy").exists()


def test_a_cloud_never_replaces_its_own_depth(ved, frame_files, tmp_path):
    np.save(depth := tmp_path / "depth.npy", np.full((48, 64), 0.5))
    result = canonicalize(ved, frame_files | {"depth": depth}, depth, status=2)
    assert ("one of the inputs" in result.stderr, np.load(depth).shape) == (True, (48, 64))


def test_eval_prints_one_json_object(ved):
    result = json.loads(ved("eval", "rotate_plate", "--episodes", 2, "--json").stdout)
    assert (result["episodes"], result["successes"]) == (2, 2)


def test_a_truncated_model_and_an_unknown_task_are_named(ved, tmp_path):
    (tmp_path / "half").write_bytes(find_model("rotate_plate").read_bytes()[:500_000])
    assert (
        "truncated" in ved("eval", "rotate_plate", "--policy", tmp_path / "half", status=2).stderr
    )
    assert "no task 'plate'" in ved("eval", "plate", status=2).stderr


def test_training_resumes_exactly_after_a_kill(ved, demonstrations, tmp_path):
    def training(name):
        options = ("--steps", 240, "--batch-size", 8, "--json")
        return ("train", demonstrations, "--out", tmp_path / name, *options)

    whole = json.loads(ved(*training("whole")).stdout)
    with ved.start(*training("killed")) as process:
        while not (tmp_path / "killed.resume").exists() and process.poll() is None:
            time.sleep(0.02)
        workers = psutil.Process(process.pid).children()
        process.kill()
    alive = psutil.wait_procs(workers, timeout=10)[1]
    assert [worker for worker in alive if worker.status() != psutil.STATUS_ZOMBIE] == []
    assert not (tmp_path / "killed").exists()
    assert "other data or settings" in ved(*training("killed"), "--seed", 1, status=2).stderr
    resumed = json.loads(ved(*training("killed")).stdout)

    assert 0 < resumed["resumed_at"] < 240
    assert whole["loss"] < 0.25
    np.testing.assert_equal(read_tensors(tmp_path / "killed"), read_tensors(tmp_path / "whole"))
    assert cv2.imread(resumed["loss_curve"]).std() > 0
    assert not (tmp_path / "killed.resume").exists()
    assert "--overwrite" in ved(*training("whole"), status=2).stderr


def test_a_model_trained_on_raw_clouds_refuses_a_mask(ved, demonstrations, tmp_path):
    ved("train", demonstrations, "--out", tmp_path / "raw", "--steps", 2, "--embodiment", "raw")
    assert read_card(tmp_path / "raw").cloud.embodiment == "raw"
    result = ved("launch", "policy", f"policy:={tmp_path / 'raw'}", "mask:=urdf", status=2)
    assert "contradicts the model" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["rotate_plate", "episods:=2"], "Unknown launch argument 'episods'"),
        (["rotate_plate", "episodes=2"], "name:=value"),
        (["rotate_plate", "episodes:=many"], "episodes"),
        (["rotate_plate", "arm:=ur"], "needs robot_ip"),
        (["policy", "camera:=bag", "bag:=x"], "needs arm:=none"),
        (["policy", "camera:=external", "arm:=none"], "needs rig:=FILE"),
        (["plate"], "no launch 'plate'"),
    ],
)
def test_a_wrong_launch_is_refused(arguments, cause, ved):
    assert cause in ved("launch", *arguments, status=2).stderr


@pytest.mark.parametrize("number", [0, 1])
def test_rises_grid_gives_open3ds_very_voxels(number, xarm):
    peer = pytest.importorskip("benchmarks.open3d_peer", exc_type=ImportError)
    files, crop = xarm[number], Box(low=(-0.5, -0.5, 0), high=(0.5, 0.5, 1.5))
    frame = read_frame(files["color"], files["depth"], read_camera(files["camera-info"]))
    ours = frame_to_rise_voxels(frame, crop, 0.005)
    theirs = peer.voxels(frame, np.eye(4), crop, 0.005, crop_first=False)
    # A pixel within rounding of a cell's face may fall on either side.
    assert len(ours) == pytest.approx(len(theirs), rel=0.002)
    assert np.mean(KDTree(ours).query(theirs)[0] < 1e-5) > 0.99
