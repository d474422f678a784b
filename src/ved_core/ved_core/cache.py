"""Arrays that are slow to make, kept in the user's cache folder."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from platformdirs import user_cache_path

from ved_core.files import whole

if TYPE_CHECKING:
    from ved_core.episodes import Episode

T = TypeVar("T")


def cache_folder(kind: str, episode: "Episode", *settings: object) -> Path:
    """Return where an episode's arrays are, or will be. Any change to it gives another folder."""
    stats = {path.resolve(): path.stat() for path in episode.files}
    files = [(path, stat.st_size, stat.st_mtime_ns) for path, stat in stats.items()]
    return _folder(kind, (*settings, episode.rig, files))


def cached(kind: type[T], key: object, make: Callable[[], T]) -> T:
    """Return a dataclass of arrays, which is made once for each `key` if it can be kept."""
    folder = _folder(kind.__name__.lower(), key)
    with suppress(OSError):
        return load_arrays(folder, kind)
    made = make()
    with suppress(OSError):
        save_arrays(folder, made)
    return made


def save_arrays(folder: Path, arrays: Any) -> None:
    """Write a dataclass of arrays. If another process makes the folder meanwhile, that stays."""
    try:
        with whole(folder) as draft:
            draft.mkdir()
            for field in fields(arrays):
                np.save(draft / field.name, getattr(arrays, field.name))
    except OSError:
        if not folder.is_dir():
            raise


def load_arrays(folder: Path, kind: type[T]) -> T:
    """Return the dataclass, with arrays that are read from the disk as they are used."""
    names = [field.name for field in fields(kind)]  # type: ignore[arg-type]
    return kind(*(np.asarray(np.load(folder / f"{name}.npy", mmap_mode="c")) for name in names))


def _folder(kind: str, key: object) -> Path:
    return user_cache_path("ved") / kind / hashlib.sha256(repr(key).encode()).hexdigest()[:32]
