"""The episode format: a rosbag2 folder in MCAP that embeds its rig."""

import errno
import hashlib
import json
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from mcap.reader import make_reader
from rosbags.interfaces import Connection, Qos
from rosbags.interfaces import QosDurability as Durability
from rosbags.interfaces import QosHistory as History
from rosbags.interfaces import QosLiveliness as Liveliness
from rosbags.interfaces import QosReliability as Reliability
from rosbags.interfaces import QosTime as Time
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from zstandard import ZstdCompressor

from ved_core import messages, topics
from ved_core.bag_metadata import read_bag_metadata
from ved_core.config import read_yaml
from ved_core.errors import DataError
from ved_core.frames import Observation
from ved_core.mcap_files import DAMAGE, salvage
from ved_core.messages import Message
from ved_core.rig import Rig
from ved_core.rope_rig import AnyRig, parse_any_rig
from ved_core.topics import Topic

FORMAT_VERSION = 1
# Holds the custom data, and so the rig, until metadata.yaml is written at the end.
UNFINISHED = "unfinished.json"

# The longest demonstration: an hour at 30 Hz.
MAX_FRAMES = 108_000

# The default, 3, takes up to twice as long on frames, and saves a few percent.
_ZSTD_LEVEL = 2
_UNSET = Time(0, 0)
_LATCHED = Qos(
    History.KEEP_LAST, 1, Reliability.RELIABLE, Durability.TRANSIENT_LOCAL,
    _UNSET, _UNSET, Liveliness.AUTOMATIC, _UNSET, False,
)  # fmt: skip


class EpisodeWriter:
    """Writes a new episode. Use it in a `with` block, or call `close`.

    If the process is killed or the disk fills, all before the last `flush` can still be read.
    """

    def __init__(self, path: Path | str, rig: AnyRig) -> None:
        self.path = Path(path)
        if self.path.exists():
            raise DataError(f"{path} exists, and an episode is never overwritten.")
        self._bag = Writer(self.path, version=9, storage_plugin=StoragePlugin.MCAP)
        self._bag.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        self._bag.set_custom_data("ved_version", str(FORMAT_VERSION))
        self._bag.set_custom_data("ved_rig", rig.model_dump_json())
        self._connections: dict[Topic, Connection] = {}
        with self._writing():
            self._bag.open()
            (self.path / UNFINISHED).write_text(json.dumps(self._bag.custom_data))
        storage: Any = self._bag.storage
        storage.compressor = ZstdCompressor(_ZSTD_LEVEL).compress

    def write_observation(self, observation: Observation) -> None:
        stamp = observation.frame.stamp
        if observation.joints is not None:
            joints = messages.joints_message(stamp, messages.ARM_JOINTS, list(observation.joints))
            self.write(stamp, {topics.JOINT_STATES: joints})
        if observation.gripper is not None:
            self.write(stamp, messages.gripper_messages(stamp, observation.gripper))
        self.write(stamp, messages.frame_messages(observation.frame))

    def write(self, stamp: float, by_topic: Mapping[Topic, Message]) -> None:
        for topic, message in by_topic.items():
            self.write_serialized(stamp, topic, messages.serialize(message))

    def write_serialized(self, stamp: float, topic: Topic, data: bytes) -> None:
        if topic not in self._connections:
            self._connections[topic] = self._bag.add_connection(
                topic.absolute_name,
                topic.type,
                typestore=messages.TYPES,
                offered_qos_profiles=[_LATCHED] if topic.latched else [],
            )
        with self._writing():
            self._bag.write(self._connections[topic], round(stamp * 1e9), data)

    def flush(self) -> None:
        """Hand everything written so far to the operating system."""
        storage: Any = self._bag.storage
        with self._writing():
            if storage.chunk.msgs:
                storage.close_chunk()
            storage.bio.flush()

    def close(self) -> None:
        if self._bag.storage is not None:
            with self._writing():
                self._bag.close()
            (self.path / UNFINISHED).unlink()

    def abandon(self) -> None:
        """Stop, and leave the episode unfinished."""
        with suppress(OSError):
            self._bag.abort()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.abandon()
            full = error.errno in (errno.ENOSPC, errno.EDQUOT)
            cause = "The disk is full" if full else f"Writing failed ({error.strerror})"
            raise DataError(f"{cause}, so {self.path} is unfinished.") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Episode:
    """A recorded episode, or any MCAP bag with the same topics, which then has no rig.

    Attributes:
        finished: False if its recording was cut off, or is still going on.
    """

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        metadata = self.path / "metadata.yaml"
        self.finished = metadata.is_file()
        if self.finished:
            info = read_bag_metadata(metadata)
            self._storage, self.files, self._counts = info.storage, info.files, info.counts
            custom = info.custom
        elif (self.path / UNFINISHED).is_file():
            custom = read_yaml(self.path / UNFINISHED)
            if not isinstance(custom, dict):
                raise DataError(f"{path} was cut off before anything was recorded.")
            self._storage, self.files = "mcap", sorted(self.path.glob("*.mcap"))
            self._counts = Counter(c.topic for file in self.files for _, c, _ in salvage(file))
        else:
            raise DataError(f"{path} is not an episode: that is a folder with a metadata.yaml.")
        if (version := custom.get("ved_version", str(FORMAT_VERSION))) != str(FORMAT_VERSION):
            raise DataError(
                f"{path} has episode format {version}, and this release reads "
                f"{FORMAT_VERSION}. Upgrade ved."
            )
        rig = custom.get("ved_rig")
        self.any_rig = parse_any_rig(json.loads(rig), path) if rig else None
        # What policies can use: a rig with one arm.
        self.rig = self.any_rig if isinstance(self.any_rig, Rig) else None

    def count(self, topic: Topic) -> int:
        return self._counts.get(topic.absolute_name, 0)

    @property
    def camera_only(self) -> bool:
        """Whether this has images and no gripper, as a recording of a hand does."""
        return bool(self.rig and self.count(topics.COLOR) and not self.count(topics.GRIPPER_POSE))

    def fingerprint(self) -> str:
        """Return what tells this recording from others, wherever it is copied to."""
        digest = hashlib.sha256((self.path / "metadata.yaml").read_bytes())
        for path in filter(Path.is_file, self.files):
            with path.open("rb") as file:
                # An MCAP file ends with the place and size of each compressed chunk.
                file.seek(max(0, path.stat().st_size - 2**16))
                digest.update(file.read())
        return digest.hexdigest()

    def as_demonstration(self) -> Self:
        """Return this episode, unless it is too long to learn from."""
        if (frames := self.count(topics.COLOR)) > MAX_FRAMES:
            raise DataError(
                f"{self.path} has {frames} frames, and a demonstration may have {MAX_FRAMES}. "
                "Record each attempt as an episode of its own."
            )
        return self

    def require(self, *needed: Topic) -> None:
        if missing := [topic.absolute_name for topic in needed if not self.count(topic)]:
            raise DataError(
                f"{self.path} has no {', '.join(missing)}. "
                f"It holds {', '.join(self._counts) or 'nothing'}."
            )

    def serialized(self, wanted: Collection[Topic]) -> Iterator[tuple[float, Topic, bytes]]:
        """Yield the time, topic and bytes of each message, in the order of recording."""
        if self._storage != "mcap":
            raise DataError(
                f"{self.path} is stored as {self._storage}; episodes are MCAP. "
                "Convert it with `ved import bag`."
            )
        by_name = {topic.absolute_name: topic for topic in wanted}
        remaining = sum(self.count(topic) for topic in wanted)
        for path in self.files:
            with path.open("rb") as file:
                try:
                    for _, channel, message in (
                        make_reader(file).iter_messages(list(by_name))
                        if self.finished
                        else salvage(path)
                    ):
                        if channel.topic in by_name:
                            remaining -= 1
                            yield message.log_time / 1e9, by_name[channel.topic], message.data
                except (*DAMAGE, OSError) as error:
                    raise DataError(f"{path} is truncated or damaged: {error}") from None
        if remaining > 0:
            raise DataError(f"{self.path} lacks {remaining} messages that its metadata lists.")

    def messages(self, wanted: Collection[Topic]) -> Iterator[tuple[Topic, Message]]:
        for _, topic, data in self.serialized(wanted):
            yield topic, messages.deserialize(topic, data)
