"""Random ropes among random cans, for exploring and for evaluating."""

import numpy as np

from ved_core.errors import ConfigError
from ved_core.rope import RopeState
from ved_core.rope_rig import RopeRig
from ved_core.rope_rules import count_graspable, is_solved

# Each joint's angle is this share of the one before, plus noise in units of the joints' limit.
_BEND_MEMORY, _BEND_NOISE = 0.72, 0.40
# Metres between cans, between a can and the rope, and between a can and the table's edge.
_CAN_GAP, _ROPE_GAP, _EDGE_GAP = 0.03, 0.001, 0.047
_ATTEMPTS = 5000


def distances_to_links(rope: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return (..., P, K - 1) distances from (P, 2) points to the links of (..., K, 2) ropes."""
    links = np.diff(rope, axis=-2)[..., None, :, :]
    offsets = points[:, None] - rope[..., None, :-1, :]
    along = np.clip((offsets * links).sum(-1) / np.maximum((links**2).sum(-1), 1e-18), 0, 1)
    return np.asarray(np.linalg.norm(offsets - along[..., None] * links, axis=-1))


def draw_scene(rig: RopeRig, rng: np.random.Generator) -> RopeState:
    """Return a rope on the table that is not at the goal, and that an arm can grasp."""
    rules = rig.rules()
    for _ in range(_ATTEMPTS):
        rope = _draw_rope(rig, rng)
        if rope is None or (cans := _draw_cans(rig, rope, rng)) is None:
            continue
        if not is_solved(rules, rope, cans) and count_graspable(rules, rope, cans):
            return RopeState(rope, cans)
    raise ConfigError(
        f"No start found in {_ATTEMPTS} draws. Check that the rig's rope and cans fit on its "
        "table, and that the arms reach part of it."
    )


def _draw_rope(rig: RopeRig, rng: np.random.Generator) -> np.ndarray | None:
    bend, bends = rng.uniform(-1, 1), [0.0]
    for noise in rng.normal(0, _BEND_NOISE, rig.rope.keypoints - 2).tolist():
        bend = min(max(_BEND_MEMORY * bend + noise, -1.0), 1.0)
        bends.append(bend)
    headings = rng.uniform(0, 2 * np.pi) + rig.rope.max_bend * np.cumsum(bends)
    rope = np.zeros((rig.rope.keypoints, 2))
    rope[1:] = np.cumsum(np.stack([np.cos(headings), np.sin(headings)], axis=1), axis=0)
    rope *= rig.rope.length / len(headings)
    rope += rng.uniform(rig.table.low, rig.table.high) - rope.mean(axis=0)
    if (rope < rig.table.low).any() or (rope > rig.table.high).any():
        return None
    return rope if rope[0, 0] <= rope[-1, 0] else rope[::-1].copy()


def _draw_cans(rig: RopeRig, rope: np.ndarray, rng: np.random.Generator) -> np.ndarray | None:
    radius = rig.cans.radius
    low, high = (
        np.add(rig.table.low, radius + _EDGE_GAP),
        np.add(rig.table.high, -radius - _EDGE_GAP),
    )
    places = low + (high - low) * rng.random((8 * rig.cans.count, 2))
    clear = distances_to_links(rope, places).min(axis=1) >= radius + rig.rope.radius + _ROPE_GAP
    cans: list[np.ndarray] = []
    for place in places[clear]:
        if len(cans) == rig.cans.count:
            break
        if all(np.hypot(*(place - can)) >= 2 * radius + _CAN_GAP for can in cans):
            cans.append(place)
    return np.reshape(cans, (-1, 2)) if len(cans) == rig.cans.count else None
