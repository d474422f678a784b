"""Random streams. Each purpose has its own, so no evaluation repeats a demonstration's scene."""

from enum import IntEnum

import numpy as np


class Stream(IntEnum):
    DEMONSTRATION = 1
    EVALUATION = 2
    CAMERA = 3
    SAMPLING = 4
    TRAINING = 5
    DROPOUT = 6
    EXPLORATION = 7
    PLANNING = 8
    CALIBRATION = 9
    DIAGNOSIS = 20
    CONFLICTS = 21
    BOOTSTRAP = 22
    PERSON = 10
    LABELS = 11


def generator(stream: Stream, seed: int, index: int) -> np.random.Generator:
    return np.random.default_rng([stream, seed, index])


def frame_generator(stream: Stream, seed: int, stamp: float) -> np.random.Generator:
    """Return the generator for one frame, which a replay of that frame gets again."""
    return generator(stream, seed, round(stamp * 1000))


def random_direction(rng: np.random.Generator) -> np.ndarray:
    vector = rng.standard_normal(3)
    return np.asarray(vector / np.sqrt(vector @ vector))
