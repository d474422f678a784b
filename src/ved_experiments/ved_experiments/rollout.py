"""Runs a policy in the simulator, in one process, by the same steps as the graph in lockstep."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
from tqdm import trange

from ved_core.chunks import ActionChunk
from ved_core.errors import DataError, UnsafeMotion
from ved_core.frames import Frame
from ved_core.messages import cloud_message, points_of
from ved_core.model_file import read_card
from ved_core.video_files import FILMED_EPISODES
from ved_experiments.results import Outcome
from ved_experiments.trial import Trial
from ved_experiments.video import Picture, open_video
from ved_perception.canonicalize import Canonicalizer
from ved_policy.baselines.config import sees_images
from ved_policy.baselines.policy import ImagePolicy
from ved_policy.policy import Policy
from ved_robot.execution import Executor
from ved_sim.simulation import Simulation
from ved_sim.timing import ARM_PERIOD, LATENCY

# Takes each frame with its cloud and chunk, as the graph would publish them.
Watcher = Callable[[Frame, np.ndarray, ActionChunk], None]


class Rollout:
    def __init__(self, trial: Trial) -> None:
        # Other thread counts round differently, and contact magnifies that into other outcomes.
        torch.set_num_threads(1)
        self._trial = trial
        load = ImagePolicy.load if sees_images(read_card(trial.model)) else Policy.load
        self._policy: ImagePolicy | Policy = load(trial.model, seed=trial.seed, fast=trial.fast)
        card, rig = self._policy.card.executed_with(trial.replan_period, trial.ensemble), trial.rig
        self._sim = Simulation(trial.task, rig)
        self._canonicalizer = Canonicalizer(card.cloud, rig, mask=trial.mask)
        self._executor = Executor(rig, ARM_PERIOD, card.replan_period, LATENCY, card.ensemble)

    def run(self, index: int, watcher: Watcher | None = None) -> Outcome:
        sim, executor = self._sim, self._executor
        sim.reset(self._trial.seed, index, self._trial.start)
        executor.guard.reset()
        executor.start()
        with suppress(UnsafeMotion):
            while not sim.finished:
                if sim.frame_due and (watcher or executor.wants(sim.world.time)):
                    self._look(watcher)
                elif sim.frame_due:
                    # The arm would pass over this frame's chunk, so neither is made.
                    executor.keep_alive(sim.world.time)
                sim.step({"": executor.step(sim.world.arm_state())})
        return Outcome(sim.success, sim.elapsed, sim.stages, executor.guard.fault)

    def _look(self, watcher: Watcher | None) -> None:
        observation = self._sim.observe()
        if isinstance(self._policy, ImagePolicy):
            cloud, chunk = np.empty((0, 6), np.float32), self._policy.act(observation.frame)
        else:
            try:
                cloud = self._canonicalizer(observation)
            except DataError:
                # As in the graph, an unusable frame gives no chunk.
                return
            # A cloud's message has 8-bit colour, and the graph's policy sees no more than that.
            cloud = points_of(cloud_message(0, "", cloud))
            chunk = self._policy.act(cloud, observation.frame.stamp, self._trial.rig)
        self._executor.offer(chunk)
        if watcher:
            watcher(observation.frame, cloud, chunk)


def film(trial: Trial, episodes: int, path: Path) -> None:
    """Write a video of the seed's first episodes, which run just as they do in `evaluate`."""
    rollout, picture = Rollout(trial), Picture(trial.rig, read_card(trial.model).cloud)
    with open_video(path) as video:

        def watch(frame: Frame, cloud: np.ndarray, chunk: ActionChunk) -> None:
            video.send(picture(frame.color, cloud, chunk.poses[:, :3, 3]))

        for index in trange(min(episodes, FILMED_EPISODES), desc="Filming", unit="episode"):
            rollout.run(index, watch)
