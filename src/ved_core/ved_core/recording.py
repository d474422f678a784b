"""A folder of episodes that are recorded one after another."""

import shutil
from pathlib import Path

from ved_core.episode_folders import episode_path, next_episode_number
from ved_core.episodes import UNFINISHED, EpisodeWriter
from ved_core.errors import DataError
from ved_core.rope_rig import AnyRig

# Some seconds of a camera.
MIN_FREE_BYTES = 100 * 10**6


class Recordings:
    """Starts and ends episodes, and can take back the latest."""

    def __init__(self, folder: Path, rig: AnyRig) -> None:
        self._folder, self._rig = folder, rig
        self.current: EpisodeWriter | None = None
        self._latest: tuple[Path, set[tuple[str, int, int]]] | None = None

    def start(self) -> Path:
        if self.current is not None:
            raise DataError(f"{self.current.path} is still being recorded.")
        self._folder.mkdir(parents=True, exist_ok=True)
        if (free := shutil.disk_usage(self._folder).free) < MIN_FREE_BYTES:
            raise DataError(f"The disk is full: {self._folder} has {free / 1e6:.0f} MB free.")
        path = episode_path(self._folder, next_episode_number(self._folder))
        self.current, self._latest = EpisodeWriter(path, self._rig), None
        return path

    def stop(self, *, finish: bool = True) -> Path:
        episode, self.current = self.current, None
        if episode is None:
            raise DataError("Nothing is being recorded.")
        try:
            episode.close() if finish else episode.abandon()
        finally:
            self._latest = episode.path, _own_files(episode.path)
        return episode.path

    def discard(self) -> Path:
        """Delete the episode under way, or else the latest. A second call deletes nothing."""
        if self.current is not None:
            self.stop(finish=False)
        if self._latest is None:
            raise DataError("There is no episode to discard.")
        (path, files), self._latest = self._latest, None
        names = {name for name, _, _ in files}
        if not files or _own_files(path) != files or {p.name for p in path.iterdir()} != names:
            raise DataError(f"{path} has changed since it was recorded, so it is left alone.")
        for name in sorted(names, reverse=True):
            (path / name).unlink()
        path.rmdir()
        return path


def _own_files(episode: Path) -> set[tuple[str, int, int]]:
    """Return the name, inode and time of change of each file that a writer makes."""
    paths = [episode / name for name in (f"{episode.name}.mcap", "metadata.yaml", UNFINISHED)]
    return {(p.name, p.stat().st_ino, p.stat().st_ctime_ns) for p in paths if p.exists()}
