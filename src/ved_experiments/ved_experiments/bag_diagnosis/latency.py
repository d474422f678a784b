"""How long each stage took to answer each frame."""

from dataclasses import dataclass

import numpy as np

from ved_core import topics
from ved_core.assembly import MAX_IMAGE_SKEW
from ved_core.series import nearest
from ved_core.topics import Topic
from ved_experiments.bag_diagnosis.log import Log

# A frame that seems older than this when it is published is stamped by some other clock.
_OTHER_CLOCK = 60.0


@dataclass(frozen=True)
class Latency:
    """Seconds for each of the log's frames, with NaN where a stage gave no answer.

    Attributes:
        total: From the frame to its chunk.
        exact: The times are those of publishing, on the wall clock, and not those of recording.
        pace: The seconds that the run's clock counted for each of these. A simulator may lag.
    """

    stages: dict[str, np.ndarray]
    total: np.ndarray
    exact: bool
    pace: float


def measure_latency(log: Log) -> Latency:
    frames, exact = log.frames, any(map(len, log.published.values()))

    def times(topic: Topic) -> np.ndarray:
        track = log.published[topic.absolute_name] if exact else log.arrivals[topic]
        if not len(track):
            return np.full(len(frames), np.nan)
        index = nearest(track.stamps, frames)
        is_its = np.abs(track.stamps[index] - frames) <= MAX_IMAGE_SKEW
        return np.where(is_its, track["time"][index], np.nan)

    chunks = np.fmax.reduce([times(topics.ACTION_CHUNK.of(side)) for side in log.arms])
    if log.is_rope:
        images, states = times(topics.COLOR), times(topics.ROPE_STATE)
        decided = np.isfinite(times(topics.ROPE_DECISION))
        stages = {
            "rope_detector": states - images,
            "rope_executor": np.where(decided, np.nan, chunks - states),
            "subgoal_planner": np.where(decided, chunks - states, np.nan),
        }
    else:
        images = np.maximum(times(topics.COLOR), times(topics.DEPTH))
        clouds = times(topics.CLOUD)
        stages = {"canonicalizer": clouds - images, "policy": chunks - clouds}
    total, age = chunks - images, images - frames
    is_live = not (log.source.note.simulated_time or (log.source.rig and log.source.rig.simulated))
    if is_live and (np.abs(age) < _OTHER_CLOCK).any():
        stages, total = {"camera": age, **stages}, total + age
    pace, steps = 1.0, np.diff(images)
    if log.source.note.simulated_time and (steps > 0).any():
        pace = float(np.median(np.diff(frames)[steps > 0] / steps[steps > 0]))
    stages = {name: times for name, times in stages.items() if np.isfinite(times).any()}
    return Latency(stages, total, exact, pace)
