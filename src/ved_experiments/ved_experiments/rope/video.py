"""Videos of rope episodes: keypoints, subgoal, reach and drags, drawn over the camera's view."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from ved_core.frames import Intrinsics
from ved_core.rope import Decision, RopeState
from ved_core.rope_rig import RopeRig
from ved_core.video_files import write_video
from ved_dlo_planner.sketch import Stroke, sketch
from ved_experiments.rope.results import RopeOutcome
from ved_perception.rope.view import plane_at
from ved_sim.rope.scene import render_scene

FILMED_EPISODES = 5
_SIZE = (960, 544)
# In the model's world nothing moves between states, and each is shown for this many frames.
_STILL = 12
# OpenCV takes fractions of a pixel as this many more bits.
_SHIFT = 4

# Takes each image and its camera, with the state that was last seen and the decision on it.
Watcher = Callable[[np.ndarray, Intrinsics, RopeState | None, Decision | None], None]


def draw(rig: RopeRig, color: np.ndarray, camera: Intrinsics, strokes: list[Stroke]) -> np.ndarray:
    plane = plane_at(
        rig.table_height + rig.rope.radius, rig.camera.base_from_camera.matrix(), camera
    )
    scale, image = plane.pixels_per_metre(np.add(rig.table.low, rig.table.high) / 2), color.copy()
    for stroke in strokes:
        pixels = np.rint(plane.to_image(stroke.points) * 2**_SHIFT).astype(np.int32)
        width = max(1, round(scale * stroke.width))
        if stroke.dots:
            for pixel in pixels.tolist():
                radius = width << (_SHIFT - 1)
                cv2.circle(image, pixel, radius, stroke.color, cv2.FILLED, cv2.LINE_AA, _SHIFT)
        else:
            cv2.polylines(image, [pixels], False, stroke.color, width, cv2.LINE_AA, _SHIFT)
    return image


@contextmanager
def open_rope_video(rig: RopeRig, path: Path) -> Iterator[Watcher]:
    """Yield a function that adds a frame."""
    with write_video(path, _SIZE) as video:

        def add(
            color: np.ndarray,
            camera: Intrinsics,
            state: RopeState | None,
            decision: Decision | None,
        ) -> None:
            image = draw(rig, color, camera, sketch(rig, state, decision))
            video.send(cv2.resize(image, _SIZE))

        yield add


def film_outcomes(rig: RopeRig, outcomes: Sequence[RopeOutcome], path: Path) -> None:
    """Film the first few of the model world's episodes, as the simulated camera would see them."""
    with open_rope_video(rig, path) as add:
        for outcome in outcomes[:FILMED_EPISODES]:
            decisions = [*map(Decision, outcome.actions, outcome.subgoals), None]
            for rope, decision in zip(outcome.states, decisions, strict=True):
                state = RopeState(rope, outcome.cans)
                frame = render_scene(rig, state, np.random.default_rng(0))
                for _ in range(_STILL):
                    add(frame.color, frame.intrinsics, state, decision)
