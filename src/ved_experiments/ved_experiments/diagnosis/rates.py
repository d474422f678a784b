"""The figures of a cue-conflict diagnosis."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ved_core.chunks import ActionChunk
from ved_core.phases import Phase
from ved_experiments.diagnosis.conflicts import Conflict, Pair
from ved_experiments.diagnosis.source import Shown
from ved_experiments.results import wilson_interval
from ved_policy.diagnostics.cues import Followed, Progress
from ved_policy.diagnostics.tracks import phase_name

# A matrix leaves out a pair with less than this share of the conflicts that the fullest has.
_SPARSE = 0.25


@dataclass(frozen=True)
class Answer:
    """`control` scores, by the same cues, the answer to that arm in its own scene."""

    conflict: Conflict
    progress: Progress
    control: Progress

    @property
    def badness(self) -> tuple[int, float]:
        """Following the arm is worst, and then going nowhere."""
        rank = [Followed.SCENE, Followed.NEITHER, Followed.ARM].index(self.progress.followed)
        return rank, self.progress.arm - self.progress.scene


@dataclass(frozen=True)
class Control:
    """Mean action distances from the demonstration: of a chunk, and of a gripper at rest."""

    phase: Phase
    error: float
    motion: float


@dataclass(frozen=True)
class Example:
    answer: Answer
    shown: Shown
    chunk: ActionChunk


@dataclass(frozen=True)
class Rate:
    hits: int
    count: int

    @property
    def share(self) -> float:
        return self.hits / self.count if self.count else np.nan

    @property
    def interval(self) -> tuple[float, float]:
        return wilson_interval(self.hits, self.count)

    def __str__(self) -> str:
        low, high = self.interval
        return f"{self.hits} of {self.count}; 95% interval {low:.2f} to {high:.2f}"

    def as_json(self) -> dict[str, Any]:
        return {"count": self.hits, "rate": self.share, "interval": self.interval}


@dataclass(frozen=True)
class Diagnosis:
    """
    Attributes:
        worst: The worst answer in each pair of phases, the worst of all first.
        unusable: How many observations gave the policy no input. They count as going nowhere.
    """

    policy: str
    kind: str
    source: str
    demonstrations: list[str]
    answers: list[Answer]
    controls: list[Control]
    why_not: dict[Pair, str]
    worst: list[Example]
    unusable: int

    @property
    def efr(self) -> Rate:
        return self.rate(Followed.ARM)

    def rate(self, followed: Followed, pair: Pair | None = None) -> Rate:
        answers = self._of(pair)
        return Rate(sum(a.progress.followed == followed for a in answers), len(answers))

    def control_rate(self, pair: Pair | None = None) -> Rate:
        """How often the policy does what the arm implies where that is right: the EFR's ceiling."""
        answers = self._of(pair)
        return Rate(sum(a.control.followed == Followed.ARM for a in answers), len(answers))

    def matrix(self, followed: Followed) -> np.ndarray:
        """Return the share by the scene's phase and the arm's, and NaN where there are few."""
        rates = [self.rate(followed, (scene, arm)) for scene in Phase for arm in Phase]
        enough = _SPARSE * max(rate.count for rate in rates)
        shares = [rate.share if rate.count >= enough else np.nan for rate in rates]
        return np.reshape(shares, (len(Phase), len(Phase)))

    def errors(self) -> list[dict[str, Any]]:
        groups = {phase: [c for c in self.controls if c.phase == phase] for phase in Phase}
        return [
            {
                "phase": phase_name(phase),
                "observations": len(controls),
                "error": float(np.median([control.error for control in controls])),
                "error_at_rest": float(np.median([control.motion for control in controls])),
            }
            for phase, controls in groups.items()
            if controls
        ]

    def as_json(self) -> dict[str, Any]:
        return {
            "policy": self.policy,
            "source": self.source,
            "observations": self.kind,
            "simulated": self.kind == "simulated",
            "demonstrations": len(self.demonstrations),
            "conflicts": len(self.answers),
            "efr": self.efr.share,
            "interval": self.efr.interval,
            "followed": {str(cue): self.rate(cue).as_json() for cue in Followed},
            "control": self.control_rate().as_json() | {"phases": self.errors()},
            "unusable": self.unusable,
            "phases": [phase_name(phase) for phase in Phase],
            "matrix": self.matrix(Followed.ARM),
            "pairs": [self._pair_json(pair) for pair in self.why_not],
        }

    def _pair_json(self, pair: Pair) -> dict[str, Any]:
        efr, values = self.rate(Followed.ARM, pair), dict[str, Any]()
        values |= {"scene": phase_name(pair[0]), "arm": phase_name(pair[1])}
        if not efr.count:
            return values | {"conflicts": 0, "why": str(self.why_not[pair])}
        return values | {
            "conflicts": efr.count,
            "efr": efr.share,
            "interval": efr.interval,
            "followed": {str(cue): self.rate(cue, pair).hits for cue in Followed},
            "control": self.control_rate(pair).share,
        }

    def _of(self, pair: Pair | None) -> Sequence[Answer]:
        return [a for a in self.answers if pair is None or a.conflict.pair == pair]
