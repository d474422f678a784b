"""Reading the observations of a user's episode."""

from collections.abc import Collection, Iterator

import numpy as np

from ved_core import topics
from ved_core.episodes import Episode
from ved_core.errors import DataError
from ved_core.frames import Observation
from ved_policy.diagnostics.tracks import Track
from ved_policy.training.demonstrations import observations

# An observation, with the hand's mask if it is of a hand.
Recorded = tuple[Observation, np.ndarray | None]


def read_steps(episode: Episode) -> Iterator[Recorded]:
    """Yield at least one observation, at 10 Hz."""
    empty = True
    for recorded in observations(episode, episode.count(topics.JOINT_STATES) > 0, []):
        empty = False
        yield recorded
    if empty:
        raise DataError(f"{episode.path} has no frame with the gripper's state around it.")


def read_some(episode: Episode, steps: Collection[int]) -> dict[int, Recorded]:
    wanted = zip(range(max(steps) + 1), read_steps(episode), strict=False)
    return {step: recorded for step, recorded in wanted if step in steps}


def read_track(episode: Episode) -> Track:
    grippers = [seen.gripper for seen, _ in read_steps(episode) if seen.gripper]
    poses, widths = np.array([g.pose for g in grippers]), np.array([g.width for g in grippers])
    return Track(episode.path.name, poses, widths)
