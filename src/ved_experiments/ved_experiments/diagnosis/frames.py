"""Frames for a sensitivity diagnosis: evenly spaced, and chosen without looking at any result."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ved_core.episodes import Episode
from ved_core.frames import Observation
from ved_core.rig import Rig
from ved_experiments.diagnosis.recordings import read_some, read_track
from ved_experiments.diagnosis.simulated import Stage
from ved_policy.training.demonstrations import rig_of

FRAMES_PER_EPISODE = 7


@dataclass(frozen=True)
class Sample:
    episode: str
    step: int
    rig: Rig
    observation: Observation
    mask: np.ndarray | None = None


def simulated_samples(
    task: str, rig: Rig, episodes: int, seed: int, jobs: int | None
) -> Iterator[Sample]:
    stage = Stage(task, rig, episodes, seed, jobs)
    for number, take in enumerate(stage.takes):
        for step in _spread(len(take.joints)):
            yield Sample(take.track.name, step, rig, stage.observe(number, step, step))


def recorded_samples(episodes: list[Episode]) -> Iterator[Sample]:
    for episode in episodes:
        steps = _spread(len(read_track(episode).poses))
        for step, (observation, mask) in read_some(episode, steps).items():
            yield Sample(episode.path.name, step, rig_of(episode), observation, mask)


def _spread(length: int) -> list[int]:
    middles = (np.arange(FRAMES_PER_EPISODE) + 0.5) * length / FRAMES_PER_EPISODE
    return np.unique(middles.astype(int)).tolist()
