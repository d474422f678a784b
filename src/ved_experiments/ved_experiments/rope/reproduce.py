"""The rope paper's comparisons, in the model: every planner, over reach and over clearance."""

import json
import sys
from pathlib import Path
from typing import Literal

from pydantic import Field

from ved_core.config import Config
from ved_core.errors import ConfigError
from ved_core.rope_rig import RopeRig
from ved_dlo_planner.exploration import Exploration, explore
from ved_dlo_planner.planner_file import write_planner
from ved_dlo_planner.planners import METHODS
from ved_experiments.reports import read_record, write_record
from ved_experiments.rope.model_world import evaluate
from ved_experiments.rope.report import Cell, write_report
from ved_experiments.rope.results import RopeTally
from ved_experiments.rope.starts import draw_start

# Metres to each side of the rig's own values.
_REACH_STEP, _CLEARANCE_STEP = 0.05, 0.02


class Study(Config):
    """`steps` is for each network, and by default that of `ved rope train`."""

    version: Literal[1] = 1
    rig: RopeRig
    episodes: int = Field(500, ge=1, le=100_000)
    seed: int = Field(0, ge=0)
    exploration: Exploration = Exploration()
    steps: int | None = Field(None, ge=1)


def reproduce(study: Study, out: Path, jobs: int | None = None) -> list[Cell]:
    """Train and evaluate whatever `out` does not yet hold, and write the report there."""
    rigs, record = _swept_rigs(study.rig), out / "study.json"
    if not record.exists():
        if out.exists() and any(not path.name.startswith(".") for path in out.iterdir()):
            raise ConfigError(f"{out} holds other files. Choose an empty folder with --out.")
        write_record(record, study)
    elif json.loads(record.read_bytes()) != study.model_dump(mode="json"):
        raise ConfigError(f"{out} holds a run with other options. Choose another --out.")
    cells = [cell for rig in rigs for cell in run_setting(study, rig, out, jobs)]
    write_report(out, cells)
    return cells


def _swept_rigs(rig: RopeRig) -> list[RopeRig]:
    """Return the rig, and then its variants."""
    own = rig.dragging
    reaches = [round(own.outer_reach + sign * _REACH_STEP, 4) for sign in (-1, 1)]
    clearances = [max(round(own.clearance + sign * _CLEARANCE_STEP, 4), 0) for sign in (-1, 1)]
    variants = [own.replace(outer_reach=reach) for reach in reaches]
    variants += [own.replace(clearance=clearance) for clearance in clearances]
    return [rig.replace(dragging=dragging) for dragging in dict.fromkeys([own, *variants])]


def run_setting(study: Study, rig: RopeRig, out: Path, jobs: int | None) -> list[Cell]:
    """Return every planner's result on one rig, from the same episodes and the same starts."""
    reach, clearance = rig.dragging.outer_reach, rig.dragging.clearance
    folder = out / f"reach_{reach:g}_clearance_{clearance:g}"
    model, paths = (
        folder / "planner.safetensors",
        {name: folder / f"{name}.json" for name in METHODS},
    )
    if missing := [name for name, path in paths.items() if not path.exists()]:
        print(f"Reach {reach:g} m, clearance {clearance:g} m", file=sys.stderr)
        if not model.exists():
            from ved_dlo_planner.training.trainer import train

            explored = explore(rig, study.exploration, jobs)
            write_planner(model, train(explored, study.steps, study.exploration.seed, jobs=jobs))
        starts = [draw_start(rig, study.seed, index) for index in range(study.episodes)]
        for name in missing:
            outcomes = evaluate(rig, name, model, starts, study.seed, jobs)
            write_record(paths[name], Cell.of(reach, clearance, RopeTally(name, "model", outcomes)))
    return [read_record(path, Cell) for path in paths.values()]
