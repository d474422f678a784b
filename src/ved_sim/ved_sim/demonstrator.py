"""Plays a task's script in the physical world."""

from collections.abc import Iterator

import numpy as np

from ved_core.chunks import STEP, ActionChunk
from ved_core.errors import DataError
from ved_core.seeds import Stream
from ved_robot.execution import Executor
from ved_sim.simulation import Simulation
from ved_sim.timing import ARM_PERIOD


def demonstrate(
    sim: Simulation, seed: int, number: int, stream: Stream = Stream.DEMONSTRATION
) -> Iterator[tuple[float, float]]:
    """Set up a scene and solve it. Yield the time and the commanded width at every STEP."""
    sim.reset(seed, number, stream=stream)
    times = sim.world.time + STEP * np.arange(len(sim.script.poses))
    plan = ActionChunk(times[0], times, np.array(sim.script.poses), np.array(sim.script.widths))
    yield from follow(sim, plan)
    if not sim.success:
        raise DataError(f"The demonstrator failed in scene {number}: {sim.stages}.")


def follow(sim: Simulation, plan: ActionChunk) -> Iterator[tuple[float, float]]:
    """Drive the arm along a plan. Yield each of its times and widths as that time comes."""
    executor = Executor(sim.rig, ARM_PERIOD, replan_period=STEP)
    executor.offer(plan)
    for time, width in zip(plan.times, plan.widths, strict=True):
        while sim.world.time < time - ARM_PERIOD / 2:
            executor.keep_alive(sim.world.time)
            sim.step({"": executor.step(sim.world.arm_state())})
        yield time, width
