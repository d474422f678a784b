"""Checks every episode in a folder. One that cannot be read does not stop the others."""

from dataclasses import dataclass
from pathlib import Path

from ved_core.episode_folders import labelled_path, read_label
from ved_core.episodes import UNFINISHED, Episode
from ved_core.errors import DataError, VedError
from ved_core.parallel import run_all
from ved_perception.checking import motion, signals
from ved_perception.checking.problems import Problem
from ved_perception.checking.timeline import read_timeline


@dataclass(frozen=True)
class EpisodeCheck:
    """`path` is the episode whose frames are counted: for a recording of a hand, its label."""

    path: Path
    frames: int
    problems: list[Problem]


def check_folder(folder: Path, jobs: int | None = None) -> list[EpisodeCheck]:
    """Check the episodes in `folder`, or the one that it is."""
    paths = [folder] if _is_episode(folder) else sorted(filter(_is_episode, folder.glob("[!.]*")))
    if not paths:
        raise DataError(f"{folder} holds no episodes.")
    return run_all(check_episode, paths, "Checking", jobs)


def check_episode(path: Path) -> EpisodeCheck:
    try:
        episode = Episode(path).as_demonstration()
        if not episode.finished:
            raise DataError("It is unfinished. `ved import bag` makes an episode of it.")
        if episode.camera_only:
            label = read_label(episode) or {"problem": "It has no gripper. Run `ved label`."}
            if label.get("problem"):
                return EpisodeCheck(path, 0, [Problem("unlabelled", label["problem"])])
            episode = Episode(labelled_path(episode))
        if (rig := episode.rig) is None:
            raise DataError("It embeds no rig with one arm, so no policy can learn from it.")
        line = read_timeline(episode, rig)
    except (VedError, OSError) as error:
        return EpisodeCheck(path, 0, [Problem("damaged", str(error))])
    problems = [
        *signals.wrong_units(line),
        *signals.lost_signals(line),
        *signals.lost_hand(line),
        *signals.hand_jumps(line),
        *motion.jumps(line, rig),
        *motion.forbidden_poses(line, rig),
        *motion.idling(line),
    ]
    problems.sort(key=lambda problem: problem.frames or (-1, -1))
    return EpisodeCheck(episode.path, len(line.stamps), problems)


def _is_episode(path: Path) -> bool:
    described = any((path / name).is_file() for name in ("metadata.yaml", UNFINISHED))
    return described or (path.name.startswith("episode_") and any(path.glob("*.mcap")))
