"""`ved calibrate` and `ved check`, on a simulated camera with its default faults."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from ved_bringup.cli import app
from ved_core import extras
from ved_core.episode_folders import find_episodes
from ved_core.episodes import Episode
from ved_core.errors import ConfigError, DataError
from ved_core.motion import separation
from ved_core.poses import make_pose
from ved_core.rig import SIMULATED_RIG, load_rig
from ved_core.rope_rig import SIMULATED_ROPE_RIG, load_rope_rig
from ved_experiments.board_recording import Showing, record_board
from ved_perception.calibration.board import find_corners
from ved_perception.calibration.calibrate import Calibration, calibrate
from ved_perception.calibration.hand_eye import Sight, first_guess, fit
from ved_perception.calibration.rig_file import write_calibrated
from ved_perception.calibration.surface import refine
from ved_perception.calibration.views import find_views
from ved_perception.outline import Outliner

pytest.importorskip("open3d", reason="the calibration extra is not installed", exc_type=ImportError)


def run(*arguments, status=0):
    result = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return json.loads(result.stdout)


def is_close(found, truth):
    distance, angle = separation(found, truth)
    return distance < 0.002 and angle < np.radians(0.2)


def comments(path):
    return [line[line.index("#") :] for line in path.read_text().splitlines() if "#" in line]


@pytest.fixture(scope="module")
def recording(rig, tmp_path_factory):
    """With a board that the printer shrank."""
    path = tmp_path_factory.mktemp("board") / "episode"
    return path, record_board(path, rig, 0, Showing(scale=0.94))


@pytest.fixture(scope="module")
def views(recording, rig):
    return find_views([Episode(recording[0])], rig)[""]


def test_a_placeholder_camera_is_replaced_by_the_true_one(recording, rig, tmp_path):
    rough, out = tmp_path / "rough.yaml", tmp_path / "rig.yaml"
    text = SIMULATED_RIG.read_text().replace("[1.01423, 0.0, 0.612836]", "[0, 0, 1]  # a guess")
    rough.write_text(text.replace("    quaternion_xyzw: [0.664463", "    # [0.664463"))
    report = run("calibrate", recording[0], "--rig", rough, "--out", out)["arms"]["arm"]
    assert is_close(load_rig(out).camera.base_from_camera.matrix(), recording[1])
    assert load_rig(out).replace(camera=rig.camera) == rig
    assert comments(out) == comments(rough)
    assert (report["poses"], report["square_mm"]) == (15, pytest.approx(0.94 * 35, abs=0.1))
    assert 0.05 < report["held_out_mm"] < 1
    with pytest.raises(ConfigError, match="exists"):
        run("calibrate", recording[0], "--rig", rough, "--out", rough)

    options = ("--recording", recording[0], "--at", 0.2, "--out", tmp_path / "check.png")
    checked = run("check", out, *options, "--cloud", tmp_path / "cloud.npy")
    assert abs(checked["table_offset_mm"]) < 2
    assert len(np.load(tmp_path / "cloud.npy")) == checked["points"]
    assert len(run("check", rough, *options, "--overwrite", status=1)["problems"]) == 3


def test_two_arms_give_the_camera_and_the_second_mount(tmp_path):
    rig, rough, out = load_rope_rig(), tmp_path / "rough.yaml", tmp_path / "rig.yaml"
    camera = record_board(tmp_path / "episode", rig, 0, Showing(poses=10))
    rough.write_text(SIMULATED_ROPE_RIG.read_text().replace("[0.3, -0.1, 0.03]", "[0.4, 0, 0]"))
    run("calibrate", tmp_path / "episode", "--rig", rough, "--out", out)
    found = load_rope_rig(out)
    assert is_close(found.camera.base_from_camera.matrix(), camera)
    assert is_close(found.right.mount.matrix(), rig.right.mount.matrix())
    assert found.left == rig.left

    options = ("--recording", tmp_path / "episode", "--out", tmp_path / "check.png", "--overwrite")
    for file, fits in ((out, True), (rough, False)):
        result = CliRunner().invoke(
            app, [*map(str, ("check", file, *options, "--at", 12.2, "--json"))]
        )
        assert (json.loads(result.stdout)["right/on_robot"] > 0.6) == fits


def test_the_mesh_makes_up_for_poorly_seen_corners(views, recording, rig):
    rng, outliner, errors = np.random.default_rng(0), Outliner(rig.arm), []
    sights = [Sight(view, outliner.kinematics.gripper_pose(view.joints)) for view in views]
    start = first_guess(sights)
    for _ in range(4):
        shifted = [replace(v, pixels=v.pixels + rng.normal(0, 3, 2)) for v in views]
        poor = [replace(sight, view=view) for sight, view in zip(sights, shifted, strict=True)]
        alone = fit(start, poor)
        both = (alone, refine(alone, poor, outliner)[0])
        errors.append([separation(e.base_from_camera, recording[1])[0] for e in both])
    without_mesh, with_mesh = np.mean(errors, axis=0)
    assert with_mesh < 0.8 * without_mesh


def test_a_pose_in_which_the_board_slipped_is_dropped(views, recording, rig):
    found = calibrate({"": [replace(views[0], pixels=views[0].pixels + 9), *views[1:]]}, rig)
    assert found.reports[""].dropped == 1
    assert is_close(found.base_from_camera, recording[1])


def test_too_few_poses_and_the_wrong_arm_are_refused(views, rig):
    with pytest.raises(DataError, match="7 different, usable poses"):
        calibrate({"": views[:7]}, rig)
    with pytest.raises(DataError, match="that the arm is a ur3e"):
        calibrate({"": views}, rig.replace(arm=rig.arm.replace(model="ur3e")))


@pytest.mark.parametrize("tilts", [(0, 0, 0), (0, 0, 0.6)], ids=["no turns", "one axis"])
def test_degenerate_poses_are_refused(tilts, rig, tmp_path):
    record_board(tmp_path / "episode", rig, 0, Showing(poses=9, tilts=tilts))
    with pytest.raises(DataError, match="degenerate"):
        calibrate(find_views([Episode(tmp_path / "episode")], rig), rig)


def test_a_recording_with_no_board_is_refused(demonstrations, rig):
    with pytest.raises(DataError, match=r"never pauses|board is seen in none"):
        find_views(find_episodes(demonstrations)[:1], rig)


def test_a_camera_that_was_pushed_sideways_fails_the_check(demonstrations, rig, tmp_path):
    pose = rig.camera.base_from_camera
    pushed = pose.replace(position=np.add(pose.position, (0, 0.03, 0)).tolist())
    file = tmp_path / "rig.yaml"
    file.write_text(rig.replace(camera={"base_from_camera": pushed}).model_dump_json())
    options = ("--recording", demonstrations / "episode_0000", "--out", tmp_path / "check.png")
    assert run("check", SIMULATED_RIG, *options)["problems"] == []
    (problem,) = run("check", file, *options, "--overwrite", status=1)["problems"]
    assert "arm's outline" in problem


def test_the_printed_board_has_its_size(tmp_path):
    """The page has ten pixels a millimetre."""
    run("calibrate", "--board", tmp_path / "board.png")
    page = cv2.imread(str(tmp_path / "board.png"))
    np.testing.assert_allclose(np.ptp(np.argwhere(page[..., 0] < 30), axis=0), (1750, 2450), atol=2)
    points, pixels = find_corners(page)
    np.testing.assert_allclose(pixels - pixels.mean(axis=0), points[:, :2] * 1e4, atol=2)
    run("calibrate", "--board", tmp_path / "board.pdf")
    assert (tmp_path / "board.pdf").read_bytes().startswith(b"%PDF")


def test_an_arm_that_is_merged_from_the_other_gets_its_own_mount(tmp_path):
    text = SIMULATED_ROPE_RIG.read_text().replace("left:\n", "left: &arm\n")
    text = text.replace(
        "[-0.3, -0.1, 0.03]", "[-0.3, -0.1, 0.03]\n    quaternion_xyzw: &q [0, 0, 0, 1]"
    )
    own = "right:\n  <<: *arm\n  mount: {position: [1, 0, 0], quaternion_xyzw: *q}\n\n"
    (tmp_path / "in.yaml").write_text(
        text[: text.index("right:")] + own + text[text.index("table_h") :]
    )
    mount = make_pose((0.3, 0, 0), np.diag([-1.0, -1, 1]))
    write_calibrated(
        tmp_path / "in.yaml", tmp_path / "out.yaml", Calibration(np.eye(4), {"right": mount}, {})
    )
    written = load_rope_rig(tmp_path / "out.yaml")
    assert written.left == load_rope_rig().left
    np.testing.assert_allclose(written.right.mount.matrix(), mount, atol=1e-6)


def test_a_missing_extra_names_its_install_command(recording, tmp_path, monkeypatch):
    monkeypatch.setitem(extras.MODULES, "calibration", "open3d_that_is_absent")
    with pytest.raises(ConfigError, match=r"pip install '\.\[calibration\]'"):
        run("calibrate", recording[0], "--rig", SIMULATED_RIG, "--out", tmp_path / "rig.yaml")
