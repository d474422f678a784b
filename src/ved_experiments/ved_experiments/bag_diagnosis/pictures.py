"""A run's worst frames, with the mask, the predicted path and the executed one drawn in."""

from collections.abc import Iterator

import cv2
import numpy as np

from ved_core.frames import Intrinsics
from ved_core.lens import project
from ved_core.poses import invert, transform
from ved_core.report import Picture
from ved_core.rope_rig import AnyRig, RopeRig
from ved_dlo_planner.sketch import sketch
from ved_experiments.bag_diagnosis.comparison import Comparison
from ved_experiments.bag_diagnosis.log import XYZ, Log
from ved_experiments.bag_diagnosis.masking import MaskCheck
from ved_experiments.bag_diagnosis.problems import Problem
from ved_experiments.bag_diagnosis.samples import Sample
from ved_experiments.bag_diagnosis.tracking import misses
from ved_experiments.bag_diagnosis.tracks import within
from ved_experiments.bag_diagnosis.verdict import Verdict
from ved_experiments.rope.drawing import draw

MOST_FRAMES = 6
_MASK, _NO_DEPTH = (60, 220, 110), (220, 40, 40)
_PREDICTED, _EXECUTED, _OTHER = (255, 214, 10), (0, 140, 255), (255, 60, 220)
# Seconds of the executed path that are drawn, which is a chunk's length.
_AHEAD = 2.0
# An arm that is never further than this from its target has no worst moment.
_LEAST_MISS = 0.005


def legend(log: Log, comparison: Comparison | None) -> str:
    text = "Green: the robot's mask. Red: no depth. Yellow: the chunk that the arm had taken. "
    text += "Blue: where the gripper went in the next two seconds."
    if log.is_rope:
        text = "White: the keypoints, yellow: the subgoal, and arrows: the drags, as last decided. "
        text += "Arcs: each arm's reach."
    return f"{text} Pink: {comparison.name}." if comparison else text


def worst_frames(
    log: Log, verdict: Verdict, found: list[Problem], comparison: Comparison | None
) -> list[Picture]:
    captions: dict[tuple[float, float], list[str]] = {}
    for stamp, caption in _moments(log, verdict, found, comparison):
        if (frame := log.frame_near(stamp)) in captions or len(captions) < MOST_FRAMES:
            captions.setdefault(frame, []).append(caption)
    rig, pictures = log.source.rig, []
    masker = MaskCheck(rig) if rig and len(log.masks) and not log.is_rope else None
    for sample in log.source.few_samples(dict(captions.keys())):
        stamp = sample.frame.stamp
        caption = " ".join(captions.pop(log.frame_near(stamp), []))
        if caption:
            image = _drawn(log, sample, masker, comparison)
            pictures.append(Picture(image, f"{log.at(stamp)}. {caption}"))
    return pictures


def _moments(
    log: Log, verdict: Verdict, found: list[Problem], comparison: Comparison | None
) -> Iterator[tuple[float, str]]:
    """Yield stamps and captions, the most telling first."""
    if verdict.stamp is not None:
        yield verdict.stamp, "The run ended here."
    for problem in sorted(found, key=lambda p: (p is not verdict.blamed, not p.serious))[:3]:
        if problem.spans:
            start, _ = max(problem.spans, key=lambda span: span[1] - span[0])
            yield max(start, log.start), f"{problem.statement}."
    if comparison:
        for stamp in sorted(comparison.differing, key=comparison.distances.__getitem__)[:-4:-1]:
            yield stamp, f"{comparison.name} would have acted differently."
    if log.is_rope:
        yield log.last_rope[0] if log.last_rope else log.end, "The last view of the rope."
        for number, step in reversed(list(enumerate(log.rope_steps, 1))):
            yield step.stamp, f"Action {number} was decided."
        return
    arm = log.arms[""]
    if ((missed := misses(arm)) > _LEAST_MISS).any():
        worst = np.nanargmax(missed)
        yield arm.targets["frame"][worst], f"The arm missed most, by {1000 * missed[worst]:.0f} mm."
    if np.isfinite(on_robot := log.masks["on_robot"]).any():
        worst = np.nanargmin(on_robot)
        yield log.masks.stamps[worst], f"The mask fitted least: {on_robot[worst]:.0%} on the robot."
    if len(points := log.clouds["points"]):
        yield log.clouds.stamps[points.argmin()], f"The smallest cloud: {points.min():.0f} points."
    yield log.end, "The last frame."


def _drawn(
    log: Log, sample: Sample, masker: MaskCheck | None, comparison: Comparison | None
) -> np.ndarray:
    frame, rig = sample.frame, log.source.rig
    image, stamp = frame.color.copy(), frame.stamp
    # Each is drawn thinner than the one before, so that none hides another.
    lines = [(path, _OTHER, 3) for path in comparison.paths.get(stamp, [])] if comparison else []
    if isinstance(rig, RopeRig):
        step = next((s for s in reversed(log.rope_steps) if s.stamp <= stamp), None)
        state, decision = (step.state, step.decision) if step else (None, None)
        if log.last_rope and stamp >= log.last_rope[0] > (step.stamp if step else 0):
            state, decision = log.last_rope[1], None
        image = draw(rig, image, frame.intrinsics, sketch(rig, state, decision))
    elif not log.is_rope:
        holes, arm = ~(np.isfinite(frame.depth) & (frame.depth > 0)), log.arms[""]
        image[holes] = 0.5 * (image[holes] + _NO_DEPTH)
        if masker and (masking := masker(sample)):
            rims, _ = cv2.findContours(masking.mask.view(np.uint8), cv2.RETR_LIST, 1)
            cv2.drawContours(image, rims, -1, _MASK, 2, cv2.LINE_AA)
        taken = [chunk for chunk in arm.plans if 0 <= stamp - chunk.stamp < _AHEAD][-1:]
        lines += [(chunk.poses[:, :3, 3], _PREDICTED, 2) for chunk in taken]
        ahead = within(arm.path.stamps, [(stamp, stamp + _AHEAD)])
        lines.append((arm.path.columns(*XYZ)[ahead], _EXECUTED, 1))
    if rig:
        for line in lines:
            _draw_path(image, rig, frame.intrinsics, *line)
    return image


def _draw_path(
    image: np.ndarray,
    rig: AnyRig,
    camera: Intrinsics,
    points: np.ndarray,
    color: tuple[int, ...],
    weight: int,
) -> None:
    """Draw (N, 3) points of the base frame, with a dot where they end."""
    seen = transform(invert(rig.camera.base_from_camera.matrix()), points)
    if len(seen := seen[seen[:, 2] > 0.05]):
        whole = np.rint(project(seen, camera).clip(-1e5, 1e5)).astype(np.int32)
        width = weight * max(1, camera.width // 320)
        cv2.polylines(image, [whole], False, color, width, cv2.LINE_AA)
        cv2.circle(image, whole[-1].tolist(), width + 3, color, cv2.FILLED, cv2.LINE_AA)
