"""How near retargeting comes to the simulated hand's true pads, and whether a robot can follow."""

from typing import Any

import numpy as np

from ved_core.chunks import STEP, ActionChunk
from ved_core.errors import UnsafeMotion
from ved_core.motion import separation
from ved_core.poses import HALF_TURN
from ved_core.rig import load_rig
from ved_core.seeds import Stream, generator
from ved_perception.hand.episode import in_base_frame
from ved_perception.hand.retarget import Motion, retarget
from ved_perception.hand.slowing import slow_down
from ved_sim.demonstrator import follow
from ved_sim.hand.demonstration import HandDemonstration
from ved_sim.hand.labels import noisy_landmarks
from ved_sim.simulation import Simulation

TASKS = ("collect_block", "push_block", "open_drawer", "pour_balls")
SEED, EPISODES = 100, 20


def run() -> dict[str, Any]:
    """Return each task's mean errors, and how many of the motions solve it when played blind."""
    result: dict[str, Any] = {"ratios": {}}
    for task in TASKS:
        sim = Simulation(task, load_rig())
        rows = np.array([_measure(sim, number) for number in range(EPISODES)])
        names = ("position_mm", "angle_degrees", "width_mm", "width_bias_mm")
        result[task] = dict(zip(names, rows[:, :-1].mean(axis=0).round(2).tolist(), strict=True))
        result[task] |= {"episodes": EPISODES, "replays_that_succeed": int(rows[:, -1].sum())}
    return result


def _measure(sim: Simulation, number: int) -> list[float]:
    hand = HandDemonstration(sim, SEED, number)
    times, rng = hand.times(), generator(Stream.LABELS, SEED, number)
    seen = noisy_landmarks(np.array([*map(hand.landmarks, times)]), rng)
    landmarks = in_base_frame(hand.base_from_camera, seen)
    motion = retarget(times, landmarks, sim.rig, squeeze=hand.squeezes)

    pads = [*map(hand.gripper, times)]
    poses = np.array([pad.pose for pad in pads])
    if poses[0, :3, 0] @ motion.poses[0, :3, 0] < 0:
        poses = poses @ HALF_TURN
    distance, angle = np.mean([*map(separation, motion.poses, poses)], axis=0)
    widths_mm = 1000 * (motion.widths - [pad.width for pad in pads])
    solved = _replay(sim, number, slow_down(times, motion, sim.rig.limits)[1])
    return [1000 * distance, np.degrees(angle), abs(widths_mm).mean(), widths_mm.mean(), solved]


def _replay(sim: Simulation, number: int, motion: Motion) -> bool:
    sim.reset(SEED, number, stream=Stream.DEMONSTRATION)
    times = sim.world.time + STEP * np.arange(len(motion.poses))
    try:
        plan = ActionChunk(times[0], times, motion.poses, motion.commands)
        return any(sim.success for _ in follow(sim, plan))
    except UnsafeMotion:
        return False
