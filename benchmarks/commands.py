"""The time and memory of each command, on a usual job and on one that is ten times as large."""

import os
import shlex
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from ved_core.errors import VedError

# Each uses what those before it wrote. {n} is the size beside it, and then ten times that.
JOBS = {
    "collect": ("collect rotate_plate --out demos{k} --episodes {n}", 50),
    "check": ("check demos{k}", 50),
    "train": ("train demos{k} --out model{k} --steps 100", 50),
    "eval": ("eval rotate_plate --episodes {n}", 20),
    "diagnose sensitivity": ("diagnose sensitivity rotate_plate --episodes {n}", 4),
    "diagnose cue-conflict": ("diagnose cue-conflict rotate_plate --per-pair {n}", 2),
    "rope collect": ("rope collect --out explored{k} --episodes {n}", 10_000),
    "rope train": ("rope train explored{k} --out planner{k} --no-baselines", 10_000),
    "rope eval": ("rope eval --episodes {n}", 200),
}
_HELP_ROUNDS = 9


def run(scale: float = 1) -> dict[str, Any]:
    """`growth` is the larger job's time over the usual one's. `scale` multiplies both sizes."""
    result: dict[str, Any] = {}
    with TemporaryDirectory() as name:
        folder = Path(name)
        helps = sorted(measure("--help", folder)["seconds"] for _ in range(_HELP_ROUNDS))
        result["--help"] = {"seconds": helps[_HELP_ROUNDS // 2]}
        for job, (line, size) in JOBS.items():
            sizes = [k * max(1, round(scale * size)) for k in (1, 10)]
            usual, large = (
                {"size": n, **measure(line.format(k=k, n=n), folder)} for k, n in enumerate(sizes)
            )
            growth = round(large["seconds"] / usual["seconds"], 1)
            result[job] = {"usual": usual, "large": large, "growth": growth}
            print(job, result[job], file=sys.stderr)
    return result | {"ratios": {}}


def measure(line: str, folder: Path) -> dict[str, float]:
    """Run a `ved` command. The megabytes are the most that it and its workers held together."""
    command, began = [sys.executable, "-m", "ved_bringup", *shlex.split(line)], time.perf_counter()
    variables, peak = os.environ | {"XDG_CACHE_HOME": str(folder / "cache")}, 0
    with psutil.Popen(command, stdout=sys.stderr, cwd=folder, env=variables) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                family = (process, *process.children(recursive=True))
                # Without mapped files, which the system takes back as it needs.
                peak = max(peak, sum(p.memory_info().rss - p.memory_info().shared for p in family))
                process.wait(0.2)
    # `ved check` ends with 1 if it finds anything.
    if process.returncode not in (0, line.startswith("check")):
        raise VedError(f"`ved {line}` ended with status {process.returncode}.")
    return {"seconds": round(time.perf_counter() - began, 2), "megabytes": peak // 10**6}
