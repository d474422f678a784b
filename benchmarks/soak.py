"""Each graph through episode after episode: its memory, its latency, and what it leaves behind."""

import os
import re
import sys
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np
import psutil
import rclpy

from benchmarks.commands import own_bytes
from ved_bringup.graph import make_graph
from ved_bringup.graph.spec import private_environment
from ved_bringup.supervisor import started
from ved_core import messages, topics
from ved_core.errors import VedError
from ved_core.topics import Topic
from ved_ros.node import Node

# What answers each frame, by launch.
_ANSWERS = {"policy": topics.ACTION_CHUNK, "rope": topics.ROPE_STATE}
_PARTS = 3
_SHARED_MEMORY = Path("/dev/shm")


def run(launches: list[str] | None, minutes: float = 30) -> dict[str, Any]:
    """Figures are for each third of the time, which starts with the first answer."""
    if unknown := set(launches or ()) - _ANSWERS.keys():
        raise VedError(f"There is no graph '{unknown.pop()}'. There are: {', '.join(_ANSWERS)}.")
    os.environ.update(private_environment())
    return {launch: soak(launch, 60 * minutes) for launch in launches or _ANSWERS} | {"ratios": {}}


def soak(launch: str, seconds: float) -> dict[str, Any]:
    graph = make_graph(launch, {"episodes": "100000", "rviz": "false"})
    before, parts = set(_SHARED_MEMORY.iterdir()), []
    rclpy.init()
    watcher = _Watcher(_ANSWERS[launch])
    with TemporaryFile("w+") as output, started(graph, output) as processes:
        nodes = {name: psutil.Process(process.pid) for name, process in processes.items()}
        watcher.wait_for(lambda: watcher.latencies, 300, "the first answer")
        for _ in range(_PARTS):
            watcher.latencies.clear()
            if watcher.spin_until(lambda: processes.outcome() is not None, seconds / _PARTS):
                raise VedError(f"The {launch} graph ended early.")
            sizes = {name: own_bytes(node) // 10**6 for name, node in nodes.items()}
            median, high = (1000 * np.percentile(watcher.latencies, (50, 99))).round(1).tolist()
            frames = len(watcher.latencies)
            parts.append({"frames": frames, "ms": median, "ms_p99": high, "megabytes": sizes})
            print(launch, parts[-1], file=sys.stderr)
        family = [kin for node in nodes.values() for kin in (node, *node.children(recursive=True))]
        output.seek(0)
        outcomes = re.findall(r"^Episode \d+: (\w+)", output.read(), re.MULTILINE)
    watcher.destroy_node()
    rclpy.shutdown()
    return {
        "episodes": len(outcomes),
        "successes": outcomes.count("success"),
        "thirds": parts,
        "processes_left": len(psutil.wait_procs(family, timeout=10)[1]),
        "shared_memory_left": sorted(path.name for path in set(_SHARED_MEMORY.iterdir()) - before),
    }


class _Watcher(Node):
    """`latencies` are seconds from the publishing of a frame's camera info to its answer's."""

    def __init__(self, answer: Topic) -> None:
        super().__init__("watcher")
        self.latencies: list[float] = []
        # By stamp, since either may come first.
        self._published: dict[float, list[int]] = defaultdict(list)
        for topic in (topics.CAMERA_INFO, answer):
            self.subscribe_serialized(topic, self._noting(topic))

    def _noting(self, topic: Topic) -> Any:
        def note(data: bytes, info: dict[str, int]) -> None:
            stamp = messages.stamp_of(messages.deserialize(topic, data))
            self._published[stamp].append(info["source_timestamp"])
            if len(self._published[stamp]) == 2:
                self.latencies.append(float(np.ptp(self._published.pop(stamp))) / 1e9)

        return note
