"""What went wrong in a run, and when. Each check looks at one stage of the graph."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ved_core import topics
from ved_core.assembly import MAX_STATE_GAP
from ved_core.series import nearest
from ved_experiments.bag_diagnosis.latency import Latency
from ved_experiments.bag_diagnosis.log import XYZ, Log
from ved_experiments.bag_diagnosis.tracking import empty_grasps, stuck_spans
from ved_experiments.bag_diagnosis.tracks import Span, overlaps, spans_of, within
from ved_perception.rig_check import MAX_BEHIND, MIN_ON_ROBOT

_LEAST_READINGS, _LEAST_BRIGHTNESS = 0.05, 12
# A camera has frozen if its image stays the same while the gripper goes this far.
_FROZEN_TRAVEL = 0.02


@dataclass(frozen=True)
class Problem:
    """
    Attributes:
        statement: A sentence without its full stop, which a verdict can carry on.
        serious: Whether it could fail a run by itself.
    """

    kind: str
    statement: str
    detail: str
    spans: list[Span]
    serious: bool


def over_spans(log: Log, kind: str, what: str, detail: str, spans: list[Span]) -> Iterator[Problem]:
    """Yield a problem if there are spans. It is serious if one outlasts a chunk, in an episode."""
    if not spans:
        return
    during = [span for span in spans if not log.running or overlaps(log.running, span)]
    start, end = max(during or spans, key=lambda span: span[1] - span[0])
    when = f"from {log.at(start)} to {log.at(end)}" if end > start else f"at {log.at(start)}"
    if end >= log.end - MAX_STATE_GAP / 2 > start:
        when = f"from {log.at(start)} on"
    if len(spans) > 1:
        detail = f"This happened {len(spans)} times. {detail}"
    serious = bool(during) and end - start >= 0.75 * log.source.limits.chunk_age
    yield Problem(kind, f"{what} {when}", detail, spans, serious)


def arm_name(side: str) -> str:
    return f"{side} arm".strip()


def clock_problems(log: Log) -> Iterator[Problem]:
    """Two clocks show as a shift of both ends of the camera's stamps against the arm's."""
    for side, arm in log.arms.items():
        if len(arm.path):
            first, last = log.frames[[0, -1]] - arm.path.stamps[[0, -1]]
            if min(abs(first), abs(last)) > MAX_STATE_GAP > abs(first - last):
                way = "ahead of" if first > 0 else "behind"
                what = f"The camera's clock is {abs(first):.1f} s {way} the {arm_name(side)}'s"
                advice = "Frames and the robot's state must be stamped by one clock."
                yield Problem("clocks", what, advice, [(-np.inf, np.inf)], True)
                return


def image_problems(log: Log) -> Iterator[Problem]:
    colors, depths = log.colors, log.depths
    if not log.is_rope:
        blank = spans_of(depths.stamps, depths["readings"] < _LEAST_READINGS)
        advice = "The lens may be covered, or the scene nearer than the camera can measure."
        yield from over_spans(log, "no_depth", "The depth image was blank", advice, blank)
    dark = spans_of(colors.stamps, colors["brightness"] < _LEAST_BRIGHTNESS)
    yield from over_spans(log, "dark", "The image was dark", "Check light and exposure.", dark)
    if len(colors) and len(depths):
        sums = colors["checksum"], depths["checksum"][nearest(depths.stamps, colors.stamps)]
        same = (np.diff(sums, prepend=np.nan) == 0).all(axis=0)
        frozen = [s for s in spans_of(colors.stamps, same, MAX_STATE_GAP) if _has_moved(log, s)]
        detail = "Its stamps went on, and the gripper moved, but no pixel changed."
        yield from over_spans(log, "frozen", "The camera repeated one image", detail, frozen)


def _has_moved(log: Log, span: Span) -> bool:
    paths = (arm.path.columns(*XYZ)[within(arm.path.stamps, [span])] for arm in log.arms.values())
    return any(len(path) and np.ptp(path, axis=0).max() > _FROZEN_TRAVEL for path in paths)


def empty_answers(log: Log) -> Iterator[Problem]:
    clouds = log.clouds
    empty = clouds["points"] == 0
    spans = spans_of(clouds.stamps, empty)
    detail = f"{empty.sum()} of {len(clouds)} clouds were. {reason_of(log, 'canonicalizer', spans)}"
    yield from over_spans(log, "empty_clouds", "The cloud was empty", detail.strip(), spans)
    if not log.is_rope:
        chunks = log.arms[""].chunks
        refused = spans_of(
            chunks.stamps, (chunks["waypoints"] == 0) & ~within(chunks.stamps, spans)
        )
        reason = reason_of(log, "policy", refused)
        yield from over_spans(log, "empty_chunks", "The policy gave no action", reason, refused)


def reason_of(log: Log, node: str, spans: list[Span]) -> str:
    """Return what a node reported around the longest of the spans."""
    start, end = max(spans, key=lambda span: span[1] - span[0], default=(0.0, 0.0))
    around = [(start - MAX_STATE_GAP, end + MAX_STATE_GAP)]
    reports = [c for c in log.complaints.values() if c.node == node]
    reports = [c for c in reports if overlaps(around, (c.first, c.last))]
    return max(reports, key=lambda c: (c.level, c.last - c.first)).text if reports else ""


def slowness(log: Log, latency: Latency) -> Iterator[Problem]:
    """A chunk must arrive, and last until the next one has, within `limits.chunk_age`."""
    note, rig, age = log.source.note, log.source.rig, log.source.limits.chunk_age
    total = latency.total * latency.pace
    late = total > age / 2
    # In lockstep the simulator waits, and a bag that does not say may have been made so.
    may_have_waited = note.lockstep if note.arguments else bool(rig and rig.simulated)
    if may_have_waited or not late.any():
        return
    taken = {name: np.nan_to_num(times[late]).mean() for name, times in latency.stages.items()}
    stage = max(taken, key=taken.__getitem__, default="graph")
    detail = (
        f"{late.sum()} chunks came more than half of limits.chunk_age ({age:g} s) after their "
        f"frames, the latest {total[late].max():.2f} s after."
    )
    if taken:
        detail += f" The {stage} took {taken[stage] * latency.pace:.2f} s of that, on average."
    answered = np.isfinite(total)
    runs = spans_of(log.frames[answered], late[answered])
    waits = total[nearest(log.frames, np.array([end for _, end in runs]))]
    # The arm feels a late chunk until the next one comes.
    spans = [(a, min(b + 2 * wait, log.end)) for (a, b), wait in zip(runs, waits, strict=True)]
    yield from over_spans(log, "slow", f"The {stage} was too slow", detail, spans)


def calibration_problems(log: Log) -> Iterator[Problem]:
    """The limits are those of `ved check`. Things may hide the arm for a while, so most count."""
    shares = log.masks.columns("on_robot", "behind")
    if not len(shares := shares[np.isfinite(shares).all(axis=1)]):
        return
    on, behind = np.median(shares, axis=0)
    if on < MIN_ON_ROBOT or behind > MAX_BEHIND:
        detail = (
            f"Inside the robot's outline, {on:.0%} of the depth is on its model and {behind:.0%} "
            "is behind it. The camera may have moved: run `ved calibrate`."
        )
        what = "The robot is not where the calibration puts it"
        yield Problem("calibration", what, detail, [(log.start, log.end)], True)


def arm_problems(log: Log) -> Iterator[Problem]:
    for side, arm in log.arms.items():
        what = f"The {arm_name(side)} did not follow its chunks"
        advice = "It may be blocked, or its controller paused or slowed."
        yield from over_spans(log, "stuck", what, advice, stuck_spans(arm))
        if grasps := empty_grasps(arm):
            what = f"The {side} gripper".replace("  ", " ")
            what += f" closed on nothing at {', '.join(log.at(start) for start, _ in grasps[:3])}"
            detail = "Unless the task calls for that, a grasp missed or slipped."
            yield Problem(
                "empty_grasp", what + ", and later" * (len(grasps) > 3), detail, grasps, False
            )


def unreadable(log: Log) -> Iterator[Problem]:
    if log.unreadable:
        what = f"{log.unreadable.total()} of the messages could not be used"
        serious = len(log.arrivals[topics.COLOR]) > 2 * len(log.colors)
        yield Problem("unreadable", what, log.unreadable.most_common(1)[0][0], [], serious)
