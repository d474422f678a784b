"""Records a task's scripted demonstrator as episodes."""

from functools import cache, partial
from pathlib import Path

import numpy as np

from ved_core import messages, topics
from ved_core.chunks import STEP, ActionChunk
from ved_core.episodes import EpisodeWriter, episode_path, next_episode_number
from ved_core.errors import DataError
from ved_core.files import whole
from ved_core.parallel import run_all
from ved_core.rig import Rig
from ved_core.seeds import Stream
from ved_robot.execution import Executor
from ved_sim.simulation import Simulation
from ved_sim.tasks import check_task
from ved_sim.timing import ARM_PERIOD

_simulation = cache(Simulation)


def collect(
    task: str, rig: Rig, episodes: int, out: Path, seed: int = 0, jobs: int | None = None
) -> list[Path]:
    """Add demonstrations to `out`. Each one's number chooses its scene, so none repeats."""
    check_task(task)
    first = next_episode_number(out)
    numbers = range(first, first + episodes)
    return run_all(partial(_demonstrate, task, rig, seed, out), numbers, "Collecting", jobs)


def _demonstrate(task: str, rig: Rig, seed: int, out: Path, number: int) -> Path:
    sim = _simulation(task, rig)
    sim.reset(seed, number, stream=Stream.DEMONSTRATION)
    times = sim.world.time + STEP * np.arange(len(sim.script.poses))
    plan = ActionChunk(times[0], times, np.array(sim.script.poses), np.array(sim.script.widths))
    executor = Executor(rig, ARM_PERIOD, replan_period=STEP)
    executor.offer(plan)

    path = episode_path(out, number)
    with whole(path) as draft, EpisodeWriter(draft, rig) as episode:
        for time, width in zip(times, plan.widths, strict=True):
            while sim.world.time < time - ARM_PERIOD / 2:
                executor.keep_alive(sim.world.time)
                sim.step({"": executor.step(sim.world.arm_state())})
            episode.write(time, {topics.WIDTH_COMMAND: messages.width_message(time, width)})
            episode.write_observation(sim.observe())
        if not sim.success:
            raise DataError(f"The demonstrator of {task} failed in scene {number}: {sim.stages}.")
    return path
