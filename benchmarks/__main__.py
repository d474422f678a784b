import json
import os
import platform
import re
import sys
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path
from typing import Annotated, Literal

import typer

from ved_bringup.commands.reproduce import WORK
from ved_core.errors import VedError


def main(
    name: Annotated[
        Literal[
            "frame",
            "memory",
            "policy",
            "scaling",
            "cuda",
            "graph",
            "stops",
            "sam2",
            "label",
            "calibration",
            "retargeting",
            "rope",
            "fast",
            "embodiment",
            "soak",
            "commands",
            "api",
        ],
        typer.Argument(help="What to measure."),
    ],
    model: Annotated[Path | None, typer.Option(help="For `fast`: a diffusion model.")] = None,
    rods: Annotated[Path | None, typer.Option(help="For `rope`: photographed rods' masks.")] = None,
    from_nothing: Annotated[
        bool, typer.Option("--from-nothing", help="For `rope`: also explore and train.")
    ] = False,
    work: Annotated[Path, typer.Option(help="For `embodiment`: the tables' models.")] = WORK,
    minutes: Annotated[float, typer.Option(min=0.1, help="For `soak`: each graph's.")] = 30,
    scale: Annotated[float, typer.Option(min=0.01, help="For `commands`: of every size.")] = 1,
    group: Annotated[
        list[str] | None, typer.Option(help="For `commands` and `soak`: only these.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Measure ved. `ratios` are a peer's time over ours, from runs that take turns."""
    # Read when the numerical libraries load. Torch's threads are set by each benchmark.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    if name == "frame":
        os.environ["OMP_NUM_THREADS"] = "1"
    if (name == "fast") != (model is not None):
        raise typer.BadParameter("--model goes with `fast`, which needs it.")
    arguments = {
        "fast": (model,),
        "rope": (rods, from_nothing),
        "embodiment": (work,),
        "soak": (group, minutes),
        "commands": (group, scale),
    }
    try:
        # Peers print as they load, and stdout is for the result.
        with redirect_stdout(sys.stderr):
            result = import_module(f"benchmarks.{name}").run(*arguments.get(name, ()))
    except (ImportError, VedError) as error:
        sys.exit(f"{error}\ndocs/results.md says how to install the peers.")
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    result["machine"] = {"cpu": cpu[1] if cpu else platform.machine(), "cores": os.cpu_count()}
    print(json.dumps(result, indent=None if as_json else 2))


if __name__ == "__main__":
    typer.run(main)
