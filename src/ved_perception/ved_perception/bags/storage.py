"""One storage file of a bag, read by its index or, if it is cut short, from its start."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import apsw
from mcap.records import Schema
from rosbags.rosbag2 import Reader, ReaderError
from rosbags.serde import SerdeError

from ved_core.errors import DataError
from ved_core.mcap_files import DAMAGE, is_finished, salvage
from ved_perception.bags.mcap_index import McapIndex

# The time of recording in nanoseconds, the topic, and the message's bytes.
Record = tuple[int, str, bytes]


class Channel(NamedTuple):
    """`definition` is the text of the type's .msg files, or empty if the bag has none."""

    name: str
    kind: str
    definition: str


class StorageFile:
    """
    Attributes:
        is_cut: Whether it is shorter than it should be, or was never finished.
        counts: The messages that can be read, by channel.
    """

    def __init__(self, path: Path) -> None:
        self.path, self._is_mcap = path, path.suffix == ".mcap"
        self.is_cut = not is_finished(path) if self._is_mcap else _lacks_pages(path)
        self._index: McapIndex | None = None
        with reading(path):
            self.counts = +self._count()

    def records(self, names: Collection[str], start: int) -> Iterator[Record]:
        """Yield the messages of these topics, from the time of recording `start` on."""
        with reading(self.path):
            if self._index:
                topics = {n: c.topic for n, c in self._index.channels.items() if c.topic in names}
                for message in self._index.messages(topics, start):
                    yield message.log_time, topics[message.channel_id], message.data
            elif self.is_cut or self._is_mcap:
                for time, channel, data in self._from_the_start():
                    if channel.name in names and time >= start:
                        yield time, channel.name, data
            else:
                with Reader(self.path) as reader:
                    wanted = [each for each in reader.connections if each.topic in names]
                    for each, time, data in reader.messages(wanted, start) if wanted else ():
                        yield time, each.topic, data

    def _count(self) -> Counter[Channel]:
        counts: Counter[Channel] = Counter()
        if self._is_mcap and not self.is_cut and (index := McapIndex(self.path)).counts:
            self._index = index
            for number, count in index.counts.items():
                channel = index.channels[number]
                counts[_channel_of(index.schemas.get(channel.schema_id), channel.topic)] += count
        elif self.is_cut or self._is_mcap:
            counts.update(channel for _, channel, _ in self._from_the_start())
        else:
            with Reader(self.path) as reader:
                for each in reader.connections:
                    counts[Channel(each.topic, each.msgtype, each.msgdef.data)] += each.msgcount
        return counts

    def _from_the_start(self) -> Iterator[tuple[int, Channel, bytes]]:
        if not self._is_mcap:
            yield from _salvaged_rows(self.path)
            return
        channels: dict[int, Channel] = {}
        for schema, channel, message in salvage(self.path):
            if channel.id not in channels:
                channels[channel.id] = _channel_of(schema, channel.topic)
            yield message.log_time, channels[channel.id], message.data


@contextmanager
def reading(file: Path) -> Iterator[None]:
    try:
        yield
    except (ReaderError, SerdeError, apsw.Error, *DAMAGE) as error:
        raise DataError(f"{file} is truncated or damaged: {error}") from None


def _channel_of(schema: Schema | None, topic: str) -> Channel:
    kind, text = (schema.name, schema.data) if schema else ("", b"")
    return Channel(topic, kind, text.decode(errors="replace"))


def _lacks_pages(database: Path) -> bool:
    with database.open("rb") as file:
        head = file.read(32)
    # SQLite's header gives the size of a page, with 1 for 64 KiB, and their number.
    page, pages = int.from_bytes(head[16:18]), int.from_bytes(head[28:32])
    size = pages * (2**16 if page == 1 else page)
    return head.startswith(b"SQLite") and database.stat().st_size < size


def _salvaged_rows(file: Path) -> Iterator[tuple[int, Channel, bytes]]:
    address, flags = f"{file.resolve().as_uri()}?immutable=1", apsw.SQLITE_OPEN_READONLY
    with (
        closing(apsw.Connection(address, flags | apsw.SQLITE_OPEN_URI)) as database,
        suppress(apsw.Error),
    ):
        # Without this, SQLite refuses a file that is shorter than its header says.
        database.execute("PRAGMA writable_schema = ON")
        definitions = {}
        with suppress(apsw.Error):
            query = "SELECT topic_type, encoded_message_definition FROM message_definitions"
            definitions = dict(database.execute(query))
        channels = {
            number: Channel(name, kind, definitions.get(kind, ""))
            for number, name, kind in database.execute("SELECT id, name, type FROM topics")
        }
        query = "SELECT timestamp, topic_id, data FROM messages NOT INDEXED"
        for time, number, data in database.execute(query):
            if number in channels:
                yield time, channels[number], data
