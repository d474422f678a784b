"""Counts a policy's successes in the simulator, on every core."""

from functools import lru_cache, partial
from typing import TYPE_CHECKING

from ved_core.parallel import run_all
from ved_experiments.results import Outcome, Tally
from ved_experiments.trial import Trial

if TYPE_CHECKING:
    from ved_experiments.rollout import Rollout


def evaluate(trial: Trial, episodes: int, jobs: int | None = None) -> Tally:
    """Run the seed's first episodes. The outcomes do not depend on the number of jobs."""
    run = partial(_run, trial, trial.model.stat().st_mtime_ns)
    return Tally(trial.task, run_all(run, range(episodes), "Evaluating", jobs))


def _run(trial: Trial, modified: int, index: int) -> Outcome:
    return _rollout(trial, modified).run(index)


@lru_cache(maxsize=1)
def _rollout(trial: Trial, modified: int) -> "Rollout":
    """Keep a worker's rollout from one episode to the next, until the model's file changes."""
    # Only a process that runs episodes waits for torch to load.
    from ved_experiments.rollout import Rollout

    return Rollout(trial)
