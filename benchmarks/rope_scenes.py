"""How far the detected keypoints are from the truth, in the simulator's rendered scenes."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, get_args

import cv2
import numpy as np
from scipy.spatial import KDTree

from ved_core.errors import DataError
from ved_core.frames import Intrinsics
from ved_core.rope import RopeState
from ved_core.rope_rig import RopeRig
from ved_experiments.rope.starts import draw_start
from ved_perception.rope.cans import can_outlines
from ved_perception.rope.curves import resample
from ved_perception.rope.detector import Method, RopeDetector
from ved_sim.rope.scene import render_scene

Hidden = Literal["nothing", "middle", "end"]

HIDDEN_SHARE = 0.2
COVER_RADIUS = 0.15
COVER_COLORS = ((40, 40, 45), (235, 235, 230), (60, 90, 170), (70, 140, 80))


@dataclass(frozen=True)
class Scene:
    hidden: Hidden
    truth: RopeState
    color: np.ndarray
    intrinsics: Intrinsics


def scenes(rig: RopeRig, seed: int, count: int) -> Iterator[Scene]:
    """Yield each start as it is, then with a fifth of the rope covered: anywhere, and at an end."""
    for index in range(count):
        rng, truth = np.random.default_rng([seed, index]), draw_start(rig, seed, index)
        frame = render_scene(rig, truth, rng)
        bare = Scene("nothing", truth, frame.color, frame.intrinsics)
        yield bare
        yield _covered(rig, bare, "middle", rng.uniform(0, 1 - HIDDEN_SHARE), rng)
        yield _covered(rig, bare, "end", (1 - HIDDEN_SHARE) * (index % 2), rng)


def keypoint_error(found: np.ndarray, truth: np.ndarray) -> float:
    """Return the mean distance, counting from whichever end fits."""
    return min(float(np.linalg.norm(found - way, axis=1).mean()) for way in (truth, truth[::-1]))


def accuracy(rig: RopeRig, seed: int, count: int) -> dict[str, dict[str, dict[str, float]]]:
    """Return figures for each method, and for each part that is hidden."""
    detectors = {method: RopeDetector(rig, method) for method in get_args(Method)}
    rows: dict[str, dict[str, list[tuple[float, float, float]]]] = {
        method: {hidden: [] for hidden in get_args(Hidden)} for method in detectors
    }
    for detector in detectors.values():
        detector.warm_up()
    for scene in scenes(rig, seed, count):
        for method, detector in detectors.items():
            start = time.perf_counter()
            try:
                state = detector.detect(scene.color, scene.intrinsics).state
            except DataError:
                continue
            seconds = time.perf_counter() - start
            cans = np.linalg.norm(state.cans - scene.truth.cans, axis=1).max(initial=0)
            rows[method][scene.hidden].append(
                (keypoint_error(state.rope, scene.truth.rope), cans, seconds)
            )
    return {
        method: {hidden: _figures(found, count) for hidden, found in parts.items()}
        for method, parts in rows.items()
    }


def _figures(found: list[tuple[float, float, float]], count: int) -> dict[str, float]:
    figures: dict[str, float] = {"scenes": count, "refused": count - len(found)}
    if found:
        rope_mm, cans_mm, detect_ms = 1000 * np.array(found).T
        figures |= {
            "mean_mm": rope_mm.mean(),
            "worst_scene_mm": rope_mm.max(),
            "worst_can_mm": cans_mm.max(),
            "detect_ms": np.median(detect_ms),
        }
    return {name: np.round(value, 2).item() for name, value in figures.items()}


def _covered(
    rig: RopeRig, scene: Scene, hidden: Hidden, start: float, rng: np.random.Generator
) -> Scene:
    """Paint a cloth over the rope, from a share of its length on, and under the cans."""
    feet, middle, tops = (
        RopeDetector(rig).plane(height, scene.intrinsics)
        for height in (0, rig.rope.radius, rig.cans.height)
    )
    # It takes all that is nearest to that stretch, far to each side, so as not to give it away.
    dense = middle.to_image(resample(scene.truth.rope, 201))
    first, last = round(200 * start), round(200 * (start + HIDDEN_SHARE))
    cloth = np.zeros(scene.color.shape[:2], np.uint8)
    radius_px = round(COVER_RADIUS * middle.pixels_per_metre(scene.truth.rope[0]))
    centre = dense[(first + last) // 2].round().astype(int).tolist()
    rows, columns = np.nonzero(cv2.circle(cloth, centre, radius_px, (1,), cv2.FILLED))
    nearest = KDTree(dense).query(np.column_stack([columns, rows]))[1]
    cloth[rows, columns] = (first <= nearest) & (nearest <= last)
    for can in can_outlines(scene.truth.cans, rig.cans.radius, feet, tops):
        cv2.fillConvexPoly(cloth, can, (0,))
    color = scene.color.copy()
    color[cloth > 0] = COVER_COLORS[rng.integers(len(COVER_COLORS))]
    return Scene(hidden, scene.truth, color, scene.intrinsics)
