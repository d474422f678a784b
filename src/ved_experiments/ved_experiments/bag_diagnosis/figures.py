"""A run's measurements, as they are written to JSON. The page's tables show the same."""

from typing import Any

import numpy as np

from ved_core import topics
from ved_experiments.bag_diagnosis.comparison import Comparison
from ved_experiments.bag_diagnosis.gaps import gaps_in
from ved_experiments.bag_diagnosis.latency import Latency
from ved_experiments.bag_diagnosis.log import Log
from ved_experiments.bag_diagnosis.tracking import misses
from ved_experiments.bag_diagnosis.tracks import summary

_NOT_PERIODIC = (topics.ROPE_DECISION, topics.ARM_STATUS, topics.TASK_STATUS, topics.WIDTH_COMMAND)


def measure(log: Log, latency: Latency, comparison: Comparison | None) -> dict[str, Any]:
    """Times are seconds after the first frame."""
    bag, stages = log.source.bag, latency.stages | {"total": latency.total}
    missed = np.concatenate([misses(arm) for arm in log.arms.values()])
    figures = {
        "bag": str(bag.path),
        "truncated": bool(bag.shortfall),
        "duration": log.end - log.start,
        "frames": len(log.frames),
        "launch": log.source.note.arguments,
        "topics": _rates(log),
        "latency_ms": {name: summary(1000 * times) for name, times in stages.items()},
        "mask_coverage": summary(log.masks["coverage"]),
        "mask_on_robot": summary(log.masks["on_robot"]),
        "clouds": len(log.clouds),
        "empty_clouds": int((log.clouds["points"] == 0).sum()),
        "guard_stops": [
            {"time": stop.stamp - log.start, "side": stop.side, "fault": stop.fault}
            for stop in log.stops
        ],
        "tracking_error_mm": summary(1000 * missed),
        "reports": [
            {"node": c.node, "level": c.level, "time": c.first - log.start, "text": c.text}
            for c in log.complaints.values()
        ],
    }
    if log.is_rope:
        figures["rope"] = {
            "actions": len(log.rope_steps),
            "drags": _drags(log),
            "frames_without_state": dict(log.rope_problems.most_common()),
        }
    if comparison:
        figures["comparison"] = {
            "policy": comparison.name,
            "against": comparison.against,
            "times": [stamp - log.start for stamp in comparison.distances],
            "distances_mm": [1000 * distance for distance in comparison.distances.values()],
            "differing": [stamp - log.start for stamp in comparison.differing],
            "unusable_frames": len(comparison.refused),
        }
    return figures


def _rates(log: Log) -> dict[str, dict[str, float | None]]:
    rates = {}
    for name, (kind, side) in sorted(log.source.roles.items()):
        stamps = log.arrivals[kind.of(side)].stamps
        if len(stamps) and kind not in (*_NOT_PERIODIC, topics.CAMERA_INFO):
            gaps, lasted = gaps_in(log, kind.of(side)), stamps[-1] - stamps[0]
            silences = [*np.diff(stamps), *(end - start for start, end in gaps)]
            rates[name] = {
                "messages": len(stamps),
                "rate_hz": (len(stamps) - 1) / lasted if lasted else None,
                "gaps": len(gaps),
                "longest_silence": max(silences, default=None),
            }
    return rates


def _drags(log: Log) -> list[dict[str, Any]]:
    """`missed_mm` is from a drag's place to its keypoint, when the rope was next looked at."""
    steps, drags = log.rope_steps, []
    later = [step.state for step in steps[1:]]
    if steps:
        has_ended = log.last_rope and log.last_rope[0] > steps[-1].stamp and not log.stops
        later.append(log.last_rope[1] if log.last_rope and has_ended else None)
    for number, (step, after) in enumerate(zip(steps, later, strict=True), 1):
        for side, drag in step.decision.action.items():
            missed = None
            if after is not None and drag.keypoint < len(after.rope):
                # The detector may count the keypoints from either end.
                either = after.rope[[drag.keypoint, -1 - drag.keypoint]]
                missed = 1000 * np.linalg.norm(either - drag.place, axis=1).min()
            drags.append(
                {
                    "action": number,
                    "time": step.stamp - log.start,
                    "side": side,
                    "keypoint": drag.keypoint,
                    "length_mm": 1000 * np.linalg.norm(drag.place - drag.pick),
                    "missed_mm": missed,
                }
            )
    return drags
