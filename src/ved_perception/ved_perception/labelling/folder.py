"""Labels each recording in a folder that still needs it."""

import os
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from shutil import rmtree

from joblib import cpu_count

from ved_core.episode_folders import LABELLED, find_recordings, labelled_path, read_label
from ved_core.episodes import Episode
from ved_core.errors import ConfigError, DataError
from ved_core.files import alone_in
from ved_core.parallel import run_all
from ved_perception.labelling.estimate import estimate
from ved_perception.labelling.recording import Label, label_recording
from ved_perception.labelling.settings import LabelSettings

# By default, there is no more than one process for this much of the machine's memory.
_BYTES_A_JOB = 2 * 10**9


@dataclass(frozen=True)
class Labelling:
    """
    Attributes:
        labels: By recording's name. This run made those in `made`, and found the others.
        skipped: The episodes that are not recordings of a camera alone.
    """

    labels: dict[str, Label]
    made: list[str]
    skipped: list[str]
    estimated_seconds: float
    seconds: float

    @property
    def frames(self) -> int:
        """How many this run labelled."""
        return sum(self.labels[name].frames for name in self.made)


def label_folder(
    folder: Path, settings: LabelSettings, jobs: int | None = None, *, overwrite: bool = False
) -> Labelling:
    """Label what has no episode with these settings yet. One that fails stops no other."""
    episodes = find_recordings(folder)
    if not (recordings := [episode for episode in episodes if episode.camera_only]):
        raise DataError(
            f"{folder} holds no recording of a camera alone, so there is nothing to label. "
            "Record a hand with `ved launch record arm:=none` and a rig with one arm."
        )
    if any(episode.path.name == LABELLED for episode in episodes):
        raise ConfigError(f"{folder / LABELLED} is a recording. Rename it: the labels go there.")
    with alone_in(folder / LABELLED, "ved label"):
        for leftover in folder.glob(f"{LABELLED}/.partial-*"):
            rmtree(leftover)
        labels = {r.path.name: None if overwrite else _finished(r, settings) for r in recordings}
        todo = [recording for recording in recordings if labels[recording.path.name] is None]
        expected = 0.0
        if todo:
            memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
            jobs = min(len(todo), jobs or min(cpu_count(), max(1, memory // _BYTES_A_JOB)))
            frames, seconds = estimate(todo, settings)
            expected = seconds / len(todo) * -(-len(todo) // jobs)
            span = f"{expected:.0f} s" if expected < 120 else f"{expected / 60:.0f} min"
            print(
                f"Labelling {len(todo)} of {len(recordings)} recordings, some {frames} frames, "
                f"{jobs} at a time. That takes about {span}.",
                file=sys.stderr,
            )
        began, names = time.perf_counter(), [recording.path.name for recording in todo]
        made = run_all(partial(label_recording, settings), todo, "Labelling", jobs)
        labels.update(zip(names, made, strict=True))
    skipped = [episode.path.name for episode in episodes if not episode.camera_only]
    done = {name: label for name, label in labels.items() if label is not None}
    return Labelling(done, names, skipped, expected, time.perf_counter() - began)


def _finished(recording: Episode, settings: LabelSettings) -> Label | None:
    with suppress(ConfigError):
        label = Label.parse(read_label(recording), recording.path)
        written = (labelled_path(recording) / "metadata.yaml").is_file()
        if written and label.settings == settings and not label.problem:
            return label
    return None
