"""How long labelling will take on this machine."""

import time
from collections.abc import Callable
from contextlib import suppress
from itertools import islice

import numpy as np

from ved_core import topics
from ved_core.chunks import STEP
from ved_core.episodes import Episode
from ved_core.errors import DataError
from ved_perception.labelling.crops import Crop
from ved_perception.labelling.recording import load_models
from ved_perception.labelling.settings import LabelSettings
from ved_perception.sam2.settings import Prompt

# All but SAM2 takes about as long for a frame as this many calls of the palm detector, and this
# many more for each million pixels.
_CALLS, _CALLS_PER_MEGAPIXEL = 9, 30


def estimate(recordings: list[Episode], settings: LabelSettings) -> tuple[int, float]:
    """Return roughly their frames at 10 Hz, and the seconds that one core needs for them."""
    networks, sam2 = load_models(settings.sam2)
    image, whole = np.zeros((300, 300, 3), np.uint8), Crop(np.full(2, 150), 300)
    call = _seconds(lambda: networks.palms(image, whole), 5)
    key_frame = _seconds(lambda: sam2.start(image, Prompt(points=((150, 150),))), 2)
    frames, megapixels = np.sum([_size(recording) for recording in recordings], axis=0)
    calls = _CALLS * frames + _CALLS_PER_MEGAPIXEL * megapixels
    return round(frames), float(call * calls + key_frame * frames / settings.sam2_period)


def _seconds(work: Callable[[], object], tries: int) -> float:
    times = [time.perf_counter()]
    for _ in range(tries):
        work()
        times.append(time.perf_counter())
    return float(np.diff(times).min())


def _size(recording: Episode) -> tuple[float, float]:
    """Return the frames at 10 Hz and their millions of pixels, judging by the first few."""
    # A damaged recording is reported in its turn.
    with suppress(DataError, FileNotFoundError):
        first = [(t, len(data)) for t, _, data in islice(recording.serialized([topics.COLOR]), 4)]
        period = (first[-1][0] - first[0][0]) / max(1, len(first) - 1)
        frames = recording.count(topics.COLOR) * min(1, period / STEP)
        return frames, frames * first[0][1] / 3e6
    return 0, 0
