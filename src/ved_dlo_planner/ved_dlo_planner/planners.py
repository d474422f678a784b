"""Every planner by name, and the checks that they share."""

import gc
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from ved_core.errors import ConfigError, DataError
from ved_core.rope import Decision, RopeState, Rules
from ved_core.rope_rig import RopeRig
from ved_core.rope_rules import as_arrays
from ved_dlo_planner.baselines.action_map import ActionMap
from ved_dlo_planner.baselines.cloning import Cloning
from ved_dlo_planner.baselines.inverse_dynamics import InverseDynamics
from ved_dlo_planner.baselines.mpc import Mpc
from ved_dlo_planner.following import Following
from ved_dlo_planner.method import Method
from ved_dlo_planner.model import achievable
from ved_dlo_planner.moves import as_action
from ved_dlo_planner.planner_file import SHIPPED, PlannerFile, read_card, read_planner
from ved_dlo_planner.search.method import Search
from ved_dlo_planner.subgoals.contrastive import ContrastiveSubgoals
from ved_dlo_planner.subgoals.nearest import auto_encoder, template
from ved_dlo_planner.subgoals.unguided import FixedSubgoal, RandomSubgoal

METHODS: dict[str, Callable[[Rules, PlannerFile], Method]] = {
    "search": Search,
    "contrastive": partial(Following, ContrastiveSubgoals, "leader-follower"),
    "fixed": partial(Following, FixedSubgoal, "leader-follower"),
    "random": partial(Following, RandomSubgoal, "leader-follower"),
    "template": partial(Following, template, "leader-follower"),
    "auto-encoder": partial(Following, auto_encoder, "leader-follower"),
    "random-control": partial(Following, ContrastiveSubgoals, "random"),
    "leader-only": partial(Following, ContrastiveSubgoals, "leader"),
    "inverse-dynamics": InverseDynamics,
    "mpc": Mpc,
    "cloning": Cloning,
    "action-map": ActionMap,
}


class Planner:
    def __init__(self, name: str, rules: Rules, file: PlannerFile) -> None:
        if name not in METHODS:
            raise ConfigError(f"There is no planner '{name}'. Choose from: {', '.join(METHODS)}.")
        self._rules, self._keypoints = rules, file.card.rig.rope.keypoints
        self._method, self._experience = METHODS[name](rules, file), file.experience

    def warm_up(self) -> None:
        """Load or compile the code, so that the first decision is as quick as the others."""
        data, rng = self._experience, np.random.default_rng(0)
        for episode in np.argsort(data.sizes, kind="stable")[-3:]:
            start = data.ropes[data.last[episode] - data.sizes[episode] + 1]
            self.decide(RopeState(start, data.cans[episode]), rng)
            self.reset()
        # A full garbage collection of all that numba has loaded would take longer than a decision.
        gc.freeze()

    def reset(self) -> None:
        """Call this at the start of each episode."""
        self._method.reset()

    def decide(self, state: RopeState, rng: np.random.Generator) -> Decision:
        """Return an action that keeps the rules. With moving arms, it also does not jam."""
        rope, cans = as_arrays(state)
        if rope.shape != (self._keypoints, 2):
            raise DataError(
                f"The planner is for ropes of {self._keypoints} keypoints, and this one has "
                f"{len(rope)}. Make another with `ved rope collect` and `ved rope train`."
            )
        if not (np.isfinite(rope).all() and np.isfinite(cans).all() and np.ptp(rope, axis=0).any()):
            raise DataError("The rope has no length, or it or a can is not finite.")
        moves, subgoal = self._method.choose(rope, cans, rng)
        action = as_action(rope, moves)
        if self._rules.clamped:
            action = achievable(self._rules, state, action)
        return Decision(action, subgoal)


def find_planner(planner: str, model: Path | None, rig: RopeRig) -> tuple[str, Path]:
    """Return the name and the file that a user means. A path as the planner means to search."""
    if planner not in METHODS:
        if not Path(planner).expanduser().is_file():
            raise ConfigError(
                f"'{planner}' is neither a file nor a planner ({', '.join(METHODS)})."
            )
        if model:
            raise ConfigError(f"Give one planner file, not both {planner} and {model}.")
        planner, model = "search", Path(planner)
    model = (model or SHIPPED).expanduser().resolve()
    card = read_card(model)
    if not card.networks:
        raise ConfigError(f"{model} holds only episodes. Run `ved rope train` on it.")
    if card.rig.rope.keypoints != rig.rope.keypoints:
        raise ConfigError(
            f"{model} is for ropes of {card.rig.rope.keypoints} keypoints, and the rig's has "
            f"{rig.rope.keypoints}. Make a planner with `ved rope collect` and `ved rope train`."
        )
    return planner, model


def load_planner(name: str, rules: Rules, model: Path | None = None) -> Planner:
    """Return a planner that uses a planner file, or by default the shipped one."""
    return Planner(name, rules, read_planner(model or SHIPPED))
