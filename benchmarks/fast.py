"""What the fast mode costs a trained diffusion model, on the simulated `rotate_plate`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ved_core.chunks import ActionChunk
from ved_core.frames import Frame
from ved_core.motion import separation
from ved_core.poses import HALF_TURN
from ved_core.rig import load_rig
from ved_experiments.evaluate import evaluate
from ved_experiments.rollout import Rollout
from ved_experiments.trial import Trial
from ved_policy import load_policy

EPISODES, COMPARED_EPISODES = 200, 10


def run(model: Path) -> dict[str, Any]:
    trial, fast = Trial("rotate_plate", model, load_rig()), load_policy(model, fast=True)
    gaps: list[tuple[float, float, float]] = []

    def compare(frame: Frame, cloud: np.ndarray, exact: ActionChunk) -> None:
        quick = fast.act(cloud, frame.stamp, trial.rig)
        for step, (one, other) in enumerate(zip(exact.poses, quick.poses, strict=True)):
            distance, angle = separation(one, other)
            if exact.symmetric:
                angle = min(angle, separation(one, other @ HALF_TURN)[1])
            width = abs(exact.widths[step] - quick.widths[step])
            gaps.append((1000 * distance, np.degrees(angle), 1000 * width))

    rollout = Rollout(trial)
    for index in range(COMPARED_EPISODES):
        rollout.run(index, compare)
    middle, high = np.percentile(gaps, (50, 95), axis=0).round(2).tolist()
    names = ("position_mm", "rotation_degrees", "width_mm")
    return {
        "median_gap": dict(zip(names, middle, strict=True)),
        "p95_gap": dict(zip(names, high, strict=True)),
        "exact": str(evaluate(trial, EPISODES)),
        "fast": str(evaluate(replace(trial, fast=True), EPISODES)),
        "ratios": {},
    }
