"""Moves the chain a few millimetres, and refuses any motion that is not physical."""

import numpy as np

from ved_core.rope import Rules
from ved_dlo_planner.compiled import compiled
from ved_dlo_planner.model.chain import find_contacts, load, turn_links, undo_turns
from ved_dlo_planner.model.solver import STIFFNESS, solve

# Below this share of the gripper's speed, a keypoint counts as stuck.
_CREEP = 0.03
# A gripper gives up at this many times the force that slides the whole rope.
_FORCE_LIMIT = 4.0
# The linearisation holds up to these, in radians and in full substeps.
_MAX_TURN, _MAX_MOVE = 0.45, 4.0
# Metres by which a gripper may miss its path, and a can may dent the rope.
_SLIP, _DENT = 0.001, 0.0015
_FITTING_ROUNDS = 8


@compiled
def contact_distance(rules: Rules) -> float:
    """Return how far from a can's centre the rope's centreline rests."""
    return rules.can_radius + max(rules.rope_radius, 2 * _DENT)


@compiled
def full_step(rules: Rules, link: float) -> float:
    """Return the longest substep: a fraction of a link, and too short to jump a can."""
    return min(link / 6, contact_distance(rules) / 5)


@compiled
def lay(rules: Rules, chain: np.ndarray, rope: np.ndarray, cans: np.ndarray) -> tuple[float, int]:
    """Set the chain to the physical rope nearest to keypoints, which may be noisy.

    Return the link's length, and the work done in solver passes.
    """
    link, miss = load(chain, rope, rules.max_bend)
    distance, work = contact_distance(rules), 2
    gap = find_contacts(chain, link, cans, distance)
    if miss < _SLIP / 2 and gap >= -_DENT:
        return link, work
    step, middle = full_step(rules, link), len(chain) // 2
    for _ in range(_FITTING_ROUNDS):
        for i in range(len(chain)):
            node = chain[i]
            node.weight, node.aim_x, node.aim_y = 1 / step, rope[i, 0] - node.x, rope[i, 1] - node.y
        work += solve(chain, link, rules.max_bend, step) + 1
        turn = 0.0
        for i in range(len(chain)):
            turn = max(turn, abs(chain[i].turn))
        if turn > _MAX_TURN:
            for i in range(len(chain)):
                chain[i].turn *= _MAX_TURN / turn
        turn_links(chain, link, rules.max_bend, middle, middle)
        if find_contacts(chain, link, cans, distance) >= -_DENT / 2 and turn < 0.05:
            break
    return link, work


@compiled
def _note_forces(chain: np.ndarray, size: float) -> tuple[float, float, float]:
    """Keep speeds and tensions for the next solve. Return the greatest grip, turn and move."""
    grip = turn = move = 0.0
    limit = _FORCE_LIMIT * len(chain)
    for i in range(len(chain)):
        node = chain[i]
        moved = np.sqrt(node.dx * node.dx + node.dy * node.dy)
        # Coulomb friction is a spring that is the softer, the faster the keypoint slides.
        node.speed = min(max(moved / size, _CREEP), _MAX_MOVE)
        turn, move = max(turn, abs(node.turn)), max(move, moved)
        if node.weight == STIFFNESS:
            grip = max(grip, (node.dx - node.aim_x) ** 2 + (node.dy - node.aim_y) ** 2)
        if i < len(chain) - 1:
            after = chain[i + 1]
            pull = node.pull_x * after.dx + node.pull_y * after.dy + node.pull_turn * node.turn
            node.tension = min(max(pull + node.pull_0, 0.0), limit)
    return STIFFNESS * np.sqrt(grip) / limit, turn, move


@compiled
def advance(
    rules: Rules,
    chain: np.ndarray,
    link: float,
    cans: np.ndarray,
    held: tuple[int, int],
    targets: tuple[float, float, float, float],
    size: float,
    rounds: int,
) -> tuple[bool, int]:
    """Move two keypoints, which may be the same, by about `size` to their targets.

    Friction's weights come from the solve before, and are found anew `rounds` times. Return
    whether the chain moved, and the work done.
    """
    first, last = chain[held[0]], chain[held[1]]
    work, grip, turn, move = 1, 0.0, 0.0, 0.0
    for _ in range(rounds):
        for i in range(len(chain)):
            node = chain[i]
            node.weight, node.aim_x, node.aim_y = 1 / (node.speed * size), 0.0, 0.0
        first.weight, first.aim_x, first.aim_y = (
            STIFFNESS,
            targets[0] - first.x,
            targets[1] - first.y,
        )
        last.weight, last.aim_x, last.aim_y = STIFFNESS, targets[2] - last.x, targets[3] - last.y
        work += solve(chain, link, rules.max_bend, size)
        grip, turn, move = _note_forces(chain, size)
    if not (grip <= 1 and turn <= _MAX_TURN and move <= _MAX_MOVE * full_step(rules, link)):
        return False, work
    least_gap = -_DENT
    for i in range(len(chain) - 1):
        least_gap = min(least_gap, chain[i].gap)
    turn_links(chain, link, rules.max_bend, held[0], held[1])
    slip = (first.x - targets[0]) ** 2 + (first.y - targets[1]) ** 2
    distance = contact_distance(rules)
    if find_contacts(chain, link, cans, distance) >= least_gap and slip <= _SLIP**2:
        return True, work
    undo_turns(chain, link)
    find_contacts(chain, link, cans, distance)
    return False, work + 1
