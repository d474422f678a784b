import json
import os
import platform
import re
from importlib import import_module
from pathlib import Path
from typing import Annotated, Literal

import typer


def main(
    name: Annotated[Literal["frame", "memory"], typer.Argument(help="What to measure.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Measure ved. `ratios` are a peer's time over ours, from runs that take turns."""
    # Read when the numerical libraries load. Torch's threads are set by each benchmark.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    if name == "frame":
        os.environ["OMP_NUM_THREADS"] = "1"
    result = import_module(f"benchmarks.{name}").run()
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    result["machine"] = {"cpu": model[1] if model else platform.machine(), "cores": os.cpu_count()}
    print(json.dumps(result, indent=None if as_json else 2))


typer.run(main)
