"""A folder of episodes: their numbers, their labels, and which of them to learn from."""

import json
import shlex
import sys
from pathlib import Path
from typing import Any

from ved_core.episodes import UNFINISHED, Episode
from ved_core.errors import DataError

# The folder, among recordings of a hand, of the episodes that `ved label` makes of them.
LABELLED = "labelled"
# In each of those: the `recording`'s fingerprint, and the `problem` if it gave no episode.
LABEL = "label.json"


def find_episodes(folder: Path) -> list[Episode]:
    """Return the episodes to learn from, with each recording of a hand as it was labelled."""
    episodes, unlabelled = [], []
    for recording in find_recordings(folder):
        if not recording.camera_only:
            episodes.append(recording)
        elif (label := read_label(recording)) is None:
            unlabelled.append(recording.path.name)
        elif label.get("problem"):
            print(recording.path, "is left out.", label["problem"], file=sys.stderr)
        else:
            episodes.append(Episode(labelled_path(recording)))
    if unlabelled:
        others = f" and {len(unlabelled) - 1} more" if unlabelled[1:] else ""
        raise DataError(
            f"In {folder}, there is no gripper and no up-to-date label for {unlabelled[0]}"
            f"{others}. For recordings of a hand, run `ved label {shlex.quote(str(folder))}`."
        )
    if not episodes:
        raise DataError(f"No recording in {folder} could be labelled.")
    return episodes


def labelled_path(recording: Episode) -> Path:
    return recording.path.parent / LABELLED / recording.path.name


def read_label(recording: Episode) -> dict[str, Any] | None:
    """Return what `ved label` noted, unless that is missing or was of another recording."""
    try:
        label = json.loads((labelled_path(recording) / LABEL).read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    current = isinstance(label, dict) and label.get("recording") == recording.fingerprint()
    return label if current else None


def find_recordings(folder: Path) -> list[Episode]:
    """Return the finished episodes. Half a demonstration is left out, with a note."""
    for marker in sorted(folder.glob(f"[!.]*/{UNFINISHED}")):
        if not marker.with_name("metadata.yaml").exists():
            note = "is unfinished, and left out. `ved import bag` makes an episode of it."
            print(marker.parent, note, file=sys.stderr)
    paths = sorted(path.parent for path in folder.glob("[!.]*/metadata.yaml"))
    if not paths and any(folder.glob(f"{LABELLED}/*/metadata.yaml")):
        raise DataError(f"{folder} holds no recordings. Their labels are in {folder / LABELLED}.")
    if not paths:
        raise DataError(f"{folder} holds no episodes. Make some with `ved collect`.")
    return [Episode(path).as_demonstration() for path in paths]


def next_episode_number(folder: Path) -> int:
    """Return a number above that of every episode in `folder`."""
    numbers = [path.stem.removeprefix("episode_") for path in folder.glob("episode_*")]
    return max((int(number) + 1 for number in numbers if number.isdecimal()), default=0)


def episode_path(folder: Path, number: int) -> Path:
    return folder / f"episode_{number:04d}"
