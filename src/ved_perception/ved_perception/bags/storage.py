"""One storage file of a bag, read by its index or, if it is cut short, from its start."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import apsw
from rosbags.rosbag2 import Reader, ReaderError
from rosbags.rosbag2.storage_mcap import zstd  # type: ignore[attr-defined]
from rosbags.serde import SerdeError

from ved_core.errors import DataError
from ved_core.mcap_files import DAMAGE, is_finished, salvage

# The time of recording in nanoseconds, the topic, and the message's bytes.
Record = tuple[int, str, bytes]


class Channel(NamedTuple):
    """`definition` is the text of the type's .msg files, or empty if the bag has none."""

    name: str
    kind: str
    definition: str


def is_cut(file: Path) -> bool:
    if file.suffix == ".mcap":
        return not is_finished(file)
    with file.open("rb") as database:
        head = database.read(32)
    # SQLite's header gives the size of a page, with 1 for 64 KiB, and their number.
    page, pages = int.from_bytes(head[16:18]), int.from_bytes(head[28:32])
    size = pages * (2**16 if page == 1 else page)
    return head.startswith(b"SQLite") and file.stat().st_size < size


def count_messages(file: Path) -> Counter[Channel]:
    if is_cut(file):
        return Counter(channel for _, channel, _ in _salvaged(file))
    counts: Counter[Channel] = Counter()
    with reading(file), Reader(file) as reader:
        for each in reader.connections:
            counts[Channel(each.topic, each.msgtype, each.msgdef.data)] += each.msgcount
    return +counts


def read_records(file: Path, names: Collection[str], start: int | None) -> Iterator[Record]:
    """Yield the messages of these topics, from the time of recording `start` on."""
    if is_cut(file):
        for time, channel, data in _salvaged(file):
            if channel.name in names and (start is None or time >= start):
                yield time, channel.name, data
        return
    with reading(file), Reader(file) as reader:
        if wanted := [each for each in reader.connections if each.topic in names]:
            yield from ((time, c.topic, data) for c, time, data in reader.messages(wanted, start))


@contextmanager
def reading(file: Path) -> Iterator[None]:
    try:
        yield
    except (ReaderError, SerdeError, apsw.Error, zstd.ZstdError, *DAMAGE) as error:
        raise DataError(f"{file} is truncated or damaged: {error}") from None


def _salvaged(file: Path) -> Iterator[tuple[int, Channel, bytes]]:
    if file.suffix != ".mcap":
        yield from _salvaged_rows(file)
        return
    channels: dict[int, Channel] = {}
    for schema, channel, message in salvage(file):
        if channel.id not in channels:
            kind, text = (schema.name, schema.data) if schema else ("", b"")
            channels[channel.id] = Channel(channel.topic, kind, text.decode(errors="replace"))
        yield message.log_time, channels[channel.id], message.data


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
