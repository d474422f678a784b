"""Reads a ROS 2 bag of any storage, compression and distribution, finished or not.

The messages that ved needs are the same in Humble and Jazzy, so a bag's own definitions, which
many lack, are never used.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import apsw
import zstandard
from rosbags.rosbag2 import Reader, ReaderError
from rosbags.serde import SerdeError

from ved_core.bag_metadata import read_bag_metadata
from ved_core.errors import DataError
from ved_core.mcap_files import DAMAGE, is_finished, salvage
from ved_core.messages import TYPES, Message

_STORAGE = (".mcap", ".db3")


class Bag:
    """Each storage file is read alone, since rosbags finds no messages in some bags' folders.

    Attributes:
        kinds: The type of each topic that has messages.
        cut_off: Whether a file was never finished, and is read up to the cut.
    """

    def __init__(self, path: Path, files: list[Path], compressed: bool) -> None:
        self.path, self._files, self._compressed = path, files, compressed
        self._cut = [f for f in files if f.suffix == ".mcap" and not is_finished(f)]
        self.cut_off = bool(self._cut)
        self.kinds: dict[str, str] = {}
        self.counts: Counter[str] = Counter()
        for file in files:
            for name, kind, count in self._contents(file):
                if count:
                    self.kinds[name] = kind
                    self.counts[name] += count

    def named(self, *kinds: str) -> list[str]:
        return sorted(name for name, kind in self.kinds.items() if kind in kinds)

    def describe(self) -> str:
        lines = [
            f"\n  {n} ({self.kinds[n]}, {self.counts[n]} messages)" for n in sorted(self.kinds)
        ]
        return f"{self.path} holds:{''.join(lines) or ' nothing'}"

    def messages(self, names: Collection[str]) -> Iterator[tuple[float, str, Message]]:
        """Yield the time of recording, topic and message."""
        for file in self._files:
            with _reading(file):
                for nanoseconds, name, data in self._serialized(file, names):
                    if self._compressed:
                        data = zstandard.ZstdDecompressor().decompressobj().decompress(data)
                    yield nanoseconds / 1e9, name, TYPES.deserialize_cdr(data, self.kinds[name])

    def _contents(self, file: Path) -> list[tuple[str, str, int]]:
        if file in self._cut:
            found = Counter(
                (c.topic, schema.name if schema else "") for schema, c, _ in salvage(file)
            )
            return [(*key, count) for key, count in found.items()]
        with _reading(file), Reader(file) as reader:
            return [(c.topic, c.msgtype, c.msgcount) for c in reader.connections]

    def _serialized(self, file: Path, names: Collection[str]) -> Iterator[tuple[int, str, bytes]]:
        if file in self._cut:
            yield from (
                (m.log_time, c.topic, m.data) for _, c, m in salvage(file) if c.topic in names
            )
            return
        with Reader(file) as reader:
            if wanted := [c for c in reader.connections if c.topic in names]:
                yield from ((time, c.topic, data) for c, time, data in reader.messages(wanted))


@contextmanager
def open_any_bag(path: Path) -> Iterator[Bag]:
    """Open a folder or a storage file, and check it against what its metadata lists."""
    if not path.exists():
        raise DataError(f"{path} does not exist.")
    listing = path if path.name == "metadata.yaml" else path / "metadata.yaml"
    metadata = read_bag_metadata(listing) if listing.is_file() else None
    files = metadata.files if metadata else _storage_files(path)
    if missing := [file.name for file in files if not file.is_file()]:
        raise DataError(f"{path} lacks {', '.join(missing)}, which its metadata lists.")
    with TemporaryDirectory() as scratch:
        plain = [_decompressed(file, Path(scratch)) for file in files]
        bag = Bag(path, plain, metadata is not None and metadata.compression == "message")
        if metadata and (lost := (Counter(metadata.counts) - bag.counts).total()):
            raise DataError(
                f"{path} lacks {lost} messages that its metadata lists. "
                "To import the rest, name its storage file."
            )
        yield bag


def _storage_files(path: Path) -> list[Path]:
    found = [file for file in ([path] if path.is_file() else path.iterdir()) if _is_storage(file)]
    if not found:
        raise DataError(
            f"{path} is not a ROS 2 bag, which is a .mcap, a .db3 or a folder of them. Convert a "
            "ROS 1 bag with rosbags-convert, and play RealSense's own with camera_file:=."
        )
    return sorted(found, key=lambda file: [int(n) for n in re.findall(r"\d+", file.name)])


def _is_storage(file: Path) -> bool:
    return file.name.removesuffix(".zstd").endswith(_STORAGE)


def _decompressed(file: Path, scratch: Path) -> Path:
    if file.suffix != ".zstd":
        return file
    with _reading(file), file.open("rb") as source, (scratch / file.stem).open("wb") as target:
        zstandard.ZstdDecompressor().copy_stream(source, target)
    return scratch / file.stem


@contextmanager
def _reading(file: Path) -> Iterator[None]:
    try:
        yield
    except (ReaderError, SerdeError, apsw.Error, *DAMAGE) as error:
        raise DataError(f"{file} is truncated or damaged: {error}") from None
