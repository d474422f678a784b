"""Conflicts that the simulator renders, from demonstrations that no policy was trained on."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from ved_core.frames import Observation
from ved_core.parallel import run_all
from ved_core.rig import Rig
from ved_core.seeds import Stream, generator
from ved_experiments.diagnosis.conflicts import (
    PER_PAIR,
    Chooser,
    Conflict,
    Contact,
    Pair,
    Unfit,
)
from ved_experiments.diagnosis.source import Shown
from ved_policy.diagnostics.distance import pose_distance
from ved_policy.diagnostics.subject import Subject
from ved_policy.diagnostics.tracks import Track
from ved_sim.demonstrator import demonstrate
from ved_sim.simulation import Simulation
from ved_sim.tasks import check_task

# A firm grip sinks less than this into what it holds.
MAX_PENETRATION = 0.002
# With the arm away, a body that stands by itself moves less than this in one of the arm's periods.
# One that was held falls 12 mm.
MAX_SETTLING = 0.002
_TOUCHING = 0.002
_MAX_STEPS = 10_000

_simulation = cache(Simulation)


@dataclass(frozen=True)
class Take:
    """A demonstration's arm joints and the state of its scene, at each step of its track."""

    track: Track
    joints: np.ndarray
    scenes: list[np.ndarray]


class Stage:
    """Plays a task's demonstrator, and then puts any of its scenes together with any arm."""

    def __init__(self, task: str, rig: Rig, count: int, seed: int, jobs: int | None) -> None:
        check_task(task)
        self.takes = run_all(partial(_take, task, rig, seed), range(count), "Demonstrating", jobs)
        self._sim, self._seed = Simulation(task, rig), seed
        self._loaded: int | None = None
        self._standing: dict[tuple[int, int], bool] = {}

    def observe(self, number: int, scene: int, arm: int) -> Observation:
        self._arrange(number, scene, arm)
        index = (number * _MAX_STEPS + scene) * _MAX_STEPS + arm
        return self._sim.observe(generator(Stream.CAMERA, self._seed, index))

    def fit(self, number: int, scene: int, arm: int) -> Contact | Unfit:
        if not self._stands(number, scene):
            return Unfit.FLOATING
        self._arrange(number, scene, arm)
        world = self._sim.world
        objects = [name for name in world.bodies if name != "table"]
        if not all(world.is_clear_of(name, -MAX_PENETRATION) for name in objects):
            return Unfit.COLLIDING
        world.arms[""].place(self.takes[number].joints[arm], 0.0)
        free = all(world.is_clear_of(name, _TOUCHING) for name in objects)
        return Contact.FREE if free else Contact.HOLDING

    def _stands(self, number: int, scene: int) -> bool:
        """Return whether a scene stays as it is with the arm back at its start."""
        if (number, scene) not in self._standing:
            self._arrange(number, scene, 0)
            world = self._sim.world
            world.step({})
            moved = pose_distance(self.takes[number].scenes[scene], world.scene_state())
            self._standing[number, scene] = moved.max() < MAX_SETTLING
        return self._standing[number, scene]

    def _arrange(self, number: int, scene: int, arm: int) -> None:
        if number != self._loaded:
            self._sim.reset(self._seed, number, stream=Stream.DIAGNOSIS)
            self._loaded = number
        take, world = self.takes[number], self._sim.world
        world.restore_scene(take.scenes[scene])
        world.arms[""].place(take.joints[arm], take.track.widths[arm])


class SimulatedSource:
    kind = "simulated"

    def __init__(
        self, task: str, rig: Rig, per_pair: int = PER_PAIR, seed: int = 0, jobs: int | None = None
    ) -> None:
        self.name = task
        self._stage = Stage(task, rig, per_pair, seed, jobs)
        self.tracks = [take.track for take in self._stage.takes]
        self._chooser = Chooser(self.tracks, self._stage.fit, per_pair, seed)

    def conflicts(self) -> Iterator[Conflict]:
        return iter(self._chooser)

    def why_not(self, pair: Pair) -> str:
        return self._chooser.why_not(pair)

    def show(self, conflict: Conflict, subject: Subject) -> Shown:
        observation = self._stage.observe(conflict.demonstration, conflict.scene, conflict.arm)
        return Shown(subject.look(observation), observation.frame)

    def control(self, demonstration: int, step: int, subject: Subject) -> Shown:
        observation = self._stage.observe(demonstration, step, step)
        return Shown(subject.look(observation), observation.frame)


def _take(task: str, rig: Rig, seed: int, number: int) -> Take:
    sim = _simulation(task, rig)
    steps = demonstrate(sim, seed, number, Stream.DIAGNOSIS)
    moments = [(sim.world.arm_state(), sim.world.scene_state()) for _ in steps]
    joints = np.array([arm.joints for arm, _ in moments])
    poses = np.array([sim.kinematics.gripper_pose(angles) for angles in joints])
    track = Track(f"scene {number}", poses, np.array([arm.width for arm, _ in moments]))
    return Take(track, joints, [scene for _, scene in moments])
