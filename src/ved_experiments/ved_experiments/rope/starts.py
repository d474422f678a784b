"""Where evaluations start: drawn from a seed, or read from a file of one JSON object a line."""

import json
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field, Strict

from ved_core.config import Config, Metres
from ved_core.errors import DataError
from ved_core.rope import RopeState
from ved_core.rope_rig import MAX_CANS, RopeRig
from ved_core.rope_scenes import draw_scene
from ved_core.seeds import Stream, generator
from ved_experiments.rope.physical import physical_fault

_Coordinate = Annotated[Metres, Strict()]


class _Start(Config):
    rope: list[tuple[_Coordinate, _Coordinate]] = Field(min_length=4)
    cans: list[tuple[_Coordinate, _Coordinate]] = Field(max_length=MAX_CANS)


def draw_start(rig: RopeRig, seed: int, index: int) -> RopeState:
    return draw_scene(rig, generator(Stream.EVALUATION, seed, index))


def read_starts(path: Path) -> list[RopeState]:
    starts = []
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        if not line.strip():
            continue
        try:
            values = json.loads(line)
        except ValueError as error:
            raise DataError(
                f'{path}, line {number}: expected {{"rope": [[x, y], ...], "cans": [[x, y], ...]}} '
                f"on one line, in UTF-8 ({error})."
            ) from None
        start = _Start.parse(values, f"{path}, line {number}")
        starts.append(RopeState(np.array(start.rope), np.reshape(start.cans, (-1, 2))))
    if not starts:
        raise DataError(f"{path} holds no starts.")
    return starts


def check_starts(rig: RopeRig, starts: list[RopeState]) -> None:
    """Refuse starts that the rig's rope could not lie in. Length and cans may differ from its."""
    for number, start in enumerate(starts, 1):
        if len(start.rope) != rig.rope.keypoints:
            raise DataError(
                f"Start {number} has {len(start.rope)} keypoints, and the rig's rope has "
                f"{rig.rope.keypoints}."
            )
        if fault := physical_fault(rig, start, start):
            raise DataError(f"Start {number} is not a rope that can lie there. {fault}")
