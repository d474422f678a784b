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


def route(costs: np.ndarray) -> Routing:
    """Pair the ends so that no rope closes on itself. See `link_costs` for the matrix."""
    first, attempts = _assign(costs), 1
    queue = [(first.cost, attempts, first, costs)]
    while attempts < MAX_ATTEMPTS:
        _, _, best, costs = heapq.heappop(queue)
        if not (conflict := _conflict(best)):
            return best
        # Each branch bans one link and keeps those before it, so no routing is met twice.
        for link in conflict:
            attempt, attempts = _assign(banned := _without(costs, link)), attempts + 1
            heapq.heappush(queue, (attempt.cost, attempts, attempt, banned))
            costs = _with(costs, link)
    raise DataError(f"The mask's {len(costs) // 2} strands are too tangled to put in order.")


def lead(costs: np.ndarray, best: Routing) -> float:
    """Return how much more the next routing costs that joins the same strands another way."""
    used = {entry // 2 for rope in best.ropes() for entry in rope}
    margin = np.inf
    for a, b in enumerate(best.partners):
        if a < b and a ^ 1 != b:
            other = route(_without(costs, (a, b)))
            if {entry // 2 for rope in other.ropes() for entry in rope} == used:
                margin = min(margin, other.cost - best.cost)
    return float(margin)


def _without(costs: np.ndarray, link: Link) -> np.ndarray:
    costs = costs.copy()
    costs[link, link[::-1]] = FORBIDDEN
    return costs


def _with(costs: np.ndarray, link: Link) -> np.ndarray:
    forced = costs.copy()
    forced[link, :] = forced[:, link] = FORBIDDEN
    forced[link, link[::-1]] = costs[link]
    return forced


def _assign(costs: np.ndarray) -> Routing:
    """Give each end a partner, who may not return the choice. That bounds the cost from below."""
    count = len(costs)
    # Two extra partners stand for being loose, which tightens the bound: a rope has two ends.
    padded = np.full((count + 2, count + 2), FORBIDDEN)
    padded[:count, :count] = costs
    padded[count:, :count] = costs.diagonal() / 2
    padded[:count, count:] = padded[count:, :count].T
    ends, partners = linear_sum_assignment(padded)
    cost = float(padded[ends, partners].sum()) / 2
    return Routing(cost, np.where(partners < count, partners, ends)[:count].tolist())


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
