"""Each node's resident memory over twenty recorded episodes through the graph."""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from ved_bringup.graph import make_graph
from ved_bringup.supervisor import started

EPISODES = 20


def run() -> dict[str, Any]:
    """Return the megabytes after episodes 2, 10 and 19, and the peak."""
    with TemporaryDirectory() as folder:
        graph = make_graph("policy", {"episodes": str(EPISODES), "record": folder, "rviz": "false"})
        after: dict[int, dict[str, int]] = {}
        peak: dict[str, int] = {}
        with started(graph, output=sys.stderr) as processes:
            nodes = {name: psutil.Process(process.pid) for name, process in processes.items()}
            while all(process.poll() is None for process in processes.values()):
                now = {name: node.memory_info().rss // 10**6 for name, node in nodes.items()}
                after.setdefault(len(list(Path(folder).glob("*.mp4"))), now)
                peak = {name: max(size, peak.get(name, 0)) for name, size in now.items()}
                time.sleep(0.1)
    return {
        "megabytes": {
            name: {**{f"after_{n}": after[n][name] for n in (2, 10, EPISODES - 1)}, "peak": size}
            for name, size in peak.items()
        },
        "ratios": {},
    }
