"""Outcomes of rope episodes, their tally, and the trace file."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ved_core.files import whole
from ved_core.rope import SIDES, RopeAction
from ved_experiments.results import wilson_interval

# The paper also counts the successes that took at most this many actions.
QUICK = 10


@dataclass(frozen=True)
class RopeOutcome:
    """
    Attributes:
        states: The true (K, 2) rope before each action, and after the last.
        cause: Why it failed.
        decision_ms: The processor time of each decision.
        subgoals: What each action headed for.
    """

    success: bool
    cans: np.ndarray
    states: list[np.ndarray]
    actions: list[RopeAction]
    cause: str = ""
    collisions: int = 0
    decision_ms: list[float] = field(default_factory=list)
    subgoals: list[np.ndarray | None] = field(default_factory=list)

    def __str__(self) -> str:
        verdict = "success" if self.success else "failure"
        return f"{verdict} after {len(self.actions)} actions. {self.cause}".rstrip(". ")


@dataclass(frozen=True)
class RopeTally:
    planner: str
    world: str
    outcomes: list[RopeOutcome]

    def as_json(self) -> dict[str, Any]:
        """Return the figures. Those of actions count successes only, and are None with none."""
        count = len(self.outcomes)
        lengths = [len(outcome.actions) for outcome in self.outcomes if outcome.success]
        times = [ms for outcome in self.outcomes for ms in outcome.decision_ms]
        return {
            "planner": self.planner,
            "world": self.world,
            "simulated": True,
            "episodes": count,
            "successes": len(lengths),
            "rate": len(lengths) / count,
            "interval": wilson_interval(len(lengths), count),
            "successes_within_10": sum(length <= QUICK for length in lengths),
            "mean_actions": float(np.mean(lengths)) if lengths else None,
            "std_actions": float(np.std(lengths)) if lengths else None,
            "action_counts": np.bincount(lengths).tolist() if lengths else [],
            "mean_decision_ms": float(np.mean(times)) if times else None,
            "max_decision_ms": max(times, default=None),
            "collisions": sum(outcome.collisions for outcome in self.outcomes),
            "failures": [
                {"episode": index, "actions": len(outcome.actions), "cause": outcome.cause}
                for index, outcome in enumerate(self.outcomes)
                if not outcome.success
            ],
        }

    def __str__(self) -> str:
        figures = self.as_json()
        lines = [
            "{planner}, simulated ({world}): {successes} of {episodes} episodes succeeded "
            "({rate:.1%}; 95% interval {interval[0]:.1%} to {interval[1]:.1%})."
        ]
        if figures["successes"]:
            lines.append(
                "They took {mean_actions:.2f} ± {std_actions:.2f} actions, and "
                "{successes_within_10} took at most 10."
            )
        if figures["max_decision_ms"] is not None:
            lines.append(
                "A decision took {mean_decision_ms:.1f} ms, and at most {max_decision_ms:.1f}."
            )
        if self.world != "model":
            lines.append("Collisions: {collisions}.")
        return "\n".join(lines).format(**figures)


def write_trace(path: Path, outcomes: list[RopeOutcome]) -> None:
    """Write one JSON object a line, for each episode."""
    with whole(path) as draft, draft.open("w") as file:
        for outcome in outcomes:
            episode = {
                "cans": outcome.cans.tolist(),
                "states": [rope.tolist() for rope in outcome.states],
                "actions": [_as_json(action) for action in outcome.actions],
                "success": bool(outcome.success),
            }
            print(json.dumps(episode), file=file)


def _as_json(action: RopeAction) -> dict[str, object]:
    drags = {
        side: {"pick": drag.pick.tolist(), "place": drag.place.tolist()}
        for side, drag in action.items()
    }
    return {side: drags.get(side) for side in SIDES}
