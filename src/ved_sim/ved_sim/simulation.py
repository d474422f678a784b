"""One episode of a task: its scene, start, camera, clock and score."""

from collections.abc import Mapping
from enum import StrEnum
from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from ved_core.chunks import STEP
from ved_core.errors import ConfigError, UnsafeMotion
from ved_core.frames import STAMP_TOLERANCE, ArmCommand, Frame, GripperState, Observation
from ved_core.motion import turned
from ved_core.phases import Phase, find_phases
from ved_core.rig import Rig
from ved_core.seeds import Stream, frame_generator, generator, random_direction
from ved_robot.description import GRIPPER_OPENING
from ved_robot.guard import Guard
from ved_sim.camera import Camera
from ved_sim.script import Script
from ved_sim.tasks import Task, load_task
from ved_sim.timing import ARM_PERIOD, EPISODE_SPACING
from ved_sim.world import World

_TICKS_PER_FRAME = round(STEP / ARM_PERIOD)


class Start(StrEnum):
    SEEN = "seen"
    NOVEL = "novel"


class Simulation:
    def __init__(self, task: str, rig: Rig) -> None:
        if rig.table_height != 0:
            raise ConfigError(f"Simulated tasks need table_height: 0; got {rig.table_height}.")
        self._task_type = load_task(task)
        self.rig, self.world = rig, World(rig)
        self.kinematics = self.world.kinematics[""]
        self._guard = Guard(rig, self.kinematics)

    def reset(
        self,
        seed: int,
        index: int,
        start: Start = Start.SEEN,
        stream: Stream = Stream.EVALUATION,
        time: float | None = None,
    ) -> None:
        """Set up episode `index` of a seed, at `time` or else at that episode's own time."""
        rng = generator(stream, seed, index)
        self._task, self.script = self._draw(rng)
        self._seed, self._ticks = seed, 0
        self._began = EPISODE_SPACING * (index + 1) if time is None else time
        self.world.reset(self._task.bodies, self._began)
        self.camera = Camera(self.world, rng)
        if start == Start.NOVEL:
            self._start_elsewhere(rng)
        self.stages = dict.fromkeys(self._task.score(self.world), False)
        self.success = False

    def step(self, commands: Mapping[str, ArmCommand | None]) -> None:
        self.world.step(commands)
        self._ticks += 1
        if self.frame_due:
            holding = self._task.score(self.world)
            self.stages = {name: self.stages[name] or now for name, now in holding.items()}
            self.success = list(holding.values())[-1]

    def capture(self, rng: np.random.Generator | None = None) -> Frame:
        """`rng` draws the camera's noise, which otherwise follows from the seed and the time."""
        rng = rng or frame_generator(Stream.CAMERA, self._seed, self.world.time)
        return self.camera.capture(rng)

    def observe(self, rng: np.random.Generator | None = None) -> Observation:
        state = self.world.arm_state()
        gripper = GripperState(self.kinematics.gripper_pose(state.joints), state.width)
        return Observation(self.capture(rng), gripper, state.joints)

    @property
    def frame_due(self) -> bool:
        return self._ticks % _TICKS_PER_FRAME == 0

    @property
    def elapsed(self) -> float:
        return round(self._ticks * ARM_PERIOD, 6)

    @property
    def finished(self) -> bool:
        return self.success or self.elapsed >= self.time_limit - STAMP_TOLERANCE

    @cached_property
    def time_limit(self) -> float:
        """Three times the mean length of the first fifty demonstrations, down to a whole step."""
        scripts = [self._draw(generator(Stream.DEMONSTRATION, 0, index))[1] for index in range(50)]
        return STEP * int(3 * np.mean([script.duration for script in scripts]) / STEP)

    def _draw(self, rng: np.random.Generator) -> tuple[Task, Script]:
        task = self._task_type(rng)
        script = Script(self.kinematics.gripper_pose(np.array(self.rig.arm.home)))
        task.demonstrate(script, rng)
        return task, script

    def _start_elsewhere(self, rng: np.random.Generator) -> None:
        """Open the gripper at a pose from later in a demonstration, shifted and turned."""
        poses = np.array(self.script.poses)
        later = poses[find_phases(poses[:, :3, 3], np.array(self.script.widths)) > Phase.GRASP]
        for _ in range(1000):
            turn = Rotation.from_rotvec(random_direction(rng) * rng.uniform(0, np.radians(45)))
            pose = turned(turn.as_matrix(), rng.choice(later))
            pose[:3, 3] += random_direction(rng) * 0.1 * rng.random() ** (1 / 3)
            joints = self.kinematics.solve(pose, np.array(self.rig.arm.home))
            if joints is None:
                continue
            try:
                self._guard.check_joints(joints, GRIPPER_OPENING)
            except UnsafeMotion:
                continue
            self.world.arms[""].place(joints)
            if all(self.world.is_clear_of(name, 0.002) for name in self.world.bodies):
                return
        raise ConfigError("No novel start is free of collisions and inside the rig's workspace.")
