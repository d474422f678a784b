"""A recorded run of any length, with a 30 Hz camera."""

from dataclasses import replace
from pathlib import Path

from ved_core import messages, topics
from ved_core.chunks import STEP
from ved_core.episodes import Episode, EpisodeWriter
from ved_core.messages import Message
from ved_core.topics import Topic
from ved_perception.bags.run import open_run
from ved_ros import conversions  # noqa: F401  (registers ved's own message types)

# The simulator's camera gives 10 frames a second, so each is written three times.
_COPIES = 3
_BY_FRAME = (
    *topics.observed(gripper=False, joints=False),
    *(topics.CLOUD, topics.ACTION_CHUNK, topics.PREDICTED_PATH, topics.TIMING),
)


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
