"""The time and memory of `ved diagnose bag`, on one minute and on ten of a 30 Hz camera."""

import json
import sys
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from ved_bringup.graph import make_graph
from ved_bringup.supervisor import started
from ved_core import messages, topics
from ved_core.chunks import STEP
from ved_core.episodes import Episode, EpisodeWriter, episode_path
from ved_core.messages import Message
from ved_core.topics import Topic
from ved_perception.bags.run import open_run
from ved_ros import conversions  # noqa: F401  (registers ved's own message types)

MINUTES = (1, 10)
# The simulator's camera gives 10 frames a second, so each is written three times.
_COPIES = 3
_BY_FRAME = (
    *topics.observed(gripper=False, joints=False),
    *(topics.CLOUD, topics.ACTION_CHUNK, topics.PREDICTED_PATH, topics.TIMING),
)


def run(demo: Path | None = None) -> dict[str, Any]:
    """`demo` is a recorded run of `rotate_plate`, to save making one."""
    result: dict[str, Any] = {}
    with TemporaryDirectory() as name:
        folder = Path(name)
        demo = demo or _record_demo(folder)
        # The first run compiles.
        _diagnose(demo, folder)
        for minutes in MINUTES:
            bag = folder / f"{minutes}_minutes"
            repeat(demo, bag, 60 * minutes)
            result[bag.name] = _diagnose(bag, folder)
    return result | {"ratios": {}}


def repeat(demo: Path, path: Path, seconds: float) -> None:
    """Write every topic of a recorded run again and again, each time with later stamps."""
    rig = Episode(demo).any_rig
    assert rig is not None
    with open_run(demo) as recorded:
        kinds = {name: Topic(name[1:], kind) for name, kind in recorded.bag.kinds.items()}
        original = [(t, kinds[name], m) for t, name, m in recorded.bag.messages(kinds)]
    copies = [
        (time + delay, delay, topic, message)
        for time, topic, message in original
        for copy in range(_COPIES if topic in _BY_FRAME else 1)
        for delay in [copy * STEP / _COPIES]
    ]
    copies.sort(key=lambda each: each[0])
    length, shift = STEP * Episode(demo).count(topics.COLOR), 0.0
    with EpisodeWriter(path, rig) as bag:
        while shift < seconds:
            for recorded_at, delay, topic, message in copies:
                bag.write(recorded_at + shift, {topic: _later(message, shift + delay)})
            shift += length


def _later(message: Message, seconds: float) -> Message:
    def later(time: Message) -> Message:
        return messages.time_message(messages.seconds_of(time) + seconds)

    if hasattr(message, "header"):
        stamp = later(message.header.stamp)
        message = replace(message, header=replace(message.header, stamp=stamp))
    if hasattr(message, "times"):
        message = replace(message, times=list(map(later, message.times)))
    return message


def _record_demo(folder: Path) -> Path:
    graph = make_graph("rotate_plate", {"record": str(folder), "rviz": "false"})
    with started(graph, output=sys.stderr) as processes:
        while processes.outcome() is None:
            time.sleep(0.1)
    return episode_path(folder, 0)


def _diagnose(bag: Path, folder: Path) -> dict[str, float]:
    page, began = folder / f"{bag.name}.html", time.perf_counter()
    command = [sys.executable, "-m", "ved_bringup", "diagnose", "bag", str(bag), "--out", str(page)]
    peak, cpu = 0, 0.0
    with psutil.Popen(command, stdout=sys.stderr) as process:
        while process.poll() is None:
            peak, cpu = max(peak, process.memory_info().rss), sum(process.cpu_times()[:2])
            time.sleep(0.02)
    seconds, figures = (
        time.perf_counter() - began,
        json.loads(page.with_suffix(".json").read_text()),
    )
    return {
        "frames": figures["frames"],
        "bag_megabytes": sum(file.stat().st_size for file in bag.iterdir()) // 10**6,
        "seconds": round(seconds, 1),
        "cpu_seconds": round(cpu, 1),
        "times_real_time": round(figures["duration"] / seconds, 1),
        "peak_megabytes": peak // 10**6,
        "page_kilobytes": page.stat().st_size // 1000,
    }
