import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from ved_core.episodes import EpisodeWriter
from ved_core.frames import GripperState, Observation
from ved_core.poses import pointing_down
from ved_perception.image_files import read_camera, read_frame

VED = str(Path(sys.executable).with_name("ved"))


@pytest.fixture(scope="session")
def ved():
    """Runs the installed command. `ved.start` does not wait for it."""

    def run(*arguments, status=0):
        result = subprocess.run(
            [VED, *map(str, arguments)], capture_output=True, text=True, timeout=400
        )
        assert result.returncode == status, result.stdout + result.stderr
        assert "Traceback" not in result.stderr
        assert "nanobind: leaked" not in result.stderr
        return result

    run.start = lambda *arguments, **options: subprocess.Popen(
        [VED, *map(str, arguments)], **options
    )
    return run


@pytest.fixture(scope="session")
def xarm(reference_data):
    """The files of two real frames, by option of `ved canonicalize`."""
    folder = reference_data / "xarm"
    return [
        {
            "color": folder / f"img_{number}.png",
            "depth": folder / depth,
            "camera-info": folder / "camera_info.yaml",
            "mask": folder / f"mask_sam2_img_{number}.png",
        }
        for number, depth in ((1, "depth_1.npy"), (2, "depth_2.png"))
    ]


@pytest.fixture
def xarm_bag(xarm, rig, tmp_path):
    """Those frames as a bag, and a rig file that puts their table in the shipped model's crop."""
    camera = {"position": (1.45, -0.15, 0.33), "quaternion_xyzw": (-0.5, -0.5, 0.5, 0.5)}
    (tmp_path / "rig.yaml").write_text(
        rig.replace(camera={"base_from_camera": camera}).model_dump_json()
    )
    gripper = GripperState(pointing_down((0.5, 0, 0.2), 0), 0.08)
    with EpisodeWriter(tmp_path / "xarm", rig) as episode:
        for stamp, files in zip((1.8e9, 1.8e9 + 0.1), xarm, strict=True):
            frame = read_frame(files["color"], files["depth"], read_camera(files["camera-info"]))
            episode.write_observation(Observation(replace(frame, stamp=stamp), gripper, None))
    return episode.path, tmp_path / "rig.yaml"


@pytest.fixture
def frame_files(tmp_path):
    """A wall half a metre away, by option of `ved canonicalize`."""
    cv2.imwrite(str(tmp_path / "color.png"), np.full((48, 64, 3), 200, np.uint8))
    cv2.imwrite(str(tmp_path / "depth.png"), np.full((48, 64), 500, np.uint16))
    cv2.imwrite(str(tmp_path / "mask.png"), np.zeros((48, 64), np.uint8))
    info = tmp_path / "info.yaml"
    info.write_text("width: 64\nheight: 48\nk: [60, 0, 32, 0, 60, 24, 0, 0, 1]")
    return {name: tmp_path / f"{name}.png" for name in ("color", "depth", "mask")} | {
        "camera-info": info
    }
