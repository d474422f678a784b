"""A recorded run, opened to be diagnosed or replayed. A truncated one is read as far as it goes."""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ved_core import messages, topics
from ved_core.assembly import MAX_IMAGE_SKEW, MAX_STATE_GAP
from ved_core.episodes import UNFINISHED, Episode
from ved_core.errors import ConfigError, DataError
from ved_core.launch_note import LaunchNote
from ved_core.rope_rig import AnyRig
from ved_core.topics import Topic
from ved_perception.bags.reader import Bag, open_any_bag

# A message is recorded no later than this after its stamp, in seconds.
RECORDING_LAG = 5.0


@dataclass(frozen=True)
class Run:
    """A bag that ved did not record has no rig, and an empty note."""

    bag: Bag
    rig: AnyRig | None
    note: LaunchNote

    def count(self, topic: Topic) -> int:
        name = topic.absolute_name
        return self.bag.counts[name] if self.bag.kinds.get(name) == topic.type else 0

    def require(self, *needed: Topic) -> None:
        if missing := [topic.absolute_name for topic in needed if not self.count(topic)]:
            raise DataError(
                f"{self.bag.path} has no {', '.join(missing)}. `ved import bag` converts a bag "
                f"whose topics have other names. {self.bag.describe()}"
            )

    def played(
        self, wanted: Collection[Topic], offset: float
    ) -> Iterator[tuple[float, Topic, bytes]]:
        """Yield each message's time, topic and bytes, from `offset` seconds after the first frame.

        What that frame needs comes before it: the camera's info, and the arm's latest states.
        """
        bag, by_name = self.bag, {t.absolute_name: t for t in wanted if self.count(t)}
        if not offset:
            yield from ((time, by_name[name], data) for time, name, data in bag.serialized(by_name))
            return
        recorded, _, image = next(bag.messages([topics.COLOR.absolute_name]))
        first = messages.stamp_of(image) + offset - MAX_IMAGE_SKEW
        # It may have been sent only once.
        info: bytes | None = next(bag.serialized([topics.CAMERA_INFO.absolute_name]))[2]
        has_frames = False
        for time, name, data in bag.serialized(by_name, recorded + offset - RECORDING_LAG):
            topic = by_name[name]
            lead = 0 if topic in (topics.COLOR, topics.DEPTH) else MAX_STATE_GAP
            if messages.stamp_of(bag.decode(name, data)) >= first - lead:
                if info:
                    yield time, topics.CAMERA_INFO, info
                info, has_frames = None, has_frames or topic == topics.COLOR
                yield time, topic, data
        if not has_frames:
            raise ConfigError(f"offset:={offset:g} is after the bag's last frame.")


@contextmanager
def open_run(path: Path) -> Iterator[Run]:
    """Open a bag's folder, or one of its files."""
    path = path.expanduser()
    folder = path if path.is_dir() else path.parent
    with open_any_bag(path, partial=True) as bag:
        is_described = any((folder / name).is_file() for name in ("metadata.yaml", UNFINISHED))
        yield Run(bag, Episode(folder).any_rig if is_described else None, _note_in(bag))


def _note_in(bag: Bag) -> LaunchNote:
    name = topics.LAUNCH_NOTE.absolute_name
    if bag.kinds.get(name) == topics.LAUNCH_NOTE.type:
        for _, _, note in bag.messages([name]):
            try:
                return LaunchNote.parse(json.loads(note.data), f"{bag.path}, {name}")
            except ValueError:
                raise DataError(f"In {bag.path}, {name} is not JSON.") from None
    return LaunchNote()
