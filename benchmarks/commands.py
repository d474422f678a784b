"""The time and memory of each command, on a usual job and on one that is ten times as large."""

import glob
import os
import shlex
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import psutil

from benchmarks import inputs, long_bags
from ved_core.errors import VedError


class Job(NamedTuple):
    """`line`'s {n} is the size. `prepare` writes an input of that size to a folder."""

    line: str
    size: int
    prepare: Callable[[Path, int], None] | None = None


def _long_bag(folder: Path, minutes: int) -> None:
    measure("launch rotate_plate record:=demo rviz:=false", folder)
    long_bags.repeat(folder / "demo/episode_0000", folder / "bag", 60 * minutes)


_FRAME = "--color color.png --depth depth.png --camera-info info.yaml --mask mask.png"
# In each group, a job uses what those before it wrote.
GROUPS = {
    "demonstrations": {
        "collect": Job("collect rotate_plate --out demos --episodes {n}", 50),
        "check": Job("check demos", 50),
        "train": Job("train demos --out model --steps 100", 50),
    },
    "policies": {
        "eval": Job("eval rotate_plate --episodes {n}", 20),
        "diagnose sensitivity": Job("diagnose sensitivity rotate_plate --episodes {n}", 4),
        "diagnose cue-conflict": Job("diagnose cue-conflict rotate_plate --per-pair {n}", 2),
        "launch policy": Job("launch policy episodes:={n} rviz:=false", 2),
    },
    "planners": {
        "rope collect": Job("rope collect --out explored --episodes {n}", 10_000),
        "rope train": Job("rope train explored --out planner --no-baselines", 10_000),
        "rope eval": Job("rope eval --episodes {n}", 200),
    },
    "ropes": {
        "rope detect": Job("rope detect --image rope_*.png", 20, inputs.rope_images),
        "rope train-keypoints": Job("rope train-keypoints --out network --steps {n}", 100),
        "launch rope": Job("launch rope camera:=bag bag:=ropes arm:=none", 1, inputs.rope_bag),
    },
    "bags": {
        "diagnose bag": Job("diagnose bag bag", 1, _long_bag),
        "import bag": Job("import bag bag --out imported", 1),
    },
    "files": {
        "canonicalize": Job(
            f"canonicalize {_FRAME} --pose 0 0 0.5 0 0 0 1 --width 0.04 --out cloud.npy",
            1,
            inputs.frame_files,
        ),
        "calibrate": Job("calibrate board --rig simulated_ur5e --out rig.yaml", 15, inputs.board),
        "import rise-data": Job("import rise-data rise --out episodes", 50, inputs.rise_task),
    },
}
_HELP_ROUNDS = 9


def run(groups: list[str] | None, scale: float = 1) -> dict[str, Any]:
    """`growth` is the larger job's time over the usual one's. `scale` multiplies both sizes."""
    if unknown := set(groups or ()) - GROUPS.keys():
        raise VedError(f"There is no group '{unknown.pop()}'. There are: {', '.join(GROUPS)}.")
    helps = sorted(measure("--help", Path.cwd())["seconds"] for _ in range(_HELP_ROUNDS))
    result: dict[str, Any] = {"--help": {"seconds": helps[_HELP_ROUNDS // 2]}}
    for group in groups or GROUPS:
        with TemporaryDirectory() as small, TemporaryDirectory() as big:
            for name, job in GROUPS[group].items():
                size = max(1, round(scale * job.size))
                usual, large = _time(job, size, Path(small)), _time(job, 10 * size, Path(big))
                growth = round(large["seconds"] / usual["seconds"], 1)
                result[name] = {"usual": usual, "large": large, "growth": growth}
                print(name, result[name], file=sys.stderr)
    return result | {"ratios": {}}


def _time(job: Job, size: int, folder: Path) -> dict[str, float]:
    if job.prepare:
        job.prepare(folder, size)
    return {"size": size, **measure(job.line.format(n=size), folder)}


def own_bytes(process: psutil.Process) -> int:
    """Return its resident memory without mapped files, which the system takes back at will."""
    memory = process.memory_info()
    return memory.rss - memory.shared


def measure(line: str, folder: Path) -> dict[str, float]:
    """Run a `ved` command. The megabytes are the most that it and its workers held together."""
    words = [
        name
        for word in shlex.split(line)
        for name in (glob.glob(word, root_dir=folder) if "*" in word else [word])  # noqa: PTH207
    ]
    command, began = [sys.executable, "-m", "ved_bringup", *words], time.perf_counter()
    # Training's clouds are made anew, and go with the folder.
    cache = {"XDG_CACHE_HOME": str(folder / "cache")} if words[0] == "train" else {}
    variables, peak = os.environ | cache, 0
    with psutil.Popen(command, stdout=sys.stderr, cwd=folder, env=variables) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                family = (process, *process.children(recursive=True))
                peak = max(peak, sum(map(own_bytes, family)))
                process.wait(0.05)
    # `ved check` ends with 1 if it finds anything.
    if process.returncode not in (0, line.startswith("check")):
        raise VedError(f"`ved {line}` ended with status {process.returncode}.")
    return {"seconds": round(time.perf_counter() - began, 2), "megabytes": peak // 10**6}
