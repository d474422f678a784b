"""Where files go, and writing them whole or not at all."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import file_digest
from pathlib import Path
from tempfile import TemporaryDirectory

from ved_core.errors import ConfigError


@contextmanager
def whole(path: Path) -> Iterator[Path]:
    """Yield a path to write a file or folder to. It moves to `path` if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".partial-", dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        yield draft
        for written in filter(Path.is_file, (draft, *draft.rglob("*"))):
            with written.open("rb") as file:
                os.fsync(file.fileno())
        draft.replace(path)


@contextmanager
def alone_in(folder: Path, command: str) -> Iterator[None]:
    """Make a folder, and keep other runs of a command out of it."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ConfigError(f"Another `{command}` is writing to {folder}.") from None
        yield


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def refuse_to_overwrite(path: Path) -> None:
    if path.exists():
        raise ConfigError(f"{path} exists. Choose another name, or pass --overwrite.")
