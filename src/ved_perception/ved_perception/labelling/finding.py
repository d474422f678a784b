"""Finds hands in colour images, and follows each from one image to the next."""

from collections.abc import Sequence
from dataclasses import astuple, replace
from itertools import product

import numpy as np

from ved_perception.labelling.crops import Crop, tiles
from ved_perception.labelling.networks import HandNetworks, Sighting

# The landmark model must be surer of a new hand than of one that it follows.
NEW, FOLLOWED = 0.8, 0.5
_HOPELESS = 0.05
# Each crop's turn and scale. Together they take about a third off the error at the fingertips.
_VIEWS = ((0, 1), (-0.25, 1.15), (0.25, 1.15))
# A search looks at squares of this many hand lengths: on a whole image, a far hand is too small.
_TILE = 2.2
_MOST_TRIED = 4
# Hands whose landmarks are nearer each other than this share of their size are one hand.
_SAME = 0.35


class HandFinder:
    """Takes (H, W, 3) RGB bytes, in which a hand is roughly `hand_px` long."""

    def __init__(self, networks: HandNetworks, hand_px: float) -> None:
        self._networks, self._tile_px = networks, _TILE * hand_px

    def search(self, color: np.ndarray, known: Sequence[Sighting] = ()) -> list[Sighting]:
        """Return the hands other than those `known`."""
        crops = tiles(color.shape[1], color.shape[0], self._tile_px)
        palms = [palm for crop in crops for palm in self._networks.palms(color, crop)]
        tried, found = [hand.crop() for hand in known], list(known)
        for _, crop in sorted(palms, key=lambda palm: -palm[0]):
            if len(tried) == len(known) + _MOST_TRIED:
                break
            if any(np.hypot(*(crop.centre - other.centre)) < crop.side / 6 for other in tried):
                continue
            tried.append(crop)
            hand = self._settle(color, crop)
            if hand.presence >= NEW and not any(same_hand(hand, other) for other in found):
                found.append(hand)
        return found[len(known) :]

    def follow(self, color: np.ndarray, before: Sighting) -> Sighting | None:
        """Return the hand that was `before` in a neighbouring image, or None if it is lost."""
        crop = before.crop()
        hand = self._settle(color, crop)
        if hand.presence < FOLLOWED:
            # At 10 Hz, a quick hand can leave its crop.
            palms = self._networks.palms(color, replace(crop, side=2 * crop.side))
            if palms:
                hand = self._settle(color, palms[0][1])
        return hand if hand.presence >= FOLLOWED else None

    def _settle(self, color: np.ndarray, crop: Crop) -> Sighting:
        """Take landmarks on a rough crop, and again on the crop that they give."""
        rough = self._mean(color, [crop])
        if rough.presence < _HOPELESS:
            return rough
        crop = rough.crop()
        views = [replace(crop, angle=crop.angle + turn, side=crop.side * k) for turn, k in _VIEWS]
        fine = self._mean(color, views)
        return fine if fine.presence >= 0.8 * rough.presence else rough

    def _mean(self, color: np.ndarray, crops: list[Crop]) -> Sighting:
        """Return the mean of what the model makes of some crops and their mirror images."""
        hands = [
            self._networks.landmarks(color, crop, mirrored=mirrored)
            for crop, mirrored in product(crops, (False, True))
        ]
        weights = [hand.presence**2 + 1e-9 for hand in hands]
        fields = zip(*map(astuple, hands), strict=True)
        pixels, shape, presence = (np.average(values, 0, weights) for values in fields)
        return Sighting(pixels, shape, float(presence))


def same_hand(one: Sighting, other: Sighting) -> bool:
    size = max(np.ptp(hand.pixels, axis=0).max() for hand in (one, other))
    return bool(np.hypot(*(one.pixels - other.pixels).mean(axis=0)) < _SAME * size)
