"""`ved launch`: starts a graph's nodes as child processes, where there is no `ros2` command."""

import ctypes
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TextIO

from ved_bringup.graph.spec import Graph, NodeSpec
from ved_core.errors import ConfigError

GRACE = 10.0
_PR_SET_PDEATHSIG = 1

Process = subprocess.Popen[bytes]


def run_graph(graph: Graph) -> int:
    """Run until a node ends or a signal comes, then end them all. Return an exit status."""
    # SIGINT too, since a shell starts background jobs with it ignored.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    with started(graph) as processes:
        while (status := processes.outcome()) is None:
            time.sleep(0.02)
        return status


class Processes(dict[str, Process]):
    """A graph's processes by name."""

    def __init__(self, graph: Graph, cause_file: Path) -> None:
        self._graph, self._cause_file = graph, cause_file

    def outcome(self) -> int | None:
        """Return the launch's exit status if a node has ended. The others can read why."""
        for node in self._graph.nodes:
            status = self[node.name].poll()
            if status is None:
                continue
            if node.finishes and status >= 0:
                return status
            cause = f"The {node.name} node died with status {status}."
            self._cause_file.write_text(cause)
            print(cause, file=sys.stderr)
            return max(status, 1)
        return None

    def terminate(self) -> None:
        for process in self.values():
            process.terminate()


@contextmanager
def started(graph: Graph, output: TextIO | None = None) -> Iterator[Processes]:
    """Start a graph's processes, yield them by name, and leave none behind."""
    require_ros()
    with TemporaryDirectory() as folder:
        processes = Processes(graph, cause_file := Path(folder, "cause"))
        commands = {node.name: _command(node, Path(folder)) for node in graph.nodes}
        if graph.rviz is not None:
            commands["rviz"] = ["rviz2", *graph.rviz]
        try:
            for name, command in commands.items():
                processes[name] = subprocess.Popen(
                    command,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    env=os.environ | graph.environment | {"VED_CAUSE_FILE": str(cause_file)},
                    preexec_fn=_end_with_parent,
                )
            yield processes
        finally:
            _stop(processes)


def require_ros() -> None:
    if not (find_spec("rclpy") and find_spec("ved_interfaces")):
        raise ConfigError("The node graph needs ROS 2: run `make setup`, then `. ros2_ws/env.sh`.")


def _command(node: NodeSpec, folder: Path) -> list[str]:
    file = folder / f"{node.name}.yaml"
    # JSON is YAML, and its quotes keep a name such as 2027 or `on` a string.
    values = json.dumps({"/**": {"ros__parameters": node.parameters}}, ensure_ascii=False)
    file.write_text(values, encoding="utf-8")
    module = f"{node.package}.nodes.{node.program}"
    renamed = {"__node": node.name, **node.remappings}
    rules = [word for old, new in renamed.items() for word in ("-r", f"{old}:={new}")]
    return [sys.executable, "-P", "-m", module, "--ros-args", "--params-file", str(file), *rules]


def _end_with_parent() -> None:
    """Have Linux signal this child if the launch itself is killed."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


def _stop(processes: Processes) -> None:
    processes.terminate()
    deadline = time.monotonic() + GRACE
    for process in processes.values():
        with suppress(subprocess.TimeoutExpired):
            process.wait(max(0, deadline - time.monotonic()))
        process.kill()
        process.wait()
