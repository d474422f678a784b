"""Reads an MCAP file whose writer never finished it, and which therefore has no index."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mcap.exceptions import McapError
from mcap.reader import NonSeekingReader
from mcap.records import Channel, Message, Schema
from mcap.writer import MCAP0_MAGIC
from zstandard import ZstdError

# What the mcap package raises on a file that is cut short or damaged.
DAMAGE = (McapError, ZstdError, ValueError, struct.error)


def is_finished(path: Path) -> bool:
    size, mark = path.stat().st_size, len(MCAP0_MAGIC)
    with path.open("rb") as file:
        file.seek(max(mark, size - mark))
        return file.read() == MCAP0_MAGIC


def salvage(path: Path) -> Iterator[tuple[Schema | None, Channel, Message]]:
    """Yield the messages of every whole chunk before the cut, as they were written."""
    with path.open("rb") as file, suppress(*DAMAGE):
        yield from NonSeekingReader(file).iter_messages(log_time_order=False)
