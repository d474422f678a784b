"""Labels one recording. It is read twice, so that only a few images are ever in memory."""

from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np

from ved_core.assembly import EveryStep
from ved_core.config import Config
from ved_core.episode_folders import LABEL, labelled_path
from ved_core.episodes import Episode
from ved_core.errors import DataError
from ved_core.files import whole
from ved_core.frames import Frame
from ved_core.playback import read_frames
from ved_perception.hand.episode import table_calibration, write_hand_episode
from ved_perception.labelling.masking import ArmMasker
from ved_perception.labelling.networks import HandNetworks
from ved_perception.labelling.overlay import film_hands, film_label
from ved_perception.labelling.selection import select_hand
from ved_perception.labelling.settings import LabelSettings
from ved_perception.labelling.tracking import track_hands
from ved_perception.labelling.weights import hand_models
from ved_perception.sam2.settings import Sam2Settings
from ved_perception.sam2.tracker import Sam2Tracker

# The table is fitted in this many of the first frames.
_TABLE_FRAMES = 5


class Label(Config):
    """What became of a recording.

    Attributes:
        recording: Its fingerprint.
        problem: Why it gave no episode, if it gave none.
        frames: Its frames at 10 Hz. SAM2 saw `key_frames` of them, and the episode has `steps`.
    """

    recording: str
    settings: LabelSettings
    problem: str | None = None
    notes: tuple[str, ...] = ()
    frames: int = 0
    key_frames: int = 0
    steps: int = 0


@cache
def load_models(sam2: Sam2Settings) -> tuple[HandNetworks, Sam2Tracker]:
    return HandNetworks(hand_models()), Sam2Tracker(sam2)


def video_path(recording: Episode) -> Path:
    return labelled_path(recording).with_name(f"{recording.path.name}.mp4")


def label_recording(settings: LabelSettings, recording: Episode) -> Label:
    """Replace a recording's label and video. The label's folder appears whole or not at all."""
    out, label = (
        labelled_path(recording),
        Label(recording=recording.fingerprint(), settings=settings),
    )
    if out.exists() and not (out / LABEL).is_file():
        return label.replace(problem=f"{out} is in the way, and `ved label` did not make it.")
    with whole(out) as draft:
        if out.exists():
            out.rename(draft.with_name(f"old-{out.name}"))
        video_path(recording).unlink(missing_ok=True)
        try:
            label = _label(label, recording, draft)
        except (DataError, FileNotFoundError) as error:
            label = label.replace(problem=str(error))
        draft.mkdir(exist_ok=True)
        (draft / LABEL).write_text(label.model_dump_json(indent=2))
    return label


def _label(label: Label, recording: Episode, out: Path) -> Label:
    rig, settings = recording.rig, label.settings
    assert rig is not None
    networks, sam2 = load_models(settings.sam2)
    if not (samples := list(islice(_frames(recording), _TABLE_FRAMES))):
        raise DataError("No colour image has a depth image of the same moment.")
    moments = track_hands(_frames(recording), networks, rig)
    try:
        hand = select_hand(moments, samples[0], rig)
    except DataError as error:
        film_hands(_frames(recording), moments, video_path(recording))
        return label.replace(problem=str(error), frames=len(moments))

    base_from_camera = table_calibration(samples, rig)
    masker = ArmMasker(sam2, settings.sam2_period, rig, base_from_camera)

    def views() -> Iterator[tuple[Frame, np.ndarray]]:
        frames = (f for f in _frames(recording) if hand.stamps[0] <= f.stamp <= hand.stamps[-1])
        for frame, landmarks, tracked in zip(frames, hand.bridged(), hand.tracked, strict=True):
            yield frame, masker(frame, landmarks, tracked=tracked)

    motion = write_hand_episode(
        out, rig, hand.stamps, hand.landmarks, base_from_camera, views(), squeeze=settings.squeeze
    )
    film_label(Episode(out), base_from_camera, video_path(recording))
    return label.replace(
        notes=hand.notes,
        frames=len(moments),
        key_frames=masker.key_frames,
        steps=len(motion.poses),
    )


def _frames(recording: Episode) -> Iterator[Frame]:
    return read_frames(recording, EveryStep())
