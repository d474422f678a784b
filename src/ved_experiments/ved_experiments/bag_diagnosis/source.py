"""A bag's messages by the part that they play in a run, whatever their topics are called."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress

import numpy as np

from ved_core import messages, topics
from ved_core.assembly import MAX_STATE_GAP
from ved_core.errors import ConfigError, DataError
from ved_core.frames import STAMP_TOLERANCE
from ved_core.messages import Message
from ved_core.rig import Limits
from ved_core.rope import SIDES
from ved_core.rope_rig import AnyRig
from ved_core.topics import Topic
from ved_experiments.bag_diagnosis.samples import ARM, CAMERA, Sample, Sampler
from ved_perception.bags.choices import Choices, camera_topics
from ved_perception.bags.run import RECORDING_LAG, Run

BY_ARM = (*ARM, topics.WIDTH_COMMAND, topics.ACTION_CHUNK, topics.ARM_STATUS)
_SHARED = (
    *(topics.CLOUD, topics.ROPE_STATE, topics.ROPE_DECISION),
    *(topics.TASK_STATUS, topics.DIAGNOSTICS, topics.TIMING),
)


class Source:
    """
    Attributes:
        roles: For each of the bag's names, the graph's topic and its arm's side.
    """

    def __init__(self, run: Run, rig: AnyRig | None, choices: Choices) -> None:
        self.bag, self.note, self.rig = run.bag, run.note, rig or run.rig
        self.limits = self.rig.limits if self.rig else Limits()
        camera = {topic: topic.absolute_name for topic in CAMERA if run.count(topic)}
        # In ved's own bags, a rope needs no depth, and for a policy its absence is the finding.
        is_own = run.rig and camera.keys() >= {topics.COLOR, topics.CAMERA_INFO}
        if not is_own or choices != Choices():
            camera = camera_topics(run.bag, choices, "A diagnosis")
        has_two = any(run.count(topic.of(side)) for topic in BY_ARM for side in SIDES)
        self.sides: list[str] = list(self.rig.arms if self.rig else SIDES if has_two else [""])
        if has_two and len(self.sides) == 1:
            raise ConfigError(f"The rig has one arm, and {run.bag.path} has two.")
        own = [(t, side) for t in BY_ARM for side in self.sides] + [(t, "") for t in _SHARED]
        self.roles = {t.of(s).absolute_name: (t, s) for t, s in own if run.count(t.of(s))}
        self.roles |= {name: (topic, "") for topic, name in camera.items()}
        # It may have been sent only once.
        first = next(run.bag.messages([camera[topics.CAMERA_INFO]]), None)
        if first is None:
            raise DataError(run.bag.shortfall)
        self._camera_info: Message = first[2]

    def sampler(self, wanted: Callable[[float], bool]) -> Sampler:
        return Sampler(self.sides, wanted, self._camera_info, has_depth=self.has(topics.DEPTH))

    def samples(self, stamps: Collection[float], start: float | None = None) -> Iterator[Sample]:
        """Yield the frames with these stamps that can be read, from the recording time `start`."""
        chosen = np.array(list(stamps))

        def is_chosen(stamp: float) -> bool:
            return bool((np.abs(chosen - stamp) <= STAMP_TOLERANCE).any())

        sampler = self.sampler(is_chosen)
        names = [name for name, (kind, _) in self.roles.items() if kind in (*CAMERA, *ARM)]
        for _, name, data in self.bag.serialized(names, start):
            # The first reading has noted whatever cannot be read.
            with suppress(DataError):
                (kind, side), message = self.roles[name], self.bag.decode(name, data)
                sampler.add(kind, side, message)
                if kind == topics.COLOR:
                    yield from sampler.due(now := messages.stamp_of(message))
                    if now > chosen.max(initial=-np.inf) + 2 * MAX_STATE_GAP:
                        break
        with suppress(DataError):
            yield from sampler.due()

    def few_samples(self, recorded: dict[float, float]) -> Iterator[Sample]:
        """Yield frames that lie far apart, given when each stamp's image was recorded."""
        if self.bag.cut_off:
            # With no index, one pass costs no more than reaching the last frame.
            yield from self.samples(recorded)
            return
        for stamp, time in sorted(recorded.items()):
            yield from self.samples([stamp], time - RECORDING_LAG)

    def has(self, kind: Topic) -> bool:
        return any(kind == each for each, _ in self.roles.values())
