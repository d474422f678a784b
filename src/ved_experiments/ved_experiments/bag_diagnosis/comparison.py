"""How the answers of another policy or planner differ from a run's."""

from dataclasses import dataclass, field

import numpy as np

# Two answers differ if they are further apart than this, in metres.
DIFFERENT = 0.02


@dataclass
class Comparison:
    """
    Attributes:
        against: What the other's answers are compared with, in words.
        distances: By the frame's stamp. Infinite if the two would move different arms.
        paths: By stamp, each (N, 3) way that the other would have sent a gripper.
        refused: The stamps of the frames that it could not use.
    """

    name: str
    against: str
    distances: dict[float, float] = field(default_factory=dict)
    paths: dict[float, list[np.ndarray]] = field(default_factory=dict)
    refused: list[float] = field(default_factory=list)

    @property
    def differing(self) -> list[float]:
        return [stamp for stamp, distance in self.distances.items() if distance > DIFFERENT]
