"""What a check reports."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ved_core.chunks import STEP
from ved_core.frames import STAMP_TOLERANCE
from ved_core.series import runs_of

Kind = Literal[
    "lost", "jump", "outside", "reach", "table", "units", "idle", "unlabelled", "damaged"
]


@dataclass(frozen=True)
class Problem:
    """`frames` are the first and the last, counted from 0. None means the whole episode."""

    kind: Kind
    text: str
    frames: tuple[int, int] | None = None
    seconds: tuple[float, float] | None = None

    def __str__(self) -> str:
        if self.frames is None or self.seconds is None:
            return f"{self.kind}: {self.text}"
        first, last = self.frames
        where = f"frame {first}" if first == last else f"frames {first}-{last}"
        return f"{where} ({self.seconds[0]:.1f} s), {self.kind}: {self.text}"


def problem_at(stamps: np.ndarray, first: int, last: int, kind: Kind, text: str) -> Problem:
    start, end = (round(float(stamps[frame] - stamps[0]), 3) for frame in (first, last))
    return Problem(kind, text, (int(first), int(last)), (start, end))


def stretches(
    stamps: np.ndarray,
    wrong: np.ndarray,
    kind: Kind,
    describe: Callable[[slice], str],
    least: float = 0,
) -> Iterator[Problem]:
    """Yield a problem for each run of frames that are `wrong` for at least `least` seconds."""
    for start, end in runs_of(wrong):
        if abs(stamps[end - 1] - stamps[start]) + STEP >= least - STAMP_TOLERANCE:
            yield problem_at(stamps, start, end - 1, kind, describe(slice(start, end)))
