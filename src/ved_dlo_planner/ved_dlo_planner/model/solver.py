"""One substep: the motion that does the least work, linearised about where the chain is.

The unknowns are the first keypoint's displacement and each link's turn. Every cost involves only
neighbours, so a Riccati recursion along the chain solves it in linear time. Joint limits and cans
are stiff springs, and the recursion is repeated until the set of those that act has settled.
The unit of force is one keypoint's friction.
"""

import numpy as np

from ved_dlo_planner.compiled import compiled

# Of a gripper, a can or a joint's limit, in units of force a metre.
STIFFNESS = 1e7
# A joint's resistance to turning, as a share of what friction on one link gives.
_JOINT_DAMPING = 0.1
_MAX_PASSES = 8


@compiled
def _sweep_back(
    chain: np.ndarray, link: float, max_bend: float, step: float
) -> tuple[float, float, float]:
    """Fold each link's cost into the one before. Return the first link's motion: x, y and turn."""
    # The cost of all that follows is z'Hz / 2 + g'z, where z is (x, y, turn).
    end = chain[len(chain) - 1]
    hxx = hyy = end.weight
    gx, gy = -end.weight * end.aim_x, -end.weight * end.aim_y
    hxy = hxt = hyt = htt = gt = 0.0
    damping, hard = _JOINT_DAMPING * link * link / step, STIFFNESS * link * link
    for i in range(len(chain) - 2, -1, -1):
        node = chain[i]
        ux, uy = node.ux, node.uy
        node.pull_x, node.pull_y = -(ux * hxx + uy * hxy), -(ux * hxy + uy * hyy)
        node.pull_turn, node.pull_0 = -(ux * hxt + uy * hyt), -(ux * gx + uy * gy)
        # From the link's far end to its near one.
        rx, ry = -link * uy, link * ux
        ax, ay = hxx * rx + hxy * ry + hxt, hxy * rx + hyy * ry + hyt
        htt += (ax + hxt) * rx + (ay + hyt) * ry
        hxt, hyt, gt = ax, ay, gt + gx * rx + gy * ry
        # A link in tension resists turning. Without this term, a pulled rope zigzags.
        htt += node.tension * link
        hxx, hyy = hxx + node.weight, hyy + node.weight
        gx, gy = gx - node.weight * node.aim_x, gy - node.weight * node.aim_y
        if node.touching:
            kx, ky, kt = STIFFNESS * node.nx, STIFFNESS * node.ny, STIFFNESS * node.lever
            hxx, hxy, hyy = hxx + kx * node.nx, hxy + kx * node.ny, hyy + ky * node.ny
            hxt, hyt, htt = hxt + kx * node.lever, hyt + ky * node.lever, htt + kt * node.lever
            # A rope that starts inside a can leaves it gradually.
            gap = max(node.gap, -step / 4)
            gx, gy, gt = gx + kx * gap, gy + ky * gap, gt + kt * gap
        if i == 0:
            break
        # Eliminate this link's turn. The joint's spring acts on its difference from the last.
        spring, torque = damping, 0.0
        if node.pinched:
            # Flat fingers straighten the joint between them, over a few substeps.
            most = 0.8 * step / link
            spring, torque = damping + hard, hard * min(max(-node.bend, -most), most)
        elif node.stop:
            spring, torque = damping + hard, hard * (node.stop * max_bend - node.bend)
        inverse, cross, own = 1 / (htt + spring), -spring, gt - torque
        node.turn_x, node.turn_y = -hxt * inverse, -hyt * inverse
        node.turn_turn, node.turn_0 = -cross * inverse, -own * inverse
        hxx, hxy, hyy = hxx + hxt * node.turn_x, hxy + hxt * node.turn_y, hyy + hyt * node.turn_y
        gx, gy = gx + hxt * node.turn_0, gy + hyt * node.turn_0
        hxt, hyt = hxt * node.turn_turn, hyt * node.turn_turn
        htt, gt = spring + cross * node.turn_turn, torque + cross * node.turn_0
    hxx, hxy, hyy = hxx - hxt * hxt / htt, hxy - hxt * hyt / htt, hyy - hyt * hyt / htt
    gx, gy = gx - hxt * gt / htt, gy - hyt * gt / htt
    determinant = hxx * hyy - hxy * hxy
    x, y = (hxy * gy - hyy * gx) / determinant, (hxy * gx - hxx * gy) / determinant
    return x, y, -(gt + hxt * x + hyt * y) / htt


@compiled
def _sweep_on(
    chain: np.ndarray, link: float, max_bend: float, step: float, x: float, y: float, turn: float
) -> bool:
    """Spread the first link's motion along the chain. Return whether the same limits act."""
    settled = True
    for i in range(len(chain) - 1):
        node = chain[i]
        if i > 0:
            before = turn
            turn = node.turn_x * x + node.turn_y * y + node.turn_turn * before + node.turn_0
            bend = node.bend + turn - before
            if node.stop:
                if node.stop * bend < max_bend:
                    node.stop, settled = 0.0, False
            elif abs(bend) > max_bend + 1e-3:
                node.stop, settled = np.sign(bend), False
        node.dx, node.dy, node.turn = x, y, turn
        gap = max(node.gap, -step / 4) + node.nx * x + node.ny * y + node.lever * turn
        if gap > 0 if node.touching else gap < -1e-4:
            node.touching, settled = 1 - node.touching, False
        x, y = x - link * node.uy * turn, y + link * node.ux * turn
    end = chain[len(chain) - 1]
    end.dx, end.dy, end.turn = x, y, turn
    return settled


@compiled
def solve(chain: np.ndarray, link: float, max_bend: float, step: float) -> int:
    """Find each keypoint's displacement and each link's turn. Return the passes that it took."""
    passes, settled = 0, False
    while passes < _MAX_PASSES and not settled:
        x, y, turn = _sweep_back(chain, link, max_bend, step)
        settled = _sweep_on(chain, link, max_bend, step, x, y, turn)
        passes += 1
    return passes
