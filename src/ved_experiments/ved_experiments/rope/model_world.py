"""Evaluation in the link-and-joint model, from exact states."""

import time
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from ved_core.parallel import run_all
from ved_core.rope import Decision, RopeState, Rules
from ved_core.rope_rig import RopeRig
from ved_core.rope_rules import as_arrays, is_allowed, is_solved
from ved_core.seeds import Stream, generator
from ved_dlo_planner.model import simulate
from ved_dlo_planner.planner_file import SHIPPED
from ved_dlo_planner.planners import Planner, load_planner
from ved_experiments.rope.physical import physical_fault
from ved_experiments.rope.results import RopeOutcome


def evaluate(
    rig: RopeRig,
    planner_name: str,
    model: Path | None,
    starts: list[RopeState],
    seed: int = 0,
    jobs: int | None = None,
) -> list[RopeOutcome]:
    """Return each start's outcome. It does not depend on `jobs`, or on the machine's speed."""
    model = model or SHIPPED
    work = partial(_run_numbered, rig, planner_name, model, model.stat().st_mtime_ns, seed)
    return run_all(work, list(enumerate(starts)), planner_name, jobs)


def _run_numbered(
    rig: RopeRig, name: str, model: Path, modified: int, seed: int, start: tuple[int, RopeState]
) -> RopeOutcome:
    planner = _ready_planner(rig.rules(), name, model, modified)
    return run_episode(rig, planner, start[1], generator(Stream.PLANNING, seed, start[0]))


@lru_cache(maxsize=1)
def _ready_planner(rules: Rules, name: str, model: Path, modified: int) -> Planner:
    """Load a planner once in each process, and again if its file has been `modified`."""
    planner = load_planner(name, rules, model)
    planner.warm_up()
    return planner


def run_episode(
    rig: RopeRig, planner: Planner, start: RopeState, rng: np.random.Generator
) -> RopeOutcome:
    rules, states, cause = rig.rules(), [start], ""
    decisions: list[Decision] = []
    times: list[float] = []
    planner.reset()
    while not cause and not is_solved(rules, *as_arrays(states[-1])):
        if len(decisions) == rig.dragging.max_actions:
            cause = "The actions ran out."
            break
        began = time.thread_time()
        decision = planner.decide(states[-1], rng)
        times.append((time.thread_time() - began) * 1000)
        if not decision.action:
            cause = "The planner found no drag."
        elif not is_allowed(rules, states[-1], decision.action):
            cause = "The action broke the rules."
        else:
            decisions.append(decision)
            states.append(simulate(rules, states[-1], decision.action))
            cause = physical_fault(rig, *states[-2:])
    return RopeOutcome(
        success=not cause,
        cans=start.cans,
        states=[state.rope for state in states],
        actions=[decision.action for decision in decisions],
        cause=cause,
        decision_ms=times,
        subgoals=[decision.subgoal for decision in decisions],
    )
