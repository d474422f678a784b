"""One module for each `ved` command, and the options that they share."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

Task = Annotated[str, Argument(metavar="TASK", help="A simulated task, such as rotate_plate.")]
RigFile = Annotated[Path | None, Option("--rig", help="A rig file. Default: the simulated rig.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, help="Decides everything random.")]
Jobs = Annotated[int | None, Option(min=1, help="Cores to use. Default: all.")]
ClusterAddress = Annotated[
    str | None,
    Option("--cluster", metavar="ADDRESS", help="A Dask scheduler, whose workers replace --jobs."),
]
Video = Annotated[Path | None, Option(help="An .mp4 to write, of the first episodes.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the output if it exists.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
EnsembleOption = Annotated[
    Literal["newest", "oldest", "mean", "act", "hato"] | None,
    Option(help="How overlapping chunks are combined."),
]

BoxValues = tuple[float, float, float, float, float, float]
PoseValues = tuple[float, float, float, float, float, float, float]


def show(as_json: bool, values: Mapping[str, object], text: str) -> None:
    print(json.dumps(values, default=str) if as_json else text)
