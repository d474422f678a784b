"""Reads a finished MCAP file in the order of time, in little memory.

The readers of rosbags and mcap keep kilobytes for each chunk, and a camera fills a chunk a frame.
"""

import heapq
import struct
from array import array
from collections.abc import Collection, Iterator
from itertools import count
from pathlib import Path

import numpy as np
from mcap.data_stream import ReadDataStream
from mcap.records import Channel, Chunk, ChunkIndex, Message, Schema, Statistics
from mcap.stream_reader import StreamReader, breakup_chunk

# The summary's offset, the offset of its own index, a checksum, and the closing mark.
_FOOTER = struct.Struct("<QQI8s")
# A record's kind and length.
_RECORD_HEAD = 9
_ALL_CHANNELS = 2**64 - 1


class McapIndex:
    """
    Attributes:
        counts: Messages by channel. Empty if the file has no index that lists them all.
    """

    def __init__(self, path: Path) -> None:
        self._path, chunks = path, array("Q")
        self.schemas: dict[int, Schema] = {}
        self.channels: dict[int, Channel] = {}
        self.counts: dict[int, int] = {}
        with path.open("rb") as file:
            file.seek(-_FOOTER.size, 2)
            summary = file.seek(_FOOTER.unpack(file.read())[0])
            for record in StreamReader(file, skip_magic=True).records if summary else ():
                if isinstance(record, ChunkIndex):
                    times = record.message_start_time, record.message_end_time
                    held = _bits(record.message_index_offsets) or _ALL_CHANNELS
                    chunks.extend((*times, record.chunk_start_offset, held))
                elif isinstance(record, Schema):
                    self.schemas[record.id] = record
                elif isinstance(record, Channel):
                    self.channels[record.id] = record
                elif isinstance(record, Statistics):
                    self.counts = record.channel_message_counts
        rows = np.array(chunks, np.uint64).reshape(-1, 4)
        self._chunks = rows[np.argsort(rows[:, 0], kind="stable")]
        if not len(rows) or self.counts.keys() - self.channels.keys():
            self.counts = {}

    def messages(self, channels: Collection[int], start: int) -> Iterator[Message]:
        """Yield the channels' messages, from the time of recording `start` on."""
        _, ends, _, held = self._chunks.T
        chosen = self._chunks[(ends >= start) & (held & np.uint64(_bits(channels)) > 0)]
        # Chunks may overlap in time, so a message waits until no chunk can hold an earlier one.
        waiting: list[tuple[int, int, Message]] = []
        order = count()
        with self._path.open("rb") as file:
            for first, _, offset, _ in chosen:
                while waiting and waiting[0][0] <= int(first):
                    yield heapq.heappop(waiting)[2]
                file.seek(int(offset) + _RECORD_HEAD)
                if file.read(8) != int(first).to_bytes(8, "little"):
                    raise ValueError("a chunk is not where the index has it")
                file.seek(-8, 1)
                for record in breakup_chunk(Chunk.read(ReadDataStream(file)), validate_crc=True):
                    if not isinstance(record, Message) or record.log_time < start:
                        continue
                    if record.channel_id in channels:
                        heapq.heappush(waiting, (record.log_time, next(order), record))
        yield from (message for _, _, message in sorted(waiting))


def _bits(channels: Collection[int]) -> int:
    """Channels may share a bit, which only makes a chunk be read in vain."""
    return sum({1 << channel % 64 for channel in channels})
