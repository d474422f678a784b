"""Writes videos at the rate of a policy's steps."""

from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import imageio_ffmpeg
import numpy as np

from ved_core.chunks import STEP
from ved_core.errors import ConfigError
from ved_core.files import whole

# An evaluation's video shows this many episodes.
FILMED_EPISODES = 5


@contextmanager
def write_video(
    path: Path, size: tuple[int, int]
) -> Iterator[Generator[None, np.ndarray | None, None]]:
    """Yield a writer to `send` each RGB image to. Its sides are multiples of 16."""
    if path.suffix != ".mp4":
        raise ConfigError(f"A video is written as .mp4; got {path.name}.")
    with whole(path) as draft:
        options = {"fps": 1 / STEP, "output_params": ["-preset", "veryfast"]}
        writer = imageio_ffmpeg.write_frames(str(draft.resolve()), size, **options)
        with closing(writer):
            writer.send(None)
            yield writer
