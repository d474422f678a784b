"""One rope episode: its scene, camera, clock and true score."""

from collections.abc import Mapping

from ved_core.chunks import STEP
from ved_core.frames import ArmCommand, Frame
from ved_core.rope import RopeState
from ved_core.rope_rig import RopeRig
from ved_core.rope_rules import is_solved
from ved_core.rope_scenes import draw_scene
from ved_core.seeds import Stream, frame_generator, generator
from ved_sim.camera import Camera
from ved_sim.rope.referee import Referee
from ved_sim.rope.scene import IMPERFECTION, INTRINSICS
from ved_sim.rope.world import RopeWorld
from ved_sim.timing import ARM_PERIOD, EPISODE_SPACING


class RopeSimulation:
    """It never finishes by itself: whoever runs the arms decides when the task is done."""

    finished = False

    def __init__(self, rig: RopeRig) -> None:
        self._rig = rig
        self.world, self._referee, self._rules = RopeWorld(rig), Referee(rig), rig.rules()

    def reset(
        self, seed: int, index: int, scene: RopeState | None = None, time: float | None = None
    ) -> None:
        """Set up episode `index` of a seed. Its own scene and time are the defaults."""
        start = scene or draw_scene(self._rig, generator(Stream.EVALUATION, seed, index))
        self.world.lay_out(start, EPISODE_SPACING * (index + 1) if time is None else time)
        self._referee.place_cans(start.cans)
        rng = generator(Stream.CALIBRATION, seed, index)
        self._camera = Camera(self.world, rng, IMPERFECTION, INTRINSICS)
        self._seed, self._ticks = seed, 0
        # The episode's first collision.
        self.collision = ""

    def step(self, commands: Mapping[str, ArmCommand | None]) -> None:
        self.world.step(commands)
        self._ticks += 1
        states = {side: self.world.arm_state(side) for side in self.world.arms}
        self.collision = self.collision or self._referee.collision(states)

    def capture(self) -> Frame:
        return self._camera.capture(frame_generator(Stream.CAMERA, self._seed, self.world.time))

    @property
    def frame_due(self) -> bool:
        return self._ticks % round(STEP / ARM_PERIOD) == 0

    @property
    def elapsed(self) -> float:
        return round(self._ticks * ARM_PERIOD, 6)

    @property
    def stages(self) -> dict[str, bool]:
        state = self.world.rope_state()
        return {
            "no collision": not self.collision,
            "goal": is_solved(self._rules, state.rope, state.cans),
        }

    @property
    def success(self) -> bool:
        return all(self.stages.values())
