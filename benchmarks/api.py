"""The Python API's calls on one thread, with the usual pixels or points and ten times as many."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np
import torch

from benchmarks.inputs import enlarged, plate_scene, rope_scene
from benchmarks.timing import medians, take_turns
from ved_core.episodes import EpisodeWriter
from ved_core.frames import Frame
from ved_core.lens import rays_of
from ved_core.rig import load_rig
from ved_core.rope_rig import load_rope_rig
from ved_perception.canonicalize import Canonicalizer
from ved_perception.rope.detector import RopeDetector
from ved_policy import load_policy
from ved_sim.camera import INTRINSICS

ROUNDS = 15


def run() -> dict[str, Any]:
    """Return each call's median milliseconds."""
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    with TemporaryDirectory() as folder, ExitStack() as stack:
        usual, large = (
            medians(take_turns(_calls(times, Path(folder, str(times)), stack), ROUNDS))
            for times in (1, 10)
        )
    calls = {
        name: {"usual": ms, "large": large[name], "growth": round(large[name] / ms, 1)}
        for name, ms in usual.items()
    }
    return calls | {"ratios": {}}


def _calls(times: int, episode: Path, stack: ExitStack) -> dict[str, Callable[[], object]]:
    rig, policy, rope = load_rig(), load_policy("rotate_plate"), rope_scene(0, times)
    seen, writer = plate_scene(enlarged(INTRINSICS, times)), EpisodeWriter(episode, rig)
    return {
        "Policy.predict": partial(policy.predict, _points(seen.frame)),
        "Canonicalizer": partial(Canonicalizer(policy.card.cloud, rig), seen),
        "EpisodeWriter": partial(stack.enter_context(writer).write_observation, seen),
        "RopeDetector": partial(RopeDetector(load_rope_rig()).detect, rope.color, rope.intrinsics),
    }


def _points(frame: Frame) -> np.ndarray:
    """Return a point for each pixel with depth."""
    rays = rays_of(np.indices(frame.depth.shape[::-1]).T, frame.intrinsics)
    points = np.dstack([rays * frame.depth[..., None] * frame.depth_scale, frame.color / 255])
    return points[frame.depth > 0].astype(np.float32)
