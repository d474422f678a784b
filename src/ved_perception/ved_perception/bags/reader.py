"""Reads a ROS 2 bag of any storage, compression and distribution, finished or not.

The standard messages that ved needs are the same in Humble and Jazzy, so a bag's own definitions,
which many lack, are used only for other types, such as ved's own.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import zstandard
from rosbags.typesys import Stores, TypesysError, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from ved_core.bag_metadata import read_bag_metadata
from ved_core.errors import DataError
from ved_core.messages import TYPES, Message
from ved_perception.bags.storage import StorageFile, reading

_STORAGE = (".mcap", ".db3")


class Bag:
    """Each storage file is read alone, since rosbags finds no messages in some bags' folders.

    Args:
        partial: End the messages where a file is damaged, instead of raising.

    Attributes:
        kinds: The type of each topic that has messages.
        cut_off: Whether a file was never finished, and is read up to the cut.
        lost: How many of the messages that the metadata lists are not in the files.
    """

    def __init__(self, path: Path, files: list[Path], compressed: bool, partial: bool) -> None:
        self.path, self._compressed, self._partial = path, compressed, partial
        self._files = [StorageFile(file) for file in files]
        self.cut_off, self.lost, self._damage = any(file.is_cut for file in self._files), 0, ""
        self.kinds: dict[str, str] = {}
        self.counts: Counter[str] = Counter()
        self._definitions: dict[str, str] = {}
        self._stores: dict[str, Typestore] = {}
        for file in self._files:
            for (name, kind, definition), count in file.counts.items():
                self.kinds[name], self._definitions[kind] = kind, definition
                self.counts[name] += count

    @property
    def shortfall(self) -> str:
        """Why the bag cannot be read to its end, as far as is known yet, or nothing."""
        if self.lost:
            listed = self.counts.total() + self.lost
            return f"The bag is truncated: {self.lost} of its {listed} messages are missing."
        return "The bag is truncated, or was never finished." if self.cut_off else self._damage

    def named(self, *kinds: str) -> list[str]:
        return sorted(name for name, kind in self.kinds.items() if kind in kinds)

    def describe(self) -> str:
        lines = [
            f"\n  {n} ({self.kinds[n]}, {self.counts[n]} messages)" for n in sorted(self.kinds)
        ]
        shortfall = self.shortfall and f"\n{self.shortfall}"
        return f"{self.path} holds:{''.join(lines) or ' nothing'}{shortfall}"

    def messages(
        self, names: Collection[str], start: float | None = None
    ) -> Iterator[tuple[float, str, Message]]:
        """Yield the time of recording, topic and message, from the time `start` on."""
        for time, name, data in self.serialized(names, start):
            yield time, name, self.decode(name, data)

    def serialized(
        self, names: Collection[str], start: float | None = None
    ) -> Iterator[tuple[float, str, bytes]]:
        first = max(0, round((start or 0) * 1e9))
        for file in self._files if self.kinds.keys() & names else ():
            try:
                for nanoseconds, name, data in file.records(names, first):
                    if self._compressed:
                        with reading(file.path):
                            data = zstandard.ZstdDecompressor().decompressobj().decompress(data)
                    yield nanoseconds / 1e9, name, data
            except DataError as error:
                if not self._partial:
                    raise
                self._damage = f"{str(error).rstrip('.')}."
                return

    def decode(self, name: str, data: bytes) -> Message:
        kind = self.kinds[name]
        if kind not in self._stores:
            self._stores[kind] = self._store_for(kind)
        with reading(self.path):
            return self._stores[kind].deserialize_cdr(data, kind)

    def _store_for(self, kind: str) -> Typestore:
        if kind in TYPES.types:
            return TYPES
        store = get_typestore(Stores.EMPTY)
        try:
            store.register(get_types_from_msg(self._definitions[kind], kind))
        except TypesysError:
            raise DataError(f"{self.path} does not hold the definition of {kind}.") from None
        return store


@contextmanager
def open_any_bag(path: Path, *, partial: bool = False) -> Iterator[Bag]:
    """Open a folder or a storage file. Unless `partial`, it must hold all that it lists."""
    if not path.exists():
        raise DataError(f"{path} does not exist.")
    listing = path if path.name == "metadata.yaml" else path / "metadata.yaml"
    metadata = read_bag_metadata(listing) if listing.is_file() else None
    files = metadata.files if metadata else _storage_files(path)
    if (missing := [file.name for file in files if not file.is_file()]) and not partial:
        raise DataError(f"{path} lacks {', '.join(missing)}, which its metadata lists.")
    with TemporaryDirectory() as scratch:
        plain = [_decompressed(file, Path(scratch)) for file in files if file.is_file()]
        bag = Bag(path, plain, metadata is not None and metadata.compression == "message", partial)
        bag.lost = (Counter(metadata.counts) - bag.counts).total() if metadata else 0
        if bag.lost and not partial:
            raise DataError(
                f"{path} lacks {bag.lost} messages that its metadata lists. "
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
    with reading(file), file.open("rb") as source, (scratch / file.stem).open("wb") as target:
        zstandard.ZstdDecompressor().copy_stream(source, target)
    return scratch / file.stem
