"""What rviz and videos show of a rope episode, as coloured lines and dots on the table."""

from dataclasses import dataclass

import numpy as np

from ved_core.rope import Decision, RopeState
from ved_core.rope_rig import RopeRig

Color = tuple[int, int, int]

_ARMS: dict[str, Color] = {"left": (20, 90, 220), "right": (0, 150, 90)}
_KEYPOINTS, _SUBGOAL, _RULES = (255, 255, 255), (255, 214, 10), (90, 80, 70)
_ANGLES = np.linspace(0, 2 * np.pi, 121)
_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


@dataclass(frozen=True)
class Stroke:
    """A line through (N, 2) points, or a dot on each. `width` is in metres."""

    name: str
    points: np.ndarray
    color: Color
    width: float
    dots: bool = False


def sketch(rig: RopeRig, state: RopeState | None, decision: Decision | None) -> list[Stroke]:
    """Return the table, each arm's reach, and whichever of the state and decision there are."""
    rules, (low, high) = rig.dragging, (rig.table.low, rig.table.high)
    corners = np.array([low, (high[0], low[1]), high, (low[0], high[1]), low])
    strokes = [Stroke("table", corners, _RULES, 0.002)]
    for side, arm in rig.arms.items():
        for radius in (rules.inner_reach, rules.outer_reach):
            ring = arm.mount.position[:2] + radius * _CIRCLE
            inside = np.all((ring >= low) & (ring <= high), axis=1)
            runs = np.split(np.arange(len(ring)), np.flatnonzero(np.diff(inside)) + 1)
            arcs = [ring[run] for run in runs if inside[run[0]] and len(run) > 1]
            strokes += [Stroke("reach", arc, _ARMS[side], 0.002) for arc in arcs]
    if decision and decision.subgoal is not None:
        strokes.append(Stroke("subgoal", decision.subgoal, _SUBGOAL, 0.004))
    if state:
        rings = state.cans[:, None] + (rig.cans.radius + rules.clearance) * _CIRCLE
        strokes += [Stroke("cans", ring, _RULES, 0.002) for ring in rings]
        strokes.append(Stroke("keypoints", state.rope, _KEYPOINTS, 0.008, dots=True))
    for side, drag in decision.action.items() if decision else ():
        strokes.append(Stroke("drags", _arrow(drag.pick, drag.place), _ARMS[side], 0.005))
    return strokes


def _arrow(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    x, y = 0.012 * (start - end) / max(float(np.hypot(*(start - end))), 0.012)
    head = end + np.array([(0, 0), (x - y / 2, y + x / 2), (0, 0), (x + y / 2, y - x / 2)])
    return np.vstack([start, head])
