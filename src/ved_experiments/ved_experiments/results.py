"""Outcomes of episodes, and their rate with its uncertainty."""

from dataclasses import asdict, dataclass
from typing import Any

_Z_95 = 1.959964


@dataclass(frozen=True)
class Outcome:
    """
    Attributes:
        stages: Whether each of the task's stages was ever reached.
        fault: Why the guard stopped the arm, if it did.
        actions: How many times the arms dragged the rope, in that task.
    """

    success: bool
    seconds: float
    stages: dict[str, bool]
    fault: str = ""
    actions: int | None = None

    def __str__(self) -> str:
        took = f"{self.seconds:.1f} s" + f" and {self.actions} actions" * (self.actions is not None)
        if self.success:
            return f"success after {took}"
        reached = ", ".join(name for name, done in self.stages.items() if done) or "none"
        cause = self.fault or "Time ran out."
        return f"failure after {took} (stages reached: {reached}). {cause}"


@dataclass(frozen=True)
class Tally:
    task: str
    outcomes: list[Outcome]

    @property
    def successes(self) -> int:
        return sum(outcome.success for outcome in self.outcomes)

    def as_json(self) -> dict[str, Any]:
        count = len(self.outcomes)
        return {
            "task": self.task,
            "simulated": True,
            "episodes": count,
            "successes": self.successes,
            "rate": self.successes / count,
            "interval": wilson_interval(self.successes, count),
            "stages": {
                name: sum(outcome.stages[name] for outcome in self.outcomes)
                for name in self.outcomes[0].stages
            },
            "guard_stops": sum(bool(outcome.fault) for outcome in self.outcomes),
            "failures": [
                {"episode": index, **asdict(outcome)}
                for index, outcome in enumerate(self.outcomes)
                if not outcome.success
            ],
        }

    def __str__(self) -> str:
        count = len(self.outcomes)
        low, high = wilson_interval(self.successes, count)
        return (
            f"{self.task}, simulated: {self.successes} of {count} episodes succeeded "
            f"({self.successes / count:.1%}; 95% interval {low:.1%} to {high:.1%})."
        )


def wilson_interval(successes: int, count: int) -> tuple[float, float]:
    """Return the 95% Wilson score interval."""
    middle = successes + _Z_95**2 / 2
    half = _Z_95 * (successes * (count - successes) / count + _Z_95**2 / 4) ** 0.5
    return max(0.0, (middle - half) / (count + _Z_95**2)), min(
        1.0, (middle + half) / (count + _Z_95**2)
    )
