"""The rope model beside PyBullet, keypoints beside mBEST, and a planner made from nothing."""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import psutil

from benchmarks import rope_keypoints
from benchmarks.pybullet_peer import BareRope
from benchmarks.timing import medians, take_turns
from ved_core.rope_rig import load_rope_rig
from ved_dlo_planner.model import simulate
from ved_dlo_planner.planners import load_planner
from ved_experiments.rope.starts import draw_start

SEED, STARTS = 31, 30


def run(rods: Path | None = None, from_nothing: bool = False) -> dict[str, Any]:
    result: dict[str, Any] = rope_keypoints.run(rods)
    result["simulate"] = _simulate()
    rates = result["simulate"]["actions_a_second"]
    result["ratios"]["simulate"] = round(rates["model"] / rates["pybullet"], 1)
    if from_nothing:
        result["from_nothing"] = _from_nothing()
    return result


def _simulate() -> dict[str, Any]:
    """Both worlds make the search's first action from each start. Set-up is not timed."""
    rig = load_rope_rig()
    rules, rng = rig.rules(), np.random.default_rng(SEED)
    planner, work = load_planner("search", rules), []
    for index in range(STARTS):
        planner.reset()
        start = draw_start(rig, SEED, index)
        work.append((start, planner.decide(start, rng).action, BareRope(rig, start)))
    jobs = {
        "model": lambda: [simulate(rules, state, action).rope for state, action, _ in work],
        "pybullet": lambda: [peer.drag(action) for _, action, peer in work],
    }
    times = medians(take_turns(jobs, 7))
    apart = np.linalg.norm(np.subtract(jobs["model"](), jobs["pybullet"]()), axis=-1)
    return {
        "actions_a_second": {name: round(1000 * STARTS / ms, 1) for name, ms in times.items()},
        "median_keypoint_difference_mm": round(1000 * float(np.median(apart)), 1),
    }


def _from_nothing() -> dict[str, float]:
    """Return the time of `ved rope collect` and `train`, and the peak memory of all processes."""
    began, peak = time.monotonic(), 0
    with TemporaryDirectory() as folder:
        for verb in ("collect", "train"):
            command = [sys.executable, "-m", "ved_bringup", "rope", verb]
            with psutil.Popen(command, cwd=folder, stdout=sys.stderr) as process:
                while process.poll() is None:
                    with suppress(psutil.NoSuchProcess):
                        family = [process, *process.children(recursive=True)]
                        peak = max(peak, sum(member.memory_info().rss for member in family))
                    time.sleep(0.2)
            if process.returncode:
                raise subprocess.CalledProcessError(process.returncode, command)
    return {"seconds": round(time.monotonic() - began), "peak_mb": round(peak / 1e6)}
