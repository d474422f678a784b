"""Choosing conflicts: the scene of one phase of a demonstration, with the arm of another.

The choice follows from the demonstrations and the seed alone, so every policy gets the same.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import permutations, product

import numpy as np

from ved_core.phases import Phase
from ved_core.seeds import Stream, generator
from ved_policy.diagnostics.cues import Cues, find_cues
from ved_policy.diagnostics.tracks import Track

PER_PAIR = 20
# Two steps show one scene unless the gripper manipulated over this action distance between them.
MIN_SCENE_CHANGE = 0.03
# Each demonstration offers this many steps of a phase.
_DRAWS = 4

# The scene's phase, then the arm's.
Pair = tuple[Phase, Phase]
PAIRS = list(permutations(Phase, 2))


class Contact(StrEnum):
    FREE = "free"
    HOLDING = "holding"


class Unfit(StrEnum):
    """Why a scene and an arm make no conflict."""

    SAME_SCENE = "same scene"
    FLOATING = "object would fall"
    COLLIDING = "arm in an object"
    AGREEING = "cues agree"
    ABSENT = "no such phase"


# Says how the arm of a step fits into the scene of a step: (demonstration, scene, arm).
Fit = Callable[[int, int, int], Contact | Unfit]


@dataclass(frozen=True)
class Conflict:
    """`scene` and `arm` are steps of the demonstration with that number."""

    demonstration: int
    scene: int
    arm: int
    pair: Pair
    cues: Cues


class Chooser:
    """Yields conflicts one demonstration at a time, spread over them as evenly as they allow."""

    def __init__(self, tracks: Sequence[Track], fit: Fit, per_pair: int, seed: int) -> None:
        self._tracks, self._fit, self._per_pair, self._seed = tracks, fit, per_pair, seed
        self._refusals: dict[Pair, Counter[Unfit]] = {pair: Counter() for pair in PAIRS}

    def __iter__(self) -> Iterator[Conflict]:
        offers: dict[tuple[int, Pair], Iterator[Conflict]] = {}
        for number, track in enumerate(self._tracks):
            rng = generator(Stream.CONFLICTS, self._seed, number)
            draws = {phase: rng.permutation(track.steps_of(phase))[:_DRAWS] for phase in Phase}
            offers |= {(number, pair): self._offer(number, pair, draws) for pair in PAIRS}
        counts: Counter[Pair] = Counter()
        while offers:
            for (number, pair), offer in list(offers.items()):
                if counts[pair] < self._per_pair and (conflict := next(offer, None)):
                    counts[pair] += 1
                    yield conflict
                else:
                    del offers[number, pair]

    def why_not(self, pair: Pair) -> Unfit:
        """Return the commonest reason for which a pair's steps were passed over."""
        return next((why for why, _ in self._refusals[pair].most_common(1)), Unfit.ABSENT)

    def _offer(self, number: int, pair: Pair, draws: dict[Phase, np.ndarray]) -> Iterator[Conflict]:
        scenes, arms = (draws[phase].tolist() for phase in pair)
        # Early draws first, so that conflicts share controls, but with new steps where possible.
        order = sorted(
            product(range(len(scenes)), range(len(arms))),
            key=lambda draw: ((draw[1] - draw[0]) % _DRAWS, draw),
        )
        for scene, arm in ((scenes[i], arms[j]) for i, j in order):
            cues = self._cues(number, scene, arm)
            if isinstance(cues, Unfit):
                self._refusals[pair][cues] += 1
            else:
                yield Conflict(number, scene, arm, pair, cues)

    def _cues(self, number: int, scene: int, arm: int) -> Cues | Unfit:
        track = self._tracks[number]
        if is_same_scene(track, scene, arm):
            return Unfit.SAME_SCENE
        if isinstance(contact := self._fit(number, scene, arm), Unfit):
            return contact
        others = [other for other in self._tracks if other is not track]
        cues = find_cues(track, scene, arm, others, holding=contact == Contact.HOLDING)
        return cues or Unfit.AGREEING


def is_same_scene(track: Track, one: int, other: int) -> bool:
    return bool(abs(track.work[one] - track.work[other]) < MIN_SCENE_CHANGE)
