"""The cheapest way to join strands into ropes, by branch and bound on an assignment problem."""

import heapq
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from ved_core.errors import DataError
from ved_perception.rope.links import FORBIDDEN

MAX_ATTEMPTS = 3000

Link = tuple[int, int]


@dataclass(frozen=True)
class Routing:
    """`partners[e]` is the end that `e` is linked to: itself if it is loose."""

    cost: float
    partners: list[int]

    def ropes(self) -> list[list[int]]:
        """Return each rope as the ends by which it enters its strands, in order."""
        ropes = []
        for end, partner in enumerate(self.partners):
            if partner == end:
                entries = [end]
                while (following := self.partners[entries[-1] ^ 1]) != entries[-1] ^ 1:
                    entries.append(following)
                if end < entries[-1] ^ 1:
                    ropes.append(entries)
        return ropes


def route(costs: np.ndarray, banned: frozenset[Link] = frozenset()) -> Routing:
    """Pair the ends so that no rope closes on itself. See `link_costs` for the matrix."""
    first = _assign(costs, banned)
    queue, tried = [(first.cost, 0, first, banned)], {banned}
    while len(tried) < MAX_ATTEMPTS:
        _, _, best, banned = heapq.heappop(queue)
        if not (conflict := _conflict(best)):
            return best
        for a, b in conflict:
            if (more := banned | {(min(a, b), max(a, b))}) not in tried:
                tried.add(more)
                attempt = _assign(costs, more)
                heapq.heappush(queue, (attempt.cost, len(tried), attempt, more))
    raise DataError(f"The mask's {len(costs) // 2} strands are too tangled to put in order.")


def lead(costs: np.ndarray, best: Routing) -> float:
    """Return how much more the next routing costs that joins the same strands another way."""
    used = {entry // 2 for rope in best.ropes() for entry in rope}
    margin = np.inf
    for a, b in enumerate(best.partners):
        if a < b and a ^ 1 != b:
            other = route(costs, frozenset({(a, b)}))
            if {entry // 2 for rope in other.ropes() for entry in rope} == used:
                margin = min(margin, other.cost - best.cost)
    return float(margin)


def _assign(costs: np.ndarray, banned: frozenset[Link]) -> Routing:
    """Give each end a partner, who may not return the choice. That bounds the cost from below."""
    costs = costs.copy()
    for a, b in banned:
        costs[a, b] = costs[b, a] = FORBIDDEN
    ends, partners = linear_sum_assignment(costs)
    return Routing(float(costs[ends, partners].sum()) / 2, partners.tolist())


def _conflict(routing: Routing) -> list[Link]:
    """Return links that cannot all be used, or none if the routing is valid."""
    partners = routing.partners
    for end, partner in enumerate(partners):
        if partners[partner] != end:
            return [(end, partner), (partner, partners[partner])]
    on_ropes = {entry // 2 for rope in routing.ropes() for entry in rope}
    for end, partner in enumerate(partners):
        if end // 2 not in on_ropes and partner != end ^ 1:
            loop = [(end, partner)]
            while (leaving := loop[-1][1] ^ 1) != end:
                loop.append((leaving, partners[leaving]))
            return loop
    return []
