"""Conflicts that a user has staged on a real robot, and listed in a YAML file."""

import sys
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from ved_core.chunks import STEP
from ved_core.config import Config, read_yaml
from ved_core.episodes import Episode
from ved_core.errors import ConfigError
from ved_core.frames import GripperState
from ved_core.phases import Phase
from ved_core.rig import Rig
from ved_experiments.diagnosis.conflicts import Conflict, Pair, Unfit, is_same_scene
from ved_experiments.diagnosis.recordings import Recorded, read_some, read_steps, read_track
from ved_experiments.diagnosis.source import Shown
from ved_policy.diagnostics.cues import find_cues
from ved_policy.diagnostics.distance import pose_distance
from ved_policy.diagnostics.subject import Subject
from ved_policy.diagnostics.tracks import Track, phase_name
from ved_policy.training.demonstrations import rig_of

# A staged gripper must be within this of a demonstrated one, in action distance plus width.
MAX_MISMATCH = 0.05

# A phase's name, or seconds into the demonstration.
Moment = Annotated[float, Field(ge=0, strict=True)] | str


class Staging(Config):
    """
    Attributes:
        frame: A recording whose last frame shows the conflict.
        demonstration: The episode that the scene and the arm are taken from.
        arm: By default, wherever the demonstration comes nearest to the staged gripper.
        holding: Whether the fingers are round an object.
    """

    frame: Path
    demonstration: Path
    scene: Moment
    arm: Moment | None = None
    holding: bool = False


class StagedSource:
    kind = "staged"

    def __init__(self, path: Path) -> None:
        entries = read_yaml(path)
        if not isinstance(entries, list) or not entries:
            raise ConfigError(f"{path} must list frames, each with frame, demonstration and scene.")
        self.name, self._folder = str(path), path.parent
        self._stagings = {
            (place := f"{path}, entry {index}"): Staging.parse(entry, place)
            for index, entry in enumerate(entries, 1)
        }
        self._frames = {place: self._open(s.frame) for place, s in self._stagings.items()}
        self._paths = list(dict.fromkeys(s.demonstration for s in self._stagings.values()))
        self._episodes = [self._open(path) for path in self._paths]
        self.rig = rig_of(next(iter(self._frames.values())))
        self.tracks = [read_track(episode) for episode in self._episodes]
        self._refused: dict[Pair, Unfit] = {}

    def conflicts(self) -> Iterator[Conflict]:
        for place, staging in self._stagings.items():
            number = self._paths.index(staging.demonstration)
            track, episode = self.tracks[number], self._frames[place]
            (recorded,) = deque(read_steps(episode), maxlen=1)
            gripper = recorded[0].gripper
            assert gripper is not None
            scenes = _steps(track, staging.scene, place)
            scene, arm = int(scenes[len(scenes) // 2]), _arm(track, staging.arm, gripper, place)
            pair = Phase(track.phases[scene]), Phase(track.phases[arm])
            others = [other for other in self.tracks if other is not track]
            same = pair[0] == pair[1] or is_same_scene(track, scene, arm)
            cues = find_cues(
                track, scene, arm, others, holding=staging.holding, gripper=gripper.pose
            )
            if same or cues is None:
                self._refused[pair] = why = Unfit.SAME_SCENE if same else Unfit.AGREEING
                print(f"{place} is no conflict ({why}), and is left out.", file=sys.stderr)
                continue
            self._staged = recorded, rig_of(episode)
            self._controls = read_some(self._episodes[number], {scene, arm})
            yield Conflict(number, scene, arm, pair, cues)

    def why_not(self, pair: Pair) -> str:
        return self._refused.get(pair, "not staged")

    def show(self, conflict: Conflict, subject: Subject) -> Shown:
        return _shown(subject, *self._staged)

    def control(self, demonstration: int, step: int, subject: Subject) -> Shown:
        return _shown(subject, self._controls[step], rig_of(self._episodes[demonstration]))

    def _open(self, path: Path) -> Episode:
        return Episode(self._folder / path.expanduser())


def _shown(subject: Subject, recorded: Recorded, rig: Rig) -> Shown:
    observation, mask = recorded
    return Shown(subject.look(observation, rig, mask), observation.frame)


def _steps(track: Track, moment: float | str, place: str) -> np.ndarray:
    if not isinstance(moment, str):
        if (step := round(moment / STEP)) >= len(track.poses):
            length = STEP * (len(track.poses) - 1)
            raise ConfigError(f"{place}: {track.name} lasts {length:.1f} s; got {moment}.")
        return np.array([step])
    phases = {phase_name(phase): phase for phase in Phase if phase in track.phases}
    by_letters = {_letters(name): phase for name, phase in phases.items()}
    if _letters(moment) not in by_letters:
        raise ConfigError(
            f"{place}: '{moment}' is neither seconds nor a phase of {track.name} "
            f"({', '.join(phases)})."
        )
    return track.steps_of(by_letters[_letters(moment)])


def _letters(name: str) -> str:
    return "".join(filter(str.isalpha, name.lower()))


def _arm(track: Track, moment: float | str | None, gripper: GripperState, place: str) -> int:
    steps = np.arange(len(track.poses)) if moment is None else _steps(track, moment, place)
    mismatch = pose_distance(track.poses[steps], gripper.pose)
    mismatch += np.abs(track.widths[steps] - gripper.width)
    if mismatch.min() > MAX_MISMATCH:
        raise ConfigError(
            f"{place}: the staged gripper is {mismatch.min():.2f} m from the nearest such pose in "
            f"{track.name}, and may be {MAX_MISMATCH} m. Is that the right demonstration?"
        )
    return int(steps[mismatch.argmin()])
