import json
import os
import sys
from typing import Annotated, Literal

from typer import Argument, Option

from ved_core.errors import ConfigError


def command(
    words: Annotated[
        list[str] | None,
        Argument(
            metavar="[WORD]...",
            help="Do these and end: start, wait, stop, discard, home, reset, open, close, "
            "freedrive, or in simulation fault:NAME[:SIDE]. With none, read keys.",
        ),
    ] = None,
    time_limit: Annotated[
        float | None, Option(help="Seconds a run may last. Default: 60; rope 600; recording 300.")
    ] = None,
    wait: Annotated[int, Option(min=1, help="Seconds to look for the graph.")] = 60,
    discovery: Annotated[
        Literal["localhost", "subnet"], Option(help="As the launch was given.")
    ] = "localhost",
) -> None:
    """Start and stop runs, home the arm, reset faults and work the gripper of a running launch."""
    from ved_bringup.graph.spec import environment
    from ved_bringup.supervisor import require_ros

    if time_limit is not None and not 0.1 <= time_limit <= 3600:
        raise ConfigError(f"--time-limit is in seconds, from 0.1 to 3600; got {time_limit}.")
    require_ros()
    values = {"words": json.dumps(" ".join(words or [])), "time_limit": f"{time_limit or 0:f}"}
    values["wait"] = f"{wait:f}"
    settings = [word for name, value in values.items() for word in ("-p", f"{name}:={value}")]
    console = [sys.executable, "-P", "-u", "-m", "ved_robot.nodes.console", "--ros-args", *settings]
    os.execve(sys.executable, console, os.environ | environment(discovery))
