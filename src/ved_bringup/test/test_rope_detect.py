import json

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from benchmarks.rope_scenes import keypoint_error
from ved_bringup.cli import app
from ved_core.errors import VedError
from ved_core.rope_rig import SIMULATED_ROPE_RIG, load_rope_rig
from ved_experiments.rope.starts import draw_start
from ved_sim.rope.scene import render_scene


def detect(*words):
    arguments = ["rope", "detect", *map(str, words), "--json"]
    return json.loads(CliRunner().invoke(app, arguments, catch_exceptions=False).stdout)["ropes"]


def write_lines(path, rows, value=255, dtype=np.uint8, channels=1):
    image = np.zeros((120, 300, channels), dtype)
    for row in rows:
        cv2.line(image, (30, row), (270, row), (value,) * 4, 6)
    cv2.imwrite(str(path), image)
    return path


def test_each_mask_gets_an_entry_in_order(tmp_path):
    files = [
        write_lines(tmp_path / "a.png", [20], value=1),
        write_lines(tmp_path / "none.png", []),
        write_lines(tmp_path / "b.png", [50], value=65535, dtype=np.uint16),
        write_lines(tmp_path / "two.png", [20, 90]),
        write_lines(tmp_path / "c.png", [80], channels=4),
    ]
    ropes = detect("--mask", *files[:3], "--keypoints", 3, f"--mask={files[3]}", files[4])
    assert [rope["file"] for rope in ropes] == list(map(str, files))
    for rope, row in zip(ropes[::2], (20, 50, 80), strict=True):
        np.testing.assert_allclose(
            rope["keypoints_px"], [[30, row], [150, row], [270, row]], atol=1
        )
    assert [rope["keypoints_px"] for rope in ropes[1::2]] == [None, None]
    assert "No rope" in ropes[1]["cause"]
    assert "Two ropes" in ropes[3]["cause"]


def test_the_colour_chooses_between_ropes(tmp_path):
    image = np.full((120, 300, 3), 150, np.uint8)
    image[20:28, 30:270], image[80:88, 30:200] = (20, 20, 200), (200, 60, 20)
    cv2.imwrite(str(file := tmp_path / "image.png"), image)
    cv2.imwrite(str(patch := tmp_path / "patch.png"), image[79:88, 50:60])
    assert detect("--image", file)[0]["color"] == [200, 20, 20]
    for given in (["--sample", 50, 81, 5, 5], ["--patch", patch], ["--color", 20, 60, 200]):
        (rope,) = detect("--image", file, *given)
        assert rope["color"] == [20, 60, 200]
        np.testing.assert_allclose(np.array(rope["keypoints_px"])[:, 1], 83.5, atol=0.5)


def test_a_rig_adds_the_table_and_an_overlay_is_not_overwritten(tmp_path):
    rig = load_rope_rig()
    truth = draw_start(rig, 3, 0)
    frame = render_scene(rig, truth, np.random.default_rng(0))
    cv2.imwrite(str(file := tmp_path / "frame.png"), frame.color[..., ::-1])
    info = tmp_path / "info.yaml"
    info.write_text("{width: 960, height: 540, k: [680, 0, 479.5, 0, 680, 269.5, 0, 0, 1]}")
    words = ["--image", file, "--rig", SIMULATED_ROPE_RIG, "--camera-info", info]
    (rope,) = detect(*words, "--overlay", tmp_path)
    assert keypoint_error(np.array(rope["keypoints"]), truth.rope) < 0.003
    np.testing.assert_allclose(rope["cans"], truth.cans, atol=0.002)
    np.testing.assert_allclose(
        detect("--image", file)[0]["keypoints_px"], rope["keypoints_px"], atol=2
    )
    assert cv2.imread(str(tmp_path / "frame_overlay.png")).shape == (540, 960, 3)
    with pytest.raises(VedError, match="--overwrite"):
        detect(*words, "--overlay", tmp_path)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "either --image or --mask"),
        ("--image F --mask F", "either --image or --mask"),
        ("--mask F --color 1 2 3", "only with --image"),
        ("--image F --color 300 0 0", "0 to 255"),
        ("--image F --sample 290 0 20 20", "inside the 300x120"),
        ("--image F --camera-info F", "needs --rig"),
        ("--mask F --weights F", "'trace' has none"),
    ],
)
def test_a_mistake_is_named(tmp_path, words, message):
    file = write_lines(tmp_path / "a.png", [20])
    with pytest.raises(VedError, match=message):
        detect(*(file if word == "F" else word for word in words.split()))
