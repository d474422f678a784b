"""Where a cue-conflict diagnosis gets its observations."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from ved_core.frames import Frame
from ved_experiments.diagnosis.conflicts import Conflict, Pair
from ved_policy.diagnostics.protocol import View
from ved_policy.diagnostics.subject import Subject
from ved_policy.diagnostics.tracks import Track


@dataclass(frozen=True)
class Shown:
    """What the policy is given, and the camera's frame, where one shows the same."""

    view: View
    frame: Frame | None


class Source(Protocol):
    """`show` and `control` serve the conflict last yielded, and its two steps.

    They raise DataError if the policy's input cannot be made.
    """

    # "simulated", "moved CER" or "staged", and the task or path.
    kind: str
    name: str

    @property
    def tracks(self) -> Sequence[Track]: ...

    def conflicts(self) -> Iterator[Conflict]: ...

    def why_not(self, pair: Pair) -> str:
        """Return why a pair of phases has too few conflicts."""

    def show(self, conflict: Conflict, subject: Subject) -> Shown: ...

    def control(self, demonstration: int, step: int, subject: Subject) -> Shown:
        """Return a step as it was demonstrated, with scene and arm in agreement."""
