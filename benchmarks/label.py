"""`ved label` on rendered hands: its speed, its memory, and its errors against the exact truth."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ved_core.episode_folders import episode_path, find_episodes
from ved_core.episodes import Episode, EpisodeWriter
from ved_core.frames import Frame, Observation
from ved_core.lens import rays_of
from ved_core.motion import separation
from ved_core.poses import HALF_TURN, transform
from ved_core.rig import load_rig
from ved_perception.masks import dilate
from ved_perception.sam2.robot import overlap
from ved_policy.training.demonstrations import observations
from ved_policy.training.recipe import make_recipe
from ved_sim.hand.demonstration import HandDemonstration
from ved_sim.simulation import Simulation

# Scenes and people that no setting was chosen on.
TASK, SEED, EPISODES = "collect_block", 1, 6
RIG = load_rig()
LENGTHS = {"short": 3, "long": 20}


def run() -> dict[str, Any]:
    sim = Simulation(TASK, RIG)
    shows = [HandDemonstration(sim, SEED, number) for number in range(EPISODES)]
    result: dict[str, Any] = {"ratios": {}}
    for show in shows:
        show.face_camera()
    for name, seconds in LENGTHS.items():
        with TemporaryDirectory() as folder:
            _record_to_and_fro(shows[0], seconds, Path(folder, name))
            report, result[name] = _label(Path(folder))
            if report["failed"]:
                raise RuntimeError(report["episodes"])
    with TemporaryDirectory() as folder:
        by_path = {episode_path(Path(folder), n): show for n, show in enumerate(shows)}
        for path, show in by_path.items():
            show.record(path, rate=10)
        report, _ = _label(Path(folder))
        result["refused"] = [e["problem"] for e in report["episodes"].values() if e["problem"]]
        result["errors"] = [
            _errors(episode, by_path[Path(folder, episode.path.name)])
            for episode in find_episodes(Path(folder))
        ]
    return result


def _record_to_and_fro(show: HandDemonstration, seconds: int, path: Path) -> None:
    """Record at 30 Hz, from the grasp to the end and back again."""
    span = show.duration / 2
    with EpisodeWriter(path, RIG) as episode:
        for stamp in np.arange(30 * seconds) / 30:
            frame = show.view(show.duration - abs(stamp % (2 * span) - span)).frame
            episode.write_observation(Observation(replace(frame, stamp=stamp), None, None))


def _label(folder: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """Run the command on one core. Its CPU time includes loading the models, and its rate not."""
    command = [sys.executable, "-m", "ved_bringup", "label", str(folder), "--jobs", "1", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        report = json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    figures = {
        key: round(report[key], 1)
        for key in ("frames", "frames_per_second", "seconds", "estimated_seconds")
    }
    figures["cpu_seconds"] = round(usage.ru_utime + usage.ru_stime, 1)
    return report, figures | {"peak_megabytes": round(usage.ru_maxrss * 1024 / 1e6)}


def _errors(episode: Episode, show: HandDemonstration) -> dict[str, Any]:
    """Return means over the steps. `leak` is the share of the arm outside the dilated mask."""
    views = {view.frame.depth.tobytes(): view for view in map(show.view, show.times())}
    cloud, rows = make_recipe("lite", RIG, "mask+cer").cloud, []
    for observation, mask in observations(episode, False, []):
        frame, gripper = observation.frame, observation.gripper
        assert gripper is not None
        assert mask is not None
        view = views[frame.depth.tobytes()]
        twins = (gripper.pose, gripper.pose @ HALF_TURN)
        distance, angle = min((separation(p, view.gripper.pose) for p in twins), key=lambda e: e[1])
        # Only what is in the workspace reaches a cloud.
        inside = _in_workspace(frame, show)
        arm = view.mask & inside
        rows.append((
            1000 * distance,
            np.degrees(angle),
            1000 * abs(gripper.width - view.gripper.width),
            overlap(mask & inside, arm),
            (arm & ~dilate(mask, cloud)).sum() / max(1, arm.sum()),
        ))  # fmt: skip
    names = ("position_mm", "angle_degrees", "width_mm", "mask_iou", "leak")
    return {"left": bool(show.person.left)} | dict(
        zip(names, np.mean(rows, axis=0).round(4).tolist(), strict=True)
    )


def _in_workspace(frame: Frame, show: HandDemonstration) -> np.ndarray:
    points = rays_of(np.indices(frame.depth.shape[::-1]).T, frame.intrinsics)
    points = (points * frame.depth[..., None] * frame.depth_scale).reshape(-1, 3)
    inside = RIG.workspace.contains(transform(show.base_from_camera, points))
    return inside.reshape(frame.depth.shape)
