"""Every hand in every frame of a recording, placed in 3D."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ved_core.frames import Frame
from ved_core.poses import transform
from ved_core.rig import Rig
from ved_perception.labelling.finding import HandFinder, same_hand
from ved_perception.labelling.lifting import lift
from ved_perception.labelling.networks import HandNetworks, Sighting

HAND_LENGTH = 0.18
# A hand this far outside the workspace is a bystander's, or is resting.
MARGIN = 0.1
# While one hand is followed, others are looked for in one of this many frames.
_SEARCH_PERIOD = 5
# A hand is easier to follow than to find, so a new one is followed back through this many frames.
_MEMORY = 20
_PATIENCE = 5


@dataclass(frozen=True)
class Hand:
    """
    Attributes:
        landmarks: (21, 3) in the optical frame, or None if depth does not place them.
        pinch_seen: Whether depth shows its thumb and index.
        working: Whether it is in or near the workspace.
    """

    sighting: Sighting
    landmarks: np.ndarray | None = None
    pinch_seen: bool = False
    working: bool = False


@dataclass(frozen=True)
class Moment:
    stamp: float
    hands: list[Hand]

    @property
    def placed(self) -> list[Hand]:
        return [hand for hand in self.hands if hand.landmarks is not None]

    @property
    def working(self) -> list[Hand]:
        return [hand for hand in self.hands if hand.working]


def track_hands(frames: Iterable[Frame], networks: HandNetworks, rig: Rig) -> list[Moment]:
    """Return what each frame shows. Only the latest few images are held."""
    moments: list[Moment] = []
    recent: deque[tuple[Frame, Moment]] = deque(maxlen=_MEMORY)
    for index, frame in enumerate(frames):
        finder, moment = HandFinder(networks, hand_pixels(frame, rig)), Moment(frame.stamp, [])
        # A hand that was lost for a moment is most likely where it was.
        placed = (m.placed for m in reversed(moments[-_PATIENCE:]) if m.placed)
        for before in next(placed, ()):
            _add(moment, frame, finder.follow(frame.color, before.sighting), rig)
        if not moment.working or index % _SEARCH_PERIOD == 0:
            for found in finder.search(frame.color, [hand.sighting for hand in moment.placed]):
                hand = _add(moment, frame, found, rig)
                for earlier, then in reversed(recent):
                    if hand is None or hand.landmarks is None:
                        break
                    hand = _add(then, earlier, finder.follow(earlier.color, hand.sighting), rig)
        moments.append(moment)
        recent.append((frame, moment))
    return moments


def hand_pixels(frame: Frame, rig: Rig) -> float:
    """Return how long a hand looks on the table, in the middle of the workspace."""
    middle = np.array([*np.add(rig.workspace.low, rig.workspace.high)[:2] / 2, rig.table_height])
    distance = np.linalg.norm(middle - rig.camera.base_from_camera.position)
    return float(HAND_LENGTH * frame.intrinsics.fx / np.clip(distance, 0.3, 2))


def _add(moment: Moment, frame: Frame, sighting: Sighting | None, rig: Rig) -> Hand | None:
    """Add a hand to its moment and return it, unless it is there already."""
    if sighting is None or any(same_hand(sighting, hand.sighting) for hand in moment.placed):
        return None
    hand = Hand(sighting)
    if lifted := lift(frame, sighting.pixels, sighting.shape):
        in_base = transform(rig.camera.base_from_camera.matrix(), lifted.landmarks)
        working = bool(rig.workspace.distance(in_base).min() <= MARGIN)
        hand = Hand(sighting, lifted.landmarks, lifted.pinch_seen, working)
    moment.hands.append(hand)
    return hand
