"""Videos of rope episodes: keypoints, subgoal, reach and drags, drawn over the camera's view."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from ved_core.frames import Intrinsics
from ved_core.rope import Decision, RopeState
from ved_core.rope_rig import RopeRig
from ved_core.video_files import FILMED_EPISODES, write_video
from ved_dlo_planner.sketch import sketch
from ved_experiments.rope.drawing import draw
from ved_experiments.rope.results import RopeOutcome
from ved_sim.rope.scene import render_scene

_SIZE = (960, 544)
# In the model's world nothing moves between states, and each is shown for this many frames.
_STILL = 12

# Takes each image and its camera, with the state that was last seen and the decision on it.
Watcher = Callable[[np.ndarray, Intrinsics, RopeState | None, Decision | None], None]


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
