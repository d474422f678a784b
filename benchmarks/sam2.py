"""SAM2's accuracy on real frames, its time a frame, and its memory over a long stream."""

import time
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import psutil
import torch

from ved_core.rig import load_rig
from ved_perception.image_files import read_color, read_mask
from ved_perception.outline import Outliner
from ved_perception.sam2.robot import Sam2RobotMasker, overlap
from ved_perception.sam2.settings import Prompt, Sam2Settings
from ved_perception.sam2.tracker import Sam2Tracker
from ved_sim.simulation import Simulation

# The xArm frames of lbr-stack/roboreg, with their authors' masks.
XARM = Path(__file__).parents[2] / "shared/data/xarm"
FRAMES = 300
# The session's growth does not depend on the size, and a run at 1024 takes an hour on a CPU.
STREAM_SIZE = 256


def run() -> dict[str, Any]:
    torch.set_num_threads(1)
    result: dict[str, Any] = {"stream": _stream(), "ratios": {}}
    for size in (512, 640, 1024):
        tracker = Sam2Tracker(Sam2Settings(size=size))
        result[f"size_{size}"] = _from_a_box(tracker) if XARM.is_dir() else "no xArm frames"
    result["from_links"] = _from_links(Sam2Tracker())
    return result


def _from_a_box(tracker: Sam2Tracker) -> dict[str, Any]:
    scores, began = [], time.process_time()
    for number in (1, 2):
        truth = read_mask(XARM / f"mask_sam2_img_{number}.png")
        left, top, width, height = cv2.boundingRect(truth.view(np.uint8))
        prompt = Prompt(box=(left, top, left + width, top + height))
        scores.append(overlap(tracker.start(read_color(XARM / f"img_{number}.png"), prompt), truth))
    seconds = (time.process_time() - began) / 2
    return {"iou": np.round(scores, 3).tolist(), "cpu_seconds": round(seconds, 2)}


def _from_links(tracker: Sam2Tracker) -> dict[str, Any]:
    """Follow the simulated arm through twelve poses of a demonstration."""
    rig = load_rig()
    sim, outliner = Simulation("rotate_plate", rig), Outliner(rig.arm)
    sim.reset(0, 0)
    masker, scores, seconds = Sam2RobotMasker(tracker, rig), [], 0.0
    for pose in sim.script.poses[:: len(sim.script.poses) // 12][:12]:
        joints = sim.kinematics.solve(pose, np.array(rig.arm.home))
        assert joints is not None
        sim.world.arms[""].place(joints)
        seen, began = sim.observe(), time.process_time()
        mask, seconds = masker(seen), time.process_time() - began
        width = sim.world.arm_state().width
        truth = outliner(seen.frame.intrinsics, sim.camera.base_from_camera, joints, width)
        scores.append(overlap(mask, truth.visible_in(seen.frame)))
    iou = np.round([np.median(scores), min(scores)], 3).tolist()
    return {"iou_median_and_least": iou, "cpu_seconds_with_full_memory": round(seconds, 2)}


def _stream() -> dict[str, Any]:
    """Follow a disc round a noisy image. It is away for ten frames in every hundred."""
    tracker, rng = Sam2Tracker(Sam2Settings(size=STREAM_SIZE)), np.random.default_rng(0)
    background, (rows, columns) = (
        rng.integers(150, 200, (480, 640, 3), np.uint8),
        np.mgrid[:480, :640],
    )
    megabytes, scores, false_pixels = {}, [], 0
    for index in range(FRAMES):
        x, y = 320 + 150 * np.cos(index / 20), 240 + 100 * np.sin(index / 20)
        disc = (np.hypot(columns - x, rows - y) < 80) & (index % 100 not in range(60, 70))
        color = np.where(disc[..., None], np.array([200, 30, 30], np.uint8), background)
        box = Prompt(box=(x - 80, y - 80, x + 80, y + 80))
        mask = tracker.track(color) if index else tracker.start(color, box)
        if disc.any():
            scores.append(overlap(mask, disc))
        else:
            false_pixels += int(mask.sum())
        if (index + 1) % 50 == 0:
            megabytes[index + 1] = psutil.Process().memory_info().rss // 10**6
    least = round(min(scores), 3)
    return {"megabytes_by_frame": megabytes, "least_iou": least, "pixels_while_away": false_pixels}
