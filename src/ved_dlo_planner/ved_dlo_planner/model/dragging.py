"""A whole action in the model. Both grippers start and end together, and stop if either jams."""

import numpy as np

from ved_core.errors import DataError
from ved_core.rope import RopeAction, RopeState, Rules, Side
from ved_core.rope_rules import as_arrays, direction_at, gripper_fits
from ved_dlo_planner.compiled import compiled
from ved_dlo_planner.model.chain import new_chain
from ved_dlo_planner.model.substep import advance, full_step, lay
from ved_dlo_planner.moves import MIN_DRAG, as_action, as_moves

# A chain at its joints' limits is a lever. A drag stops before it swings a keypoint this far.
_MAX_THROW = 0.25
# Real arms do not yield. They stay this share of the rope's length short of pulling it straight,
_TAUT = 0.96
# and this many metres short of a jam.
_JAM_MARGIN = 0.015


@compiled
def _is_strained(rules: Rules, chain: np.ndarray, rope: np.ndarray, first: int, last: int) -> bool:
    """Return whether a keypoint is swung too far, or real arms hold the rope against a can."""
    for i in range(len(chain)):
        node = chain[i]
        if (node.x - rope[i, 0]) ** 2 + (node.y - rope[i, 1]) ** 2 > _MAX_THROW**2:
            return True
        if rules.clamped and node.touching and min(first, last) <= i < max(first, last):
            return True
    return False


@compiled
def _fits(rules: Rules, chain: np.ndarray, cans: np.ndarray, keypoint: int) -> bool:
    """Return whether a gripper that has turned with the rope is still clear of the cans."""
    before, after = chain[max(keypoint - 1, 0)], chain[min(keypoint + 1, len(chain) - 1)]
    x, y = after.x - before.x, after.y - before.y
    length = np.sqrt(x * x + y * y)
    return gripper_fits(rules, chain[keypoint].x, chain[keypoint].y, (x / length, y / length), cans)


@compiled
def drag(
    rules: Rules,
    chain: np.ndarray,
    rope: np.ndarray,
    cans: np.ndarray,
    moves: np.ndarray,
    result: np.ndarray,
) -> tuple[float, int]:
    """Write the rope after `moves` to `result`, which must not be `rope`.

    Return the share of the moves that was made before a jam, and the work done.
    """
    link, work = lay(rules, chain, rope, cans)
    for i in range(len(chain)):
        result[i, 0], result[i, 1] = chain[i].x, chain[i].y
    a, b = 0 if moves[0, 0] >= 0 else 1, 1 if moves[1, 0] >= 0 else 0
    first, last = int(moves[a, 0]), int(moves[b, 0])
    adx, ady, bdx, bdy = moves[a, 1], moves[a, 2], moves[b, 1], moves[b, 2]
    length = np.sqrt(max(adx * adx + ady * ady, bdx * bdx + bdy * bdy))
    if first < 0 or not length > 0:
        return 1.0, work
    ax, ay, bx, by = chain[first].x, chain[first].y, chain[last].x, chain[last].y
    widest = np.inf
    if rules.clamped:
        chain[first].pinched = chain[last].pinched = 1.0
        widest = max(np.hypot(bx - ax, by - ay) + 0.001, _TAUT * link * abs(last - first)) ** 2
    step = full_step(rules, link)
    done, size, rounds = 0.0, step, 3
    while done < length and size > step / 10:
        to = done + size if done + size < length - 1e-9 else length
        share = to / length
        targets = (ax + share * adx, ay + share * ady, bx + share * bdx, by + share * bdy)
        if (targets[2] - targets[0]) ** 2 + (targets[3] - targets[1]) ** 2 > widest:
            break
        extent = max(to - done, step / 10)
        moved, effort = advance(rules, chain, link, cans, (first, last), targets, extent, rounds)
        work += effort
        if not moved:
            size, rounds = size / 2, 3
            continue
        if _is_strained(rules, chain, rope, first, last):
            break
        if rules.span > 0 and not (
            _fits(rules, chain, cans, first) and _fits(rules, chain, cans, last)
        ):
            break
        for i in range(len(chain)):
            result[i, 0], result[i, 1] = chain[i].x, chain[i].y
        done, size, rounds = to, min(2 * size, step), 1
    return done / length, work


@compiled
def drag_freely(
    rules: Rules,
    chain: np.ndarray,
    rope: np.ndarray,
    cans: np.ndarray,
    moves: np.ndarray,
    result: np.ndarray,
) -> int:
    """Like `drag`, but shorten `moves` so that they do not jam. Return the work done."""
    work = 0
    for attempt in range(3):
        share, effort = drag(rules, chain, rope, cans, moves, result)
        work += effort
        if share == 1:
            break
        length = max(np.hypot(moves[0, 1], moves[0, 2]), np.hypot(moves[1, 1], moves[1, 2]))
        if rules.clamped:
            share = share - _JAM_MARGIN / length if attempt == 0 else 0.0
        for arm in range(2):
            if share * length < MIN_DRAG:
                moves[arm, 0], moves[arm, 1], moves[arm, 2] = -1.0, 0.0, 0.0
            else:
                moves[arm, 1], moves[arm, 2] = share * moves[arm, 1], share * moves[arm, 2]
        if not rules.clamped:
            break
    return work


def simulate(rules: Rules, state: RopeState, action: RopeAction) -> RopeState:
    """Return the state after an action. A noisy rope is first made physical."""
    rope, cans, moves = _inputs(state, action)
    result = np.empty_like(rope)
    drag(rules, new_chain(len(rope)), rope, cans, moves, result)
    return RopeState(result, state.cans)


def achievable(rules: Rules, state: RopeState, action: RopeAction) -> RopeAction:
    """Return as much of an action as does not jam. It is empty if none of it can be made."""
    rope, cans, moves = _inputs(state, action)
    drag_freely(rules, new_chain(len(rope)), rope, cans, moves, np.empty_like(rope))
    return as_action(rope, moves)


@compiled
def _are_finite(rope: np.ndarray, cans: np.ndarray, moves: np.ndarray) -> bool:
    # In NumPy, this check would take as long as the drag.
    return bool(np.isfinite(rope.sum() + cans.sum() + moves.sum()))


def turns(rules: Rules, state: RopeState, action: RopeAction, count: int) -> dict[Side, np.ndarray]:
    """Return how far the rope has turned at each gripper, at `count` even steps along the drags."""
    rope, cans, moves = _inputs(state, action)
    chain, ropes = new_chain(len(rope)), np.tile(rope, (count, 1, 1))
    for step in range(1, count):
        share = step / (count - 1)
        drag(rules, chain, rope, cans, moves * (1, share, share), ropes[step])
    directions = {side: [direction_at(r, d.keypoint) for r in ropes] for side, d in action.items()}
    angles = {
        side: np.unwrap([np.arctan2(y, x) for x, y in own]) for side, own in directions.items()
    }
    return {side: own - own[0] for side, own in angles.items()}


def _inputs(state: RopeState, action: RopeAction) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rope, cans, moves = *as_arrays(state), as_moves(action)
    if len(rope) < 2 or rope.shape[1:] != (2,) or not _are_finite(rope, cans, moves):
        raise DataError("The rope model needs two or more keypoints, and only finite values.")
    if not all(0 <= drag.keypoint < len(rope) for drag in action.values()):
        raise DataError(f"A drag's keypoint is not one of the rope's {len(rope)}.")
    return rope, cans, moves
