"""The chain's geometry. It is held as angles, so links keep their length and joints their limit."""

import numpy as np

from ved_dlo_planner.compiled import compiled

# One record for each keypoint, its joint, and the link from it to the next keypoint.
_FIELDS = (
    # Where it is, where it was before the substep, the link's direction, and the joint's angle.
    "x y last_x last_y ux uy bend"
    # The nearest can: the gap, the direction out of it, and the gap's growth for each radian.
    " gap nx ny lever"
    # What is asked of a substep: a spring to a displacement, and whether fingers hold the joint.
    " weight aim_x aim_y pinched"
    # What the last solve found. `stop` is the side of the limit that the joint rests on, or 0.
    " dx dy turn speed tension stop touching"
    # The solver's own: the link's turn, and the tension in it, as functions of what is before it.
    " turn_x turn_y turn_turn turn_0 pull_x pull_y pull_turn pull_0"
)
NODE = np.dtype([(name, np.float64) for name in _FIELDS.split()], align=True)


def new_chain(keypoints: int) -> np.ndarray:
    """Return working memory for a rope. It keeps nothing from one drag to the next."""
    return np.zeros(keypoints, NODE)


@compiled
def load(chain: np.ndarray, rope: np.ndarray, max_bend: float) -> tuple[float, float]:
    """Lay the chain along keypoints. Return the link's length, and how far it misses them."""
    links, total = len(rope) - 1, 0.0
    for i in range(links):
        node = chain[i]
        x, y = rope[i + 1, 0] - rope[i, 0], rope[i + 1, 1] - rope[i, 1]
        length = np.sqrt(x * x + y * y)
        total += length
        node.ux, node.uy = (x / length, y / length) if length > 0 else (1.0, 0.0)
        if i > 0:
            ux, uy = chain[i - 1].ux, chain[i - 1].uy
            bend = np.arctan2(ux * node.uy - uy * node.ux, ux * node.ux + uy * node.uy)
            node.bend = min(max(bend, -max_bend), max_bend)
            if abs(bend) > max_bend + 1e-6:
                cos, sin = np.cos(node.bend), np.sin(node.bend)
                node.ux, node.uy = ux * cos - uy * sin, ux * sin + uy * cos
    link, x, y, miss = total / links, rope[0, 0], rope[0, 1], 0.0
    for i in range(links + 1):
        node = chain[i]
        node.x, node.y, node.speed = x, y, 1.0
        node.tension = node.stop = node.touching = node.pinched = 0.0
        miss = max(miss, abs(x - rope[i, 0]), abs(y - rope[i, 1]))
        x, y = x + link * node.ux, y + link * node.uy
    return link, miss


@compiled
def find_contacts(chain: np.ndarray, link: float, cans: np.ndarray, distance: float) -> float:
    """Note each link's gap to its nearest can, whose centre it must be `distance` from.

    Return the least gap. Cans over `distance` further off are beyond one substep, and ignored.
    """
    least = distance
    for i in range(len(chain) - 1):
        node = chain[i]
        nearest, out_x, out_y, at = 4 * distance * distance, 0.0, 0.0, 0.0
        for j in range(len(cans)):
            x, y = node.x - cans[j, 0], node.y - cans[j, 1]
            along = min(max(-(x * node.ux + y * node.uy), 0.0), link)
            x, y = x + along * node.ux, y + along * node.uy
            if x * x + y * y < nearest:
                nearest, out_x, out_y, at = x * x + y * y, x, y, along
        length = max(np.sqrt(nearest), 1e-9)
        node.gap, node.nx, node.ny = length - distance, out_x / length, out_y / length
        node.lever = at * (node.ny * node.ux - node.nx * node.uy)
        least = min(least, node.gap)
    return least


@compiled
def turn_links(chain: np.ndarray, link: float, max_bend: float, first: int, last: int) -> None:
    """Apply the solved turns, and put the midpoint of two keypoints where the solve put it."""
    a, b = chain[first], chain[last]
    middle_x, middle_y = (a.x + a.dx + b.x + b.dx) / 2, (a.y + a.dy + b.y + b.dy) / 2
    x = y = 0.0
    for i in range(len(chain)):
        node = chain[i]
        node.last_x, node.last_y, node.x, node.y = node.x, node.y, x, y
        if i == len(chain) - 1:
            break
        if i > 0:
            bend = min(max(node.bend + node.turn - chain[i - 1].turn, -max_bend), max_bend)
            node.turn, node.bend = chain[i - 1].turn + bend - node.bend, bend
        # Series, since turns are small and the library's sine would be a third of the model's time.
        square = node.turn * node.turn
        cos = 1 - square * (1 / 2 - square * (1 / 24 - square * (1 / 720 - square / 40320)))
        sin = node.turn * (1 - square * (1 / 6 - square * (1 / 120 - square / 5040)))
        node.ux, node.uy = node.ux * cos - node.uy * sin, node.ux * sin + node.uy * cos
        x, y = x + link * node.ux, y + link * node.uy
    x, y = middle_x - (a.x + b.x) / 2, middle_y - (a.y + b.y) / 2
    for i in range(len(chain)):
        chain[i].x += x
        chain[i].y += y


@compiled
def undo_turns(chain: np.ndarray, link: float) -> None:
    for i in range(len(chain)):
        chain[i].x, chain[i].y = chain[i].last_x, chain[i].last_y
    for i in range(len(chain) - 1):
        node = chain[i]
        node.ux, node.uy = (chain[i + 1].x - node.x) / link, (chain[i + 1].y - node.y) / link
        if i > 0:
            node.bend -= node.turn - chain[i - 1].turn
