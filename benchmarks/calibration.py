"""How well `ved calibrate` finds a simulated camera, with and without the robot's mesh."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ved_core.episodes import Episode
from ved_core.motion import separation
from ved_core.rig import load_rig
from ved_core.rope_rig import AnyRig, load_rope_rig
from ved_experiments.board_recording import Showing, record_board
from ved_perception.calibration.calibrate import calibrate
from ved_perception.calibration.views import find_views

SEEDS = range(100, 110)


def run() -> dict[str, Any]:
    """Return the median and the worst, over the seeds, of each error."""
    cases: dict[str, tuple[AnyRig, Showing]] = {
        "one_arm": (load_rig(), Showing()),
        "two_arms": (load_rope_rig(), Showing()),
        "joints_off_by_0.1_degrees": (load_rig(), Showing(joint_error=np.radians(0.1))),
    }
    result: dict[str, Any] = {"ratios": {}}
    for name, (rig, showing) in cases.items():
        rows = [_errors(rig, showing, seed) for seed in SEEDS]
        columns = {key: [row[key] for row in rows] for key in rows[0]}
        result[name] = {k: np.round([np.median(v), max(v)], 3).tolist() for k, v in columns.items()}
    return result


def _errors(rig: AnyRig, showing: Showing, seed: int) -> dict[str, float]:
    with TemporaryDirectory() as folder:
        truth = record_board(Path(folder, "episode"), rig, seed, showing)
        views = find_views([Episode(Path(folder, "episode"))], rig)
    found, unrefined = calibrate(views, rig), calibrate(views, rig, use_mesh=False)
    pairs = {
        "camera": (found.base_from_camera, truth),
        "unrefined_camera": (unrefined.base_from_camera, truth),
        **{f"{s}_mount": (mount, rig.arms[s].mount.matrix()) for s, mount in found.mounts.items()},
    }
    report = next(iter(found.reports.values()))
    errors = {"held_out_mm": report.held_out_mm, "reported_standard_error_mm": report.doubt_mm}
    for name, poses in pairs.items():
        distance, angle = separation(*poses)
        errors |= {f"{name}_mm": 1000 * distance, f"{name}_degrees": np.degrees(angle)}
    return errors
