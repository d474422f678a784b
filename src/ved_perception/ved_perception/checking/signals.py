"""Problems with what was sensed: units, the camera, and tracking."""

from collections.abc import Iterator

import numpy as np

from ved_core.assembly import MAX_STATE_GAP
from ved_perception.checking.problems import Problem, stretches
from ved_perception.checking.timeline import Timeline
from ved_perception.hand.episode import in_base_frame
from ved_perception.hand.landmarks import (
    INDEX_TIP,
    PALM,
    PLAUSIBLE_SCALES,
    THUMB_TIP,
    hand_scale,
    is_tracked,
)
from ved_robot.description import GRIPPER_OPENING

# Retargeting bridges a shorter loss well enough.
LOST_FOR, LOST_SHARE = 0.5, 0.25
HAND_SPEED = 1.5
# The fingertips are never this far from a gripper that follows them.
STRAY = 0.04
_LEAST_ON_MASK = 0.25
_DEPTH_RATIOS = (0.5, 2.0)
# No arm reaches this far.
FARTHEST = 3.0
_WIDTH_SLACK = 0.005


def wrong_units(line: Timeline) -> Iterator[Problem]:
    def beyond(values: np.ndarray, low: float, high: float, text: str) -> Iterator[Problem]:
        wrong = (values < low) | (values > high)
        return stretches(
            line.stamps, wrong, "units", lambda at: text.format(max(values[at], key=abs))
        )

    text = "Depth is {:.3g} times the table's distance. It is uint16 millimetres or float32 metres."
    yield from beyond(line.depth_ratios, *_DEPTH_RATIOS, text)
    distances = np.linalg.norm(line.poses[:, :3, 3], axis=1)
    yield from beyond(distances, 0, FARTHEST, "The gripper is {:.4g} from the base. Use metres.")
    for name, widths in (("width", line.widths), ("width command", line.commands)):
        text = f"The {name} is {{:.3g}}. It is in metres, from 0 to {GRIPPER_OPENING}."
        yield from beyond(widths, 0, GRIPPER_OPENING + _WIDTH_SLACK, text)
    angles = np.abs(line.joints).max(axis=1)
    yield from beyond(angles, 0, 2 * np.pi + 0.1, "A joint is at {:.3g}. Use radians.")
    if line.landmarks is not None:
        text = "The hand is {:.3g} times an adult's size. Landmarks are in metres."
        yield from beyond(_scales(line.landmarks), *PLAUSIBLE_SCALES, text)


def lost_signals(line: Timeline) -> Iterator[Problem]:
    stamps, steps = line.stamps, np.diff(line.stamps, prepend=np.nan)
    yield from stretches(
        stamps,
        steps > MAX_STATE_GAP,
        "lost",
        lambda at: f"The camera gave no frame for {steps[at].max():.1f} s.",
    )
    yield from stretches(stamps, steps <= 0, "jump", lambda _: "The stamps do not rise.")
    blind = np.isnan(line.depth_ratios)
    yield from stretches(stamps, blind, "lost", lambda _: "The workspace has no depth readings.")
    low, high = _DEPTH_RATIOS
    yield from stretches(
        stamps,
        ~line.table_seen & (line.depth_ratios >= low) & (line.depth_ratios <= high),
        "table",
        lambda _: "No table is seen where the rig has it. Check the calibration.",
        LOST_FOR,
    )
    unknown = ~np.isfinite(line.poses).all(axis=(1, 2)) | ~np.isfinite(line.widths)
    yield from stretches(stamps, unknown, "lost", lambda _: "The gripper has no pose or width.")


def lost_hand(line: Timeline) -> Iterator[Problem]:
    if line.landmarks is None:
        return
    stamps, lost = line.stamps, ~is_tracked(line.landmarks)
    text = "The hand is not tracked, so the gripper's motion is a guess."
    long_losses = list(stretches(stamps, lost, "lost", lambda _: text, LOST_FOR))
    yield from long_losses
    if lost.mean() > LOST_SHARE and not long_losses:
        yield Problem("lost", f"The hand is not tracked in {lost.sum()} of {len(lost)} frames.")
    text = "The mask is empty, so training shows the scene of another frame."
    yield from stretches(stamps, ~line.masked & ~lost, "lost", lambda _: text, LOST_FOR)
    missed = line.masked & (line.on_mask < _LEAST_ON_MASK)
    yield from stretches(stamps, missed, "lost", lambda _: "The mask is not on the landmarks.")


def hand_jumps(line: Timeline) -> Iterator[Problem]:
    if line.landmarks is None:
        return
    scales, (low, high) = _scales(line.landmarks), PLAUSIBLE_SCALES
    frames = np.flatnonzero((scales >= low) & (scales <= high))
    hands, stamps = in_base_frame(line.base_from_camera, line.landmarks[frames]), line.stamps
    leaps, seconds = np.zeros((2, len(stamps)))
    palms = np.ma.median(np.ma.masked_invalid(hands[:, PALM]), axis=1).filled(np.nan)
    leaps[frames[1:]] = np.linalg.norm(np.diff(palms, axis=0), axis=1)
    seconds[frames[1:]] = np.abs(np.diff(stamps[frames]))
    leaping = leaps > HAND_SPEED * seconds
    yield from stretches(
        stamps, leaping, "jump", lambda at: f"The hand leaps {leaps[at].max():.2f} m at once."
    )

    # Slowing repeats a frame while the gripper passes it, so the nearest of those steps counts.
    tips = hands[:, [THUMB_TIP, INDEX_TIP]].mean(axis=1)
    apart = np.linalg.norm(tips - line.poses[frames, :3, 3], axis=1)
    strays = np.zeros(len(stamps))
    changes = 1 + np.flatnonzero(np.diff(tips, axis=0).any(axis=1))
    for repeats in np.split(np.arange(len(frames)), changes):
        strays[frames[repeats]] = apart[repeats].min(initial=np.inf)
    yield from stretches(
        stamps,
        (strays > STRAY) & (strays < FARTHEST) & ~leaping,
        "jump",
        lambda at: f"The fingertips are {strays[at].max():.2f} m from the gripper's path.",
    )


def _scales(landmarks: np.ndarray) -> np.ndarray:
    whole = np.isfinite(landmarks[:, PALM]).all(axis=(1, 2))
    return np.array(
        [hand_scale(h) if ok else np.nan for h, ok in zip(landmarks, whole, strict=True)]
    )
