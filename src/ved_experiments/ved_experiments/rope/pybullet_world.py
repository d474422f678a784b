"""Runs a rope planner with moving arms and a camera, by the same steps as the graph in lockstep."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from ved_core.chunks import STEP
from ved_core.errors import UnsafeMotion
from ved_core.parallel import run_all
from ved_core.rope import Decision, RopeState, Sighting
from ved_core.rope_rig import RopeRig
from ved_core.seeds import Stream, frame_generator
from ved_core.video_files import FILMED_EPISODES
from ved_dlo_planner.arms.execution import RopeExecutor
from ved_dlo_planner.planners import load_planner
from ved_experiments.rope.physical import physical_fault
from ved_experiments.rope.results import RopeOutcome
from ved_experiments.rope.video import Watcher, open_rope_video
from ved_perception.rope.detector import Method, RopeDetector
from ved_robot.execution import Executor
from ved_robot.partner import Partner
from ved_sim.rope.simulation import RopeSimulation
from ved_sim.timing import ARM_PERIOD, LATENCY


@dataclass(frozen=True)
class RopeTrial:
    rig: RopeRig
    planner: str
    model: Path
    seed: int = 0
    detector: Method = "trace"


class RopeRollout:
    def __init__(self, trial: RopeTrial) -> None:
        rig, self._trial = trial.rig, trial
        self.sim = RopeSimulation(rig)
        self._planner = load_planner(trial.planner, rig.rules(moving_arms=True), trial.model)
        self._planner.warm_up()
        self._detector = RopeDetector(rig, trial.detector)
        self._executor = RopeExecutor(rig, self._decide)
        # Each arm's guard hears of the other through its partner.
        self._partners = {
            "left": Partner(rig.with_one_arm("left"), rig.right),
            "right": Partner(rig.with_one_arm("right"), rig.left),
        }
        self._arms = {
            side: Executor(rig.with_one_arm(side), ARM_PERIOD, STEP, LATENCY, partner=partner)
            for side, partner in self._partners.items()
        }

    def run(self, index: int, start: RopeState, watcher: Watcher | None = None) -> RopeOutcome:
        self.sim.reset(self._trial.seed, index, start)
        self._executor.start()
        for arm in self._arms.values():
            arm.guard.reset()
            arm.start()
        self._seen: RopeState | None = None
        self._decision_ms: list[float] = []
        progress = self._executor.progress
        ropes: list[np.ndarray] = []
        with suppress(UnsafeMotion):
            while not progress.finished:
                self._tick(watcher)
                if len(ropes) < len(progress.decisions):
                    ropes.append(self.sim.world.rope_state().rope)
        ropes.append(self.sim.world.rope_state().rope)
        cause = self._cause([RopeState(rope, start.cans) for rope in ropes])
        return RopeOutcome(
            success=not cause,
            cans=start.cans,
            states=ropes,
            actions=[decision.action for decision in progress.decisions],
            cause=cause,
            collisions=int(bool(self.sim.collision)),
            decision_ms=self._decision_ms,
            subgoals=[decision.subgoal for decision in progress.decisions],
        )

    def _tick(self, watcher: Watcher | None) -> None:
        sim, decisions = self.sim, self._executor.progress.decisions
        states = {side: sim.world.arm_state(side) for side in self._arms}
        if sim.frame_due:
            # Unlike the graph, this renders only the frames that the executor looks at.
            for side, chunk in self._executor.answer(sim.world.time, states, self._look).items():
                self._arms[side].offer(chunk)
            if watcher:
                going_on = decisions and not self._executor.progress.finished
                frame = sim.capture()
                watcher(
                    frame.color, frame.intrinsics, self._seen, decisions[-1] if going_on else None
                )
        self._partners["left"].state, self._partners["right"].state = (
            states["right"],
            states["left"],
        )
        sim.step({side: arm.step(states[side]) for side, arm in self._arms.items()})

    def _look(self) -> Sighting:
        frame = self.sim.capture()
        sighting = self._detector.detect(frame.color, frame.intrinsics)
        self._seen = sighting.state
        return sighting

    def _decide(self, state: RopeState, stamp: float, first: bool) -> Decision:
        if first:
            self._planner.reset()
        start = time.process_time()
        rng = frame_generator(Stream.PLANNING, self._trial.seed, stamp)
        decision = self._planner.decide(state, rng)
        self._decision_ms.append(1000 * (time.process_time() - start))
        return decision

    def _cause(self, states: list[RopeState]) -> str:
        """Return why the episode failed, judged on the true rope, or nothing if it succeeded."""
        causes = [
            self.sim.collision,
            *(arm.guard.fault for arm in self._arms.values()),
            *(physical_fault(self._trial.rig, *pair) for pair in pairwise(states)),
            self._executor.progress.cause,
            "" if self.sim.success else "The goal seemed reached, but an end is outside it.",
        ]
        return next(filter(None, causes), "")


def evaluate(
    rig: RopeRig,
    planner: str,
    model: Path,
    starts: Sequence[RopeState],
    seed: int,
    jobs: int | None,
    detector: Method = "trace",
    video: Path | None = None,
) -> list[RopeOutcome]:
    """Run each start, and film the first few. The outcomes do not depend on the number of jobs."""
    trial, modified = RopeTrial(rig, planner, model, seed, detector), model.stat().st_mtime_ns
    episodes, filmed = list(enumerate(starts)), []
    if video:
        with open_rope_video(rig, video) as watcher:
            filmed = [_run(trial, modified, e, watcher) for e in episodes[:FILMED_EPISODES]]
    return filmed + run_all(
        partial(_run, trial, modified), episodes[len(filmed) :], "Evaluating", jobs
    )


def _run(
    trial: RopeTrial, modified: int, episode: tuple[int, RopeState], watcher: Watcher | None = None
) -> RopeOutcome:
    index, start = episode
    # A start from a file brings its own length of rope and number of cans.
    length = float(np.linalg.norm(np.diff(start.rope, axis=0), axis=1).sum())
    rig = trial.rig.replace(
        rope=trial.rig.rope.replace(length=round(length, 3)),
        cans=trial.rig.cans.replace(count=len(start.cans)),
    )
    return _rollout(replace(trial, rig=rig), modified).run(index, start, watcher)


@lru_cache(maxsize=1)
def _rollout(trial: RopeTrial, modified: int) -> RopeRollout:
    """Keep a worker's rollout from one episode to the next, until the planner's file changes."""
    return RopeRollout(trial)
